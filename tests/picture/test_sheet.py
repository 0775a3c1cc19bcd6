"""The rows and the drawing of replay's picture."""

from itertools import pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from oriel.base.geometry import Box, Size
from oriel.picture.planes import Picture
from oriel.picture.sheet import LABEL_HEIGHT, LIMIT, Grid, Sheet, Tile

SCREEN = Size(640, 360)


@given(st.lists(st.integers(154, 1540), min_size=1, max_size=8))
def test_rows_keep_their_cells_in_order_and_none_is_too_long(cells):
    grid = Grid.filling(LIMIT, 4)
    rows = grid.broken(cells)
    assert [index for row in rows for index in row] == list(range(len(cells)))
    assert len(rows) == grid.rows_for(cells)
    assert all(sum(cells[row.start : row.stop]) <= grid.row_length for row in rows)


def test_rows_are_made_even():
    assert [len(row) for row in Grid.filling(LIMIT, 4).broken([380] * 6)] == [3, 3]


def test_a_grid_fills_its_sheet():
    heights = [Grid.filling(LIMIT, rows).size(rows).height for rows in range(1, 6)]
    assert all(LIMIT.height - 5 < height <= LIMIT.height for height in heights)


def test_a_line_that_is_cut_fades_and_a_whole_one_does_not():
    pixels = np.full((*SCREEN[::-1], 3), 240, np.uint8)
    for top, bottom in pairwise((100, 110, 140, 150)):
        pixels[top:bottom, 50:600:3] = 0 if bottom - top == 10 else 240
    view, place = Box(0, 80, 320, 180), Box.at(0, LABEL_HEIGHT, Size(320, 100))
    sheet = Sheet(Size(320, 120))
    sheet.add(Tile("t1", "1.000s", view, SCREEN, place, cut=[Box(50, 140, 600, 150)]), Picture.from_rgb(pixels))
    tile = sheet.picture.y[place.slices]
    assert (tile[20:30].min(), tile[60:70, 51:].min() > 190) == (0, True)
