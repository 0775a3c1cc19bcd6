"""How fast and how well single lines are read, and how many wrong readings are marked as doubtful.

The lines come from Python's own library. No threshold was chosen on these typefaces; those not installed are left out.
"""

import re
import sysconfig
import time
from collections import Counter
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from random import Random

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from oriel.recognize.ocr import Ocr
from tests.support.writing import edit_distance

FIXED = ("NotoSansMono-Regular.ttf", "mononoki-Regular.ttf", "Anonymous Pro.ttf", "FantasqueSansMono-Regular.ttf")
PROPORTIONAL = ("Lato-Regular.ttf", "Cabin-Regular.otf", "Caladea-Regular.ttf", "DejaVuSerif.ttf")
THEMES = (("#272822", "#f8f8f2"), ("#fafafa", "#383a42"), ("#2e3440", "#88c0d0"), ("#ffffff", "#6a737d"))
SIZES = (11, 12, 13, 14, 15, 16, 18, 24)
LINES, LONGEST, COMPRESSED = 300, 60, 0.4


def run() -> None:
    rng, ocr = Random(100), Ocr(None, 1)
    files = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    lines = [" ".join(line.split()) for path in files for line in path.read_text("utf-8").splitlines()]
    lines = [line for line in lines if 10 < len(line) <= LONGEST and line.isascii() and re.search("[a-z]{3}", line)]
    kinds = {
        "prose": ([line for line in lines if re.fullmatch(r"[\w ,.]+", line) and line.count(" ") > 4], PROPORTIONAL),
        "code": ([line for line in lines if re.search(r"[=(\[]", line)], FIXED),
        "code with | or `": ([line for line in lines if re.search("[|`]", line)], FIXED),
    }
    for kind, (texts, faces) in kinds.items():
        if not (installed := _installed(faces)):
            print(f"{kind}: none of {', '.join(faces)} is installed")
            continue
        texts = rng.choices(texts, k=LINES)
        pictures = [_drawn(rng, text, rng.choice(installed)) for text in texts]
        began = time.process_time()
        readings = [ocr.spell(picture) for picture in pictures]
        milliseconds = 1000 * (time.process_time() - began) / LINES
        pairs = [(text.replace(" ", ""), one[0].replace(" ", "")) for text, one in zip(texts, readings, strict=True)]
        count = Counter((true == read, one[1]) for (true, read), one in zip(pairs, readings, strict=True))
        right = 1 - sum(edit_distance(*pair) for pair in pairs) / sum(len(true) for true, _ in pairs)
        wrong = count[False, True] + count[False, False]
        print(
            f"{kind}, {len(installed)} typefaces: {milliseconds:.1f} ms a line, {right:.2%} of characters right; "
            f"marked {count[False, True]} of {wrong} wrong lines and {count[True, True]} of {LINES - wrong} right ones"
        )


def _installed(faces: tuple[str, ...]) -> list[str]:
    found = []
    for face in faces:
        with suppress(OSError):
            found.append(str(ImageFont.truetype(face).path))
    return found


def _drawn(rng: Random, text: str, face: str) -> np.ndarray:
    font, (paper, ink) = ImageFont.truetype(face, rng.choice(SIZES)), rng.choice(THEMES)
    x0, y0, x1, y1 = map(round, font.getbbox(text))
    picture = Image.new("RGB", (x1 - x0 + 12, y1 - y0 + 6), paper)
    ImageDraw.Draw(picture).text((6 - x0, 3 - y0), text, font=font, fill=ink)
    if rng.random() < COMPRESSED:
        picture.save(saved := BytesIO(), "JPEG", quality=rng.choice((60, 80, 90)))
        return np.array(Image.open(saved))
    return np.array(picture)
