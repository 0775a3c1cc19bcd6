"""The scripts that the default network cannot read. Each has a network of its own, fetched when it is first needed."""

import logging
import re
import threading
import time
from pathlib import Path
from typing import NamedTuple

from oriel.picture.planes import Pixels
from oriel.recognize.ink import Glyph, Ink
from oriel.recognize.networks import Recognizer
from oriel.recognize.spelling import TRUE_SHAPE, Spelling, spell

READ_WELL = 0.75
SAMPLE = 12  # In ascents: as much of a line as is tried on each network.
RETRY_SECONDS = 600
log = logging.getLogger(__name__)


class Script(NamedTuple):
    """A script, and the name that PaddleOCR gives it."""

    name: str
    code: str
    letters: str

    @property
    def model(self) -> str:
        return f"PaddlePaddle/{self.code}_PP-OCRv5_mobile_rec_onnx"

    def is_in(self, text: str) -> bool:
        return len(re.findall(f"[{self.letters}]", text)) > 1


SCRIPTS = (
    Script("Cyrillic", "cyrillic", "\u0400-\u052f"),
    Script("Korean", "korean", "\uac00-\ud7a3"),
    Script("Greek", "el", "\u0370-\u03ff"),
    Script("Arabic", "arabic", "\u0600-\u06ff"),
    Script("Devanagari", "devanagari", "\u0900-\u097f"),
    Script("Thai", "th", "\u0e00-\u0e7f"),
    Script("Tamil", "ta", "\u0b80-\u0bff"),
    Script("Telugu", "te", "\u0c00-\u0c7f"),
)


class OtherScripts:
    """Nothing tells a line's script but which network can read it, so they are tried in turn."""

    def __init__(self) -> None:
        self._loaded: dict[Script, Recognizer] = {}
        self._last: Script | None = None
        self._retry_at = 0.0
        self._lock = threading.Lock()

    @property
    def are_all_at_hand(self) -> bool:
        return len(self._loaded) == len(SCRIPTS)

    def read(self, rgb: Pixels, ink: Ink, unread: list[Glyph]) -> Spelling | None:
        """A line in which the default network could not read these words."""
        end = max(word.x1 for word in ink.words if word.x0 < unread[0].x0 + SAMPLE * ink.ascent)
        sample = rgb[:, max(0, unread[0].x0 - 2) : end + 2]
        sample_ink = Ink.of(sample)
        for script in SCRIPTS:
            if self._spell(script, sample, sample_ink) and (spelling := self._spell(script, rgb, ink)):
                self._last = script
                return spelling
        return None

    def improve(self, rgb: Pixels, ink: Ink | None, doubtful: Spelling) -> Spelling:
        """The script that was last met is tried on every doubtful line, since its letters may pass for Latin ones."""
        other = self._spell(self._last, rgb, ink) if self._last else None
        return other if other and other.sureness > doubtful.sureness + 0.02 else doubtful

    def _spell(self, script: Script, rgb: Pixels, ink: Ink | None) -> Spelling | None:
        if not (recognizer := self._recognizer(script)):
            return None
        spelling = spell(recognizer, rgb, ink, TRUE_SHAPE)
        return spelling if spelling.sureness >= READ_WELL and script.is_in(spelling.text) else None

    def _recognizer(self, script: Script) -> Recognizer | None:
        with self._lock:
            if script not in self._loaded:
                try:
                    if path := self._fetched(script):
                        self._loaded[script] = Recognizer(path)
                except Exception as error:  # noqa: BLE001 - its HTTP libraries' errors share no base class.
                    self._retry_at = time.monotonic() + RETRY_SECONDS
                    log.warning("%s could not be had (%s); see text_model.", script.model, type(error).__name__)
            return self._loaded.get(script)

    def _fetched(self, script: Script) -> Path | None:
        from huggingface_hub import hf_hub_download, is_offline_mode, try_to_load_from_cache

        files = ("inference.yml", "inference.onnx")
        paths = [try_to_load_from_cache(script.model, name) for name in files]
        if not all(isinstance(path, str) for path in paths):
            if is_offline_mode() or time.monotonic() < self._retry_at:
                return None
            log.warning("Downloading the %s text model %s from Hugging Face, once.", script.name, script.model)
            paths = [hf_hub_download(script.model, name) for name in files]
        return Path(paths[-1])
