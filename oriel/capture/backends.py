"""The one place that picks a back end for a source on this system. Each is imported only when it is used."""

import os
import sys
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import Literal

from oriel.base.errors import OrielError
from oriel.capture.desktop import Monitor, WindowChoice
from oriel.capture.polled import Desktop, PolledScreen, PolledWindow
from oriel.capture.source import Exclusion, Listed, Source, SourceUnavailable, Window
from oriel.capture.spec import SourceSpec

DesktopKind = Literal["X11", "Wayland", "macOS", "Windows"]


def open_source(
    spec: SourceSpec,
    fps: float,
    state_dir: Path | None = None,
    choice: WindowChoice | None = None,
    exclusion: Exclusion | None = None,
) -> Source:
    """Open a source that delivers at most `fps` frames a second.

    Wayland's consent, and the private windows of macOS and Windows, are remembered in `state_dir`. A window that is
    opened again with the same `choice` is the same window.

    Raises:
        SourceUnavailable: with the cause and the remedy.
    """
    match spec.kind:
        case "screen" | "window":
            return _open_on_desktop(spec, fps, state_dir, choice or WindowChoice(), exclusion)
        case "camera":
            from oriel.capture.camera import open_camera

            return open_camera(spec.target, fps)
        case "stream":
            from oriel.capture.stream import open_stream

            return open_stream(spec, fps)
        case "file":
            from oriel.capture.file import FileSource

            return FileSource(Path(spec.target).expanduser(), fps)
        case "demo":
            from oriel.capture.demo.desktop import DemoSource

            return DemoSource(fps)
        case "world":
            from oriel.capture.demo.world import DemoWorld

            return DemoWorld(fps)
        case "mic":
            raise OrielError("A microphone has no pictures. Open it with open_microphone.")
        case "pushed":
            raise OrielError("A pushed deck has no source to open. Give its frames to the recorder.")


def desktop_kind() -> DesktopKind:
    """The X server itself is asked, since DISPLAY may name a real one in a Wayland session, or the reverse."""
    if sys.platform == "darwin":
        return "macOS"
    if sys.platform == "win32":
        return "Windows"
    if os.environ.get("DISPLAY"):
        try:
            from oriel.capture.x11.display import Display
        except OSError:
            raise SourceUnavailable("Recording a screen needs libxcb. Install it (on Debian: libxcb1).") from None
        with closing(Display()) as display, display.failures_named():
            return "Wayland" if display.is_xwayland() else "X11"
    if os.environ.get("WAYLAND_DISPLAY") or os.environ.get("XDG_SESSION_TYPE") == "wayland":
        return "Wayland"
    raise SourceUnavailable(
        "There is no screen to record: neither DISPLAY nor WAYLAND_DISPLAY is set. Run this in a desktop session, "
        "set DISPLAY (often :0), or try `oriel record demo`."
    )


def is_wayland() -> bool:
    try:
        return desktop_kind() == "Wayland"
    except SourceUnavailable:
        return False


def survey_desktop() -> tuple[list[Monitor], list[Window]] | None:
    """The monitors and the windows that can be recorded; None on Wayland, which tells only the user."""
    match desktop_kind():
        case "Wayland":
            return None
        case "X11":
            from oriel.capture.x11.display import Display
            from oriel.capture.x11.windows import WindowTracker

            with closing(Display()) as display, display.failures_named():
                return display.monitors(), _named(WindowTracker(display).listed())
        case _:
            desktop = _polled_desktop()
            return desktop.monitors(), _named(desktop.windows().values())


def _named(listed: Iterable[Listed]) -> list[Window]:
    return [each.window for each in listed if each.shown and each.ordinary and each.window.title]


def _open_on_desktop(
    spec: SourceSpec, fps: float, state_dir: Path | None, choice: WindowChoice, exclusion: Exclusion | None
) -> Source:
    match desktop_kind():
        case "Wayland":
            from oriel.capture.wayland.cast import open_cast

            if exclusion and spec.kind == "screen":  # Before the user is asked to share what would be refused.
                exclusion.check_unlisted()
            return open_cast(spec, fps, state_dir)
        case "X11":
            from oriel.capture.x11.sources import X11Screen, X11Window

            if spec.kind == "window":
                return X11Window(spec.target, fps, choice)
            return X11Screen(int(spec.target or 1), fps)
        case _:
            if spec.kind == "window":
                return PolledWindow(_polled_desktop(), spec.target, fps, choice, state_dir)
            return PolledScreen(_polled_desktop(), int(spec.target or 1), fps, state_dir, exclusion)


def _polled_desktop() -> Desktop:
    if sys.platform == "win32":
        from oriel.capture.win32.desktop import WindowsDesktop

        return WindowsDesktop()
    from oriel.capture.macos.desktop import MacDesktop

    return MacDesktop()
