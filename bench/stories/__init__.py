"""Key facts of real recordings that OCR can read in one replay, beside nine evenly spaced frames.

ORIEL_STORIES lists folders, as PATH does. Each has clips and a facts.json, which maps a clip's name to its `facts`.
A fact's `answer` is a text that was on the screen.
"""

import json
import os
from pathlib import Path

from bench.stories.scoring import compare


def run() -> None:
    folders = [Path(name) for name in os.environ.get("ORIEL_STORIES", "").split(os.pathsep) if name]
    if not folders:
        print("skipped: set ORIEL_STORIES to folders of clips, each with a facts.json")
    for folder in folders:
        stories = json.loads((folder / "facts.json").read_text(encoding="utf-8"))
        compare(folder.name, ((folder / name, story["facts"]) for name, story in stories.items()))
