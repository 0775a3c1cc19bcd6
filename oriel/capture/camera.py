"""Webcams and capture cards, through FFmpeg's input device for each system."""

import re
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import dropwhile
from pathlib import Path
from typing import NamedTuple

import av
from av.container import Flags, InputContainer

from oriel.base.clock import steady_us, to_us
from oriel.capture import isolated
from oriel.capture.feed import Arrival, Arrivals, Feed, Intake
from oriel.capture.ffmpeg import live_arrivals, video_track
from oriel.capture.macos.permission import permission_check
from oriel.capture.source import Grab, Source, SourceUnavailable, Window
from oriel.picture.planes import Picture

WARM_UP_S = 2.0
_DARK_LUMA = 28  # Video's black is 16, and a sensor that is still setting its exposure adds noise to that.


class Camera(NamedTuple):
    """A camera's name for people, and its name for the driver."""

    name: str
    device: str


@dataclass(frozen=True)
class Driver:
    """How FFmpeg opens cameras on one system."""

    format: str
    url: str
    modes: Callable[[int], list[dict[str, str]]]
    """The options to try in turn, for a wanted rate."""
    remedy: Callable[[], str]


def _v4l2_modes(rate: int) -> list[dict[str, str]]:
    """The driver picks the nearest size and rate itself. MJPEG is first, as USB 2 carries few raw frames a second."""
    best = {"video_size": "1920x1080", "framerate": str(rate)}
    return [best | {"input_format": "mjpeg"}, best, {}]


def _exact_modes(rate: int, **always: str) -> list[dict[str, str]]:
    """For drivers that refuse any size or rate that the camera does not list."""
    rates = dict.fromkeys((str(rate), "30", "60", "25", "30000/1001", "60000/1001", "50"))
    modes = [{"video_size": size, "framerate": each} for size in ("1920x1080", "1280x720") for each in rates]
    return [mode | always for mode in (*modes, {"framerate": "30"}, {})]


DRIVERS = {
    "linux": Driver("v4l2", "{}", _v4l2_modes, lambda: "that you may read /dev/video* (the group `video`)"),
    "darwin": Driver(
        "avfoundation",
        "{}:none",
        partial(_exact_modes, pixel_format="nv12"),
        partial(permission_check, "Camera"),
    ),
    "win32": Driver(
        "dshow",
        "video={}",
        partial(_exact_modes, rtbufsize="64M"),  # The default is less than one raw 1080p frame.
        lambda: "that desktop apps are allowed in Settings > Privacy & security > Camera",
    ),
}


def list_cameras() -> list[Camera]:
    """The cameras that are plugged in. None is switched on."""
    try:
        devices = av.enumerate_input_devices(_driver().format)
    except av.FFmpegError:  # How dshow says that there are none.
        return []
    cameras = [
        Camera(device.description, device.name)
        for device in devices
        if "video" in (device.media_types or ["video"]) and not re.fullmatch(r"Capture screen \d+", device.description)
    ]
    if sys.platform == "linux":
        cameras = sorted(filter(_is_first_node, cameras), key=lambda camera: (len(camera.device), camera.device))
    return cameras


def choose_camera(cameras: list[Camera], wanted: str) -> Camera:
    """The camera with that device or name, else the first with `wanted` in its name."""
    if wanted.startswith("/dev/"):
        return Camera(wanted, wanted)
    words = wanted.casefold()
    exact = [camera for camera in cameras if words in (camera.device.casefold(), camera.name.casefold())]
    if matches := exact or [camera for camera in cameras if words in camera.name.casefold()]:
        return matches[0]
    if cameras:
        names = ", ".join(repr(camera.name) for camera in cameras)
        raise SourceUnavailable(f"No camera has {wanted!r} in its name. Plug it in, or name one of: {names}.")
    raise SourceUnavailable(f"No camera was found. Check that one is plugged in, and {_driver().remedy()}.")


def open_camera(wanted: str, fps: float) -> Source:
    return IsolatedCamera(partial(_grabs, wanted, fps)) if isolated.NEEDED else _feed(wanted, fps)


class IsolatedCamera:
    """A camera that another process reads."""

    def __init__(self, grabs: Callable[[], Iterator[Grab]]) -> None:
        self._grabs = isolated.isolated(grabs, "camera", _driver().remedy())
        self._first: Grab | None = next(self._grabs)

    def read(self) -> Grab:
        first, self._first = self._first, None
        return first or next(self._grabs)

    def windows(self) -> list[Window]:
        return []

    def close(self) -> None:
        self._grabs.close()


def _grabs(wanted: str, fps: float) -> Iterator[Grab]:
    return iter(_feed(wanted, fps).read, None)


def _feed(wanted: str, fps: float) -> Feed:
    camera = choose_camera(list_cameras(), wanted)
    rate = 60 if fps > 30 else 30
    return Feed(Intake(partial(_arrivals, camera, rate), _trouble(camera, "sends no pictures")), fps)


def _arrivals(camera: Camera, rate: int, stop: threading.Event) -> Arrivals:
    try:
        with _open_device(camera, rate) as container:
            # Otherwise dshow waits for ever on a camera that has gone quiet.
            container.flags |= Flags.non_block.value  # type: ignore[operator]
            if track := video_track(container):
                yield from dropwhile(_WarmUp().is_dark, live_arrivals(container, track, stop))
    except av.FFmpegError as error:
        raise SourceUnavailable(_trouble(camera, f"failed: {error.strerror}")) from None
    raise SourceUnavailable(_trouble(camera, "has stopped"))


def _open_device(camera: Camera, rate: int) -> InputContainer:
    driver = _driver()
    *preferred, last = (mode | {"fpsprobesize": "0"} for mode in driver.modes(rate))
    open_in = partial(av.open, driver.url.format(camera.device), "r", format=driver.format)
    for mode in preferred:
        with suppress(av.FFmpegError):
            return open_in(container_options=mode)
    return open_in(container_options=last)


def _driver() -> Driver:
    return DRIVERS.get(sys.platform, DRIVERS["linux"])


def _trouble(camera: Camera, what: str) -> str:
    return (
        f"The camera {camera.name!r} {what}. Check that it is plugged in, that no other program is using it, "
        f"and {_driver().remedy()}."
    )


def _is_first_node(camera: Camera) -> bool:
    """A USB camera has a second node of the same name, which carries only metadata."""
    index = Path("/sys/class/video4linux", Path(camera.device).name, "index")
    return not index.exists() or index.read_text().strip() == "0"


class _WarmUp:
    def __init__(self) -> None:
        self._over_us = steady_us() + to_us(WARM_UP_S)

    def is_dark(self, arrival: Arrival) -> bool:
        if steady_us() > self._over_us:
            return False
        grab = arrival()
        return not grab or (isinstance(grab.pixels, Picture) and grab.pixels.y[::16, ::16].mean() < _DARK_LUMA)
