"""The layout of replay's picture."""

from itertools import combinations

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from oriel.base.geometry import Box, Size
from oriel.picture.planes import Picture
from oriel.picture.sheet import Sheet, SheetTile, tile_size, view_of

SCREEN = Size(1920, 1080)


def shot(about, frame_size=SCREEN, level=200):
    view = view_of(about, frame_size)
    pixels = np.full((*tile_size(view.size)[::-1], 3), level, np.uint8)
    return SheetTile("t1 12.300 flash", Picture.from_rgb(pixels), view, about, frame_size)


@st.composite
def shots(draw):
    size = Size(draw(st.integers(1, 8192)), draw(st.integers(1, 8192)))
    size = draw(st.sampled_from([size, SCREEN, Size(1080, 1920)]))
    x0, y0 = (draw(st.integers(0, side - 1)) for side in size)
    return shot(Box(x0, y0, draw(st.integers(x0 + 1, size.width)), draw(st.integers(y0 + 1, size.height))), size)


@settings(max_examples=60)
@given(st.lists(shots(), min_size=1, max_size=9))
def test_tiles_keep_their_subject_and_nothing_covers_them(shots):
    sheet = Sheet(shots)
    luma = sheet.draw().y
    assert max(sheet.size) <= 1536
    assert sheet.size.area <= 1536 * 864
    assert not any(one.overlap(other).area for one, other in combinations(sheet.places, 2))
    for one, view, place in zip(shots, sheet.views, sheet.places, strict=True):
        assert view.overlap(one.about) == one.about
        assert luma[place.slices].shape == place.size[::-1]
        assert abs(luma[place.slices].astype(int) - 200).max() <= 1


def test_a_long_message_keeps_its_size_in_a_full_sheet():
    long = shot(Box(300, 500, 1250, 524))
    sheet = Sheet([*[shot(SCREEN.box)] * 3, long, *[shot(Box(100, 100, 320, 130))] * 5])
    assert sheet.places[3].size == sheet.views[3].size


def test_whole_frames_shrink_before_zoomed_text_does():
    sheet = Sheet([shot(SCREEN.box), shot(Box(100, 100, 320, 130))] * 4, lambda size: size.area < 650_000)
    assert sheet.size.area < 650_000
    assert sheet.places[0].size.width < 480
    assert sheet.places[1].size == sheet.views[1].size


def test_fewer_shots_make_a_smaller_sheet():
    areas = [Sheet([shot(SCREEN.box)] * count).size.area for count in (1, 2, 3, 6, 9)]
    assert areas == sorted(set(areas))
