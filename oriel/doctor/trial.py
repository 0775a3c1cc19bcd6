"""Trying one source end to end: the real recorder, under the user's settings, into a store that is then deleted."""

import logging
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from logging.handlers import BufferingHandler
from pathlib import Path

from oriel.base.errors import OrielError
from oriel.base.geometry import Box
from oriel.base.sound import can_transcribe
from oriel.capture.microphone import open_microphone
from oriel.capture.spec import SourceSpec
from oriel.doctor.finding import Finding
from oriel.looks.eyes import Eyes
from oriel.record.recorder import Recorder
from oriel.store import locks
from oriel.store.maintenance.leftovers import trial_folder, trial_lock


def try_source(home: Path, deck: str, spec: SourceSpec) -> Iterator[Finding]:
    subject = f"{deck}={spec.label}"
    with _remarks() as remarks:
        try:
            yield _heard(subject, spec) if spec.kind == "mic" else _seen(subject, home, deck, spec)
        except OrielError as error:
            yield Finding("fail", subject, str(error))
        yield from (Finding("note", "", remark) for remark in dict.fromkeys(each.getMessage() for each in remarks))


def _heard(subject: str, spec: SourceSpec) -> Finding:
    """Without a recorder, which might first download a model."""
    with closing(open_microphone(spec.target)) as sound:
        next(sound)
    if not can_transcribe():
        return Finding("fail", subject, "It is heard, but words need the extra `speech`, below.")
    return Finding("ok", subject, "heard")


def _seen(subject: str, home: Path, deck: str, spec: SourceSpec) -> Finding:
    with _scratch(home) as scratch, Eyes(scratch, "any", mode="picture") as eyes:
        with Recorder({deck: [spec]}, home=scratch, read_text=False, _settings_home=home) as recorder:
            if reason := recorder.pause_reason():
                return Finding("note", subject, f"Not tried: recording would be {reason}.")
            look = eyes.frame() if spec.kind == "file" else eyes.look()  # A short file may be over already.
        size = Box(*eyes.crop(box="0%,0%,100%,100%").meta["box"]).size
    if any("blank" in note for note in look.meta["notes"]):
        return Finding("note", subject, f"{size}, but blank. Wake the screen, or check the lens cover and the cable.")
    detail = f"{size}: recorded, looked at, and read back from the disk"
    if known := [name for key, name in (("window", "front window"), ("pointer", "pointer")) if look.meta.get(key)]:
        detail += f", with the {' and the '.join(known)}"
    return Finding("ok", subject, detail)


@contextmanager
def _scratch(home: Path) -> Iterator[Path]:
    """Inside the store, so that its disk is what is tried, and no frame goes anywhere less private."""
    with locks.hold(trial_lock(home)):
        shutil.rmtree(trial_folder(home), ignore_errors=True)  # Of a trial that was killed.
        try:
            yield trial_folder(home)
        finally:
            shutil.rmtree(trial_folder(home), ignore_errors=True)


@contextmanager
def _remarks() -> Iterator[list[logging.LogRecord]]:
    """What the back ends log, such as why one fell back."""
    log, handler = logging.getLogger("oriel.capture"), BufferingHandler(capacity=1000)
    level, log.propagate = log.level, False
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    try:
        yield handler.buffer
    finally:
        log.removeHandler(handler)
        log.setLevel(level)
        log.propagate = True
