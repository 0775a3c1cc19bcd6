"""Generated sources, for trying Oriel with no display and no game."""
