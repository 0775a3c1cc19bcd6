"""How much planted text can be read for how many image tokens: from one look, and from a look and then a crop.

The reader is OCR. The crop is aimed at the true place plus an error, so this measures legibility, not search.
"""

import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from random import Random

import cv2
import numpy as np

from oriel import Answer, Eyes, Recorder
from oriel.agent import ground
from oriel.base.geometry import Box, Size
from tests.support.planted.backgrounds import THEMES
from tests.support.planted.drawing import MONO, SANS, font, lettering, paste, words
from tests.support.planted.reading import codes_in

SCREEN, COLUMNS, ROWS = Size(1920, 1080), 3, 5
TEXT_PX = (10, 12, 16, 24, 32)
IMAGE_TOKENS = (140, 280, 560, 840, 1200)
AIM_ERROR = 0.02  # The most by which the first guess misses, as a share of each side of the screen.
METHODS = ("one look", "look, then crop")
PLOT = Path(__file__).parent.parent / "docs" / "accuracy.svg"
COLOURS = ("#d1495b", "#e08e0b", "#2a9d5c", "#2b7bd6", "#8656c9")

Shares = dict[tuple[str, int, int], float]
"""The share of codes read, by method, image tokens and text size."""


@dataclass(frozen=True)
class Planted:
    code: str
    px: int
    box: Box


def run() -> None:
    rng, read, planted = Random(7), Counter(), Counter()
    with tempfile.TemporaryDirectory() as home, Recorder(home=home) as recorder, Eyes(home, "claude") as eyes:
        for theme in THEMES:
            frame, lines = _screen(rng, theme)
            recorder.push("screen", frame)
            planted.update(line.px for line in lines)
            for tokens in IMAGE_TOKENS:
                codes = _codes(eyes.look(budget=_budget_for(eyes, tokens)), SCREEN)
                read.update((METHODS[0], tokens, line.px) for line in lines if line.code in codes)
                half = _budget_for(eyes, tokens // 2)
                found = [line for line in lines if line.code in _codes_by_crop(eyes, rng, line, half, tokens)]
                read.update((METHODS[1], tokens, line.px) for line in found)
    shares = {(m, t, px): read[m, t, px] / planted[px] for m in METHODS for t in IMAGE_TOKENS for px in TEXT_PX}
    print(f"Codes read, of {planted[TEXT_PX[0]]} at each size")
    print(f"{'':18}{'image tokens':14}" + "".join(f"{px:>4} px" for px in TEXT_PX))
    for method in METHODS:
        for tokens in IMAGE_TOKENS:
            print(f"{method:18}{tokens:<14}" + "".join(f"{shares[method, tokens, px]:>7.0%}" for px in TEXT_PX))
    PLOT.write_text(_plot(shares), encoding="utf-8")


def _screen(rng: Random, theme: tuple) -> tuple[np.ndarray, list[Planted]]:
    frame, lines = np.full((SCREEN.height, SCREEN.width, 3), theme[0], np.uint8), []
    cell = Size(SCREEN.width // COLUMNS, SCREEN.height // ROWS)
    for number, px in enumerate(rng.sample(TEXT_PX * COLUMNS, COLUMNS * ROWS)):
        code, face = str(rng.randrange(10_000, 100_000)), font(rng.choice(SANS[:3] + MONO), px)
        label = f"{words(rng, 1, 1)} "
        sprite = lettering(label + code, face, theme[1])
        x = number % COLUMNS * cell.width + rng.randrange(cell.width - sprite.width)
        y = number // COLUMNS * cell.height + rng.randrange(cell.height - sprite.height)
        paste(frame, sprite, x, y)
        lines.append(Planted(code, px, Box(x + int(face.getlength(label)), y, x + sprite.width, y + sprite.height)))
    return frame, lines


def _budget_for(eyes: Eyes, image_tokens: int) -> int:
    """One that leaves a look at most this much for its picture."""
    budget = min(1600, image_tokens + 260)
    while (cost := eyes.look(budget=budget).meta["cost"])["image_tokens"] > image_tokens:
        budget = cost["total_tokens"] - 1
    return budget


def _codes_by_crop(eyes: Eyes, rng: Random, line: Planted, budget: int, tokens: int) -> set[str]:
    dx, dy = (round(rng.uniform(-AIM_ERROR, AIM_ERROR) * side) for side in SCREEN)
    guess = line.box.moved(dx, dy).padded(2).overlap(SCREEN.box)
    aims = iter([f"native:{guess if guess.area else line.box}", "all"])
    found = ground(eyes, lambda answer: next(aims), budget=budget)
    assert sum(answer.meta["cost"]["image_tokens"] for answer in (found.look, found.crop)) <= tokens
    return _codes(found.crop, Box(*found.crop.meta["box"]).size)


def _codes(answer: Answer, source: Size) -> set[str]:
    """Enlarged to the source's size first, which adds no detail, so that only lost detail counts against a picture."""
    picture = cv2.imdecode(np.frombuffer(answer.jpeg, np.uint8), cv2.IMREAD_COLOR)
    return codes_in(cv2.imencode(".png", cv2.resize(picture, source, interpolation=cv2.INTER_CUBIC))[1].tobytes())


def _plot(shares: Shares) -> str:
    parts = ['<rect width="760" height="300" fill="#fff"/>']
    for method, left in zip(METHODS, (50, 390), strict=True):
        parts += _panel(shares, method, left)
    for number, (px, colour) in enumerate(zip(TEXT_PX, COLOURS, strict=True)):
        parts.append(f'<text x="722" y="{170 - 22 * number}" fill="{colour}" font-weight="bold">{px} px</text>')
    style = 'font-family="sans-serif" font-size="12" text-anchor="middle" fill="#222"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 760 300" {style}>', *parts, "</svg>\n"])


def _panel(shares: Shares, method: str, left: int) -> list[str]:
    xs = {tokens: left + 290 * tokens // max(IMAGE_TOKENS) for tokens in IMAGE_TOKENS}
    parts = [
        f'<text x="{left + 145}" y="22" font-size="14" font-weight="bold">Codes read: {method}</text>',
        f'<text x="{left + 145}" y="288">image tokens in all</text>',
        *(f'<text x="{x}" y="268">{tokens}</text>' for tokens, x in xs.items()),
    ]
    for percent in range(0, 101, 25):
        parts.append(f'<path d="M{left} {245 - 2 * percent}h290" stroke="#ddd"/>')
        parts.append(f'<text x="{left - 20}" y="{249 - 2 * percent}">{percent}%</text>')
    for number, (px, colour) in enumerate(zip(TEXT_PX, COLOURS, strict=True)):
        level = 249 - 2 * number  # Equal lines lie side by side.
        points = " ".join(f"{x},{level - 200 * shares[method, tokens, px]:.0f}" for tokens, x in xs.items())
        parts.append(f'<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="2"/>')
    return parts
