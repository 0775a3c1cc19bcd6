"""Finding Chromium's incognito windows on X11, and marking them."""

from contextlib import suppress
from typing import Any

import xcffib
from xcffib import xproto

from oriel.base.geometry import Box
from oriel.capture.browsers import is_chromium, names_its_browser
from oriel.capture.incognito import TOOLBAR_ROWS, Toolbars
from oriel.capture.source import SourceUnavailable
from oriel.capture.x11.backing import Backing
from oriel.capture.x11.display import Display
from oriel.capture.x11.windows import Client, WindowTracker
from oriel.picture.planes import Pixels

_TABBED, _POP_UP = "browser", "pop-up"  # Chromium's window roles.


class IncognitoMarker:
    """Shows `Toolbars` the top of each new Chromium window, even a covered one, and marks those that are private."""

    def __init__(self, display: Display, tracker: WindowTracker) -> None:
        self._display, self._tracker = display, tracker
        self._toolbars = Toolbars()
        self._backings: dict[int, Backing] = {}

    def notice(self, event: Any) -> None:
        # A window may have been hidden before it could be seen.
        if isinstance(event, xproto.DestroyNotifyEvent | xproto.MapNotifyEvent):
            self._toolbars.forget(event.window)

    def examine(self) -> bool:
        """Whether it asked the server anything. Called after a grab, so that what it finds is no older than that."""
        due = [(top, client) for top, client in self._tracker.shown() if self._is_due(top, client)]
        done = self._backings.keys() - {client.id for _, client in due}
        for window in done:
            self._backings.pop(window).release()
        undrawn = {}
        for top, client in due:  # All at once, so that they redraw during one wait.
            with suppress(xcffib.Error, SourceUnavailable):  # It has just closed, or the server lacks Composite.
                undrawn[client.id] = self._uncover(top, client.id)
        # A pop-up is judged by the windows that may have opened it, so they come first.
        for client in sorted((each for _, each in due if each.id in undrawn), key=lambda each: each.role == _POP_UP):
            with suppress(xcffib.Error):
                has_badge = self._toolbars.is_incognito(client.id, self._top_of(client.id, undrawn[client.id]))
                if self._may_be_private_pop_up(client) if client.role == _POP_UP else has_badge:
                    self._tracker.mark_private(client.id)
        return bool(due or done)

    def unexamined(self) -> frozenset[int]:
        """Some may have come since `examine`."""
        due = frozenset(client.id for top, client in self._tracker.shown() if self._is_due(top, client))
        return due & self._toolbars.unexamined()

    def _is_due(self, top: int, client: Client) -> bool:
        if client.private or client.full_screen or not is_chromium(client.program):
            return False
        if client.role == _POP_UP and names_its_browser(client.title):
            return self._toolbars.is_due(client.id, 0)
        return client.role == _TABBED and self._toolbars.is_due(client.id, self._tracker.box_of(top).area)

    def _may_be_private_pop_up(self, pop_up: Client) -> bool:
        """A page's pop-up has no badge. A dark one is private, unless its whole browser is ordinary and dark."""
        dark = self._toolbars.dark
        if not dark.get(pop_up.id):
            return False
        everything = (*self._tracker.hidden(), *(client for _, client in self._tracker.shown()))
        openers = [each for each in everything if each.role == _TABBED and each.process == pop_up.process]
        return not openers or any(each.private or not dark.get(each.id) for each in openers)

    def _uncover(self, top: int, window: int) -> Box | None:
        """Give a window whose top is out of sight a backing. If that is new, the largest part left to redraw."""
        area = self._display.place_of(window)
        if window in self._backings:
            if self._backings[window].area == area:
                return None
            self._backings.pop(window).release()
        strip = _top_strip(area)
        unseen = [part for other in self._tracker.above(top) if (part := other.box.overlap(strip)).area]
        if strip.overlap(self._display.box_of(self._display.root)) != strip:
            unseen.append(strip)
        if unseen:
            self._backings[window] = Backing(self._display, window)
        return max(unseen, key=lambda part: part.area, default=None)

    def _top_of(self, window: int, undrawn: Box | None) -> Pixels:
        if not (backing := self._backings.get(window)):
            return self._display.pixels(window, _top_strip(self._display.place_of(window)).size.box)
        if undrawn:
            backing.wait_for_drawing(undrawn)
        return backing.pixels(_top_strip(backing.area))


def _top_strip(area: Box) -> Box:
    return area._replace(y1=min(area.y1, area.y0 + TOOLBAR_ROWS))
