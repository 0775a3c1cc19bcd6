"""Toasts, and lines that came and went, filmed in Chromium and read whole from one replay."""

import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from bench.stories.scoring import compare
from tests.support.browser import chromium
from tests.support.staged.filming import KINDS, LIBRARIES, SCREENS, film_lines, film_toasts

# Tune on seeds under 200.
TOAST_SEEDS = range(204, 216)
LINE_SEEDS = range(200, 205)


def run() -> None:
    libraries, kinds, screens = list(LIBRARIES), list(KINDS), list(SCREENS)
    toasts = [(libraries[(seed + seed // 12) % 6], screens[seed % 4], seed) for seed in TOAST_SEEDS]
    lines = [(kinds[seed % 5], screens[seed % 3], seed) for seed in LINE_SEEDS]
    compare("toasts", _clips(film_toasts, toasts))
    compare("carousels and logs", _clips(film_lines, lines))


def _clips(film: Callable, scenes: Iterable[tuple[str, str, int]]) -> Iterator[tuple[Path, list[dict]]]:
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        for kind, screen, seed in scenes:
            path = Path(folder, f"{kind}-{screen}-{seed}.mp4")
            yield path, film(browser, path, kind, screen, seed)
