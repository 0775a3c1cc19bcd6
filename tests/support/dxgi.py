"""A stand-in for DXGI and Direct3D 11: real tables of function pointers, over a desktop that a test draws on.

It is laid out by oriel/capture/win32/com.py, which tests/interop/systems/test_names.py checks against the headers.
"""

import ctypes
from ctypes import addressof, c_int32, c_uint32, c_void_p
from types import SimpleNamespace

import numpy as np

from oriel.base.geometry import Box
from oriel.capture.win32 import com

NAME = "\\\\.\\DISPLAY2".encode("utf-16-le")
UNSUPPORTED = 0x887A0004
PADDING = 5


def _address(pointer):
    return pointer if isinstance(pointer, int) else addressof(pointer._obj)


class Dxgi:
    """Two adapters, of which the second has the monitor at `box`. `texture` is the desktop as the monitor scans it."""

    def __init__(self, box: Box, texture: np.ndarray, rotation: int = 1):
        self.box, self.texture, self.rotation = box, texture, rotation
        self.white, self.refusals = 1000, {}
        self.frames = []
        """What each acquisition gives: an error, or its present time, its moves and its dirty rectangles."""
        self.references = self.mapped = self.acquired = 0
        self._kept = []

    def present(self, *dirty, moves=(), time=1):
        self.frames.append((time, moves, dirty))

    def load(self, library):
        return {
            "dxgi": SimpleNamespace(CreateDXGIFactory1=self._factory),
            "d3d11": SimpleNamespace(D3D11CreateDevice=self._device),
            "user32": SimpleNamespace(
                GetDisplayConfigBufferSizes=self._count_paths,
                QueryDisplayConfig=self._paths,
                DisplayConfigGetDeviceInfo=self._device_info,
            ),
        }[library]

    def give(self, answer, interface, **methods):
        """Fill in `answer` with a new object."""

        def release():
            self.references -= 1

        def entry(name, method):
            _, result, *kinds = known[name]
            return ctypes.CFUNCTYPE(result, c_void_p, *kinds)(
                lambda this, *arguments: self.refusals.get(name) or method(*arguments) or (0 if result else None)
            )

        known, table = com.METHODS["IUnknown"] | com.METHODS[interface], (c_void_p * 64)()
        for name, method in (methods | {"Release": release}).items():
            self._kept.append(function := entry(name, method))
            table[known[name][0]] = ctypes.cast(function, c_void_p)
        self._kept += [table, instance := c_void_p(addressof(table))]
        self.references += 1
        c_void_p.from_address(_address(answer)).value = addressof(instance)

    def _factory(self, iid, answer):
        def adapter(number, answer):
            def output(index, answer):
                return com.DXGI_ERROR_NOT_FOUND if index else self._output(answer, self.box.moved(9 - 9 * number, 0))

            return com.DXGI_ERROR_NOT_FOUND if number > 1 else self.give(answer, "IDXGIAdapter1", EnumOutputs=output)

        return self.give(answer, "IDXGIFactory1", EnumAdapters1=adapter)

    def _output(self, answer, box):
        def describe(address):
            description = com.DXGI_OUTPUT_DESC.from_address(address)
            ctypes.memmove(description.DeviceName, NAME, len(NAME))
            description.DesktopCoordinates[:] = box
            description.AttachedToDesktop, description.Rotation = 1, self.rotation

        def duplicate(device, flags, count, formats, answer):
            assert self.format() in (c_uint32 * count).from_address(formats)
            self.duplication(answer)

        def newer(iid, answer):
            older = {"DuplicateOutput": lambda device, answer: self.duplication(answer)}
            self.give(answer, "IDXGIOutput5", DuplicateOutput1=duplicate, **older)

        self.give(answer, "IDXGIOutput", GetDesc=describe, QueryInterface=newer)

    def duplication(self, answer):
        lists = {}

        def acquire(wait_ms, address, answer):
            frame = self.frames.pop(0) if self.frames else com.DXGI_ERROR_WAIT_TIMEOUT
            if isinstance(frame, int):
                return frame
            info = com.DXGI_OUTDUPL_FRAME_INFO.from_address(address)
            info.LastPresentTime, moves, dirty = frame
            lists["moves"], lists["dirty"] = [n for box in moves for n in (-7, -7, *box)], [*sum(dirty, ())]
            info.TotalMetadataBufferSize = 4 * (len(lists["moves"]) + len(lists["dirty"]))
            self.acquired += 1
            return self.give(answer, "IDXGIResource", QueryInterface=lambda iid, answer: self.frame_texture(answer))

        def listing(name):
            def fill(size, address, used):
                assert size >= 4 * len(lists[name])
                (c_int32 * len(lists[name])).from_address(address)[:] = lists[name]
                c_uint32.from_address(used).value = 4 * len(lists[name])

            return fill

        def release():
            self.acquired -= 1

        rectangles = {"GetFrameMoveRects": listing("moves"), "GetFrameDirtyRects": listing("dirty")}
        self.give(answer, "IDXGIOutputDuplication", AcquireNextFrame=acquire, ReleaseFrame=release, **rectangles)

    def frame_texture(self, answer):
        def describe(address):
            description = com.D3D11_TEXTURE2D_DESC.from_address(address)
            description.Height, description.Width, _ = self.texture.shape
            description.Format, description.BindFlags = self.format(), 32

        self.give(answer, "ID3D11Texture2D", GetDesc=describe)

    def format(self):
        return com.DXGI_FORMAT_B8G8R8A8_UNORM if self.texture.itemsize == 1 else com.DXGI_FORMAT_R16G16B16A16_FLOAT

    def _device(self, adapter, kind, software, flags, levels, count, version, device, level, context):
        def create(address, data, answer):
            wanted = com.D3D11_TEXTURE2D_DESC.from_address(address)
            assert (wanted.Usage, wanted.BindFlags) == (com.D3D11_USAGE_STAGING, 0)
            self.give(answer, "ID3D11Texture2D")

        def copy(to, source):
            assert self.acquired
            self._staged = np.pad(self.texture, ((0, 0), (0, PADDING), (0, 0))).copy()

        def map_(texture, part, how, flags, address):
            mapped = com.D3D11_MAPPED_SUBRESOURCE.from_address(address)
            mapped.pData, mapped.RowPitch = self._staged.ctypes.data, self._staged.strides[0]
            self.mapped += 1

        def unmap(texture, part):
            self.mapped -= 1

        self.give(device, "ID3D11Device", CreateTexture2D=create)
        self.give(context, "ID3D11DeviceContext", CopyResource=copy, Map=map_, Unmap=unmap)

    def _count_paths(self, flags, paths, modes):
        paths._obj.value = modes._obj.value = 2

    def _paths(self, flags, path_count, paths, mode_count, modes, topology):
        for number, path in enumerate(paths):
            path.sourceInfo[2], path.targetInfo[2] = number, 40 + number

    def _device_info(self, pointer):
        question, size, _, _, number = (answer := pointer._obj).header
        assert size == ctypes.sizeof(answer)
        if question == com.DISPLAYCONFIG_DEVICE_INFO_GET_SDR_WHITE_LEVEL:
            answer.SDRWhiteLevel = self.white if number == 41 else 9000
        elif number == 1:
            ctypes.memmove(answer.viewGdiDeviceName, NAME, len(NAME))
