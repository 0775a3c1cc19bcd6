"""Films page.html on a clock of its own, so a clip is the same however busy the machine is."""

import subprocess
from base64 import b64decode
from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import NamedTuple

import av
import cv2
import numpy as np
from playwright.sync_api import Browser

from tests.support.staged import wording

HERE = Path(__file__).parent
FPS = 10


class Screen(NamedTuple):
    """A size in CSS pixels, and the device's pixels for each."""

    width: int
    height: int
    scale: float


SCREENS = {
    "1x": Screen(1920, 1080, 1),
    "1.25x": Screen(1536, 864, 1.25),
    "2x": Screen(1440, 900, 2),
    "phone": Screen(390, 844, 3),
}
# Each library's style sheet and script. Bootstrap also styles the page.
LIBRARIES = {
    "bootstrap": ("bootstrap/dist/css/bootstrap.min.css", "bootstrap/dist/js/bootstrap.min.js"),
    "toastify": ("toastify-js/src/toastify.css", "toastify-js/src/toastify.js"),
    "notyf": ("notyf/notyf.min.css", "notyf/notyf.min.js"),
    "sweetalert2": ("sweetalert2/dist/sweetalert2.min.css", "sweetalert2/dist/sweetalert2.min.js"),
    "izitoast": ("izitoast/dist/css/iziToast.min.css", "izitoast/dist/js/iziToast.min.js"),
    "alertify": ("alertifyjs/build/css/alertify.min.css", "alertifyjs/build/alertify.min.js"),
}
# For each kind of changing lines: the seconds between changes, and how many changes stay in view.
KINDS = {"sliding": (3.5, 1), "fading": (3.5, 1), "log": (0.85, 5), "chat": (1.3, 4), "ticker": (2, 1)}


def film_toasts(browser: Browser, path: Path, library: str, screen: str, seed: int, seconds: int = 20) -> list[dict]:
    """Four messages among scrolling and typing, in 8 s or more. Each fact has its `answer`, and when it shows, `at`."""
    rng, slot_s, cues = Random(seed), seconds / 4, []
    for number, text in enumerate(wording.messages(rng, 4)):
        stay_s = rng.uniform(0.8, min(4, slot_s - 1))
        cues.append(
            {"start": number * slot_s + rng.uniform(0.3, slot_s - stay_s - 0.7), "stay": stay_s, "lines": [text]}
        )
    scrolls = [(at_s + rng.uniform(0, 2), rng.choice((-240, 240, 360, 600))) for at_s in range(0, seconds - 2, 3)]
    scene = {"kind": library, "cues": cues, "top": rng.random() < 0.5, "scrolls": scrolls}
    _encode(path, _pictures(browser, scene | _page(rng, seconds), SCREENS[screen], seconds))
    return _facts(cues)


def film_lines(browser: Browser, path: Path, kind: str, screen: str, seed: int, seconds: int = 20) -> list[dict]:
    """A carousel, log, chat or ticker, in up to 20 s. The facts are the lines that have gone by the end."""
    rng, (step_s, kept) = Random(seed), KINDS[kind]
    count = int((seconds - 1) / step_s) + 1
    if kind in ("sliding", "fading"):
        lines = iter(wording.lines(rng, 2 * count))
        groups = [[head, *(next(lines) for _ in range(rng.randint(1, 2)))] for head in wording.headings(rng, count)]
    else:
        groups = [[line] for line in wording.lines(rng, count)]
    starts = [max(0, (number - rng.uniform(0, 0.4)) * step_s) for number in range(count)]
    cues = [{"start": start, "stay": 0.6 * step_s, "lines": group} for start, group in zip(starts, groups, strict=True)]
    scene = {"kind": kind, "cues": cues, "kept": kept, "scrolls": []}
    _encode(path, _pictures(browser, scene | _page(rng, seconds), SCREENS[screen], seconds))
    return _facts(cues[:-kept])


def install_libraries() -> None:
    if not (HERE / "node_modules").exists():
        subprocess.run(["npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund", "--silent"], cwd=HERE, check=True)


def _facts(cues: list[dict]) -> list[dict]:
    shown = [(line, round(cue["start"] + 0.9 * cue["stay"], 1)) for cue in cues for line in cue["lines"]]
    return [{"question": f"What was shown at {at_s} s?", "answer": line, "at": at_s} for line, at_s in shown]


def _page(rng: Random, seconds: int) -> dict:
    note, start_s = wording.paragraph(rng)[:36], rng.uniform(0, seconds - 6)
    return {
        "dark": rng.random() < 0.35,
        "sections": [wording.section(rng) for _ in range(16)],
        "typing": [(start_s + count / 6, note[: count + 1]) for count in range(len(note))],
    }


def _pictures(browser: Browser, scene: dict, screen: Screen, seconds: int) -> Iterator[bytes | None]:
    """Each frame as a PNG, or None where nothing has changed."""
    install_libraries()
    size = {"width": screen.width, "height": screen.height}
    with browser.new_context(viewport=size, device_scale_factor=screen.scale, offline=True) as context:
        page = context.new_page()
        page.clock.install(time=0)
        page.goto((HERE / "page.html").as_uri())
        for library, (style, script) in LIBRARIES.items():
            if library in ("bootstrap", scene["kind"]):
                page.add_style_tag(path=HERE / "node_modules" / style)
                page.add_script_tag(path=HERE / "node_modules" / script)
        page.clock.pause_at(36000)
        devtools = context.new_cdp_session(page)
        devtools.send("Animation.setPlaybackRate", {"playbackRate": 0})
        devtools.send(
            "Emulation.setDeviceMetricsOverride", {**size, "deviceScaleFactor": screen.scale, "mobile": False}
        )
        page.evaluate("play", scene)
        for _ in range(seconds * FPS):
            page.clock.run_for(1000 // FPS)
            changed = page.evaluate("animateBy", 1000 // FPS)
            yield (
                b64decode(devtools.send("Page.captureScreenshot", {"optimizeForSpeed": True})["data"])
                if changed
                else None
            )


def _encode(path: Path, pictures: Iterator[bytes | None]) -> None:
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", FPS, {"preset": "ultrafast", "crf": "21", "g": "50", "threads": "1"})
        for number, png in enumerate(pictures):
            if png:
                pixels = cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_COLOR)
                frame = av.VideoFrame.from_ndarray(cv2.cvtColor(pixels, cv2.COLOR_BGR2YUV_I420), "yuv420p")
            if not number:
                stream.width, stream.height = frame.width, frame.height
            frame.pts = number
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
