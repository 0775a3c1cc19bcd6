"""Marks that ask backup and indexing tools to skip the footage.

They go on `footage/` and not on the store, which has the settings and the audit log, and may be a folder of the user's.
"""

import sys
from contextlib import suppress
from pathlib import Path

from oriel.store.files import private_file

CACHE_TAG = b"""Signature: 8a477f597d28d172789f06886806bc55
# Oriel asks backup tools to skip this folder. To have it backed up, empty this file; a deleted one is written again.
# The format is at https://bford.info/cachedir/
"""
EMPTY_MARKS = (".nobackup", ".nomedia", ".trackerignore", ".metadata_never_index")


def mark_footage(home: Path) -> None:
    """A disk that is full or read-only is left for next time."""
    tag = home / "footage" / "CACHEDIR.TAG"
    with suppress(OSError):
        if not tag.exists():
            _write_marks(tag)
        for name in ("footage", "newest", "index.db", "index.db-wal"):
            _set_attribute(home / name)


def _write_marks(tag: Path) -> None:
    for name in EMPTY_MARKS:
        private_file(tag.with_name(name), "ab").close()
    # Whole or not at all, since an empty tag is the user's wish for backups.
    with private_file(unfinished := tag.with_suffix(".new"), "wb") as file:
        file.write(CACHE_TAG)
    unfinished.replace(tag)


def _set_attribute(path: Path) -> None:
    """On Linux, tools go by the marks alone."""
    if sys.platform == "darwin":
        import ctypes
        import os
        import plistlib

        name = b"com.apple.metadata:com_apple_backup_excludeItem"  # As `tmutil addexclusion` sets it.
        value = plistlib.dumps("com.apple.backupd", fmt=plistlib.FMT_BINARY)
        ctypes.CDLL(None).setxattr(os.fsencode(path), name, value, ctypes.c_size_t(len(value)), 0, 0)
    elif sys.platform == "win32" and path.exists():
        import ctypes
        import stat

        attributes = path.stat().st_file_attributes | stat.FILE_ATTRIBUTE_NOT_CONTENT_INDEXED
        ctypes.windll.kernel32.SetFileAttributesW(str(path), attributes)
