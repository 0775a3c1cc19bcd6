"""Where the store is."""

import os
from pathlib import Path

import platformdirs

from oriel.base.errors import OrielError

_SIGNS_OF_A_STORE = ("audit.db", "index.db", "oriel.toml", "copies/decisions")


def find_home(home: str | os.PathLike[str] | None = None) -> Path:
    chosen = home or os.environ.get("ORIEL_HOME") or default_home()
    return Path(chosen).expanduser().absolute()


def default_home() -> Path:
    return Path(platformdirs.user_data_dir("oriel", appauthor=False))


def require_store(home: Path) -> None:
    """Refuse a folder that is no store, as a slip in its name gives. The default store need not exist yet."""
    if home == default_home() or any(os.access(home / name, os.F_OK) for name in _SIGNS_OF_A_STORE):
        return
    named_by = "ORIEL_HOME" if os.environ.get("ORIEL_HOME") and home == find_home() else "--home"
    raise OrielError(
        f"There is no store at {home}, so nothing was done, and any recording goes on. Correct {named_by}; "
        f"the default store is {default_home()}."
    )
