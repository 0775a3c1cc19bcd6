"""Fixtures that the tests of looks share."""

import pytest

from oriel.recognize import ocr_schedule
from oriel.recognize.memory import exact_memory
from oriel.recognize.ocr import Ocr


@pytest.fixture
def recognised(monkeypatch):
    """Each line that goes through the network that reads."""
    texts, read = [], Ocr.read_lines
    exact_memory.cache_clear()
    ocr_schedule._memory.cache_clear()

    def spy(self, pictures):
        readings = read(self, pictures)
        texts.extend(reading.text for reading in readings)
        return readings

    monkeypatch.setattr(Ocr, "read_lines", spy)
    return texts
