"""Who may speak to Oriel over HTTP: the store's token, and the checks that every request passes first."""

import hmac
import re
import secrets
from collections.abc import Iterable
from pathlib import Path

from starlette.datastructures import Headers
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from oriel.base.errors import OrielError
from oriel.base.text import quoted
from oriel.settings import FILE_NAME
from oriel.store import locks
from oriel.store.files import private_file
from oriel.store.store import storage_errors

TOKEN_FILE = "token"
LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")


def store_token(home: Path) -> str:
    """Made on first use. All the servers of a store share it."""
    path = home / TOKEN_FILE
    with storage_errors(home), locks.hold(home / "locks" / TOKEN_FILE):
        if not path.exists() or not path.stat().st_size:
            with private_file(path, "wb") as file:
                file.write(secrets.token_urlsafe(32).encode())
        token = path.read_bytes().strip()
    if not re.fullmatch(rb"[\w-]{32,256}", token):
        raise OrielError(f"{path} is not a token of 32 to 256 letters and digits. Delete it to have a new one made.")
    return token.decode()


def refusal(status: int, message: str, headers: dict[str, str] | None = None) -> Response:
    return JSONResponse({"error": message}, status, headers)


class KnownHosts:
    """Refuses a request made to a foreign name or by a foreign page, which is how a web site would reach loopback."""

    def __init__(self, app: ASGIApp, names: Iterable[str]) -> None:
        self._app = app
        self._names = {*LOOPBACK_NAMES, *(name.lower() for name in names)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        objection = self._objection(scope) if scope["type"] == "http" else None
        await (objection or self._app)(scope, receive, send)

    def _objection(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        known = {*self._names, scope["server"][0]}  # With the address that this connection arrived at.
        remedy = f"If it is yours, add its name to http_hosts in {FILE_NAME}."
        if _name_in(host := headers.get("host", "")) not in known:
            return refusal(421, f"Host {quoted(host)} is not a name of this server. {remedy}")
        for origin in headers.getlist("origin"):
            if _name_in(origin.partition("://")[2]) not in known:
                return refusal(403, f"Origin {quoted(origin)} may not call this server. {remedy}")
        return None


class TokenRequired:
    """Refuses any request that lacks the bearer token."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope["type"] == "http" and not self._is_carried_by(Headers(scope=scope)):
            advice = f"Send `Authorization: Bearer TOKEN`, with the contents of the file `{TOKEN_FILE}` in the store."
            app = refusal(401, f"The token is missing or wrong. {advice}", {"WWW-Authenticate": "Bearer"})
        await app(scope, receive, send)

    def _is_carried_by(self, headers: Headers) -> bool:
        scheme, _, token = headers.get("authorization", "").partition(" ")
        return scheme.lower() == "bearer" and hmac.compare_digest(token.strip().encode(), self._token)


def _name_in(authority: str) -> str | None:
    found = re.fullmatch(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::[0-9]{1,5})?", authority.lower())
    return found[1] or found[2] if found else None
