"""The Windows desktop: its monitors, windows and pointer, and GDI's grabs. All is in physical pixels."""

import ctypes
import struct
import sys
from collections.abc import Callable
from contextlib import ExitStack
from ctypes import byref, wintypes
from ctypes.wintypes import BOOL, DWORD, HANDLE, INT, LPVOID, UINT
from functools import lru_cache
from pathlib import PureWindowsPath
from typing import Any

import numpy as np

from oriel.base.desktop import Button
from oriel.base.geometry import Box, Point, Size
from oriel.capture.desktop import Monitor, executable_name
from oriel.capture.source import Listed, SourceUnavailable, Window
from oriel.capture.streamed import Stream
from oriel.capture.win32.duplication import NO_SCREEN, Duplication
from oriel.picture.planes import Pixels

assert sys.platform == "win32"

_GA_ROOTOWNER = 3
_GWL_EXSTYLE = -20
_WS_EX_TRANSPARENT, _WS_EX_TOOLWINDOW = 0x20, 0x80
_DWMWA_EXTENDED_FRAME_BOUNDS, _DWMWA_CLOAKED = 9, 14
_PROCESS_QUERY_LIMITED_INFORMATION = 0x1000
_PW_CLIENTONLY, _PW_RENDERFULLCONTENT = 1, 2  # Without the second, windows that the GPU draws come out black.
_SRCCOPY = 0xCC0020  # CAPTUREBLT would make the pointer flicker, and adds nothing on a composited desktop.
_SM_SWAPBUTTON = 23
_MONITORINFOF_PRIMARY = 1
_PER_MONITOR_AWARE_V2 = -4
_STORE_FRAME = "ApplicationFrameHost"
_TEXT_LENGTH = 1024
_BUTTONS: dict[Button, int] = {"left": 1, "right": 2, "middle": 4}  # No other virtual key is ever asked about.
_SWAPPED: dict[Button, Button] = {"left": "right", "right": "left", "middle": "middle"}
_IS_DOWN, _WAS_PRESSED = 0x8000, 1

_EachWindow = ctypes.WINFUNCTYPE(BOOL, HANDLE, wintypes.LPARAM)
_EachMonitor = ctypes.WINFUNCTYPE(BOOL, HANDLE, HANDLE, LPVOID, wintypes.LPARAM)


def _function(library: str, name: str, result: Any, *arguments: Any) -> Any:
    return ctypes.WINFUNCTYPE(result, *arguments)((name, ctypes.WinDLL(library)))


_ClientToScreen = _function("user32", "ClientToScreen", BOOL, HANDLE, LPVOID)
_GetAsyncKeyState = _function("user32", "GetAsyncKeyState", wintypes.SHORT, INT)
_GetCursorPos = _function("user32", "GetCursorPos", BOOL, LPVOID)
_GetForegroundWindow = _function("user32", "GetForegroundWindow", HANDLE)
_EnumChildWindows = _function("user32", "EnumChildWindows", BOOL, HANDLE, _EachWindow, wintypes.LPARAM)
_EnumDisplayMonitors = _function("user32", "EnumDisplayMonitors", BOOL, HANDLE, LPVOID, _EachMonitor, wintypes.LPARAM)
_EnumWindows = _function("user32", "EnumWindows", BOOL, _EachWindow, wintypes.LPARAM)
_GetDC = _function("user32", "GetDC", HANDLE, HANDLE)
_GetMonitorInfo = _function("user32", "GetMonitorInfoW", BOOL, HANDLE, LPVOID)
_GetSystemMetrics = _function("user32", "GetSystemMetrics", INT, INT)
_GetAncestor = _function("user32", "GetAncestor", HANDLE, HANDLE, UINT)
_GetClientRect = _function("user32", "GetClientRect", BOOL, HANDLE, LPVOID)
_GetWindowLong = _function("user32", "GetWindowLongW", wintypes.LONG, HANDLE, INT)
_GetWindowRect = _function("user32", "GetWindowRect", BOOL, HANDLE, LPVOID)
_GetWindowText = _function("user32", "InternalGetWindowText", INT, HANDLE, LPVOID, INT)
_GetWindowThreadProcessId = _function("user32", "GetWindowThreadProcessId", DWORD, HANDLE, LPVOID)
_IsIconic = _function("user32", "IsIconic", BOOL, HANDLE)
_IsWindowVisible = _function("user32", "IsWindowVisible", BOOL, HANDLE)
_PrintWindow = _function("user32", "PrintWindow", BOOL, HANDLE, HANDLE, UINT)
_ReleaseDC = _function("user32", "ReleaseDC", INT, HANDLE, HANDLE)
_SetProcessDpiAwarenessContext = _function("user32", "SetProcessDpiAwarenessContext", BOOL, HANDLE)
_SetThreadDpiAwarenessContext = _function("user32", "SetThreadDpiAwarenessContext", HANDLE, HANDLE)
_DwmGetWindowAttribute = _function("dwmapi", "DwmGetWindowAttribute", wintypes.LONG, HANDLE, DWORD, LPVOID, DWORD)
_CloseHandle = _function("kernel32", "CloseHandle", BOOL, HANDLE)
_OpenProcess = _function("kernel32", "OpenProcess", HANDLE, DWORD, BOOL, DWORD)
_QueryImageName = _function("kernel32", "QueryFullProcessImageNameW", BOOL, HANDLE, DWORD, LPVOID, LPVOID)
_BitBlt = _function("gdi32", "BitBlt", BOOL, HANDLE, INT, INT, INT, INT, HANDLE, INT, INT, DWORD)
_CreateCompatibleDC = _function("gdi32", "CreateCompatibleDC", HANDLE, HANDLE)
_CreateDIBSection = _function("gdi32", "CreateDIBSection", HANDLE, HANDLE, LPVOID, UINT, LPVOID, HANDLE, DWORD)
_DeleteDC = _function("gdi32", "DeleteDC", BOOL, HANDLE)
_DeleteObject = _function("gdi32", "DeleteObject", BOOL, HANDLE)
_GdiFlush = _function("gdi32", "GdiFlush", BOOL)
_SelectObject = _function("gdi32", "SelectObject", HANDLE, HANDLE, HANDLE)


class WindowsDesktop:
    """The `Desktop` that polled sources use on Windows."""

    def __init__(self) -> None:
        _SetProcessDpiAwarenessContext(_PER_MONITOR_AWARE_V2)  # It fails if a host program has chosen otherwise.
        _SetThreadDpiAwarenessContext(_PER_MONITOR_AWARE_V2)
        self._held: set[Button] = set()
        self.presses()  # Not those from before the recording.

    def monitors(self) -> list[Monitor]:
        found: list[Monitor] = []

        def collect(handle: int, *_: object) -> bool:
            info = (ctypes.c_int32 * 10)(40)  # A MONITORINFO: its size, two rectangles and its flags.
            if _GetMonitorInfo(handle, info):
                found.append(Monitor(Box(*info[1:5]), bool(info[9] & _MONITORINFOF_PRIMARY)))
            return True

        _EnumDisplayMonitors(None, None, _EachMonitor(collect), 0)
        return found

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
        down = [button for button, state in states.items() if state & _WAS_PRESSED or button in self._held - before]
        return [_SWAPPED[button] for button in down] if down and _GetSystemMetrics(_SM_SWAPBUTTON) else down

    def stream_screen(self, box: Box, fps: float) -> Stream:
        return Duplication(box, ctypes.WinDLL)

    def stream_window(self, handle: int, fps: float) -> None:
        return None

    def grab_screen(self, box: Box) -> Pixels:
        screen = _GetDC(None)
        try:
            return _drawn(box.size, lambda to: _BitBlt(to, 0, 0, *box.size, screen, *box[:2], _SRCCOPY), NO_SCREEN)
        finally:
            _ReleaseDC(None, screen)

    def grab_window(self, handle: int) -> Pixels:
        return _drawn(
            _box(_GetClientRect, handle).size,
            lambda to: _PrintWindow(handle, to, _PW_CLIENTONLY | _PW_RENDERFULLCONTENT),
            "Windows refused to show the window. Restore it; if it runs as administrator, record `screen`.",
        )


def _drawn(size: Size, draw: Callable[[int], int], refusal: str) -> Pixels:
    top_down_bgra = struct.pack("<IiiHH28x", 40, size.width, -size.height, 1, 32)  # A BITMAPINFO.
    bits = ctypes.POINTER(ctypes.c_uint8)()
    with ExitStack() as stack:
        bitmap = _CreateDIBSection(None, top_down_bgra, 0, byref(bits), None, 0)
        stack.callback(_DeleteObject, bitmap)
        canvas = _CreateCompatibleDC(None)
        stack.callback(_DeleteDC, canvas)
        _SelectObject(canvas, bitmap)
        if not bitmap or not draw(canvas):
            raise SourceUnavailable(refusal)
        _GdiFlush()
        rows = ctypes.string_at(bits, size.area * 4)
    return np.frombuffer(rows, np.uint8).reshape(size.height, size.width, 4)


def _handles(parent: int | None = None) -> list[int]:
    """A window's children, or all top-level windows, bottom to top."""
    top_first: list[int] = []

    def collect(handle: int, _: int) -> bool:
        top_first.append(handle)
        return True

    if parent:
        _EnumChildWindows(parent, _EachWindow(collect), 0)
    elif not _EnumWindows(_EachWindow(collect), 0):
        raise SourceUnavailable("Windows did not list its windows, so none could be excluded.")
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
    ordinary = not _GetWindowLong(handle, _GWL_EXSTYLE) & (_WS_EX_TOOLWINDOW | _WS_EX_TRANSPARENT)
    program = _program(handle, process_id := _process_of(handle))
    if program == _STORE_FRAME:  # A Store app has only a child window, in a frame that the system draws.
        programs = (_program(child, _process_of(child)) for child in _handles(handle))
        program = next((each for each in programs if each and each != _STORE_FRAME), program)
    window = Window(title.value, program, _frame(handle), handle, process_id)
    return Listed(window, ordinary, 0 if owner == handle else owner)


def _frame(handle: int) -> Box:
    """Without the invisible border, by which a maximised window reaches onto the next monitor."""
    edges = wintypes.RECT()
    _DwmGetWindowAttribute(handle, _DWMWA_EXTENDED_FRAME_BOUNDS, byref(edges), ctypes.sizeof(edges))
    box = Box(edges.left, edges.top, edges.right, edges.bottom)
    return box if box.area else _box(_GetWindowRect, handle)


def _process_of(handle: int) -> int:
    process_id = DWORD()
    _GetWindowThreadProcessId(handle, byref(process_id))
    return process_id.value


@lru_cache(maxsize=1024)
def _program(handle: int, process_id: int) -> str:
    """Remembered by the window too, since process ids are soon reused."""
    path = ctypes.create_unicode_buffer(_TEXT_LENGTH)
    if process := _OpenProcess(_PROCESS_QUERY_LIMITED_INFORMATION, False, process_id):
        _QueryImageName(process, 0, path, byref(DWORD(_TEXT_LENGTH)))
        _CloseHandle(process)
    # Another user's program, or a password manager that guards itself, cannot be opened, and must still be excluded.
    return PureWindowsPath(path.value or executable_name(handle, process_id)).stem


def _box(measure: Any, handle: int) -> Box:
    edges = wintypes.RECT()
    measure(handle, byref(edges))
    return Box(edges.left, edges.top, edges.right, edges.bottom)
