"""One browser and two viewers for all: of a store that no test changes, and of one that any may."""

from contextlib import closing

import pytest

from oriel import Eyes, Recorder
from oriel.store import flags
from oriel.store.store import Store
from tests.support.clock import ManualClock
from tests.support.helpers import numbered
from tests.support.rigs import eventually
from tests.support.viewer import NO_READING, log, strict_page, viewing, window


@pytest.fixture(scope="package")
def _window():
    with window() as opened:
        yield opened


@pytest.fixture
def page(_window):
    with strict_page(_window) as page:
        yield page


@pytest.fixture
def own_page(_window):
    """For a test that sets the clock, which is one for all tabs of a window."""
    with closing(_window.browser.new_context()) as own, strict_page(own) as page:
        yield page


@pytest.fixture(scope="package")
def past(tmp_path_factory):
    """A session of 70 s: frames 1, 255 and 65280 at 0, 10 and 25, with a gap from 15.

    Looks 1 to 90 are lists that `early` asked for two days ago; 91 is a replay, and 92 a frame.
    """
    home = tmp_path_factory.mktemp("past")
    with Recorder(home=home) as recorder, Store(home) as store:
        for at, number in ((0, 1), (9, 1), (10, 255), (15, 255)):
            recorder.push("game", numbered(number), at=at)
        flags.set_flag(home, "paused", on=True)
        eventually(lambda: store._index.value("SELECT min(state = 'closed') FROM segments"))
        flags.set_flag(home, "paused", on=False)
        for at in (25, 70):
            recorder.push("game", numbered(65280), at=at)
    clock = ManualClock()
    clock.step_wall(-2 * 86400)
    with Eyes(home, model="claude", client="early", clock=clock) as eyes:
        for _ in range(90):
            eyes.sessions()
    with Eyes(home, model="claude", client="late") as eyes:
        eyes.replay(at=30, seconds=30)
        eyes.frame(at=12, budget=900)
    log(home, 1, "window", 2, "Inbox - Thunderbird")
    log(home, 1, "shown", 10, "Payment failed: error E4172")
    log(home, 1, "said", 40, "did the payment go through")
    (home / "oriel.toml").write_text(f'{NO_READING}history = "0.001s"')  # Which binds models alone.
    return home


@pytest.fixture(scope="package")
def viewer(past):
    with viewing(past) as viewer:
        yield viewer


@pytest.fixture(scope="package")
def _changing(tmp_path_factory):
    home = tmp_path_factory.mktemp("changing")
    Store(home).close()
    (home / "oriel.toml").write_text(NO_READING)
    with viewing(home) as viewer:
        yield home, viewer


@pytest.fixture
def home(_changing):
    """It may hold what other tests have left."""
    flags.resume(_changing[0])
    return _changing[0]


@pytest.fixture
def site(_changing):
    """The viewer of `home`."""
    return _changing[1]


@pytest.fixture
def session(home):
    """The id of a new session of 30 s, which shows frames 1, 255 and 65280 from 0, 10 and 20."""
    with Recorder(home=home) as recorder, Eyes(home) as eyes:
        # Each size begins a segment, so that forgetting one frame takes no other.
        for at, number, width in ((0, 1, 320), (10, 255, 336), (20, 65280, 352), (30, 65280, 352)):
            recorder.push("game", numbered(number, (width, 180)), at=at)
        return eyes.sessions().meta["sessions"][0]["id"]
