"""What this machine can record, and whether the configured set-up works."""

import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing
from importlib import metadata
from itertools import takewhile
from pathlib import Path
from typing import Literal, NamedTuple

from oriel.base.errors import OrielError
from oriel.base.sound import INSTALL, can_transcribe
from oriel.budget.pricing import text_counter
from oriel.capture.backends import desktop_kind, open_source, survey_desktop
from oriel.capture.camera import choose_camera, list_cameras
from oriel.capture.desktop import numbered
from oriel.capture.microphone import list_microphones, open_microphone
from oriel.capture.source import SourceUnavailable
from oriel.capture.spec import SourceSpec, plan_decks
from oriel.picture.layout import is_blank
from oriel.picture.planes import Picture
from oriel.settings import load_settings
from oriel.store.store import Store
from oriel.store.writers import live_writers

_DISTRIBUTION = "oriel-eyes"
_LOW_DISK_BYTES = 2 * 10**9


class Finding(NamedTuple):
    """The result of one check."""

    state: Literal["ok", "note", "fail"]
    subject: str
    detail: str


def examine(home: Path) -> Iterator[tuple[str, Finding]]:
    """Each finding with its section, as it is made. Only the sources of configured decks are opened."""
    sections = {
        "Screens and windows": _desktop(),
        "Cameras": _cameras(),
        "Microphones": _microphones(),
        "Store": _store(home),
        "Settings and decks": _configuration(home),
        "Extras": _extras(),
    }
    for section, findings in sections.items():
        try:
            yield from ((section, finding) for finding in findings)
        except SourceUnavailable as error:  # Lacking a device is a failure only where a deck needs it.
            yield section, Finding("note", "", str(error))
        except OrielError as error:
            yield section, Finding("fail", "", str(error))


def _desktop() -> Iterator[Finding]:
    survey = survey_desktop()
    if survey is None:
        yield Finding("ok", "screen", "the monitor that you pick in the Wayland desktop's dialog")
        yield Finding("ok", "window:NAME", "the window that you pick there, remembered under any NAME")
        return
    monitors, windows = survey
    kind = desktop_kind()
    for number, monitor in enumerate(numbered(monitors), 1):
        default = ", also `screen`" if number == 1 else ""
        yield Finding("ok", f"screen:{number}", f"{monitor.box.size} on {kind}{default}")
    for window in reversed(windows):
        if title := _printable_start(window.title) or _printable_start(window.program):
            yield Finding("ok", _pasteable(f"window:{title}"), f"{window.box.size} {_printable_start(window.program)}")


def _cameras() -> Iterator[Finding]:
    cameras = list_cameras()
    default = choose_camera(cameras, "")
    for camera in cameras:
        name = _printable_start(camera.name)
        target = name if choose_camera(cameras, name) == camera else camera.device
        yield Finding("ok", _pasteable(f"camera:{target}"), "also `camera`" if camera == default else "")


def _microphones() -> Iterator[Finding]:
    microphones = list_microphones()
    for microphone in microphones:
        yield Finding("ok", _pasteable(f"mic:{_printable_start(microphone.device)}"), _printable_start(microphone.name))
    if not microphones:
        yield Finding("note", "", "No microphone was found.")


def _store(home: Path) -> Iterator[Finding]:
    Store(home).close()
    if sys.platform != "win32" and home.stat().st_mode & 0o077:
        yield Finding("note", str(home), f"Other users can list it. Run: chmod 700 {_pasteable(str(home))}")
    free = shutil.disk_usage(home).free
    if free < _LOW_DISK_BYTES:
        yield Finding("fail", str(home), f"Only {free / 1e9:.1f} GB is free. Make room, or choose another --home.")
    else:
        yield Finding("ok", str(home), f"{free / 1e9:.0f} GB free")


def _configuration(home: Path) -> Iterator[Finding]:
    settings = load_settings(home)
    settings.profile()
    if settings.tokenizer:
        text_counter(None, settings.tokenizer)
    yield Finding("ok", "prices", f"for {settings.model}")
    with Store(home) as store:
        live = {(writer.name, writer.source): writer for writer in live_writers(store)}
    for name, specs in plan_decks(settings.decks).items():
        if writer := live.get((name, specs[0].label)):  # A camera serves one program at a time.
            detail = writer.trouble or f"being recorded by process {writer.pid}"
            yield Finding("fail" if writer.trouble else "ok", f"{name}={writer.source}", detail)
        else:
            yield from (_tried(f"{name}={spec.label}", spec, settings.fps, home) for spec in specs)


def _tried(subject: str, spec: SourceSpec, fps: float, home: Path) -> Finding:
    try:
        if spec.kind == "mic":
            with closing(open_microphone(spec.target)) as sound:
                next(sound)
            return Finding("ok", subject, "") if can_transcribe() else Finding("fail", subject, f"No words; {INSTALL}.")
        with closing(open_source(spec, fps, home)) as source:
            if not (grab := source.read()):
                return Finding("fail", subject, "It ended before its first picture. Check the source.")
            picture = grab.pixels if isinstance(grab.pixels, Picture) else Picture.from_bgr(grab.pixels)
            size = picture.size.checked()
    except OrielError as error:
        return Finding("fail", subject, str(error))
    if is_blank(picture):
        return Finding("note", subject, f"{size}, but blank. Wake the screen, or check the lens cover and the cable.")
    return Finding("ok", subject, str(size))


def _extras() -> Iterator[Finding]:
    needs: dict[str, list[str]] = {}
    for requirement in metadata.requires(_DISTRIBUTION) or ():
        if found := re.match(r"([\w.-]+).*\bextra == ['\"]([\w.-]+)", requirement):
            needs.setdefault(found[2], []).append(found[1])
    for extra, packages in needs.items():
        if all(any(True for _ in metadata.distributions(name=package)) for package in packages):
            yield Finding("ok", extra, "installed")
        else:
            yield Finding("note", extra, f'Not installed. If you need it: pip install "{_DISTRIBUTION}[{extra}]"')


def _printable_start(text: str) -> str:
    """The start of a name selects it too, and cannot send control codes to the terminal."""
    return "".join(takewhile(str.isprintable, text[:100])).strip()


def _pasteable(word: str) -> str:
    return subprocess.list2cmdline([word]) if sys.platform == "win32" else shlex.quote(word)
