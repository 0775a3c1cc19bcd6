"""Which windows are on an X screen, and whose they are. Events keep the list, so asking for it costs nothing."""

import sys
from contextlib import suppress
from itertools import dropwhile
from typing import Any, NamedTuple

import xcffib
from xcffib import xproto

from oriel.base.geometry import Box
from oriel.capture.source import Window
from oriel.capture.x11.display import Display, outer_box

_NAMING = ("_NET_WM_NAME", "WM_NAME", "WM_CLASS", "WM_TRANSIENT_FOR", "WM_STATE")
_FRAME_DEPTH = 3  # How far inside its frame a window manager may put a program's window.
_SENT_BY_A_PROGRAM = 0x80


class Client(NamedTuple):
    """A program's own window, as opposed to the frame that a window manager puts around it."""

    id: int
    title: str
    program: str
    owner: int
    managed: bool


class WindowTracker:
    """The windows of an X screen, kept current by the events that it is given."""

    def __init__(self, display: Display) -> None:
        self._display = display
        self._naming_atoms = {display.atom(name) for name in _NAMING}
        # "Tops" are the root's mapped children: frames, pop-ups, and with no window manager every window.
        self._boxes: dict[int, Box] = {}
        self._popups: set[int] = set()
        self._inside: dict[int, list[int]] = {}
        self._clients: dict[int, Client] = {}
        self._swept: dict[int, Box] = {}
        self._stack: list[int] = []
        self._stale = True
        self._windows: list[Window] = []
        display.listen(display.root, xproto.EventMask.SubstructureNotify | xproto.EventMask.StructureNotify)
        for top in self._children(display.root):
            self._add(top)

    def notice(self, event: Any) -> bool:
        """Take in an event; whether it may have put a new name on the screen."""
        if event.response_type & _SENT_BY_A_PROGRAM:
            return False
        on_top = getattr(event, "event", None) == self._display.root
        match event:
            case xproto.PropertyNotifyEvent() if event.atom in self._naming_atoms:
                self._clients.pop(event.window, None)
                if not any(event.window in inside for inside in self._inside.values()):
                    self._search_again_around(event.window)
            case xproto.MapNotifyEvent() if on_top:
                self._add(event.window)
            case xproto.ReparentNotifyEvent():
                self._inside = {top: inside for top, inside in self._inside.items() if event.window not in inside}
                self._search_again_around(event.window)
            case xproto.UnmapNotifyEvent() | xproto.ConfigureNotifyEvent() | xproto.CirculateNotifyEvent() if on_top:
                self._rearrange(event)
                return False
            case _:
                return False
        self._stale = True
        return True

    def windows(self) -> list[Window]:
        """The windows now, bottom to top, after one more entry for the path of each that moved since the last call."""
        if self._stale:
            self._stack = [top for top in self._children(self._display.root) if top in self._boxes]
            self._clients = {client.id: client for top in self._stack for client in self._clients_in(top)}
            self._windows = [window for top in self._stack for window in self._entries(top, self._boxes[top])]
            self._stale = False
        swept, self._swept = self._swept, {}
        paths = [window for top, box in swept.items() if top in self._stack for window in self._entries(top, box)]
        return paths + self._windows if paths else self._windows

    def named(self) -> dict[int, Window]:
        """Each window that a user would know by its title, by its id, bottom to top."""
        self.windows()
        return {
            client.id: Window(client.title, client.program, self._boxes[top])
            for top in self._stack
            for client in self._clients_in(top)
            if client.title and (client.managed or top not in self._popups)
        }

    def names_of(self, top: int, box: Box) -> list[Window]:
        """The entries of one of the root's children, as if it were at `box`."""
        self.windows()
        return self._entries(top, box)

    def above(self, top: int) -> list[Window]:
        self.windows()
        higher = list(dropwhile(top.__ne__, self._stack))[1:]
        return [window for other in higher for window in self._entries(other, self._boxes[other])]

    def _add(self, top: int) -> None:
        self._inside.pop(top, None)
        with suppress(xcffib.Error):  # Any window may be gone by the time it is asked about.
            state = self._display.core.GetWindowAttributes(top).reply()
            if state.map_state == xproto.MapState.Viewable and state._class == xproto.WindowClass.InputOutput:
                self._boxes[top] = self._display.box_of(top)
                if state.override_redirect:
                    self._popups.add(top)

    def _search_again_around(self, window: int) -> None:
        with suppress(xcffib.Error):
            self._inside.pop(self._display.lineage(window)[-1], None)

    def _rearrange(self, event: Any) -> None:
        top = event.window
        if top not in self._boxes:
            return
        self._stale = True
        if isinstance(event, xproto.UnmapNotifyEvent):
            del self._boxes[top]
            self._inside.pop(top, None)
            self._popups.discard(top)
        elif isinstance(event, xproto.ConfigureNotifyEvent):
            self._swept[top] = self._swept.get(top, self._boxes[top]).union(outer_box(event))
            self._boxes[top] = outer_box(event)

    def _entries(self, top: int, box: Box) -> list[Window]:
        entries = []
        for client in self._clients_in(top):
            owners = self._owners(client, popup=top in self._popups)
            program = client.program or next((owner.program for owner in owners), "")
            entries += [Window(owner.title, owner.program, box, owner.id) for owner in owners]
            entries.append(Window(client.title, program, box, client.id))
        return list(dict.fromkeys(entries))

    def _owners(self, client: Client, popup: bool) -> list[Client]:
        """The windows that a dialog is for. A pop-up that names none may be for any window of its connection."""
        chain = [client]
        while (owner := self._clients.get(chain[-1].owner)) and owner not in chain:
            chain.append(owner)
        if len(chain) > 1 or (client.program and not popup):
            return chain[1:]
        own_bits = self._display.connection.setup.resource_id_mask
        return [other for other in self._clients.values() if other.program and 0 < other.id ^ client.id <= own_bits]

    def _clients_in(self, top: int) -> list[Client]:
        if top not in self._inside:
            self._inside[top] = self._search(top, _FRAME_DEPTH) or [top]
        return [self._client(window) for window in self._inside[top]]

    def _search(self, window: int, depth: int) -> list[int]:
        client = self._client(window)
        found = [window] if client.title or client.program or client.managed else []
        if depth and not client.managed:
            found += (inner for child in self._children(window) for inner in self._search(child, depth - 1))
        return found

    def _client(self, window: int) -> Client:
        if window not in self._clients:
            values = [b""] * len(_NAMING)
            with suppress(xcffib.Error):
                self._display.listen(window, xproto.EventMask.PropertyChange | xproto.EventMask.StructureNotify)
                values = self._display.properties(window, *_NAMING)
            title, old_title, classes, owner, state = values
            program = _text(classes).rstrip("\0").rpartition("\0")[2]
            owner_id = int.from_bytes(owner[:4], sys.byteorder)
            self._clients[window] = Client(window, _text(title or old_title), program, owner_id, bool(state))
        return self._clients[window]

    def _children(self, window: int) -> list[int]:
        try:
            return list(self._display.core.QueryTree(window).reply().children)
        except xcffib.Error:
            return []


def _text(value: bytes) -> str:
    """Older programs write Latin-1, and newer ones UTF-8, under either type."""
    try:
        return value.decode()
    except UnicodeDecodeError:
        return value.decode("latin-1")
