"""The indicator's process. Run as a module, with the store's folder, the decks' names, and 1 to announce them."""

import subprocess
import sys
import threading
from contextlib import closing
from pathlib import Path
from typing import Protocol

from oriel.record.indicator import RECORDING, wants_icon
from oriel.record.indicator.menu import Menu
from oriel.store import locks

STEP_SECONDS = 0.3


class Desktop(Protocol):
    """All that is specific to a system."""

    def notify(self, title: str, text: str) -> None:
        """Any thread may call this."""

    def show(self, menu: Menu, seconds: float) -> None:
        """Bring the icon up to date, and answer the user for up to this long."""

    def close(self) -> None: ...


class MacDesktop:
    """Notifications on macOS, which has an indicator of its own."""

    def notify(self, title: str, text: str) -> None:
        script = "on run words_\ndisplay notification (item 2 of words_) with title (item 1 of words_)\nend run"
        subprocess.run(["/usr/bin/osascript", "-e", script, title, text], check=False, timeout=30)

    def show(self, menu: Menu, seconds: float) -> None:
        pass

    def close(self) -> None:
        pass


def main(home: Path, decks: str, *, announce: bool) -> None:
    with closing(_desktop()) as desktop, closing(Menu(home, decks, desktop.notify)) as menu:
        menu.state = sys.stdin.readline().strip()
        ended = threading.Event()
        threading.Thread(target=_listen, args=[menu, ended], daemon=True).start()
        turn, has_icon = None, wants_icon()
        while menu.state and not ended.is_set() and (announce or has_icon):
            if announce and menu.state == RECORDING:
                announce = False
                menu.announce()
            # A store's recorders share one icon. The lock is held until this process ends.
            if has_icon and (turn := turn or locks.try_hold(home / "locks" / "indicator")):
                desktop.show(menu, STEP_SECONDS)
            else:
                ended.wait(STEP_SECONDS)


def _listen(menu: Menu, ended: threading.Event) -> None:
    for line in sys.stdin:
        menu.state = line.strip()
    ended.set()


def _desktop() -> Desktop:
    if sys.platform == "darwin":
        return MacDesktop()
    if sys.platform == "win32":
        from oriel.record.indicator.win32 import WindowsDesktop

        return WindowsDesktop()
    from oriel.record.indicator.linux import LinuxDesktop

    return LinuxDesktop()


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], announce=sys.argv[3] == "1")
