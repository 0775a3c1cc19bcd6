"""Credentials on rendered terminals, recorded and read by the real OCR; and false alarms in real source code."""

import tempfile
import time
from importlib.resources import files
from itertools import product

from oriel import Eyes, Recorder
from oriel.base.credentials import REDACTED, redacted
from tests.support.credentials import harmless_lines, leaks, secret_lines
from tests.support.writing import DARK, LIGHT, font, quotations, screen

FACES = [("DejaVuSansMono.ttf", 13, DARK), ("LiberationMono-Regular.ttf", 14, LIGHT), ("DejaVuSans.ttf", 12, LIGHT)]
WIDTHS = (100, 44)  # In characters. At the second, most keys wrap.
FIRST_SEED = 200  # The rules were written against others.
PACKAGES = ("huggingface_hub", "mcp", "requests", "starlette", "urllib3", "uvicorn")


def read(lines, face, px, colours, columns):
    """What `watch` quotes of a terminal that shows each line after a command of its own."""
    rows = []
    for line in lines:
        rows += ["$ cat notes", *(line[start : start + columns] for start in range(0, len(line), columns))]
    width = max(font(px, face).getlength(row) for row in rows)
    size = (2 * round(width / 2 + 16), 2 * round(len(rows) * round(1.5 * px) / 2 + 8))
    with tempfile.TemporaryDirectory() as home, Recorder(home=home) as recorder:
        recorder.push("screen", screen((8, 4, "\n".join(rows)), size=size, colours=colours, px=px, face=face))
        with Eyes(home, mode="text", read_seconds=600) as eyes:
            eyes.look()
            told = quotations(eyes.watch())
    assert len(told) > len(lines) / 2, told  # A line that repeats is told once.
    return told


def run():
    for columns, (seed, style) in product(WIDTHS, enumerate(FACES, FIRST_SEED)):
        lines, secrets = zip(*secret_lines(seed), strict=True)
        told = read(lines, *style, columns)
        left = [line for line in told if any(leaks(secret, line) for secret in secrets)]
        gone = sum(not any(leaks(secret, line) for line in told) for secret in secrets)
        alarms = [line for line in read(harmless_lines(seed), *style, columns) if REDACTED in line]
        print(f"{style[0]}, {columns} columns: {gone} of {len(secrets)} gone; left: {left}")
        print(f"  {len(alarms)} false alarms in {len(harmless_lines(seed))} lines: {alarms}")
    paths = (path for name in PACKAGES for path in files(name).rglob("*.py"))
    code = {line.strip() for path in paths for line in path.read_text().splitlines()}
    began = time.process_time()
    changed = sum(redacted(line) != line for line in code)
    each_us = (time.process_time() - began) / len(code) * 1e6
    print(f"{changed} of {len(code)} distinct lines of source code changed; {each_us:.0f} us a line")
