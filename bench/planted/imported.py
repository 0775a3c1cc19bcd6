"""Planted messages read from one replay of an imported clip, and the shots of clips with hard cuts."""

import json
import tempfile
from collections import Counter
from itertools import pairwise
from pathlib import Path
from random import Random

from oriel import Answer, Eyes
from oriel.base.geometry import Size
from tests.support.helpers import oriel
from tests.support.planted.backgrounds import Desk, Recordings, World
from tests.support.planted.clips import Clip, backgrounds, cache_folder, clip, encode, recordings
from tests.support.planted.reading import codes_in, plain_sheets

SEEDS = range(200, 206)  # Tune on seeds under 200.
METHODS = ("replay", "evenly spaced", "biggest changes")
CUT_SEEDS = range(200, 212)
CUT_SIZE = Size(1280, 720)


def replayed(path: Path, seconds: int = 20) -> Answer:
    with tempfile.TemporaryDirectory() as home:
        oriel("import", path, "--home", home)
        with Eyes(home) as eyes:
            return eyes.replay(seconds=seconds)


def messages() -> None:
    planted, read = Counter(), Counter()
    for one in (clip(background, seed) for background in backgrounds() for seed in SEEDS):
        codes = {"replay": codes_in(replayed(one.path).jpeg), **_plain_codes(one)}
        for message in one.messages:
            for group in _groups(one, message):
                planted[group] += 1
                read.update((group, method) for method in METHODS if message["code"] in codes[method])
    print(f"{'messages read by OCR':38}{'planted':>8}", *(f"{method:>16}" for method in METHODS))
    for group, count in sorted(planted.items()):
        shares = (f"{read[group, method]} ({read[group, method] / count:.0%})" for method in METHODS)
        print(f"{group:38}{count:8}", *(f"{share:>16}" for share in shares))


def _groups(one: Clip, message: dict) -> tuple[str, ...]:
    stay_s = message["end"] - message["start"]
    return (
        "all",
        f"background: {one.background}",
        f"fade: {'yes' if message['fade'] else 'no'}",
        f"size: {'11 to 14' if message['px'] <= 14 else '15 to 24'} px",
        f"stay: {'0.3 to 0.5' if stay_s < 0.6 else '0.8 to 3'} s",
        f"style: {message['style']}",
    )


def _plain_codes(one: Clip) -> dict[str, list[str]]:
    """These depend on the clip alone, so they are kept with it."""
    kept = one.path.with_suffix(".plain")
    if not kept.exists():
        kept.write_text(json.dumps({name: sorted(codes_in(jpeg)) for name, jpeg in plain_sheets(one.path).items()}))
    return json.loads(kept.read_text())


def cuts() -> None:
    shots = shown = whole = 0
    for seed in CUT_SEEDS:
        path, edges_s = _cut_clip(seed)
        tiles = replayed(path, 30).meta["tiles"]
        for start_s, end_s in pairwise(edges_s):
            boxes = [tile["box"] for tile in tiles if start_s <= tile["at"] < end_s]
            shots, shown, whole = shots + 1, shown + bool(boxes), whole + ([*CUT_SIZE.box] in boxes)
    print(f"hard cuts: {shown} of {shots} shots in {len(CUT_SEEDS)} clips have a tile, {whole} a whole frame")


def _cut_clip(seed: int) -> tuple[Path, list[float]]:
    """Five to nine shots of 0.4 to 3 s, each from a source of its own."""
    rng = Random(seed)
    real = [path for prefix in ("screen", "game", "people") for path in recordings(prefix)]
    sources = rng.sample([*real, *["world"] * 6, *["desk"] * 3], rng.choice((5, 7, 9, 9)))
    lengths = [rng.randint(4, 30) for _ in sources]
    path = cache_folder() / f"cuts-{seed}-{len(real)}.mp4"
    if not path.exists():
        shots = (_shot(rng, source) for source in sources)
        frames = (shot(tenth / 10) for shot, length in zip(shots, lengths, strict=True) for tenth in range(length))
        encode(path.with_suffix(".part.mp4"), frames, 10)
        path.with_suffix(".part.mp4").rename(path)
    return path, [sum(lengths[:count]) / 10 for count in range(len(lengths) + 1)]


def _shot(rng: Random, source: Path | str) -> Desk | Recordings | World:
    if isinstance(source, Path):
        return Recordings(rng, [source], CUT_SIZE, 0)
    return World(rng, CUT_SIZE) if source == "world" else Desk(rng, CUT_SIZE, 1, 0)
