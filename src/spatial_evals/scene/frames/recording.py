"""What every form of a scan's photographs offers.

A pose takes the camera (x right, y down, z forward) to the raw scan's frame, in metres. A frame's *position*
counts the frames that are held, from 0; its *number* is the one that its file or the stream gives it.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, ClassVar, NamedTuple

import numpy as np
from PIL import Image, ImageOps

from spatial_evals.errors import InputError, MissingDataError

MAX_SIDE = 8192  # of a photograph or depth map, in pixels
MAX_FRAMES = 200_000  # of one scan

_FORMATS = ("JPEG", "PNG", "WEBP", "PPM")
_SCANNET_SIZES = ((1296, 968), (640, 480))


class Lens(NamedTuple):
    """Intrinsics as shares of the picture's width and height, so that they hold for colour and depth."""

    fx: float
    fy: float
    cx: float
    cy: float

    @classmethod
    def of(cls, matrix: np.ndarray, size: tuple[int, int], where: object) -> Lens:
        """From a matrix in pixels. Exporters shrink ScanNet's pictures and leave the matrix as it was."""
        fx, fy, cx, cy = (float(matrix[cell]) for cell in ((0, 0), (1, 1), (0, 2), (1, 2)))
        for width, height in (size, *_SCANNET_SIZES):
            centred = abs(cx / width - 0.5) < 0.04 and abs(cy / height - 0.5) < 0.04
            same_shape = abs(width / height * size[1] / size[0] - 1) < 0.02
            if centred and same_shape and all(0.1 < focal / width < 10 for focal in (fx, fy)):
                return cls(fx / width, fy / height, cx / width, cy / height)
        raise InputError(
            f"{where}: the colour intrinsics (fx {fx:g}, fy {fy:g}, cx {cx:g}, cy {cy:g}) do not fit "
            f"pictures of {size[0]} x {size[1]}, so marks cannot be placed. Use uncropped frames with their "
            "own intrinsics, or set marks=false."
        )


class Recording(ABC):
    """One scan's frames. Nothing is read until it is asked for."""

    kind: ClassVar[str]  # for the signature

    def __init__(self, path: Path):
        self.path = path

    @property
    @abstractmethod
    def numbers(self) -> Sequence[int]:
        """Each frame's number, in order."""

    @abstractmethod
    def photo(self, position: int, size: int, among: Sequence[int] = ()) -> Image.Image:
        """A frame with no side longer than ``size``. ``among`` are all the positions that will be read."""

    def check(self) -> None:
        """Raise if the recording is cut short or otherwise broken. No picture is decoded."""
        _ = self.numbers

    def files(self, position: int, with_camera: bool = False) -> list[Path]:
        """The files that hold this frame and, if asked, its pose, intrinsics and depth."""
        return [self.path]

    def identity(self) -> str:
        """Cheap text that tells this recording from others, and is the same on every machine."""
        return str(self.path.stat().st_size)

    @property
    def has_depth(self) -> bool:
        """Whether ``depth`` can be read."""
        return False

    def lens(self) -> Lens:
        """The colour camera."""
        raise self._no_cameras()

    def pose(self, position: int) -> np.ndarray | None:
        """A 4 x 4 matrix, or None where tracking was lost."""
        raise self._no_cameras()

    def depth(self, position: int) -> np.ndarray:
        """Metres along the line of sight, indexed [y, x]; 0 where there is no reading."""
        raise self._no_cameras()

    def _no_cameras(self) -> MissingDataError:
        return MissingDataError(
            f"marks needs each frame's camera, and {self.path} has none. "
            "Use the scan's .sens file or a folder extracted with poses, or set marks=false."
        )


def tracked(matrix: np.ndarray) -> np.ndarray | None:
    """The pose if it is a rigid motion. Lost tracking is stored as -inf."""
    if not np.isfinite(matrix).all():
        return None
    pose = matrix.astype(float)
    turn = pose[:3, :3]
    is_rigid = np.abs(pose).max() < 1e4 and np.allclose(turn @ turn.T, np.eye(3), atol=0.02)
    return pose if is_rigid and np.linalg.det(turn) > 0 and np.allclose(pose[3], (0, 0, 0, 1)) else None


@contextmanager
def opened_picture(source: Path | BinaryIO, where: object) -> Iterator[Image.Image]:
    """A picture whose pixels are not yet decoded. Damage that shows within the block is reported."""
    try:
        with Image.open(source, formats=_FORMATS) as image:
            if max(image.size) > MAX_SIDE:
                raise ValueError(f"a side is over the limit of {MAX_SIDE:,} pixels")
            yield image
    except Image.UnidentifiedImageError:
        raise InputError(f"{where} is not a JPEG, PNG or WebP picture. Get it again.") from None
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise InputError(f"Cannot read {where}: {error}. Get it again.") from None


def read_photo(source: Path | BinaryIO, size: int, where: object) -> Image.Image:
    """An upright RGB picture with no side longer than ``size``."""
    with opened_picture(source, where) as image:
        if image.mode.startswith(("I", "F")):
            raise ValueError("it holds depth, not colour")
        image.thumbnail((size, size), Image.Resampling.LANCZOS)
        photo = (ImageOps.exif_transpose(image) or image).convert("RGB")
    photo.info.clear()  # a colour profile would be copied into every cached picture
    return photo
