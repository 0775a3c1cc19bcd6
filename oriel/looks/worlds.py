"""Where the tools hand over to the world deck. Its package is imported only once a call meets such a deck."""

from typing import TYPE_CHECKING

from oriel.base.geometry import Region
from oriel.looks.arguments import CropArguments, ReplayArguments
from oriel.looks.context import Call
from oriel.looks.draft import Draft
from oriel.looks.select import Instant, shown_name
from oriel.store import timeline
from oriel.store.audit import ShownFrame
from oriel.store.sessions import Deck
from oriel.store.timeline import Frame

if TYPE_CHECKING:
    from oriel.world.blocks import Target as Target

WORLD = "world"


def is_world(seen: Frame | ShownFrame | None) -> bool:
    return bool(seen and seen.source == WORLD)


def holds_world(call: Call, deck: Deck, instant: Instant) -> bool:
    return is_world(timeline.frame_at(call.store, deck, instant.at_us))


def untold_notes(call: Call, instant: Instant) -> list[str]:
    """For running notes, which are read from pictures and sound."""
    names = [shown_name(deck.name) for deck in instant.session.decks if holds_world(call, deck, instant)]
    return [f"a world has no notes; replay deck={name} tells what happened in it" for name in names]


def unpaired(frames: list[Frame]) -> tuple[list[Frame], list[str]]:
    """The frames to show, and a note on any other. A world's text and a picture each need a whole budget."""
    if len(frames) < 2 or not any(map(is_world, frames)):
        return frames, []
    return frames[:1], [f"a world is shown alone; also ask for deck={shown_name(frames[1].deck.name)}"]


def whole(call: Call, instant: Instant, frame: Frame, at_us: int, tag: str) -> Draft:
    from oriel.world import answers

    return answers.whole(call, instant, frame, at_us, tag)


def crop(call: Call, arguments: CropArguments, instant: Instant, frame: Frame, region: Region | None) -> Draft:
    from oriel.world import answers

    return answers.crop(call, arguments, instant, frame, region)


def news_since(call: Call, baseline: ShownFrame, frame: Frame, region: Region | None) -> str | None:
    from oriel.world import answers

    return answers.news_since(call, baseline, frame, region)


def replay(call: Call, arguments: ReplayArguments, instant: Instant, deck: Deck) -> Draft:
    from oriel.world.replay import replay

    return replay(call, arguments, instant, deck)


def target_of(call: Call, look_id: int, token: str) -> "Target":
    from oriel.world.handles import target_of

    return target_of(call, look_id, token)
