"""Oriel: budgeted eyes for any model."""

from importlib import import_module
from typing import TYPE_CHECKING

from oriel.base.errors import OrielError

if TYPE_CHECKING:
    from oriel.ingest.importer import import_video
    from oriel.looks.answer import Answer
    from oriel.looks.eyes import Eyes
    from oriel.record.recorder import Recorder

__all__ = ["Answer", "Eyes", "OrielError", "Recorder", "import_video"]
__version__ = "0.1.0"

# Imported on first use, so that a server can list its tools before NumPy and FFmpeg have loaded.
_HOMES = {
    "Answer": "looks.answer",
    "Eyes": "looks.eyes",
    "Recorder": "record.recorder",
    "import_video": "ingest.importer",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'oriel' has no attribute {name!r}")
    return getattr(import_module(f"oriel.{_HOMES[name]}"), name)
