"""`serve --record`: one recorder for all servers, for as long as any wants it."""

import os
import signal
import subprocess
from contextlib import ExitStack, contextmanager
from unittest.mock import Mock

import psutil
import pytest

from oriel import OrielError
from oriel.base.clock import steady_us, to_us, wall_us
from oriel.record import daemon
from oriel.store import locks
from oriel.store.store import Store
from tests.support.helpers import ORIEL, mounted, numbered, oriel, recording, writers
from tests.support.rigs import eventually, killed_if_stuck, running


@pytest.fixture(autouse=True)
def _demo_deck(home):
    home.mkdir()
    (home / "oriel.toml").write_text('decks = ["demo"]\nfps = 4\n')
    yield
    oriel("stop")


@contextmanager
def abrupt_server():
    """One that its client kills, with its descendants and its whole process group."""
    with running(*ORIEL, "serve", "--record", stdin=subprocess.PIPE, stderr=subprocess.PIPE) as server:
        with killed_if_stuck(server):
            assert b"24 hours" in server.stderr.readline()
        yield
        for child in psutil.Process(server.pid).children(recursive=True):
            child.kill()
        os.killpg(server.pid, signal.SIGKILL)


def test_servers_share_one_recorder_which_is_replaced_if_killed_and_ends_after_the_last(home, eyes):
    with ExitStack() as first:
        first.enter_context(abrupt_server())
        (writer,) = eventually(lambda: [writer for writer in writers(home) if writer.frames])
        with mounted(home, "--record") as mount:
            eventually(lambda: locks.is_held(locks.standby_lock(home)))
            first.close()
            before = mount.call("look")
            assert writers(home)[0].pid == writer.pid
            standby = int(locks.standby_lock(home).read_text())
            waiting = mount.portal.start_task_soon(mount.client.call_tool, "look", {"until": "quiet:50", "wait": 2})
            os.kill(writer.pid, signal.SIGKILL)  # As the end of a Windows job does.
            assert "not yet" in waiting.result().content[0].text
            eventually(lambda: [writer.pid for writer in writers(home) if writer.frames] == [standby])
            after = mount.call("look")
            assert (after.meta["session"], after.meta["at"] > before.meta["at"]) == (1, True)
    assert writers(home)[0].pid == standby  # It waits a little for a client that is only restarting.
    eventually(lambda: not any(map(locks.is_held, (locks.recorder_lock(home), locks.standby_lock(home)))))
    assert [(session["id"], session["live"]) for session in eyes.sessions().meta["sessions"]] == [(1, False)]
    assert "sound" in oriel("check").stdout


@pytest.mark.parametrize(("steady_s", "wall_s", "goes_on"), [(1, 1, 1), (60, 60, None), (-60, 1, None), (1, 60, None)])
def test_a_killed_recorders_session_goes_on_only_if_both_clocks_say_that_it_was_just_now(
    home, recorder, steady_s, wall_s, goes_on
):
    recorder.push("demo", numbered(1))
    recorder.close()
    later = Mock(steady_us=Mock(return_value=steady_us() + to_us(steady_s)), wall_us=lambda: wall_us() + to_us(wall_s))
    with Store(home, later) as store:
        assert daemon._interrupted_session(store) is None
        daemon._session_note(home).write_text("1")
        assert daemon._interrupted_session(store) == goes_on


def test_stop_holds_against_servers_until_the_user_resumes(home):
    with mounted(home, "--record") as mount:
        assert eventually(lambda: [writer.session for writer in writers(home) if writer.session]) == [1]
        oriel("stop")
        with mounted(home, "--record") as later, pytest.raises(OrielError, match="oriel record"):
            later.call("look")
        assert not writers(home)
        oriel("resume")
        eventually(lambda: writers(home))
        assert mount.call("look").meta["session"] == 2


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


def test_a_server_that_must_stay_up_explains_a_mistake_and_records_once_it_is_mended(home):
    (home / "oriel.toml").write_text("fsp = 4\n")
    assert "is not a setting" in oriel("serve", "--record", check=False, input="").stderr
    with mounted(home, "--record", "--stay-up") as mount:
        with pytest.raises(OrielError, match="is not a setting"):
            mount.call("look")
        (home / "oriel.toml").write_text('decks = ["demo"]\nfps = 4\n')
        eventually(lambda: writers(home))
        assert mount.call("look").jpeg
