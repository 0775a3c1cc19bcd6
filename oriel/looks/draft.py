"""What an action has to say and show, before it is fitted to a budget."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from oriel.base.desktop import Layout, VisibleWindow
from oriel.base.geometry import Point, Size
from oriel.picture.planes import Picture
from oriel.store.audit import Mark, Quote, ShownFrame

NAME_TOKENS = (48, 20, 0)
"""The lengths at which a window's name is tried."""


@dataclass(frozen=True)
class LazyImage:
    """A picture that is not drawn until the budget has settled its size."""

    size: Size
    draw: Callable[[Size], Picture]
    shrunk: bool = False
    """Even at `size`, it has fewer pixels than the action promises."""
    quality: int = 85


@dataclass(frozen=True)
class ShownDesktop:
    """The desktop of a frame that an answer shows."""

    at_us: int
    layout: Layout
    pointer: Point | None
    window: VisibleWindow | None = None
    role: str = ""
    """The window to name, and what to call it."""
    pointing: bool = False
    """The caller asked about the pointer."""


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
    desktops: Mapping[str, ShownDesktop] = field(default_factory=dict)
    """By deck."""
    name_tokens: int = NAME_TOKENS[0]
    terse: bool = False
    """It leaves the desktop to the meta, having no room for both that and its picture."""
    detail: "Callable[[Draft], Draft] | None" = None
    """Adds text that stands in place of a picture, and so takes what is left once all else has been said."""
