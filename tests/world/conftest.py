"""A pushed world goes stale after a few seconds, and the note that says so would change answers on a busy machine."""

import pytest

from oriel import Eyes, Recorder
from tests.support.clock import ManualClock


@pytest.fixture
def clock():
    return ManualClock()


@pytest.fixture
def eyes(home, clock):
    with Eyes(home, clock=clock) as opened:
        yield opened


@pytest.fixture
def recorder(home, clock):
    with Recorder(home=home, clock=clock) as opened:
        yield opened
