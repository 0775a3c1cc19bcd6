"""The Windows desktop: mss for screens, and user32 for windows. All is in physical pixels."""

import ctypes
import struct
import sys
from contextlib import ExitStack
from ctypes import byref, wintypes
from ctypes.wintypes import BOOL, DWORD, HANDLE, INT, LPVOID, UINT
from pathlib import PureWindowsPath
from typing import Any

import mss
import numpy as np

from oriel.base.desktop import Button
from oriel.base.geometry import Box, Point, Size
from oriel.capture.desktop import Monitor
from oriel.capture.source import Listed, SourceUnavailable, Window
from oriel.picture.planes import Pixels

assert sys.platform == "win32"

_GA_ROOTOWNER = 3
_GWL_EXSTYLE = -20
_WS_EX_TOOLWINDOW = 0x80
_DWMWA_CLOAKED = 14
_PROCESS_QUERY_LIMITED_INFORMATION = 0x1000
_PW_CLIENTONLY, _PW_RENDERFULLCONTENT = 1, 2  # Without the second, windows that the GPU draws come out black.
_PER_MONITOR_AWARE = -3
_TEXT_LENGTH = 1024
_BUTTONS: dict[Button, int] = {"left": 1, "right": 2, "middle": 4}  # No other virtual key is ever asked about.
_IS_DOWN, _WAS_PRESSED = 0x8000, 1

_EachWindow = ctypes.WINFUNCTYPE(BOOL, HANDLE, wintypes.LPARAM)


def _function(library: str, name: str, result: Any, *arguments: Any) -> Any:
    return ctypes.WINFUNCTYPE(result, *arguments)((name, ctypes.WinDLL(library)))


_ClientToScreen = _function("user32", "ClientToScreen", BOOL, HANDLE, LPVOID)
_GetAsyncKeyState = _function("user32", "GetAsyncKeyState", wintypes.SHORT, INT)
_GetCursorPos = _function("user32", "GetCursorPos", BOOL, LPVOID)
_GetForegroundWindow = _function("user32", "GetForegroundWindow", HANDLE)
_EnumWindows = _function("user32", "EnumWindows", BOOL, _EachWindow, wintypes.LPARAM)
_GetAncestor = _function("user32", "GetAncestor", HANDLE, HANDLE, UINT)
_GetClientRect = _function("user32", "GetClientRect", BOOL, HANDLE, LPVOID)
_GetWindowLong = _function("user32", "GetWindowLongW", wintypes.LONG, HANDLE, INT)
_GetWindowRect = _function("user32", "GetWindowRect", BOOL, HANDLE, LPVOID)
_GetWindowText = _function("user32", "InternalGetWindowText", INT, HANDLE, LPVOID, INT)
_GetWindowThreadProcessId = _function("user32", "GetWindowThreadProcessId", DWORD, HANDLE, LPVOID)
_IsIconic = _function("user32", "IsIconic", BOOL, HANDLE)
_IsWindowVisible = _function("user32", "IsWindowVisible", BOOL, HANDLE)
_PrintWindow = _function("user32", "PrintWindow", BOOL, HANDLE, HANDLE, UINT)
_SetThreadDpiAwarenessContext = _function("user32", "SetThreadDpiAwarenessContext", HANDLE, HANDLE)
_DwmGetWindowAttribute = _function("dwmapi", "DwmGetWindowAttribute", wintypes.LONG, HANDLE, DWORD, LPVOID, DWORD)
_CloseHandle = _function("kernel32", "CloseHandle", BOOL, HANDLE)
_OpenProcess = _function("kernel32", "OpenProcess", HANDLE, DWORD, BOOL, DWORD)
_QueryImageName = _function("kernel32", "QueryFullProcessImageNameW", BOOL, HANDLE, DWORD, LPVOID, LPVOID)
_CreateCompatibleDC = _function("gdi32", "CreateCompatibleDC", HANDLE, HANDLE)
_CreateDIBSection = _function("gdi32", "CreateDIBSection", HANDLE, HANDLE, LPVOID, UINT, LPVOID, HANDLE, DWORD)
_DeleteDC = _function("gdi32", "DeleteDC", BOOL, HANDLE)
_DeleteObject = _function("gdi32", "DeleteObject", BOOL, HANDLE)
_GdiFlush = _function("gdi32", "GdiFlush", BOOL)
_SelectObject = _function("gdi32", "SelectObject", HANDLE, HANDLE, HANDLE)


class WindowsDesktop:
    """The `Desktop` that polled sources use on Windows."""

    def __init__(self) -> None:
        # mss asks the same for the process, which fails if a host program has already chosen otherwise.
        _SetThreadDpiAwarenessContext(_PER_MONITOR_AWARE)
        self._grabber = mss.MSS()
        self._held: set[Button] = set()
        self.presses()  # Not those from before the recording.

    def monitors(self) -> list[Monitor]:
        with mss.MSS() as fresh:  # Each one lists the monitors only once.
            return [
                Monitor(Box.at(each["left"], each["top"], Size(each["width"], each["height"])), each["is_primary"])
                for each in fresh.monitors[1:]
            ]

    def windows(self) -> dict[int, Listed]:
        return {handle: _listed(handle) for handle in _handles() if _is_on_show(handle)}

    def all_windows(self) -> list[Listed]:
        listed = {handle: _listed(handle) for handle in _handles()}
        # A window that is minimised or on another desktop still counts as visible. One that is put away does not.
        return [
            each._replace(ordinary=each.ordinary and bool(_IsWindowVisible(handle)), shown=_is_on_show(handle))
            for handle, each in listed.items()
        ]

    def active(self, listing: dict[int, Listed]) -> int:
        return _GetForegroundWindow() or 0

    def place_of(self, window: Window) -> Box:
        corner = wintypes.POINT()
        _ClientToScreen(window.id, byref(corner))
        return _box(_GetClientRect, window.id).moved(corner.x, corner.y)

    def pointer(self) -> Point | None:
        place = wintypes.POINT()
        return Point(place.x, place.y) if _GetCursorPos(byref(place)) else None

    def presses(self) -> list[Button]:
        """With no hook, which would put Oriel in the way of all input. Another program may take the pressed bit."""
        states = {button: _GetAsyncKeyState(code) for button, code in _BUTTONS.items()}
        before, self._held = self._held, {button for button, state in states.items() if state & _IS_DOWN}
        return [button for button, state in states.items() if state & _WAS_PRESSED or button in self._held - before]

    def grab_screen(self, box: Box) -> Pixels:
        try:
            shot = self._grabber.grab(box)
        except (mss.ScreenShotError, OSError):
            raise SourceUnavailable(
                "Windows refused to show the screen, as it does while locked or asking for consent. Unlock it."
            ) from None
        return np.frombuffer(shot.raw, np.uint8).reshape(shot.height, shot.width, 4)

    def grab_window(self, handle: int) -> Pixels:
        width, height = _box(_GetClientRect, handle).size
        top_down_bgra = struct.pack("<IiiHH28x", 40, width, -height, 1, 32)  # A BITMAPINFO.
        bits = ctypes.POINTER(ctypes.c_uint8)()
        with ExitStack() as stack:
            bitmap = _CreateDIBSection(None, top_down_bgra, 0, byref(bits), None, 0)
            stack.callback(_DeleteObject, bitmap)
            canvas = _CreateCompatibleDC(None)
            stack.callback(_DeleteDC, canvas)
            _SelectObject(canvas, bitmap)
            if not bitmap or not _PrintWindow(handle, canvas, _PW_CLIENTONLY | _PW_RENDERFULLCONTENT):
                raise SourceUnavailable(
                    "Windows refused to show the window. Restore it; if it runs as administrator, record `screen`."
                )
            _GdiFlush()
            rows = ctypes.string_at(bits, width * height * 4)
        return np.frombuffer(rows, np.uint8).reshape(height, width, 4)

    def close(self) -> None:
        self._grabber.close()


def _handles() -> list[int]:
    """Bottom to top."""
    top_first: list[int] = []

    def collect(handle: int, _: int) -> bool:
        top_first.append(handle)
        return True

    _EnumWindows(_EachWindow(collect), 0)
    return top_first[::-1]


def _is_on_show(handle: int) -> bool:
    if not _IsWindowVisible(handle) or _IsIconic(handle):
        return False
    cloaked = DWORD()  # As are windows on other virtual desktops.
    _DwmGetWindowAttribute(handle, _DWMWA_CLOAKED, byref(cloaked), ctypes.sizeof(cloaked))
    return not cloaked.value


def _listed(handle: int) -> Listed:
    title = ctypes.create_unicode_buffer(_TEXT_LENGTH)
    _GetWindowText(handle, title, _TEXT_LENGTH)
    owner = _GetAncestor(handle, _GA_ROOTOWNER) or handle
    ordinary = not _GetWindowLong(handle, _GWL_EXSTYLE) & _WS_EX_TOOLWINDOW
    process_id = DWORD()
    _GetWindowThreadProcessId(handle, byref(process_id))
    window = Window(title.value, _program(process_id.value), _box(_GetWindowRect, handle), handle, process_id.value)
    return Listed(window, ordinary, 0 if owner == handle else owner)


def _program(process_id: int) -> str:
    path = ctypes.create_unicode_buffer(_TEXT_LENGTH)
    if process := _OpenProcess(_PROCESS_QUERY_LIMITED_INFORMATION, False, process_id):
        _QueryImageName(process, 0, path, byref(DWORD(_TEXT_LENGTH)))
        _CloseHandle(process)
    return PureWindowsPath(path.value).stem


def _box(measure: Any, handle: int) -> Box:
    edges = wintypes.RECT()
    measure(handle, byref(edges))
    return Box(edges.left, edges.top, edges.right, edges.bottom)
