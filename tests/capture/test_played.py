"""The sources that need no device: files and the demo."""

import subprocess
from itertools import islice
from pathlib import Path

import numpy as np
import pytest

import oriel.capture.source
from oriel.capture import file
from oriel.capture.demo import desktop
from oriel.capture.demo.canvas import Canvas, Text
from oriel.capture.source import SourceUnavailable
from tests.support import rigs
from tests.support.capture import FakeClock, opened, rgb_of


def numbered_video(path: Path, frames: int, *options: str, timing: str = "null") -> str:
    """At 30 fps, with each frame's number as its brightness."""
    picture = f"color=s=64x48:r=30,format=yuv420p,geq=lum=N+16:cb=128:cr=128,trim=end_frame={frames},{timing}"
    encoding = ["-c:v", "libx264", "-qp", "0", "-vsync", "vfr", *options]
    subprocess.run(
        [rigs.need("ffmpeg"), "-v", "error", "-f", "lavfi", "-i", picture, *encoding, path],
        check=True,
        timeout=rigs.PATIENCE_S,
    )
    return str(path)


def played(path: str, fps: float, monkeypatch) -> list[tuple[float, int]]:
    """When each grab came, and which frame it was."""
    clock = FakeClock(monkeypatch, file)
    start_us = clock.now_us
    with opened(path, fps) as source:
        grabs = islice(iter(source.read, None), 1000)  # Far more than any of these files gives.
        return [((clock.now_us - start_us) / 1e6, int(grab.pixels.y[0, 0]) - 16) for grab in grabs]


@pytest.mark.parametrize("name", ["rounded.mkv", "late.ts", "100%d a=b.mp4"])
def test_a_file_shows_every_frame_at_its_own_time(tmp_path, monkeypatch, name):
    times, numbers = zip(*played(numbered_video(tmp_path / name, 60), 30, monkeypatch), strict=True)
    assert numbers == tuple(range(60))
    assert times == pytest.approx([number / 30 for number in numbers], abs=0.002)


def test_surplus_frames_are_dropped_evenly(tmp_path, monkeypatch):
    numbers = [number for _, number in played(numbered_video(tmp_path / "a.mkv", 31), 10, monkeypatch)]
    assert numbers == list(range(0, 31, 3))


def test_a_long_still_in_a_file_shows_its_last_frame_and_stays_alive(tmp_path, monkeypatch):
    grabs = played(numbered_video(tmp_path / "a.mkv", 3, timing="setpts='PTS+gte(N,2)*3/TB'"), 10, monkeypatch)
    assert {number for time_s, number in grabs if 0.05 < time_s < 3} == {1}
    assert np.diff([time_s for time_s, _ in grabs]).max() < 1
    assert grabs[-1][1] == 2


def test_a_file_without_timestamps_plays_through(tmp_path, monkeypatch):
    numbers = [number for _, number in played(numbered_video(tmp_path / "raw.h264", 20), 60, monkeypatch)]
    assert numbers == list(range(20))


def test_files_that_cannot_be_played_are_named(tmp_path):
    (tmp_path / "notes.mp4").write_text("not a video")
    (tmp_path / "empty.mp4").touch()
    segment = numbered_video(tmp_path / "other.ts", 5)
    (tmp_path / "list.m3u8").write_text(f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{segment}\n#EXT-X-ENDLIST\n")
    for name in ("absent.mp4", "notes.mp4", "empty.mp4", "list.m3u8"):
        with pytest.raises(SourceUnavailable, match=name):
            opened(str(tmp_path / name))


def test_the_demo_depends_on_time_alone_and_changes_only_inside_its_damage(monkeypatch):
    FakeClock(monkeypatch, oriel.capture.source)
    known = np.zeros((1080, 1920, 3), np.uint8)
    with opened("demo", 2) as demo:
        for _ in range(24):
            grab = demo.read()
            known[grab.damage.slices] = grab.pixels[grab.damage.slices][..., 2::-1]
        assert np.array_equal(known, rgb_of(grab))
    fresh = Canvas(desktop.SIZE)
    fresh.show(desktop.scene_at(11.5))
    assert np.array_equal(known, fresh.pixels[..., 2::-1])


def test_the_demo_flashes_an_error_early_and_writes_only_ascii():
    texts = [[shape.text for shape in desktop.scene_at(tick / 10) if isinstance(shape, Text)] for tick in range(240)]
    assert [tick for tick, shown in enumerate(texts) if "E4172" in "".join(shown)] == list(range(24, 30))
    assert all(text.isascii() and text.isprintable() for shown in texts for text in shown)
