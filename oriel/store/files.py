"""Files that only their owner can read, and that survive a power cut once synced."""

import io
import os
import subprocess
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


def fleeting_file(path: Path) -> BinaryIO:
    """A new private file, unbuffered, that goes when it is closed or this process dies. Read it by `open_fleeting`."""
    private_folder(path.parent)
    if sys.platform == "win32":
        gone_on_close = os.O_TEMPORARY | os.O_SHORT_LIVED
        return io.FileIO(path, "w+", opener=lambda name, flags: os.open(name, flags | gone_on_close))
    return _WatchedFile(path)


class _WatchedFile(io.FileIO):
    """A shell removes it when a pipe from this process closes, which a kill does too."""

    _shell: "subprocess.Popen[bytes] | None" = None

    def __init__(self, path: Path) -> None:
        super().__init__(path, "w+", opener=lambda name, flags: os.open(name, flags, 0o600))
        command, nowhere = ["/bin/sh", "-c", 'read _; exec /bin/rm -f -- "$0"', str(path)], subprocess.DEVNULL
        self._shell = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=nowhere, stderr=nowhere, start_new_session=True
        )

    def close(self) -> None:
        super().close()
        shell, self._shell = self._shell, None
        if shell:
            shell.communicate(b"\n")  # A forked child may hold the pipe open.


def open_fleeting(path: str) -> io.FileIO:
    """For unbuffered reading. Windows admits only a reader that lets the file be deleted under it."""
    if sys.platform == "win32":
        import _winapi
        import msvcrt

        share_all = 7
        handle = _winapi.CreateFile(path, _winapi.GENERIC_READ, share_all, 0, _winapi.OPEN_EXISTING, 0, 0)
        return io.FileIO(msvcrt.open_osfhandle(handle, os.O_RDONLY | os.O_NOINHERIT))
    return io.FileIO(path)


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
