"""An hour of recording under small limits, with 100,000 calls: memory, open files and disk must level off."""

import os
import random
import tempfile
import time
from pathlib import Path

import psutil

from bench import measure
from tests.support.helpers import mounted, recording

SECONDS = 60 * int(os.environ.get("ORIEL_BENCH_MINUTES", 60))
CALLS, REPORTS = SECONDS // 60 * 1670, 10
COLUMNS = ("recorder MB", "recorder files", "server MB", "server files", "footage MB", "index MB", "audit MB")
FILES = ("footage/*/*", "index.db*", "audit.db*")
SETTINGS = 'footage_limit = "20MB"\npicture_limit = "10MB"\nmodel = "claude"\n'


def run():
    rng, reports = random.Random(1), []
    with tempfile.TemporaryDirectory() as name:
        home = Path(name)
        (home / "oriel.toml").write_text(SETTINGS)
        with recording(home, "demo") as recorder, mounted(home) as mount:
            processes = psutil.Process(recorder.pid), psutil.Process(measure.server_pid(home))
            print("minutes   calls refused", *(f"{name:>15}" for name in COLUMNS))
            started, last, refused = time.monotonic(), 0, 0
            for count in range(1, CALLS + 1):
                time.sleep(max(0, started + count * SECONDS / CALLS - time.monotonic()))
                tool, arguments = _any_call(rng, last)
                result = mount.result(tool, **arguments)
                refused += result.is_error
                last = result.meta["oriel"]["look_id"] if tool == "look" and not result.is_error else last
                if count % (CALLS // REPORTS) == 0:
                    held = [figure for p in processes for figure in (measure.megabytes(p.pid), p.num_fds())]
                    reports.append([*held, *(_megabytes(home, files) for files in FILES)])
                    figures = (f"{figure:15.0f}" for figure in reports[-1])
                    print(f"{(time.monotonic() - started) / 60:7.1f} {count:7} {refused:7}", *figures, flush=True)
    # The audit log keeps every answer's text, and so is left out.
    for name, figures in zip(COLUMNS[:-1], zip(*reports, strict=True), strict=False):
        late, early = (max(half) for half in (figures[REPORTS // 2 :], figures[: REPORTS // 2]))
        measure.share(f"{name}, late/early", late, early, "", 1.1)


def _any_call(rng, last):
    calls = {
        ("look", (("since", last),)): 70,
        ("look", (("budget", 400),)): 8,
        ("crop", (("ref", last), ("box", "native:100,100,400,300"))): 8,
        ("frame", (("at", -rng.uniform(0, 300)),)): 3,
        ("replay", ()): 1,
        ("sessions", ()): 5,
        ("frame", (("at", 99_999),)): 5,
    }
    tool, arguments = rng.choices(list(calls), list(calls.values()))[0]
    return tool, dict(arguments)


def _megabytes(home, pattern):
    return sum(path.stat().st_size for path in home.glob(pattern) if path.exists()) / 1e6
