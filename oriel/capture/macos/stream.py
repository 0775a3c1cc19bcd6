"""One ScreenCaptureKit stream of a monitor or a window. It needs macOS 14, which first tells a filter's scale."""

import queue
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any

import CoreMedia
import numpy as np
import objc
import Quartz
import ScreenCaptureKit as Kit

from oriel.base.geometry import Box, Size
from oriel.capture.macos.permission import screen_refusal
from oriel.capture.source import SourceDeclined, SourceUnavailable
from oriel.capture.streamed import StreamRefused
from oriel.change.damage import Damage, gathered
from oriel.picture.planes import Pixels

ANSWER_SECONDS = 5.0  # A completion handler may never be called.
_LEAST_FPS = 20  # A frame is as old as the interval, and is set against the windows as they are now.
_SURFACES = 5  # Two are held here: the newest, and the one that was last read.


class KitStream:
    """The `Stream` of macOS. Frames arrive on a thread of the system's, which only notes them."""

    def __init__(self, fps: float, *, display: int = 0, window: int = 0) -> None:
        self.left_out = frozenset[int]()
        self._display_id = display
        self._lock, self._news = threading.Lock(), threading.Event()
        self._filtered = frozenset[int]()
        self._newest: tuple[Any, frozenset[int]] | None = None
        self._buffer: Any = None
        self._dirty: Damage = ()
        self._ending: Exception | None = None
        with objc.autorelease_pool(), ExitStack() as undo:  # A thread of our own has no run loop to free things.
            content = _display_filter(display, frozenset())[0] if display else _window_filter(window)
            settings, self.size = _settings(content)
            settings.setMinimumFrameInterval_(CoreMedia.CMTimeMake(1, round(max(fps, _LEAST_FPS))))
            settings.setQueueDepth_(_SURFACES)
            self._output = OrielStreamOutput.alloc().init()  # The stream does not keep it alive.
            self._output.owner = self
            self._stream = Kit.SCStream.alloc().initWithFilter_configuration_delegate_(content, settings, self._output)
            undo.callback(self.close)
            screen = Kit.SCStreamOutputTypeScreen
            _, error = self._stream.addStreamOutput_type_sampleHandlerQueue_error_(self._output, screen, None, None)
            if error:
                raise _failure(error)
            _answer(self._stream.startCaptureWithCompletionHandler_)
            if not self._news.wait(ANSWER_SECONDS):
                raise StreamRefused("ScreenCaptureKit sent no picture")
            if self._ending:
                raise self._ending
            undo.pop_all()

    def advance(self) -> Damage | None:
        with self._lock:
            if self._ending:
                raise self._ending
            if not self._newest:
                return None
            (self._buffer, left_out), dirty, self._dirty = self._newest, self._dirty, ()
        if left_out != self.left_out:
            self.left_out, dirty = left_out, (self.size.box,)
        return dirty

    def copy(self, boxes: Damage, into: Pixels) -> None:
        with objc.autorelease_pool(), _mapped(self._buffer) as rows:
            if rows.shape != into.shape:
                raise StreamRefused("ScreenCaptureKit's picture is not the size that was asked for")
            for box in boxes:
                into[box.slices] = rows[box.slices]

    def leave_out(self, processes: frozenset[int]) -> None:
        """A frame counts as without them only if it arrives after the system has confirmed the filter."""
        self._filtered &= processes
        with objc.autorelease_pool(), suppress(Exception):  # Whatever fails, the black boxes stay.
            content, found = _display_filter(self._display_id, processes)
            _answer(partial(self._stream.updateContentFilter_completionHandler_, content))
            self._filtered = found

    def close(self) -> None:
        with objc.autorelease_pool(), suppress(StreamRefused, SourceUnavailable):  # It may have stopped by itself.
            _answer(self._stream.stopCaptureWithCompletionHandler_)
        self._output.owner = self._newest = self._buffer = None

    def take(self, sample: Any) -> None:
        info = (CoreMedia.CMSampleBufferGetSampleAttachmentsArray(sample, False) or [{}])[0]
        status = info.get(Kit.SCStreamFrameInfoStatus)
        if status in (Kit.SCFrameStatusBlank, Kit.SCFrameStatusSuspended, Kit.SCFrameStatusStopped):
            self.end(SourceUnavailable("macOS has stopped showing the screen or window. Wake or restore it."))
        elif status != Kit.SCFrameStatusIdle and (buffer := CoreMedia.CMSampleBufferGetImageBuffer(sample)) is not None:
            dirty = _boxes_of(info.get(Kit.SCStreamFrameInfoDirtyRects)) or [self.size.box]
            with self._lock:
                self._newest, self._dirty = (buffer, self._filtered), gathered([*self._dirty, *dirty])
            self._news.set()

    def end(self, reason: SourceUnavailable | StreamRefused) -> None:
        if not isinstance(self._ending, SourceDeclined):
            self._ending = reason
        self._news.set()


class OrielStreamOutput(Kit.NSObject):  # type: ignore[misc]
    """The stream's output and delegate. Its name is shared with all Objective-C classes in the process."""

    owner: KitStream | None = None

    def stream_didOutputSampleBuffer_ofType_(self, stream: Any, sample: Any, kind: int) -> None:
        if owner := self.owner:
            try:
                with objc.autorelease_pool():  # Whatever waits in a pool holds one of the few surfaces.
                    owner.take(sample)
            except Exception as error:  # noqa: BLE001  One that reached the system's thread would end the process.
                owner.end(StreamRefused(f"A frame from ScreenCaptureKit could not be read ({type(error).__name__})"))

    def stream_didStopWithError_(self, stream: Any, error: Any) -> None:
        if owner := self.owner:
            owner.end(_failure(error))


def screenshot(window: int) -> Pixels:
    """For a look at a window that has no stream."""
    with objc.autorelease_pool():
        content = _window_filter(window)
        capture = Kit.SCScreenshotManager.captureSampleBufferWithFilter_configuration_completionHandler_
        (sample,) = _answer(partial(capture, content, _settings(content)[0]))
        with _mapped(CoreMedia.CMSampleBufferGetImageBuffer(sample)) as rows:
            return rows.copy()


def ask_for_permission() -> None:
    """Asking what can be shared puts a program in System Settings' list more surely than Quartz's request does."""
    Kit.SCShareableContent.getShareableContentWithCompletionHandler_(lambda content, error: None)


def _boxes_of(rectangles: Any) -> list[Box]:
    """Empty unless all are finite dictionaries. They are known to be, but the form is not promised."""
    with suppress(TypeError, KeyError, ValueError, OverflowError):
        places = ([each[key] for key in ("X", "Y", "Width", "Height")] for each in rectangles)
        return [Box.covering(x, y, x + width, y + height) for x, y, width, height in places]
    return []


def _shareable() -> Any:
    get = Kit.SCShareableContent.getShareableContentExcludingDesktopWindows_onScreenWindowsOnly_completionHandler_
    return _answer(partial(get, True, False))[0]


def _display_filter(display_id: int, processes: frozenset[int]) -> tuple[Any, frozenset[int]]:
    """With those of the processes that it leaves out."""
    shareable = _shareable()
    programs = [each for each in shareable.applications() if each.processID() in processes]
    for display in shareable.displays():
        if display.displayID() == display_id:
            make = Kit.SCContentFilter.alloc().initWithDisplay_excludingApplications_exceptingWindows_
            return make(display, programs, []), frozenset(each.processID() for each in programs)
    raise SourceUnavailable("macOS does not offer that screen. Wake it, or plug it in.")


def _window_filter(handle: int) -> Any:
    Quartz.CGMainDisplayID()  # Until something has connected to the window server, making this filter aborts.
    for window in _shareable().windows():
        if window.windowID() == handle:
            return Kit.SCContentFilter.alloc().initWithDesktopIndependentWindow_(window)
    raise SourceUnavailable("macOS does not offer that window. Open or restore it.")


def _settings(content: Any) -> tuple[Any, Size]:
    _, points = content.contentRect()
    size = Size(*(round(side * content.pointPixelScale()) for side in points)).checked()
    settings = Kit.SCStreamConfiguration.alloc().init()
    settings.setWidth_(size.width)
    settings.setHeight_(size.height)
    settings.setPixelFormat_(Quartz.kCVPixelFormatType_32BGRA)
    settings.setColorSpaceName_(Quartz.kCGColorSpaceSRGB)
    settings.setShowsCursor_(False)
    settings.setIgnoreShadowsSingleWindow_(True)
    settings.setIgnoreGlobalClipSingleWindow_(True)  # Or the part beyond the screen's edge is missing.
    return settings, size


def _answer(call: Callable[[Callable[..., None]], None]) -> list[Any]:
    """What the call gives its completion handler, less the error that comes last."""
    answers = queue.SimpleQueue[tuple[Any, ...]]()
    call(lambda *answer: answers.put(answer))
    try:
        *results, error = answers.get(timeout=ANSWER_SECONDS)
    except queue.Empty:
        raise StreamRefused(f"ScreenCaptureKit did not answer in {ANSWER_SECONDS:g} s") from None
    if error:
        raise _failure(error)
    return results


def _failure(error: Any) -> SourceUnavailable | StreamRefused:
    match error.code():
        case Kit.SCStreamErrorUserStopped:
            return SourceDeclined("Sharing was stopped in macOS's menu bar. Record again to go on.")
        case Kit.SCStreamErrorUserDeclined:
            return SourceUnavailable(screen_refusal())
        case Kit.SCStreamErrorNoCaptureSource | Kit.SCStreamErrorSystemStoppedStream:
            return SourceUnavailable("macOS has ended the capture, as it does when a screen sleeps or a window closes.")
    return StreamRefused(f"ScreenCaptureKit failed with error {error.code()}")


@contextmanager
def _mapped(buffer: Any) -> Iterator[Pixels]:
    if buffer is None or Quartz.CVPixelBufferLockBaseAddress(buffer, Quartz.kCVPixelBufferLock_ReadOnly):
        raise StreamRefused("ScreenCaptureKit's picture cannot be read")
    try:
        height, row_bytes = Quartz.CVPixelBufferGetHeight(buffer), Quartz.CVPixelBufferGetBytesPerRow(buffer)
        memory = Quartz.CVPixelBufferGetBaseAddress(buffer).as_buffer(height * row_bytes)
        shape = (height, Quartz.CVPixelBufferGetWidth(buffer), 4)
        yield np.ndarray(shape, np.uint8, memory, strides=(row_bytes, 4, 1))
    finally:
        Quartz.CVPixelBufferUnlockBaseAddress(buffer, Quartz.kCVPixelBufferLock_ReadOnly)
