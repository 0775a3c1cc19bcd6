"""A deck as pictures: full frames, crops, where they changed, and a sheet of moments.

What only a replay needs is loaded by its first, so that a command that looks starts sooner.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from oriel.base.clock import stamp
from oriel.base.errors import OrielError
from oriel.base.geometry import MAX_SIDE, Box, Region, Size
from oriel.change.moment import Change, latest_flash
from oriel.looks.arguments import CropArguments
from oriel.looks.context import Call
from oriel.looks.draft import Draft, LazyImage
from oriel.looks.fit import most_that_fit
from oriel.looks.select import ReplayRange, shown_name, source_box
from oriel.looks.views.long_still import first_part, next_part
from oriel.looks.views.moments import untiled_frame
from oriel.looks.views.protocol import Comparison, Compose, Listing, ReplayEntry
from oriel.picture.layout import limited, pasted, side_by_side
from oriel.picture.planes import Picture
from oriel.store.audit import ShownFrame
from oriel.store.codec import Codec
from oriel.store.moments import changes_after, flashes_ending
from oriel.store.sessions import Deck
from oriel.store.timeline import Frame

if TYPE_CHECKING:
    from oriel.world import Target

FRAME_LIMITS = {1: Size(1280, 720), 2: Size(1536, 648)}
CROP_LIMIT = Size(1024, 1024)
CROP_QUALITY = 92  # A crop is asked for in order to read small print.
NEAR = 48  # Pixels. Changes this close are told as one.
MAX_REGIONS = 3
KINDS = ("local", "motion", "scene")


class PictureView:
    """The `DeckView` of a screen, a camera or a video in mode `picture`."""

    can_pair = True

    def __init__(self, call: Call) -> None:
        self.call = call

    def frames(self, header: Draft, frames: Sequence[Frame], since: int | None = None) -> Draft:
        footage = self.call.footage
        pictures = [footage.picture(frame) for frame in frames]
        sizes = tuple(picture.size for picture in pictures)
        if part := self._first_part(frames[0]) if len(frames) == 1 else None:
            return self._framed(header, frames[0], part)
        natural, places = side_by_side(sizes, FRAME_LIMITS[len(frames)])

        def draw(size: Size) -> Picture:
            scaled = [place.mapped(natural.box, size.box) for place in places]
            return pasted(pictures, scaled, size) if len(pictures) > 1 else footage.rendered(pictures[0], size)

        shown = [
            ShownFrame(frame.deck.name, frame.at_us, frame.source, size, size.box, size.box, place)
            for frame, size, place in zip(frames, sizes, places, strict=True)
        ]
        return replace(header, image=LazyImage(natural, draw), shown=shown)

    def crop(self, header: Draft, frame: Frame, region: Region | None, arguments: CropArguments) -> Draft:
        size = self.call.footage.picture(frame).size
        return self._cropped(header, frame, source_box(region, size) if region else size.box, CROP_LIMIT)

    def _cropped(self, header: Draft, frame: Frame, box: Box, limit: Size) -> Draft:
        picture, size = self.call.footage.picture(frame), limited(box.size, limit)
        return replace(
            header,
            notes=[*header.notes, *self._how_to_read_on(frame, box)],
            subject=f"{header.subject} native:{box}",
            image=LazyImage(size, picture.crop(box).rendered, shrunk=size != box.size, quality=CROP_QUALITY),
            shown=[ShownFrame(frame.deck.name, frame.at_us, frame.source, picture.size, box, box, size.box)],
            extras={"box": list(box)},
        )

    def _framed(self, header: Draft, frame: Frame, box: Box) -> Draft:
        """Part of a still, in place of a full frame."""
        draft = self._cropped(header, frame, box, FRAME_LIMITS[1])
        return replace(draft, image=draft.image and replace(draft.image, shrunk=False))

    def _first_part(self, frame: Frame) -> Box | None:
        """Of a long still. As text it is read whole."""
        if self.call.mode == "text" or not Codec.from_json(frame.codec).still:
            return None
        return first_part(self.call.footage.picture(frame).size, FRAME_LIMITS[1])

    def _how_to_read_on(self, frame: Frame, box: Box) -> list[str]:
        if not (first := self._first_part(frame)):
            return []
        size, crop = self.call.footage.picture(frame).size, f"crop ref={self.call.look_id} box=native:"
        if box == size.box:
            return [f"too long to read at once; {crop}{first} gives the first part"]
        following = next_part(size, box, CROP_LIMIT)
        return [f"part of {size}; {crop}{following} gives the next"] if following else []

    def changes_since(self, seen: ShownFrame, frame: Frame, region: Region | None) -> list[Change]:
        return changes_after(self.call.store, frame.deck.id, seen.at_us, _watched(seen, region))

    def with_changes(self, draft: Draft, comparisons: Sequence[Comparison], region: Region | None) -> Draft:
        draft = self._with_flash(draft, comparisons, region)
        merged = [(one.frame.deck.name, change) for one in comparisons for change in _merged(one.changes)]
        told = []
        for deck, change in sorted(merged, key=lambda pair: -pair[1].box.area):
            name = f"{shown_name(deck)} " if len(comparisons) > 1 else ""
            told.append(f"{name}{change.kind} native:{change.box}")

        def draft_of(count: int) -> Draft:
            more = [f"{len(told) - count} more"] if count < len(told) else []
            line = f"changed: {'; '.join([*told[:count], *more])}"
            return replace(draft, lines=[line], summary=line)

        return draft_of(most_that_fit(self.call, draft_of, min(MAX_REGIONS, len(told)), fewest=1, picture_first=True))

    def _with_flash(self, draft: Draft, comparisons: Sequence[Comparison], region: Region | None) -> Draft:
        """Add a note, with a ref, if something came and went that neither picture shows."""
        for seen, frame, _ in comparisons:
            flashes, box = (
                flashes_ending(self.call.store, frame.deck.id, seen.at_us, frame.at_us),
                _watched(seen, region),
            )
            unseen = [flash for flash in flashes if flash.began_us > seen.at_us and flash.box.overlap(box).area]
            if (flash := latest_flash(unseen)) and (shown := untiled_frame(self.call, frame.deck, flash, "t1")):
                note = f"something came and went at {stamp(shown.at_us)}; crop ref {self.call.look_id}t1"
                return replace(draft, notes=[*draft.notes, note], shown=[*draft.shown, shown])
        return draft

    def replay(self, span: ReplayRange, last: Frame, compose: Compose) -> Draft:
        from oriel.looks.views.measures import film_of
        from oriel.looks.views.strip import filmstrip, with_measures

        is_still = Codec.from_json(last.codec).still
        if self.call.mode == "picture" and is_still and not (span.region or last.number):
            box = self._first_part(last) or self.call.footage.picture(last).size.box
            one = self._framed(Draft(""), last, box)
            entry = ReplayEntry(last.at_us, "scene", f"still native:{box}", box, one.shown[0])
            return replace(compose(Listing([entry], 0, one.notes)), image=one.image)
        if is_still or not (film := film_of(self.call, span)):
            return self.storyboard(span, last, compose)
        strip = filmstrip(film, compose) if self.call.mode != "text" else None
        return strip or with_measures(film, compose, partial(self.storyboard, span, last))

    def storyboard(self, span: ReplayRange, last: Frame, compose: Compose) -> Draft:
        """The moments that tell the most of a range."""
        from oriel.looks.views.sheet import best_sheet

        listing, image = best_sheet(self.call, span, last, compose)
        return replace(compose(listing), image=image)

    def watch_notes(self, deck: Deck) -> list[str]:
        return []

    def frame_handle(self, handle: str) -> str:
        return handle

    def target(self, look_id: int, frame: Frame, token: str) -> "Target":
        raise OrielError(f"Look {look_id} shows a picture, not a world. Give the look_id that printed the cell.")


def _watched(seen: ShownFrame, region: Region | None) -> Box:
    return source_box(region, seen.frame_size) if region else Box(0, 0, MAX_SIDE, MAX_SIDE)


def _merged(changes: list[Change]) -> list[Change]:
    """The changes merged by place, each region with the widest kind that it saw."""
    regions: list[Change] = []
    for change in changes:
        around = change.box.padded(NEAR)
        for region in [region for region in regions if region.box.overlap(around).area]:
            regions.remove(region)
            change = Change(region.at_us, max(region.kind, change.kind, key=KINDS.index), region.box.union(change.box))
        regions.append(change)
    return regions
