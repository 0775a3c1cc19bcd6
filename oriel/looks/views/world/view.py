"""A world deck's view: its cells in words, with no picture."""

from collections.abc import Sequence
from dataclasses import replace

from oriel.base.geometry import Region
from oriel.change.moment import Change
from oriel.looks.arguments import CropArguments
from oriel.looks.context import Call
from oriel.looks.draft import Draft
from oriel.looks.select import ReplayRange, shown_name
from oriel.looks.views.protocol import Comparison, Compose
from oriel.looks.views.world.changes import difference, look_alike
from oriel.looks.views.world.handles import sector_around, sector_of, shown_frame, target_of
from oriel.looks.views.world.replay import replay_walk
from oriel.looks.views.world.stored import scan_at
from oriel.looks.views.world.wording import Wording, pose_words, standing_lines
from oriel.store import timeline
from oriel.store.audit import ShownFrame
from oriel.store.sessions import Deck
from oriel.store.timeline import Frame
from oriel.world.blocks import Target
from oriel.world.rays import GRID

CELL = "c"  # Begins the handle of a cell.


class WorldView:
    """The `DeckView` of a world, in any mode."""

    can_pair = False  # Its text needs a whole budget.

    def __init__(self, call: Call) -> None:
        self.call = call

    def frames(self, header: Draft, frames: Sequence[Frame], since: int | None = None) -> Draft:
        def detail(draft: Draft) -> Draft:
            scan = scan_at(self.call.store, frames[0])
            draft = replace(draft, lines=[*draft.lines, *standing_lines(scan.state)])
            return Wording(self.call, scan, GRID.box, draft).fitted()

        return replace(header, shown=[shown_frame(frames[0])], detail=detail)

    def crop(self, header: Draft, frame: Frame, region: Region | None, arguments: CropArguments) -> Draft:
        ref, box = arguments.ref, arguments.box
        if ref and ref.handle.startswith(CELL) and not box:
            sector = sector_around(int(ref.handle[1:]))
        else:  # `region` is cut at the frame's edge, but a native box may wrap around.
            sector = sector_of(box if box and box.unit == "native" else region)
        scan = scan_at(self.call.store, frame)
        return replace(
            header,
            subject=f"{header.subject} native:{sector}",
            lines=[pose_words(scan.state.pose)],
            shown=[shown_frame(frame, sector)],
            extras={"box": [*sector]},
            detail=lambda draft: Wording(self.call, scan, sector, draft).fitted(),
        )

    def changes_since(self, seen: ShownFrame, frame: Frame, region: Region | None) -> list[Change]:
        return [Change(frame.at_us, "scene", seen.view)] if self._news(seen, frame, region) else []

    def with_changes(self, draft: Draft, comparisons: Sequence[Comparison], region: Region | None) -> Draft:
        seen, frame, _ = comparisons[0]
        return replace(draft, lines=[f"changed: {self._news(seen, frame, region)}"])

    def _news(self, seen: ShownFrame, frame: Frame, region: Region | None) -> str | None:
        """What differs from the frame that the caller has seen, or None if the cells and the pose read the same."""
        store = self.call.store
        earlier = timeline.frame_at(store, frame.deck, seen.at_us)
        if not earlier or earlier.source != frame.source:
            return "the earlier view is no longer there to compare with"
        if earlier.at_us == frame.at_us:
            return None
        before, after, sector = scan_at(store, earlier), scan_at(store, frame), sector_of(region)
        if look_alike(before, after, sector) and (
            region or standing_lines(before.state) == standing_lines(after.state)
        ):
            return None
        return "; ".join(difference(before, after, sector).words()) or "the view, slightly"

    def replay(self, span: ReplayRange, last: Frame, compose: Compose) -> Draft:
        return replay_walk(self.call, span, last, compose)

    def watch_notes(self, deck: Deck) -> list[str]:
        return [f"a world has no notes; replay deck={shown_name(deck.name)} tells what happened in it"]

    def frame_handle(self, handle: str) -> str:
        return "" if handle.startswith(CELL) else handle

    def target(self, look_id: int, frame: Frame, token: str) -> Target:
        return target_of(self.call, look_id, frame, token)
