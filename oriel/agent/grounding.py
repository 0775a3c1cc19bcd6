"""Finding something in source pixels for the price of two small pictures: a look, then a crop."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from oriel.base.errors import OrielError
from oriel.base.geometry import Box, Size, parse_region
from oriel.looks.answer import Answer
from oriel.looks.arguments import Ref
from oriel.looks.eyes import Eyes
from oriel.looks.refs import locate, resolve
from oriel.store.audit import ShownFrame

Spot = str | Sequence[float]
"""A point or a box in the picture's pixels, or any `box` that crop takes."""
WINDOW = 0.9  # Of the look's picture, so that the crop fits the same budget unshrunk despite its longer header.


@dataclass(frozen=True)
class Grounded:
    """Where something was found, and the two answers that found it."""

    deck: str
    box: Box
    """In source pixels."""
    look: Answer
    crop: Answer

    @property
    def centre(self) -> tuple[int, int]:
        return (self.box.x0 + self.box.x1) // 2, (self.box.y0 + self.box.y1) // 2


def ground(
    eyes: Eyes, point: Callable[[Answer], Spot | None], *, budget: int = 600, deck: str | None = None
) -> Grounded | None:
    """Have `point` find something in a look, and again in a crop of the same frame. None if it finds nothing."""
    look = _pictured(eyes.look(budget=budget, deck=deck, mode="picture"))
    if (rough := point(look)) is None:
        return None
    shown, box = _in_source(eyes, look, rough)
    window = f"native:{_window(shown, box)}"
    crop = _pictured(eyes.crop(ref=look.look_id, deck=shown.deck, box=window, budget=budget, mode="picture"))
    if (exact := point(crop)) is None:
        return None
    return Grounded(shown.deck, _in_source(eyes, crop, exact)[1], look, crop)


def _pictured(answer: Answer) -> Answer:
    if not answer.jpeg:
        raise OrielError(f"Grounding needs a picture, and look {answer.look_id} has none: {answer.meta['notes'][-1]}.")
    return answer


def _in_source(eyes: Eyes, answer: Answer, spot: Spot) -> tuple[ShownFrame, Box]:
    if not isinstance(spot, str):
        corners = (*spot, int(spot[0]) + 1, int(spot[1]) + 1) if len(spot) == 2 else spot
        spot = ",".join(f"{edge:.3f}" for edge in corners)
    with eyes.model_context() as call:
        return locate(resolve(call, Ref(answer.look_id, ""), None, ()), parse_region(spot))


def _window(shown: ShownFrame, box: Box) -> Box:
    """Around the box, with room for a rough first guess, and moved to lie inside the frame."""
    frame, pictured = shown.frame_size, (shown.place or shown.view).size.scaled(WINDOW).fitted(Size(1024, 1024))
    size = Size(
        *(min(most, max(least, side * 3 // 2)) for most, least, side in zip(frame, pictured, box.size, strict=True))
    )
    x = min(max(0, (box.x0 + box.x1 - size.width) // 2), frame.width - size.width)
    y = min(max(0, (box.y0 + box.y1 - size.height) // 2), frame.height - size.height)
    return Box.at(x, y, size)
