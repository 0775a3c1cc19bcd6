"""Watching whether each request begins as the one before did, which is what a server's prompt cache needs."""

import json
import logging
from dataclasses import dataclass
from os.path import commonprefix

from oriel.agent.shapes import Json, Usage

EXCERPT = 24
log = logging.getLogger(__name__)

Pieces = list[tuple[str, str]]
"""Places in a request, each with its JSON."""


@dataclass(frozen=True)
class Break:
    """The first place where a request stopped extending the one before."""

    request: int
    """Counted from 1."""
    place: str
    was: str
    now: str

    def __str__(self) -> str:
        return f"The prefix broke in request {self.request}, at {self.place}: {self.was!r} became {self.now!r}."


class Prefix:
    """Follows how much of each request a provider's prompt cache could reuse, and how much it says that it did."""

    def __init__(self) -> None:
        self.prompt_tokens = self.cached_tokens = 0
        """The server's own counts, from the responses that gave both."""
        self.first_break: Break | None = None
        self._requests = self._reused = self._sent = 0
        self._last = ""
        self._settled: Pieces = []

    @property
    def reuse(self) -> float:
        """The share of the text sent since the first request that repeated the start of the request before.

        A server may reuse far less: pictures are not counted, and its template may leave out the tools.
        """
        return self._reused / self._sent if self._sent else 0.0

    @property
    def server_reuse(self) -> float | None:
        """The share of prompt tokens that the server took from its cache. None if it does not say."""
        return self.cached_tokens / self.prompt_tokens if self.prompt_tokens else None

    def count(self, usage: Usage) -> None:
        if usage.cached is not None:
            self.prompt_tokens += usage.prompt
            self.cached_tokens += usage.cached

    def restart(self) -> None:
        """The next request is meant to begin otherwise."""
        self._settled = []

    def see(self, request: Json, settled: Json) -> None:
        """`settled` is the part of the request that the next one should begin with."""
        pieces = _pieces(request)
        text = "".join(piece for _, piece in pieces)
        self._requests += 1
        if self._requests > 1:
            self._reused += _shared(self._last, text)
            self._sent += len(text)
        if not self.first_break and (found := self._break_in(pieces)):
            self.first_break = found
            log.warning("%s All that follows is paid for in full.", found)
        self._last, self._settled = text, _pieces(settled)

    def _break_in(self, pieces: Pieces) -> Break | None:
        for (old_place, old), (new_place, new) in zip(self._settled, pieces, strict=False):
            if old != new:
                at = _shared(old, new)
                around = slice(max(0, at - EXCERPT), at + EXCERPT)
                place = new_place if old_place.startswith("messages") else old_place
                return Break(self._requests, place, old[around], new[around])
        return None


def _shared(one: str, other: str) -> int:
    return len(commonprefix([one, other]))  # noqa: RUF071  These are not paths.


def _pieces(request: Json) -> Pieces:
    """In the order that a model reads them. Pictures are left out, as their bytes say nothing of their cost."""
    parts = [("model", request.get("model"))]
    parts += [(f"tools[{number}]", tool) for number, tool in enumerate(request.get("tools", []))]
    parts += [("system", request["system"])] if "system" in request else []
    for number, message in enumerate(request["messages"]):
        if message["role"] == "user":
            blocks = enumerate(message["content"])
            parts += [(f"messages[{number}].content[{n}]", one) for n, one in blocks if "image" not in one["type"]]
        else:
            parts.append(("system" if message["role"] == "system" else f"messages[{number}]", message))
    return [(place, json.dumps(part, ensure_ascii=False, default=str)) for place, part in parts]
