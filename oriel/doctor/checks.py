"""The checks, in the order in which they are reported."""

import os
import platform
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib import metadata
from itertools import takewhile
from pathlib import Path

from oriel import __version__
from oriel.base.errors import OrielError
from oriel.base.extras import extras, has_extra, how_to_add
from oriel.budget.pricing import text_counter
from oriel.capture.backends import desktop_kind, survey_desktop
from oriel.capture.camera import choose_camera, list_cameras
from oriel.capture.desktop import numbered
from oriel.capture.macos.permission import responsible_program
from oriel.capture.microphone import list_microphones
from oriel.capture.source import SourceUnavailable
from oriel.capture.spec import SourceSpec, plan_decks
from oriel.doctor.finding import Finding, still_runs, without_names, without_user
from oriel.doctor.trial import try_source
from oriel.record.privacy import Privacy, check_masks
from oriel.record.recorder import OcrProcess
from oriel.settings import Exclusions, load_settings
from oriel.store import flags, locks
from oriel.store.store import Store
from oriel.store.writers import LOCKED, Writer, live_writers

_LIBRARIES = ("av", "numpy", "opencv-python-headless", "mcp")
_LOW_DISK_BYTES = 2 * 10**9


def examine(home: Path, *, names: bool = False) -> Iterator[tuple[str, Finding]]:
    """Each finding with its section, as it is made. Only the sources of configured decks are opened.

    Without `names` there is no title, device name, address or user name in them.
    """
    sections = {
        "System": _system(),
        "Screens and windows": _desktop(home, names),
        "Cameras": _cameras(names),
        "Microphones": _microphones(names),
        "Store": _store(home),
        "Settings and decks": _configuration(home, names),
        "Extras": _extras(names),
    }
    for section, findings in sections.items():
        yield from ((section, each if names else without_user(each)) for each in _with_failure(findings, names))


def _with_failure(findings: Iterator[Finding], names: bool) -> Iterator[Finding]:
    try:
        yield from findings
    except OrielError as error:
        # Lacking a device is a failure only where a deck needs it.
        finding = Finding("note" if isinstance(error, SourceUnavailable) else "fail", "", str(error))
        yield finding if names else without_names(finding)


def _system() -> Iterator[Finding]:
    system = " ".join(filter(None, (platform.platform(), _printable_start(os.environ.get("XDG_CURRENT_DESKTOP", "")))))
    yield Finding("ok", f"oriel {__version__}", f"Python {platform.python_version()} on {system}")
    found = (f"{name} {each.version}" for name in _LIBRARIES for each in metadata.distributions(name=name))
    yield Finding("ok", "libraries", ", ".join(dict.fromkeys(found)))
    if sys.platform == "darwin":
        tried = f"Those of {responsible_program()} are tried here. A client needs its own, as `look` will say."
        yield Finding("note", "permissions", tried)


def _desktop(home: Path, names: bool) -> Iterator[Finding]:
    privacy = Privacy([], Exclusions())
    with suppress(OrielError):  # It is reported with the settings.
        privacy = Privacy.of(load_settings(home))
    if (survey := survey_desktop()) is None:
        yield Finding("ok", "window:NAME", "the window that you pick in Wayland's dialog, remembered under any NAME")
        privacy.check_unlisted()
        yield Finding("ok", "screen", "the monitor that you pick there")
        return
    monitors, windows = survey
    kind = desktop_kind()
    for number, monitor in enumerate(numbered(monitors), 1):
        default = ", also `screen`" if number == 1 else ""
        yield Finding("ok", f"screen:{number}", f"{monitor.box.size} on {kind}{default}")
    listed = {}
    for window in reversed(windows):
        program = _printable_start(window.program)
        name = (names and _printable_start(window.title)) or program
        if name and not privacy.excludes(window) and name not in listed:
            listed[name] = f"{window.box.size} {program}" if names else str(window.box.size)
    yield from (Finding("ok", _pasteable(f"window:{name}"), detail) for name, detail in listed.items())


def _cameras(names: bool) -> Iterator[Finding]:
    cameras = list_cameras()
    default = choose_camera(cameras, "")
    if not names:  # A phone or a headset bears its owner's.
        yield Finding("ok", "camera", f"{len(cameras)} found")
        return
    for camera in cameras:
        name = _printable_start(camera.name)
        target = name if choose_camera(cameras, name) == camera else camera.device
        yield Finding("ok", _pasteable(f"camera:{target}"), "also `camera`" if camera == default else "")


def _microphones(names: bool) -> Iterator[Finding]:
    if not (microphones := list_microphones()):
        yield Finding("note", "", "No microphone was found.")
    elif not names:
        yield Finding("ok", "mic", f"{len(microphones)} found")
    else:
        for each in microphones:
            yield Finding("ok", _pasteable(f"mic:{_printable_start(each.device)}"), _printable_start(each.name))


def _store(home: Path) -> Iterator[Finding]:
    Store(home).close()
    if sys.platform != "win32" and home.stat().st_mode & 0o077:
        yield Finding("note", str(home), f"Other users can list it. Run: chmod 700 {_pasteable(str(home))}")
    free = shutil.disk_usage(home).free
    if free < _LOW_DISK_BYTES:
        yield Finding("fail", str(home), f"Only {free / 1e9:.1f} GB is free. Make room, or choose another --home.")
    else:
        yield Finding("ok", str(home), f"{free / 1e9:.0f} GB free")


def _configuration(home: Path, names: bool) -> Iterator[Finding]:
    settings = load_settings(home)
    settings.profile()
    if settings.tokenizer:
        text_counter(None, settings.tokenizer)
    yield Finding("ok", "prices", f"for {settings.model}")
    decks = plan_decks(settings.decks)
    check_masks(settings, decks)
    OcrProcess(home, wanted=settings.read_text)
    specs = [spec for sources in decks.values() for spec in sources]
    yield from (each if names else without_names(each, specs) for each in _decks(home, decks))


def _decks(home: Path, decks: dict[str, list[SourceSpec]]) -> Iterator[Finding]:
    if flags.is_on(home, "stopped"):
        yield Finding("note", "servers", "After `oriel stop` they record nothing, until you run `oriel resume`.")
    elif failure := locks.last_failure(home):
        yield Finding("note", "servers", f"The last recorder that one started failed: {failure}")
    if flags.is_on(home, "paused"):
        yield Finding("note", "decks", "Not tried: recording is paused. Run `oriel resume`.")
        return
    with Store(home) as store:
        live = {(writer.name, writer.source): writer for writer in live_writers(store)}
    for name, specs in decks.items():
        if not (writer := live.get((name, specs[0].label))):
            yield from (finding for spec in specs for finding in try_source(home, name, spec))
        else:  # A camera serves one program at a time.
            yield _being_recorded(writer)


def _being_recorded(writer: Writer) -> Finding:
    subject = f"{writer.name}={writer.source}"
    if writer.trouble:
        return Finding("note" if writer.trouble == LOCKED else "fail", subject, writer.trouble)
    return Finding("ok", subject, f"being recorded by process {writer.pid}; frames so far: {writer.frames}")


def _extras(names: bool) -> Iterator[Finding]:
    for extra in extras():
        finding = Finding("note", extra, f"Not installed. If it is needed, {how_to_add(extra)}.")
        if has_extra(extra):
            yield Finding("ok", extra, "installed")
        elif names or still_runs(without_user(finding).detail):
            yield finding
        else:
            yield Finding("note", extra, "Not installed. If it is needed, `oriel doctor --names` gives the command.")


def _printable_start(text: str) -> str:
    """The start of a name selects it too, and cannot send control codes to the terminal."""
    return "".join(takewhile(str.isprintable, text[:100])).strip()


def _pasteable(word: str) -> str:
    return subprocess.list2cmdline([word]) if sys.platform == "win32" else shlex.quote(word)
