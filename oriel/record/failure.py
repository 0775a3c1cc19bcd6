"""Leaving word of why the servers' recorder could not start, for `look` and `status` to pass on."""

from pathlib import Path

from oriel.base.errors import OrielError
from oriel.store import locks
from oriel.store.files import private_file


def note_failure(home: Path, error: OrielError) -> None:
    if str(error) != locks.last_failure(home):
        with private_file(locks.failure_path(home), "wb") as file:
            file.write(str(error).encode(errors="replace"))
