"""Sentences that run over several lines of a screen, or several cues of speech or subtitles."""

import re
from collections.abc import Sequence
from functools import partial, reduce
from typing import TYPE_CHECKING

from oriel.base.clock import SECOND_US
from oriel.base.credentials import redacted
from oriel.base.geometry import Box
from oriel.store.terms import UNSPACED, holds_all, letters_of, words_of

if TYPE_CHECKING:
    from oriel.store.events import Event

CUES = ("said", "subtitle")
MOST_LINES = 4
LONGEST_PAUSE_US = 3 * SECOND_US  # Between two cues.
_SENTENCE_END = re.compile("(?<![.\u2026])[.!?\u3002\uff01\uff1f][\"')\u201d]*(\\s|$)")


def reach_us(kind: str) -> int:
    """How long before or after a line another of its sentence may have begun."""
    return SECOND_US * (35 if kind in CUES else 10 if kind in ("shown", "flash") else 0)


def runs_on(upper: Box, lower: Box) -> bool:
    """Whether two lines lie as those of a paragraph do, be it flush left, indented or centred."""
    height = max(upper.size.height, lower.size.height)
    is_next = upper.y0 + height / 2 < lower.y0 < upper.y1 + 1.3 * height
    return is_next and _is_in_column(upper, lower) and upper.size.width > 0.6 * lower.size.width


def wrapped(line: "Event", around: Sequence["Event"], query: str) -> "Event | None":
    """The fewest lines that match together and not without this one, as one event.

    They stay within a sentence, unless the query itself goes on past the end of one. The words must come in the query's
    order, except on two lines of a screen.
    """
    words, stops = words_of(query), not _SENTENCE_END.search(query.rstrip(" .!?"))

    def neighbour(one: "Event", below: bool) -> "Event | None":
        pairs = [(one, other) if below else (other, one) for other in around if other.id != one.id]
        nearest = min((pair for pair in pairs if _follows(*pair)), key=lambda pair: _distance(*pair), default=None)
        return nearest[below] if nearest and not (stops and _are_apart(*nearest)) else None

    chain = [line]
    while len(chain) < MOST_LINES and (above := neighbour(chain[0], False)):
        chain.insert(0, above)
    place = len(chain) - 1
    while len(chain) - place < MOST_LINES and (below := neighbour(chain[-1], True)):
        chain.append(below)

    def matching(lines: Sequence["Event"]) -> str | None:
        """A terminal cuts a line anywhere, and print puts a hyphen there. Chinese has no spaces."""
        texts = [one.text for one in lines]
        spaced = re.sub(f"(?<=[{UNSPACED}])\n(?=[\u3000-\u9fff])", "", "\n".join(texts)).replace("\n", " ")
        cut = (
            []
            if line.kind in CUES
            else [f"{' '.join(texts[:at])}{' '.join(texts[at:])}" for at in range(1, len(texts))]
        )
        is_match = partial(holds_all, words, in_order=line.kind in CUES or len(lines) > 2)
        return next(filter(is_match, map(redacted, filter(is_match, [spaced, *cut]))), None)

    letters = "".join(letters_of(one.text) for one in chain)
    if not all(word.may_be_in(letters) for word in words) or matching([line]):
        return None
    for count in range(2, MOST_LINES + 1):
        for start in range(max(0, place - count + 1), min(place, len(chain) - count) + 1):
            lines = chain[start : start + count]
            if (text := matching(lines)) and not (matching(lines[1:]) or matching(lines[:-1])):
                return _joined(lines, text)
    return None


def _are_apart(upper: "Event", lower: "Event") -> bool:
    """The one ends a sentence or a statement, or the other begins an item of a list or a command."""
    is_ended = any(end.end() == len(upper.text) for end in _SENTENCE_END.finditer(upper.text))
    return is_ended or upper.text.endswith(("{", "}", ");")) or lower.text.startswith(("- ", "\u2022", "$ "))


def _follows(upper: "Event", lower: "Event") -> bool:
    if upper.kind in CUES:
        is_later = (lower.at_us, lower.id) > (upper.at_us, upper.id)
        return is_later and lower.at_us - upper.end_us <= LONGEST_PAUSE_US
    if not (upper.box and lower.box):  # Format 1 logged a frame's lines in reading order, with no boxes.
        return lower.at_us == upper.at_us and lower.id == upper.id + 1
    if lower.at_us < upper.at_us:
        return False
    # A terminal scrolls, and a caption is replaced, so that a later line comes where the one before it was.
    is_in_place = lower.at_us > upper.at_us and abs(lower.box.y0 - upper.box.y0) < upper.box.size.height / 2
    goes_on = is_in_place and lower.text[:1].islower() and _is_in_column(upper.box, lower.box)
    return goes_on or runs_on(upper.box, lower.box)


def _distance(upper: "Event", lower: "Event") -> tuple[int, int]:
    return lower.at_us - upper.at_us, lower.box.y0 - upper.box.y0 if upper.box and lower.box else lower.id - upper.id


def _is_in_column(upper: Box, lower: Box) -> bool:
    return 2 * (min(upper.x1, lower.x1) - max(upper.x0, lower.x0)) > min(upper.size.width, lower.size.width)


def _joined(lines: Sequence["Event"], text: str) -> "Event":
    """It reaches past the start of its last line, so that a quotation of it goes when any of them is forgotten."""
    boxes = [one.box for one in lines if one.box]
    return lines[0]._replace(
        end_us=max(lines[-1].at_us + 1, *(one.end_us for one in lines)),
        text=text,
        doubtful=any(one.doubtful for one in lines),
        box=reduce(Box.union, boxes) if boxes else None,
    )
