"""Which files a stdio client may name: those under its roots, and those that its user approves when asked.

Before 2026, MCP has the server send its question in the middle of a call. Since then, the call returns the question,
and is made again with the reply.
"""

import secrets
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import mcp_types as types
from mcp.server.context import ServerRequestContext
from mcp.shared.exceptions import MCPError
from mcp.shared.message import ServerMessageMetadata
from mcp_types.version import MODERN_PROTOCOL_VERSIONS
from pydantic import ValidationError

from oriel.base.errors import OrielError
from oriel.base.text import quoted_whole
from oriel.looks.paths import Grants, NotAllowed, path_of_url

Context = ServerRequestContext[Any]
Result = TypeVar("Result")
Reply = TypeVar("Reply", types.ListRootsResult, types.ElicitResult)
ROOTS_SECONDS = 5


class InputRequired(Exception):
    """Ends a call with a question for the client."""

    def __init__(self, key: str, request: types.InputRequest) -> None:
        self.result = types.InputRequiredResult(input_requests={key: request})


class Consent:
    """What one connection's user has opened to it. An approval is of one file, and lasts as long as the connection."""

    def __init__(self) -> None:
        self._roots: list[Path] = []
        self._approved: set[Path] = set()
        self._keys: dict[Path, str] = {}
        """A reply counts only for the file that its question named."""

    async def run(
        self, context: Context, replies: types.InputResponses, work: Callable[[Grants], Awaitable[Result]]
    ) -> Result:
        """Do work that names a path, asking the client whatever it takes."""
        can = context.session.client_capabilities or types.ClientCapabilities()
        if can.roots is not None and ("roots" in replies or not replies):
            request = types.ListRootsRequest()
            listed = await _ask(context, replies, "roots", request, types.ListRootsResult, ROOTS_SECONDS)
            self._roots = [path for root in (listed.roots if listed else []) if (path := path_of_url(str(root.uri)))]
        try:
            return await work(self._grants())
        except NotAllowed as refusal:
            if can.elicitation is None or (can.elicitation.form is None and can.elicitation.url is not None):
                raise
            key = self._keys.setdefault(refusal.file, secrets.token_hex(8))
            reply = await _ask(context, replies, key, _question(refusal.file), types.ElicitResult)
            if reply and reply.action == "decline":
                raise OrielError(f"The request to read that file was declined. {refusal}") from None
            if not reply or reply.action != "accept":
                raise
            self._approved.add(refusal.file)
        return await work(self._grants())

    def _grants(self) -> Grants:
        return Grants(self._roots, frozenset(self._approved))


def _question(file: Path) -> types.ElicitRequest:
    message = f"Let the model see and hear {quoted_whole(str(file))}? Oriel may keep a copy, as it does of recordings."
    form = types.ElicitRequestFormParams(message=message, requested_schema={"type": "object", "properties": {}})
    return types.ElicitRequest(params=form)


async def _ask(
    context: Context,
    replies: types.InputResponses,
    key: str,
    request: types.ListRootsRequest | types.ElicitRequest,
    kind: type[Reply],
    seconds: float | None = None,
) -> Reply | None:
    """None if the client gives no usable reply."""
    if context.protocol_version in MODERN_PROTOCOL_VERSIONS:
        if key not in replies:
            raise InputRequired(key, request)
        return reply if isinstance(reply := replies[key], kind) else None
    with suppress(MCPError, ValidationError):
        related = ServerMessageMetadata(related_request_id=context.request_id)
        return await context.session.send_request(request, kind, seconds, related)
    return None
