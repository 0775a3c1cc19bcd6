"""Where the store is."""

import os
from pathlib import Path

import platformdirs


def find_home(home: str | os.PathLike[str] | None = None) -> Path:
    chosen = home or os.environ.get("ORIEL_HOME") or platformdirs.user_data_dir("oriel", appauthor=False)
    return Path(chosen).expanduser().absolute()
