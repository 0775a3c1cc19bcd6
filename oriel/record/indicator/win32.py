"""Windows: an icon in the notification area, which shows the notifications too. pywin32 comes with portalocker."""

import io
from contextlib import suppress
from typing import Any

import win32con  # type: ignore[import-untyped]
import win32event  # type: ignore[import-untyped]
import win32gui  # type: ignore[import-untyped]

from oriel.record.indicator.menu import Menu

_CLICK = win32con.WM_USER + 1
_LONGEST_TIP, _LONGEST_TITLE, _LONGEST_TEXT = 127, 63, 255


class WindowsDesktop:
    """A hidden window, which owns the icon and is told of clicks on it."""

    def __init__(self) -> None:
        self._menu: Menu | None = None
        self._shown: str | None = None
        self._icon: Any = win32gui.LoadIcon(0, win32con.IDI_INFORMATION)
        kind = win32gui.WNDCLASS()
        kind.lpszClassName = "OrielIndicator"
        kind.lpfnWndProc = {_CLICK: self._clicked, win32gui.RegisterWindowMessage("TaskbarCreated"): self._lost}
        self._window = win32gui.CreateWindow(win32gui.RegisterClass(kind), "Oriel", 0, 0, 0, 0, 0, 0, 0, 0, None)

    def notify(self, title: str, text: str) -> None:
        self._tell(win32gui.NIF_INFO, "", text[:_LONGEST_TEXT], 0, title[:_LONGEST_TITLE], win32gui.NIIF_INFO)

    def show(self, menu: Menu, seconds: float) -> None:
        if self._shown != menu.state:
            self._menu, self._shown = menu, menu.state
            menu.icon(32).save(png := io.BytesIO(), "PNG")
            self._icon = win32gui.CreateIconFromResource(png.getvalue(), True)
            self._tell(win32gui.NIF_TIP, menu.title()[:_LONGEST_TIP])
        win32event.MsgWaitForMultipleObjects([], False, round(seconds * 1000), win32event.QS_ALLINPUT)
        win32gui.PumpWaitingMessages()

    def close(self) -> None:
        with suppress(win32gui.error):
            win32gui.Shell_NotifyIcon(win32gui.NIM_DELETE, (self._window, 0))

    def _tell(self, flag: int, *fields: object) -> None:
        """Only one of the two takes effect: the icon is there already, or it is not."""
        data = (self._window, 0, flag | win32gui.NIF_ICON | win32gui.NIF_MESSAGE, _CLICK, self._icon, *fields)
        for action in (win32gui.NIM_MODIFY, win32gui.NIM_ADD):
            with suppress(win32gui.error):
                win32gui.Shell_NotifyIcon(action, data)
                return

    def _lost(self, *_: int) -> int:
        self._shown = None
        return 0

    def _clicked(self, window: int, message: int, icon: int, event: int) -> int:
        if self._menu and event in (win32con.WM_LBUTTONUP, win32con.WM_RBUTTONUP):
            items, popup = self._menu.items(), win32gui.CreatePopupMenu()
            for number, item in enumerate(items, 1):
                win32gui.AppendMenu(popup, win32con.MF_STRING, number, item.label)
            with suppress(win32gui.error):
                win32gui.SetForegroundWindow(window)  # Or a click elsewhere would not close the menu.
            chosen = win32gui.TrackPopupMenu(popup, win32con.TPM_RETURNCMD, *win32gui.GetCursorPos(), 0, window, None)
            win32gui.DestroyMenu(popup)
            if chosen:
                items[chosen - 1].choose()
        return 0
