"""The size limits that deletion goes by: those of `oriel.toml` as it is now, not as it was when a process started."""

import time
from contextlib import suppress
from pathlib import Path
from typing import Literal

from oriel.base.errors import OrielError
from oriel.store.files import replace_file

SAVING_SECONDS = 2  # A file this new may be half written, and still be valid.


def current_limit(home: Path, name: Literal["footage_limit", "picture_limit"], own: int | None = None) -> int | None:
    """In bytes, or None while the file is invalid or being saved: nothing is deleted on a guess.

    `own` is a limit that the program itself gave. It replaces the default, but never lowers what the user wrote.
    """
    from oriel.settings import FILE_NAME, load_settings  # It loads pydantic, which opening a store must not.

    try:
        settings = load_settings(home)
    except OrielError:
        return None
    limit, is_set = int(getattr(settings, name)), name in settings.model_fields_set
    text, is_new = _read(home / FILE_NAME)
    # Of a value that is cut short, only a bare number is still valid.
    if is_new and (not is_set or text[-1:].isdigit()):
        return None
    copy = home / "copies" / name
    last = _read(copy)[0]
    if not text and last.isdigit():  # Moved aside by an editor, or emptied by a save to a full disk.
        return max(int(last), own or limit)
    if (current := b"%d" % limit if is_set else b"") != last:
        with suppress(OSError):
            replace_file(copy, current)
    return max(limit, own or 0) if is_set else own or limit


def _read(path: Path) -> tuple[bytes, bool]:
    """Its content, and whether it may still be being written."""
    try:
        return path.read_bytes(), abs(time.time() - path.stat().st_mtime) < SAVING_SECONDS
    except FileNotFoundError:
        return b"", False
