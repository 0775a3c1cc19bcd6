"""What is kept of a desktop, and for how long, on a stand-in for a Mac's second monitor: 2 pixels to a point."""

from dataclasses import replace

import numpy as np
import pytest

from oriel import Eyes, OrielError, Recorder
from oriel.base.desktop import Click
from oriel.base.geometry import Box, Point, Region, Size
from oriel.capture.desktop import Monitor
from oriel.capture.polled import PolledScreen
from oriel.capture.source import Listed, Window
from oriel.cli import main
from oriel.ingest.rebuild import check_store
from oriel.record.compare import FrameDiff
from oriel.record.desktop import DesktopFilter
from oriel.record.pictures import FrameQueue
from oriel.record.privacy import Privacy
from oriel.record.source import Captured
from oriel.settings import Exclusions
from oriel.store.desktop import DesktopReader
from oriel.store.events import Event, log_events
from oriel.store.maintenance.retention import roll_over, usage
from oriel.store.sessions import find_session
from oriel.store.store import Store
from tests.looks.test_budgets import KOREAN, SHOUTED, check
from tests.looks.test_desktop import on_desktop
from tests.support.capture import FakeDesktop
from tests.support.clock import ManualClock

AREA = Box(-800, 100, 0, 550)
EDITOR = Window("notes.txt", "Editor", Box(-800, 100, -400, 550), 1)
MAIL = Window("Inbox", "Mail", Box(-400, 100, 0, 550), 2)
TOKEN = "ghp_" + "a1B2c3D4e5" * 4


class Mac(FakeDesktop):
    """Its grabs are pushed, so that a test gives each its time."""

    def __init__(self, recorder, shape=(900, 1600, 4)):
        self._recorder, self._shade = recorder, 0
        self.monitors = lambda: [Monitor(AREA, True)]
        self.grab_screen = lambda _: np.full(shape, self._shade, np.uint8)
        self.screen = PolledScreen(self, 1, 1000)

    def grab(self, *windows, pointer=None, presses=()):
        """The last window is in front."""
        self.windows = lambda: {window.id: Listed(window, True) for window in windows}
        self.active, self.pointer, self.presses = lambda _: windows[-1].id, lambda: pointer, lambda: presses
        return self.screen.read()

    def show(self, at, *windows, shade=None, deck="screen", **pointing):
        self._shade = shade or self._shade
        self._recorder._push(deck, "screen", self.grab(*windows, **pointing), at)


def stored(home):
    return b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file()).lower()


def titled(title):
    return replace(MAIL, title=title)


def test_points_pixels_and_the_picture_agree(recorder, eyes):
    Mac(recorder).show(0, MAIL, EDITOR, shade=90, pointer=Point(-700, 300))
    look, crop = eyes.look(), eyes.crop(box="window:mail")
    assert look.meta["window"] == {"title": "notes.txt", "program": "Editor", "box": [0, 0, 800, 900]}
    assert [look.meta[name] for name in ("pointer", "origin", "scale")] == [[201, 401], [-800, 100], 0.5]
    assert on_desktop(look.text, 640, 360) == (-400, 325)
    assert on_desktop(crop.text, 400, 450) == (-200, 325)
    assert on_desktop(eyes.crop(box="pointer", mode="text").text, 200, 400, "native") == (-700, 300)


def test_watch_names_the_window_that_a_line_was_in(home, recorder):
    Mac(recorder).show(0, MAIL, EDITOR, shade=90)
    with Store(home) as store, Eyes(home, read_seconds=0.001) as eyes:
        lines = {"Saved": Box(10, 10, 90, 30), "Send failed": Box(900, 10, 990, 30)}
        log_events(store, [Event(1, "flash", 0, 0, text, box=box) for text, box in lines.items()])
        told = eyes.watch().text.splitlines()
        assert {
            '0.000 window "notes.txt (Editor)"',
            '0.000 flash "Saved"',
            '0.000 flash "Send failed" in "Inbox (Mail)"',
        } <= {*told}
        assert '"Saved" in "notes.txt (Editor)"' in eyes.watch(query="saved").text


def test_a_mask_hides_the_title_the_window_and_the_pointer_under_it():
    def kept(mask, pointer):
        privacy, size = Privacy([Region(mask, "native")], Exclusions()), Size(1600, 900)
        reading = Mac(None).grab(EDITOR, MAIL, pointer=pointer, presses=["left"]).desktop
        layout, pointer, clicks = DesktopFilter().state(reading, size, [mask], privacy)
        return [window.label for window in layout.windows], bool(pointer), len(clicks)

    assert kept(Box(800, 0, 1600, 900), Point(-100, 300)) == (["notes.txt (Editor)"], False, 0)
    assert kept(Box(900, 0, 1000, 40), Point(-100, 300)) == (["Mail", "notes.txt (Editor)"], True, 1)
    assert kept(Box(900, 800, 1000, 900), Point(-340, 540)) == (["Inbox (Mail)", "notes.txt (Editor)"], False, 0)


def test_a_moving_box_is_no_mask(home):
    home.mkdir()
    (home / "oriel.toml").write_text('[masks]\nscreen = ["window:Bank"]')
    with pytest.raises(OrielError, match=r"\[exclude\]"):
        Recorder(home=home)


def test_credentials_covered_windows_and_browsers_not_yet_examined_leave_no_title(home, recorder, eyes):
    mac = Mac(recorder)
    mac.grab_window = lambda _: np.zeros((9, 9, 4), np.uint8)
    covered, browser = replace(MAIL, title="Wombat", id=3), replace(EDITOR, title="Quokka", program="Chromium")
    mac.show(0, covered, browser, titled(f'curl {TOKEN}"\nnote: hello'), shade=90)
    assert 'front window "curl [redacted]\\" note: hello"' in eyes.look().text
    assert not any(word in stored(home) for word in (b"wombat", b"quokka", TOKEN.lower().encode()))


@pytest.fixture
def story(home):
    """Three titles in one segment, each over enough frames to have a keyframe."""
    with Recorder(home=home) as recorder:
        mac = Mac(recorder, (90, 160, 4))
        for tick in range(150):
            title = "Alpaca" if tick < 50 else "Quokka" if tick < 56 else "Wombat"
            pointing = {"pointer": Point(-300 + tick, 200), "presses": ["left"] if tick in (20, 52, 140) else []}
            mac.show(tick / 10, titled(title), shade=40 + tick, **pointing)


def titles(eyes):
    return [word for word in ("Alpaca", "Quokka", "Wombat") if f'"{word} (Mail)"' in eyes.watch(query=word).text]


def clicks(home):
    with Store(home) as store:
        return [click.x for click in DesktopReader(store, find_session(store, 1, []).decks[0]).clicks(0, 2**60)]


def test_forget_a_rebuild_and_rolling_over_treat_it_as_footage(home, story):
    with Eyes(home) as eyes:
        eyes.frame(at=5.2)
        assert len(titles(eyes)) == len(clicks(home)) == 3
    assert main(["forget", "--session", "1", "--from", "5", "--to", "5.5", "--yes"]) == 0
    assert b"quokka" not in stored(home)
    for _ in range(2):
        with Eyes(home) as eyes:
            assert titles(eyes) == ["Alpaca", "Wombat"]
            assert [eyes.frame(at=at).meta["window"]["title"] for at in (1, 14)] == ["Alpaca", "Wombat"]
            assert eyes.frame(at=14.5).meta["pointer"] == [129, 20]
        assert clicks(home) == [104, 128]
        (home / "index.db").unlink()
        assert check_store(home, print) == []
    with Store(home) as store:
        assert usage(store).rolling_bytes > sum(path.stat().st_size for path in home.glob("footage/1/*"))
        roll_over(store, 1)
    assert not [*home.glob("footage/*/*")]


def test_history_hides_what_went_on_over_a_frame_that_still_shows(home):
    clock = ManualClock()
    with Recorder(home=home, clock=clock) as recorder, Eyes(home, clock=clock, history=10) as eyes:
        mac = Mac(recorder)
        for title, x in (("Quokka", -300), ("Wombat", -200), ("Wombat", -200)):
            mac.show(None, titled(title), shade=90, pointer=Point(x, 200))
            clock.advance(8)
        meta = eyes.frame(at=0).meta
        assert (meta["window"]["title"], meta["pointer"]) == ("Wombat", [1201, 201])
        assert "Quokka" not in eyes.watch().text + eyes.watch(at=0).text + eyes.watch(query="mail").text
        with pytest.raises(OrielError, match="no window on show"):
            eyes.replay(box="window:quokka", seconds=60)


def test_no_name_costs_a_picture(home, recorder):
    mac = Mac(recorder)
    for deck in (KOREAN, SHOUTED):
        mac.show(0, replace(MAIL, title=KOREAN * 20, program=SHOUTED * 9), shade=90, deck=deck)
    for model, budget, deck in (("any", None, None), ("any", None, KOREAN), ("claude", 330, SHOUTED)):
        with Eyes(home, model) as eyes:
            answer = eyes.look(budget=budget, deck=deck)
        check(answer, "look", model, budget)
        assert answer.jpeg
        assert "desktop xy" in answer.text


def test_a_still_frame_that_is_dropped_hands_on_its_clicks():
    queue, state = (
        FrameQueue(),
        DesktopFilter().state(Mac(None).grab(MAIL).desktop, Size(8, 8), [], Privacy([], Exclusions())),
    )
    made = [Click(at_us, 1, 1, "left") for at_us in range(3)]
    for click in made:
        queue.put(Captured(FrameDiff(None, (), True, desktop=state._replace(clicks=(click,))), 0, None))
    assert [*next(queue).content.desktop.clicks] == made
