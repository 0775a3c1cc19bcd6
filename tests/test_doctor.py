import json
import re
import shlex
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from oriel.base.geometry import Box
from oriel.capture import camera
from oriel.cli import main
from oriel.doctor import checks
from oriel.doctor.finding import Finding, without_names
from oriel.record.recorder import Recorder
from oriel.store import flags
from tests.support import rigs
from tests.support.capture import GREEN, opened, painting, where


@pytest.fixture(autouse=True)
def bare_machine(monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "XDG_SESSION_TYPE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(checks, "list_cameras", list)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10**11, total=10**12))


def configure(home: Path, *decks: str) -> None:
    (home / "oriel.toml").write_text(f"decks = {json.dumps(decks)}")


def findings(home: Path) -> dict[str, Finding]:
    return {finding.subject or section: finding for section, finding in checks.examine(home, names=True)}


def test_a_listed_window_can_be_pasted_into_a_shell_whatever_its_title(tmp_path, monkeypatch, capsys):
    with rigs.xvfb((640, 480)) as display, painting(display) as painter:
        monkeypatch.setenv("DISPLAY", display)
        painter.window(Box(10, 10, 200, 100), GREEN, "it's $HOME; a=b\x1b[2J", "Shell")
        assert main(["doctor", "--home", str(tmp_path), "--names"]) == 0
        output = capsys.readouterr().out
        assert "\x1b" not in output
        assert "640x480 on X11" in output
        pasted = shlex.split(next(line for line in output.splitlines() if "window:" in line))[1]
        with opened(pasted) as source:
            assert where(source.read(), GREEN).all()


def test_a_blank_screen_is_pointed_out(tmp_path, monkeypatch):
    with rigs.xvfb((640, 480)) as display:
        monkeypatch.setenv("DISPLAY", display)
        assert "640x480, but blank" in findings(tmp_path)["screen=screen"].detail


def test_having_no_screen_fails_only_when_a_deck_needs_one(tmp_path, capsys):
    assert main(["doctor", "--home", str(tmp_path), "--json"]) == 1
    failed = [each for each in json.loads(capsys.readouterr().out)["findings"] if each["state"] == "fail"]
    assert [(each["subject"], "set DISPLAY" in each["detail"]) for each in failed] == [("screen=screen", True)]
    configure(tmp_path, "demo")
    assert main(["doctor", "--home", str(tmp_path)]) == 0


def test_each_source_of_a_deck_is_tried_and_no_password_is_shown(tmp_path, capsys):
    with rigs.web_server(lambda request: request.send_error(401)) as url:
        configure(tmp_path, f"door={url.replace('//', '//me:s3cret@')}/door", "door=demo")
        assert main(["doctor", "--home", str(tmp_path)]) == 1
    output = "".join(capsys.readouterr())
    assert "refused the login" in output
    assert "s3cret" not in output
    assert "ok door=demo 1920x1080: recorded, looked at, and read back" in " ".join(output.split())
    assert not [*tmp_path.rglob("*.nut")]


def test_cameras_are_listed_apart_and_opened_only_when_a_deck_names_one(tmp_path, monkeypatch):
    twins = [camera.Camera("USB Cam", "/dev/video0"), camera.Camera("USB Cam", "/dev/video2")]
    monkeypatch.setattr(checks, "list_cameras", lambda: twins)
    asked = []

    def open_camera(wanted, fps):
        asked.append(wanted)
        return opened("demo").thing

    monkeypatch.setattr(camera, "open_camera", open_camera)
    assert {"'camera:USB Cam'", "camera:/dev/video2"} <= set(findings(tmp_path))
    assert asked == []
    configure(tmp_path, "camera:usb")
    assert findings(tmp_path)["camera=camera:usb"].state == "ok"
    assert asked == ["usb"]


def test_a_deck_that_is_being_recorded_is_left_alone(tmp_path):
    configure(tmp_path, "demo")
    with Recorder("demo", home=tmp_path):
        assert "being recorded" in findings(tmp_path)["demo=demo"].detail


def test_bad_settings_and_a_full_disk_fail_without_hiding_the_rest(tmp_path, monkeypatch):
    (tmp_path / "oriel.toml").write_text("fsp = 3")
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10**8, total=10**12))
    found = findings(tmp_path)
    assert found["Settings and decks"].state == found[str(tmp_path)].state == "fail"
    assert "fsp" in found["Settings and decks"].detail
    assert found["tokenizer"] == ("ok", "tokenizer", "installed")


def test_the_report_names_nothing_of_the_users(tmp_path, monkeypatch, capsys):
    home = tmp_path / "ada" / "store"
    home.mkdir(parents=True)
    monkeypatch.setenv("HOME", str(home.parent))
    monkeypatch.setattr(checks, "list_cameras", lambda: [camera.Camera("iPhone von Ada", "0")])
    monkeypatch.setattr(camera, "list_cameras", checks.list_cameras)
    with rigs.xvfb((640, 480)) as display, painting(display) as painter:
        monkeypatch.setenv("DISPLAY", display)
        painter.window(Box(300, 10, 400, 100), GREEN, "Vault", "KeePassXC")
        painter.window(Box(10, 10, 200, 100), GREEN, "Letter to Ada", "Editor")
        stream = f"http://127.0.0.1:{rigs.free_port()}/ada"
        decks = ["screen", 'window:Ada\'s "diary"', "camera:Adalbert", stream]
        for settings in (f"decks = {json.dumps(decks)}", 'decks = ["/films/ada.mp4"]', "exclude.titles = ['Ada*']"):
            (home / "oriel.toml").write_text(settings)
            assert main(["doctor", "--home", str(home)]) == 1
    output = "".join(capsys.readouterr())
    assert not re.findall(r"(?i)\bada|diary|keepass|127\.0", output)
    for kept in ("window:Editor", "~/store", "with the front window and the pointer", "no wildcard"):
        assert kept in output


@pytest.mark.parametrize(
    "settings",
    [
        'decks = ["./films//merger.mp4"]',
        'tokenizer = "/srv/merger/tokenizer.json"',
        'masks."window:Merger" = ["0,0,9,9"]',
        'masks."window:Merger" = ["no box"]',
    ],
)
def test_a_failure_names_nothing_of_the_users(tmp_path, settings):
    (tmp_path / "oriel.toml").write_text(settings)
    (failure,) = [each for _, each in checks.examine(tmp_path) if each.state == "fail"]
    assert "merger" not in str(failure).lower()


def test_a_displays_host_is_an_address(monkeypatch):
    monkeypatch.setenv("DISPLAY", "desk.example:10.0")
    assert without_names(Finding("note", "", "No desk.example:10.0 here")).detail == "No ...:10.0 here"


@pytest.mark.parametrize(
    ("settings", "words"),
    [('masks.demo = ["3000,0,3100,50"]', "lies outside"), ('masks.dmeo = ["0,0,9,9"]', "not a deck here")],
)
def test_what_the_recorder_would_refuse_fails(tmp_path, settings, words):
    (tmp_path / "oriel.toml").write_text(f'decks = ["demo"]\n{settings}')
    assert [words in each.detail for each in findings(tmp_path).values() if each.state == "fail"] == [True]


def test_nothing_is_captured_during_a_pause(tmp_path):
    flags.set_flag(tmp_path, "paused", on=True)
    assert "oriel resume" in (found := findings(tmp_path))["decks"].detail
    assert "screen=screen" not in found
