"""Films page.html at 60 fps, with glitches of one to three frames among typing, scrolling, a pointer and a spinner."""

from base64 import b64decode
from collections.abc import Iterator
from pathlib import Path
from random import Random

import av
import cv2
import numpy as np
from playwright.sync_api import Browser

from tests.support.staged import wording
from tests.support.staged.filming import HERE, LIBRARIES, Screen, install_libraries

FPS = 60
KINDS = ("unstyled", "shift", "nudge", "blank", "theme", "overlay")
# Other designs for the same page.
DESIGNS = {
    "plain": "",
    "journal": """body { font: 19px/1.7 serif; background: linear-gradient(90deg, #c964, #69c4) fixed }
        main { margin: auto; max-width: 760px !important } td { background: none !important }""",
    "console": """body { font: 12px monospace } aside { background: #345; color: #dde; height: 100vh }
        main { max-width: none !important } td { border: 1px solid #8886 } p { color: #888 }""",
}
SCROLL_FRAMES, POINTER_FRAMES, SPINNER_FRAMES = 18, 15, 24


def film_glitches(
    browser: Browser, path: Path, screen: Screen, seed: int, design="plain", seconds=9, kinds=KINDS
) -> list[dict]:
    """Each glitch has its `kind`, its first `frame`, how many `frames` it lasts, and if the page is `scrolling`."""
    rng, count = Random(seed), seconds * FPS
    scene = {"dark": rng.random() < 0.35, "sections": [wording.section(rng) for _ in range(16)]}
    plan, glitches = _ordinary_use(rng, screen, count), []
    for number, kind in enumerate(rng.sample(kinds, len(kinds))):
        slot = count // len(kinds)
        first, frames, way = number * slot + rng.randrange(15, slot - 15), rng.randint(1, 3), rng.random()
        for step in plan[first : first + frames]:
            step |= {"glitch": kind, "way": way}
        scrolling = plan[first - 1]["top"] != plan[first + frames]["top"]
        glitches.append({"kind": kind, "frame": first, "frames": frames, "scrolling": scrolling})
    _encode(path, _pictures(browser, scene, DESIGNS[design], plan, screen))
    return glitches


def _ordinary_use(rng: Random, screen: Screen, count: int) -> list[dict]:
    """What each frame shows. Typing never stops; every 3 s the page scrolls, and the pointer moves."""
    tops, places, turns = np.zeros(count), np.full((count, 2), 200.0), np.zeros(count)
    for start in range(0, count, 3 * FPS):
        pixels = rng.choice((-240, 120, 240, 360, 600)) if start else 360
        tops += pixels * _eased(count, start + rng.randrange(3 * FPS), SCROLL_FRAMES)
        target = np.array([rng.randrange(screen.width), rng.randrange(screen.height)])
        places += np.outer(_eased(count, start + rng.randrange(2 * FPS), POINTER_FRAMES), target - places[-1])
    turns += 720 * _eased(count, rng.randrange(count), SPINNER_FRAMES)
    note = " ".join(wording.paragraph(rng) for _ in range(3))
    return [
        {
            "top": max(0, round(tops[frame])),
            "typed": note[frame // 300 * 30 : frame // 10],
            "caretOn": frame // 30 % 2 == 0,
            "pointer": places[frame].round().tolist(),
            "turn": round(turns[frame]),
        }
        for frame in range(count)
    ]


def _eased(count: int, start: int, frames: int) -> np.ndarray:
    return (1 - np.cos(np.pi * np.clip((np.arange(count) - start) / frames, 0, 1))) / 2


def _pictures(browser: Browser, scene: dict, design: str, plan: list[dict], screen: Screen) -> Iterator[np.ndarray]:
    install_libraries()
    size = {"width": screen.width, "height": screen.height}
    with browser.new_context(viewport=size, device_scale_factor=screen.scale, offline=True) as context:
        page = context.new_page()
        page.clock.install(time=0)
        page.goto((HERE / "page.html").as_uri())
        page.add_style_tag(path=HERE / "node_modules" / LIBRARIES["bootstrap"][0])
        page.add_style_tag(content="* { transition: none !important }" + design)
        page.add_script_tag(path=HERE / "glitches.js")
        page.clock.pause_at(36000)
        devtools = context.new_cdp_session(page)
        devtools.send(
            "Emulation.setDeviceMetricsOverride", {**size, "deviceScaleFactor": screen.scale, "mobile": False}
        )
        page.evaluate("play", scene | {"cues": [], "scrolls": [], "typing": []})
        for last, step in zip([None, *plan], plan, strict=False):
            if step != last:
                page.evaluate("show", step)
                png = b64decode(devtools.send("Page.captureScreenshot", {"optimizeForSpeed": True})["data"])
                pixels = cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_COLOR)
                planes = cv2.cvtColor(pixels, cv2.COLOR_BGR2YUV_I420)
            yield planes


def _encode(path: Path, pictures: Iterator[np.ndarray]) -> None:
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", FPS, {"preset": "superfast", "crf": "23", "g": "120"})
        for number, planes in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(planes, "yuv420p")
            if not number:
                stream.width, stream.height = frame.width, frame.height
            frame.pts = number
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
