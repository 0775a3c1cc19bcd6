"""The pixels of a screen cast, read from a GStreamer child."""

import hashlib
import os
import re
import select
import shutil
import subprocess
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from io import FileIO
from pathlib import Path

import numpy as np

from oriel.base.clock import SECOND_US, steady_us
from oriel.base.geometry import Size
from oriel.capture.feed import Arrivals, Feed, Intake
from oriel.capture.source import Grab, Pacer, SourceUnavailable
from oriel.capture.spec import SourceSpec
from oriel.capture.wayland.portal import MONITOR, WINDOW, ScreenCast
from oriel.picture.planes import Pixels

_LAUNCHER = "gst-launch-1.0"
_INSTALL = (
    "Install GStreamer's tools, base plug-ins and PipeWire plug-in "
    "(on Debian and Ubuntu: gstreamer1.0-tools gstreamer1.0-plugins-base gstreamer1.0-pipewire)."
)
# The leaky queue drops what the pipe has no room for, before it is converted, and always keeps the newest frame.
_PIPELINE = (
    "pipewiresrc fd={remote} path={node} always-copy=true ! video/x-raw "
    "! queue leaky=downstream max-size-buffers=1 max-size-bytes=0 max-size-time=0 "
    "! videoconvert ! video/x-raw,format=BGRx ! fdsink name=out fd={out} sync=false"
)
_SIZE = re.compile(rb":out\.GstPad:sink: caps = .*?width=\(int\)(\d+).*?height=\(int\)(\d+)")
_LEAST_FPS = 20  # One frame waits in the pipe, so reading it slowly would make it old.
_CHECK_S = 0.2
_FIRST_FRAME_US = 2 * SECOND_US
_OPENING_S = 32  # Time for four readers.
_SILENCE = "The Wayland desktop agreed to a screen cast, but sent no picture. Check that PipeWire and WirePlumber run."


def open_cast(spec: SourceSpec, fps: float, state_dir: Path | None) -> Feed:
    """The user picks what to share in the desktop's dialog; the spec only says under which name to remember it."""
    if not shutil.which(_LAUNCHER):
        raise SourceUnavailable(f"Recording on Wayland needs {_LAUNCHER}. {_INSTALL}")
    key = hashlib.sha256(ascii((spec.kind, spec.target or "1")).encode()).hexdigest()[:16]
    cast = ScreenCast(WINDOW if spec.kind == "window" else MONITOR, state_dir and state_dir / f"wayland-{key}.token")
    return Feed(Intake(partial(_arrivals, cast, fps), _SILENCE, is_screen=True, opening_s=_OPENING_S), fps)


def _arrivals(cast: ScreenCast, fps: float, stop: threading.Event) -> Arrivals:
    pacer = Pacer(max(fps, _LEAST_FPS))
    patience_us = _FIRST_FRAME_US
    with closing(cast):
        while not stop.is_set():
            with _gstreamer(cast) as pipes:
                while not stop.is_set() and not pipes.missed_first_frame(patience_us):
                    cast.check()
                    if (pixels := pipes.advance()) is not None:
                        yield partial(Grab, pixels)
                        pacer.wait()
            patience_us *= 2  # Or a busy machine's reader would be ended every time, just short of its frame.


class _Pipes:
    """GStreamer's raw frames, and its log, which alone tells their size: the portal's is not in pixels."""

    def __init__(self, frames: FileIO, log: FileIO) -> None:
        self._frames, self._log = frames, log
        self._size: Size | None = None
        self._unread_log = b""
        self._complaint = b"it gave no reason"
        self._pixels: Pixels = np.empty(0, np.uint8)
        self._filled = 0
        self._begun_us: int | None = None
        """When it first spoke. Before that it may be listing its plug-ins, which must not be cut short."""

    def missed_first_frame(self, patience_us: int) -> bool:
        """PipeWire may lose it, or leave the link unfinished. A still screen sends no more until a reader connects."""
        return not self._pixels.size and self._begun_us is not None and steady_us() - self._begun_us > patience_us

    def advance(self) -> Pixels | None:
        """Read for a moment, and return a frame if that completes one."""
        while ready := select.select([self._log, self._frames] if self._size else [self._log], [], [], _CHECK_S)[0]:
            if self._log in ready or not self._size:
                self._read_log()
                continue
            if not self._filled:
                self._pixels = np.empty((self._size.height, self._size.width, 4), np.uint8)
            self._filled += self._frames.readinto(self._pixels.data.cast("B")[self._filled :]) or 0
            if self._filled == self._pixels.nbytes:
                self._filled = 0
                return self._pixels
        return None

    def _read_log(self) -> None:
        if not (chunk := self._log.read(1 << 16)):
            complaint = self._complaint.decode(errors="replace").rpartition(": ")[2].rstrip(".")
            raise SourceUnavailable(f"GStreamer has stopped reading the Wayland screen cast: {complaint}. {_INSTALL}")
        self._begun_us = self._begun_us or steady_us()
        *lines, self._unread_log = (self._unread_log + chunk).split(b"\n")
        for line in lines:
            if line.startswith((b"ERROR: from", b"WARNING: erroneous")):
                self._complaint = line
            elif found := _SIZE.search(line):
                size = Size(int(found[1]), int(found[2])).checked()
                if self._size not in (None, size):
                    raise SourceUnavailable(f"The Wayland screen cast has changed size, and is now {size}.")
                self._size = size


@contextmanager
def _gstreamer(cast: ScreenCast) -> Iterator[_Pipes]:
    with ExitStack() as ours, ExitStack() as theirs:
        (frames, out), (log, log_out) = (_pipe(ours, theirs) for _ in range(2))
        remote = cast.open_remote()
        theirs.callback(os.close, remote)
        command = [_LAUNCHER, "--verbose", *_PIPELINE.format(remote=remote, node=cast.node, out=out).split()]
        child = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=log_out,
            stderr=log_out,
            pass_fds=(remote, out),
            env=os.environ | {"LC_ALL": "C"},
            start_new_session=True,  # Ctrl-C is for the recorder, which then closes this.
        )
        ours.enter_context(child)
        ours.callback(child.kill)
        theirs.close()
        yield _Pipes(frames, log)


def _pipe(ours: ExitStack, theirs: ExitStack) -> tuple[FileIO, int]:
    reading, writing = os.pipe()
    theirs.callback(os.close, writing)
    return ours.enter_context(FileIO(reading)), writing
