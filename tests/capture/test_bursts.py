"""On X11, large paints after stillness are read at once, whatever the set rate."""

import threading

import pytest

pytest.importorskip("xcffib", reason="X11 is recorded only on Linux")

from oriel.base.geometry import Box, Size
from oriel.capture.source import Pacer
from oriel.capture.x11 import bursts
from oriel.record.privacy import Privacy
from oriel.settings import Exclusions
from tests.support import rigs
from tests.support.capture import BLUE, GREEN, RED, opened, painting, where

PLATE, LETTER = Box(40, 60, 240, 200), Box(400, 300, 410, 318)


@pytest.fixture
def painter(monkeypatch):
    with rigs.xvfb(Size(640, 480)) as display, painting(display) as painter:
        monkeypatch.setenv("DISPLAY", display)
        yield painter


@pytest.fixture
def ticks(monkeypatch):
    """Grows by one for each read that waited for the set rate."""
    counted, wait = [], Pacer.wait
    monkeypatch.setattr(Pacer, "wait", lambda pacer: counted.append(wait(pacer)))
    return counted


def rest(source):
    """Ends just after a tick."""
    for _ in range(3):
        source.read()


@pytest.mark.parametrize("spec", ["screen", "window:Form"])
def test_a_flicker_is_read_between_ticks_but_typing_and_steady_motion_are_not(painter, ticks, monkeypatch, spec):
    monkeypatch.setattr(bursts, "MOST_SPARE", 0)
    window = painter.window(Box(0, 0, 640, 480), GREEN, "Form")
    with opened(spec, 4) as source:
        rest(source)
        waited = []
        for box, colour in ((LETTER, RED), (PLATE, RED), (PLATE, GREEN), (PLATE, BLUE), (PLATE, RED)):
            ticks.clear()
            painter.fill(window, box, colour)
            assert where(source.read(), colour)[box.slices].all()
            waited.append(len(ticks))
    assert waited == [1, 0, 0, 1, 1]


def test_an_excluded_window_is_black_in_a_frame_read_between_ticks(painter, ticks):
    vault = painter.window(PLATE, RED, "Vault", "KeePassXC")
    painter.hide(vault)
    with opened("screen", 4) as source:
        rest(source)
        ticks.clear()
        painter.show(vault)
        assert where(source.read(), RED).any()
        assert not ticks
        assert PLATE in Privacy([], Exclusions()).hidden(Size(640, 480), source.windows())


@pytest.mark.parametrize("asleep_us", [0, 10**12])
def test_a_still_screen_is_read_less_often_but_misses_no_drawing(painter, ticks, monkeypatch, asleep_us):
    monkeypatch.setattr(bursts, "STIRRED_US", 0)
    monkeypatch.setattr(bursts, "ASLEEP_US", asleep_us)
    monkeypatch.setattr(bursts, "REST_US", 200_000)
    with opened("screen", 20) as source:
        rest(source)
        ticks.clear()
        assert not source.read().damage.area
        assert len(ticks) == (4 if asleep_us else 0)
        monkeypatch.setattr(bursts, "REST_US", 10**9)  # So only drawing can end the read.
        drawing = threading.Timer(0.1, painter.fill, [painter.root, LETTER, RED])
        drawing.start()
        assert source.read().damage == LETTER
        drawing.join()


def test_changes_far_apart_are_separate_parts(painter):
    status = Box(20, 10, 60, 28)
    with opened("screen", 4) as source:
        rest(source)
        for box in (LETTER, status):
            painter.fill(painter.root, box, RED)
        grab = source.read()
    assert (grab.damage, {*grab.parts}) == (LETTER.union(status), {LETTER, status})
