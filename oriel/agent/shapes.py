"""How each vendor's API spells tools, pictures, tool calls and their results."""

import base64
import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from oriel.base.errors import OrielError
from oriel.base.text import quoted
from oriel.looks.answer import Answer
from oriel.looks.eyes import Eyes

Json = dict[str, Any]


@dataclass(frozen=True, eq=False)
class ToolCall:
    """A call that a model made."""

    id: str
    name: str
    arguments: Json | str
    """The model's own text, if that was not a JSON object."""

    def run(self, eyes: Eyes) -> Answer | OrielError:
        """Oriel's answer, or its refusal, which the model should read just the same."""
        if isinstance(self.arguments, str):
            return OrielError(f"The arguments {quoted(self.arguments)} are not a JSON object. Call again with one.")
        try:
            return eyes.ask(self.name, self.arguments)
        except OrielError as error:
            return error


class Usage(NamedTuple):
    """A server's own count of a request's tokens."""

    prompt: int
    cached: int | None
    """Those of them that it did not have to evaluate again, if it says."""


class Shape(Protocol):
    """How one provider's API spells tools, pictures and messages."""

    def tool(self, name: str, description: str, schema: Json) -> Json: ...

    def picture(self, jpeg: bytes) -> Json: ...

    def reply(self, message: Json, spare_ids: Iterator[str]) -> tuple[Json | None, list[ToolCall]]:
        """The model's message as it may be sent back, or None if it is empty; and its calls."""

    def usage(self, response: Json) -> Usage | None: ...

    def result(self, call: ToolCall, text: str, failed: bool) -> Json: ...

    def request(self, system: str, messages: list[Json]) -> Json: ...


def text_block(text: str) -> Json:
    return {"type": "text", "text": text}


class Anthropic:
    """The Messages API."""

    def tool(self, name: str, description: str, schema: Json) -> Json:
        return {"name": name, "description": description, "input_schema": schema}

    def picture(self, jpeg: bytes) -> Json:
        return {"type": "image", "source": {"type": "base64", "media_type": "image/jpeg", "data": _base64(jpeg)}}

    def reply(self, message: Json, spare_ids: Iterator[str]) -> tuple[Json | None, list[ToolCall]]:
        content = message.get("content") or ""
        given = [text_block(content)] if isinstance(content, str) else content
        blocks = [block for block in given if block["type"] != "text" or block["text"].strip()]
        calls = [ToolCall(use["id"], use["name"], use["input"]) for use in blocks if use["type"] == "tool_use"]
        return {"role": "assistant", "content": blocks} if blocks else None, calls

    def usage(self, response: Json) -> Usage | None:
        usage = response.get("usage") or {}
        parts = [usage.get(f"{part}input_tokens") for part in ("", "cache_creation_", "cache_read_")]
        return Usage(sum(filter(None, parts)), parts[-1]) if any(parts) else None

    def result(self, call: ToolCall, text: str, failed: bool) -> Json:
        block = {"type": "tool_result", "tool_use_id": call.id, "content": text}
        return {"role": "user", "content": [{**block, "is_error": True} if failed else block]}

    def request(self, system: str, messages: list[Json]) -> Json:
        return {"system": system, "messages": messages} if system else {"messages": messages}


class OpenAI:
    """Chat Completions, which local servers speak too."""

    def tool(self, name: str, description: str, schema: Json) -> Json:
        return {"type": "function", "function": {"name": name, "description": description, "parameters": schema}}

    def picture(self, jpeg: bytes) -> Json:
        return {"type": "image_url", "image_url": {"url": f"data:image/jpeg;base64,{_base64(jpeg)}"}}

    def reply(self, message: Json, spare_ids: Iterator[str]) -> tuple[Json | None, list[ToolCall]]:
        message = message["choices"][0]["message"] if "choices" in message else message
        calls: list[ToolCall] = []
        for given in message.get("tool_calls") or []:
            usable = given.get("id") and all(call.id != given["id"] for call in calls)
            name, arguments = given["function"]["name"], _parsed(given["function"].get("arguments"))
            calls.append(ToolCall(given["id"] if usable else next(spare_ids), name, arguments))
        kept = {"role": "assistant", "content": message.get("content") or message.get("refusal") or ""}
        if calls:
            kept["tool_calls"] = [_spelled(call) for call in calls]
        return kept if calls or kept["content"] else None, calls

    def usage(self, response: Json) -> Usage | None:
        usage, timings = response.get("usage") or {}, response.get("timings") or {}  # Timings are llama-server's.
        cached = (usage.get("prompt_tokens_details") or {}).get("cached_tokens", timings.get("cache_n"))
        return Usage(usage["prompt_tokens"], cached) if usage.get("prompt_tokens") else None

    def result(self, call: ToolCall, text: str, failed: bool) -> Json:
        return {"role": "tool", "tool_call_id": call.id, "content": f"error: {text}" if failed else text}

    def request(self, system: str, messages: list[Json]) -> Json:
        return {"messages": [{"role": "system", "content": system}, *messages] if system else messages}


SHAPES: dict[str, Shape] = {"anthropic": Anthropic(), "openai": OpenAI()}


def _parsed(arguments: Json | str | None) -> Json | str:
    if not isinstance(arguments, str):
        return arguments or {}
    try:
        parsed = json.loads(arguments.strip() or "{}")
    except ValueError:
        return arguments
    return parsed if isinstance(parsed, dict) else arguments


def _spelled(call: ToolCall) -> Json:
    # A server that parses the history for its chat template would refuse every later request over broken arguments.
    arguments = json.dumps(call.arguments if isinstance(call.arguments, dict) else {}, ensure_ascii=False)
    return {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": arguments}}


def _base64(jpeg: bytes) -> str:
    return base64.b64encode(jpeg).decode()
