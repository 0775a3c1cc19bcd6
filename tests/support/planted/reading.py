"""An independent reader of sheets, and the two sheets that replay is compared with."""

import re
from functools import cache
from pathlib import Path

import av
import cv2
import numpy as np


@cache
def engine():
    from rapidocr import RapidOCR

    return RapidOCR(
        params={
            "Global.use_cls": False,
            "Global.use_vertical_padding": False,
            "Global.log_level": "error",
            "Rec.rec_batch_num": 1,
            "Det.limit_type": "max",
            "Det.limit_side_len": 1920,
            "EngineConfig.onnxruntime.intra_op_num_threads": 1,
            "EngineConfig.onnxruntime.inter_op_num_threads": 1,
        }
    )


def codes_in(jpeg: bytes) -> set[str]:
    """Every run of five digits that OCR finds."""
    lines = engine()(cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)).txts or ()
    return {code for line in lines for code in re.findall(r"(?=(\d{5}))", line.replace(" ", ""))}


def plain_sheets(path: Path) -> dict[str, bytes]:
    """Nine whole frames on a 1536x864 sheet: evenly spaced, and those that differ most from the frame before."""
    with av.open(path) as container:
        stream = container.streams.video[0]
        width, height = (512, 288) if stream.width > stream.height else (288, 512)
        frames = [frame.reformat(width, height, "bgr24", interpolation="AREA") for frame in container.decode(stream)]
    pixels = [frame.to_ndarray() for frame in frames]
    changes = [0, *map(cv2.norm, pixels, pixels[1:], [cv2.NORM_L1] * len(pixels))]
    picks = {
        "evenly spaced": [(2 * number + 1) * len(pixels) // 18 for number in range(9)],
        "biggest changes": sorted(np.argsort(changes)[-9:]),
    }
    return {name: _grid([pixels[index] for index in indexes]) for name, indexes in picks.items()}


def _grid(tiles: list[np.ndarray]) -> bytes:
    sheet = np.vstack([np.hstack(tiles[first : first + 3]) for first in (0, 3, 6)])
    return cv2.imencode(".jpg", sheet, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()
