"""The MCP methods, and the shape of an answer on the wire."""

import base64
import json
import logging
import re
import threading
from typing import TYPE_CHECKING, Any

import mcp_types as types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.shared.exceptions import MCPError

from oriel import __version__
from oriel.base.errors import OrielError
from oriel.looks.arguments import ACTIONS
from oriel.server.workers import Workers

if TYPE_CHECKING:
    from oriel.looks.answer import Answer

Context = ServerRequestContext[Any]
INSTRUCTIONS = (
    "Oriel shows the user's recorded screen, camera and videos. Cheapest first: 1. look, with since=<your last "
    "look_id>; add wait rather than polling. 2. replay, for what has gone by. 3. crop with a ref, to read small "
    "print. Leave out arguments you do not need. If no picture reached you, say so; never guess."
)
_UP_FRONT = {"anthropic/alwaysLoad": True}  # Claude Code hides other tools behind a search.
log = logging.getLogger(__name__)


def tool_list(takes_paths: bool = False) -> list[types.Tool]:
    return [
        types.Tool(
            name=name,
            description=action.description,
            input_schema={"type": "object", "properties": action.arguments.properties(takes_paths)},
            annotations=types.ToolAnnotations(read_only_hint=True),
            _meta=_UP_FRONT if name == "look" else None,
        )
        for name, action in ACTIONS.items()
    ]


def build_server(workers: Workers, *, holds_token: bool = False) -> Server[Any]:
    """For one client, which is known by its connection and never by its name; or for all who hold the token."""
    given: set[int] | None = None if holds_token else set()

    async def list_tools(context: Context, params: object) -> types.ListToolsResult:
        workers.warm_up_soon()
        return types.ListToolsResult(tools=tool_list(workers.takes_paths))

    async def call_tool(context: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        client = _client_name(context)
        cancelled = threading.Event()
        try:
            answer = await workers.run(
                lambda eyes: eyes.ask(params.name, params.arguments or {}, client=client, cancelled=cancelled)
            )
        except OrielError as error:
            return _failure(str(error))
        except Exception as error:
            log.exception("%s failed", params.name)
            return _failure(f"Oriel failed unexpectedly ({type(error).__name__}). Try again; its log has the details.")
        finally:
            cancelled.set()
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


def _client_name(context: Context) -> str:
    if known := context.session.client_params:
        return known.client_info.name
    # Before 2026, MCP names the client only in a handshake, which stateless HTTP does not keep.
    return str(context.request.headers.get("user-agent", "unknown")) if context.request else "unknown"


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
