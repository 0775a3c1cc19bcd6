"""Picking the few moments that together tell what happened.

The most valuable moment is taken first. Each pick lowers the value of whatever it already shows or resembles.
"""

import heapq
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from oriel.base.clock import to_us
from oriel.base.geometry import Box
from oriel.change.diff import share_inside
from oriel.change.moment import Moment, frames_apart, same_detail
from oriel.picture.sheet import tile_size, view_of

SHORTLIST = 40  # Of each kind. A busy two minutes has a few hundred moments, and most stand no chance.
MIN_VALUE = 0.04
MIN_SHARE = 0.1  # Of the best flash's weight. Beside it, anything less is clutter.

# On the scale of a flash's weight, where a message on a plate of its own has 1 and plain text about 0.7.
SURE_WEIGHT = 0.9  # Nothing but its duplicate lowers such a flash, and only it may cost a scene its only tile.
SCENE_VALUE = 0.7
TOLD_SCENE_VALUE = 0.5  # When a message from the scene stands to get a tile, and so to show that it was there.
UNTOLD_VALUE = 0.25  # A scene worth this much is owed some tile.
LASTING_SHARE = 0.2  # Of the window. Such a scene is owed a whole frame.
BUSY_VIEWS = 3

# What is left of a moment's value after a pick
SAME_MOTION = 0.3  # of the same video or terminal,
SAME_PLACE = 0.7  # of something else in the same place,
IN_PASSING = 0.3  # of what it briefly led into or out of,
IN_SIGHT = 0.4  # or of a whole frame in which it can be made out.
PASSING_US = to_us(0.45)
SIGHT_SCALE = 0.45
SAME_SHARE, DISTINCT_SHARE = 0.04, 0.35  # Of the blocks of two whole frames that differ.
MAX_LONELINESS = 2  # A whole frame from a stretch with no tile is worth up to this many times more.

MIN_NAMED_WEIGHT = 0.1
NAMED_SHARE = 0.7  # A flash with less than this of the weight of another does not hide it by being later.


@dataclass(frozen=True)
class Choice:
    moments: list[Moment]
    """In time order. A box may have grown to take in another moment that the same tile shows."""
    left_out: int
    """How many more were worth a tile."""


@dataclass(eq=False)
class _Candidate:
    moment: Moment
    view: Box
    whole: bool
    worth: float
    novelty: float = 1
    gap_bonus: float = 1
    about: Box | None = None
    lasting: bool = False

    @property
    def value(self) -> float:
        return self.worth * self.novelty * self.gap_bonus

    @property
    def sure(self) -> bool:
        return self.moment.kind == "flash" and self.worth >= SURE_WEIGHT

    def tells(self, scene: "_Candidate") -> bool:
        """A zoomed tile is enough to show that a brief scene was there."""
        return _during(self.moment.shown_us, scene.moment) and (self.whole or not scene.lasting)


def choose(moments: Sequence[Moment], start_us: int, end_us: int, limit: int = 9) -> Choice:
    """Choose among the moments that overlap a window. A scene or a flash may have its `shown_us` outside it."""
    candidates, unlisted = _shortlist(moments, start_us, end_us)
    best_flash = max((one.worth for one in candidates if one.moment.kind == "flash"), default=0)
    chosen: list[_Candidate] = []
    # With more scenes than could ever be shown, none is owed a tile. The last one does not count: a look shows it.
    owing = sum(one.moment.kind == "scene" for one in candidates) <= limit + 1
    while candidates and len(chosen) < limit:
        pick = _best(candidates, chosen, limit - len(chosen), owing)
        chosen.append(pick)
        candidates.remove(pick)
        _discount(candidates, chosen, max(1, (end_us - start_us) // limit))
        candidates = [one for one in candidates if one.value >= max(MIN_VALUE, MIN_SHARE * best_flash)]
    picks = [replace(pick.moment, box=pick.about or pick.moment.box) for pick in chosen]
    picks.sort(key=lambda moment: (moment.shown_us, moment.number))
    return Choice(picks, len(candidates) + unlisted if candidates else 0)


def latest_flash(flashes: Sequence[Moment]) -> Moment | None:
    """Of the flashes worth naming, the last to come. A page may well go just when the message on it does."""
    least = max(MIN_NAMED_WEIGHT, NAMED_SHARE * max((flash.weight for flash in flashes), default=0))
    return max((flash for flash in flashes if flash.weight >= least), key=lambda flash: flash.began_us, default=None)


def _shortlist(moments: Sequence[Moment], start_us: int, end_us: int) -> tuple[list[_Candidate], int]:
    worth = partial(_worth, start_us=start_us, end_us=end_us)
    kinds: dict[str, list[Moment]] = {}
    for moment in moments:
        if moment.weight >= MIN_VALUE and (moment.kind in ("scene", "flash") or start_us <= moment.shown_us <= end_us):
            kinds.setdefault(moment.kind, []).append(moment)
    listed = [moment for kind in kinds.values() for moment in heapq.nlargest(SHORTLIST, kind, key=worth)]
    views = (view_of(moment.box, moment.frame_size) for moment in listed)
    candidates = [
        _Candidate(moment, view, view.size == moment.frame_size, worth(moment))
        for moment, view in zip(listed, views, strict=True)
    ]
    flashes = [moment for moment in listed if moment.kind == "flash" and moment.weight >= TOLD_SCENE_VALUE]
    for scene in [candidate for candidate in candidates if candidate.moment.kind == "scene"]:
        if stand_in := _stand_in(scene.moment, candidates, start_us, end_us):
            candidates.remove(stand_in)
            number, shown_us, signature = stand_in.moment.number, stand_in.moment.shown_us, stand_in.moment.signature
            scene.moment = replace(scene.moment, number=number, shown_us=shown_us, signature=signature, weight=1)
            scene.worth = worth(scene.moment)
        scene.lasting = _stay(scene.moment, start_us, end_us) >= LASTING_SHARE
        if any(_during(flash.shown_us, scene.moment) for flash in flashes):
            scene.worth *= TOLD_SCENE_VALUE / SCENE_VALUE
    return candidates, sum(map(len, kinds.values())) - len(listed)


def _worth(moment: Moment, start_us: int, end_us: int) -> float:
    if moment.kind != "scene":
        return moment.weight
    return SCENE_VALUE * moment.weight * (0.65 + 0.45 * math.sqrt(_stay(moment, start_us, end_us)))


def _stay(moment: Moment, start_us: int, end_us: int) -> float:
    """As a share of the window."""
    stay_us = min(end_us, end_us if moment.ended_us is None else moment.ended_us) - max(start_us, moment.began_us)
    return max(0, stay_us) / max(1, end_us - start_us)


def _stand_in(scene: Moment, candidates: list[_Candidate], start_us: int, end_us: int) -> _Candidate | None:
    """A whole frame that shows the scene better: inside the window, not blank, or with a visitor in the empty room."""
    views = [one for one in candidates if one.whole and one.moment.kind in ("local", "motion")]
    views = [one for one in views if _during(one.moment.shown_us, scene)]
    busy = scene.began_us <= start_us and sum(one.moment.kind == "motion" for one in views) >= BUSY_VIEWS
    if busy or scene.weight < 1 or not start_us <= scene.shown_us <= end_us:
        return max(views, key=lambda one: one.worth, default=None)
    return None


def _best(candidates: list[_Candidate], chosen: list[_Candidate], room: int, owing: bool) -> _Candidate:
    wholes = [one for one in candidates if one.whole]
    if wholes and room == 1 and chosen and not any(pick.whole for pick in chosen):
        return max(wholes, key=lambda one: one.value)  # Zoomed tiles need one overview to be placed by.
    untold = [one for one in wholes if one.moment.kind == "scene" and one.value > UNTOLD_VALUE]
    untold = [scene for scene in untold if (owing or scene.lasting) and not any(pick.tells(scene) for pick in chosen)]
    if len(untold) >= room:
        candidates = [one for one in candidates if one.sure or any(map(one.tells, untold))] or candidates
    return max(candidates, key=lambda one: (one.value, one.moment.shown_us))


def _discount(candidates: list[_Candidate], chosen: list[_Candidate], spacing_us: int) -> None:
    pick = chosen[-1]
    wholes = [one for one in candidates if one.whole]
    if pick.whole:
        for one, share in zip(wholes, frames_apart([one.moment for one in wholes], pick.moment), strict=True):
            one.novelty = min(one.novelty, math.sqrt(max(0, share - SAME_SHARE) / (DISTINCT_SHARE - SAME_SHARE)))
    for one in candidates:
        if one.whole and one.moment.kind in ("local", "motion"):
            gap_us = min(abs(one.moment.shown_us - other.moment.shown_us) for other in chosen)
            one.gap_bonus = min(MAX_LONELINESS, 0.5 + gap_us / spacing_us)
        elif not one.whole and pick.whole:
            one.novelty *= _novelty_beside_frame(one, pick)
        elif not one.whole and one.moment.box.overlap(pick.view).area:
            one.novelty *= _novelty_beside_detail(one, pick)


def _novelty_beside_frame(one: _Candidate, pick: _Candidate) -> float:
    in_sight = tile_size(pick.view.size).width >= SIGHT_SCALE * pick.view.size.width
    if one.moment.kind == "motion":
        return IN_SIGHT if in_sight else SAME_PLACE if _during(pick.moment.shown_us, one.moment) else 1
    return IN_SIGHT if in_sight and one.worth < SCENE_VALUE and _on_show(one, pick.moment.shown_us) else 1


def _novelty_beside_detail(one: _Candidate, pick: _Candidate) -> float:
    moment, picked = one.moment, pick.moment
    shares = share_inside(moment.box, picked.box), share_inside(picked.box, moment.box)
    if shares[0] > 0.6 and same_detail(moment, picked):
        return 0
    if moment.kind == "motion":
        if shares[1] > 0.5 and abs(moment.began_us - picked.began_us) < PASSING_US and _during(moment.shown_us, picked):
            return 0  # It is the pick sliding in.
        return SAME_MOTION if picked.kind == "motion" and max(shares) > 0.5 else 1
    in_view = share_inside(moment.box, pick.view)
    if in_view > 0.97 and pick.view.area <= 1.5 * one.view.area and _on_show(one, picked.shown_us):
        if one.worth >= TOLD_SCENE_VALUE:
            pick.about = moment.box.union(pick.about or picked.box)
        return 0
    again = shares[1] > 0.97 or (one.worth < TOLD_SCENE_VALUE and share_inside(one.view, pick.view) > 0.5)
    if again and _on_show(one, picked.shown_us) and not one.sure:
        return IN_PASSING  # Its tile would be much the same pixels.
    if one.sure or (max(shares) <= 0.5 and in_view <= 0.9):
        return 1
    if one.worth >= TOLD_SCENE_VALUE:
        return min(1, SAME_PLACE / one.novelty)  # Once only: messages do come one after another in one place.
    brief = min(shares) > 0.5 and moment.ended_us is not None and moment.ended_us - moment.began_us < PASSING_US
    edges_us = (picked.began_us, picked.ended_us or picked.began_us)
    return IN_PASSING if brief and min(abs(moment.shown_us - edge) for edge in edges_us) < PASSING_US else SAME_PLACE


def _on_show(one: _Candidate, at_us: int) -> bool:
    """Whether a frame at `at_us` shows the moment as well as its own does, clear of any fade."""
    moment = one.moment
    if moment.kind == "local":
        return at_us >= moment.shown_us and _during(at_us, moment)
    if one.worth < TOLD_SCENE_VALUE:
        return _during(at_us, moment)
    return min(moment.began_us + PASSING_US // 2, moment.shown_us) <= at_us <= moment.shown_us


def _during(at_us: int, moment: Moment) -> bool:
    return moment.began_us <= at_us and (moment.ended_us is None or at_us < moment.ended_us)
