"""What goes on behind the messages. A background is called with rising times, and returns a frame to draw on."""

import math
from collections.abc import Iterator
from pathlib import Path
from random import Random

import av
import cv2
import numpy as np
from PIL import Image, ImageDraw

from oriel.base.geometry import Box, Size
from tests.support.planted.drawing import MONO, SANS, font, lettering, paste, words
from tests.support.planted.messages import Message

THEMES = (
    ((255, 255, 255), (32, 33, 36)),
    ((30, 30, 30), (212, 212, 212)),
    ((253, 246, 227), (88, 110, 117)),
    ((40, 44, 62), (170, 200, 250)),
    ((238, 241, 245), (20, 40, 90)),
)


class Desk:
    """Three windows of text, with switching, scrolling, typing, a caret, a pointer and a clock."""

    def __init__(self, rng: Random, size: Size, zoom: int, seconds: int) -> None:
        self._size, self._zoom = size, zoom
        self._pages = [_page(rng, size, zoom, theme) for theme in rng.sample(THEMES, 3)]
        self._script = []
        at_s = 0.0
        while (at_s := at_s + rng.uniform(1, 3)) < seconds:
            action = rng.choice(("switch", "switch", "scroll", "glide", "type", "type"))
            self._script.append((at_s, action, rng.choice((-1, 1, 1)) * rng.randint(60, 400) * zoom, words(rng, 3, 4)))
        self.events_s = [at_s for at_s, action, _, _ in self._script if action != "type"]
        self._pointer = Image.new("RGBA", (14 * zoom, 20 * zoom))
        ImageDraw.Draw(self._pointer).polygon(((0, 0), (13 * zoom, 13 * zoom), (0, 19 * zoom)), "black", "white")

    def __call__(self, at_s: float) -> np.ndarray:
        (width, height), zoom = self._size, self._zoom
        window, tops, typed = self._state(at_s)
        page, (paper, ink) = self._pages[window]
        frame = page[tops[window] : tops[window] + height].copy()
        frame[:, : width // 7] = page[:height, : width // 7]
        frame[: 36 * zoom], frame[-26 * zoom :] = np.array(paper) * 0.8 + 20, np.array(paper) * 0.7 + 30
        face = font(SANS[0], 14 * zoom)
        line = lettering(f"Search: {typed}", face, ink)
        paste(frame, line, width // 5, 8 * zoom)
        if at_s % 1.06 < 0.53:
            frame[9 * zoom : 27 * zoom, width // 5 + line.width :][:, :zoom] = ink
        paste(frame, lettering(f"14:07:{int(at_s) % 60:02}", face, ink), width - 90 * zoom, 8 * zoom)
        paste(frame, lettering("Ready", face, ink), 10 * zoom, height - 23 * zoom)
        travel = at_s // 3 + min(1, at_s % 3)
        x, y = 0.5 + 0.4 * math.sin(1.3 * travel), 0.5 + 0.4 * math.cos(0.9 * travel)
        paste(frame, self._pointer, int(x * width), int(y * height))
        return frame

    def _state(self, at_s: float) -> tuple[int, list[int], str]:
        window, tops, typed = 0, [self._size.height // 2] * 3, ""
        for start_s, action, distance, text in self._script:
            if start_s > at_s:
                break
            if action == "switch":
                window, typed = (window + 1 + distance % 2) % 3, ""
            elif action == "type":
                typed = text[: int((at_s - start_s) * 9)]
            else:
                done = 1 if action == "scroll" else min(1, (at_s - start_s + 0.1) / 0.7)
                tops[window] = min(self._size.height, max(0, tops[window] + int(distance * done)))
        return window, tops, typed


def _page(rng: Random, size: Size, zoom: int, theme: tuple) -> tuple[np.ndarray, tuple]:
    image = Image.new("RGB", (size.width, 2 * size.height), theme[0])
    draw, face = ImageDraw.Draw(image), font(rng.choice(SANS[:3] + MONO), rng.randint(13, 17) * zoom)
    for y in range(50 * zoom, image.height, int(face.size * 1.5)):
        if rng.random() < 0.8:
            draw.text((size.width // 6, y), words(rng, 2, size.width // (6 * face.size)), theme[1], face)
        if rng.random() < 0.5:
            draw.text((12, y), words(rng, 1, 1), theme[1], face)
        if rng.random() < 0.03:
            draw.rectangle((size.width * 0.8, y, size.width * 0.95, y + 120), tuple(rng.choices(range(256), k=3)))
    return np.asarray(image), theme


class World:
    """A camera that pans, turns and now and then rests over a cluttered landscape, with a score that counts up."""

    def __init__(self, rng: Random, size: Size) -> None:
        self._size, self._phase = size, rng.uniform(0, 6)
        noise = np.random.default_rng(rng.getrandbits(32))
        layers = [cv2.resize(noise.normal(0, 1, (n, n, 3)), (1536, 1536), interpolation=3) for n in (5, 24, 200)]
        land = np.clip(rng.randint(60, 150) + 35 * layers[0] + 14 * layers[1] + 10 * layers[2][..., :1], 0, 255)
        self._land = land.astype(np.uint8)
        for _ in range(350):
            x, y, colour = rng.randrange(1536), rng.randrange(1536), rng.choices(range(256), k=3)
            corner = x + rng.randint(6, 70), y + rng.randint(6, 70)
            cv2.rectangle(self._land, (x, y), corner, colour, rng.choice((-1, 1, 2)))
        self.events_s: list[float] = []

    def __call__(self, at_s: float) -> np.ndarray:
        travel = self._phase + at_s // 7 * 6 + min(6, at_s % 7)
        move = cv2.getRotationMatrix2D((768, 768), 9 * math.sin(travel / 2), 1.4)
        move[:, 2] += 70 * travel, 160 * math.sin(travel / 3)
        frame = cv2.warpAffine(self._land, move, self._size, borderMode=cv2.BORDER_REFLECT)
        paste(frame, lettering(f"SCORE {int(at_s / 1.7) * 150}", font(SANS[3], 22), (255, 255, 255), 1), 20, 16)
        return frame


class Terminal:
    """A pane of log lines that come in bursts. It pauses after printing a planted message, then floods it away."""

    def __init__(self, rng: Random, box: Box, zoom: int, seconds: int, messages: list[Message]) -> None:
        px = rng.randint(11, 18)
        self._box, self._face = box, font(rng.choice(MONO), px * zoom)
        self._pitch = int(px * zoom * 1.3) + 2
        self._rows = box.size.height // self._pitch
        self._lines: list[tuple[float, Image.Image]] = []
        waiting, at_s = [message for message in messages if message.style == "terminal"], -2.0
        while at_s < seconds:
            if waiting and at_s >= waiting[0].start_s:
                at_s = self._plant(rng, waiting.pop(0), px)
            self._print(at_s, f"[{rng.randrange(1000):3}] {words(rng, 2, 8)}", (200, 200, 200))
            at_s += rng.choice((0.02, 0.03, 0.05, 0.05, 0.1, 0.1, 0.2)) if rng.random() < 0.97 else rng.uniform(0.3, 1)

    def _plant(self, rng: Random, message: Message, px: int) -> float:
        if self._face.getlength(message.text) > self._box.size.width - 8:
            message.text = f"fatal: exit status {message.code}"
        self._print(message.start_s, message.text, rng.choice(((255, 95, 95), (200, 200, 200), (240, 200, 80))))
        sprite = Size(*self._lines[-1][1].size)
        message.px, message.box = px, Box.at(self._box.x0, self._box.y0 + (self._rows - 1) * self._pitch, sprite)
        for _ in range(self._rows):
            self._print(message.end_s, f"  at {words(rng, 1, 5)}", (200, 200, 200))
        return message.end_s

    def _print(self, at_s: float, text: str, colour: tuple) -> None:
        self._lines.append((at_s, lettering(text, self._face, colour)))

    def draw(self, frame: np.ndarray, at_s: float) -> None:
        pane = frame[self._box.slices]
        pane[:] = 12
        shown = [line for printed_s, line in self._lines if printed_s <= at_s][-self._rows :]
        for row, line in enumerate(shown, self._rows - len(shown)):
            paste(pane, line, 0, row * self._pitch)


class Recordings:
    """Real recordings fitted to the frame, with a cut to another every few seconds."""

    def __init__(self, rng: Random, paths: list[Path], size: Size, seconds: int) -> None:
        self._size = size
        self.events_s, at_s = [], 0.0
        while (at_s := at_s + rng.uniform(3, 9)) < seconds:
            self.events_s.append(at_s)
        self._parts = [(start_s, rng.choice(paths), rng.random()) for start_s in (0, *self.events_s)]

    def __call__(self, at_s: float) -> np.ndarray:
        if self._parts and at_s >= self._parts[0][0]:
            self._frames = _looped(*self._parts.pop(0))
            self._next, self._shown = next(self._frames), None
        while self._next[0] <= at_s:
            self._current, self._next, self._shown = self._next[1], next(self._frames), None
        if self._shown is None:
            source = Size(self._current.width, self._current.height)
            size = source.scaled(min(self._size.width / source.width, self._size.height / source.height))
            self._shown = np.full((self._size.height, self._size.width, 3), 24, np.uint8)
            self._shown[size.box.slices] = self._current.reformat(*size, "rgb24", interpolation="BICUBIC").to_ndarray()
        return self._shown.copy()


def _looped(start_s: float, path: Path, place: float) -> Iterator[tuple[float, av.VideoFrame]]:
    """A file's frames without end, timed from `start_s`, from a keyframe `place` of the way through."""
    while True:
        with av.open(path) as container:
            container.seek(int(0.8 * place * (container.duration or 0)))
            first_s = None
            for frame in container.decode(video=0):
                first_s = frame.time if first_s is None else first_s
                yield (at_s := start_s + frame.time - first_s), frame
        start_s, place = at_s + 0.03, 0
