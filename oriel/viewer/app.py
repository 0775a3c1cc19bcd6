"""The viewer's routes. The page's own files are public; all that comes from the store needs the token."""

import asyncio
import re
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount, Route, Router
from starlette.types import ASGIApp

from oriel.base.errors import OrielError
from oriel.ingest.opening import open_store
from oriel.looks.answer import Answer
from oriel.looks.context import Call, user_context
from oriel.server.access import KnownHosts, TokenRequired
from oriel.server.audit import EXPLAINED, UNCACHED, record_routes
from oriel.settings import Settings
from oriel.store.footage import FootageGone
from oriel.store.originals import OriginalGone
from oriel.store.store import storage_errors
from oriel.viewer import actions, audit, footage, marks, status, text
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
_REMEDIES: dict[type[OrielError], str] = {
    FootageGone: "Run `oriel check` to see what is lost.",
    OriginalGone: "Put it back, or import it from where it is now.",
}

Handler = Callable[[Call, Query], object]


def viewer_app(home: Path, settings: Settings, token: str, hosts: Sequence[str], scratch: Path) -> ASGIApp:
    """Exports are made in the folder `scratch`."""
    api, eraser, exporter = _Api(home, settings), actions.Eraser(), actions.Exporter(scratch)
    reading: dict[str, Handler] = {
        "/status": status.status,
        "/sessions": footage.sessions,
        "/session": footage.session,
        "/time": footage.time,
        "/frame": footage.frame,
        "/timeline": marks.marks,
        "/said": text.said,
        "/search": text.search,
        "/unread": text.unread,
        "/looks": audit.looks,
        "/facets": audit.facets,
        "/spend": audit.spend,
        "/keep/preview": actions.keep_preview,
        "/export/preview": exporter.preview,
        "/export/progress": exporter.progress,
    }
    changing: dict[str, Handler] = {
        "/pause": status.pause,
        "/resume": status.resume,
        "/read": text.read,
        "/forget/preview": eraser.preview,  # It has a live recorder begin new segments.
        "/forget": eraser.forget,
        "/keep": actions.keep,
        "/export": exporter.export,
    }
    routes = [
        *(api.route(path, handler, "GET") for path, handler in reading.items()),
        *(api.route(path, handler, "POST") for path, handler in changing.items()),
        *record_routes(lambda look_id, detect: run_in_threadpool(api.record, look_id, detect)),
    ]
    files = [_file_route(path) for path in STATIC.iterdir() if path.suffix in _TYPES]
    app = Starlette(routes=[Mount("/api", TokenRequired(Router(routes), token)), *files], exception_handlers=EXPLAINED)
    return KnownHosts(app, hosts)


class _Api:
    """Runs handlers on the open store, in threads."""

    def __init__(self, home: Path, settings: Settings) -> None:
        self._home = home
        self._settings = settings.model_copy(update={"history": None})  # That binds models, not the user.
        self._opened = user_context(open_store(home))

    def route(self, path: str, handler: Handler, method: str) -> Route:
        def answer(query: Query, left: threading.Event) -> Response:
            with self._call(left) as call:
                found = handler(call, query)
            return found if isinstance(found, Response) else JSONResponse(found, headers=UNCACHED)

        async def endpoint(request: Request) -> Response:
            query, left = Query.of(request), threading.Event()
            watcher = asyncio.create_task(_set_on_leaving(request, left))
            try:
                return await run_in_threadpool(answer, query, left)
            finally:
                watcher.cancel()

        return Route(path, endpoint, methods=[method])

    def record(self, look_id: int, detect: bool) -> Answer:
        with self._call(threading.Event()) as call:
            return audit.record(call, look_id, detect)

    @contextmanager
    def _call(self, cancelled: threading.Event) -> Iterator[Call]:
        try:
            with storage_errors(self._home):
                if self._opened.store.index_is_lost():
                    self._opened = user_context(open_store(self._home))
                yield replace(self._opened, settings=self._settings, cancelled=cancelled)
        except OrielError as error:
            error.args = (_for_a_person(error),)
            raise


def _for_a_person(error: OrielError) -> str:
    """A next step that is meant for a model, or for a command line, is of no use in the page."""
    fact = re.sub(r"(?<=\.) (Ask |Give its present path|Give another --).*", "", str(error))
    return f"{fact} {_REMEDIES[type(error)]}" if type(error) in _REMEDIES else fact


async def _set_on_leaving(request: Request, left: threading.Event) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
    left.set()


def _file_route(path: Path) -> Route:
    def endpoint(request: Request) -> Response:
        return Response(path.read_bytes(), media_type=_TYPES[path.suffix], headers=_PAGE_HEADERS)

    return Route("/" if path.name == "index.html" else f"/{path.name}", endpoint)
