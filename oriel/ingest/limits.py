"""The size limits that deletion goes by: those of `oriel.toml` as it is now, not as it was when a process started."""

import time
from contextlib import suppress
from pathlib import Path
from typing import Literal

from oriel.base.errors import OrielError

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
    limit = int(getattr(settings, name))
    if name in settings.model_fields_set:
        return max(limit, own or 0)
    with suppress(FileNotFoundError):
        if abs(time.time() - (home / FILE_NAME).stat().st_mtime) < SAVING_SECONDS:
            return None
    return own or limit
