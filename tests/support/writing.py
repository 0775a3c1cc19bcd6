"""Screens with known text on them, and how well it was read."""

import json
import re
from functools import cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont

LIGHT, DARK = ((255, 255, 255), (30, 30, 30)), ((30, 31, 34), (212, 212, 212))


@cache
def font(px, face="DejaVuSans.ttf"):
    return ImageFont.truetype(face, px)


def screen(*texts, size=(640, 200), colours=LIGHT, px=14, face="DejaVuSans.ttf"):
    """Each text is (x, y, words); further lines of it go below the first."""
    image = Image.new("RGB", size, colours[0])
    for x, y, words in texts:
        for row, line in enumerate(words.split("\n")):
            ImageDraw.Draw(image).text((x, y + row * round(1.5 * px)), line, colours[1], font(px, face))
    return np.asarray(image)


def quotations(answer):
    """All that an answer quotes below its header."""
    return [json.loads(found) for found in re.findall(r'"(?:[^"\\]|\\.)*"', answer.text.partition("\n")[2])]


def edit_distance(one, other):
    row = list(range(len(other) + 1))
    for number, mine in enumerate(one, 1):
        diagonal, row[0] = row[0], number
        for column, theirs in enumerate(other, 1):
            diagonal, row[column] = row[column], min(row[column] + 1, row[column - 1] + 1, diagonal + (mine != theirs))
    return row[-1]


def traces(home, word):
    """The files of a store that hold a word, in any letter case."""
    # The reserve is random filler, which holds any three bytes by chance.
    files = (path for path in home.rglob("*") if path.is_file() and path.name != "reserve")
    return [path.name for path in files if word.lower().encode() in path.read_bytes().lower()]
