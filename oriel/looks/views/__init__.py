"""Views of a deck: as pictures, as the text in them, or as a world. The source's kind and the mode choose one."""

from collections.abc import Sequence

from oriel.looks.context import Call
from oriel.looks.select import shown_name
from oriel.looks.views.picture import PictureView
from oriel.looks.views.protocol import DeckView
from oriel.store.timeline import Frame

WORLD = "world"


def view_for(call: Call, source: str) -> DeckView:
    """The text and world views are loaded only once a call needs them."""
    if source == WORLD:
        from oriel.looks.views.world.view import WorldView

        return WorldView(call)
    if call.mode != "picture":
        from oriel.looks.views.text import TextView

        return TextView(call)
    return PictureView(call)


def shown_together(call: Call, frames: Sequence[Frame]) -> tuple[list[Frame], list[str]]:
    """The frames that one answer can show, and a note on any other."""
    if len(frames) < 2 or all(view_for(call, frame.source).can_pair for frame in frames):
        return list(frames), []
    return [frames[0]], [f"a world is shown alone; also ask for deck={shown_name(frames[1].deck.name)}"]
