"""Fitting a draft to its budget. Text is priced first and is never cut here; the picture takes what is left."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from oriel.base.errors import OrielError
from oriel.base.geometry import Size
from oriel.budget.pricing import Priced
from oriel.looks.context import Call
from oriel.looks.draft import Draft, LazyImage

SHRUNK = "picture shrunk to fit"
NO_ROOM = "no picture fits"


@dataclass(frozen=True)
class Fit:
    priced: Priced
    size: Size | None
    notes: Sequence[str]


def fit(call: Call, draft: Draft, late_notes: Sequence[str] = ()) -> Fit:
    """The best answer within the budget. `late_notes` are about the picture, and go if it goes."""
    notes = list(draft.notes)
    if draft.image and call.mode != "text":
        if pictured := _with_picture(call, draft, draft.image, [*notes, *late_notes]):
            return pictured
        notes.append(_no_room_note(call, draft, draft.image))
    plain = _priced(call, draft, None, notes, call.budget)
    if plain.priced.total_tokens > call.budget:
        needed = _least_budget(call, draft, None, notes)
        raise OrielError(
            f"A budget of {call.budget} is too low: this answer's text alone needs {needed} tokens. "
            f"Raise the budget, up to {call.ceiling}."
        )
    return plain


def fits(call: Call, draft: Draft) -> bool:
    """Whether the draft is within the budget just as it is, its picture unshrunk."""
    size = draft.image.size if draft.image and call.mode != "text" else None
    notes = [*draft.notes, SHRUNK] if size and draft.image and draft.image.shrunk else draft.notes
    return _priced(call, draft, size, notes, call.budget).priced.total_tokens <= call.budget


def text_cost(call: Call, draft: Draft) -> int:
    return _priced(call, draft, None, draft.notes, call.budget).priced.total_tokens


def longest(call: Call, draft_of: Callable[[int], Draft], most: int, fewest: int = 0) -> Draft:
    """The draft of a list, cut to as many items as fit."""
    if fits(call, whole := draft_of(most)):
        return whole
    counts = range(fewest + 1, most)
    return draft_of(fewest + bisect_left(counts, True, key=lambda count: not fits(call, draft_of(count))))


def _with_picture(call: Call, draft: Draft, image: LazyImage, notes: list[str]) -> Fit | None:
    whole = _priced(call, draft, image.size, [*notes, SHRUNK] if image.shrunk else notes, call.budget)
    if whole.priced.total_tokens <= call.budget:
        return whole
    room = call.budget - _priced(call, draft, None, notes, call.budget).priced.total_tokens
    smaller = call.pricing.sizes_within(image.size, room)
    tries = (_priced(call, draft, size, [*notes, SHRUNK], call.budget) for size in smaller)
    return next((tried for tried in tries if tried.priced.total_tokens <= call.budget), None)


def _no_room_note(call: Call, draft: Draft, image: LazyImage) -> str:
    cheapest = call.pricing.cheapest(image.size)
    shrunk = [SHRUNK] if image.shrunk or cheapest != image.size else []
    needed = _least_budget(call, draft, cheapest, [*draft.notes, *shrunk])
    remedies = [f"budget {needed}"] if needed <= call.ceiling else []
    if call.pricing.model == "any" or not remedies:
        remedies.append("--model claude" if call.pricing.model != "claude" else "--model gemma4-70")
    return f"{NO_ROOM}; {' or '.join(remedies)} fits one"


def _least_budget(call: Call, draft: Draft, size: Size | None, notes: Sequence[str]) -> int:
    budget = 1
    while (total := _priced(call, draft, size, notes, budget).priced.total_tokens) > budget:
        budget = total
    return budget


def _priced(call: Call, draft: Draft, size: Size | None, notes: Sequence[str], budget: int) -> Fit:
    header = ", ".join(str(part) for part in (draft.subject, size, draft.when) if part)
    guard = [call.settings.guard] if draft.guarded and call.settings.guard else []
    lines = [f"look_id {call.look_id}: {header}", *draft.lines, *(f"note: {note}" for note in notes), *guard]
    return Fit(call.pricing.price("\n".join(lines), size, budget), size, notes)
