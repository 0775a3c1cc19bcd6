"""Stills, pages and animations come out as a viewer shows them, and say what they leave out."""

import io
import re
import struct

import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageCms, ImageDraw, ImageFont, PngImagePlugin

from oriel import Eyes, OrielError, import_video
from tests.support.clips import encoded, ffmpeg, quarters
from tests.support.helpers import pixels

GREEN, GREEN_IN_P3 = (0, 200, 80), (90, 197, 95)
P3 = (0.51512, 0.2412, -0.00105), (0.29198, 0.69225, 0.04189), (0.1571, 0.06657, 0.78407)
COLOURS = [(255, 0, 0), (0, 255, 0), (0, 0, 255)]


def p3_profile():
    profile = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    for tag, primary in zip((b"rXYZ", b"gXYZ", b"bXYZ"), P3, strict=True):
        (offset,) = struct.unpack_from(">I", profile, profile.index(tag) + 4)
        struct.pack_into(">3i", profile, offset + 8, *(round(value * 65536) for value in primary))
    return bytes(profile)


def saved(path, image, **options):
    if path.suffix == ".heic":
        pillow_heif.from_pillow(image).save(path, **options)
    else:
        image.save(path, **options)
    return path


def shown(eyes, path, **arguments):
    return eyes.frame(session=import_video(path), **arguments)


def assert_colour(answer, colour, slack=6):
    assert np.abs(pixels(answer)[9, 9].astype(int) - colour).max() <= slack


def lettering(shades):
    image = Image.new("RGBA", (240, 48 * len(shades)))
    for row, shade in enumerate(shades):
        ImageDraw.Draw(image).text((10, 48 * row + 10), "Total due 4417", (shade,) * 3, ImageFont.load_default(26))
    return image


def assert_legible(answer, image):
    """Each line's ink against the pixels just around it."""
    grey, alpha = pixels(answer)[..., 1].astype(int), np.asarray(image)[..., 3]
    around = (alpha == 0) & (np.roll(alpha, 2, axis=1) == 255)
    for top in range(0, len(alpha), 48):
        rows = slice(top, top + 48)
        assert abs(np.median(grey[rows][alpha[rows] == 255]) - np.median(grey[rows][around[rows]])) >= 58


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.webp", "a.avif", "a.tiff", "a.heic"])
def test_a_colour_profile_is_followed(tmp_path, eyes, name):
    path = saved(tmp_path / name, Image.new("RGB", (64, 64), GREEN_IN_P3), icc_profile=p3_profile(), quality=100)
    assert_colour(shown(eyes, path), GREEN, 15)


def test_colours_that_are_named_by_code_are_followed(tmp_path, eyes):
    for codes, stored, colour in (([12, 13], GREEN_IN_P3, GREEN), ([9, 16], (148,) * 3, (226,) * 3)):
        chunks = PngImagePlugin.PngInfo()
        chunks.add(b"cICP", bytes([*codes, 0, 1]))
        path = saved(tmp_path / "a.png", Image.new("RGB", (64, 64), stored), pnginfo=chunks)
        assert_colour(shown(eyes, path), colour, 12)


def test_a_display_p3_video_keeps_its_colours(tmp_path, eyes):
    frame = np.full((64, 64, 3), GREEN_IN_P3, np.uint8)
    path = encoded(tmp_path / "a.mov", [frame], "-c:v libx264 -qp 0 -color_primaries smpte432")
    assert_colour(shown(eyes, path), GREEN, 20)


def test_a_profile_that_cannot_be_used_is_said_to_be_left_out(tmp_path, eyes):
    answer = shown(eyes, saved(tmp_path / "a.jpg", Image.new("RGB", (64, 64), GREEN), icc_profile=b"rubbish"))
    assert_colour(answer, GREEN)
    assert "left out: its unreadable colour profile" in answer.text


@pytest.mark.parametrize(
    ("name", "levels", "grey"), [("a.png", np.uint16(0x8000), 128), ("a.tiff", np.float32(3), 255)]
)
def test_deep_greys_are_not_clipped(tmp_path, eyes, name, levels, grey):
    assert_colour(shown(eyes, saved(tmp_path / name, Image.fromarray(np.full((32, 32), levels)))), (grey,) * 3)


@pytest.mark.parametrize("portrait", [False, True])
def test_a_turned_photo_is_whole(tmp_path, eyes, portrait):
    exif = Image.Exif()
    exif[0x0112] = 8
    image = Image.new("RGB", (40, 90) if portrait else (90, 40), GREEN)
    assert pixels(shown(eyes, saved(tmp_path / "a.jpg", image, exif=exif))).shape[:2] == image.size


def test_a_heic_is_upright(tmp_path, eyes):
    exif = Image.Exif()
    exif[0x0112] = 6
    answer = shown(eyes, saved(tmp_path / "a.heic", Image.fromarray(quarters()), exif=exif.tobytes()))
    assert np.abs(pixels(answer).astype(int) - np.rot90(quarters(), -1)).mean() < 6


def test_a_phone_photo_is_one_still_that_names_the_rest(tmp_path, eyes):
    photo, gain_map = Image.new("RGB", (160, 120), GREEN), Image.new("L", (40, 30), 40)
    xmp = b'<x xmlns:hdrgm="http://ns.adobe.com/hdr-gain-map/1.0/"/>'
    path = saved(tmp_path / "a.jpg", photo, format="MPO", save_all=True, append_images=[gain_map], xmp=xmp)
    path.write_bytes(path.read_bytes() + encoded(tmp_path / "clip.mp4", [quarters()], "-c:v mpeg4").read_bytes())
    with Eyes(home=tmp_path / "other", allow=[tmp_path]) as by_path:
        assert_colour(by_path.frame(session=str(path)), GREEN)
        replay = by_path.replay(session=str(path))
    assert len(replay.meta["tiles"]) == 1
    assert "left out: its HDR gain map, its motion clip" in replay.text


def test_a_stream_of_jpegs_is_still_a_video(tmp_path, eyes):
    with (path := tmp_path / "camera.mjpeg").open("wb") as file:
        for colour in COLOURS:
            Image.new("RGB", (64, 64), colour).save(file, "JPEG")
    assert_colour(shown(eyes, path, at=0.05), COLOURS[1])


@pytest.mark.parametrize("name", ["a.webp", "a.png", "a.avif", "a.gif"])
def test_an_animation_keeps_its_timing(tmp_path, eyes, name):
    first, *rest = (Image.new("RGB", (64, 64), colour) for colour in COLOURS)
    session = import_video(saved(tmp_path / name, first, save_all=True, append_images=rest, duration=[500, 70, 2000]))
    assert eyes.sessions().meta["sessions"][0]["seconds"] == 2.57
    for at, colour in zip((0.499, 0.569, 0.57), COLOURS, strict=True):
        assert_colour(eyes.frame(session=session, at=at), colour)


def test_pages_are_a_second_apart_each_at_its_own_size(tmp_path, eyes):
    first, *rest = (Image.new("RGB", (64 + 8 * page, 64), colour) for page, colour in enumerate(COLOURS))
    session = import_video(saved(tmp_path / "scan.tiff", first, save_all=True, append_images=rest))
    for page, colour in enumerate(COLOURS):
        assert_colour(answer := eyes.frame(session=session, at=page), colour)
        assert f"{64 + 8 * page}x64" in answer.text
        assert "3 pages, at=0 to at=2" in answer.text


@pytest.mark.parametrize(
    ("name", "shades"),
    [
        *(("a.png", shades) for shades in ([128], [255], [0, 128, 255], [0, 40, 90, 128, 170, 215, 255])),
        *((name, [128]) for name in ("a.webp", "a.tiff", "a.avif", "a.heic")),
        *((name, [0]) for name in ("a.bmp", "a.tga")),
    ],
)
def test_lettering_of_any_shade_shows_on_transparency(tmp_path, eyes, name, shades):
    assert_legible(shown(eyes, saved(tmp_path / name, image := lettering(shades), quality=100)), image)


@pytest.mark.parametrize(
    ("name", "options"), [("a.mov", "-c:v qtrle"), ("a.webm", "-c:v libvpx-vp9 -pix_fmt yuva420p -lossless 1")]
)
def test_lettering_shows_in_a_video_with_alpha(tmp_path, eyes, name, options):
    source = saved(tmp_path / "a.png", image := lettering([0, 128, 255]))
    ffmpeg("-loop 1 -i", source, f"-frames:v 3 {options}", tmp_path / name)
    assert_legible(shown(eyes, tmp_path / name), image)


@pytest.mark.parametrize("size", [(1280, 9000), (9000, 400), (64, 70_000)])
def test_a_long_still_is_read_a_part_at_a_time_to_its_end(tmp_path, eyes, size):
    page = Image.new("L", size, 255)
    page.paste(0, (size[0] - 20, size[1] - 20, *size))
    answer = shown(eyes, saved(tmp_path / "page.png", page))
    assert answer.meta["box"] == eyes.replay().meta["tiles"][0]["box"]
    assert min(size) in pixels(answer).shape
    if max(size) > 10_000:
        answer = eyes.crop(box="0%,95%,100%,97%")
    for _ in range(12):
        if found := re.search(r"crop ref=(\d+) box=(\S+) gives the next", answer.text):
            last, answer = answer.meta["box"], eyes.crop(ref=found[1], box=found[2])
            assert answer.meta["box"][0] < last[2]
            assert answer.meta["box"][1] < last[3]
    assert answer.meta["box"][2:] == list(size)
    assert pixels(answer)[-5, -5].max() < 10


@pytest.mark.parametrize("height", [10_001, 30_000])
def test_a_still_of_over_100_megapixels_is_refused_by_name(tmp_path, eyes, height):
    Image.new("1", (8, 8)).save(file := io.BytesIO(), "BMP")
    (path := tmp_path / "huge.bmp").write_bytes(
        file.getvalue().replace(struct.pack("<2i", 8, 8), struct.pack("<2i", 10_000, height))
    )
    with pytest.raises(OrielError, match=r"huge\.bmp.*100 megapixels"):
        import_video(path)


@pytest.mark.parametrize("name", ["a.jpg", "a.png"])
def test_a_still_that_is_cut_short_is_shown_as_far_as_it_goes(tmp_path, eyes, name):
    noise = np.random.default_rng(1).integers(180, 220, (256, 256, 3), np.uint8)
    path = saved(tmp_path / name, Image.fromarray(noise), progressive=True)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert_colour(answer := shown(eyes, path), (200,) * 3, 25)
    assert "left out: the damaged or missing end" in answer.text


def test_a_document_is_not_passed_off_as_the_picture_in_it(tmp_path, home):
    with pytest.raises(OrielError, match="is a document"):
        import_video(saved(tmp_path / "a.pdf", Image.fromarray(quarters())))


def test_compression_noise_does_not_break_lettering_up_with_plates(tmp_path, eyes):
    rgba = np.array(lettering([255, 0, 128, 192]))
    rgba[96:144, 60:66, :3] = 120  # Just too like the backdrop of 64.
    assert pixels(shown(eyes, saved(tmp_path / "a.png", Image.fromarray(rgba))))[96:144].max() < 200
