"""Every tool through every interface, on several sizes and kinds of footage. Text modes are in `reading`."""

import itertools
import json
import random
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from bench import measure
from oriel import Eyes, Recorder
from oriel.base.geometry import Size
from tests.support.helpers import mounted, oriel
from tests.support.http import JSON, serving, tool_call
from tests.support.planted.backgrounds import Desk, World

SECONDS, ROUNDS, COLD_ROUNDS = 25, 12, 2
HD, FULL_HD, UHD = Size(1280, 720), Size(1920, 1080), Size(3840, 2160)
TOOLS = ("look", "unchanged", "frame", "crop", "against", "replay", "filmstrip", "sessions", "watch")


def run():
    rng = random.Random(200)
    still = Desk(rng, FULL_HD, 1, 0)(0)
    scenes = {
        "720p desk": {"screen": Desk(rng, HD, 1, 60)},
        "1080p still": {"screen": lambda at: still},
        "1080p desk": {"screen": Desk(rng, FULL_HD, 1, 60)},
        "1080p motion": {"game": World(rng, FULL_HD)},
        "4K desk": {"screen": Desk(rng, UHD, 2, 60)},
        "two decks": {"screen": Desk(rng, FULL_HD, 1, 60), "camera": World(rng, HD)},
    }
    print(f"{'median/p95 ms':22}", *(f"{tool:>12}" for tool in TOOLS), f"{'server MB':>10}")
    for name, decks in scenes.items():
        with tempfile.TemporaryDirectory() as folder:
            _scene(name, decks, Path(folder, "store"), rng, commands=name == "1080p desk")


def _scene(name, decks, home, rng, commands):
    home.mkdir()
    (home / "oriel.toml").write_text("read_seconds = 0\n")
    with ExitStack() as stack:
        recorder, tenths = stack.enter_context(Recorder(home=home)), itertools.count()

        def advance():
            at = next(tenths) / 10
            for deck, picture in decks.items():
                recorder.push(deck, picture(at), at=at)

        for _ in range(10 * SECONDS):
            advance()
        for way, ask in _ways(stack, home).items():
            times = _timed(ask, advance, rng, COLD_ROUNDS if way == "command" else ROUNDS)
            cells = (f"{times.median(tool):.1f}/{times.slow(tool):.0f}" for tool in TOOLS)
            held = f"{measure.megabytes(measure.server_pid(home)):10.0f}" if way == "stdio" else ""
            print(f"{name:14}{way:8}", *(f"{cell:>12}" for cell in cells), held, flush=True)
        if commands:
            _cold_look(home, advance)
            _waiting(home, advance)
            _commands(home)


def _ways(stack, home):
    """Each returns the answer's meta. A command is a cold process every time."""
    eyes, stdio = stack.enter_context(Eyes(home)), stack.enter_context(mounted(home))
    server = stack.enter_context(serving(home))
    connection = stack.enter_context(server.connect())

    def post(tool, **arguments):
        connection.request("POST", "/mcp", tool_call(tool, **arguments), server.bearer | JSON)
        return json.load(connection.getresponse())["result"]["_meta"]["oriel"]

    def command(tool, **arguments):
        options = (f"--{name}={value}" for name, value in arguments.items())
        return json.loads(oriel(tool, *options, "--json", "--home", home).stdout)

    return {
        "HTTP": post,
        "stdio": lambda tool, **arguments: stdio.result(tool, **arguments).meta["oriel"],
        "Python": lambda tool, **arguments: eyes.ask(tool, arguments).meta,
        "command": command,
    }


def _timed(ask, advance, rng, rounds):
    times, last = measure.Timings(), ask("look")
    for _ in range(rounds):
        for _ in range(2):
            advance()
        with times.of("look"):
            last = ask("look")
        calls = {
            "unchanged": ("look", {"since": last["look_id"]}),
            "frame": ("frame", {"at": round(rng.uniform(0, SECONDS), 3)}),
            "crop": ("crop", {"at": round(rng.uniform(0, SECONDS), 3), "box": "center"}),
            "replay": ("replay", {"at": round(rng.uniform(20, SECONDS), 3)}),
            "against": ("crop", {"at": round(rng.uniform(0, SECONDS), 3), "against": last["look_id"]}),
            "filmstrip": ("replay", {"at": round(rng.uniform(2, SECONDS), 3), "seconds": 1}),
            "sessions": ("sessions", {}),
            "watch": ("watch", {}),
        }
        for name, (tool, arguments) in calls.items():
            with times.of(name):
                ask(tool, **arguments)
    return times


def _cold_look(home, advance):
    times = measure.Timings()
    for _ in range(9):
        advance()
        with times.of("a cold `oriel look`"):
            oriel("look", "--home", home)
        with times.of("importing"):
            subprocess.run([sys.executable, "-c", "import numpy, av"], check=True)
    times.within("a cold `oriel look`", "importing", 2)


def _waiting(home, advance):
    """Fifty calls that one change wakes."""
    with mounted(home, "--mode", "picture") as mount, ThreadPoolExecutor(50) as pool:
        mount.result("look")
        pid = measure.server_pid(home, "picture")
        calls, peak = [pool.submit(mount.result, "look", wait=8) for _ in range(50)], 0
        time.sleep(1)
        while not all(call.done() for call in calls):
            advance()
            peak = max(peak, measure.megabytes(pid))
    measure.row("server, 50 waiting calls", f"{peak:.0f} MB", target="<= 250 MB", met=peak <= 250)


def _commands(home):
    times, out = measure.Timings(), home.parent / "clip.mp4"
    commands = ["--version", "status", "audit 1", "keep --look 1", "check", f"export --to 10 --out {out}"]
    for words in [*commands, "forget --session 1 --from 2 --to 3 --yes"]:
        with times.of(name := words.split()[0]):
            oriel(*words.split(), "--home", home)
        print(f"{'':14}oriel {name}: {times.median(name):.0f} ms")
