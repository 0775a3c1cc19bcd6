"""The MCP methods, and the shape of an answer on the wire."""

import asyncio
import base64
import json
import logging
import os
import re
import threading
from collections.abc import Callable, Container
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import mcp_types as types
from mcp.server.lowlevel import Server
from mcp.shared.exceptions import MCPError

from oriel import __version__
from oriel.base.errors import OrielError, SetupError
from oriel.looks.arguments import ACTIONS, names_path
from oriel.looks.paths import Grants, NotAllowed
from oriel.server.consent import Consent, Context, InputRequired
from oriel.server.workers import Workers

if TYPE_CHECKING:
    from oriel.looks.answer import Answer

INSTRUCTIONS = (  # Codex may keep only the first 247 characters.
    "Oriel shows the user's screen, camera and video files (session=PATH). If no picture reached you, say so; never "
    "guess. Cheapest first: look with since=your last look_id, adding wait or until, not polling; replay for the "
    "past; crop to read."
)
_UP_FRONT = {"anthropic/alwaysLoad": True}  # Claude Code hides other tools behind a search.
_VENDORS = {"claude-code": "claude", "claude-ai": "claude", "gemini-cli-mcp-client": "gemini"}
log = logging.getLogger(__name__)


def tool_list() -> list[types.Tool]:
    return [
        types.Tool(
            name=name,
            description=action.description,
            input_schema={"type": "object", "properties": action.arguments.properties()},
            annotations=types.ToolAnnotations(read_only_hint=True),
            _meta=_UP_FRONT if name == "look" else None,
        )
        for name, action in ACTIONS.items()
    ]


def build_server(workers: Workers, *, holds_token: bool = False) -> Server[Any]:
    """For one client, which is known by its connection and never by its name; or for all who hold the token."""
    given: set[int] | None = None if holds_token else set()
    consent = None if holds_token else Consent()  # Over HTTP, its folders and its user may be another machine's.

    async def list_tools(context: Context, params: object) -> types.ListToolsResult:
        workers.warm_up_soon()
        return types.ListToolsResult(tools=tool_list())

    async def call_tool(
        context: Context, params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        try:
            answer = await _answer(workers, consent, context, params, given or ())
        except InputRequired as question:
            return question.result
        except OrielError as error:
            return _failure(f"Tell the user: {error}" if isinstance(error, SetupError) else str(error))
        except Exception as error:
            log.exception("%s failed", params.name)
            return _failure(f"Oriel failed unexpectedly ({type(error).__name__}). Try again, or tell the user.")
        if given is not None:
            given.add(answer.look_id)
        return _result(answer)

    async def list_resources(context: Context, params: object) -> types.ListResourcesResult:
        return types.ListResourcesResult(resources=[])

    async def list_templates(context: Context, params: object) -> types.ListResourceTemplatesResult:
        about = "The audit record of an answer that you were given, and its exact picture."
        template = types.ResourceTemplate(name="look", uri_template="oriel://look/{id}", description=about)
        return types.ListResourceTemplatesResult(resource_templates=[template])

    async def read_resource(context: Context, params: types.ReadResourceRequestParams) -> types.ReadResourceResult:
        if not (found := re.fullmatch(r"oriel://look/([0-9]{1,15})", params.uri)):
            raise MCPError(types.INVALID_PARAMS, "Oriel's resources are oriel://look/{id}.", {"uri": params.uri})
        look_id, client = int(found[1]), _client_name(context)
        try:
            return _record(params.uri, await workers.run(lambda eyes: eyes.read_back(look_id, client, given)))
        except OrielError as error:
            raise MCPError(types.INVALID_PARAMS, str(error), {"uri": params.uri}) from None

    return Server(
        "oriel",
        version=__version__,
        instructions=INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_list_resources=list_resources,
        on_list_resource_templates=list_templates,
        on_read_resource=read_resource,
    )


async def _answer(
    workers: Workers,
    consent: Consent | None,
    context: Context,
    params: types.CallToolRequestParams,
    given: Container[int],
) -> "Answer":
    client, arguments, cancelled = _client_name(context), params.arguments or {}, threading.Event()
    vendor = _vendor_of(client) if consent else None

    progress = _progress_sender(context)

    async def ask(grants: Grants | None = None) -> "Answer":
        return await workers.run(
            lambda eyes: eyes.ask(
                params.name,
                arguments,
                client=client,
                cancelled=cancelled,
                grants=grants,
                vendor=vendor,
                given=given,
                progress=progress,
            )
        )

    try:
        if not consent:
            return await ask()
        if not names_path(params.name, arguments):
            with suppress(NotAllowed):  # An id or a ref may stand for a file that is read in place.
                return await ask()
        return await consent.run(context, params.input_responses or {}, ask)
    finally:
        cancelled.set()


def _progress_sender(context: Context) -> Callable[[str], None]:
    """For a worker's thread. A call has several stages of unknown length, so the number only counts the messages."""
    loop, sent = asyncio.get_running_loop(), list[str]()

    def send(message: str) -> None:
        if message not in sent[-1:]:
            sent.append(message)
            # The SDK sends nothing unless the call has a progress token.
            asyncio.run_coroutine_threadsafe(context.session.report_progress(len(sent), None, message), loop)

    return send


def _client_name(context: Context) -> str:
    if known := context.session.client_params:
        return known.client_info.name
    # Before 2026, MCP names the client only in a handshake, which stateless HTTP does not keep.
    return str(context.request.headers.get("user-agent", "unknown")) if context.request else "unknown"


def _vendor_of(client: str) -> str | None:
    """The profile of the only models that a stdio client serves."""
    if client == "claude-code" and os.environ.get("ANTHROPIC_BASE_URL"):
        return None  # A gateway may have any model behind it.
    return _VENDORS.get(client)


def _result(answer: "Answer") -> types.CallToolResult:
    content: list[types.ContentBlock] = [types.TextContent(text=answer.text)]
    if answer.jpeg:
        content.append(types.ImageContent(data=base64.b64encode(answer.jpeg).decode(), mime_type="image/jpeg"))
    return types.CallToolResult(content=content, _meta={"oriel": answer.meta})


def _failure(message: str) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=message)], is_error=True)


def _record(uri: str, answer: "Answer") -> types.ReadResourceResult:
    record = types.TextResourceContents(uri=uri, mime_type="application/json", text=json.dumps(answer.meta))
    if not answer.jpeg:
        return types.ReadResourceResult(contents=[record])
    picture = types.BlobResourceContents(uri=uri, mime_type="image/jpeg", blob=base64.b64encode(answer.jpeg).decode())
    return types.ReadResourceResult(contents=[record, picture])
