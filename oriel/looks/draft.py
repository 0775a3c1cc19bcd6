"""What an action has to say and show, before it is fitted to a budget."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from oriel.base.geometry import Size
from oriel.picture.planes import Picture
from oriel.store.audit import Mark, Quote, ShownFrame


@dataclass(frozen=True)
class LazyImage:
    """A picture that is not drawn until the budget has settled its size."""

    size: Size
    draw: Callable[[Size], Picture]
    shrunk: bool = False
    """Even at `size`, it has fewer pixels than the action promises."""
    quality: int = 85


@dataclass(frozen=True)
class Draft:
    """An answer whose picture has no final size yet, and whose text has no price."""

    subject: str
    """What was read, such as `game left, camera right`."""
    when: str = ""
    """Such as `session 7 at 312.400 (now)`."""
    lines: Sequence[str] = ()
    notes: Sequence[str] = ()
    image: LazyImage | None = None
    shown: Sequence[ShownFrame] = ()
    """Their places are in the image at its full size."""
    guarded: bool = True
    """It shows something, so it carries the spoiler guard."""
    session: int | None = None
    decks: Sequence[str] = ()
    at_us: int | None = None
    summary: str = ""
    """What the digest adds to the subject and time."""
    quotes: Sequence[Quote] = ()
    bookmark: Sequence[Mark] | None = None
    extras: dict[str, object] = field(default_factory=dict)
    """The action's own part of the meta."""
    detail: "Callable[[Draft], Draft] | None" = None
    """Adds text that stands in place of a picture, and so takes what is left once all else has been said."""
