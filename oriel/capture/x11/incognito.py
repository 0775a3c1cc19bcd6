"""Finding Chromium's incognito windows on X11, and marking them."""

from contextlib import suppress
from typing import Any

import xcffib
from xcffib import xproto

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
        # A pop-up is judged by the windows that may have opened it, so they come first.
        for top, client in sorted(due, key=lambda each: each[1].role == _POP_UP):
            with suppress(xcffib.Error, SourceUnavailable):  # It has just closed, or the server lacks Composite.
                has_badge = self._toolbars.is_incognito(client.id, self._top_of(top, client))
                if self._may_be_private_pop_up(client) if client.role == _POP_UP else has_badge:
                    self._tracker.mark_private(client.id)
        return bool(due or done)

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

    def _top_of(self, top: int, client: Client) -> Pixels:
        area = self._display.place_of(client.id)
        strip = area._replace(y1=min(area.y1, area.y0 + TOOLBAR_ROWS))
        if (backing := self._backings.get(client.id)) and backing.area != area:
            self._backings.pop(client.id).release()
        if client.id not in self._backings:
            unseen = [part for window in self._tracker.above(top) if (part := window.box.overlap(strip)).area]
            if strip.overlap(self._display.box_of(self._display.root)) != strip:
                unseen.append(strip)
            if not unseen:
                return self._display.pixels(client.id, strip.size.box)
            self._backings[client.id] = Backing(self._display, client.id)
            self._backings[client.id].wait_for_drawing(max(unseen, key=lambda part: part.area))
        return self._backings[client.id].pixels(strip)
