"""Where `fetch_sound` was."""

from oriel.ingest.tracks import fetch_sound

__all__ = ["fetch_sound"]
