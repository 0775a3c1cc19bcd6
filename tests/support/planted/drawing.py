"""Fonts, filler text and pasting, for generated footage. Pictures here are RGB arrays."""

from functools import cache
from random import Random

import numpy as np
from PIL import Image, ImageDraw, ImageFont

SANS = ("DejaVuSans.ttf", "LiberationSans-Regular.ttf", "LiberationSerif-Regular.ttf", "DejaVuSans-Bold.ttf")
MONO = ("DejaVuSansMono.ttf", "LiberationMono-Regular.ttf")
PROSE = (
    "the of and to in is for with on that by this from or as are it be at an value index buffer request window "
    "return import result client server frame layout option handler module thread record update render config "
    "before after between should never always because however several another example different performance"
)


@cache
def font(name: str, px: int) -> ImageFont.FreeTypeFont:
    try:
        return ImageFont.truetype(name, px)
    except OSError:
        return ImageFont.load_default(px)


def words(rng: Random, least: int, most: int) -> str:
    return " ".join(rng.choices(PROSE.split(), k=rng.randint(least, most)))


def lettering(text: str, face: ImageFont.FreeTypeFont, colour: tuple, outline: int = 0) -> Image.Image:
    """One line of text on nothing."""
    image = Image.new("RGBA", (int(face.getlength(text)) + 4, int(face.size * 1.3) + 2), (*colour, 0))
    ImageDraw.Draw(image).text((2, 1), text, colour, face, stroke_width=outline, stroke_fill=(0, 0, 0))
    return image


def paste(frame: np.ndarray, sprite: Image.Image, x: int, y: int, opacity: float = 1) -> None:
    target = frame[y : y + sprite.height, x : x + sprite.width]
    pixels = np.asarray(sprite)[: target.shape[0], : target.shape[1]]
    alpha = pixels[..., 3:] * np.float32(opacity / 255)
    target[:] = target * (1 - alpha) + pixels[..., :3] * alpha + 0.5
