"""A call may name a video by its path, under an allowed folder and nowhere else."""

import os
import random
import re
import shlex
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from oriel import Eyes, OrielError, import_video
from oriel.ingest.importer import import_file
from oriel.ingest.opening import enforce_retention
from oriel.ingest.original import Original
from oriel.store.maintenance import retention
from oriel.store.store import Store
from tests.support.clips import H264, SIZE, copied, counting, encoded, spoil
from tests.support.helpers import mounted, number_in, numbered, oriel

LONG = 2100  # Frames: more than are decoded before a first answer.
X264 = "-c:v libx264 -preset ultrafast -pix_fmt yuv420p -x264-params keyint=60:scenecut=0"


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return counting(tmp_path_factory.mktemp("outside") / "clip.mp4")


@pytest.fixture
def videos(tmp_path, clip):
    (folder := tmp_path / "videos").mkdir()
    shutil.copy(clip, folder)
    return folder


@pytest.fixture
def eyes(home, videos):
    with Eyes(home, allow=[videos]) as opened:
        yield opened


def column(home, sql):
    with Store(home) as store:
        return [row[0] for row in store._index.rows(sql)]


def refusal(eyes, name):
    with pytest.raises(OrielError) as refused:
        eyes.frame(session=str(name))
    return str(refused.value)


def test_a_client_asks_by_path_and_is_told_that_it_can(home, videos):
    def described(mount):
        tool = next(tool for tool in mount.list_tools().tools if tool.name == "frame")
        return tool.input_schema["properties"]["session"]["description"]

    with mounted(home, "--allow", home.parent / "videos", "--allow", videos) as mount:
        assert "path" in described(mount)
        answer = mount.call("frame", session=str(videos / "clip.mp4"), at=1)
        assert number_in(answer) == number_in(mount.call("crop", ref=answer.look_id)) == 25
        assert mount.call("replay", session="clip.mp4").meta["session"] == answer.meta["session"]
    with mounted(home) as mount:
        assert "path" in described(mount)
        with pytest.raises(OrielError, match="not under an allowed folder") as refused:
            mount.call("frame", session=str(shutil.copy(videos / "clip.mp4", videos / "it's $x.mp4")))
        program, *words = shlex.split(str(refused.value).split("`")[1])
        assert program == "oriel"
        printed = oriel(*words, env={"ORIEL_HOME": str(videos / "another store")}).stdout
        assert number_in(mount.call("frame", session=printed.split(":")[0], at=1)) == 25


def test_paths_are_taken_as_people_paste_them(eyes, videos, monkeypatch):
    monkeypatch.setenv("HOME", str(videos.parent))
    path = (videos / "clip.mp4").rename(videos / "Ada's bug #2 (100%) 9.41\u202fPM.mp4")
    escaped = re.sub(r"([ '#()])", r"\\\1", str(path))
    pasted = [f'"{path}"', f"\u201c{path}\u201d", f"`{path}`", shlex.quote(str(path)).replace("'\"'\"'", "'\\''")]
    pasted += [escaped, f"{escaped} ", f"@{escaped}", path.as_uri(), f"<{path.as_uri()}>", f"file://localhost{path}"]
    pasted += [f"~/videos/{path.name}", f"$HOME/videos/{path.name}", path.name.replace("\u202f", " ")]
    assert [eyes.frame(session=name).meta["session"] for name in pasted] == [1] * len(pasted)
    path.rename(videos / "'a\\ b'")
    assert eyes.frame(session="'a\\ b'").meta["session"] == 1
    assert "local file" in refusal(eyes, "file://elsewhere/clip.mp4")
    assert "local file" in refusal(eyes, "a\0.mp4")
    assert "`oriel import FILE " in refusal(eyes, "/a\nnote: b.mp4")


def test_the_commands_and_the_settings_file_allow_folders_too(home, videos):
    assert "session 1 at 1.000" in oriel("frame", "--allow", videos, "--session", "clip.mp4", "--at", 1).stdout
    (home / "oriel.toml").write_text(f"allow = ['{videos}']")
    with Eyes(home) as eyes:
        assert eyes.frame(session=videos / "clip.mp4").meta["session"] == 1


@pytest.mark.parametrize("folder", ["absent", ""])
def test_only_a_real_folder_can_be_allowed(home, folder):
    with pytest.raises(OrielError, match="give a folder"):
        Eyes(home, allow=[folder])


def test_nothing_outside_is_read_and_no_refusal_says_what_exists_there(tmp_path, home, eyes, videos, clip):
    (outside := tmp_path / "videos-private").mkdir()
    (videos / "door").symlink_to(outside)
    (videos / "link.mp4").symlink_to(outside / "a.mp4")
    names = [outside / "a.mp4", videos / "../videos-private/a.mp4", "../videos-private/a.mp4", "door/a.mp4", "link.mp4"]
    names += ["door/../videos-private/a.mp4", (outside / "a.mp4").as_uri(), "door\\/a.mp4"]
    while_absent = [refusal(eyes, name) for name in names]
    shutil.copy(clip, outside / "a.mp4")
    assert [refusal(eyes, name) for name in names] == while_absent
    assert all("not under an allowed folder" in message for message in while_absent)
    assert not column(home, "SELECT id FROM sessions")


def test_links_that_stay_inside_are_followed(tmp_path, home, videos):
    (tmp_path / "alias").symlink_to(videos)
    (videos / "latest.mp4").symlink_to("clip.mp4")
    with Eyes(home, allow=tmp_path / "alias") as eyes:
        assert number_in(eyes.frame(session=str(tmp_path / "alias/latest.mp4"), at=1)) == 25
        assert "No such file" in refusal(eyes, "absent.mp4")


def test_a_file_is_read_once_and_again_when_it_changes(eyes, videos, monkeypatch):
    path, hashed, fingerprint = videos / "clip.mp4", [], Original.fingerprint
    monkeypatch.setattr(Original, "fingerprint", lambda self: hashed.append(self.path) or fingerprint(self))
    assert [eyes.frame(session=str(path)).meta["session"] for _ in range(3)] == [1, 1, 1]
    assert len(hashed) == 1
    before = path.stat()
    counting(path, first=100)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert number_in(eyes.frame(session=str(path), at=0)) == 100


def test_a_cached_file_is_not_the_default_session_until_it_is_imported(tmp_path, home, eyes, videos):
    own = import_video(counting(tmp_path / "own.mp4", first=100))
    cached = eyes.frame(session="clip.mp4").meta["session"]
    assert eyes.frame().meta["session"] == own
    assert column(home, "SELECT kind FROM sessions") == ["imported", "cached"]
    assert import_video(videos / "clip.mp4") == cached
    assert eyes.frame().meta["session"] == cached
    assert column(home, "SELECT kind FROM sessions") == ["imported", "imported"]


def test_an_import_is_not_rolled_over_by_a_round_that_had_listed_it_as_cached(monkeypatch, home, eyes, videos):
    def import_then_roll(*arguments, roll=retention._roll):
        assert import_video(videos / "clip.mp4") == cached
        roll(*arguments)

    cached = eyes.frame(session="clip.mp4").meta["session"]
    monkeypatch.setattr(retention, "_roll", import_then_roll)
    with Store(home) as store:
        retention.roll_over(store, limit_bytes=1)
    assert number_in(eyes.frame(session=cached, at=1)) == 25


def test_a_cached_file_that_has_begun_to_roll_over_is_imported_anew(home, eyes, videos):
    eyes.frame(session="clip.mp4")
    with Store(home) as store:
        store._index.run("UPDATE segments SET state = 'going'")
        imported = import_file(store, videos / "clip.mp4")
        enforce_retention(store, own_limit=1, urgent=True)
    assert number_in(eyes.frame(session=imported, at=1)) == 25


def test_a_cached_file_rolls_over_before_what_an_earlier_session_recorded_after_it(home, eyes, recorder):
    for at, size in ((0, (320, 180)), (3600, (256, 144))):  # Each size is a segment.
        recorder.push("screen", numbered(at // 100, size), at=at)
    cached = eyes.frame(session="clip.mp4").meta["session"]
    recorder.close()
    with Store(home) as store:
        store.lock_path(f"watch-{cached}").touch()
        left = []
        for _ in range(2):
            retention.roll_over(store, limit_bytes=retention.usage(store).rolling_bytes * 8 // 7 - 2)
            left.append(column(home, "SELECT session FROM segments JOIN decks ON decks.id = deck ORDER BY session"))
    assert left == [[recorder.session, cached], [recorder.session]]
    assert not list(home.glob("locks/watch-*"))


def test_a_slow_file_is_read_on_while_a_client_is_told_to_ask_again(eyes, monkeypatch):
    go_on, imports = threading.Event(), []

    def slow(*arguments, **options):
        imports.append(arguments)
        assert go_on.wait(30)
        return import_file(*arguments, **options)

    monkeypatch.setattr("oriel.looks.ready.import_file", slow)
    with monkeypatch.context() as hurried:
        hurried.setattr("oriel.looks.ready.LONGEST_WAIT_SECONDS", 0)
        for _ in range(2):
            with pytest.raises(OrielError, match="still being read"):
                eyes.ask("frame", {"session": "clip.mp4"}, cancelled=threading.Event())
    go_on.set()
    assert number_in(eyes.ask("frame", {"session": "clip.mp4", "at": 1}, cancelled=threading.Event())) == 25
    assert len(imports) == 1


@pytest.mark.parametrize(
    ("name", "options", "skimmed"),
    [
        ("open-gop.mp4", f"{X264}:bframes=3:open-gop=1", True),
        ("broadcast.ts", f"{X264}:bframes=3", True),
        ("hevc.mkv", "-c:v libx265 -preset ultrafast -pix_fmt yuv420p -x265-params log-level=none:keyint=60", True),
        ("mpeg2.ts", "-c:v mpeg2video -bf 2 -q:v 4", True),
        ("stamped-in-decoding-order.avi", f"{X264}:bframes=3", False),
        ("intra-refresh.mkv", f"{X264}:intra-refresh=1", False),
    ],
)
def test_a_long_file_gives_exact_frames_and_is_decoded_first_only_if_it_must_be(
    home, eyes, videos, name, options, skimmed
):
    counting(videos / name, LONG, options, size=(64, 32))
    numbers = [*random.Random(name).sample(range(LONG), 20), 0, 59, 60, 1199, LONG - 1]
    assert [number_in(eyes.frame(session=name, at=number / 25)) for number in numbers] == numbers
    assert bool(column(home, "SELECT deck FROM unwatched")) == skimmed
    assert eyes.replay(session=name, at=40, seconds=5).meta["tiles"]
    assert column(home, "SELECT note FROM sessions") == [None]


def test_damage_in_a_long_file_is_told_from_the_first_answer_that_meets_it(eyes, videos):
    spoil(counting(videos / "long.mp4", LONG, X264, size=(64, 32)), 1205)
    assert not eyes.frame(session="long.mp4", at=1).meta["notes"]
    assert "note: the file is damaged near 48.400" in eyes.frame(session="long.mp4", at=48.4).text


def test_a_long_trimmed_file_has_the_times_of_its_import(tmp_path, home, eyes, videos):
    path = copied(counting(tmp_path / "whole.mp4", LONG, size=(64, 32)), videos / "cut.mp4", before="-ss 0.6")
    eyes.frame(session="cut.mp4")
    sql = "SELECT json_array(number, at_us, keyframe) FROM frames"
    skimmed = column(home, sql)
    assert column(home, "SELECT deck FROM unwatched")
    import_video(path)
    assert column(home, sql) == skimmed
    assert not column(home, "SELECT deck FROM unwatched")


def test_replay_of_a_long_file_finds_what_flashed_in_any_window(eyes, videos):
    plain = np.full((SIZE[1], SIZE[0], 3), 200, np.uint8)
    frames, flashes = [plain] * LONG, (10, 39.8, 55, 80)
    for place, at in enumerate(flashes):
        marked, x, y = plain.copy(), 8 + 64 * (place % 2), 8 + 48 * (place // 2)
        marked[y : y + 32, x : x + 48] = (60 * place, 30, 30)
        frames[round(at * 25) : round(at * 25) + 12] = [marked] * 12
    encoded(videos / "long.mp4", frames, H264)

    def flashes_in(window):
        tiles = eyes.replay(session="long.mp4", at=window[1], seconds=window[1] - window[0]).meta["tiles"]
        shown = [tile["at"] for tile in tiles if tile["kind"] == "flash"]
        return [next(at for at in flashes if at <= time < at + 0.5) for time in shown]

    assert flashes_in((43, 60)) == [55]
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(flashes_in, [(0, 20), (30, 60), (0, 84)])) == [[10], [39.8, 55], list(flashes)]
