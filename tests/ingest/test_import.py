"""An import's life: one session for one content, nothing half-made, and nothing opened but the file."""

import errno
import json
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from oriel import Eyes, OrielError, import_video
from oriel.ingest.importer import import_file, is_import, reindex_import, sweep_imports
from oriel.store.store import Store
from tests.support.clips import H264, copied, counting, ffmpeg
from tests.support.helpers import ORIEL, number_in, oriel
from tests.support.rigs import PATIENCE_S, next_line, web_server

INTERRUPTED = """
import os, sys
from pathlib import Path
from oriel.ingest.importer import import_file
from oriel.store.store import Store

def progress(share):
    if share > float(sys.argv[3]):
        print(flush=True)
        sys.stdin.read()

import_file(Store(Path(sys.argv[1])), Path(sys.argv[2]), progress)
"""


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return counting(tmp_path_factory.mktemp("clips") / "clip.mp4")


def listed(home):
    with Eyes(home) as eyes:
        return eyes.sessions().meta.get("sessions")


def leftovers(home):
    with Store(home) as store:
        rows = [store._index.value(f"SELECT count(*) FROM {table}") for table in ("sessions", "frames", "moments")]
    return [*home.glob("footage/[0-9]*"), *filter(None, rows)]


def halfway(home, clip, share=0.5):
    """An import in another process, which stops at this share until its input is closed."""
    command = [sys.executable, "-c", INTERRUPTED, home, clip, str(share)]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    assert next_line(process)
    return process


def test_the_command_prints_an_entry_for_each_file_and_goes_on_past_a_refusal(tmp_path, home, clip):
    still = counting(tmp_path / "still.png", 1, "")
    done = oriel("import", clip, tmp_path / "absent.mp4", still, "--json", check=False)
    entries = [json.loads(line) for line in done.stdout.splitlines()]
    assert entries == listed(home)[::-1]
    assert [(entry["name"], entry["seconds"], entry["decks"]) for entry in entries] == [
        ("clip.mp4", 2, ["video"]),
        ("still.png", 0.04, ["video"]),
    ]
    assert done.returncode == 1
    assert '"absent.mp4" cannot be read' in done.stderr


def test_only_a_terminal_gets_a_progress_bar_and_the_libraries_for_it(clip):
    imported = oriel("import", clip, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert " rich" not in imported
    assert " pydantic" not in imported
    master, terminal = os.openpty()
    subprocess.run([*ORIEL, "import", clip], stderr=terminal, env=os.environ | {"TERM": "xterm"}, check=True)
    assert b"100%" in os.read(master, 65536)
    os.close(master)
    os.close(terminal)


def test_the_original_is_untouched_and_not_needed_afterwards(tmp_path, home, eyes, clip):
    path = shutil.copy(clip, tmp_path / "own.mp4")
    before = path.stat()
    session = import_video(path)
    assert (path.stat().st_ctime_ns, path.stat().st_mtime_ns) == (before.st_ctime_ns, before.st_mtime_ns)
    path.unlink()
    assert number_in(eyes.frame(session=session, at=1)) == 25
    assert [file.stat().st_mode & 0o777 for file in home.glob("footage/*/*")] == [0o600]


def test_one_content_is_one_session_and_one_byte_makes_another(tmp_path):
    data = bytearray(ffmpeg("-f lavfi -i color=s=640x480:d=1 -c:v rawvideo -f avi -"))
    for name in ("a.avi", "b.avi"):
        (tmp_path / name).write_bytes(data)
    data[len(data) // 2 + 1000] ^= 1
    (tmp_path / "c.avi").write_bytes(data)
    assert [import_video(tmp_path / f"{name}.avi") for name in "abca"] == [1, 1, 2, 1]


def test_two_processes_at_once_make_one_session(home, clip):
    with halfway(home, clip) as first, ThreadPoolExecutor() as pool:
        second = pool.submit(import_video, clip, home)
        with Store(home) as store:
            sweep_imports(store)
        assert not listed(home)
        first.stdin.close()
        assert (second.result(PATIENCE_S), first.wait(PATIENCE_S)) == (1, 0)
    assert len(listed(home)) == 1


@pytest.mark.parametrize(("sign", "share"), [(signal.SIGINT, 0.5), (signal.SIGKILL, 0.001), (signal.SIGKILL, 0.9)])
def test_an_interrupted_import_leaves_nothing(home, clip, sign, share):
    with halfway(home, clip, share) as process:
        process.send_signal(sign)
        process.wait(PATIENCE_S)
    if sign == signal.SIGKILL:
        assert leftovers(home)
        with Store(home) as store:
            sweep_imports(store)
    assert not leftovers(home)
    assert import_video(clip) == 2


def test_a_disk_that_fills_leaves_nothing(home, clip, monkeypatch):
    def full(share):
        if share > 0.5:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with Store(home) as store, pytest.raises(OrielError, match="No space left"):
        import_file(store, clip, full)
    assert not leftovers(home)


def test_a_file_that_would_not_fit_is_refused_before_it_is_copied(home, clip, monkeypatch):
    usage = shutil.disk_usage(clip)._replace(free=50_000_000)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage)
    with pytest.raises(OrielError, match=r"needs [0-9,]+ MB in the store, whose disk has 50 MB free"):
        import_video(clip)
    assert not leftovers(home)


def test_a_file_that_is_still_being_written_is_refused(tmp_path, home, clip):
    path = copied(clip, tmp_path / "growing.ts")
    with Store(home) as store, pytest.raises(OrielError, match="changed while it was read"):
        import_file(store, path, lambda share: os.truncate(path, path.stat().st_size + 1))
    assert not leftovers(home)


def test_a_lost_index_is_rebuilt_from_the_packet_file_alone(tmp_path, home):
    path = counting(tmp_path / "clip.mkv", 100, f"-vf setsar=2 {H264}")
    os.truncate(path, path.stat().st_size * 2 // 3)
    session = import_video(path)

    def answers():
        with Eyes(home) as eyes:
            frame = eyes.frame(at=1)
            return listed(home), frame.jpeg, frame.meta["notes"], eyes.replay().jpeg

    before = answers()
    for lost in home.glob("index.db*"):
        lost.unlink()
    with Store(home) as store:
        assert is_import(store.session_folder(session))
        reindex_import(store, session)
        store._index.run("UPDATE sessions SET ready = 0")  # As if a second rebuild had been cut off.
        sweep_imports(store)
    assert answers() == before
    assert import_video(path) == session


def test_importing_again_mends_a_session_whose_footage_was_deleted(home, eyes, clip):
    import_video(clip)
    shutil.rmtree(home / "footage")
    assert number_in(eyes.frame(session=import_video(clip), at=1)) == 25


@pytest.mark.parametrize("extension", ["m3u8", "ffconcat", "mp4"])
def test_a_playlist_opens_nothing_else(tmp_path, home, clip, extension, monkeypatch):
    asked = []
    monkeypatch.chdir(tmp_path)
    copied(clip, tmp_path / "part.ts")
    with web_server(lambda request: asked.append(request.path)) as url:
        for target in ("part.ts", f"{url}/part.ts"):
            hls = f"#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n{target}\n#EXT-X-ENDLIST\n"
            for text in (hls, f"ffconcat version 1.0\nfile {target}\n"):
                (path := tmp_path / f"list.{extension}").write_text(text)
                with pytest.raises(OrielError, match="Playlists are not followed"):
                    import_video(path)
    assert not asked
    assert not leftovers(home)


@pytest.mark.parametrize("name", ["http://localhost/x.png", "concat:a001.png", "a%03d.png", "pipe:0", "x\n\udcff.png"])
def test_a_name_is_only_a_name(tmp_path, eyes, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    counting(tmp_path / "a001.png", 1, "", first=1)
    with pytest.raises(OrielError, match="cannot be read: No such file"):
        import_video(name)
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    counting(tmp_path / "own.png", 1, "", first=7).rename(tmp_path / name)
    assert number_in(eyes.frame(session=import_video(name))) == 7
    assert len(eyes.sessions().text.splitlines()) == 4


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (os.mkfifo, "is not a plain file"),
        (os.mkdir, "is not a plain file"),
        (lambda path: path.touch(), "is not a video or picture"),
        (lambda path: path.write_text("words\n" * 1000), "is not a video or picture"),
        (lambda path: os.truncate(counting(path), 1500), "no readable index"),
        (lambda path: ffmpeg("-f lavfi -i color=s=8200x16:d=0.04", path), "8200x16; each side must be 1 to 8192"),
    ],
)
def test_what_cannot_be_imported_is_refused_with_the_reason(tmp_path, home, make, reason):
    make(path := tmp_path / "input.mp4")
    with pytest.raises(OrielError, match=reason):
        import_video(path)
    assert not leftovers(home)
