"""`oriel export`, read back by FFmpeg and by Chromium."""

import base64
import subprocess
from datetime import datetime, timedelta

import av
import numpy as np
import pytest

from oriel import Eyes, OrielError, Recorder
from oriel.cli import main
from oriel.export import export_clip
from oriel.store import flags
from oriel.store.sessions import find_session
from oriel.store.store import Store
from tests.support.browser import chromium
from tests.support.helpers import number_in, numbered
from tests.support.rigs import eventually, need

ORANGE = (230, 90, 20)
READ_VIDEO = """async ([source, times]) => {
    const video = Object.assign(document.createElement("video"), {src: source, muted: true});
    const event = (name) => new Promise((done, fail) => {
        video[`on${name}`] = done;
        video.onerror = fail;
        setTimeout(fail, 30000, `never ${name}`);
    });
    await event("loadeddata");
    const canvas = new OffscreenCanvas(video.videoWidth, video.videoHeight).getContext("2d");
    const rows = [];
    for (const time of times) {
        // On a busy machine, "seeked" can come before the frame is ready to be drawn.
        const shown = new Promise((done) => (video.requestVideoFrameCallback(done), setTimeout(done, 2000)));
        video.currentTime = time;
        await Promise.all([event("seeked"), shown]);
        canvas.drawImage(video, 0, 0);
        rows.push([...canvas.getImageData(0, video.videoHeight / 2, video.videoWidth, 1).data]);
    }
    video.currentTime = video.duration - 0.2;
    await Promise.all([event("ended"), video.play()]);
    return {rows, seconds: video.duration};
}"""


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """Deck `game`: frames 1 to 3, a long stillness, a gap from 31 to 40, a smaller frame, and orange until 43."""
    home = tmp_path_factory.mktemp("export")
    with Recorder(home=home) as recorder, Store(home) as opened:
        for at, number in ((0, 1), (0.1, 2), (0.25, 3), (31, 3)):
            recorder.push("game", numbered(number, (321, 181)), at=at)
        recorder.push("side", numbered(9), at=31)
        flags.set_flag(home, "paused", on=True)
        eventually(lambda: opened._index.value("SELECT min(state = 'closed') FROM segments"))
        flags.set_flag(home, "paused", on=False)
        recorder.push("game", numbered(4, (160, 90)), at=40)
        for at in (42, 43):
            recorder.push("game", np.full((181, 321, 3), ORANGE, np.uint8), at=at)
    return home


@pytest.fixture(autouse=True)
def _keep_signals(monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)


def export(store, *words):
    return main(["export", "--home", str(store), *map(str, words)])


def frames_of(path):
    with av.open(path) as video:
        return {round(frame.time, 3): frame.to_ndarray(format="rgb24") for frame in video.decode(video=0)}


def test_a_deck_keeps_its_times_through_stillness_a_gap_and_a_change_of_size(store, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert export(store) == 0
    said = "Wrote oriel-1-game.mp4: game of session 1 from 0.000 to 43.000, 322x182, with 1 gap shown as black.\n"
    assert capsys.readouterr().out == said
    frames = frames_of("oriel-1-game.mp4")
    assert [number_in(frames[at]) for at in (0, 0.1, 0.25, 30.25)] == [1, 2, 3, 3]
    assert frames[31][:60].max() == frames[39][:60].max() == 0
    assert number_in(frames[40][46:136, 80:240]) == 4
    assert [path.name for path in tmp_path.iterdir()] == ["oriel-1-game.mp4"]


def test_the_file_is_what_players_need(store, tmp_path):
    export(store, "--out", path := tmp_path / "clip.mp4")
    asked = "stream=codec_name,profile,pix_fmt,color_range,color_space,color_transfer,color_primaries,duration"
    probe = [need("ffprobe"), "-v", "error", "-show_entries", asked, "-of", "csv=p=0", path]
    assert (
        subprocess.check_output(probe, text=True).strip() == "h264,High,yuv420p,tv,bt709,iec61966-2-1,bt709,43.000000"
    )
    assert path.read_bytes().index(b"moov") < path.read_bytes().index(b"mdat")


def test_chromium_seeks_and_plays_it_in_the_right_colours(store, tmp_path):
    export(store, "--out", path := tmp_path / "clip.mp4")
    source = f"data:video/mp4;base64,{base64.b64encode(path.read_bytes()).decode()}"
    with chromium() as browser:
        read = browser.new_page().evaluate(READ_VIDEO, [source, [0.15, 20, 35, 42.5]])
    early, still, gap, orange = (np.reshape(row, (1, -1, 4))[..., :3] for row in read["rows"])
    assert (number_in(early), number_in(still), gap[0, :50].max(), read["seconds"]) == (2, 3, 0, 43)
    assert np.abs(orange[0, 100] - ORANGE).max() <= 7  # Read with the wrong matrix, it is 13 or more away.


def test_a_range_starts_with_the_frame_on_show_then(store, tmp_path):
    with Eyes(store) as eyes:
        started = datetime.fromisoformat(eyes.sessions().meta["sessions"][0]["started"])
    export(store, "--from", "0:00.2", "--to", "-42.5", "--out", tmp_path / "a.mp4")
    export(store, "--deck", "SIDE", "--out", tmp_path / "b.mp4")
    export(store, "--to", (started + timedelta(seconds=0.2)).isoformat(), "--out", tmp_path / "c.mp4")
    assert [number_in(frame) for frame in frames_of(tmp_path / "c.mp4").values()] == [1, 2]
    assert {at: number_in(frame) for at, frame in frames_of(tmp_path / "a.mp4").items()} == {0: 2, 0.05: 3}
    assert {at: number_in(frame) for at, frame in frames_of(tmp_path / "b.mp4").items()} == {0: 9}


def test_an_imported_file_with_reordered_frames_comes_out_in_order(home, tmp_path):
    encode = [
        need("ffmpeg"),
        "-v",
        "error",
        "-f",
        "rawvideo",
        "-pix_fmt",
        "rgb24",
        "-s",
        "320x180",
        "-r",
        "10",
        "-i",
        "-",
    ]
    raw = b"".join(numbered(number).tobytes() for number in range(30))
    subprocess.run([*encode, "-bf", "3", "-pix_fmt", "yuv420p", tmp_path / "in.mkv"], input=raw, check=True)
    main(["import", str(tmp_path / "in.mkv")])
    export(home, "--from", 1, "--out", tmp_path / "out.mp4")
    shown = {at: number_in(frame) for at, frame in frames_of(tmp_path / "out.mp4").items()}
    assert shown == {number / 10: 10 + number for number in range(20)}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--out taken.mp4", "exists already"),
        ("--out nowhere/a.mp4", "cannot be written"),
        ("--out a.gif", "End --out in .mp4"),
        ("--from 5 --to 5", "is not after --from"),
        ("--from 33 --to 38", "no footage from 33.000 to 38.000"),
        ("--to 99", "runs from 0 to 43.000"),
        ("--deck nope", "game, side"),
        ("--session 7", "does not exist"),
    ],
)
def test_a_refusal_writes_nothing(store, tmp_path, monkeypatch, capsys, words, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "taken.mp4").write_text("mine")
    assert export(store, *words.split()) == 1
    assert message in capsys.readouterr().err
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"taken.mp4": "mine"}


def test_nothing_is_left_by_an_interruption_and_a_file_made_meanwhile_is_kept(store, tmp_path):
    def interrupt(done):
        if done > 0.5:
            raise KeyboardInterrupt

    path = tmp_path / "clip.mp4"
    with Store(store) as opened:
        deck = find_session(opened, 1, []).decks[0]
        with pytest.raises(KeyboardInterrupt):
            export_clip(opened, deck, 0, 2**62, path, interrupt)
        assert list(tmp_path.iterdir()) == []
        with pytest.raises(OrielError, match="exists"):
            export_clip(opened, deck, 0, 2**62, path, lambda done: path.write_text("mine"))
    assert {found.name: found.read_text() for found in tmp_path.iterdir()} == {"clip.mp4": "mine"}


def test_damaged_footage_is_an_error_and_not_a_neighbour(home, tmp_path, capsys):
    with Recorder(home=home) as recorder:
        recorder.push("game", numbered(1), at=0)
        recorder.push("game", numbered(2, (160, 90)), at=1)
    last = max(home.rglob("*.nut"))
    last.write_bytes(bytes(last.stat().st_size))
    assert export(home, "--out", tmp_path / "clip.mp4") == 1
    assert "damaged" in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["store"]
