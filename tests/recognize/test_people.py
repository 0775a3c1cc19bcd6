"""`shows_person`. The detector's weights stay out of these tests: bench/people.py measures the real one."""

import json
import sys
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from oriel import Eyes, OrielError, Recorder
from oriel.picture.planes import Picture
from oriel.recognize import detr, people
from oriel.recognize.people import examine
from oriel.store.store import Store
from tests.support.helpers import Device, attach, numbered, oriel, writers
from tests.support.http import serving
from tests.support.rigs import eventually


def page():
    pixels = np.full((720, 1280, 3), 250, np.uint8)
    for row in range(30, 700, 24):
        cv2.putText(pixels, "The quick brown fox, 0123456789 " * 3, (10, row), 0, 0.55, (30, 30, 30), 1, cv2.LINE_AA)
    return pixels


def with_photograph(pixels, x, y, width, height):
    blotches = np.random.default_rng(0).integers(40, 220, (height // 6, width // 6, 3), np.uint8)
    pixels[y : y + height, x : x + width] = cv2.resize(blotches, (width, height), interpolation=cv2.INTER_CUBIC)
    return pixels


def sent(pixels):
    return Picture.from_jpeg(Picture.from_rgb(pixels).jpeg())


def verdict(eyes, answer, **options):
    record = eyes.audit(answer.look_id, **options).meta
    return record["shows_person"], record["shows_person_reason"]


@pytest.fixture
def desk(home, monkeypatch):
    """A webcam, a capture card and a pushed screen."""
    attach(monkeypatch, webcam=Device(numbered(1)), card=Device(numbered(2)))
    with Recorder(["me=camera:webcam", "game=camera:card"], home=home) as recorder:
        recorder.push("screen", numbered(3))
        eventually(lambda: all(writer.frames for writer in writers(home)))
        yield


def test_any_pixels_of_a_camera_show_a_person_and_no_detector_overrules_that(desk, eyes):
    pair = eyes.look(deck="screen,me")
    for answer in (pair, eyes.replay(deck="me"), eyes.crop(ref=pair.look_id, box="right")):
        assert verdict(eyes, answer, detect=True) == ("yes", 'deck "me" is a camera, which is taken to show a person')
    assert verdict(eyes, eyes.crop(ref=pair.look_id, box="top-left"))[0] == "unknown"
    assert verdict(eyes, eyes.look(deck="me", mode="text")) == ("no", "the answer has no picture")


def test_a_deck_declared_free_of_people_speaks_only_for_itself(desk, home):
    (home / "oriel.toml").write_text('people_free_decks = ["Game"]')
    with Eyes(home) as eyes:
        found = {deck: verdict(eyes, eyes.look(deck=deck))[0] for deck in ("game", "game,me", "game,screen")}
    assert found == {"game": "no", "game,me": "yes", "game,screen": "unknown"}
    assert json.loads(oriel("audit", 1, "--json").stdout)["shows_person"] == "no"
    assert [look["shows_person"] for look in json.loads(oriel("audit", "--json").stdout)["looks"]] == [*found.values()][
        ::-1
    ]


def test_the_detector_runs_only_when_asked_and_only_on_a_picture_that_is_there(recorder, eyes, home, monkeypatch):
    shown = []
    monkeypatch.setattr("oriel.looks.audit.load_detector", lambda folder: lambda rgb: shown.append(rgb) or 0.99)
    recorder.push("screen", numbered(3))
    answer = eyes.look()
    assert (verdict(eyes, answer)[0], shown) == ("unknown", [])
    assert verdict(eyes, answer, detect=True)[0] == "yes"
    with Store(home) as store:
        store._audit.run("DELETE FROM pictures")
    assert verdict(eyes, answer, detect=True) == ("unknown", "the picture has been removed, so it cannot be examined")


def test_a_page_of_text_is_no_unless_the_detector_has_a_doubt():
    found = [examine(sent(page()), lambda rgb, score=score: score).shows_person for score in (0.01, 0.3, 0.95)]
    assert found == ["no", "unknown", "yes"]


@pytest.mark.parametrize("size", [(24, 24), (64, 36), (240, 135), (800, 400)])
def test_a_photograph_is_never_no_even_if_the_detector_is_blind(size):
    found = examine(sent(with_photograph(page(), 1280 - size[0], 300, *size)), lambda rgb: 0.0)
    assert (found.shows_person, "may hide a small face" in found.reason) == ("unknown", True)


@pytest.mark.parametrize(("x", "y"), [(0, 0), (1260, 700), (390, 390), (630, 350)])
def test_every_part_of_a_large_photograph_is_shown_enlarged_to_the_detector(x, y):
    def sees_only_large_marks(rgb):
        return float((np.abs(rgb.astype(int) - (0, 255, 0)).max(axis=2) < 30).sum() > 30**2)

    pixels = with_photograph(page(), 0, 0, 1280, 720)
    pixels[y : y + 20, x : x + 20] = (0, 255, 0)
    assert not sees_only_large_marks(pixels)
    assert examine(sent(pixels), sees_only_large_marks).shows_person == "yes"


@pytest.mark.parametrize("size", [(1, 1), (1536, 12), (30, 1536)])
def test_slivers_are_examined_too(size):
    pixels = cv2.resize(with_photograph(page(), 0, 0, 1280, 720), size, interpolation=cv2.INTER_NEAREST)
    assert examine(sent(pixels), lambda rgb: float(rgb.size > 0)).shows_person == "yes"


def test_a_convolution_is_the_one_that_opencv_computes():
    random = np.random.default_rng(0)
    image, kernel = random.random((9, 12, 2), np.float32), random.random((1, 2, 3, 3), np.float32)
    norm = {"weight": 6, "running_var": 4, "running_mean": 1, "bias": 5}
    model = detr.Detr({"c.weight": kernel} | {f"n.{name}": np.float32([value]) for name, value in norm.items()})
    plain = sum(cv2.filter2D(image[..., c], -1, kernel[0, c], borderType=cv2.BORDER_CONSTANT) for c in range(2))
    assert np.allclose(model._convolve("c", "n", image, stride=2)[..., 0], (plain[::2, ::2] - 1) * 3 + 5, atol=1e-4)


def test_without_the_extra_the_error_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "safetensors", None)
    with pytest.raises(OrielError, match=r"install .*\[.*people"):
        people.load_detector(None)


def test_a_download_is_announced_and_a_cached_model_asks_no_server(monkeypatch, caplog):
    cache = []
    hub = SimpleNamespace(
        try_to_load_from_cache=lambda *name: next(iter(cache), None),
        hf_hub_download=lambda *name: cache.append("weights") or "weights",
    )
    monkeypatch.setitem(sys.modules, "huggingface_hub", hub)
    assert people._downloaded() == people._downloaded()
    assert (len(cache), caplog.text.count("Downloading")) == (1, 1)


def test_a_detector_that_cannot_be_loaded_is_an_error_and_never_a_verdict(recorder, eyes, home):
    recorder.push("screen", numbered(3))
    eyes.look()
    (home / "oriel.toml").write_text(f"people_model = {json.dumps(str(home))}")
    done = oriel("audit", 1, "--detect", check=False)
    with serving(home) as server:
        reply = server.request("GET", "/looks/1?detect")
    assert (done.returncode, done.stdout, reply.status) == (1, "", 422)
    assert reply.json()["error"] in done.stderr
