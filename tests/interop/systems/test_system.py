"""Oriel on the system that runs this: under Wine for `make systems`, and on macOS and Windows in the workflow."""

import ctypes
import subprocess
import sys
from contextlib import ExitStack, closing, suppress

import numpy as np
import psutil
import pytest

from oriel import OrielError, Recorder
from oriel.base.geometry import Box
from oriel.capture.backends import survey_desktop
from oriel.capture.lock import ScreenLock
from oriel.capture.streamed import StreamCopy
from oriel.capture.win32 import com, duplication
from oriel.cli import main
from oriel.store import locks
from tests.support import rigs
from tests.support.dxgi import Dxgi
from tests.support.helpers import mounted, number_in, numbered, pixels, recording, writers

pytestmark = pytest.mark.skipif(sys.platform not in ("darwin", "win32"), reason="for macOS, Windows and Wine")
on_windows = pytest.mark.skipif(sys.platform != "win32", reason="for Windows and Wine")

WINDOWS = """
import tkinter
bank = tkinter.Tk()
lawn = tkinter.Toplevel()
for window, title, colour, x in (bank, "My Bank", "#e02030", 340), (lawn, "Lawn", "#20c040", 40):
    window.title(title), window.configure(background=colour), window.geometry(f"240x200+{x}+100")
    window.attributes("-topmost", sys.platform == "win32"), window.update()
lawn.lift(), lawn.focus_force(), lawn.update()
lawn.event_generate("<Motion>", warp=True, x=100, y=100), lawn.update()
print(flush=True)
bank.mainloop()
"""


def python(script, *arguments):
    command = [sys.executable, "-c", f"import sys\n{script}", *map(str, arguments)]
    child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert rigs.next_line(child)
    return child


def kill(child):
    """A virtual environment's python.exe is only the parent of the real one."""
    for process in (*psutil.Process(child.pid).children(recursive=True), psutil.Process(child.pid)):
        with suppress(psutil.NoSuchProcess):
            process.kill()
    child.wait(rigs.PATIENCE_S)


@pytest.fixture(scope="module")
def windows():
    with python(WINDOWS) as child:
        yield
        kill(child)


def looked(client):
    def attempt():
        with suppress(OrielError):
            return client.call("look")

    return rigs.eventually(attempt)


def share_of(answer, colour):
    return (np.abs(pixels(answer).astype(int) - colour) < 24).all(axis=2).mean()


def test_a_lock_keeps_others_out_until_its_holder_is_killed(tmp_path):
    script = """
import pathlib
from oriel.store import locks
held = locks.hold(pathlib.Path(sys.argv[1], "lock")), locks.want_recording(pathlib.Path(sys.argv[1]))
print(flush=True), input()
"""
    with python(script, tmp_path) as holder:
        assert (locks.is_held(tmp_path / "lock"), locks.try_hold(tmp_path / "lock")) == (True, None)
        locks.want_recording(tmp_path).close()
        assert locks.is_wanted(tmp_path)
        kill(holder)
    rigs.eventually(lambda: not locks.is_held(tmp_path / "lock") and not locks.is_wanted(tmp_path))


def test_a_killed_recorder_leaves_its_footage_and_no_raw_frame(home, eyes):
    with recording(home, "demo") as recorder:
        with pytest.raises(OrielError, match="is being recorded by process"):
            Recorder("demo", home=home)
        look = rigs.eventually(lambda: answer if (answer := eyes.look()).meta["at"] > 1.5 else None)
        assert [path.stat().st_size > 10**6 for path in (home / "newest").iterdir()] == [True]
        kill(recorder)
    rigs.eventually(lambda: not writers(home) and not [*(home / "newest").iterdir()])
    assert eyes.frame(at=look.meta["at"] - 1).jpeg
    assert main(["check", "--home", str(home)]) == 0


def test_a_client_sees_the_screen_with_its_front_window_and_pointer_and_no_excluded_window(home, windows):
    home.mkdir()
    (home / "oriel.toml").write_text("exclude.titles = ['bank']")

    try:
        with mounted(home, "--record") as client:
            answer = looked(client)
            assert (share_of(answer, (32, 192, 64)) > 0.005, share_of(answer, (224, 32, 48)) < 0.001) == (True, True)
            assert answer.meta["window"]["title"] == "Lawn"
            assert answer.meta["window"]["program"].lower().startswith("python")
            assert share_of(client.call("crop", box="window"), (32, 192, 64)) > 0.5
            assert share_of(client.call("crop", box="pointer"), (32, 192, 64)) > 0.1
            assert client.call("replay").meta["session"] == answer.meta["session"]
    finally:
        assert main(["stop", "--home", str(home)]) == 0
    rigs.eventually(lambda: not [*(home / "newest").iterdir()])


def test_footage_that_a_running_server_has_read_can_be_forgotten(home, capsys):
    with Recorder(home=home) as recorder:
        for number in range(3):
            recorder.push("game", numbered(number), at=number)
    with mounted(home) as client:
        assert number_in(client.call("frame", at=1)) == 1
        assert main(["forget", "--all", "--yes", "--home", str(home)]) == 0
        assert ("Forgotten." in capsys.readouterr().out, [*home.rglob("*.nut")]) == (True, [])


def test_when_a_client_ends_its_server_and_the_recorder_another_clients_recording_goes_on(home):
    """On Windows, the SDK's job object kills all that its server has started."""
    home.mkdir()
    (home / "oriel.toml").write_text("decks = ['demo']")
    try:
        with ExitStack() as first:
            session = looked(first.enter_context(mounted(home, "--record"))).meta["session"]
            with mounted(home, "--record") as second:
                rigs.eventually(lambda: locks.is_held(locks.standby_lock(home)))
                first.close()
                ended = looked(second).meta["at"]
                later = rigs.eventually(lambda: look if (look := looked(second)).meta["at"] > ended + 1 else None)
                assert later.meta["session"] == session
    finally:
        assert main(["stop", "--home", str(home)]) == 0


def test_doctor_proves_capture_and_names_no_window(home, windows, capsys):
    assert main(["doctor", "--home", str(home)]) == 0
    report = capsys.readouterr().out
    assert ("read back from the disk" in report, "window:" in report, "Lawn" in report) == (True, True, False)
    with closing(ScreenLock()) as lock:
        assert not lock.check()


def test_a_camera_is_opened_in_another_process(home):
    with pytest.raises(OrielError, match="No camera"):
        Recorder("camera:of no such name", home=home)


@on_windows
@pytest.mark.parametrize("kind", [np.uint8, np.float16])
def test_a_frame_comes_through_the_systems_own_direct3d(monkeypatch, kind):
    """Wine cannot duplicate a desktop, so a texture made here stands for one."""
    box = next(monitor.box for monitor in survey_desktop()[0] if monitor.primary)
    texture = np.zeros((box.size.height, box.size.width, 4), kind)
    texture[10:20, 30:50, 1] = 255 if kind is np.uint8 else 6
    dxgi = Dxgi(box, texture)

    def duplicate(output, device):
        def frame_texture(answer):
            description = com.D3D11_TEXTURE2D_DESC(*box.size, 1, 1, dxgi.format(), (1, 0))
            rows = com.D3D11_MAPPED_SUBRESOURCE(texture.ctypes.data, texture.strides[0])
            device.call("CreateTexture2D", ctypes.byref(description), ctypes.byref(rows), answer)

        dxgi.frame_texture = frame_texture
        dxgi.duplication(ctypes.byref(frames := com.Com("IDXGIOutputDuplication")))
        return frames

    monkeypatch.setattr(duplication, "_duplicate", duplicate)
    dxgi.present(Box(30, 10, 50, 20))
    with closing(duplication.Duplication(box, ctypes.WinDLL)) as stream:
        shown, _ = StreamCopy(stream).refresh()
    assert np.array_equal(shown[..., :3], 255 * (texture[..., :3] > 0))
