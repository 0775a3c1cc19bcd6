"""Reading stills, their pages and their animations with Pillow, which knows them better than FFmpeg does.

Each picture is stored as a viewer shows it, as one PNG or JPEG packet, so nothing after this knows of their formats.
"""

import io
import re
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from typing import TYPE_CHECKING

from oriel.base.errors import OrielError
from oriel.base.geometry import MAX_SIDE, MAX_STILL_AREA, Size
from oriel.ingest.original import Original, counted, refusal
from oriel.store.codec import Codec
from oriel.store.packets import CUT_SHORT, KEY, NO_STAMP, PacketFile, Record

if TYPE_CHECKING:
    from PIL.Image import Image

PAGE_TICK, ANIMATION_TICK = (1, 1), (1, 1000)
HEAD_BYTES = 1 << 26
JPEG_QUALITY = 97  # Far finer than any answer's.
LONGEST_JPEG_SIDE = 65_500
SHORTEST_DELAY_MS, USUAL_DELAY_MS = 11, 100  # Browsers take a shorter delay to mean the usual one.

_SIGNATURES = {  # Only these are given to Pillow, which would hand some others to outside programs.
    "JPEG": rb"\xff\xd8\xff",
    "PNG": rb"\x89PNG",
    "GIF": rb"GIF8",
    "WEBP": rb"RIFF....WEBP",
    "AVIF": rb"....ftyp(avi[fs]|mif1.{4,20}avif)",
    "HEIF": rb"....ftyp(hei[cxms]|mif1)",
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    "BMP": rb"BM",
    "ICO": rb"\0\0\x01\0",
    "JPEG2000": rb"\0\0\0\x0cjP  ",
    "PSD": rb"8BPS",
}
_DOCUMENTS = (b"%PDF", b"PK\3\4", b"\xd0\xcf\x11\xe0")  # FFmpeg would pass the JPEGs in one off as all of it.
_LOSSY = ("JPEG", "MPO", "HEIF", "AVIF")
_ANIMATED = ("GIF", "PNG", "WEBP", "AVIF")
_NEXT_PICTURE = re.compile(rb"\xff\xd9\0*(?=\xff\xd8\xff)|IEND\xaeB`\x82(?=\x89PNG)")
_CLIP = re.compile(rb"ftyp(?<=\0\0\0.ftyp)(?:mp4[12]|iso[m2-6]|qt  )", re.DOTALL)
_GAIN_MAP = re.compile(rb"hdr-gain-map|HDRGainMap|hdrgainmap|iso:ts:21496|\0\0tmap")
_CODING = {"AVIF": rb"colrnclx\0(.)\0(.)", "HEIF": rb"colrnclx\0(.)\0(.)", "PNG": rb"\0\0\0\x04cICP(.)(.)"}
_SUBFILE_TYPE, _REDUCED, _MP_ENTRIES = 254, 1, 0xB002
_BROKEN = (OSError, ValueError, SyntaxError, EOFError, RuntimeError, TypeError, LookupError, struct.error)
"""What Pillow's readers raise for a damaged file."""


def open_still(original: Original) -> "Still | None":
    """None for a file that is FFmpeg's to read, or to refuse."""
    start = original.bytes_at(0, 40)
    name = next((name for name, signature in _SIGNATURES.items() if re.match(signature, start, re.DOTALL)), None)
    if not name and original.path.suffix.lower() == ".tga":  # It has no signature.
        name = "TGA"
    if name:
        with _quietly(original), suppress(*_BROKEN):
            image, head = _open(original, name), original.bytes_at(0, HEAD_BYTES)
            return None if _suits_ffmpeg(image, head) else Still(original, image, head)
    if start.startswith(_DOCUMENTS):
        raise refusal(original.path, "is a document or an archive. Give its pages or pictures as PNG or JPEG")
    if name in ("HEIF", "WEBP"):
        raise refusal(original.path, "is a picture that is damaged or cut off. Give a complete copy")
    return None


def pages_note(packets: PacketFile) -> str | None:
    pages = len(packets.table)
    if packets.codec.still and tuple(packets.header.tick) == PAGE_TICK and pages > 1:
        return f"{pages} pages, at=0 to at={pages - 1}"
    return None


class Still:
    """Stands for the track of a picture file: one picture, pages a second apart, or an animation."""

    def __init__(self, original: Original, image: "Image", head: bytes) -> None:
        self._original, self._image = original, image
        self._moving = image.format in _ANIMATED and getattr(image, "n_frames", 1) > 1
        self.left_out = _extras_in(image, head)
        self._numbers = self._pictures()
        found = re.search(_CODING.get(image.format or "", b"(?!)"), head[: 1 << 16], re.DOTALL)
        self._coding = (ord(found[1]), ord(found[2])) if found else None
        self.tick = PAGE_TICK if len(self._numbers) > 1 and not self._moving else ANIMATION_TICK
        self._as_jpeg = (image.format in _LOSSY or self._moving) and max(image.size) <= LONGEST_JPEG_SIDE
        self.codec = Codec("mjpeg" if self._as_jpeg else "png", still=not self._moving)

    def records(self) -> Iterator[Record]:
        stamp = 0
        for done, number in enumerate(self._numbers):
            with _quietly(self._original):
                data = self._packet(number)
            if data is None:
                if not done:
                    raise refusal(self._original.path, "has no picture that can be decoded. Check that it opens")
                yield Record(NO_STAMP, 0, CUT_SHORT, {}, memoryview(b""))
                return
            duration = self._delay_ms() if self._moving else 1
            yield Record(stamp, duration, KEY, {}, data)
            stamp += duration

    def _pictures(self) -> list[int]:
        """The numbers of those that are shown. Others are layers, previews or maps."""
        image = self._image
        if self._moving:
            return list(range(image.info.get("default_image", 0), getattr(image, "n_frames", 1)))
        if image.format != "TIFF":
            return [image.tell()]
        pages = []
        try:
            for number in count():
                image.seek(number)
                if not _is_preview(image):
                    pages.append(number)
        except EOFError:
            pass
        except _BROKEN:
            self._leave_out("its damaged or missing last pages")
        return pages or [0]

    def _packet(self, number: int) -> memoryview | None:
        from oriel.ingest.colours import as_shown

        try:
            self._image.seek(number)
            self._check_size()
            self._load()
            shown, understood = as_shown(self._image, self._coding, moving=self._moving)
        except _BROKEN:
            return None
        if not understood:
            self._leave_out("its unreadable colour profile")
        packet = io.BytesIO()
        if self._as_jpeg:
            shown.save(packet, "JPEG", quality=JPEG_QUALITY, subsampling="4:4:4", comment=None)
        else:
            shown.save(packet, "PNG", compress_level=1, icc_profile=None, transparency=None)
        return packet.getbuffer()

    def _load(self) -> None:
        """A single picture that breaks off is kept as far as it goes."""
        from PIL import Image, ImageFile

        image = self._image
        try:
            image.load()
        except OSError:
            if image.format in ("JPEG", "MPO"):  # A progressive one gives nothing until it meets its end marker.
                ended = io.BytesIO(self._original.bytes_at(0, HEAD_BYTES) + b"\xff\xd9")
                self._image = Image.open(ended, formats=["JPEG"])
            elif image.format in ("PNG", "GIF", "BMP") and not self._moving:
                assert isinstance(image, ImageFile.ImageFile)
                image.tile = []
            else:
                raise
            if not self._image.getbbox():
                raise
            self._leave_out("the damaged or missing end of the picture")

    def _check_size(self) -> None:
        try:
            Size(*self._image.size).checked(still=not self._moving)
        except OrielError as error:
            raise refusal(self._original.path, f"is too large. {str(error).rstrip('.')}") from None

    def _delay_ms(self) -> int:
        delay = round(self._image.info.get("duration", 0))
        return int(delay) if delay >= (1 if self._image.format == "AVIF" else SHORTEST_DELAY_MS) else USUAL_DELAY_MS

    def _leave_out(self, what: str) -> None:
        if what not in self.left_out:
            self.left_out.append(what)


def _open(original: Original, name: str) -> "Image":
    from PIL import Image

    original.file.seek(0)
    if name == "HEIF":
        from pillow_heif import HeifImageFile

        return HeifImageFile(original.file)  # type: ignore[no-untyped-call]
    return Image.open(original.file, formats=[name])


@contextmanager
def _quietly(original: Original) -> Iterator[None]:
    """Pillow warns of odd metadata, and of sizes that Oriel takes."""
    from PIL import Image

    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except Image.DecompressionBombError:
        limit = f"{MAX_STILL_AREA // 10**6} megapixels"
        raise refusal(original.path, f"is far larger than the {limit} that a still may have. Scale it down") from None


def _suits_ffmpeg(image: "Image", head: bytes) -> bool:
    """FFmpeg keeps an animated GIF or PNG at its own size, though it knows no profile. A camera's stream is JPEGs."""
    from PIL import Image

    if image.format == "BMP" and image.mode == "RGB" and head[28] == 32:  # Pillow takes its alpha for padding.
        return max(image.size) <= MAX_SIDE
    if image.format in ("GIF", "PNG") and getattr(image, "is_animated", False):
        return "icc_profile" not in image.info
    if image.format in ("JPEG", "PNG") and "mp" not in image.info and (found := _NEXT_PICTURE.search(head)):
        with suppress(*_BROKEN):
            return Image.open(io.BytesIO(head[found.end() :]), formats=[image.format]).size == image.size
    return False


def _is_preview(image: "Image") -> bool:
    return image.format == "TIFF" and bool(image.getexif().get(_SUBFILE_TYPE, 0) & _REDUCED)


def _extras_in(image: "Image", head: bytes) -> list[str]:
    """What a camera stores beside the photo."""
    if _is_preview(image):
        return ["all but its preview"]
    if image.format not in _LOSSY:
        return []
    extras = ["its HDR gain map"] if _GAIN_MAP.search(head) else []
    entries = getattr(image, "mpinfo", {}).get(_MP_ENTRIES, [])[1:]
    others = sum("Thumbnail" not in entry["Attribute"]["MPType"] for entry in entries) - len(extras)
    if image.format == "HEIF":
        others = getattr(image, "n_frames", 1) - 1
    if others > 0:
        extras.append(counted(others, "further picture"))
    if image.info.get("depth_images"):
        extras.append("its depth map")
    if _CLIP.search(head, 8):
        extras.append("its motion clip")
    return extras
