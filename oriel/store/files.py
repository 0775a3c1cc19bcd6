"""Files that only their owner can read, and that survive a power cut once synced."""

import io
import os
import sys
from pathlib import Path
from typing import BinaryIO


def private_folder(path: Path) -> Path:
    """Make the folder, and any missing above it, for this user alone."""
    if not path.is_dir():
        if path.parent != path:  # On Windows, even the root may be missing.
            private_folder(path.parent)
        path.mkdir(mode=0o700, exist_ok=True)
        sync_folder(path.parent)
    return path


def private_file(path: Path, mode: str) -> BinaryIO:
    """Open for unbuffered writing. In any mode, a missing file is made."""
    private_folder(path.parent)
    return open(path, mode, buffering=0, opener=lambda name, flags: os.open(name, flags | os.O_CREAT, 0o600))  # type: ignore[return-value]


def replace_file(path: Path, content: bytes) -> None:
    """After any crash, the file is whole: as it was, or with this content."""
    partial = path.with_suffix(".partial")
    with io.BufferedWriter(private_file(partial, "wb")) as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)
    sync_folder(path.parent)


def sync_folder(path: Path) -> None:
    if sys.platform != "win32":  # Windows journals names by itself, and cannot open a folder.
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
