"""A running recorder follows `oriel.toml`, at whatever stage of being saved it finds the file."""

import json

import pytest

from oriel import Recorder
from oriel.base.geometry import Box
from oriel.capture.source import Window
from oriel.record.settings_file import SettingsFile
from tests.record.test_privacy import await_number, secret_is_in, settle, shows_secret, with_secret
from tests.support.helpers import Device, attach, number_in, numbered, oriel, pixels
from tests.support.rigs import eventually

MASK = '[masks]\ncam = ["200,10,300,60"]\n'


def rename_into_place(home, text):
    (home / "new").write_text(text)
    (home / "new").replace(home / "oriel.toml")


@pytest.mark.parametrize("text", [MASK, '[exclude]\ntitles = ["My Bank"]'])
def test_a_still_picture_follows_a_change_either_way(monkeypatch, home, eyes, text):
    attach(monkeypatch, a=Device(with_secret(1), windows_shown=[Window("My Bank", "web", Box(200, 10, 300, 60))]))
    with Recorder("cam=camera:a", home=home):
        assert shows_secret(pixels(eyes.look()))
        rename_into_place(home, text)
        eventually(lambda: not shows_secret(pixels(eyes.look())))
        rename_into_place(home, "# none")
        eventually(lambda: shows_secret(pixels(eyes.look())))
        assert "gap" not in eyes.replay().text


def test_a_new_mask_does_not_wait_for_a_slow_source(monkeypatch, home, eyes):
    device = Device(with_secret(1))
    attach(monkeypatch, a=device)
    with Recorder("cam=camera:a", home=home, fps=0.1):
        device.flowing.clear()
        settle(home, MASK)
        eventually(lambda: not shows_secret(pixels(eyes.look())))
        device.rgb = with_secret(2)
        device.flowing.set()
        assert not shows_secret(pixels(await_number(eyes, 2)))


@pytest.mark.parametrize("at", [None, 3])
def test_a_new_mask_does_not_wait_for_a_push(home, recorder, eyes, at):
    recorder.push("cam", with_secret(1), at)
    settle(home, MASK)
    eventually(lambda: not shows_secret(pixels(eyes.look())))
    recorder.push("cam", with_secret(2), at and at + 1)
    assert (number_in(look := eyes.look()), shows_secret(pixels(look))) == (2, False)


@pytest.mark.parametrize(
    ("text", "explanation"),
    [
        (MASK[:-6], "not valid TOML"),
        (MASK.replace("cam", "cma"), '"cma"'),
        ('[masks]\ncam = ["3000,0,3100,50"]', "outside the 320x180"),
        ("", "gone or empty"),
        (None, "gone or empty"),
    ],
)
def test_a_file_that_cannot_be_followed_pauses_until_it_is_mended(monkeypatch, home, eyes, text, explanation):
    settle(home, MASK)
    device = Device(with_secret(1))
    attach(monkeypatch, a=device)
    with Recorder("cam=camera:a", home=home) as recorder:
        if text is None:
            (home / "oriel.toml").unlink()
        else:
            settle(home, text)
        look = eventually(lambda: None if (look := eyes.look()).jpeg else look)
        assert look.meta["notes"] == ["recording is paused until oriel.toml is mended"]
        assert explanation in recorder.status()[0].trouble
        device.rgb = with_secret(2)
        settle(home, MASK)
        await_number(eyes, 2)
    assert not secret_is_in(home)


def test_status_tells_of_the_pause_and_the_fault(home, recorder):
    recorder.push("cam", numbered(1))
    settle(home, "[masks")
    status = eventually(lambda: done if "Paused: oriel.toml" in (done := oriel("status", check=False)).stdout else None)
    assert "not valid TOML" in status.stderr
    assert "oriel.toml" in json.loads(oriel("status", "--json", check=False).stdout)["pause_reason"]


def test_the_valid_first_half_of_a_file_uncovers_nothing(home):
    settle(home, whole := f'footage_limit = "90GB"\n[exclude]\ntitles = ["bank"]\n{MASK}')
    file = SettingsFile(home, lambda settings: None)
    before = file.settings
    for text in ("fps = 10\n", whole.partition("[masks]")[0]):
        settle(home, text)
        file.refresh()
        assert (file.settings, file.fault) == (before, None)
