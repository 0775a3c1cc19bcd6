"""`serve --record`: one recorder for all servers, for as long as any wants it."""

import os
import signal
import subprocess
from contextlib import contextmanager

import pytest

from oriel import OrielError
from oriel.store import locks
from tests.support.helpers import ORIEL, mounted, oriel, recording, writers
from tests.support.rigs import eventually, killed_if_stuck, running


@pytest.fixture(autouse=True)
def _demo_deck(home):
    home.mkdir()
    (home / "oriel.toml").write_text('decks = ["demo"]\nfps = 4\n')
    yield
    oriel("stop")


@contextmanager
def abrupt_server():
    """One that its client kills, with its whole process group."""
    with running(*ORIEL, "serve", "--record", stdin=subprocess.PIPE, stderr=subprocess.PIPE) as server:
        with killed_if_stuck(server):
            assert b"24 hours" in server.stderr.readline()
        yield
        os.killpg(server.pid, signal.SIGKILL)


def test_servers_share_one_recorder_which_ends_after_the_last(home, eyes):
    with abrupt_server():
        pass
    with abrupt_server(), mounted(home, "--record") as mount:
        with abrupt_server():
            eventually(lambda: writers(home))
            assert mount.call("look").jpeg
            (writer,) = writers(home)
        assert mount.call("look").jpeg
    assert writers(home)[0].pid == writer.pid  # It waits a little for a client that is only restarting.
    eventually(lambda: not locks.is_held(locks.recorder_lock(home)))
    assert [(session["id"], session["live"]) for session in eyes.sessions().meta["sessions"]] == [(1, False)]


def test_stop_holds_against_servers_until_the_user_resumes(home):
    with mounted(home, "--record") as mount:
        eventually(lambda: writers(home))
        oriel("stop")
        with mounted(home, "--record") as later, pytest.raises(OrielError, match="oriel record"):
            later.call("look")
        assert not writers(home)
        oriel("resume")
        eventually(lambda: writers(home))
        assert mount.call("look").meta["session"] > 0


def test_a_deck_that_the_user_records_is_left_to_them(home):
    with recording(home, "demo") as own, mounted(home, "--record") as mount:
        assert mount.call("look").jpeg
        assert [writer.pid for writer in writers(home)] == [own.pid]


def test_a_recorder_that_cannot_start_is_explained_to_the_model(home):
    (home / "oriel.toml").write_text('decks = ["screen"]\n')
    with mounted(home, "--record") as mount:
        eventually(lambda: locks.last_failure(home))
        with pytest.raises(OrielError, match="DISPLAY"):
            mount.call("look")
        assert mount.call("sessions").meta["sessions"] == []


def test_a_deck_that_is_no_longer_configured_ends(home):
    with mounted(home, "--record"):
        eventually(lambda: writers(home))
        (home / "oriel.toml").write_text('decks = ["other=demo"]\nfps = 4\n')
        eventually(lambda: [writer.name for writer in writers(home)] == ["other"])
