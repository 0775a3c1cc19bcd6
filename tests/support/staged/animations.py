"""CSS animations of known length, filmed in Chromium frame by frame."""

from base64 import b64decode
from collections.abc import Iterator
from random import Random

import cv2
import numpy as np
from playwright.sync_api import Browser

from oriel.base.geometry import Size
from tests.support.staged import wording

MESSAGE = "Upload failed with code 40417"
_PAGE = """<style>
body { font: 15px/1.5 sans-serif; margin: 0; background: #fff; color: #222 }
header { background: #234; color: #fff; padding: 12px 24px; position: relative; z-index: 1 }
main { padding: 0 24px; width: 70%% }
#backdrop { position: fixed; inset: 0; background: #000; opacity: 0; z-index: 2 }
#modal { position: fixed; left: 30%%; top: 30%%; width: 40%%; padding: 20px; background: #fff; border-radius: 8px;
  opacity: 0; z-index: 3 }
#drawer { position: fixed; top: 0; bottom: 0; left: 100%%; width: 300px; background: #dde6f0; padding: 60px 0 }
#card { position: fixed; left: 76%%; top: 80px; padding: 16px; border: 1px solid #888; background: #fec }
</style><header>Projects</header><main>%s</main><div id=card>Nightly build<br>12 of 40 jobs done</div>
<div id=backdrop></div><div id=modal><h3>Delete this project?</h3>%s</div>
<div id=drawer>Filters<br>Owner<br>Status</div>"""
# Each element's keyframes.
ANIMATIONS = {
    "modal": {
        "#backdrop": [{"opacity": 0}, {"opacity": 0.5}],
        "#modal": [{"opacity": 0, "transform": "translateY(-50px)"}, {"opacity": 1, "transform": "none"}],
    },
    "fade": {"#modal": [{"opacity": 0, "background": "#cde"}, {"opacity": 1, "background": "#cde"}]},
    "drawer": {"#drawer": [{"transform": "none"}, {"transform": "translateX(-300px)"}]},
    "card": {"#card": [{"transform": "none"}, {"transform": "translateY(200px)"}]},
    "page": {"main": [{"transform": "none"}, {"transform": "translateY(-120px)"}]},
}
_START = """([animation, duration, easing]) => Object.entries(animation).forEach(([name, keyframes]) =>
    document.querySelector(name).animate(keyframes, {duration, easing, fill: "both"}).pause())"""
_SEEK = "ms => document.getAnimations().forEach(animation => { animation.currentTime = ms })"


def film_animation(
    browser: Browser, name: str, size: Size, length_ms: int, easing: str = "ease", fps: int = 60
) -> Iterator[np.ndarray]:
    """RGB frames, from the last before it begins to the first at which it is over."""
    rng = Random(1)
    paragraphs = "".join(f"<p>{wording.paragraph(rng)}</p>" for _ in range(20))
    with browser.new_context(viewport=size._asdict(), offline=True) as context:
        page = context.new_page()
        page.set_content(_PAGE % (paragraphs, MESSAGE))
        page.evaluate(_START, [ANIMATIONS[name], length_ms, easing])
        devtools = context.new_cdp_session(page)
        for number in range(-(-length_ms * fps // 1000) + 1):
            page.evaluate(_SEEK, number * 1000 / fps)
            png = b64decode(devtools.send("Page.captureScreenshot", {"optimizeForSpeed": True})["data"])
            yield cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_COLOR)[..., ::-1].copy()
