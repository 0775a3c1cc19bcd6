"""Messages flashed in real Chromium while `oriel record` runs, with a terminal streaming beside it."""

import json
import os
import shutil
import sys
import tempfile
import time
from pathlib import Path
from random import Random

from oriel import Eyes
from tests.support.helpers import recording
from tests.support.planted.drawing import words
from tests.support.planted.messages import PLATES, STAYS_S, TEXTS
from tests.support.planted.reading import codes_in
from tests.support.rigs import running, xvfb

ROUNDS = 6
ROUND_S = 20
LEAD_S = 8  # For Chromium to start.
FLAGS = (
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-sync"),
    *("--disable-component-update", "--no-default-browser-check", "--host-resolver-rules=MAP * ~NOTFOUND"),
    *("--window-position=0,0", "--window-size=1240,1080"),
)
STREAM = """
import random, sys, time
while True:
    print(random.choice(sys.argv[1].split()), end=random.choice("      \\n"), flush=True)
    time.sleep(random.choice((0.01, 0.02, 0.05, 0.1)))
"""
PAGE = """<!doctype html><meta charset="utf-8"><body style="font: 15px sans-serif; margin: 40px">%s<script>
const [start, messages] = %s;
const at = (seconds, act) => setTimeout(act, 1000 * (start + seconds) - Date.now());
for (const message of messages) {
  const box = document.createElement("div");
  box.textContent = message.text;
  box.style.cssText = "position: fixed; padding: 10px 16px; border-radius: 6px; " + message.css;
  const fade = message.fade / message.stay;
  at(message.start, () => {
    document.body.append(box);
    const steps = [0, fade, 1 - fade, 1].map((offset, step) => ({offset, opacity: +(step %% 3 > 0)}));
    box.animate(steps, 1000 * message.stay).onfinish = () => box.remove();
  });
}
setInterval(() => scrollTo({top: (scrollY + 330) %% 3000, behavior: "smooth"}), 3700);
</script>"""


def run() -> None:
    if missing := [program for program in ("Xvfb", "chromium", "xterm") if not shutil.which(program)]:
        print(f"live: skipped, for lack of {', '.join(missing)}")
        return
    rng = Random(100)
    messages = [_message(rng, slot_s) for slot_s in range(0, ROUNDS * ROUND_S, 5)]
    sheets = _watch(messages, "".join(f"<p>{words(rng, 10, 70)}</p>" for _ in range(120)), words(rng, 200, 200))
    codes = [codes_in(sheet) for sheet in sheets]
    read = sum(message["code"] in codes[int(message["start"] // ROUND_S)] for message in messages)
    print(f"live in Chromium: {read} of {len(messages)} messages read ({read / len(messages):.0%})")


def _message(rng: Random, slot_s: int) -> dict:
    stay_s, code, (paper, ink) = rng.choice(STAYS_S), str(rng.randrange(10000, 100000)), rng.choice(PLATES)
    place = f"left: {rng.randint(0, 55)}%; top: {rng.randint(0, 88)}%"
    return {
        "code": code,
        "text": rng.choice(TEXTS).format(code),
        "css": f"{place}; font-size: {rng.randint(11, 24)}px; background: rgb{paper}; color: rgb{ink}",
        "start": slot_s + rng.uniform(0.5, 4.5 - stay_s),
        "stay": stay_s,
        "fade": min(stay_s / 3, rng.choice((0, 0, 0.15, 0.3))),
    }


def _watch(messages: list[dict], article: str, vocabulary: str) -> list[bytes]:
    """A replay's picture at the end of each round."""
    as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name, xvfb() as display:
        folder, screen, start_s = Path(name), {"DISPLAY": display}, time.time() + LEAD_S
        page = folder / "page.html"
        page.write_text(PAGE % (article, json.dumps([start_s, messages])))
        pane = ("-geometry", "108x80+1250+0", "-bg", "black", "-fg", "gray90")
        with (
            running("chromium", *FLAGS, *as_root, f"--user-data-dir={folder / 'profile'}", page.as_uri(), env=screen),
            running("xterm", *pane, "-e", sys.executable, "-c", STREAM, vocabulary, env=screen),
            recording(folder / "store", "screen", env=screen),
            Eyes(folder / "store") as eyes,
        ):
            sheets = []
            for number in range(1, ROUNDS + 1):
                time.sleep(max(0, start_s + number * ROUND_S - time.time()))
                sheets.append(eyes.replay().jpeg)
            return sheets
