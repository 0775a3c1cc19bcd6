"""`oriel forget`."""

import sys
from argparse import ArgumentParser, Namespace

from oriel.base import clock
from oriel.base.errors import OrielError
from oriel.base.units import parse_duration
from oriel.cli.options import parse_id
from oriel.ingest.opening import open_store
from oriel.looks.arguments import parse_when
from oriel.looks.context import user_context
from oriel.looks.select import select_instant, select_session
from oriel.store.audit import FOREVER_US, Removal, find_look
from oriel.store.maintenance.forget import Plan, forget, plan_range
from oriel.store.sessions import recorded_since
from oriel.store.store import Store
from oriel.store.writers import live_writers


def configure(parser: ArgumentParser, command: str) -> None:
    parser.add_argument("--session", type=parse_id, metavar="ID", help="all of it, or the part from --from to --to")
    parser.add_argument("--from", dest="start", type=parse_when, metavar="TIME", help="as `at` takes it")
    parser.add_argument("--to", dest="end", type=parse_when, metavar="TIME", help="as `at` takes it")
    parser.add_argument("--last", type=_minutes, metavar="DURATION", help="all recorded in the last 5m, 90s or 2h")
    parser.add_argument("--look", type=parse_id, metavar="LOOK_ID", help="one answer's picture and text")
    parser.add_argument("--yes", action="store_true", help="do not ask")


def run(options: Namespace) -> None:
    ways = [options.session or options.start or options.end, options.last, options.look]
    if sum(way is not None for way in ways) != 1:
        raise OrielError(
            "Say what to forget, in one way: --session (with --from and --to for a part), --last or --look."
        )
    with open_store(options.home) as store:
        plan = _plan(store, options)
        if not (plan.removals or plan.looks):
            print("There is nothing to forget there.")
            return
        print("This removes for good:", *(f"  {line}" for line in _described(plan)), sep="\n", flush=True)
        if not (options.yes or _agreed()):
            raise OrielError("Nothing was removed. Answer yes, or give --yes.")
        forget(store, plan)
    print("Forgotten.")


def _plan(store: Store, options: Namespace) -> Plan:
    if options.look:
        find_look(store, options.look)
        return Plan([], [options.look])
    if options.last:
        recent = recorded_since(store, live_writers(store), clock.to_us(options.last))
        plans = [plan_range(store, session, start_us) for session, start_us in recent]
        return Plan([part for plan in plans for part in plan.removals], [look for plan in plans for look in plan.looks])
    call, session = user_context(store), options.session
    if not (options.start or options.end):
        return plan_range(store, select_session(call, session))
    named = select_instant(call, session, options.start or options.end).session
    start_us = select_instant(call, named.id, options.start).at_us if options.start else 0
    end_us = select_instant(call, named.id, options.end).at_us if options.end else FOREVER_US
    if end_us < start_us:
        raise OrielError(f"--to ({clock.stamp(end_us)}) is before --from ({clock.stamp(start_us)}). Swap them.")
    return plan_range(store, named, start_us, end_us)


def _described(plan: Plan) -> list[str]:
    lines = [f"session {part.session}, deck {part.deck}: {_span(part)}" for part in plan.removals]
    if plan.looks:
        looks, ids = "looks" if len(plan.looks) > 1 else "look", ", ".join(map(str, plan.looks[:12]))
        more = f" and {len(plan.looks) - 12} more" if len(plan.looks) > 12 else ""
        lines.append(f"the picture and text of {looks} {ids}{more}; cost and hash stay in the log")
    if not plan.removals:
        lines.append("no footage: for that, give --session, --from and --to, or --last")
    return lines


def _span(part: Removal) -> str:
    end = "the end" if part.end_us == FOREVER_US else clock.stamp(part.end_us)
    return f"footage from {clock.stamp(part.start_us)} to {end}, with all that was read from it"


def _agreed() -> bool:
    print("Go on? [y/N] ", end="", flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def _minutes(text: str) -> float:
    """A bare number is minutes here, as people say it."""
    return parse_duration(f"{text}m" if text.replace(".", "", 1).isdecimal() else text)
