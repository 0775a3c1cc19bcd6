"""Flags on a store. Each is a file, so it outlives any process and any database, and costs nothing to check."""

import os
from pathlib import Path
from typing import Literal

from oriel.store.files import private_file, sync_folder

Flag = Literal["paused", "stopped", "unindexed"]


def is_on(home: Path, flag: Flag) -> bool:
    return os.access(f"{home}/{flag}", os.F_OK)  # A recorder asks for each frame, and pathlib costs four times as much.


def set_flag(home: Path, flag: Flag, *, on: bool) -> None:
    if on == is_on(home, flag):
        return
    if on:
        private_file(home / flag, "ab").close()
    else:
        (home / flag).unlink(missing_ok=True)
    sync_folder(home)


def resume(home: Path) -> None:
    """End a pause, and let servers record again."""
    set_flag(home, "paused", on=False)
    set_flag(home, "stopped", on=False)
