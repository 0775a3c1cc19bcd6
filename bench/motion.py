"""The recorder under full motion: a 1080p30 screen beside ffmpeg, then a game and a camera together."""

import subprocess
import tempfile
import time
from pathlib import Path

from bench import measure, peers
from oriel import Eyes
from tests.support.helpers import pixels, recording, writers
from tests.support.rigs import need, running, xvfb

SECONDS, FLASH_AT = 12, 8


def run():
    measure.heading("ffmpeg, veryfast")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        game, camera = _clip(folder / "game.mp4", "1920x1080"), _clip(folder / "camera.mp4", "1280x720")
        _screen(folder, game)
        _two_decks(folder / "pair", game, camera)


def _clip(path, size):
    """Moving shapes on a panning, grainy picture, with one white flash."""
    scene = f"testsrc2=s={size}:r=30:d={SECONDS + 6},noise=alls=6,scroll=h=0.004"
    flash = f"drawbox=c=white:t=fill:enable='between(t,{FLASH_AT},{FLASH_AT + 0.5})'"
    encoding = ("-c:v", "libx264", "-preset", "ultrafast", "-crf", "26", "-pix_fmt", "yuv420p")
    subprocess.run(
        [need("ffmpeg"), "-v", "error", "-f", "lavfi", "-i", f"{scene},{flash}", *encoding, path], check=True
    )
    return path


def _screen(folder, clip):
    home = folder / "screen"
    with xvfb() as display:
        env = {"DISPLAY": display, "SDL_RENDER_DRIVER": "software", "SDL_FRAMEBUFFER_ACCELERATION": "0"}
        with running("ffplay", "-an", "-noborder", "-loop", 0, clip, env=env):
            time.sleep(2)
            with recording(home, "--fps", 30, env=env) as oriel:
                (ours,) = measure.cpu_percents([oriel.pid], SECONDS)
                _drops_row("dropped, 1080p30 screen", home)
                measure.memory_row("recorder memory", oriel.pid)
            with peers.ffmpeg_recording(display, "veryfast", 30, folder / "screen.mp4") as ffmpeg:
                (theirs,) = measure.cpu_percents([ffmpeg.pid], SECONDS)
    measure.share("recorder CPU, 1080p30 screen", ours, theirs, "% of a core", 1)


def _two_decks(home, game, camera):
    with recording(home, f"game={game}", f"camera={camera}", "--fps", 30) as oriel:
        (cpu,) = measure.cpu_percents([oriel.pid], SECONDS)
        _drops_row("dropped, 1080p30 and 720p30", home)
    measure.row("recorder CPU, both", f"{cpu:.0f} % of a core")
    with Eyes(home) as eyes:
        apart = abs(_until_flash(eyes, "game") - _until_flash(eyes, "camera")) * 1000
    measure.row("one flash on both, apart by", f"{apart:.0f} ms", target="<= 33 ms", met=apart <= 34)


def _drops_row(name, home):
    decks = writers(home)
    dropped = sum(deck.dropped for deck in decks)
    measure.row(name, f"{dropped} of {sum(deck.frames for deck in decks) + dropped}", target="0", met=not dropped)


def _until_flash(eyes, deck):
    """When the flash began on the session's clock."""
    answers = (eyes.frame(deck=deck, at=FLASH_AT - 0.5 + step / 100) for step in range(150))
    return next(answer.meta["at"] for answer in answers if pixels(answer).min() > 240)
