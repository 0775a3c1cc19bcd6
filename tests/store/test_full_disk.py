"""On a real disk with no free byte, the user can still pause, stop and forget."""

import errno
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from oriel import Eyes, OrielError, Recorder
from tests.support.helpers import COMMAND_SECONDS, oriel, recording
from tests.support.rigs import need


def fill(disk):
    with (disk / "filler").open("ab", buffering=0) as file:
        for size in (2**20, 512):
            with pytest.raises(OSError, check=lambda error: error.errno == errno.ENOSPC):
                for _ in range(10_000):
                    file.write(bytes(size))
    assert shutil.disk_usage(disk).free == 0


def on_a_small_disk(disk):
    def when_full(*words):
        fill(disk)
        return oriel(*words, "--home", home).stdout

    home, noise = disk / "store", np.random.default_rng(1)
    with Recorder(home=home) as recorder:
        for number in range(12):
            recorder.push("screen", noise.integers(0, 255, (360, 640, 3), np.uint8), at=number)
    with Eyes(home) as eyes:
        looks = [eyes.frame(at=number).look_id for number in range(12)]
    with recording(home, "demo") as process:
        assert "Paused" in when_full("pause")
        assert "Stopped demo" in when_full("stop")
        process.wait(COMMAND_SECONDS)
    assert "Footage:" in when_full("status")
    assert "12 looks" in when_full("audit")
    assert "Forgotten" in when_full("forget", "--look", looks[0], "--yes")
    assert "Forgotten" in when_full("forget", "--session", 1, "--yes")
    assert not (home / "footage" / "1").exists()
    (disk / "filler").unlink()
    with Eyes(home) as eyes:
        assert [eyes.audit(look).jpeg for look in looks] == [None] * len(looks)
        with pytest.raises(OrielError):
            eyes.frame(session=1)
    assert "sound" in oriel("check", "--home", home).stdout


def test_pause_stop_and_forget_work_with_no_free_byte(tmp_path):
    """The disk is mounted in a namespace of its own, so it goes when the process does."""
    script = 'mount -t tmpfs -o size=128m small "$1" && exec "$0" -m tests.store.test_full_disk "$1"'
    unshare = need("unshare")
    as_root = ["--map-root-user"] if os.geteuid() else []  # Root may mount where user namespaces are turned off.
    command = [unshare, *as_root, "--mount", "sh", "-c", script, sys.executable, tmp_path]
    subprocess.run(command, check=True, timeout=COMMAND_SECONDS, cwd=Path(__file__).parents[2])


if __name__ == "__main__":
    on_a_small_disk(Path(sys.argv[1]))
