"""Turning a picture that Pillow has decoded into what a viewer shows: upright, opaque, 8-bit sRGB."""

import io
from functools import lru_cache

import numpy as np
from PIL import ExifTags, Image, ImageCms

from oriel.base.geometry import Size
from oriel.picture.hdr import is_unlike_srgb, to_srgb
from oriel.picture.transparency import MID_GREY, flattened

_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_GREY = ("1", "L", "LA")
Coding = tuple[int, int]
"""Primaries and transfer, by the codes of ITU-T H.273."""


def as_shown(image: Image.Image, coding: Coding | None, *, moving: bool) -> tuple[Image.Image, bool]:
    """In RGB; and whether its colour profile, if it has one, could be used. A moving picture keeps one backdrop."""
    turn = _TURNS.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    size, profile = _with_square_pixels(image), image.info.get("icc_profile")
    colours, alpha = _split(image)
    understood = True
    if coding and is_unlike_srgb(*coding) and (image.format == "PNG" or not profile):
        colours = Image.fromarray(to_srgb(np.asarray(colours.convert("RGB")), *coding))
    elif profile and (transform := _transform(profile, colours.mode)):
        colours = transform.apply(colours)
    elif profile:
        understood = False
    shown = colours if colours.mode == "RGB" else colours.convert("RGB")
    if alpha:
        rgba = np.asarray(Image.merge("RGBA", (*shown.split(), alpha)))
        shown = Image.fromarray(flattened(rgba, MID_GREY if moving else None))
    if size != shown.size:
        shown = shown.resize(size)
    return shown if turn is None else shown.transpose(turn), understood


def _split(image: Image.Image) -> tuple[Image.Image, Image.Image | None]:
    """Its colours in 8 bits, in the space that its profile describes; and its opacity, unless it is opaque."""
    if image.mode.startswith(("I", "F")):
        levels = np.asarray(image)
        clear = image.info.get("transparency")
        alpha = None if clear is None else Image.fromarray(levels != clear).convert("L")
        if image.mode.startswith("I;16") and levels.max() >= 1 << 12:
            return Image.fromarray((levels >> 8).astype(np.uint8)), alpha
        # Measurements, and a sensor's 12 bits, have no white of their own.
        values = np.nan_to_num(levels.astype(np.float32), copy=False, posinf=0, neginf=0)
        values -= min(0, values.min())
        return Image.fromarray(np.rint(values * (255 / (values.max() or 1))).astype(np.uint8)), alpha
    mode = "L" if image.mode in _GREY else "CMYK" if image.mode == "CMYK" else "RGB"
    if not image.has_transparency_data:
        return image if image.mode == mode else image.convert(mode), None
    rgba = image if image.mode == "RGBA" else image.convert("RGBA")
    alpha = rgba.getchannel("A")
    # An alpha channel of nothing but zeros is padding, as in some BMP and TIFF files.
    unused = alpha.getextrema() == (255, 255) or (image.format in ("BMP", "TIFF") and not alpha.getbbox())
    return rgba.convert(mode), None if unused else alpha


@lru_cache(maxsize=1)
def _transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    try:
        intent, flags = ImageCms.Intent.RELATIVE_COLORIMETRIC, ImageCms.Flags.BLACKPOINTCOMPENSATION
        return ImageCms.buildTransform(io.BytesIO(profile), ImageCms.createProfile("sRGB"), mode, "RGB", intent, flags)
    except ImageCms.PyCMSError:
        return None


def _with_square_pixels(image: Image.Image) -> Size:
    """A fax has half as many rows to the inch as columns."""
    across, down = (float(density) for density in image.info.get("dpi", (1, 1)))
    if not (across > 0 and down > 0 and 1.05 < max(across / down, down / across) < 4.5):
        return Size(*image.size)
    finest = max(across, down)
    return Size(round(image.width * finest / across), round(image.height * finest / down)).checked(still=True)
