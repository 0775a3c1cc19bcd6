"""A file's pictures come out upright, in shape and in their own colours, imported or played live."""

import struct
from contextlib import closing

import numpy as np
import pytest
from PIL import Image, ImageCms, ImageOps

from oriel import import_video
from oriel.capture.file import FileSource
from tests.support.clips import H264, SIZE, copied, corners, encoded, quarters
from tests.support.helpers import pixels

LOSSLESS = "-c:v libx264 -preset ultrafast -qp 0"
TURNS = {
    (0, 1, -1, 0): lambda rgb: np.rot90(rgb, -1),
    (0, -1, 1, 0): np.rot90,
    (-1, 0, 0, -1): lambda rgb: np.rot90(rgb, 2),
    (-1, 0, 0, 1): np.fliplr,
    (1, 0, 0, -1): np.flipud,
    (0, 1, 1, 0): lambda rgb: rgb.transpose(1, 0, 2),
}


@pytest.fixture(params=["imported", "played"])
def seen(request, eyes):
    """The first picture of a file, as RGB."""

    def played(path):
        with closing(FileSource(path, 10)) as source:
            return source.read().pixels.rgb()

    return played if request.param == "played" else lambda path: pixels(eyes.crop(session=import_video(path), at=0))


def assert_like(rgb, expected, within=3):
    assert rgb.shape == expected.shape
    assert np.abs(corners(rgb) - corners(expected)).max() <= within


def with_matrix(path, a, b, c, d):
    data = bytearray(path.read_bytes())
    struct.pack_into(">5i", data, data.index(b"tkhd") + 44, a << 16, b << 16, 0, c << 16, d << 16)
    path.write_bytes(data)
    return path


@pytest.mark.parametrize("matrix", TURNS)
def test_a_turned_or_mirrored_video_is_upright(tmp_path, seen, matrix):
    path = with_matrix(encoded(tmp_path / "phone.mp4", [quarters()] * 3), *matrix)
    expected = TURNS[matrix](quarters())
    assert_like(seen(path), expected)


def test_boxes_are_in_the_upright_picture(tmp_path, eyes):
    import_video(with_matrix(encoded(tmp_path / "phone.mp4", [quarters()]), 0, 1, -1, 0))
    answer = eyes.crop(box="native:56,8,88,56")
    assert np.abs(pixels(answer).astype(int) - quarters()[0, 0]).max() <= 3


def test_pixels_are_made_square_before_the_picture_is_turned(tmp_path, seen):
    path = with_matrix(encoded(tmp_path / "wide.mp4", [quarters()], f"-vf setsar=3/2 {H264}"), 0, -1, 1, 0)
    assert_like(seen(path), np.rot90(quarters((192, 96))))


def test_the_container_has_the_last_word_on_shape(tmp_path, seen):
    path = copied(encoded(tmp_path / "square.mp4", [quarters()]), tmp_path / "wide.mkv", "-aspect 2")
    assert_like(seen(path), quarters((192, 96)))


def test_an_odd_size_is_kept(tmp_path, seen):
    odd = quarters((162, 122))[:-1, :-1]
    assert_like(seen(encoded(tmp_path / "odd.webm", [odd], "-c:v libvpx-vp9 -lossless 1 -pix_fmt yuv420p")), odd)


@pytest.mark.parametrize(
    ("matrix", "span", "layout", "codec"),
    [
        ("bt709", "pc", "yuv444p", LOSSLESS),
        ("bt709", "tv", "yuv420p10le", LOSSLESS),
        ("bt470bg", "pc", "yuv422p", LOSSLESS),
        ("bt709", "pc", "yuv420p12le", "-c:v ffv1"),  # Only the container has the tags.
    ],
)
def test_colours_follow_their_tags(tmp_path, seen, matrix, span, layout, codec):
    converted = f"-vf scale=out_color_matrix={matrix.removesuffix('bg')}:out_range={span},format={layout}"
    options = f"{converted} -colorspace {matrix} -color_range {span} {codec}"
    assert_like(seen(encoded(tmp_path / "tagged.mkv", [quarters()], options)), quarters())


@pytest.mark.parametrize("transfer", ["smpte2084", "arib-std-b67"])
def test_hdr_looks_like_the_ordinary_picture_that_it_was_made_from(tmp_path, seen, transfer):
    """Made by zimg, with white at 203 nits. Only highlights may be dimmed."""
    ordinary = (quarters() * 0.8).astype(np.uint8)
    source = "tin=bt709:pin=bt709:min=gbr:rin=pc"
    converted = f"-vf format=gbrp,zscale={source}:t={transfer}:p=bt2020:m=bt2020nc:r=tv:npl=203,format=yuv420p10le"
    tags = f"-color_trc {transfer} -color_primaries bt2020 -colorspace bt2020nc"
    assert_like(seen(encoded(tmp_path / "hdr.mp4", [ordinary], f"{converted} {tags} {LOSSLESS}")), ordinary, 8)


def test_motion_in_interlaced_video_is_not_combed_and_still_detail_stays(tmp_path, seen):
    frame = np.full((96, 128, 3), 30, np.uint8)
    frame[10:50:2, 20:40] = frame[11:50:2, 60:80] = frame[71] = 230
    rgb = seen(encoded(tmp_path / "tv.mp4", [frame] * 2, f"{H264} -crf 5 -flags +ildct -vf setfield=tff"))
    assert rgb[12:48, 22:38].min() > 200
    assert rgb[12:48, 62:78].max() < 60
    assert rgb[71].min() > 200


def test_black_and_white_both_show_on_a_transparent_ground(tmp_path, seen):
    rgba = np.zeros((96, 128, 4), np.uint8)
    rgba[:48, :64], rgba[:48, 64:], rgba[48:, :64] = (0, 0, 0, 255), (255, 255, 255, 255), (255, 0, 0, 0)
    greys = corners(seen(encoded(tmp_path / "logo.mov", [rgba], "-c:v qtrle")))
    assert np.abs(greys - np.array([[0, 255], [128, 128]])[..., None]).max() <= 3


@pytest.mark.parametrize(
    ("name", "orientation"), [*(("photo.jpg", number) for number in range(1, 9)), ("a.png", 6), ("a.webp", 8)]
)
def test_a_still_follows_its_exif_orientation(tmp_path, eyes, name, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    Image.fromarray(quarters()).save(path := tmp_path / name, exif=exif, icc_profile=profile, quality=98)
    with Image.open(path) as image:
        assert_like(pixels(eyes.frame(session=import_video(path))), np.asarray(ImageOps.exif_transpose(image)))
    assert eyes.replay().jpeg


@pytest.mark.parametrize(
    ("name", "mode", "size"),
    [
        *(("a.png", mode, SIZE) for mode in "PL1"),
        *(("a.bmp", "RGB", SIZE), ("a.jpg", "CMYK", SIZE), ("a.tiff", "RGB", SIZE)),
        *(("a.png", "RGB", (1, 1)), ("a.jpg", "L", (3, 200))),
    ],
)
def test_stills_of_every_depth(tmp_path, eyes, name, mode, size):
    image = Image.fromarray(quarters()).resize(size).convert(mode, dither=Image.Dither.NONE)
    image.save(path := tmp_path / name, **({"quality": 98} if name.endswith("jpg") else {}))
    assert_like(pixels(eyes.frame(session=import_video(path))), np.asarray(image.convert("RGB")), 4)


def test_a_crop_of_a_hidpi_recording_has_the_source_pixels(tmp_path, eyes):
    screen = np.full((1912, 2940, 3), 255, np.uint8)
    screen[1000:1060, 2000:2200:2] = 0
    import_video(encoded(tmp_path / "retina.mp4", [screen], f"{LOSSLESS} -pix_fmt yuv420p"))
    whole = eyes.frame()
    rows, columns = np.nonzero(pixels(whole)[..., 1] < 200)
    box = [columns.min() + 2, rows.min() + 2, columns.max() - 2, rows.max() - 2]
    row = pixels(eyes.crop(ref=whole.look_id, box=[int(edge) for edge in box]))[20, :, 1].astype(int)
    assert len(row) > 170
    assert np.abs(np.diff(row)).min() > 200
