"""Durations as people and models write them."""

import re

from oriel.base.errors import OrielError
from oriel.base.text import quoted

_NUMBER = r"(?:[0-9]{1,12}(?:\.[0-9]*)?|\.[0-9]+)(?:e-[0-9]{1,3})?"
_UNITS = {
    "ms|msecs?|milliseconds?": 0.001,
    "s|secs?|seconds?": 1,
    "m|mins?|minutes?": 60,
    "h|hrs?|hours?": 3600,
    "d|days?": 86400,
}
_TERM = rf"({_NUMBER}) ?({'|'.join(_UNITS)})(?![a-z]) ?"
_COLONS = r"(?:([0-9]{1,6}):(?=[0-5]?[0-9]:))?([0-9]{1,6}):([0-5]?[0-9](?:\.[0-9]*)?)"


def seconds_in(text: str) -> float | None:
    """The length of `20`, `20s`, `1m 30s`, `1:07.5` or `1:02:03`; None for anything else."""
    text = text.strip().lower()
    if re.fullmatch(_NUMBER, text):
        return float(text)
    if parts := re.fullmatch(_COLONS, text):
        return int(parts[1] or 0) * 3600 + int(parts[2]) * 60 + float(parts[3])
    if re.fullmatch(f"(?:{_TERM}){{1,5}}", text):
        return sum(float(number) * _unit_seconds(unit) for number, unit in re.findall(_TERM, text))
    return None


def parse_duration(value: object) -> float:
    seconds = seconds_in(str(value))
    if not seconds:
        raise OrielError(f"{quoted(str(value))} is not a length of time above 0. Write it like 20, 90s, 5m or 2h.")
    return seconds


def _unit_seconds(unit: str) -> float:
    return next(seconds for spellings, seconds in _UNITS.items() if re.fullmatch(spellings, unit))
