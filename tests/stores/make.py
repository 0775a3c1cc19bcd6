"""Write a tiny store in today's format. Run once for each new format: python -m tests.stores.make

The archives of earlier formats are never written again.
"""

import json
import shutil
import tempfile
from pathlib import Path

import numpy as np

from oriel import Eyes, Recorder, import_video
from oriel.store import schema
from oriel.world import AIR, Block
from tests.support.clips import H264, counting, ffmpeg
from tests.support.helpers import numbered, oriel
from tests.support.writing import screen


def typed(count):
    """A screen that is large enough for patches, with a bar of so many steps."""
    return np.pad(np.zeros((8, 8 * count, 3), np.uint8), ((8, 704), (8, 1272 - 8 * count), (0, 0)), constant_values=255)


def fill(home):
    with Recorder(home=home) as recorder:
        for number in range(40):
            recorder.push("screen", numbered(number, (128, 72) if number < 30 else (96, 54)), at=number / 10)
            words = "Upload 48213 failed" * (10 <= number < 20) + "Done" * (number >= 32)
            recorder.push("notes", screen((20, 20, words), size=(240, 64)), at=number / 10)
    oriel("forget", "--session", 1, "--from", 3.5, "--yes", "--home", home)
    (subtitles := home.parent / "words.srt").write_text("1\n00:00:00,500 --> 00:00:01,500\nThe lighthouse is lit\n")
    ffmpeg("-i", counting(home.parent / "bare.mkv"), "-i", subtitles, H264, clip := home.parent / "clip.mkv")
    import_video(clip, home)
    with Recorder(home=home) as recorder, Eyes(home) as eyes:
        blocks = np.ones((8, 5, 8), np.uint8)
        blocks[1:7, 1:4, 1:7] = 0
        recorder.push_world("mine", blocks, [AIR, Block("stone")], feet=(4.5, 1, 4.5))
        answers = [eyes.look(), eyes.frame(session=1, deck="screen", at=1.5), eyes.replay(session=1, deck="notes")]
        answers += [eyes.watch(session=1), eyes.watch(session=2)]
    with Recorder(home=home) as recorder:
        for number in range(8):
            recorder.push("desk", typed(number), at=number / 10)
    oriel("keep", "--session", 1, "--home", home)
    (home / "answers.json").write_text(json.dumps([answer.meta for answer in answers]))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        fill(home := Path(folder, "store"))
        shutil.rmtree(home / "locks")
        (home / "reserve").unlink()
        shutil.make_archive(str(Path(__file__).with_name(f"format-{len(schema.INDEX)}")), "zip", home)
