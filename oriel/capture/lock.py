"""Whether the screen is locked. No one sign is given by every desktop, so all that this one has are followed.

A machine with no desktop gives no sign, and is never locked.
"""

import ctypes
import os
import struct
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol

from oriel.base.errors import OrielError

LINGER_SECONDS = 0.5  # A lock's pixels stay until the windows under it have redrawn.
RECONNECT_SECONDS = 5
# These tell the compositor alone, and run for as long as the lock lasts.
WAYLAND_LOCKERS = ("swaylock", "hyprlock", "gtklock", "waylock")
_STARTING_SECONDS = 5  # A new process has its parent's name at first.

_WTS_CURRENT_SESSION, _WTS_SESSION_INFO_EX, _WTS_LOCKED = -1, 25, 0
_WTS_INFO = struct.Struct("<8xI4xi")  # Of WTSINFOEXW: the session's id and its flags.


class LockSign(Protocol):
    """One way to tell. It raises `OSError` or `OrielError` when what it asks is absent or has gone."""

    def is_locked(self, *, exact: bool) -> bool:
        """Unless `exact`, it may go by the news that has arrived, and so be a moment behind."""

    def close(self) -> None: ...


class ScreenLock:
    """The lock of the desktop that this process was started in. Any thread may ask."""

    def __init__(self) -> None:
        self.locked = False
        """As of the last check."""
        self._signs = [_Reconnecting(connect) for connect in _signs()]
        self._mutex = threading.Lock()
        self._until = 0.0
        self.check()

    def check(self, *, exact: bool = True) -> bool:
        """If an exact check is false, what was captured just before it was not captured under a lock."""
        with self._mutex:
            if any(sign.is_locked(exact=exact) for sign in self._signs):
                self._until = time.monotonic() + LINGER_SECONDS
            self.locked = time.monotonic() < self._until
            return self.locked

    def reconnect(self) -> None:
        """At the next check. A source has just been opened, perhaps on a display that has just come back."""
        for sign in self._signs:
            sign.retry_at = 0

    def close(self) -> None:
        with self._mutex:
            while self._signs:
                self._signs.pop().close()


class _Reconnecting:
    """A sign whose server may be absent, or be restarted."""

    def __init__(self, connect: Callable[[], LockSign]) -> None:
        self._connect = connect
        self._sign: LockSign | None = None
        self.retry_at = 0.0

    def is_locked(self, *, exact: bool) -> bool:
        if not self._sign and time.monotonic() < self.retry_at:
            return False
        try:
            self._sign = self._sign or self._connect()
            return self._sign.is_locked(exact=exact)
        except (OSError, OrielError):
            self.retry_at = time.monotonic() + RECONNECT_SECONDS
            self.close()
            return False

    def close(self) -> None:
        sign, self._sign = self._sign, None
        if sign:
            sign.close()


def _signs() -> list[Callable[[], LockSign]]:
    if sys.platform == "darwin":
        return [MacSession]
    if sys.platform == "win32":
        return [lambda: WindowsSession(ctypes.WinDLL("wtsapi32"))]
    if sys.platform != "linux":
        return []
    from oriel.capture.dbus import LoginSession, ScreenSavers

    signs: list[Callable[[], LockSign]] = [LoginSession, ScreenSavers]
    if os.environ.get("DISPLAY"):
        signs.append(_locker_windows)
    if os.environ.get("WAYLAND_DISPLAY"):
        signs.append(LockerProcesses)
    return signs


def _locker_windows() -> LockSign:
    from oriel.capture.x11.lock import LockerWindows

    return LockerWindows()


class LockerProcesses:
    """The lockers that are running on this Wayland display."""

    def __init__(self) -> None:
        self._display = os.fsencode(f"WAYLAND_DISPLAY={os.environ['WAYLAND_DISPLAY']}")
        self._watched_until: dict[str, float] = {}

    def is_locked(self, *, exact: bool) -> bool:
        now = time.monotonic()
        pids = filter(str.isdecimal, os.listdir("/proc"))  # noqa: PTH208  A path for each would cost more.
        self._watched_until = {pid: self._watched_until.get(pid, now + _STARTING_SECONDS) for pid in pids}
        lockers = [pid for pid, until in self._watched_until.items() if now < until and self._is_locker(pid)]
        self._watched_until |= dict.fromkeys(lockers, float("inf"))
        return bool(lockers)

    def close(self) -> None:
        pass

    def _is_locker(self, pid: str) -> bool:
        if not process_name(pid).startswith(WAYLAND_LOCKERS):
            return False
        with suppress(OSError):
            try:
                return self._display in Path("/proc", pid, "environ").read_bytes().split(b"\0")
            except PermissionError:  # It is another user's, or has made itself unreadable.
                return Path("/proc", pid).stat().st_uid == os.getuid()
        return False


def process_name(pid: int | str) -> str:
    """Empty if it has ended. Nix's wrappers put a dot in front."""
    with suppress(OSError), open(f"/proc/{pid}/comm", "rb", buffering=0) as file:  # noqa: PTH123
        return file.read().decode(errors="replace").strip().removeprefix(".")
    return ""


class MacSession:
    """The window server's word on macOS."""

    def is_locked(self, *, exact: bool) -> bool:
        import Quartz
        from objc import autorelease_pool

        with autorelease_pool():
            session = Quartz.CGSessionCopyCurrentDictionary() or {}
            switched_away = not session.get("kCGSSessionOnConsoleKey", True)
            return bool(session.get("CGSSessionScreenIsLocked")) or switched_away

    def close(self) -> None:
        pass


class WindowsSession:
    """The session manager's word on Windows."""

    def __init__(self, wtsapi32: Any) -> None:
        self._api = wtsapi32

    def is_locked(self, *, exact: bool) -> bool:
        info, size = ctypes.c_void_p(), ctypes.c_uint32()
        asked = (None, _WTS_CURRENT_SESSION, _WTS_SESSION_INFO_EX, ctypes.pointer(info), ctypes.pointer(size))
        if not self._api.WTSQuerySessionInformationW(*asked):
            return False
        try:
            session, flags = _WTS_INFO.unpack(ctypes.string_at(info, _WTS_INFO.size))
        finally:
            self._api.WTSFreeMemory(info)
        return bool(session and flags == _WTS_LOCKED)  # Services run in session 0, which has no screen.

    def close(self) -> None:
        pass
