"""Fitting a draft to its budget. Every decision prices the very text that would be sent.

An action cuts its lists with `most_that_fit`. Then `fit` keeps all the text, and the picture takes what is left.
"""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from oriel.base.errors import OrielError
from oriel.base.geometry import Size
from oriel.base.text import UNREAD_WRITING
from oriel.budget.pricing import Priced
from oriel.looks.context import Call
from oriel.looks.desktop import desktop_lines
from oriel.looks.draft import Draft

SHRUNK = "picture shrunk to fit"
NO_ROOM = "no picture fits"
OTHER_SCRIPT = (
    f"{UNREAD_WRITING} is unread writing, perhaps Cyrillic, Korean or another script whose model could not be "
    "downloaded; the user can set text_model"
)


@dataclass(frozen=True)
class Fit:
    """A draft's final text and price, with a picture of this size or with none."""

    priced: Priced
    size: Size | None
    notes: Sequence[str]


def fit(call: Call, draft: Draft, picture_notes: Sequence[str] = ()) -> Fit:
    """The best answer within the budget. `picture_notes` go if the picture goes."""
    if pictured := _with_largest_picture(call, draft, picture_notes):
        return pictured
    notes = _notes_without_picture(call, draft)
    plain = _priced(call, draft, None, notes, call.budget)
    if plain.priced.total_tokens > call.budget:
        needed = _least_budget(call, draft, None, notes)
        remedy = f"Raise the budget, up to {call.ceiling}" if needed <= call.ceiling else "Ask for less at a time"
        raise OrielError(
            f"A budget of {call.budget} is too low: this answer's text alone needs {needed} tokens. {remedy}."
        )
    return plain


def most_that_fit(
    call: Call, draft_of: Callable[[int], Draft], most: int, fewest: int = 0, *, picture_first: bool = False
) -> int:
    """How many items of a list there is room for.

    A picture keeps up to half the budget, or the least that it needs; with `picture_first`, all that it needs.
    """
    size, reserved = _reserved_picture(call, draft_of(fewest), picture_first)

    def too_many(count: int) -> bool:
        draft = draft_of(count)
        if not size:
            return cost_without_picture(call, draft) > call.budget
        priced = _priced(call, draft, size, _notes_with_picture(draft, size), call.budget).priced
        return priced.total_tokens - priced.image_tokens + reserved > call.budget

    if not too_many(most):
        return most
    return fewest + bisect_left(range(fewest + 1, most), True, key=too_many)


def fits(call: Call, draft: Draft, size: Size) -> bool:
    """Whether the draft's text leaves room for a picture of this size."""
    return _priced(call, draft, size, _notes_with_picture(draft, size), call.budget).priced.total_tokens <= call.budget


def cost_without_picture(call: Call, draft: Draft) -> int:
    """With the note that says why, if the draft was to have one."""
    return _priced(call, draft, None, _notes_without_picture(call, draft), call.budget).priced.total_tokens


def _reserved_picture(call: Call, shortest: Draft, picture_first: bool) -> tuple[Size | None, int]:
    """The size that a list has to leave room for, and the tokens that are set aside for it."""
    if not shortest.image or call.mode == "text":
        return None, 0
    price, full = call.pricing.image_tokens, shortest.image.size
    if picture_first:
        return full, price(full)
    cheapest = call.pricing.cheapest(full)
    if not fits(call, shortest, cheapest):
        return None, 0
    tokens = min(price(full), max(price(cheapest), call.budget // 2))
    return next(call.pricing.sizes_within(full, tokens)), tokens


def _with_largest_picture(call: Call, draft: Draft, picture_notes: Sequence[str]) -> Fit | None:
    if not draft.image or call.mode == "text":
        return None

    def at(size: Size) -> Fit:
        return _priced(call, draft, size, _notes_with_picture(draft, size, picture_notes), call.budget)

    if (full := at(draft.image.size)).priced.total_tokens <= call.budget:
        return full
    room = call.budget - _priced(call, draft, None, [*draft.notes, *picture_notes], call.budget).priced.total_tokens
    smaller = map(at, call.pricing.sizes_within(draft.image.size, room))
    return next((tried for tried in smaller if tried.priced.total_tokens <= call.budget), None)


def _notes_with_picture(draft: Draft, size: Size, picture_notes: Sequence[str] = ()) -> list[str]:
    notes = [*draft.notes, *picture_notes]
    if draft.image and (draft.image.shrunk or size != draft.image.size):
        notes.append(SHRUNK)
    return notes


def _notes_without_picture(call: Call, draft: Draft) -> Sequence[str]:
    if not draft.image or call.mode == "text":
        return draft.notes
    cheapest = call.pricing.cheapest(draft.image.size)
    needed = _least_budget(call, draft, cheapest, _notes_with_picture(draft, cheapest))
    if needed <= call.ceiling:
        return [*draft.notes, f"{NO_ROOM}; budget {needed} fits one"]
    if call.pricing.model == "any":
        return [*draft.notes, f"{NO_ROOM}; the user can set their model's profile, such as claude"]
    return [*draft.notes, f"{NO_ROOM} beside this text"]


def _least_budget(call: Call, draft: Draft, size: Size | None, notes: Sequence[str]) -> int:
    budget = 1
    while (total := _priced(call, draft, size, notes, budget).priced.total_tokens) > budget:
        budget = total
    return budget


def _priced(call: Call, draft: Draft, size: Size | None, notes: Sequence[str], budget: int) -> Fit:
    header = ", ".join(str(part) for part in (draft.subject, size, draft.when) if part)
    guard = [call.settings.guard] if draft.guarded and call.settings.guard else []
    body = [*desktop_lines(draft, size), *draft.lines]
    if any(UNREAD_WRITING in line for line in draft.lines):
        notes = [*notes, OTHER_SCRIPT]
    lines = [f"look_id {call.look_id}: {header}", *body, *(f"note: {note}" for note in notes), *guard]
    return Fit(call.pricing.price("\n".join(lines), size, budget), size, notes)
