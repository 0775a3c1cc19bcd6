"""Serving over Streamable HTTP. It is stateless, so one POST is one look."""

import sys
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

import anyio
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.applications import Starlette
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from oriel.looks.answer import Answer
from oriel.server.access import TOKEN_FILE, KnownHosts, TokenRequired, refusal, store_token
from oriel.server.audit import EXPLAINED, record_routes
from oriel.server.listener import Listener
from oriel.server.tools import build_server
from oriel.server.workers import Workers

REQUEST_BYTES = 1_000_000


def serve_http(workers: Workers, address: str, home: Path, hosts: Sequence[str]) -> None:
    listener = Listener(address)
    app = http_app(workers, store_token(home), [listener.host, *hosts])
    print(f"Serving MCP at {listener.url}/mcp with the bearer token in {home / TOKEN_FILE}", file=sys.stderr)
    if listener.warning:
        print(listener.warning, file=sys.stderr)
    listener.serve(app)


def http_app(workers: Workers, token: str, hosts: Sequence[str]) -> ASGIApp:
    manager = StreamableHTTPSessionManager(build_server(workers, holds_token=True), json_response=True, stateless=True)

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        async with manager.run():
            workers.warm_up_soon()  # No tools/list need come before the first look.
            yield

    async def audit(look_id: int, detect: bool) -> Answer:
        return await workers.run(lambda eyes: eyes.audit(look_id, detect=detect))

    routes = [Route("/mcp", _WhileConnected(manager.handle_request), methods=["POST"]), *record_routes(audit)]
    app = Starlette(routes=routes, lifespan=lifespan, exception_handlers=EXPLAINED)
    return KnownHosts(TokenRequired(app, token), hosts)


class _WhileConnected:
    """Reads a request of bounded size, and cancels its call if the client leaves. The SDK would let a `wait` run on."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            body = await _bounded_body(scope, receive)
        except ClientDisconnect:
            return
        if body is None:
            too_large = refusal(413, f"The request is over the limit of {REQUEST_BYTES:,} bytes. Send less.")
            await too_large(scope, receive, send)
            return
        MutableHeaders(scope=scope).setdefault("accept", "*/*")  # As HTTP means by none; the SDK would refuse.
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        async def cancel_on_disconnect() -> None:
            await receive()  # After the body, nothing else comes.
            tasks.cancel_scope.cancel()

        async with anyio.create_task_group() as tasks:
            tasks.start_soon(cancel_on_disconnect)
            await self._app(scope, replay, send)
            tasks.cancel_scope.cancel()


async def _bounded_body(scope: Scope, receive: Receive) -> bytes | None:
    """None as soon as it is known to be too large."""
    if float(Headers(scope=scope).get("content-length", 0)) > REQUEST_BYTES:
        return None
    body = bytearray()
    async for chunk in Request(scope, receive).stream():
        body += chunk
        if len(body) > REQUEST_BYTES:
            return None
    return bytes(body)
