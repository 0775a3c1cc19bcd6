"""A generated walk through a forest, for trying world decks with no game."""

from oriel.capture.source import Grab, Pacer, Window
from oriel.world.demo import forest, walked
from oriel.world.picture import pixels_of


class DemoWorld:
    """The source `demo-world`."""

    def __init__(self, fps: float) -> None:
        self._blocks, self._pacer = forest(), Pacer(fps)

    def read(self) -> Grab:
        state = walked(self._blocks, self._pacer.wait())
        return Grab(pixels_of(state), payload=state)

    def windows(self) -> list[Window]:
        return []

    def close(self) -> None:
        pass
