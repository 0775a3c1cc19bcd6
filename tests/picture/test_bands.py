"""Redoing only the bands that changed gives the very picture that doing them all does."""

import io

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from oriel.base.geometry import Size
from oriel.picture.bands import redrawn
from oriel.picture.planes import Picture


def decoded(jpeg):
    return np.asarray(Image.open(io.BytesIO(jpeg)))


@settings(max_examples=60)
@given(st.integers(1, 300), st.sampled_from([1, 1.5, 2, 3, 1.37]), st.lists(st.floats(0, 0.999), max_size=4))
def test_a_redrawn_jpeg_equals_a_fresh_one(half_height, ratio, places):
    size = Size(50, 2 * half_height)
    rgb = np.random.default_rng(1).integers(0, 256, (*size.scaled(ratio)[::-1], 3), np.uint8)
    last = redrawn(Picture.from_rgb(rgb), size, None)
    last.jpeg()
    for place in places:
        rgb[int(place * len(rgb)), 7] ^= 0xFF
    changed = Picture.from_rgb(rgb)
    jpeg = redrawn(changed, size, last).jpeg()
    assert jpeg == redrawn(changed, size, None).jpeg()
    assert np.array_equal(decoded(jpeg), decoded(changed.rendered(size).jpeg()))
