"""Asking, once, whether to record a screen whose windows cannot be listed, and so cannot be excluded."""

import select
import sys
from collections.abc import Sequence
from pathlib import Path

from oriel.base.errors import OrielError
from oriel.capture.backends import is_wayland
from oriel.capture.source import SourceUnavailable
from oriel.capture.spec import plan_decks
from oriel.record.privacy import Privacy
from oriel.settings import FILE_NAME, load_settings
from oriel.store.files import replace_file

_QUESTION = """\
Wayland does not tell programs where windows are, so Oriel cannot black out password managers, private browser windows
or anything that you exclude. All that the shared screen shows is recorded, and a model can look at it. Masks, `oriel
pause` and the screen's lock still work, and `window:NAME` records only a window that you pick.
Record the whole screen all the same? [y/N] """
_ANSWERS = {"y": True, "yes": True, "n": False, "no": False}
_PIPED_SECONDS = 1


def ask_about_unlisted(home: Path, decks: Sequence[str]) -> str | None:
    """On Wayland, explain and ask on stderr, unless `oriel.toml` has the answer, and keep the answer there.

    Returns why the screen will not be recorded, if it will not.
    """
    if not any(spec.kind == "screen" for specs in plan_decks(decks).values() for spec in specs) or not is_wayland():
        return None
    if _refusal(home) and "accept_unlisted" not in load_settings(home).exclude.model_fields_set:
        print(_QUESTION, end="", file=sys.stderr, flush=True)
        if (accepted := _answer()) is not None:
            _remember(home / FILE_NAME, accepted)
            print(f"Your answer is kept as `accept_unlisted` in {home / FILE_NAME}.", file=sys.stderr)
    return _refusal(home)


def _refusal(home: Path) -> str | None:
    try:
        Privacy.of(load_settings(home)).check_unlisted()
    except SourceUnavailable as error:
        return str(error)
    return None


def _answer() -> bool | None:
    """A script may pipe one in, but is not kept waiting for it."""
    if sys.stdin and sys.stdin.isatty():
        return _ANSWERS.get(sys.stdin.readline().strip().lower())
    print(file=sys.stderr)
    if sys.stdin and (sys.stdin.seekable() or select.select([sys.stdin], [], [], _PIPED_SECONDS)[0]):
        return _ANSWERS.get(sys.stdin.readline().strip().lower())
    return None


def _remember(path: Path, accepted: bool) -> None:
    import tomlkit

    try:
        document = tomlkit.parse(path.read_bytes().decode("utf-8-sig") if path.exists() else "")
        document.setdefault("exclude", tomlkit.table())["accept_unlisted"] = accepted
        replace_file(path.resolve(), document.as_string().encode())
    except OSError as error:
        raise OrielError(f"Your answer cannot be kept in {path}: {error.strerror}. Check its permissions.") from None
