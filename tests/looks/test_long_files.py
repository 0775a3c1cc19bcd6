"""A long file that is named by its path is read where it lies, and a wide window of it is only sampled."""

import os
import shutil
from bisect import bisect_right

import mcp_types as types
import numpy as np
import pytest

from oriel import Eyes, OrielError, import_video
from oriel.base.sound import RATE
from oriel.ingest.original import Original
from oriel.ingest.rebuild import check_store
from oriel.ingest.tracks import fetch_sound
from oriel.store.codec import Decoder
from oriel.store.maintenance.retention import roll_over
from oriel.store.sessions import find_session
from oriel.store.store import Store
from tests.looks.test_allow import LONG, X264, column
from tests.support.clips import copied, counting, encoded, ffmpeg
from tests.support.helpers import mounted, number_in, oriel

CUTS = [0, 71, 130, 204, 263, 275, 349, 402, 455, 511, 548, 577]  # The scene from 263 lasts 12 s.


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    return counting(tmp_path_factory.mktemp("made") / "long.mp4", 300, f"{X264}:bframes=3", size=(64, 32))


@pytest.fixture
def path(tmp_path, made, monkeypatch):
    monkeypatch.setattr("oriel.ingest.importer.QUICK_PACKETS", 100)
    (tmp_path / "videos").mkdir()
    return tmp_path / shutil.copy(made, tmp_path / "videos")


@pytest.fixture
def eyes(home, path):
    with Eyes(home, allow=path.parent) as eyes:
        yield eyes


def stored_bytes(home):
    return sum(file.stat().st_size for file in home.glob("footage/*/*"))


def scenes(path, keyframes_s):
    """Ten minutes at 5 frames a second, with no keyframe for a cut. Something moves in each scene."""
    random = np.random.default_rng(0)
    backs = [random.integers(0, 200, (6, 8, 3), np.uint8).repeat(12, 0).repeat(16, 1) for _ in CUTS]
    frames = [backs[bisect_right(CUTS, number / 5) - 1].copy() for number in range(3000)]
    for number, frame in enumerate(frames):
        frame[30:36, number % 120 : number % 120 + 6] = 255
    return encoded(path, frames, X264.replace("keyint=60", f"keyint={5 * keyframes_s}"), rate=5)


def scenes_shown(answer):
    return {bisect_right(CUTS, tile["at"]) - 1 for tile in answer.meta["tiles"]}


@pytest.mark.parametrize("keyframes_s", [2, 20])
def test_every_scene_has_a_tile_though_few_frames_are_decoded(home, eyes, path, monkeypatch, keyframes_s):
    scenes(path, keyframes_s)
    fed, feed = [], Decoder._feed
    monkeypatch.setattr(Decoder, "_feed", lambda *arguments: fed.append(arguments[2]) or feed(*arguments))
    answer = eyes.replay(session=path.name)
    assert scenes_shown(answer) == set(range(12))
    assert "sampled" in answer.text
    assert sum(packet is not None for packet in fed) < 3000 / 10 + 2 * 5 * keyframes_s


def test_a_visitor_between_two_keyframes_has_a_tile(eyes, path):
    room = np.random.default_rng(0).integers(100, 200, (6, 8, 3), np.uint8).repeat(12, 0).repeat(16, 1)
    frames = [room.copy() for _ in range(2000)]
    for step, frame in enumerate(frames[1010:1070]):
        frame[30:70, 2 * step : 2 * step + 16] = step
    encoded(path, frames, X264.replace("keyint=60", "keyint=100"), rate=5)
    assert any(202 <= tile["at"] < 214 for tile in eyes.replay(session=path.name).meta["tiles"])


def test_a_narrow_window_is_examined_in_full_and_costs_the_whole_no_scene(home, eyes, path):
    scenes(path, 4)
    eyes.replay(session=path.name)
    for at in (264 + 3 + 5, 133):  # The first begins to be examined just after a cut.
        narrow = eyes.replay(session=path.name, at=at, seconds=5)
        assert "sampled" not in narrow.text
    assert column(home, "SELECT began_us FROM moments WHERE kind = 'scene' AND began_us / 1e6 BETWEEN 120 AND 140") == [
        130e6
    ]
    assert scenes_shown(eyes.replay(session=path.name)) == set(range(12))
    assert len(column(home, "SELECT id FROM moments WHERE kind = 'scene'")) == 12


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".mov"])
def test_it_is_neither_copied_nor_hashed(home, path, monkeypatch, suffix):
    monkeypatch.delattr(Original, "fingerprint")
    path = copied(path, path.with_name(f"other{suffix}"), "-movflags frag_keyframe" if suffix == ".mov" else "")
    with Eyes(home, allow=path.parent) as eyes:
        assert [number_in(eyes.frame(session=path.name, at=at)) for at in (11, 0, 2.4, 2.44)] == [275, 0, 60, 61]
    assert column(home, "SELECT id FROM sessions") == [1]
    assert stored_bytes(home) < 2000


def test_only_a_file_that_has_to_be_copied_is_limited_in_size(home, path):
    stream = copied(path, path.with_suffix(".ts"))
    for file in (path, stream):
        os.truncate(file, 60_000_000)
    with Eyes(home, allow=path.parent, footage_limit="100MB") as eyes:
        assert number_in(eyes.frame(session=path.name, at=10)) == 250
        with pytest.raises(OrielError, match="more than half of the footage limit"):
            eyes.frame(session=stream.name)


@pytest.mark.parametrize("fate", ["rewritten", "moved", "linked", "piped"])
def test_a_file_that_is_not_as_it_was_gives_no_frame(tmp_path, eyes, path, fate):
    session, before = eyes.frame(session=path.name, at=1).meta["session"], path.stat()
    if fate == "rewritten":
        path.write_bytes(path.read_bytes())
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    else:
        moved = path.rename(path.with_name("moved.mp4"))
    if fate == "linked":
        path.symlink_to(shutil.copy(moved, tmp_path / "private.mp4"))
    if fate == "piped":
        os.mkfifo(path)
    with pytest.raises(OrielError, match=r"changed, moved .* present path"):
        eyes.frame(session=session, at=10)
    assert number_in(eyes.frame(session=path.name if fate == "rewritten" else "moved.mp4", at=10)) == 250


def test_its_id_and_refs_open_nothing_for_a_caller_who_may_not_name_it_until_it_is_kept(home, eyes, path):
    look = eyes.frame(session=path.name, at=1).meta["look_id"]
    with Eyes(home) as other:
        for arguments in ({"session": 1, "at": 2}, {"ref": look}):
            with pytest.raises(OrielError, match="not under an allowed folder"):
                other.frame(**arguments)
        oriel("keep", "--session", 1, "--home", home)
        path.unlink()
        assert number_in(other.frame(ref=look)) == 25


def test_an_import_makes_a_lasting_copy_under_the_same_id(home, eyes, path):
    session = eyes.frame(session=path.name).meta["session"]
    assert import_video(path, home) == session == eyes.frame(session=path.name).meta["session"]
    path.unlink()
    assert number_in(eyes.frame(at=10)) == 250


@pytest.mark.parametrize("suffix", [".mp4", ".ts"])
def test_forgetting_rebuilding_and_rolling_over_keep_times_and_leave_the_original_alone(home, eyes, path, suffix):
    path = copied(path, path.with_name(f"other{suffix}"))
    content = path.read_bytes()
    eyes.frame(session=path.name)
    oriel("forget", "--session", 1, "--from", 2, "--to", 4, "--yes", "--home", home)
    (home / "index.db").unlink()
    assert not check_store(home, print)
    assert number_in(eyes.frame(session=1, at=10)) == 250
    with pytest.raises(OrielError, match="forgotten"):
        eyes.frame(session=1, at=3)
    assert (stored_bytes(home) < 2000) == (suffix == ".mp4")
    with Store(home) as store:
        roll_over(store, limit_bytes=1)
    assert not column(home, "SELECT id FROM sessions")
    assert path.read_bytes() == content


def test_a_rebuilt_index_drops_a_session_whose_file_has_gone(home, eyes, path):
    eyes.frame(session=path.name)
    path.unlink()
    assert not check_store(home, print)
    (home / "index.db").unlink()
    assert not check_store(home, print)
    assert not column(home, "SELECT id FROM sessions")
    assert not stored_bytes(home)


def test_sound_stays_in_the_file_until_it_is_asked_for(home, eyes, path):
    ffmpeg("-i", path, "-f lavfi -i sine=d=3 -c:v copy -c:a flac", loud := path.with_name("loud.mkv"))
    eyes.frame(session=loud.name)
    assert stored_bytes(home) < 2000
    assert column(home, "SELECT start_us FROM unheard") == [0]
    with Store(home) as store:
        fetch_sound(store, find_session(store, 1, []).decks[0])
    fetched = (home / "footage/1/video.pcm").read_bytes()
    assert len(fetched) == pytest.approx(2 * 3 * RATE, rel=0.05)
    import_video(loud, home)
    assert (home / "footage/1/video.pcm").read_bytes() == fetched


def test_a_client_gets_progress_and_uses_refs_for_as_long_as_its_root_is_open(home, path):
    counting(path, LONG, X264, size=(64, 32))
    roots, told = [types.Root(uri=path.parent.as_uri())], []

    async def list_roots(context):
        return types.ListRootsResult(roots=roots)

    async def note(progress, total, message):
        told.append((progress, message))

    with mounted(home, list_roots_callback=list_roots) as mount:
        first = mount.portal.call(
            lambda: mount.client.call_tool("frame", {"session": str(path)}, progress_callback=note)
        )
        look = first.meta["oriel"]["look_id"]
        assert not mount.result("crop", ref=look).is_error
        roots.clear()
        assert "not under an allowed folder" in mount.result("crop", ref=look).content[0].text
    assert told[0][1].startswith("Indexing the video")
    assert [number for number, _ in told] == list(range(1, len(told) + 1))
