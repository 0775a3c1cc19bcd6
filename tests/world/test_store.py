"""A world's states live as footage does, and its codes last as the audit log does."""

import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oriel import Eyes, OrielError, Recorder
from oriel.cli import main
from oriel.ingest.rebuild import check_store
from oriel.picture.payload import payload_in, with_payload
from oriel.store import flags
from oriel.store.maintenance.retention import roll_over
from oriel.store.store import Store
from oriel.world import AIR, Block, demo
from oriel.world.pushing import state_of
from oriel.world.state import State
from tests.support.rigs import eventually
from tests.support.worlds import FEET, PALETTE, body, random_world, room

STEPS = 70  # More than the longest run between keyframes.


def walk(home):
    """At n seconds, the feet are n tenths of a block from x = 2."""
    with Recorder(home=home) as recorder:
        for step in range(STEPS):
            recorder.push_world("world", room(), PALETTE, (2 + step / 10, 1, 10.5), at=step)


def step_at(eyes, at):
    return round((eyes.frame(session=1, at=at).meta["world"]["feet"][0] - 2) * 10)


@given(st.lists(st.sampled_from([0, 0, 0, 1, 3, 0x1F, 0x80, 0xFF])).map(bytes))
def test_any_bytes_can_ride_in_a_packet(packed):
    ridden = bytes(with_payload(av.Packet(b"\0\0\1\x65picture"), packed))
    assert (payload_in(ridden), ridden.count(b"\0\0\1")) == (packed, 2)


def test_a_run_of_changes_unpacks_to_the_very_state_that_was_pushed():
    random, run, last = np.random.default_rng(0), [], None
    blocks = random_world(0)
    for step, feet in enumerate(
        [(-5, 0, -5), (-5, 0, -5), (-4, 0, -5), (-30, -15, 20), (25, 10, -35), (25.5, 10, -35)]
    ):
        blocks[*random.integers(0, 40, 3)] = step
        state = state_of(blocks, PALETTE[:: -1 if step > 3 else 1], feet, origin=(-40, -20, -40), facing=step)
        run.append(state.packed(after=last))
        assert State.unpacked(run) == state
        last = state


def test_a_walk_takes_little_disk_and_standing_still_takes_none(recorder, home):
    blocks = demo.forest()
    for tick in [*range(50), *[49] * 10]:
        recorder.push_world("world", blocks, demo.PALETTE, (tick * 0.43 - 10, 64, -20), origin=demo.ORIGIN)
    (status,) = recorder.status()
    assert status.frames == 50
    assert status.bytes < 1500 * status.frames


def test_a_lost_index_is_rebuilt_and_the_file_is_ordinary_video(home):
    walk(home)
    with Eyes(home) as eyes:
        before = [body(eyes.panorama(at=at)) for at in (0, 33.5, STEPS - 1)]
    (home / "index.db").unlink()
    with Eyes(home) as eyes:
        assert [body(eyes.panorama(at=at)) for at in (0, 33.5, STEPS - 1)] == before
    assert check_store(home, print) == []
    with av.open(next(home.glob("footage/1/*"))) as video:
        assert [(frame.width, frame.height) for frame in video.decode()] == [(48, 37)] * STEPS


def test_damage_is_found_and_never_gives_a_wrong_world(home, eyes):
    walk(home)
    path = next(home.glob("footage/1/*"))
    footage = bytearray(path.read_bytes())
    footage[footage.rindex(b"\0\0\1\x1f") + 9] ^= 0xFF
    path.write_bytes(footage)
    assert "1 frames of" in check_store(home, print)[0]
    assert step_at(eyes, 5) == 5
    with pytest.raises(OrielError, match="damaged"):
        eyes.frame(at=STEPS - 1)


def test_a_replay_that_ends_in_a_forgotten_stretch_tells_what_came_before(home, eyes):
    walk(home)
    assert not main(["forget", "--home", str(home), "--session", "1", "--from", "5", "--to", "7", "--yes"])
    replay = eyes.replay(at=6)
    assert replay.meta["tiles"][-1]["at"] == 4
    assert "the user had part of this forgotten" in replay.meta["notes"]


def test_forgetting_a_stretch_removes_its_states_and_looks_and_keeps_the_rest(home, eyes):
    walk(home)
    look = eyes.frame(at=6)
    assert not main(["forget", "--home", str(home), "--session", "1", "--from", "5", "--to", "7", "--yes"])
    assert [step_at(eyes, at) for at in (4, STEPS - 1)] == [4, STEPS - 1]
    for refused in (lambda: eyes.frame(at=6), lambda: eyes.resolve(look.look_id, "1812")):
        with pytest.raises(OrielError, match="forgotten"):
            refused()
    assert "feet" not in str(eyes.audit(look.look_id).meta)
    replay = eyes.replay(seconds=120)
    assert "had part of this forgotten" in replay.text
    assert not [tile for tile in replay.meta["tiles"] if 5 <= tile["at"] <= 7]


def test_a_killed_program_loses_nothing_that_it_pushed(home):
    script = """import os, oriel
from tests.support.worlds import PALETTE
from tests.support.worlds import room
recorder = oriel.Recorder()
for step in range(5):
    recorder.push_world("world", room(), PALETTE, (2 + step / 10, 1, 10.5), at=step)
os._exit(0)"""
    subprocess.run([sys.executable, "-c", script], check=True)
    with Eyes(home) as eyes:
        assert [step_at(eyes, at) for at in range(5)] == [*range(5)]
    assert check_store(home, print) == []


def test_pause_history_and_retention_hold(recorder, eyes, home):
    recorder.push_world("world", room(), PALETTE, (2, 1, 10.5), at=0)
    seen = eyes.look().look_id
    flags.set_flag(home, "paused", on=True)
    recorder.push_world("world", room(), PALETTE, (3, 1, 10.5), at=10)
    assert body(eyes.look()) == "note: recording is paused"
    with pytest.raises(OrielError, match="cannot be checked"):
        eyes.resolve(seen, "1812")
    with Store(home) as store:
        eventually(lambda: store._index.value("SELECT min(state = 'closed') FROM segments"))
    flags.set_flag(home, "paused", on=False)
    recorder.push_world("world", room(), PALETTE, (4, 1, 10.5), at=100)
    assert step_at(eyes, 10) == 0
    assert "has a gap since" in eyes.frame(at=10).text
    with Eyes(home, history="30s") as recent:
        assert "feet 2," not in recent.replay(seconds=120).text
        assert body(recent.look(since=seen)) == body(recent.look())  # A hidden look's id tells nothing.
        for refused in (lambda: recent.panorama(at=0), lambda: recent.resolve(seen, "1812")):
            with pytest.raises(OrielError):
                refused()
    recorder.close()
    with Store(home) as store:
        roll_over(store, limit_bytes=1)
    assert not [*home.glob("footage/*/*")]


def test_a_masked_deck_refuses_a_world(home):
    home.mkdir()
    (home / "oriel.toml").write_text('[masks]\nworld = ["left"]')
    with Recorder(home=home) as recorder, pytest.raises(OrielError, match="mask cannot hide part of a world"):
        recorder.push_world("world", room(), PALETTE, FEET)


def test_a_code_keeps_its_meaning_across_recorders_readers_and_a_lost_index(home):
    def legend(name):
        """Each of these names would like the code `st`."""
        with Recorder(home=home) as recorder, Eyes(home) as eyes:
            recorder.push_world(name, room(), [AIR, Block(name)], FEET)
            return re.search(r'legend: (\w+)="(\w+)"', eyes.look(deck=name).text).groups()

    names = ["stone", "stove", "stump", "straw"]
    Eyes(home).close()
    with ThreadPoolExecutor(len(names)) as pool:
        codes = dict(pool.map(legend, names))
    assert sorted(codes.values()) == sorted(names)
    (home / "index.db").unlink()
    assert legend("steel")[0] not in codes
    assert dict(map(legend, reversed(names))) == codes
