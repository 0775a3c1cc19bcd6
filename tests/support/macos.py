"""A stand-in for a Mac: the parts of PyObjC that Oriel calls, over a screen that a test draws on.

tests/interop/systems/test_names.py checks its names and values against the real packages.
"""

import importlib
import sys
from collections import defaultdict
from contextlib import contextmanager, nullcontext
from types import SimpleNamespace

import numpy as np

from oriel.base.geometry import Box

CONSTANTS = {
    "Quartz": {
        "kCGEventLeftMouseDown": 1,
        "kCGEventRightMouseDown": 3,
        "kCGEventOtherMouseDown": 25,
        "kCGEventSourceStateCombinedSessionState": 0,
        "kCGNullWindowID": 0,
        "kCGWindowListOptionAll": 0,
        "kCGWindowListOptionOnScreenOnly": 1,
        "kCGWindowListOptionIncludingWindow": 8,
        "kCGWindowListExcludeDesktopElements": 16,
        "kCGWindowImageBoundsIgnoreFraming": 1,
        "kCGWindowImageBestResolution": 8,
        "kCVPixelBufferLock_ReadOnly": 1,
        "kCVPixelFormatType_32BGRA": int.from_bytes(b"BGRA"),
    },
    "ScreenCaptureKit": {
        "SCFrameStatusIdle": 1,
        "SCFrameStatusBlank": 2,
        "SCFrameStatusSuspended": 3,
        "SCFrameStatusStopped": 5,
        "SCStreamOutputTypeScreen": 0,
        "SCStreamErrorUserDeclined": -3801,
        "SCStreamErrorNoCaptureSource": -3815,
        "SCStreamErrorUserStopped": -3817,
        "SCStreamErrorSystemStoppedStream": -3821,
    },
}
DISPLAY, POINTS, SCALE = 7, Box(0, 0, 160, 100), 2
WALLPAPER = 0x303840


class NSObject:
    @classmethod
    def alloc(cls):
        return cls()

    def init(self):
        return self


class Configuration(NSObject):
    def __init__(self):
        self.values = {}

    def __getattr__(self, name):
        assert name.startswith("set")
        return lambda value: self.values.update({name[3:-1]: value})


class Filter(NSObject):
    window, left_out = None, ()

    def initWithDisplay_excludingApplications_exceptingWindows_(self, display, programs, windows):
        self.left_out = [each.processID() for each in programs]
        return self

    def initWithDesktopIndependentWindow_(self, window):
        self.window = window.drawn
        return self

    def contentRect(self):
        return (0, 0), tuple(self.window.box.size if self.window else POINTS.size)

    def pointPixelScale(self):
        return float(SCALE)


class Stream(NSObject):
    mac = None

    def initWithFilter_configuration_delegate_(self, content, settings, delegate):
        self.content, self.settings, self.delegate = content, settings.values, delegate
        return self

    def addStreamOutput_type_sampleHandlerQueue_error_(self, output, kind, queue, error):
        self.output = output
        return True, None

    def startCaptureWithCompletionHandler_(self, done):
        if self.mac.start_error:
            return done(error(self.mac.start_error))
        self.mac.streams.append(self)
        done(None)
        return self.send()

    def updateContentFilter_completionHandler_(self, content, done):
        if self.mac.answers_updates:
            self.content = content
            done(None)

    def stopCaptureWithCompletionHandler_(self, done):
        self.mac.streams = [each for each in self.mac.streams if each is not self]
        done(None)

    def send(self, *dirty: Box, status=0):
        """A frame, with its dirty rectangles in pixels."""
        info = {"status": status, "dirty": [_rectangle(box) for box in dirty]}
        sample = SimpleNamespace(info=info, buffer=None if status else self.mac.picture(self.content))
        self.output.stream_didOutputSampleBuffer_ofType_(self, sample, 0)


def error(code):
    return SimpleNamespace(code=lambda: code)


class Mac:
    """One Retina screen. Its windows are listed bottom to top."""

    def __init__(self):
        self.windows, self.streams = [], []
        self.allowed, self.answers_updates, self.answers = True, True, True
        self.start_error, self.pointer = None, (-0.5, 20.75)
        self.presses, self.session = defaultdict(int), {}
        self.old_grabs = self.locks = self.requests = 0

    def show(self, title, program, box, colour, *, process=None, layer=0, alpha=1.0, shown=True):
        number = len(self.windows) + 1
        window = SimpleNamespace(title=title, program=program, box=box, colour=colour, number=number)
        vars(window).update(process=process or 100 + number, layer=layer, alpha=alpha, shown=shown)
        self.windows.append(window)
        return window

    def picture(self, content):
        """BGRA, in rows with padding."""
        _, (width, height) = content.contentRect()
        rows = np.full((SCALE * height, SCALE * width + 3), WALLPAPER, np.uint32)
        if content.window:
            rows[:, :-3] = content.window.colour
        for each in () if content.window else self.windows:
            if each.shown and each.alpha and each.process not in content.left_out:
                rows[Box(*(SCALE * edge for edge in each.box)).slices] = each.colour
        return rows

    def modules(self):
        return {
            "objc": SimpleNamespace(autorelease_pool=nullcontext),
            "Quartz": SimpleNamespace(**CONSTANTS["Quartz"], **self._core_graphics(), **self._core_video()),
            "CoreMedia": SimpleNamespace(
                CMTimeMake=lambda value, scale: value / scale,
                CMSampleBufferGetSampleAttachmentsArray=lambda sample, create: [sample.info],
                CMSampleBufferGetImageBuffer=lambda sample: sample.buffer,
            ),
            "ScreenCaptureKit": SimpleNamespace(
                **CONSTANTS["ScreenCaptureKit"],
                NSObject=NSObject,
                SCStreamFrameInfoStatus="status",
                SCStreamFrameInfoDirtyRects="dirty",
                SCStreamConfiguration=Configuration,
                SCContentFilter=Filter,
                SCStream=type("SCStream", (Stream,), {"mac": self}),
                SCShareableContent=self,
                SCScreenshotManager=self,
            ),
        }

    def getShareableContentWithCompletionHandler_(self, done):
        self.requests += 1

    def getShareableContentExcludingDesktopWindows_onScreenWindowsOnly_completionHandler_(self, desktop, shown, done):
        content = SimpleNamespace(
            displays=lambda: [SimpleNamespace(displayID=lambda: DISPLAY)],
            applications=lambda: [SimpleNamespace(processID=each.process.__int__) for each in self.windows],
            windows=lambda: [SimpleNamespace(windowID=each.number.__int__, drawn=each) for each in self.windows],
        )
        if self.answers:
            done(content, None)

    def captureSampleBufferWithFilter_configuration_completionHandler_(self, content, settings, done):
        done(SimpleNamespace(buffer=self.picture(content)), None)

    def _core_graphics(self):
        return {
            "CGPreflightScreenCaptureAccess": lambda: self.allowed,
            "CGRequestScreenCaptureAccess": lambda: None,
            "CGSessionCopyCurrentDictionary": lambda: self.session,
            "CGMainDisplayID": lambda: DISPLAY,
            "CGGetActiveDisplayList": lambda most, displays, count: (0, (DISPLAY,), 1),
            "CGDisplayBounds": lambda display: (POINTS[:2], tuple(POINTS.size)),
            "CGDisplayIsMain": lambda display: 1,
            "CGEventCreate": lambda source: None,
            "CGEventGetLocation": lambda event: self.pointer,
            "CGEventSourceCounterForEventType": lambda state, kind: self.presses[kind],
            "CGWindowListCopyWindowInfo": self._listing,
            "CGRectMake": lambda x, y, width, height: None,
            "CGRectNull": None,
            "kCGColorSpaceSRGB": "sRGB",
            "CGWindowListCreateImage": self._old_grab,
            "CGImageGetBitsPerPixel": lambda image: 32,
            "CGImageGetWidth": lambda image: image.shape[1] - 3,
            "CGImageGetHeight": lambda image: len(image),
            "CGImageGetBytesPerRow": lambda image: image.strides[0],
            "CGImageGetDataProvider": lambda image: image,
            "CGDataProviderCopyData": lambda provider: provider.tobytes(),
        }

    def _core_video(self):
        def lock(step):
            self.locks += step
            return 0

        def base_address(buffer):
            assert self.locks
            return SimpleNamespace(as_buffer=lambda count: buffer.data.cast("B")[:count])

        return {
            "CVPixelBufferLockBaseAddress": lambda buffer, flags: lock(1),
            "CVPixelBufferUnlockBaseAddress": lambda buffer, flags: lock(-1),
            "CVPixelBufferGetBaseAddress": base_address,
            "CVPixelBufferGetWidth": lambda buffer: buffer.shape[1] - 3,
            "CVPixelBufferGetHeight": lambda buffer: len(buffer),
            "CVPixelBufferGetBytesPerRow": lambda buffer: buffer.strides[0],
        }

    def _listing(self, which, relative_to):
        return [
            {
                "kCGWindowNumber": each.number,
                "kCGWindowName": each.title,
                "kCGWindowOwnerName": each.program,
                "kCGWindowOwnerPID": each.process,
                "kCGWindowBounds": _rectangle(each.box),
                "kCGWindowLayer": each.layer,
                "kCGWindowAlpha": each.alpha,
                "kCGWindowIsOnscreen": each.shown,
            }
            for each in reversed(self.windows)
            if each.shown or not which & CONSTANTS["Quartz"]["kCGWindowListOptionOnScreenOnly"]
        ]

    def _old_grab(self, place, which, number, options):
        self.old_grabs += 1
        content = Filter()
        content.window = self.windows[number - 1] if number else None
        return self.picture(content)


def _rectangle(box):
    return {"X": float(box.x0), "Y": float(box.y0), "Width": float(box.size.width), "Height": float(box.size.height)}


@contextmanager
def on_a_mac(monkeypatch, darwin="24.1.0"):
    """Every source is opened on the `Mac` that this gives."""
    mac = Mac()
    for name, module in mac.modules().items():
        monkeypatch.setitem(sys.modules, name, module)
    monkeypatch.setattr("platform.release", lambda: darwin)
    try:
        desktop = importlib.import_module("oriel.capture.macos.desktop")
        monkeypatch.setattr("oriel.capture.backends.desktop_kind", lambda: "macOS")
        monkeypatch.setattr("oriel.capture.backends._polled_desktop", desktop.MacDesktop)
        yield mac
    finally:
        for name in ("desktop", "stream"):
            sys.modules.pop(f"oriel.capture.macos.{name}", None)
            vars(sys.modules["oriel.capture.macos"]).pop(name, None)
