"""The macOS and Windows back ends, and their stand-ins, against PyObjC's metadata and mingw-w64's Windows headers."""

import ast
import ctypes
import re
import subprocess
import uuid
from pathlib import Path

import pytest

from oriel.capture.win32 import com
from tests.support import macos
from tests.support.rigs import need

ROOT = Path(__file__).parents[3]
PYOBJC = ROOT / ".interop" / "systems" / "pyobjc"
HEADERS = Path("/usr/share/mingw-w64/include")
MAC_CODE = [*(ROOT / "oriel/capture/macos").glob("*.py"), ROOT / "oriel/capture/lock.py"]
# PyObjC lists only what the runtime cannot describe by itself. These are as Apple's documentation has them.
UNLISTED = {
    *("NSObject", "SCScreenshotManager", "setWidth_", "setHeight_", "setPixelFormat_", "setColorSpaceName_"),
    "setQueueDepth_",
}


def metadata(framework):
    return "".join(path.read_text() for path in (PYOBJC / framework).rglob("*.py"))


def attributes():
    trees = (ast.parse(path.read_text()) for path in MAC_CODE)
    return [node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Attribute | ast.FunctionDef)]


@pytest.mark.parametrize(
    ("alias", "framework"),
    [("Quartz", "Quartz"), ("CoreMedia", "CoreMedia"), ("Kit", "ScreenCaptureKit"), ("objc", "objc")],
)
def test_pyobjc_has_every_name_that_is_used_and_the_stand_in_has_its_values(alias, framework):
    listed = metadata(framework)
    used = {node.attr for node in attributes() if getattr(getattr(node, "value", None), "id", None) == alias}
    assert used
    assert {name for name in used - UNLISTED if not re.search(rf"\b{name}\b", listed)} == set()
    assert used == set(vars(macos.Mac().modules()[framework]))
    for name, value in macos.CONSTANTS.get(framework, {}).items():
        assert re.search(rf"\${name}@{value}\$|\b{name}\"?(:| =) {value}\b", listed), name


def test_pyobjc_has_every_selector_that_takes_arguments():
    names = {getattr(node, "attr", None) or node.name for node in attributes()}
    selectors = {name for name in names if re.fullmatch(r"[a-z]\w*_", name)}
    listed = metadata("ScreenCaptureKit")
    assert len(selectors) > len(UNLISTED)
    assert {name for name in selectors - UNLISTED if f'b"{name.replace("_", ":")}"' not in listed} == set()


def numbers_of_user32():
    text = (ROOT / "oriel/capture/win32/desktop.py").read_text()
    lines = re.findall(r"(?m)^(_(?:GA|GWL|WS|DWMWA|PROCESS|PW|SRCCOPY|SM|MONITORINFOF).*) = ([^#\n]*)", text)
    assert lines
    return [pair for names, values in lines for pair in zip(names.split(", "), values.split(","), strict=True)]


def test_the_windows_headers_agree_with_every_slot_structure_and_constant(tmp_path):
    """By a compiler for Windows."""
    claims = [
        f"(unsigned){name} == {value}u" for name, value in vars(com).items() if name.isupper() and type(value) is int
    ]
    for interface, methods in com.METHODS.items():
        claims += [f"offsetof({interface}Vtbl, {name}) == 8 * {slot}" for name, (slot, *_) in methods.items()]
    for name, kind in vars(com).items():
        if isinstance(kind, type) and ctypes.Structure in kind.__bases__:
            claims.append(f"sizeof({name}) == {ctypes.sizeof(kind)}")
            claims += [f"offsetof({name}, {field}) == {getattr(kind, field).offset}" for field, _ in kind._fields_]
    claims += [f"{name[1:]} == {value}" for name, value in numbers_of_user32()]
    includes = "".join(f"#include <{name}.h>\n" for name in ("stddef", "windows", "dwmapi", "dxgi1_5", "d3d11"))
    (source := tmp_path / "claims.c").write_text(includes + "".join(f'_Static_assert({c}, "");\n' for c in claims))
    command = [need("x86_64-w64-mingw32-gcc"), "-fsyntax-only", "-D_WIN32_WINNT=0x0A00", source]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr


def test_the_windows_headers_agree_with_every_interface_id_and_count_of_arguments():
    text = "".join(
        path.read_text() for pattern in ("dxgi*.h", "d3d11.h", "unknwnbase.h") for path in HEADERS.glob(pattern)
    )
    for interface, iid in com.IIDS.items():
        assert re.search(rf'MIDL_INTERFACE\("{uuid.UUID(bytes_le=iid)}"\)\s+{interface} ', text)
    for interface, methods in com.METHODS.items():
        for name, (_, result, *arguments) in methods.items():
            kind, listed = re.search(
                rf"(\w+) \(STDMETHODCALLTYPE \*{name}\)\(\s+{interface} \*This([^;]*);", text
            ).groups()
            assert (kind == "HRESULT", listed.count(",")) == (result is not None, len(arguments)), name
