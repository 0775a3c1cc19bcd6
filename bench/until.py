"""Awaiting a build with `look(until=)`: an xterm on a real X server, a recorder, and a stdio client."""

import re
import sys
import tempfile
import time
from pathlib import Path

import psutil

from bench.measure import heading, row, server_pid
from tests.support.helpers import mounted, recording
from tests.support.rigs import eventually, running, xvfb

FONTS = {"bitmap": ["-fn", "fixed"], "11 pt": ["-fa", "DejaVu Sans Mono", "-fs", "11"]}
BUILD = """
import pathlib, random, sys, time
folder, seconds, rate, failing = pathlib.Path(sys.argv[1]), *map(float, sys.argv[2:])
print("> tell me when the build has finished or failed", flush=True)
(folder / "ready").touch()
while not (folder / "go").exists():
    time.sleep(0.02)
words = "core net parser lexer util storage index render audio filter field linker files fixtures".split()
began, total, pick = time.time(), int(seconds * rate), random.Random(1).choice
for number in range(total):
    time.sleep(max(0, began + number / rate - time.time()))
    if failing and number == total // 2:
        print("\\033[31mtest_lexer_17 FAILED\\033[0m", flush=True)
        (folder / "printed").write_text(str(time.time()))
    print(f"[{number + 1}/{total}] Compiling src/{pick(words)}/{pick(words)}_{number * 37 % 1000}.c", flush=True)
if not failing:
    print(f"Build finished in {seconds:g}s", flush=True)
    (folder / "printed").write_text(str(time.time()))
time.sleep(600)
"""


def run() -> None:
    heading("tokens, server CPU")
    for font in FONTS:
        _await(f"1 line/s, {font}", font, 34, 1)
        _await(f"50 lines/s, {font}", font, 34, 50)
        _await(f"50/s, one scrolls by, {font}", font, 20, 50, failing=True)
        _await(f"50/s, between calls, {font}", font, 10, 50, failing=True, absent_seconds=8)
    _await("50 lines/s, quiet:3", "11 pt", 10, 50, until="quiet:3", allowed_seconds=4)


def _await(name, font, seconds, rate, failing=False, absent_seconds=0, until="finished|failed", allowed_seconds=1):
    with tempfile.TemporaryDirectory() as scratch, xvfb() as display:
        folder, env = Path(scratch), {"DISPLAY": display}
        home, build = folder / "store", [sys.executable, "-c", BUILD, folder, seconds, rate, int(failing)]
        xterm = running(
            "xterm", *FONTS[font], "-bg", "black", "-fg", "white", "-geometry", "110x45", "-e", *build, env=env
        )
        with xterm, recording(home, env=env), mounted(home) as mount:
            eventually((folder / "ready").exists)
            time.sleep(1)
            first, server = mount.call("look"), psutil.Process(server_pid(home))
            (folder / "go").touch()
            time.sleep(absent_seconds)
            server.cpu_percent()
            asked = time.time()
            answer = mount.call("look", until=until, since=first.look_id if absent_seconds else None)
            answered, cpu = time.time(), server.cpu_percent()
            printed = float((folder / "printed").read_text()) if (folder / "printed").exists() else float("nan")
    late, tokens = answered - max(asked, printed), answer.meta["cost"]["total_tokens"]
    right = re.search("quiet since" if "quiet" in until else "FAILED" if failing else "Build finished", answer.text)
    met = bool(right) and tokens <= 300 and (bool(absent_seconds) or late <= allowed_seconds)
    target = "300" if absent_seconds else f"{allowed_seconds} s, 300"
    row(name, f"{late:.2f} s later", f"{tokens}, {cpu:.0f}%", target=target, met=met)
    if not right or answer.meta["notes"]:
        print(answer.text)
