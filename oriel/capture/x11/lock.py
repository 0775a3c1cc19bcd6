"""Screen lockers on X11, most of which tell no one. Each is known by the program that a window belongs to.

Covering the screen and grabbing the keyboard are no sign: games, virtual machines and menus do that too.
"""

import struct
from contextlib import ExitStack, suppress

import xcffib
from xcffib import res, xproto

from oriel.capture.lock import process_name
from oriel.capture.x11.display import Display

LOCKERS = frozenset(
    {"i3lock", "i3lock-color", "slock", "xsecurelock", "xtrlock", "xtrlock-pam", "xlock", "alock", "sxlock", "sflock"}
    | {"light-locker"}
)
_XSCREENSAVER_STATUS = "_SCREENSAVER_STATUS"


class LockerWindows:
    """The lockers' windows on the X display. It looks again only after a window has come or gone."""

    def __init__(self) -> None:
        self._display = display = Display()
        with ExitStack() as undo, display.failures_named():
            undo.callback(display.close)
            has_owners = display.core.QueryExtension(len("X-Resource"), "X-Resource").reply().present
            self._owners = display.connection(res.key) if has_owners else None
            display.listen(display.root, xproto.EventMask.SubstructureNotify | xproto.EventMask.PropertyChange)
            self._status_atom = display.atom(_XSCREENSAVER_STATUS)
            self._lockers = {top for top in self._tops() if self._is_locker(top)}
            self._xscreensaver = self._xscreensaver_locks()
            undo.pop_all()

    def is_locked(self, *, exact: bool) -> bool:
        with self._display.failures_named():
            if exact:
                self._display.core.GetInputFocus().reply()  # Whatever happened before now has then been told.
            for event in self._display.events():
                self._notice(event)
        return bool(self._lockers or self._xscreensaver)

    def close(self) -> None:
        self._display.close()

    def _notice(self, event: object) -> None:
        match event:
            case xproto.MapNotifyEvent() if event.override_redirect and self._is_locker(event.window):
                self._lockers.add(event.window)
            case xproto.UnmapNotifyEvent():
                self._lockers.discard(event.window)
            case xproto.PropertyNotifyEvent() if event.atom == self._status_atom:
                self._xscreensaver = self._xscreensaver_locks()
            case xproto.DestroyNotifyEvent() if self._xscreensaver:
                self._xscreensaver = self._xscreensaver_locks()

    def _tops(self) -> list[int]:
        return list(self._display.core.QueryTree(self._display.root).reply().children)

    def _is_locker(self, top: int) -> bool:
        with suppress(xcffib.Error):  # Any window may be gone by the time it is asked about.
            state = self._display.core.GetWindowAttributes(top).reply()
            if state.override_redirect and state.map_state == xproto.MapState.Viewable:
                return bool(LOCKERS & {*self._classes(top), *self._processes(top)})
        return False

    def _classes(self, window: int) -> list[str]:
        with suppress(xcffib.Error):
            return self._display.properties(window, "WM_CLASS")[0].decode("latin-1").lower().split("\0")
        return []

    def _processes(self, window: int) -> list[str]:
        """The server knows whose a window is, even if it has no name, as slock's has not."""
        if not self._owners:
            return []
        wanted = res.ClientIdSpec.synthetic(window, res.ClientIdMask.LocalClientPID)
        owners = self._owners.QueryClientIds(1, [wanted]).reply().ids
        return [process_name(pid) for owner in owners for pid in owner.value]

    def _xscreensaver_locks(self) -> bool:
        """It also blanks without locking, and leaves its last status behind when it is killed."""
        (status,) = self._display.properties(self._display.root, _XSCREENSAVER_STATUS)
        if len(status) < 4 or struct.unpack_from("I", status)[0] in (0, self._display.atom("BLANK")):
            return False
        return any("xscreensaver" in self._classes(top) for top in self._tops())
