"""The messages that get planted. Each holds a five-digit code, and counts as read if OCR finds that code."""

from dataclasses import dataclass
from random import Random

import numpy as np
from PIL import Image, ImageDraw

from oriel.base.geometry import Box, Size
from tests.support.planted.drawing import MONO, SANS, font, lettering, paste

TEXTS = (
    "Error {}: permission denied",
    "Sync stopped at item {}",
    "Could not reach host, code {}",
    "Order {} was cancelled",
    "Job {} ran out of memory",
    "Quest {} failed",
    "Warning {}: certificate has expired",
    "The export could not be finished because another program has locked the folder; quote reference {} to support",
)
PLATES = (
    ((50, 50, 54), (240, 240, 240)),
    ((198, 40, 40), (255, 255, 255)),
    ((255, 243, 205), (102, 77, 3)),
    ((250, 250, 250), (30, 30, 30)),
    ((25, 118, 210), (255, 255, 255)),
    ((32, 33, 36), (242, 139, 130)),
)
HUD_COLOURS = ((255, 255, 255), (255, 220, 80), (120, 255, 140), (255, 110, 100))
STAYS_S = (0.3, 0.5, 0.8, 1, 1.5, 2, 3)


@dataclass
class Message:
    style: str
    code: str
    text: str
    px: int
    start_s: float
    end_s: float
    fade_s: float
    box: Box
    sprite: Image.Image | None
    """None for terminal output, which the terminal prints itself."""

    def draw(self, frame: np.ndarray, at_s: float) -> None:
        if self.sprite and self.start_s <= at_s < self.end_s:
            edge_s = min(at_s - self.start_s + 0.05, self.end_s - at_s)
            paste(frame, self.sprite, self.box.x0, self.box.y0, min(1, edge_s / self.fade_s) if self.fade_s else 1)


def plan(rng: Random, styles: list[str], size: Size, zoom: int, seconds: int, events_s: list[float]) -> list[Message]:
    """One message in each five seconds. One in four starts or ends in the very frame of a scroll or a switch."""
    messages = []
    for slot_s in range(0, seconds - 4, 5):
        stay_s = rng.choice(STAYS_S)
        start_s = slot_s + rng.uniform(0.5, 4.5 - stay_s)
        starts = [at - lead for at in events_s for lead in (0, stay_s) if 0.3 < at - lead - slot_s < 4.7 - stay_s]
        if starts and rng.random() < 0.25:
            start_s = rng.choice(starts)
        style, code, px = rng.choice(styles), str(rng.randrange(10000, 100000)), rng.randint(11, 24)
        text = rng.choice(TEXTS if px * zoom < size.width / 90 else TEXTS[:-1]).format(code)
        sprite = None if style == "terminal" else _SPRITES[style](rng, text, px * zoom)
        fade_s = min(stay_s / 3, rng.choice((0, 0, 0.15, 0.3))) if sprite else 0
        box = _place(rng, style, Size(*sprite.size), size) if sprite else size.box
        messages.append(Message(style, code, text, px, start_s, start_s + stay_s, fade_s, box, sprite))
    return messages


def _place(rng: Random, style: str, sprite: Size, frame: Size) -> Box:
    x, y = (rng.randint(0, max(0, room - side)) for room, side in zip(frame, sprite, strict=True))
    return Box.at(0, frame.height - sprite.height, sprite) if style == "status" else Box.at(x, y, sprite)


def _plate(rng: Random, text: str, px: int, pad: Size, radius: int) -> Image.Image:
    paper, ink = rng.choice(PLATES)
    line = lettering(text, font(rng.choice(SANS + MONO), px), ink)
    image = Image.new("RGBA", (line.width + 2 * pad.width, line.height + 2 * pad.height))
    ImageDraw.Draw(image).rounded_rectangle((0, 0, image.width - 1, image.height - 1), radius, paper)
    image.alpha_composite(line, pad)
    return image


def _toast(rng: Random, text: str, px: int) -> Image.Image:
    return _plate(rng, text, px, Size(rng.randint(8, 28), rng.randint(4, 20)), rng.choice((0, 6, 12)))


def _status(rng: Random, text: str, px: int) -> Image.Image:
    return _plate(rng, text, px, Size(12, 3), 0)


def _dialog(rng: Random, text: str, px: int) -> Image.Image:
    image = _plate(rng, text, px, Size(3 * px, 4 * px), 8)
    face, draw = font(SANS[0], px), ImageDraw.Draw(image)
    draw.rectangle((0, 0, image.width, 2 * px), (90, 96, 110))
    draw.text((px, px // 3), rng.choice(("Notice", "Something went wrong", "Confirm")), "white", face)
    for index, label in enumerate(("OK", "Cancel")):
        x, y = image.width - (index + 1) * 6 * px, image.height - 3 * px
        draw.rounded_rectangle((x, y, x + 5 * px, y + 2 * px), 4, (225, 225, 228), (120, 120, 120))
        draw.text((x + px, y + px // 3), label, "black", face)
    return image


def _hud(rng: Random, text: str, px: int) -> Image.Image:
    return lettering(text, font(rng.choice(SANS), px), rng.choice(HUD_COLOURS), outline=1)


_SPRITES = {"toast": _toast, "status": _status, "dialog": _dialog, "hud": _hud}
