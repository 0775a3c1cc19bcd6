"""A secret shown only under a mask, in an excluded window, during a pause or in a forgotten range is nowhere."""

import io
import json
import os
import re
import sqlite3
import subprocess
from contextlib import closing, nullcontext, suppress

import av
import numpy as np
import pytest
from PIL import Image

from oriel import Eyes, OrielError, Recorder, import_video
from oriel.base.geometry import Box
from oriel.capture.source import Window
from tests.support.helpers import Device, attach, number_in, numbered, oriel, pixels, recording
from tests.support.rigs import PATIENCE_S, eventually, need, running, web_server, window_manager, xvfb

SECRET = (255, 0, 255)


def with_secret(number):
    frame = numbered(number)
    frame[10:60, 200:300] = SECRET
    return frame


def shows_secret(rgb):
    return bool((np.abs(np.asarray(rgb).astype(int) - SECRET).max(axis=2) < 70).any())


def secret_is_in(home):
    """In any frame of any segment, or any JPEG anywhere in the databases' bytes, be it a live row or not."""
    for path in home.rglob("*.nut"):
        with av.open(path) as segment:
            if any(shows_secret(frame.to_ndarray(format="rgb24")) for frame in segment.decode(video=0)):
                return True
    with closing(sqlite3.connect(home / "audit.db")) as database:
        live = {jpeg for (jpeg,) in database.execute("SELECT jpeg FROM jpegs")}
    files = [path.read_bytes() for path in home.glob("*.db*")]
    raw = {data[at.start() : at.start() + 99_000] for data in files for at in re.finditer(b"\xff\xd8\xff\xe0", data)}
    for jpeg in live | {each for each in raw if not any(is_first_page_of(whole, each) for whole in live)}:
        with suppress(OSError):
            if shows_secret(Image.open(io.BytesIO(jpeg + b"\xff\xd9"))):
                return True
    return False


def is_first_page_of(jpeg, data):
    """Where a long value leaves its page, the next page's number follows, and after that any colour may be decoded."""
    length = min(len(jpeg), len(data))
    differing = np.flatnonzero(np.frombuffer(jpeg, np.uint8, length) != np.frombuffer(data, np.uint8, length))
    return not differing.size or b"\0\0" in data[differing[0] - 2 : differing[0] + 2]


def settle(home, text):
    home.mkdir(exist_ok=True)
    (home / "oriel.toml").write_text(text)


def await_number(eyes, number):
    return eventually(lambda: look if (look := eyes.look()).jpeg and number_in(look) == number else None)


@pytest.mark.parametrize("masks", ['cam = ["200,10,300,60"]', 'CAMERA = "62%,5%,94%,34%"', "cam = [200, 10, 300, 60]"])
def test_a_mask_hides_its_pixels_and_their_changes(monkeypatch, home, masks):
    settle(home, f"[masks]\n{masks}")
    device = Device(with_secret(1))
    attach(monkeypatch, a=device)
    with Recorder("cam=camera:a", home=home) as recorder, Eyes(home) as eyes:
        first = await_number(eyes, 1)
        device.rgb = numbered(1)
        eventually(lambda: eyes.look().meta["at"] > first.meta["at"] + 0.2)
        assert recorder.status()[0].frames == 1
        device.rgb = with_secret(2)
        assert not shows_secret(pixels(await_number(eyes, 2)))
    assert not secret_is_in(home)


def test_a_mask_holds_for_decoded_video_too(home, tmp_path):
    Image.fromarray(with_secret(3)).save(tmp_path / "frame.png")
    clip = ["-loop", "1", "-i", tmp_path / "frame.png", "-t", "0.3", "-pix_fmt", "yuv420p", tmp_path / "clip.mp4"]
    subprocess.run([need("ffmpeg"), "-v", "error", *clip], check=True, timeout=PATIENCE_S)
    oriel("record", tmp_path / "clip.mp4", "--home", tmp_path / "bare")
    assert secret_is_in(tmp_path / "bare")
    settle(home, '[masks]\nvideo = ["199,9,301,61"]')
    oriel("record", tmp_path / "clip.mp4")
    assert not secret_is_in(home)


@pytest.mark.parametrize(
    ("text", "explanation"),
    [
        ('[masks]\ndmeo = ["top-left"]', '"dmeo"'),
        ('[mask]\ndemo = ["top-left"]', "Did you mean masks"),
        ('[masks]\ndemo = ["top-lfet"]', "top-lfet"),
        ('[masks]\ndemo = ["3000,0,3100,50"]', "outside the 1920x1080"),
        ('[exclude]\ntitle = ["bank"]', "Did you mean titles"),
        ('[exclude]\ntitles = ["*bank*"]', "no wildcard"),
        ('[exclude]\nmasks = ["top"]', "wrong table"),
    ],
)
def test_a_mask_that_would_do_nothing_is_an_error(home, text, explanation):
    settle(home, text)
    with pytest.raises(OrielError, match=explanation):
        Recorder("demo", home=home)
    assert not list(home.rglob("*.nut"))


@pytest.mark.parametrize("managed", [False, True])
def test_excluded_windows_on_a_real_screen_are_black_from_their_first_frame(home, managed):
    def terminal(colour, place, *naming):
        return running("xterm", "-bg", colour, "-geometry", f"20x5{place}", *naming, env={"DISPLAY": display})

    def titles():
        return subprocess.run(
            ["xdotool", "search", "--onlyvisible", "--name", "."], env=env, capture_output=True, timeout=PATIENCE_S
        ).stdout

    settle(home, '[exclude]\ntitles = ["My  Bank"]')
    with xvfb((640, 480)) as display, window_manager(display) if managed else nullcontext():
        env = {"DISPLAY": display}
        with (
            recording(home, "--fps", 60, env=env),
            Eyes(home) as eyes,
            terminal("#ff00ff", "+0+0", "-T", "Vault", "-class", "KeePassXC"),
            terminal("#ff00ff", "+200+0", "-T", "News \N{EM DASH} Mozilla Firefox Private Browsing"),
            terminal("#ff00ff", "+400+0", "-T", "Welcome to my bank"),
        ):
            eventually(lambda: len(titles().split()) >= 3)
            for step in range(10):
                subprocess.run(
                    ["xdotool", "search", "--name", "Vault", "windowmove", "0", str(20 * step)],
                    env=env,
                    timeout=PATIENCE_S,
                )
            with terminal("#00ff00", "+400+300"):
                assert not shows_secret(
                    eventually(lambda: [s] if (s := pixels(eyes.look()))[350, 450, 1] > 250 else None)[0]
                )
    assert not secret_is_in(home)


def test_a_window_is_hidden_as_soon_as_its_title_is_excluded(monkeypatch, home, eyes):
    device = Device(numbered(1), windows_shown=[Window("News", "firefox", Box(0, 0, 320, 70))])
    attach(monkeypatch, a=device)
    with Recorder("camera:a", home=home):
        assert pixels(eyes.look())[:60].max() > 200
        device.windows_shown = [Window("News (Incognito)", "chrome", Box(-5, -5, 400, 70))]
        eventually(lambda: pixels(eyes.look())[:60].max() <= 3)


def test_an_incognito_window_of_chromium_opened_straight_onto_a_page_is_hidden(home, tmp_path):
    def page(request):
        request.send_response(200)
        request.end_headers()
        request.wfile.write(b"<!doctype html><title>Ordinary</title><body bgcolor=#ff00ff>")

    def window(title):
        return xdotool("search", "--onlyvisible", "--name", title)

    def xdotool(*words):
        return subprocess.run(
            [need("xdotool"), *words], env={"DISPLAY": display}, capture_output=True, timeout=PATIENCE_S
        ).stdout

    quiet = ["--disable-gpu", "--no-first-run", "--disable-background-networking", "--disable-component-update"]
    flags = [*quiet, f"--user-data-dir={tmp_path}/profile", "--lang=en-US"]
    flags.append("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    if os.geteuid() == 0:
        flags.append("--no-sandbox")
    with xvfb((800, 600)) as display, window_manager(display), web_server(page) as url:
        env = {"DISPLAY": display}
        with recording(home, env=env), Eyes(home) as eyes, running("chromium", *flags, "--incognito", url, env=env):
            eventually(lambda: window("Ordinary"))
            loaded = eyes.look().meta["at"]
            eventually(lambda: eyes.look().meta["at"] > loaded + 1.5)
    assert not secret_is_in(home)


def test_a_screen_whose_windows_cannot_be_listed_needs_consent(monkeypatch, home):
    attach(monkeypatch, **{"": Device(numbered(1), windows_shown=None)})
    with pytest.raises(OrielError, match="accept_unlisted = true"):
        Recorder("screen", home=home)
    settle(home, "[exclude]\naccept_unlisted = true")
    with Recorder("screen", home=home) as recorder:
        assert recorder.session == 1


def test_nothing_is_captured_during_a_pause_which_outlives_the_recorder(monkeypatch, home, eyes):
    device = Device(numbered(1))
    attach(monkeypatch, a=device)
    with Recorder("camera:a", home=home):
        oriel("pause")
        device.rgb = with_secret(2)
        look = eyes.look()
        assert (look.jpeg, look.meta["notes"]) == (None, ["recording is paused"])
        eventually(lambda: device.closed)
    with Recorder("camera:a", home=home) as recorder:
        recorder.push("pushed", with_secret(2))
        assert "Paused" in oriel("status").stdout
        assert device.opened == 1
        device.rgb = numbered(3)
        oriel("resume")
        await_number(eyes, 3)
    assert not secret_is_in(home)


def test_a_forgotten_range_is_gone_for_good_and_the_rest_stays(home, eyes):
    with Recorder(home=home) as recorder:
        for number in range(200):
            recorder.push("screen", with_secret(number) if 70 <= number < 75 else numbered(number), at=number / 10)
    seen, innocent, _ = eyes.crop(at=7.2, box="top-right"), eyes.frame(at=3), eyes.replay()
    assert secret_is_in(home)

    declined = oriel("forget", "--session", 1, "--from", 7, "--to", 7.4, input="\n", check=False)
    assert declined.returncode == 1
    assert secret_is_in(home)
    done = oriel("forget", "--session", 1, "--from", 7, "--to", 7.4, input="y\n")
    start, end = map(float, re.search(r"from (\S+) to (\S+),", done.stdout).groups())
    assert start == 7 < 7.4 < end < 15
    assert not secret_is_in(home)

    for attempt in range(2):
        for number in range(0, 200, 3):
            if start <= number / 10 < end:
                with pytest.raises(OrielError, match="forgotten"):
                    eyes.frame(at=number / 10)
            else:
                assert number_in(eyes.frame(at=number / 10)) == number, attempt
        (home / "index.db").unlink()
    with pytest.raises(OrielError, match="forgotten"):
        eyes.crop(ref=seen.look_id)
    record = eyes.audit(seen.look_id)
    assert (record.jpeg, record.meta["cost"]) == (None, seen.meta["cost"])
    assert record.meta["forgotten"]
    assert eyes.audit(innocent.look_id).jpeg == innocent.jpeg
    assert "forgotten" in eyes.replay().text
    assert "sound" in oriel("check").stdout


def test_the_last_minutes_can_be_forgotten_while_recording_goes_on(monkeypatch, home, eyes):
    device = Device(with_secret(1))
    attach(monkeypatch, a=device)
    with Recorder("camera:a", home=home) as recorder:
        recorder.push("pushed", with_secret(1))
        eyes.look(), eyes.replay()
        recorder.push("pushed", numbered(2))
        device.rgb = numbered(2)
        eventually(lambda: number_in(eyes.look(deck="camera")) == 2)
        oriel("forget", "--last", 5, "--yes")
        device.rgb = numbered(3)
        eventually(lambda: number_in(eyes.look(deck="camera")) == 3)
        recorder.push("pushed", numbered(3))
        assert eyes.look().meta["session"] == 1
    assert not secret_is_in(home)


def test_a_session_or_a_look_can_be_forgotten_and_its_id_is_not_reused(home, eyes):
    for frame in (with_secret(1), numbered(2)):
        with Recorder(home=home) as recorder:
            recorder.push("screen", frame)
    gone, alone = eyes.frame(session=1), eyes.frame(session=2)
    oriel("forget", "--session", 1, "--yes")
    oriel("forget", "--look", alone.look_id, "--yes")
    assert not secret_is_in(home)
    assert alone.jpeg[600:900] not in b"".join(path.read_bytes() for path in home.glob("*.db*"))
    assert [path.name for path in home.glob("footage/[0-9]*")] == ["2"]
    assert "forgotten" in json.loads(oriel("audit", gone.look_id, "--json").stdout)
    with pytest.raises(OrielError, match="Session 1 is gone"):
        eyes.frame(session=1)
    assert number_in(eyes.frame(session=2)) == 2


@pytest.mark.parametrize("secret_at", [0, 33])
def test_part_of_an_imported_file_can_be_forgotten(home, eyes, tmp_path, secret_at):
    frames = b"".join((with_secret(n) if n == secret_at else numbered(n)).tobytes() for n in range(80))
    raw = ["-f", "rawvideo", "-pix_fmt", "rgb24", "-s", "320x180", "-r", "10", "-i", "-"]
    coded = ["-pix_fmt", "yuv420p", "-x264-params", "keyint=20:scenecut=0:bframes=3:b-adapt=0", tmp_path / "a.mp4"]
    subprocess.run([need("ffmpeg"), "-v", "error", *raw, *coded], input=frames, check=True, timeout=PATIENCE_S)
    session = import_video(tmp_path / "a.mp4", home)
    with av.open(tmp_path / "a.mp4") as clip:
        (secret,) = (bytes(p) for p in clip.demux() if p.size and round(p.pts * p.time_base * 10) == secret_at)
    assert secret in (home / "footage/1/video.packets").read_bytes()
    done = oriel("forget", "--session", session, "--from", secret_at / 10, "--to", secret_at / 10, "--yes")
    start, end = map(float, re.search(r"from (\S+) to (\S+),", done.stdout).groups())
    assert secret not in (home / "footage/1/video.packets").read_bytes()
    for _ in range(2):
        assert [number_in(eyes.frame(at=n / 10)) for n in range(80) if not start <= n / 10 < end] == [
            n for n in range(80) if not start <= n / 10 < end
        ]
        assert not secret_is_in(home)
        (home / "index.db").unlink()
    assert end - start <= 2
    assert import_video(tmp_path / "a.mp4", home) != session
