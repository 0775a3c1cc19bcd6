"""Where two pictures of one place differ, however far apart they were taken."""

from dataclasses import dataclass

import cv2
import numpy as np

from oriel.base.geometry import Box, Size
from oriel.change import params as p
from oriel.change.diff import clusters
from oriel.change.noise import Pointer
from oriel.change.shift import Shift, shift_between
from oriel.change.steps import Blocked, around, is_caret, may_be_pointer, places_between
from oriel.picture.planes import Picture


@dataclass(frozen=True)
class Differences:
    """Boxes are in the pixels of the frame that the pictures were cut from."""

    before: Picture
    after: Picture
    place: Box
    boxes: list[Box]
    """The largest first."""
    has_fidgets: bool
    """A caret or the pointer differs too."""

    def measured(self, most: int) -> list[tuple[Box, Shift | None]]:
        """The largest, each with its move if it is one. One move of them all is told as one."""
        if len(self.boxes) > 1 and (shift := self._shift(whole := around(self.boxes))) and shift.whole:
            return [(whole, shift)]
        return [(box, self._shift(box)) for box in self.boxes[:most]]

    def _shift(self, box: Box) -> Shift | None:
        return shift_between(self.before, self.after, box.moved(-self.place.x0, -self.place.y0))


def differences(before: Picture, after: Picture, place: Box, *, exact: bool) -> Differences:
    """Of two crops that show `place`. `exact` says that neither carries a codec's noise."""
    before, after = before.rendered(place.size), after.rendered()
    found = _exact(before, after) if exact else [one.box for one in places_between(Blocked(before), Blocked(after))]
    boxes = found
    if not exact:  # In a screenshot, a thin bar is as likely a border.
        small = [box for box in found if may_be_pointer(box) and not is_caret(box, before, after)]
        boxes = [
            *(box for box in found if not may_be_pointer(box)),
            *Pointer(p.LOSSY_STEP).without(small, before, after),
        ]
    boxes = sorted((box.moved(place.x0, place.y0) for box in boxes), key=lambda box: -box.area)
    return Differences(before, after, place, boxes, len(boxes) < len(found))


def _exact(before: Picture, after: Picture) -> list[Box]:
    differs = np.zeros(after.y.shape, np.bool_)
    for one, other in zip(before.planes, after.planes, strict=True):
        differs |= cv2.absdiff(one, other) > 0
    boxes = clusters(differs, p.PLACE_REACH.scaled(p.BLOCK / 2))
    reach = max(differs.shape) // 16
    return boxes if len(boxes) <= 2 * p.MOST_PLACES else clusters(differs, Size(reach, reach))
