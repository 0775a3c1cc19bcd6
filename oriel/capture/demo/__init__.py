"""A generated desktop, for trying Oriel with no display."""

from oriel.capture.demo.canvas import Canvas
from oriel.capture.demo.scene import SIZE, scene_at
from oriel.capture.source import Grab, Pacer, Window


class DemoSource:
    def __init__(self, fps: float) -> None:
        self._pacer = Pacer(fps)
        self._canvas = Canvas(SIZE)
        self._canvas.show(scene_at(0))  # The first painting is slow, so it is done before the clock starts.
        self._started = False

    def read(self) -> Grab:
        damage = self._canvas.show(scene_at(self._pacer.wait()))
        grab = Grab(self._canvas.pixels, damage if self._started else SIZE.box)
        self._started = True
        return grab

    def windows(self) -> list[Window]:
        return []

    def close(self) -> None:
        pass
