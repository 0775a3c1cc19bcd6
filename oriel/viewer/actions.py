"""Forgetting, keeping and exporting, each with its preview. The work is done by the code that the commands use."""

import secrets
import shutil
import tempfile
from pathlib import Path
from typing import Any

from starlette.background import BackgroundTask
from starlette.responses import FileResponse, Response

from oriel.base.clock import to_seconds, to_us
from oriel.base.errors import OrielError
from oriel.export import export_clip, narrowed_to_footage
from oriel.forgetting import scope_of_looks, scope_of_range
from oriel.keeping import keep_session
from oriel.looks.arguments import When
from oriel.looks.context import Call
from oriel.server.audit import UNCACHED
from oriel.store import reserve
from oriel.store.audit import FOREVER_US, set_looks_kept
from oriel.store.files import private_folder
from oriel.store.imports import original_of
from oriel.store.maintenance.forget import Plan, forget, plan_forgetting
from oriel.store.sessions import kept_sessions
from oriel.store.store import Store
from oriel.viewer.footage import named_deck, named_session
from oriel.viewer.marks import gaps
from oriel.viewer.query import Query

MOST_PLANS = 16


class Eraser:
    """Holds each plan from its preview until the user agrees, so that what goes is what was shown."""

    def __init__(self) -> None:
        self._plans: dict[str, Plan] = {}

    def preview(self, call: Call, query: Query) -> dict[str, Any]:
        with reserve.released(call.store.home):
            plan = _plan_of_look(call.store, query.look, query.same_picture) if query.look else _plan(call, query)
        ticket = secrets.token_hex(16)
        self._plans = dict([*self._plans.items(), (ticket, plan)][-MOST_PLANS:])
        footage = [
            {
                "deck": part.deck,
                "start": to_seconds(part.start_us),
                "end": None if part.end_us == FOREVER_US else to_seconds(part.end_us),
            }
            for part in plan.removals
        ]
        return {
            "ticket": ticket,
            "footage": footage,
            **{name: sorted(getattr(plan, name)) for name in ("looks", "searches", "same_picture", "kept_looks")},
            "damaged_logs": [str(path) for path in plan.damaged_logs],
            "kept": query.session in kept_sessions(call.store),
        }

    def forget(self, call: Call, query: Query) -> dict[str, Any]:
        if not (plan := self._plans.pop(query.ticket, None)):
            raise OrielError("That preview is out of date, so nothing was removed. Close this and try again.")
        with reserve.released(call.store.home):
            return {"later": sorted(forget(call.store, plan))}


def _plan(call: Call, query: Query) -> Plan:
    start, end = (None if time is None else When(to_us(time), "start") for time in (query.start, query.end))
    return plan_forgetting(call.store, scope_of_range(call.store, named_session(call, query).id, start, end))


def _plan_of_look(store: Store, look_id: int, same_picture: bool) -> Plan:
    plan = plan_forgetting(store, scope_of_looks(store, [(look_id, look_id)]))
    if not same_picture:
        return plan
    return plan_forgetting(store, scope_of_looks(store, [(one, one) for one in (look_id, *plan.same_picture)]))


def keep_preview(call: Call, query: Query) -> dict[str, Any]:
    original = original_of(call.store, named_session(call, query).id)
    return {"copies": original.path if original else None}


def keep(call: Call, query: Query) -> dict[str, Any]:
    if query.look:
        set_looks_kept(call.store, [query.look], kept=not query.undo)
        return {}
    return {"session": keep_session(call.store, named_session(call, query).id, kept=not query.undo)}


class Exporter:
    """Makes clips in a folder of its own, sends each to the page, and removes it."""

    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self._done: dict[str, float] = {}

    def preview(self, call: Call, query: Query) -> dict[str, Any]:
        session = named_session(call, query)
        deck = named_deck(session, query)
        start_us, end_us = narrowed_to_footage(call.store, deck, *query.span_us)
        return {
            "ticket": secrets.token_hex(16),
            "start": to_seconds(start_us),
            "end": to_seconds(end_us),
            "gaps": gaps(call, session, deck, start_us, end_us),
        }

    def progress(self, call: Call, query: Query) -> float:
        return self._done.get(query.ticket, 0)

    def export(self, call: Call, query: Query) -> Response:
        def report(share: float) -> None:
            call.sleep(0)  # It stops if the page has left.
            if call.store.spare_bytes() < 0:
                raise OrielError("The store's disk is nearly full. `oriel export --out FILE` can write to another.")
            self._done[query.ticket] = share

        deck = named_deck(named_session(call, query), query)
        private_folder(self._scratch)
        folder = Path(tempfile.mkdtemp(dir=self._scratch))
        try:
            export_clip(call.store, deck, *query.span_us, folder / "clip.mp4", report)
        except BaseException:
            shutil.rmtree(folder)
            raise
        finally:
            self._done.pop(query.ticket, None)
        return FileResponse(folder / "clip.mp4", headers=UNCACHED, background=BackgroundTask(shutil.rmtree, folder))
