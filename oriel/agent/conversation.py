"""A conversation that holds one picture, and whose beginning never changes."""

import json
import logging
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

from oriel.agent.prefix import Prefix
from oriel.agent.shapes import SHAPES, Json, ToolCall, Usage, text_block
from oriel.base.errors import OrielError
from oriel.base.text import quoted
from oriel.looks.answer import Answer
from oriel.looks.arguments import ACTIONS

SAID_TOKENS = 160  # By the bound, so about a sentence.
MOST_LETTERS_A_TOKEN = 12  # Of tools as JSON, however tersely a template spells them.
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Told:
    """Words for the model: from the program, or the result of a call."""

    text: str | None
    """None while the call awaits its result."""
    call: ToolCall | None = None
    failed: bool = False
    digest: str | None = None
    """What is to replace the text, if this is one of the newest looks."""
    recalls: bool = False
    """It is a digest, or what the model said of a picture."""


class Conversation:
    """Builds the requests of one conversation, in the shape of the `anthropic` or the `openai` API.

    With `cache`, an Anthropic request marks where its settled part ends. Use a conversation from one thread at a time.
    """

    def __init__(self, shape: str, *, cache: bool = False) -> None:
        if shape not in SHAPES:
            raise OrielError(f"There is no message shape {quoted(shape)}. Use one of: {', '.join(SHAPES)}.")
        self.prefix = Prefix()
        self.tools_dropped = False
        """The server counted too few tokens for the model to have been given the tools."""
        self._shape, self._marks = SHAPES[shape], cache and shape == "anthropic"
        self._history: list[_Told | Json] = []
        self._pictured: Answer | None = None
        self._looks_sent = False
        self._tool_letters = 0
        self._spare_ids = (f"call{number:05}" for number in count(1))

    def tools(self) -> list[Json]:
        """Oriel's tools, to pass to `request` with any of the program's own."""
        return [
            self._shape.tool(name, action.description, {"type": "object", "properties": action.arguments.properties()})
            for name, action in ACTIONS.items()
        ]

    def say(self, text: str) -> None:
        """Add words from the user or the program."""
        if text.strip():
            self._history.append(_Told(text))

    def see(self, answer: Answer) -> None:
        """Add a look that the program took."""
        self._history.append(self._looked(answer))

    def reply(self, message: Any) -> list[ToolCall]:
        """Add the model's response or only its message, from its SDK or as a dict. Each call needs a `result`."""
        given = message.model_dump(mode="json", exclude_none=True) if hasattr(message, "model_dump") else message
        response = {"content": given} if isinstance(given, str) else given
        if usage := self._shape.usage(response):
            self._count(usage)
        kept, calls = self._shape.reply(response, self._spare_ids)
        self._history += [deepcopy(kept), *(_Told(None, call) for call in calls)] if kept else []
        return calls

    def result(self, call: ToolCall, outcome: Answer | str | Exception) -> None:
        """Answer a call. Results may come in any order, and are sent in the order of the calls."""
        awaiting = _Told(None, call)
        if awaiting not in self._history:
            raise OrielError(f"Call {quoted(call.id)} awaits no result. Answer each call that `reply` gave, once.")
        if isinstance(outcome, Answer):
            told = replace(self._looked(outcome), call=call)
        else:
            told = _Told(str(outcome), call, failed=isinstance(outcome, Exception))
        self._history[self._history.index(awaiting)] = told

    def request(self, system: str = "", tools: Sequence[Json] = (), **others: Any) -> Json:
        """The keywords for the SDK's `create`. `others`, such as `model`, are passed on."""
        head = {**others, "tools": list(tools)} if tools else others
        messages = [self._message(item) for item in self._history]
        looks = (number for number, item in enumerate(self._history) if isinstance(item, _Told) and item.digest)
        settled = messages[: next(looks, None)]
        request = head | self._shape.request(system, _merged(messages + self._picture()))
        self.prefix.see(request, head | self._shape.request(system, _merged(settled)))
        self._looks_sent, self._tool_letters = True, len(json.dumps(list(tools), default=str))
        if self._marks:
            _mark_last_block(settled)  # Its blocks are the request's own.
        return request

    def trim(self, lines: int = 10) -> None:
        """Start afresh but for the last digests and what the model said of their pictures. Call it between turns."""
        self._digest_looks()
        recalled = [replace(item, call=None) for item in self._history if isinstance(item, _Told) and item.recalls]
        self._history[:] = recalled[max(0, len(recalled) - lines) :]
        self.prefix.restart()

    def _count(self, usage: Usage) -> None:
        self.prefix.count(usage)
        if usage.prompt * MOST_LETTERS_A_TOKEN < self._tool_letters and not self.tools_dropped:
            self.tools_dropped = True
            log.warning(
                "The model cannot call tools: its chat template drops them. The server counted only %d prompt tokens.",
                usage.prompt,
            )

    def _digest_looks(self) -> None:
        """What the model said of a picture takes the place where that stood, just before its reply."""
        history: list[_Told | Json] = []
        pictured = None
        for item in self._history:
            if isinstance(item, _Told):
                if item.digest and self._pictured and item.text == self._pictured.text:
                    pictured = self._pictured.look_id
                history.append(_digested(item))
                continue
            if pictured and (words := _words_of(item)):
                said = f"of the picture of look_id {pictured} you said {quoted(words, SAID_TOKENS)}"
                history.append(_Told(said, recalls=True))
                pictured = None
            history.append(item)
        self._history[:], self._looks_sent = history, False

    def _looked(self, answer: Answer) -> _Told:
        if self._looks_sent:  # No look is cut down before the model has had it whole.
            self._digest_looks()
        if answer.jpeg:
            self._pictured = answer
        return _Told(answer.text, digest=answer.meta["digest"])

    def _message(self, item: _Told | Json) -> Json:
        if not isinstance(item, _Told):
            return deepcopy(item)
        if not item.call:
            return {"role": "user", "content": [text_block(item.text or "")]}
        if item.text is None:
            raise OrielError(f"The call of {quoted(item.call.name)} has no result yet. Give it one with `result`.")
        return self._shape.result(item.call, item.text, item.failed)

    def _picture(self) -> list[Json]:
        """In a user's message, since many servers drop a picture in a tool's."""
        if not ((answer := self._pictured) and answer.jpeg):
            return []
        whole = any(isinstance(item, _Told) and item.text == answer.text for item in self._history)
        # Once its look is a digest, the picture takes along the notes and the guard that came with it.
        caption = f"picture of look_id {answer.look_id}" if whole else f"earlier picture, of {answer.text}"
        return [{"role": "user", "content": [text_block(caption), self._shape.picture(answer.jpeg)]}]


def _digested(told: _Told) -> _Told:
    return replace(told, text=told.digest, digest=None, recalls=True) if told.digest else told


def _words_of(message: Json) -> str:
    content = message["content"]
    blocks = [text_block(content)] if isinstance(content, str) else content
    return " ".join(word for block in blocks if block["type"] == "text" for word in block["text"].split())


def _merged(messages: list[Json]) -> list[Json]:
    """With no two user messages in a row, which some chat templates refuse."""
    merged: list[Json] = []
    for message in messages:
        if merged and merged[-1]["role"] == message["role"] == "user":
            merged[-1] = {"role": "user", "content": merged[-1]["content"] + message["content"]}
        else:
            merged.append(message)
    return merged


def _mark_last_block(messages: list[Json]) -> None:
    blocks = [block for message in messages for block in message["content"] if "thinking" not in block["type"]]
    if blocks:
        blocks[-1]["cache_control"] = {"type": "ephemeral"}
