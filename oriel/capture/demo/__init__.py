"""Generated sources, for trying Oriel with no display and no game."""

from oriel.capture.demo.desktop import DemoSource as DemoSource
