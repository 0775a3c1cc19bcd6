"""What an action may ask of a view, and what passes between them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Protocol

from oriel.base.geometry import Box, Region
from oriel.change.moment import Change
from oriel.looks.arguments import CropArguments
from oriel.looks.draft import Draft
from oriel.looks.select import ReplayRange
from oriel.store.audit import ShownFrame
from oriel.store.sessions import Deck
from oriel.store.timeline import Frame

if TYPE_CHECKING:
    from oriel.world import Target


class Comparison(NamedTuple):
    """A deck's frame now, against the one that the caller has seen."""

    seen: ShownFrame
    frame: Frame
    changes: list[Change]
    """Newest first."""


class ReplayEntry(NamedTuple):
    """One moment of a replay. It gets a ref and an item of the meta's `tiles`."""

    at_us: int
    kind: str
    words: str
    """What its line says after the ref and the time."""
    box: Box
    shown: ShownFrame
    """What its ref resolves to."""
    quotes: bool = False
    """Its words say more than its tile does, so it has a line of its own even under a sheet."""


@dataclass(frozen=True)
class Listing:
    """The moments that a view has chosen for a replay, in time order."""

    entries: Sequence[ReplayEntry]
    left_out: int
    notes: Sequence[str] = ()
    """On how they were chosen."""
    labelled: bool = False
    """A picture gives each one's time, so the text need not."""


Compose = Callable[[Listing], Draft]
"""Makes a replay's text. A view may try several listings, to find the best that fits the budget."""


class DeckView(Protocol):
    """One way to show a deck, for the length of a call. The action says what, when and how far to trust it."""

    can_pair: bool
    """Two such decks fit one answer."""

    def frames(self, header: Draft, frames: Sequence[Frame], since: int | None = None) -> Draft:
        """Show one full frame, or two. `since` is a look whose content the caller already has."""

    def crop(self, header: Draft, frame: Frame, region: Region | None, arguments: CropArguments) -> Draft:
        """Show a part of a frame. `region` is where the arguments' ref and box point."""

    def changes_since(self, seen: ShownFrame, frame: Frame, region: Region | None) -> list[Change]:
        """What is worth a new look, newest first."""

    def with_changes(self, draft: Draft, comparisons: Sequence[Comparison], region: Region | None) -> Draft:
        """Say what changed."""

    def replay(self, span: ReplayRange, last: Frame, compose: Compose) -> Draft:
        """Choose and show the moments of a range, at whose end `last` is showing."""

    def watch_notes(self, deck: Deck) -> list[str]:
        """What `watch` has to say of such a deck besides its events."""

    def frame_handle(self, handle: str) -> str:
        """The handle of the shown frame that a ref's handle points into."""

    def target(self, look_id: int, frame: Frame, token: str) -> "Target":
        """The block that a cell of that look showed."""
