"""Small changes to a screen are kept as patches, and all that reads or removes footage takes them as frames."""

import shutil
import subprocess
from random import Random

import av
import cv2
import numpy as np
import pytest

from oriel import Recorder
from oriel.base.geometry import Box, Size
from oriel.capture.source import Grab
from oriel.cli import main
from oriel.ingest.opening import open_store
from oriel.picture.planes import Picture
from oriel.record.compare import Comparer
from oriel.store import timeline
from oriel.store.footage import Footage
from oriel.store.patches import is_patch
from oriel.store.playback import frames_from, pictures_of
from oriel.store.sessions import find_session
from tests.support.rigs import need

SIZE, STEP_US = Size(803, 405), 100_000
TYPING, SCROLLING, SECRET, SWITCH, VIDEO, END = range(1, 12), range(12, 20), range(21, 23), 26, range(30, 36), 42
PLATE = Box(500, 200, 560, 240)


def write(frame, text, x, y):
    cv2.putText(frame, text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (20, 30, 90), 1, cv2.LINE_AA)


def editing():
    """Typing with a status bar, scrolling beside a side bar, a brief red plate, another window, and a small video."""
    rng, page, top = Random(1), np.full((1200, SIZE.width, 3), 245, np.uint8), 300
    for y in range(20, len(page), 20):
        write(page, "".join(rng.choices("abcdefghij    ", k=rng.randrange(20, 70))), 90, y)
    for number in range(END):
        if number in SCROLLING:
            top += (-37, 20, 1, 60)[number % 4]
        else:
            write(page, "x", 40 + 12 * number, top + 371)
        frame = page[top : top + SIZE.height].copy()
        frame[:, :40], frame[:24], frame[380:] = 200, 180, 220
        write(frame, f"column {number}", 700, 16)
        if number in SECRET:
            frame[PLATE.slices] = (255, 0, 0)
        if number >= SWITCH:
            frame = 255 - frame
        if number in VIDEO:
            frame[100:200, 100:260] = cv2.blur(
                np.random.default_rng(number).integers(0, 255, (100, 160, 3), "u1"), (5, 5)
            )
        yield frame


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    home, frames = tmp_path_factory.mktemp("patches") / "store", [*editing()]
    with Recorder(home=home) as recorder:
        for number, frame in enumerate(frames):
            recorder.push("screen", frame, at=number / 10)
        recorder.push("screen", frames[-1], at=END / 10)
    return home, [Picture.from_rgb(frame) for frame in frames]


@pytest.fixture
def truth(recorded, home):
    shutil.copytree(recorded[0], home)
    return recorded[1]


def packets_in(home):
    for path in sorted(home.rglob("*.nut")):
        with av.open(path) as segment:
            yield from (bytes(packet) for packet in segment.demux(video=0) if packet.size)


def likest(picture, truth):
    """The number of the frame that it shows, within the noise of video."""
    luma = picture if isinstance(picture, np.ndarray) else picture.y
    errors = [cv2.norm(luma, each.y, cv2.NORM_INF) for each in truth]
    assert min(errors) < 100  # A missing letter is about 200.
    return errors.index(min(errors))


def shown(home, truth, numbers):
    with open_store(home) as store:
        (deck,), footage = find_session(store, 1, []).decks, Footage(store)
        frames = (timeline.frame_at(store, deck, number * STEP_US) for number in numbers)
        return [likest(footage.picture(frame), truth) for frame in frames]


def test_typing_and_scrolling_are_small_patches_but_another_window_and_a_video_are_not(home, truth):
    packets = [*packets_in(home)]
    assert all(is_patch(packets[number]) and len(packets[number]) < 1000 for number in TYPING)
    assert all(is_patch(packets[number]) for number in SCROLLING[:6])
    assert not any(is_patch(packets[number]) for number in (0, SWITCH, *VIDEO[1:]))
    assert is_patch(packets[END - 1])


def test_every_frame_is_read_in_any_order_and_a_patch_loses_nothing(home, truth):
    order = Random(0).sample(range(END), END)
    assert shown(home, truth, order) == order
    with open_store(home) as store:
        (deck,) = find_session(store, 1, []).decks
        frames = [*frames_from(store, timeline.frame_at(store, deck, 5 * STEP_US), END * STEP_US)]
        pictures = [picture for _, picture in pictures_of(store, frames)]
    assert [likest(picture, truth) for picture in pictures] == [*range(5, END)]
    assert np.array_equal(pictures[SECRET[0] - 5].crop(PLATE).planes, truth[SECRET[0]].crop(PLATE).planes)


def test_stock_ffmpeg_repeats_the_last_video_frame_for_each_patch(home, truth):
    raw = ["-fps_mode", "passthrough", "-enc_time_base", "1:1000", "-f", "rawvideo", "-pix_fmt", "gray", "-"]
    command = [need("ffmpeg"), "-v", "warning", "-i", *home.rglob("*.nut"), "-vf", "extractplanes=y", *raw]
    done = subprocess.run(command, capture_output=True, check=True)
    assert not done.stderr
    expected = []
    for number, packet in enumerate(packets_in(home)):
        expected.append(expected[-1] if is_patch(packet) else min(number, END - 1))
    played = np.frombuffer(done.stdout, np.uint8).reshape(-1, SIZE.height, SIZE.width)
    assert [likest(luma, truth) for luma in played] == expected
    assert expected[-1] == END - 1


def test_an_export_has_every_frame(home, truth, tmp_path):
    assert main(["export", "--to", "1.5", "--out", str(tmp_path / "clip.mp4")]) == 0
    with av.open(tmp_path / "clip.mp4") as clip:
        lumas = [frame.to_ndarray(format="gray")[: SIZE.height, : SIZE.width] for frame in clip.decode(video=0)]
    assert [likest(luma, truth) for luma in lumas] == [*range(15)]


@pytest.mark.parametrize("last", [END - 1, 8])
def test_the_index_is_rebuilt_up_to_a_damaged_patch(home, truth, last):
    (path,), packets = home.rglob("*.nut"), [*packets_in(home)]
    if last + 1 < END:
        doomed = packets[last + 1]
        path.write_bytes(path.read_bytes().replace(doomed, doomed[:-20] + bytes([doomed[-20] ^ 16]) + doomed[-19:]))
        assert main(["check"]) == 1
    (home / "index.db").unlink()
    assert main(["check"]) == 0
    assert shown(home, truth, range(END)) == [min(number, last) for number in range(END)]


def test_forgetting_removes_the_patches_and_keeps_those_around_them(home, truth):
    packets = [*packets_in(home)]
    assert is_patch(packets[SECRET[0]])
    assert main(["forget", "--session", "1", "--from", "2.1", "--to", "2.25", "--yes"]) == 0
    assert not any(packets[SECRET[0]] in path.read_bytes() for path in home.rglob("*") if path.is_file())
    assert main(["check"]) == 0
    kept = [number for number in range(END) if number not in SECRET]
    assert shown(home, truth, kept) == kept
    assert packets[SWITCH] in packets_in(home)


def test_video_frames_that_follow_a_forgotten_patch_are_kept_too(home, truth):
    assert main(["forget", "--session", "1", "--from", "2.7", "--to", "2.75", "--yes"]) == 0
    (home / "index.db").unlink()
    assert main(["check"]) == 0
    kept = [SWITCH, *range(SWITCH + 2, END)]
    assert shown(home, truth, kept) == kept


def test_steady_typing_has_a_keyframe_every_20_seconds(home):
    frame = np.full((SIZE.height, SIZE.width, 3), 245, np.uint8)
    frame[100:] = np.random.default_rng(0).integers(0, 255, frame[100:].shape, "u1")
    with Recorder(home=home) as recorder:
        for number in range(60):
            write(frame, "x", 12 * number, 50)
            recorder.push("screen", frame, at=number * 0.4)
    assert [number for number, packet in enumerate(packets_in(home)) if not is_patch(packet)] == [0, 50]


def test_a_picture_that_is_held_never_changes_while_memory_is_reused():
    rng, comparer, held = np.random.default_rng(2), Comparer(), []
    bgra, mask = np.zeros((300, 901, 4), np.uint8), Box(100, 100, 400, 200)
    for number in range(80):
        for x, y in rng.integers(0, (901, 300), (rng.choice([0, 1, 2, 30]), 2)).tolist():
            bgra[y : y + rng.integers(1, 150), x : x + 9] = rng.integers(0, 255, 4)
        hidden, expected = [mask] if 20 <= number < 50 else [], bgra.copy()
        for box in hidden:
            expected[box.slices] = 0
        # Only a view is held, as a crop is.
        held.append((comparer.compare(Grab(bgra), hidden).picture.cb[1:], Picture.from_bgr(expected).cb[1:]))
        assert all(np.array_equal(*pair) for pair in held)
        held = [pair for pair in held if rng.random() < 0.5]
