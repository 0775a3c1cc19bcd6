"""`oriel status`."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

from oriel.base import clock
from oriel.base.errors import OrielError
from oriel.base.text import quoted
from oriel.cli.options import add_json_option, print_json
from oriel.ingest.opening import open_store
from oriel.settings import Settings, load_settings
from oriel.store import flags, locks, reserve
from oriel.store.maintenance.retention import usage
from oriel.store.sessions import find_live_session
from oriel.store.writers import BAD_SETTINGS, DISK_FULL, LOCKED, automatic_pause, live_writers

_OF_A_DECK = ("name", "source", "pid", "fps", "frames", "dropped", "trouble")
_PAUSES = {
    DISK_FULL: "Paused: the disk is nearly full. Free some space, and recording resumes by itself.",
    BAD_SETTINGS: "Paused: oriel.toml cannot be followed. Mend it, and recording resumes by itself.",
    LOCKED: "Paused: the screen is locked. Recording resumes when it is unlocked.",
}


def configure(parser: ArgumentParser, command: str) -> None:
    add_json_option(parser)


def run(options: Namespace) -> None:
    settings, fault = _settings(options.home)
    with reserve.released(options.home), open_store(options.home) as store:
        writers, used = live_writers(store), usage(store)
        if store.spare_bytes() < 0:  # With no room at all, a recorder cannot even say so.
            writers = [replace(writer, trouble=DISK_FULL) for writer in writers]
        session = find_live_session(store, writers)
    status: dict[str, Any] = {
        "recording": bool(writers),
        "paused": flags.is_on(options.home, "paused"),
        "pause_reason": automatic_pause(writers),
        "stopped": flags.is_on(options.home, "stopped"),
        "session": session.entry() if session else None,
        "decks": [{name: getattr(writer, name) for name in _OF_A_DECK} for writer in writers],
        "footage": {
            "bytes": used.rolling_bytes,
            "limit": settings and settings.footage_limit,
            "kept_bytes": used.lasting_bytes,
        },
        "pictures": {"bytes": used.picture_bytes, "limit": settings and settings.picture_limit},
        "oldest": clock.iso(used.oldest_wall_us) if used.oldest_wall_us else None,
    }
    if options.json:
        print_json(status)
    else:
        failure = locks.last_failure(options.home) if locks.is_wanted(options.home) else ""
        print(_headline(status, failure), *map(_deck_line, status["decks"]), sep="\n")
        if not fault:
            print(_space_lines(status))
    if fault:
        raise OrielError(fault)


def _settings(home: Path) -> tuple[Settings | None, str | None]:
    """Or their fault, which must not keep the user from learning whether anything is being recorded."""
    try:
        return load_settings(home), None
    except OrielError as error:
        return None, str(error)


def _headline(status: dict[str, Any], failure: str) -> str:
    if status["paused"]:
        return "Paused. Nothing is captured until `oriel resume`."
    if reason := status["pause_reason"]:
        return _PAUSES[reason]
    if session := status["session"]:
        return f"Recording session {session['id']}, {session['seconds']:.0f} s so far."
    if status["recording"]:
        return "Waiting for a first frame."
    return f"Not recording. {failure or 'Start with `oriel record`.'}"


def _deck_line(deck: dict[str, Any]) -> str:
    counts = f"{deck['frames']} frames, {deck['dropped']} dropped"
    if deck["source"].partition(":")[0] == "mic":
        counts = f"{deck['frames']} s heard"
    trouble = f"; {deck['trouble']}" if deck["trouble"] else ""
    return f"  {deck['name']}: {quoted(deck['source'], 200)}, process {deck['pid']}, {counts}{trouble}"


def _space_lines(status: dict[str, Any]) -> str:
    footage, pictures = (
        {name: f"{size / 1e6:,.0f} MB" for name, size in status[part].items()} for part in ("footage", "pictures")
    )
    reach = f", back to {status['oldest']}" if status["oldest"] else ""
    return (
        f"Footage: {footage['bytes']} of {footage['limit']}{reach}; {footage['kept_bytes']} more kept or imported.\n"
        f"Audited pictures: {pictures['bytes']} of {pictures['limit']}."
    )
