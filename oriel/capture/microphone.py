"""Microphones: PulseAudio's own recorder where a Linux desktop has a sound server, and FFmpeg's devices elsewhere."""

import os
import select
import subprocess
import sys
import time
from collections.abc import Callable, Generator
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import av
import numpy as np

from oriel.base.sound import RATE, Samples, mono_resampler
from oriel.capture import isolated
from oriel.capture.macos.permission import permission_check
from oriel.capture.source import SourceUnavailable

SILENCE_SECONDS = 5  # Even a quiet room gives samples.
Sound = Generator[Samples, None, None]


class Microphone(NamedTuple):
    """A microphone's name for people, and its name for the driver."""

    name: str
    device: str


class _Driver(NamedTuple):
    format: str
    url: str
    options: dict[str, str]
    remedy: Callable[[], str]


_DRIVERS = {
    "linux": _Driver("alsa", "{}", {}, lambda: "that pactl and parec are installed (on Debian: pulseaudio-utils)"),
    "darwin": _Driver("avfoundation", "none:{}", {}, partial(permission_check, "Microphone")),
    "win32": _Driver(
        "dshow", "audio={}", {"audio_buffer_size": "50"}, lambda: "that desktop apps are allowed in Settings > Privacy"
    ),
}


def list_microphones() -> list[Microphone]:
    """None is switched on."""
    if (sources := _pulse_sources()) is not None:
        return sources
    os.environ.setdefault("ALSA_CONFIG_DIR", "/usr/share/alsa")  # The wheel's own default is in a shared folder.
    try:
        devices = av.enumerate_input_devices(_driver().format)
    except av.FFmpegError:
        return []
    return [Microphone(one.description, one.name) for one in devices if "audio" in (one.media_types or ["audio"])]


def open_microphone(wanted: str) -> Sound:
    """Samples as they come, until the generator is closed.

    Raises:
        SourceUnavailable: with the cause and the remedy.
    """
    if isolated.NEEDED:
        return isolated.isolated(partial(_sound, wanted), "microphone", _driver().remedy())
    return _sound(wanted)


def _sound(wanted: str) -> Sound:
    sources = _pulse_sources()
    device = _choose(list_microphones() if sources is None else sources, wanted)
    yield from _from_ffmpeg(device) if sources is None else _from_pulse(device)
    raise SourceUnavailable(f"The microphone has stopped. Check that it is plugged in, and {_driver().remedy()}.")


def _choose(microphones: list[Microphone], wanted: str) -> str:
    """A device's name, or nothing for the system's default."""
    words = wanted.casefold()
    exact = [one for one in microphones if words in (one.device.casefold(), one.name.casefold())]
    if not wanted and (sys.platform != "win32" or not microphones):
        return ""
    if matches := exact or [one for one in microphones if words in one.name.casefold()]:
        return matches[0].device
    names = ", ".join(repr(one.name) for one in microphones) or "none was found"
    raise SourceUnavailable(f"No microphone has {wanted!r} in its name. Plug it in, or name one of: {names}.")


def _pulse_sources() -> list[Microphone] | None:
    """None if no sound server answers. What the speakers play is listed last, so that no microphone's name picks it."""
    with suppress(OSError, subprocess.SubprocessError):
        command = ["pactl", "list", "short", "sources"]
        listing = subprocess.run(command, capture_output=True, text=True, errors="replace", check=True, timeout=5)
        names = [row.split("\t")[1] for row in listing.stdout.splitlines()]
        return [Microphone(name, name) for name in sorted(names, key=lambda name: name.endswith(".monitor"))]
    return None


def _from_pulse(device: str) -> Sound:
    command = ["parec", "--client-name=Oriel", "--raw", "--format=s16ne", f"--rate={RATE}", "--channels=1"]
    command.append("--latency-msec=100")
    if device:
        command.append(f"--device={device}")
    nowhere, odd = subprocess.DEVNULL, b""
    with subprocess.Popen(command, bufsize=0, stdin=nowhere, stdout=subprocess.PIPE, stderr=nowhere) as parec:
        try:
            assert parec.stdout
            while select.select([parec.stdout], [], [], SILENCE_SECONDS)[0] and (data := parec.stdout.read(2 * RATE)):
                data = odd + data
                odd = data[len(data) // 2 * 2 :]
                yield np.frombuffer(data, np.int16, len(data) // 2)
        finally:
            parec.kill()


def _from_ffmpeg(device: str) -> Sound:
    driver, resampler = _driver(), mono_resampler()
    url = driver.url.format(device or "default")
    try:
        with av.open(url, format=driver.format, options=dict(driver.options), timeout=SILENCE_SECONDS) as container:
            quiet_until = time.monotonic() + SILENCE_SECONDS
            while time.monotonic() < quiet_until:
                try:
                    for frame in container.decode(audio=0):
                        yield from (np.array(part.to_ndarray()[0], np.int16) for part in resampler.resample(frame))
                        quiet_until = time.monotonic() + SILENCE_SECONDS
                    return
                except BlockingIOError:  # How a device that does not block says "nothing yet".
                    time.sleep(0.005)
    except av.FFmpegError as error:
        raise SourceUnavailable(
            f"No microphone could be read ({error.strerror}). Check that one is plugged in, and {driver.remedy()}."
        ) from None


def _driver() -> _Driver:
    return _DRIVERS.get(sys.platform, _DRIVERS["linux"])
