"""The few COM interfaces, structures and constants of DXGI and Direct3D 11 that duplication needs.

The names are those of the system's headers. Types have fixed widths, and 64-bit Windows has one calling convention,
so this loads anywhere.
"""

import ctypes
import uuid
from ctypes import Structure, byref, c_int32, c_int64, c_uint16, c_uint32, c_void_p
from typing import Any

E_ACCESSDENIED = 0x80070005
DXGI_ERROR_NOT_FOUND, DXGI_ERROR_DEVICE_REMOVED = 0x887A0002, 0x887A0005
DXGI_ERROR_MODE_CHANGE_IN_PROGRESS, DXGI_ERROR_ACCESS_LOST = 0x887A0025, 0x887A0026
DXGI_ERROR_WAIT_TIMEOUT, DXGI_ERROR_SESSION_DISCONNECTED = 0x887A0027, 0x887A0028
DXGI_FORMAT_R16G16B16A16_FLOAT, DXGI_FORMAT_B8G8R8A8_UNORM = 10, 87
D3D11_SDK_VERSION, D3D11_USAGE_STAGING, D3D11_CPU_ACCESS_READ, D3D11_MAP_READ = 7, 3, 0x20000, 1
DISPLAYCONFIG_DEVICE_INFO_GET_SOURCE_NAME, DISPLAYCONFIG_DEVICE_INFO_GET_SDR_WHITE_LEVEL = 1, 11
QDC_ONLY_ACTIVE_PATHS = 2

IIDS = {
    "IDXGIFactory1": uuid.UUID("770aae78-f26f-4dba-a829-253c83d1b387").bytes_le,
    "IDXGIOutput5": uuid.UUID("80a07424-ab52-42eb-833c-0c42fd282d98").bytes_le,
    "ID3D11Texture2D": uuid.UUID("6f15aaf2-d208-4e89-9ab4-489535d34f9c").bytes_le,
}

_P, _U, _HRESULT = c_void_p, c_uint32, c_uint32
# Each method's place in its interface's table, its result and its arguments.
METHODS: dict[str, dict[str, tuple[Any, ...]]] = {
    "IUnknown": {"QueryInterface": (0, _HRESULT, _P, _P), "Release": (2, None)},
    "IDXGIFactory1": {"EnumAdapters1": (12, _HRESULT, _U, _P)},
    "IDXGIAdapter1": {"EnumOutputs": (7, _HRESULT, _U, _P)},
    "IDXGIOutput": {"GetDesc": (7, _HRESULT, _P)},
    "IDXGIOutput5": {"DuplicateOutput": (22, _HRESULT, _P, _P), "DuplicateOutput1": (26, _HRESULT, _P, _U, _U, _P, _P)},
    "IDXGIOutputDuplication": {
        "AcquireNextFrame": (8, _HRESULT, _U, _P, _P),
        "GetFrameDirtyRects": (9, _HRESULT, _U, _P, _P),
        "GetFrameMoveRects": (10, _HRESULT, _U, _P, _P),
        "ReleaseFrame": (14, _HRESULT),
    },
    "IDXGIResource": {},
    "ID3D11Texture2D": {"GetDesc": (10, None, _P)},
    "ID3D11Device": {"CreateTexture2D": (5, _HRESULT, _P, _P, _P)},
    "ID3D11DeviceContext": {
        "Map": (14, _HRESULT, _P, _U, _U, _U, _P),
        "Unmap": (15, None, _P, _U),
        "CopyResource": (47, None, _P, _P),
    },
}


def _fields(kind: Any, names: str) -> list[tuple[str, Any]]:
    return [(name, kind) for name in names.split()]


class DXGI_OUTPUT_DESC(Structure):
    _fields_ = (
        ("DeviceName", c_uint16 * 32),
        ("DesktopCoordinates", c_int32 * 4),
        *_fields(c_uint32, "AttachedToDesktop Rotation"),
        ("Monitor", c_void_p),
    )


class DXGI_OUTDUPL_FRAME_INFO(Structure):
    _fields_ = (
        *_fields(c_int64, "LastPresentTime LastMouseUpdateTime"),
        *_fields(c_uint32, "AccumulatedFrames RectsCoalesced ProtectedContentMaskedOut"),
        ("PointerPosition", c_int32 * 3),
        *_fields(c_uint32, "TotalMetadataBufferSize PointerShapeBufferSize"),
    )


class D3D11_TEXTURE2D_DESC(Structure):
    _fields_ = (
        *_fields(c_uint32, "Width Height MipLevels ArraySize Format"),
        ("SampleDesc", c_uint32 * 2),
        *_fields(c_uint32, "Usage BindFlags CPUAccessFlags MiscFlags"),
    )


class D3D11_MAPPED_SUBRESOURCE(Structure):
    _fields_ = (("pData", c_void_p), *_fields(c_uint32, "RowPitch DepthPitch"))


class DISPLAYCONFIG_PATH_INFO(Structure):
    """Each of its two ends begins with an adapter's id, in two words, and its own."""

    _fields_ = (("sourceInfo", c_uint32 * 5), ("targetInfo", c_uint32 * 12), ("flags", c_uint32))


class DISPLAYCONFIG_MODE_INFO(Structure):
    _fields_ = (("infoType", c_int64 * 8),)  # Only its size matters.


class DISPLAYCONFIG_SOURCE_DEVICE_NAME(Structure):
    _fields_ = (("header", c_uint32 * 5), ("viewGdiDeviceName", c_uint16 * 32))


class DISPLAYCONFIG_SDR_WHITE_LEVEL(Structure):
    _fields_ = (("header", c_uint32 * 5), ("SDRWhiteLevel", c_uint32))


class ComError(Exception):
    """A call that failed, with its HRESULT."""

    def __init__(self, call: str, code: int) -> None:
        super().__init__(f"{call} failed with 0x{code:08X}")
        self.code = code


def check(call: str, result: int | None) -> None:
    if result and result & 0x80000000:
        raise ComError(call, result & 0xFFFFFFFF)


class Com(c_void_p):
    """A pointer to an interface, which a call fills in. Leaving its `with` block releases it."""

    def __init__(self, interface: str) -> None:
        super().__init__()
        self._methods = METHODS["IUnknown"] | METHODS[interface]

    def call(self, name: str, *arguments: object) -> None:
        slot, result, *kinds = self._methods[name]
        table = ctypes.POINTER(c_void_p).from_address(self.value or 0)
        check(name, ctypes.CFUNCTYPE(result, c_void_p, *kinds)(table[slot])(self, *arguments))

    def get(self, interface: str, name: str, *arguments: object) -> "Com":
        """For a method whose last argument takes the answer."""
        answer = Com(interface)
        self.call(name, *arguments, byref(answer))
        return answer

    def query(self, interface: str) -> "Com":
        return self.get(interface, "QueryInterface", IIDS[interface])

    def __enter__(self) -> "Com":
        return self

    def __exit__(self, *exception: object) -> None:
        if self.value:
            self.call("Release")
            self.value = None
