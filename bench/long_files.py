"""The first replay of a long file that is named by its path, beside ffmpeg's bare decode.

Each file is 1080p30 H.264 with 12 scenes, one of them 12 s long. It is joined from pieces, so ffmpeg is timed on each
piece, and its time for the whole is worked out from that.
"""

import random
import shutil
import tempfile
import time
from bisect import bisect_right
from pathlib import Path

import cv2
import numpy as np
import psutil

from bench.measure import heading, row, server_pid, share
from tests.support.clips import copied, ffmpeg
from tests.support.helpers import mounted

SCENES, SHORT, PIECE_S = 12, 7, 6
X264 = f"-t {PIECE_S} -r 30 -c:v libx264 -preset superfast -pix_fmt yuv420p -x264-params scenecut=0"
KINDS = {
    "camera": "crop=1920:1080:n/2:n/4,noise=alls=3:allf=t",
    "screen": "crop=1920:1080:0:0,drawbox=900:500:3:24:t=fill:enable='lt(mod(t,1),0.5)'",
}


def run() -> None:
    heading("ffmpeg")
    for kind, moving in KINDS.items():
        with tempfile.TemporaryDirectory() as name:
            pieces = [_piece(Path(name), number, kind, moving) for number in range(SCENES)]
            costs = np.array([_decoding_seconds(piece) for piece in pieces])
            for minutes in (10, 60):
                counts = _counts(minutes * 60 // PIECE_S)
                lines = [f"file {number}.mp4" for number in np.repeat(range(SCENES), counts)]
                (listing := Path(name, "list.txt")).write_text("\n".join(lines))
                path = copied(listing, Path(name, f"{minutes}-minutes.mp4"), before="-f concat")
                _first_replay(f"{kind}, {minutes} min", path, np.cumsum(counts) * PIECE_S, *(counts @ costs))


def _first_replay(name, path, ends, decoding_s, decoding_cpu_s):
    home = path.with_suffix("")
    with mounted(home, "--allow", path.parent) as oriel:
        oriel.result("sessions")
        server = psutil.Process(server_pid(home))
        began, began_cpu = time.perf_counter(), sum(server.cpu_times()[:2])
        while "Ask again" in (result := oriel.result("replay", session=str(path))).content[0].text:
            print("  (told to ask again)")
        tiles = result.meta["oriel"]["tiles"]
        share(name, time.perf_counter() - began, decoding_s, "s", 0.1)
        share("  of processor time", sum(server.cpu_times()[:2]) - began_cpu, decoding_cpu_s, "s", 0.1)
    shown = len({bisect_right(ends[:-1], tile["at"]) for tile in tiles})
    row("  scenes with a tile", str(shown), target=str(SCENES), met=shown == SCENES)
    shutil.rmtree(home)


def _counts(total):
    """How many times each piece is played."""
    counts = np.bincount(random.Random(total).choices(range(SCENES - 1), k=total - 5 * (SCENES - 1) - 2)) + 5
    return np.insert(counts, SHORT, 2)


def _piece(folder, number, kind, moving):
    chance = np.random.default_rng(number)
    if kind == "camera":
        picture = cv2.resize(chance.integers(0, 256, (9, 16, 3), np.uint8), (2048, 1152), interpolation=cv2.INTER_CUBIC)
    else:
        picture, left = np.full((1080, 1920, 3), 250, np.uint8), int(chance.integers(40, 900))
        for y in range(60, 1060, 28):
            words = "".join(chance.choice([*"etaoinshrdlu  "], chance.integers(0, 110)))
            cv2.putText(picture, words, (left, y), cv2.FONT_HERSHEY_SIMPLEX, 0.7, (30, 30, 30), 1, cv2.LINE_AA)
    cv2.imwrite(str(still := folder / "still.png"), picture)
    ffmpeg("-r 30 -i", still, f"-vf format=yuv420p,loop=-1:1,{moving}", X264, path := folder / f"{number}.mp4")
    return path


def _decoding_seconds(piece):
    """On the clock and of processor time, with ffmpeg's start taken off."""
    spent = []
    for loops in (0, 2):
        began = np.array([time.perf_counter(), sum(psutil.Process().cpu_times()[2:4])])
        ffmpeg(f"-stream_loop {loops} -i", piece, "-f null -")
        spent.append([time.perf_counter(), sum(psutil.Process().cpu_times()[2:4])] - began)
    return (spent[1] - spent[0]) / 2
