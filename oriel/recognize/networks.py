"""Running PaddleOCR's networks with ONNX Runtime, and turning what a reading network gives into letters."""

from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from oriel.base.errors import SetupError
from oriel.picture.planes import Pixels

LINE_HEIGHT, STEP = 48, 8  # Fixed by the reading networks.
_TWINS = dict(zip("\u2032\u2033\u2212\u01c0\u2215\u223c", "'\"-|/~", strict=True))
"""Primes and mathematical signs, and the keyboard's own, which are far likelier on a screen."""


class Letter(NamedTuple):
    """A letter or a space that was read."""

    text: str
    x: float
    chance: float = 1.0
    """That it is right, and that nothing beside it was missed."""


class Recognizer:
    """A reading network and its alphabet. Safe to share between threads, which gain most from a line each."""

    def __init__(self, path: Path, *, quantize: bool = False) -> None:
        self._network = load_network(path, 1, quantize=quantize)
        listed = self._network.get_modelmeta().custom_metadata_map.get("character")
        self._alphabet = ["", *(listed.removesuffix("\n").split("\n") if listed else _alphabet_beside(path)), " "]
        size = run_network(self._network, np.zeros((LINE_HEIGHT, LINE_HEIGHT, 3), np.uint8)).shape[-1]
        if size != len(self._alphabet):
            raise SetupError(f"{path} tells {size} characters apart but lists {len(self._alphabet)}. Check text_model.")
        kinds = {letter: kind for kind, letter in enumerate(self._alphabet)}
        self._twins = [(kinds[rare], kinds[plain]) for rare, plain in _TWINS.items() if {rare, plain} <= kinds.keys()]

    def letters(self, rgb: Pixels) -> list[Letter]:
        """The picture is LINE_HEIGHT high."""
        chances = run_network(self._network, rgb)
        for rare, plain in self._twins:
            chances[:, plain] += chances[:, rare]
            chances[:, rare] = 0
        best = chances.argmax(axis=1)
        starts = np.flatnonzero((best != 0) & (np.diff(best, prepend=0) != 0))
        ends = np.flatnonzero((best != 0) & (np.diff(best, append=0) != 0))
        if not starts.size:
            return []
        kinds, steps, centres = best[starts], np.arange(len(best)), (starts + ends) / 2
        # The network is often torn between two steps for a letter, which is no doubt about the letter.
        around = np.clip(np.stack([starts - 1, starts, starts + 1]), 0, len(best) - 1)
        found = np.minimum(chances[around, kinds].sum(axis=0), 1)
        nearest = np.searchsorted((centres[1:] + centres[:-1]) / 2, steps)
        chances[:, [0, -1]] = 0
        for offset in (-1, 0, 1):
            chances[steps, kinds[np.clip(nearest + offset, 0, len(kinds) - 1)]] = 0
        found[kinds == len(self._alphabet) - 1] = 1
        np.minimum.at(found, nearest, 1 - chances.max(axis=1))
        texts = [self._alphabet[kind] for kind in kinds]
        return [*map(Letter, texts, ((centres + 0.5) * rgb.shape[1] / len(best)).tolist(), found.tolist())]


def load_network(path: Path, threads: int, *, quantize: bool = False) -> Any:
    import onnxruntime

    from oriel.recognize.quantize import quantized

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 4
    options.enable_cpu_mem_arena = False  # It would keep the memory of the largest input for ever.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    try:
        model = quantized(path) if quantize else str(path)
        return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    except Exception:  # noqa: BLE001 - its errors share no base class.
        raise SetupError(
            f"{path} is missing or is not an ONNX model. Check text_model, or reinstall rapidocr."
        ) from None


def run_network(network: Any, rgb: Any) -> Any:
    batch = cv2.dnn.blobFromImage(rgb, 1 / 127.5, mean=(127.5, 127.5, 127.5), swapRB=True)
    return network.run(None, {network.get_inputs()[0].name: batch})[0][0]


def _alphabet_beside(path: Path) -> list[str]:
    """RapidOCR's files hold their alphabet, and PaddlePaddle's own have it in a second file."""
    import yaml

    try:
        settings = yaml.load(path.with_suffix(".yml").read_bytes(), yaml.BaseLoader)
        return list(settings["PostProcess"]["character_dict"])
    except (OSError, yaml.YAMLError, KeyError, TypeError):
        raise SetupError(
            f"{path} lists no characters. Set text_model to one of RapidOCR's `rec` ONNX files, or to a PaddleOCR "
            "inference.onnx that has its inference.yml beside it."
        ) from None
