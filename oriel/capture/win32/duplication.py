"""DXGI's duplication of one monitor, which tells what has changed, and gives an HDR desktop in linear light."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from ctypes import byref, c_int32, c_uint8, c_uint32, sizeof
from functools import lru_cache
from itertools import count
from typing import Any

import cv2
import numpy as np

from oriel.base.geometry import Box
from oriel.capture.source import SourceUnavailable
from oriel.capture.streamed import StreamRefused
from oriel.capture.win32 import com
from oriel.capture.win32.com import Com, ComError
from oriel.change.damage import Damage, bands, gathered
from oriel.picture.planes import Pixels

NO_SCREEN = "Windows refused to show the screen, as it does while locked or asking for consent. Unlock it."
_PASSING = (
    *(com.E_ACCESSDENIED, com.DXGI_ERROR_ACCESS_LOST, com.DXGI_ERROR_DEVICE_REMOVED),
    *(com.DXGI_ERROR_MODE_CHANGE_IN_PROGRESS, com.DXGI_ERROR_SESSION_DISCONNECTED),
)
_FORMATS = (com.DXGI_FORMAT_R16G16B16A16_FLOAT, com.DXGI_FORMAT_B8G8R8A8_UNORM)
_PLAIN_WHITE = 1000  # White levels are in thousandths of the desktop's 1.0, which is 80 nits.
_FIRST_FRAME_MS = 250


class Duplication:
    """The `Stream` of Windows. `load` loads a system library by name."""

    left_out = frozenset[int]()

    def __init__(self, box: Box, load: Callable[[str], Any]) -> None:
        self.size = box.size.checked()
        self._user32 = load("user32")
        self._staging: Com | None = None
        self._texture = com.D3D11_TEXTURE2D_DESC()
        self._white, self._wait_ms = _PLAIN_WHITE, _FIRST_FRAME_MS
        with _failures_named(), ExitStack() as held:
            adapter, output, self._monitor = _output_at(box, load("dxgi"), held)
            self._device = held.enter_context(Com("ID3D11Device"))
            self._context = held.enter_context(Com("ID3D11DeviceContext"))
            # The device has to be on the monitor's own adapter, whose kind is then left unsaid.
            asked = (adapter, 0, None, 0, None, 0, com.D3D11_SDK_VERSION)
            made = load("d3d11").D3D11CreateDevice(*asked, byref(self._device), None, byref(self._context))
            com.check("D3D11CreateDevice", made)
            self._frames = held.enter_context(_duplicate(output, self._device))
            self._held = held.pop_all()
        self._turns = max(0, self._monitor.Rotation - 1)
        """Quarter turns clockwise that make a frame upright."""

    def advance(self) -> Damage | None:
        info = com.DXGI_OUTDUPL_FRAME_INFO()
        dirty: Damage = ()
        wait_ms, self._wait_ms = self._wait_ms, 0
        with _failures_named():
            if resource := self._acquire(wait_ms, info):
                try:
                    with resource:
                        if info.LastPresentTime:  # Otherwise only the pointer has moved, and a first frame is black.
                            self._keep(resource)
                            dirty = self._dirty(info.TotalMetadataBufferSize)
                finally:
                    self._frames.call("ReleaseFrame")
        if dirty and self._is_linear:
            white = _white_level(self._user32, bytes(self._monitor.DeviceName))
            if white and white != self._white:
                self._white, dirty = white, (self.size.box,)
        return dirty if self._staging else None

    def copy(self, boxes: Damage, into: Pixels) -> None:
        mapped, texture = com.D3D11_MAPPED_SUBRESOURCE(), self._texture
        with _failures_named():
            self._context.call("Map", self._staging, 0, com.D3D11_MAP_READ, 0, byref(mapped))
        try:
            memory = (c_uint8 * (mapped.RowPitch * texture.Height)).from_address(mapped.pData)
            kind = np.dtype(np.uint16 if self._is_linear else np.uint8)
            strides = (mapped.RowPitch, 4 * kind.itemsize, kind.itemsize)
            rows = np.rot90(np.ndarray((texture.Height, texture.Width, 4), kind, memory, 0, strides), -self._turns)
            if rows.shape != into.shape:
                raise StreamRefused("DXGI's picture is not the size of the screen")
            for box in boxes:
                if self._is_linear:
                    _tone_map(rows[box.slices], into[box.slices], self._white)
                else:
                    into[box.slices] = rows[box.slices]
        finally:
            self._context.call("Unmap", self._staging, 0)

    def leave_out(self, processes: frozenset[int]) -> None:
        """Windows cannot leave out another program's windows."""

    def close(self) -> None:
        self._held.close()

    @property
    def _is_linear(self) -> bool:
        return bool(self._texture.Format == com.DXGI_FORMAT_R16G16B16A16_FLOAT)

    def _acquire(self, wait_ms: int, info: com.DXGI_OUTDUPL_FRAME_INFO) -> Com | None:
        try:
            return self._frames.get("IDXGIResource", "AcquireNextFrame", wait_ms, byref(info))
        except ComError as error:
            if error.code != com.DXGI_ERROR_WAIT_TIMEOUT:
                raise
        return None

    def _keep(self, resource: Com) -> None:
        """In a texture that the processor can read, and that outlasts the frame."""
        texture = com.D3D11_TEXTURE2D_DESC()
        with resource.query("ID3D11Texture2D") as frame:
            frame.call("GetDesc", byref(texture))
            texture.Usage, texture.CPUAccessFlags = com.D3D11_USAGE_STAGING, com.D3D11_CPU_ACCESS_READ
            texture.BindFlags = texture.MiscFlags = 0
            if not self._staging:
                made = self._device.get("ID3D11Texture2D", "CreateTexture2D", byref(texture), None)
                self._staging, self._texture = self._held.enter_context(made), texture
            elif bytes(texture) != bytes(self._texture):  # The copy would silently do nothing.
                raise SourceUnavailable("The screen has changed its size or its colours.")
            self._context.call("CopyResource", self._staging, frame)

    def _dirty(self, most_bytes: int) -> Damage:
        """What was drawn on, and where anything was moved to."""
        if not most_bytes:
            return (self.size.box,)
        words, used = (c_int32 * (most_bytes // 4))(), c_uint32()
        boxes: list[Box] = []
        for method, length in (("GetFrameMoveRects", 6), ("GetFrameDirtyRects", 4)):
            self._frames.call(method, sizeof(words), words, byref(used))
            boxes += (Box(*words[end - 4 : end]) for end in range(length, used.value // 4 + 1, length))
        return tuple(map(self._upright, gathered(boxes)))

    def _upright(self, box: Box) -> Box:
        width, height = self._texture.Width, self._texture.Height
        for _ in range(self._turns):
            box, width, height = Box(height - box.y1, box.x0, height - box.y0, box.x1), height, width
        return box


@contextmanager
def _failures_named() -> Iterator[None]:
    try:
        yield
    except ComError as error:
        raise SourceUnavailable(NO_SCREEN) if error.code in _PASSING else StreamRefused(str(error)) from None


def _output_at(box: Box, dxgi: Any, held: ExitStack) -> tuple[Com, Com, com.DXGI_OUTPUT_DESC]:
    factory = held.enter_context(Com("IDXGIFactory1"))
    com.check("CreateDXGIFactory1", dxgi.CreateDXGIFactory1(com.IIDS["IDXGIFactory1"], byref(factory)))
    for adapter in _each(factory, "IDXGIAdapter1", "EnumAdapters1", held):
        for output in _each(adapter, "IDXGIOutput", "EnumOutputs", held):
            output.call("GetDesc", byref(monitor := com.DXGI_OUTPUT_DESC()))
            if monitor.AttachedToDesktop and Box(*monitor.DesktopCoordinates) == box:
                return adapter, held.enter_context(output.query("IDXGIOutput5")), monitor
    raise StreamRefused("DXGI does not list that monitor")


def _each(parent: Com, interface: str, method: str, held: ExitStack) -> Iterator[Com]:
    try:
        for number in count():
            yield held.enter_context(parent.get(interface, method, number))
    except ComError as error:
        if error.code != com.DXGI_ERROR_NOT_FOUND:
            raise


def _duplicate(output: Com, device: Com) -> Com:
    formats = (c_uint32 * len(_FORMATS))(*_FORMATS)
    try:
        return output.get("IDXGIOutputDuplication", "DuplicateOutput1", device, 0, len(formats), formats)
    except ComError as error:
        if error.code in _PASSING:
            raise
    # The newer call is refused inside a program that has chosen to be scaled. This one gives only 8 bits.
    return output.get("IDXGIOutputDuplication", "DuplicateOutput", device)


def _white_level(user32: Any, monitor_name: bytes) -> int:
    """How bright the user has set the white of ordinary windows; 0 if Windows does not say just now."""
    path_count, mode_count = c_uint32(), c_uint32()
    user32.GetDisplayConfigBufferSizes(com.QDC_ONLY_ACTIVE_PATHS, byref(path_count), byref(mode_count))
    paths = (com.DISPLAYCONFIG_PATH_INFO * path_count.value)()
    modes = (com.DISPLAYCONFIG_MODE_INFO * mode_count.value)()
    user32.QueryDisplayConfig(com.QDC_ONLY_ACTIVE_PATHS, byref(path_count), paths, byref(mode_count), modes, None)

    def ask(answer: Any, question: int, end: Any) -> None:
        answer.header[:] = (question, sizeof(answer), *end[:3])
        user32.DisplayConfigGetDeviceInfo(byref(answer))  # If it fails, the answer stays zero.

    for path in paths[: path_count.value]:
        name, level = com.DISPLAYCONFIG_SOURCE_DEVICE_NAME(), com.DISPLAYCONFIG_SDR_WHITE_LEVEL()
        ask(name, com.DISPLAYCONFIG_DEVICE_INFO_GET_SOURCE_NAME, path.sourceInfo)
        if _text(bytes(name.viewGdiDeviceName)) == _text(monitor_name):
            ask(level, com.DISPLAYCONFIG_DEVICE_INFO_GET_SDR_WHITE_LEVEL, path.targetInfo)
            return int(level.SDRWhiteLevel)
    return 0


def _text(wide: bytes) -> str:
    return wide.decode("utf-16-le", errors="replace").partition("\0")[0]


def _tone_map(linear_rgba: Any, bgra: Pixels, white: int) -> None:
    """Ordinary windows get back their exact colours. What is brighter than their white is clipped."""
    for band in bands(Box(0, 0, bgra.shape[1], bgra.shape[0])):
        rgba = _srgb_by_half(white).take(linear_rgba[band.slices], mode="wrap")  # The mode that checks least.
        rgba[..., 3] = 255
        bgra[band.slices] = cv2.cvtColor(rgba, cv2.COLOR_RGBA2BGRA)


@lru_cache(maxsize=4)
def _srgb_by_half(white: int) -> Pixels:
    """The sRGB level for the bits of every 16-bit float."""
    halves = np.nan_to_num(np.arange(1 << 16, dtype=np.uint16).view(np.float16)).astype(np.float64)
    light = np.clip(halves * _PLAIN_WHITE / white, 0, 1)
    levels = np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    return np.asarray(np.rint(255 * levels), np.uint8)
