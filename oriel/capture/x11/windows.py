"""Which windows are on an X screen, and whose they are. Events keep the list, so asking for it costs nothing."""

import sys
from contextlib import suppress
from dataclasses import replace
from itertools import dropwhile
from typing import Any, NamedTuple

import xcffib
from xcffib import xproto

from oriel.base.geometry import Box
from oriel.capture.browsers import shows_private_start_page
from oriel.capture.source import Listed, Window
from oriel.capture.x11.display import Display, outer_box

# Oriel's mark on a private window. Every recorder sees it, and it ends with the window.
_PRIVATE = "_ORIEL_PRIVATE"
_NAMING = (
    *("_NET_WM_NAME", "WM_NAME", "WM_CLASS", "WM_TRANSIENT_FOR", "WM_STATE"),
    *("_NET_WM_PID", "WM_WINDOW_ROLE", "_NET_WM_STATE", "_NET_WM_WINDOW_TYPE", _PRIVATE),
)
_ACTIVE = "_NET_ACTIVE_WINDOW"
_FURNITURE = ("DESKTOP", "DOCK", "NOTIFICATION", "TOOLTIP")
_FRAME_DEPTH = 3  # How far inside its frame a window manager may put a program's window.
_SENT_BY_A_PROGRAM = 0x80


class Client(NamedTuple):
    """A program's own window, as opposed to the frame that a window manager puts around it."""

    id: int
    title: str
    program: str
    owner: int
    managed: bool
    process: int
    role: str
    full_screen: bool
    private: bool
    furniture: bool
    """Such as a panel or the wallpaper."""

    def at(self, box: Box) -> Window:
        return Window(self.title, self.program, box, self.id, self.process, self.private)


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
        self._shown: list[tuple[int, Client]] = []
        self._stale = True
        self._windows: list[Window] = []
        self._stacked: list[Listed] = []
        self._furniture = {display.atom(f"_NET_WM_WINDOW_TYPE_{name}") for name in _FURNITURE}
        masks = xproto.EventMask
        display.listen(display.root, masks.SubstructureNotify | masks.StructureNotify | masks.PropertyChange)
        self.active = self._read_active()
        """The window with the focus, if the window manager says."""
        for top in self._children(display.root):
            self._add(top)

    def notice(self, event: Any) -> bool:
        """Take in an event; whether it may have put a new name on the screen."""
        if event.response_type & _SENT_BY_A_PROGRAM:
            return False
        on_top = getattr(event, "event", None) == self._display.root
        match event:
            case xproto.PropertyNotifyEvent() if event.window == self._display.root:
                if event.atom == self._display.atom(_ACTIVE):
                    self.active = self._read_active()
                return False
            case xproto.PropertyNotifyEvent() if event.atom in self._naming_atoms:
                self._clients.pop(event.window, None)
                if not any(event.window in inside for inside in self._inside.values()):
                    self._search_again_around(event.window)
            case xproto.MapNotifyEvent() if on_top:
                self._add(event.window)
            case xproto.ReparentNotifyEvent():
                self._inside = {top: inside for top, inside in self._inside.items() if event.window not in inside}
                self._search_again_around(event.window)
            case xproto.DestroyNotifyEvent():  # Its id may be used again.
                self._clients.pop(event.window, None)
                return False
            case xproto.UnmapNotifyEvent() | xproto.ConfigureNotifyEvent() | xproto.CirculateNotifyEvent() if on_top:
                self._rearrange(event)
                return False
            case _:
                return False
        self._stale = True
        return True

    def windows(self) -> list[Window]:
        """The windows now, bottom to top, after one more entry for the path of each that moved since the last call."""
        self._update()
        swept, self._swept = self._swept, {}
        paths = [window for top, box in swept.items() if top in self._stack for window in self._entries(top, box)]
        return paths + self._windows if paths else self._windows

    def shown(self) -> list[tuple[int, Client]]:
        """Each program's window on show, after the child of the root that holds it. Menus and tips are left out."""
        self._update()
        return [(top, client) for top, client in self._shown if client.managed or top not in self._popups]

    def stacked(self) -> list[Listed]:
        """Each window on show once, bottom to top, less the pop-ups that have no name."""
        self._update()
        return self._stacked

    def box_of(self, top: int) -> Box:
        return self._boxes[top]

    def hidden(self) -> list[Client]:
        """The windows that are minimised, on another workspace or put away. This asks the server about each."""
        tops = [top for top in self._children(self._display.root) if top not in self._boxes]
        return [self._client(window) for top in tops for window in self._search(top, _FRAME_DEPTH)]

    def listed(self) -> list[Listed]:
        """The hidden windows, and then those on show from bottom to top."""
        hidden = [Listed(client.at(Box(0, 0, 0, 0)), client.managed, shown=False) for client in self.hidden()]
        # A frame stays while its window is rolled up, or is shown shrinking away.
        framed = [
            Listed(client.at(self._boxes[top]), True, shown=self._is_viewable(client.id))
            for top, client in self.shown()
        ]
        return hidden + framed

    def mark_private(self, window: int) -> None:
        with suppress(xcffib.Error):
            mark = (self._display.atom(_PRIVATE), xproto.Atom.STRING, 8, 1, b"1")
            self._display.core.ChangePropertyChecked(xproto.PropMode.Replace, window, *mark).check()
        if window in self._clients:
            self._clients[window] = self._clients[window]._replace(private=True)
            self._stale = True

    def names_of(self, top: int, box: Box) -> list[Window]:
        """The entries of one of the root's children, as if it were at `box`."""
        self._update()
        return self._entries(top, box)

    def above(self, top: int) -> list[Window]:
        return [window for other in self._higher(top) for window in self._entries(other, self._boxes[other])]

    def boxes_above(self, top: int) -> list[Box]:
        return [self._boxes[other] for other in self._higher(top)]

    def _higher(self, top: int) -> list[int]:
        self._update()
        return list(dropwhile(top.__ne__, self._stack))[1:]

    def _update(self) -> None:
        if self._stale:
            self._stack = [top for top in self._children(self._display.root) if top in self._boxes]
            self._shown = [(top, client) for top in self._stack for client in self._clients_in(top)]
            self._clients = {client.id: client for _, client in self._shown}
            self._windows = [window for top in self._stack for window in self._entries(top, self._boxes[top])]
            self._stacked = [
                Listed(client.at(self._boxes[top]), top not in self._popups and not client.furniture)
                for top, client in self._shown
                if client.title or client.program or client.managed
            ]
            self._stale = False

    def _read_active(self) -> int:
        return _number(self._display.properties(self._display.root, _ACTIVE)[0])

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
            entries += [owner.at(box) for owner in owners]
            entries.append(replace(client.at(box), program=program))
        return list(dict.fromkeys(entries))

    def _owners(self, client: Client, popup: bool) -> list[Client]:
        """The windows that a dialog is for. A pop-up that names none may be for any window of its connection."""
        chain = [client]
        while (owner := chain[-1].owner) not in (0, self._display.root, *(each.id for each in chain)):
            chain.append(self._client(owner))  # It may be minimised.
        chain[1:] = [each for each in chain[1:] if each.title or each.program]
        if len(chain) > 1 or (client.program and not popup):
            return chain[1:]
        own_bits = self._display.connection.setup.resource_id_mask
        return [other for _, other in self._shown if other.program and 0 < other.id ^ client.id <= own_bits]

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
            title, old_title, classes, owner, state, process, role, states, kind, private = values
            self._clients[window] = client = Client(
                window,
                _text(title or old_title),
                _text(classes).rstrip("\0").rpartition("\0")[2],
                _number(owner),
                bool(state),
                _number(process),
                _text(role),
                self._display.atom("_NET_WM_STATE_FULLSCREEN")
                in (_number(states[at:]) for at in range(0, len(states), 4)),
                bool(private),
                _number(kind) in self._furniture,
            )
            if not private and shows_private_start_page(client.title, client.program):
                self.mark_private(window)
        return self._clients[window]

    def _is_viewable(self, window: int) -> bool:
        try:
            return bool(self._display.core.GetWindowAttributes(window).reply().map_state == xproto.MapState.Viewable)
        except xcffib.Error:
            return False

    def _children(self, window: int) -> list[int]:
        try:
            return list(self._display.core.QueryTree(window).reply().children)
        except xcffib.Error:
            return []


def _number(value: bytes) -> int:
    return int.from_bytes(value[:4], sys.byteorder)


def _text(value: bytes) -> str:
    """Older programs write Latin-1, and newer ones UTF-8, under either type."""
    try:
        return value.decode()
    except UnicodeDecodeError:
        return value.decode("latin-1")
