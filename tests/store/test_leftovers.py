"""Files that the system will not delete, and a killed recorder's last frame. Wine runs these too, for real."""

import subprocess
import sys
from pathlib import Path

import pytest

from oriel import Recorder
from oriel.cli import main
from oriel.store.files import fleeting_file, open_fleeting
from tests.support import rigs
from tests.support.helpers import number_in, numbered


@pytest.fixture
def segment(home, monkeypatch):
    monkeypatch.setattr("oriel.store.maintenance.leftovers.PATIENCE_SECONDS", 0)
    with Recorder(home=home) as recorder:
        for number in range(3):
            recorder.push("game", numbered(number), at=number)
    return next(home.rglob("*.nut"))


@pytest.fixture
def hold():
    """Holds a file open as a program on Windows does, until what it returns is called."""
    patch = pytest.MonkeyPatch()

    def really(held, *, writable):
        import _winapi

        sharing = 3 if writable else 1
        handle = _winapi.CreateFile(str(held), _winapi.GENERIC_READ, sharing, 0, _winapi.OPEN_EXISTING, 0, 0)
        return lambda: _winapi.CloseHandle(handle)

    def as_if(held, *, writable):
        def refuse(owner, name, is_refused):
            def guarded(path, *arguments, **options):
                if Path(path).name == held.name and is_refused(*arguments):
                    raise PermissionError(13, "It is being used by another process", str(path))
                return real(path, *arguments, **options)

            real = getattr(owner, name)
            patch.setattr(owner, name, guarded)

        refuse(sys.modules["os"], "unlink", lambda: True)
        refuse(Path, "open", lambda mode="r", *_: not writable and "+" in mode)
        return patch.undo

    yield really if sys.platform == "win32" else as_if
    patch.undo()


def forget(home, capsys, *words):
    code = main(["forget", "--home", str(home), "--yes", *words])
    output = "".join(capsys.readouterr())
    assert ("Forgotten" in output or "nothing to forget" in output) == (code == 0), output
    return output


@pytest.mark.parametrize("indexed", [True, False])
@pytest.mark.parametrize(("writable", "words"), [(True, "an empty file stays"), (False, "is still in")])
def test_forget_names_a_file_that_stays_and_finishes_once_it_is_closed(
    home, segment, hold, capsys, indexed, writable, words
):
    if not indexed:
        (folder := segment.parent.with_name("9")).mkdir()
        (segment := folder / "stray.bin").write_bytes(b"footage")
    release = hold(segment, writable=writable)
    for _ in range(2):
        output = forget(home, capsys, "--all")
        assert (words in output, str(segment) in output, not segment.stat().st_size) == (True, True, writable)
    assert main(["frame", "--session", "1", "--at", "1", "--home", str(home)]) == 1
    assert main(["sessions", "--home", str(home)]) == 0
    release()
    forget(home, capsys, "--all")
    assert not segment.parent.exists()


def test_a_part_is_not_forgotten_by_halves_while_its_file_cannot_be_changed(home, segment, hold, capsys, eyes):
    release = hold(segment, writable=False)
    assert "Nothing was removed" in forget(home, capsys, "--session", "1", "--from", "2")
    assert number_in(eyes.frame(at=2)) == 2
    release()
    size = segment.stat().st_size
    assert "Forgotten" in forget(home, capsys, "--session", "1", "--from", "2")
    assert (number_in(eyes.frame()), segment.stat().st_size < size) == (1, True)


def test_forget_takes_frames_that_were_left_behind_but_not_a_live_one(home, segment, recorder, capsys):
    recorder.push("live", numbered(1))
    live = [*(home / "newest").glob("*")]
    for stray in (home / "newest" / "1", home / "trial" / "footage" / "1.nut"):
        stray.parent.mkdir(parents=True, exist_ok=True)
        stray.write_bytes(b"pixels")
    forget(home, capsys, "--session", "1")
    assert [*(home / "newest").glob("*"), *(home / "trial").rglob("*.nut")] == live


def test_a_fleeting_file_is_read_by_others_and_goes_however_its_writer_ends(tmp_path):
    with fleeting_file(path := tmp_path / "it's $newest" / "1") as file:
        file.write(b"pixels")
    assert not path.exists()
    script = (
        "import pathlib, sys; from oriel.store.files import fleeting_file\n"
        "file = fleeting_file(pathlib.Path(sys.argv[1])); file.write(b'pixels'); print(flush=True); input()"
    )
    with subprocess.Popen(
        [sys.executable, "-c", script, path], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as writer:
        rigs.next_line(writer)
        with open_fleeting(str(path)) as file:
            assert file.read() == b"pixels"
        writer.kill()
    rigs.eventually(lambda: not path.exists())
