"""Scaling a photo or a screenshot to what a model takes. What comes out is upright, and has none of its metadata."""

import io
import warnings
from typing import TYPE_CHECKING, NamedTuple

from tabwire.errors import TooLarge
from tabwire.files.formats import parsing
from tabwire.limits import MIB
from tabwire.messages import phrase

if TYPE_CHECKING:
    from PIL.Image import Image

EXTENSIONS = ("png", "jpg", "jpeg", "jfif", "webp", "gif", "bmp", "tif", "tiff", "avif")
PIXELS = 110_000_000
"""A little more than a phone's largest photo."""
SECONDS, MEMORY_BYTES = 20, 1536 * MIB
"""For the worker job. A small file may hold all of `PIXELS`."""

_FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF", "AVIF")
"""Pillow has many more decoders, and one of them runs Ghostscript."""
_LARGEST_COPY = MIB
"""So that all the images of one message fit in a request."""


class Scaled(NamedTuple):
    media_type: str
    data: bytes
    pixels: int
    """Its longest side."""


def scale(name: str, data: bytes, *sides: int) -> list[Scaled]:
    """A copy for each of these longest sides, largest first. Nothing is enlarged. An animation gives one frame."""
    from PIL import Image, ImageOps

    Image.MAX_IMAGE_PIXELS = PIXELS
    with parsing(name, "an image"), warnings.catch_warnings():
        warnings.simplefilter("error", Image.DecompressionBombWarning)
        try:
            opened = Image.open(io.BytesIO(data), formats=_FORMATS)
        except (Image.DecompressionBombWarning, Image.DecompressionBombError):
            raise TooLarge(phrase("attachment.too_many_pixels", name=name, most=PIXELS)) from None
        is_photo, ratio = opened.format in ("JPEG", "MPO"), sides[0] / max(opened.size)
        # A JPEG can be decoded at a fraction of its size, in a fraction of the time.
        opened.draft(None, (int(opened.width * ratio) + 1, int(opened.height * ratio) + 1))
        ImageOps.exif_transpose(opened, in_place=True)
        image, copies = _in_colour(opened), []
        for side in sides:
            image.thumbnail((side, side), Image.Resampling.LANCZOS)
            copies.append(_encoded(_opaque(image), is_photo=is_photo))
        return copies


def _in_colour(image: "Image") -> "Image":
    if image.mode.startswith("I;16"):  # Converting would clip all but the darkest greys to white.
        image = image.convert("I").point(lambda grey: grey / 256)
    mode = "RGBA" if image.has_transparency_data else "RGB"
    return image if image.mode == mode else image.convert(mode)


def _opaque(image: "Image") -> "Image":
    """On white, since a provider may put dark text with no background on black."""
    from PIL import Image

    flat = Image.new("RGB", image.size, "white")
    flat.paste(image, mask=image if image.mode == "RGBA" else None)
    return flat


def _encoded(image: "Image", *, is_photo: bool) -> Scaled:
    """PNG keeps a screenshot's small text sharp."""
    if not is_photo:
        image.save(png := io.BytesIO(), "PNG", compress_level=3)
        if png.tell() <= _LARGEST_COPY:
            return Scaled("image/png", png.getvalue(), max(image.size))
    for quality in (85, 65):
        image.save(jpeg := io.BytesIO(), "JPEG", quality=quality)
        if jpeg.tell() <= _LARGEST_COPY:
            return Scaled("image/jpeg", jpeg.getvalue(), max(image.size))
    return _encoded(image.reduce(2), is_photo=True)
