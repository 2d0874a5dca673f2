"""A prompt's pictures within the limits that model services set on an image and on a request."""

from __future__ import annotations

import io
import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PIL import Image, ImageOps, UnidentifiedImageError

from spatial_evals.errors import InputError
from spatial_evals.records import Asset
from spatial_evals.scene.formats.identity import file_stamp
from spatial_evals.scene.render.cache import cached_jpeg
from spatial_evals.scene.render.overlay import grid_shape

FIT_VERSION = 1  # raise it whenever the same picture gives other pixels
FIT_FIELD = {"fit": f"v{FIT_VERSION}"}  # for the signature of a run whose pictures may be too large

# Base64 adds a third: under 5 MB for an image, and under 20 MB for a request.
MAX_BYTES, MAX_REQUEST_BYTES = 3_700_000, 14_000_000
MAX_SIDE = 8000
_MANY, _MAX_SIDE_OF_MANY = 20, 2000  # Anthropic's, for a request with more pictures than that


def _limits(count: int) -> tuple[int, int]:
    """The bytes and the longest side of each of a prompt's ``count`` pictures."""
    return min(MAX_BYTES, MAX_REQUEST_BYTES // count), _MAX_SIDE_OF_MANY if count > _MANY else MAX_SIDE


def surely_fits(pixels: tuple[int, int], count: int) -> bool:
    """Whether RGB pictures of this size fit, whatever they show."""
    most, side = _limits(count)
    return max(pixels) <= side and 3.1 * math.prod(pixels) + 50_000 <= most


def frame_side(wanted: int, count: int) -> int:
    """The longest side of each of ``count`` frames in a grid."""
    return min(wanted, MAX_SIDE // grid_shape(count)[0])


def fitted(pictures: Sequence[Asset], count: int = 0) -> tuple[Asset, ...]:
    """Each picture's own file where that fits, and otherwise a JPEG copy, which is shrunk if need be.

    ``count`` is how many the request may come to hold.
    """
    count = max(count, len(pictures))
    return tuple(Asset(one.key, partial(_fitting_file, one, *_limits(count))) for one in pictures)


def _fitting_file(picture: Asset, most: int, side: int) -> Path:
    path = picture.path()
    try:
        with Image.open(path) as image:
            if max(image.size) <= side and path.stat().st_size <= most:
                return path
            key = ["fitted", FIT_VERSION, file_stamp(path), most, side]
            return cached_jpeg(key, partial(_as_jpeg, image, most, side))
    except UnidentifiedImageError:  # a plugin's own format, which its model may know
        return path
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"Cannot read the picture {path}: {error}. Replace it.") from None


def _as_jpeg(image: Image.Image, most: int, side: int) -> bytes:
    image = on_white(image) if image.mode != "RGB" or image.getexif() else image
    scale = min(1.0, side / max(image.size))
    while True:
        size = max(1, round(image.width * scale)), max(1, round(image.height * scale))
        stream = io.BytesIO()
        # Colour is kept at full resolution, for the sake of tags and thin lines.
        image.resize(size, Image.Resampling.LANCZOS).save(stream, "JPEG", quality=90, subsampling=0)
        if stream.tell() <= most or size == (1, 1):
            return stream.getvalue()
        scale *= 0.95 * math.sqrt(most / stream.tell())


def on_white(image: Image.Image) -> Image.Image:
    """Upright and in RGB, with white where it was transparent."""
    upright = (ImageOps.exif_transpose(image) or image).convert("RGBA")
    return Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright).convert("RGB")
