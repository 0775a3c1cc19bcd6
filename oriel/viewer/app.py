"""The viewer's routes. The page's own files are public; all that comes from the store needs the token."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount, Route, Router
from starlette.types import ASGIApp

from oriel.ingest.opening import open_store
from oriel.looks.answer import Answer
from oriel.looks.audit import audited
from oriel.looks.context import Call, user_context
from oriel.server.access import KnownHosts, TokenRequired
from oriel.server.audit import EXPLAINED, UNCACHED, record_routes
from oriel.settings import Settings
from oriel.store import flags
from oriel.store.store import storage_errors
from oriel.viewer import audit, footage
from oriel.viewer.query import Query

STATIC = Path(__file__).with_name("static")
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_PAGE_HEADERS = {
    # With no trusted types allowed, the browser itself refuses to make markup of any string.
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' blob:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'; trusted-types 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}


def viewer_app(home: Path, settings: Settings, token: str, hosts: Sequence[str]) -> ASGIApp:
    opened = user_context(open_store(home))

    def current() -> Call:
        nonlocal opened
        if opened.store.index_is_lost():
            opened = user_context(open_store(home))
        return opened

    def route(path: str, read: Callable[[Call, Query], object], method: str = "GET") -> Route:
        def endpoint(request: Request) -> Response:
            with storage_errors(home):
                found = read(current(), Query.of(request))
            return found if isinstance(found, Response) else JSONResponse(found, headers=UNCACHED)

        return Route(path, endpoint, methods=[method])

    def record(look_id: int, detect: bool) -> Answer:
        with storage_errors(home):
            answer = audited(current().store, settings, look_id, detect=detect)
        return replace(answer, meta=audit.with_ceiling(answer.meta))

    api = [
        route("/status", footage.status),
        route("/pause", _pause, "POST"),
        route("/resume", _resume, "POST"),
        route("/sessions", footage.sessions),
        route("/session", footage.session),
        route("/timeline", footage.marks),
        route("/frame", _frame),
        route("/looks", partial(audit.looks, settings=settings)),
        route("/spend", audit.spend),
        *record_routes(lambda look_id, detect: run_in_threadpool(record, look_id, detect)),
    ]
    files = [_file_route(path) for path in STATIC.iterdir() if path.suffix in _TYPES]
    routes = [Mount("/api", TokenRequired(Router(api), token)), *files]
    return KnownHosts(Starlette(routes=routes, exception_handlers=EXPLAINED), hosts)


def _file_route(path: Path) -> Route:
    def endpoint(request: Request) -> Response:
        return Response(path.read_bytes(), media_type=_TYPES[path.suffix], headers=_PAGE_HEADERS)

    return Route("/" if path.name == "index.html" else f"/{path.name}", endpoint)


def _pause(call: Call, query: Query) -> object:
    flags.set_flag(call.store.home, "paused", on=True)
    return footage.status(call, query)


def _resume(call: Call, query: Query) -> object:
    flags.resume(call.store.home)
    return footage.status(call, query)


def _frame(call: Call, query: Query) -> Response:
    jpeg, about = footage.frame(call, query)
    return Response(jpeg, media_type="image/jpeg", headers={**UNCACHED, "Oriel-Frame": json.dumps(about)})
