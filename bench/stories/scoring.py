"""A table of the facts that are legible in each clip's replay, and in nine evenly spaced frames."""

import math
from collections.abc import Iterable
from pathlib import Path

import av
import numpy as np

from bench.planted.imported import replayed
from tests.support.legibility import legible
from tests.support.planted.reading import plain_sheets


def compare(title: str, clips: Iterable[tuple[Path, list[dict]]]) -> None:
    print(f"{title:38}{'facts':>8}{'replay':>16}{'evenly spaced':>16}")
    totals = np.zeros(3, int)
    for path, facts in clips:
        with av.open(path) as container:
            seconds = math.ceil(container.duration / av.time_base)
        answers = [fact["answer"] for fact in facts]
        sheets = replayed(path, seconds).jpeg, plain_sheets(path)["evenly spaced"]
        counts = len(answers), *(sum(legible(sheet, answers)) for sheet in sheets)
        totals += counts
        _row(path.name, *counts)
    _row("all", *totals)


def _row(name: str, facts: int, *read: int) -> None:
    shares = (f"{count} ({count / facts:.0%})" for count in read)
    print(f"  {name:36}{facts:8}", *(f"{share:>15}" for share in shares), flush=True)
