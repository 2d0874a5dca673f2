"""Folders of frames, as ScanNet's readers, its 25k subset, EmbodiedScan and mmdetection3d write them."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from spatial_evals.errors import InputError
from spatial_evals.files.reading import read_text
from spatial_evals.scene.frames.recording import Lens, Recording, opened_picture, read_photo, tracked

_MILLIMETRES = 1000.0
_MAX_TEXT = 1 << 20
_INFO = "_info.txt"
_INTRINSICS = (
    "intrinsic/intrinsic_color.txt",
    "intrinsics_color.txt",
    "intrinsic_color.txt",
    "intrinsic.txt",
    _INFO,
)


class _Layout(NamedTuple):
    """Paths within a scene's folder, with N for the frame's number."""

    color: str  # without its suffix
    suffixes: str
    depth: str
    pose: str
    intrinsics: str


_LAYOUTS = (
    _Layout("color/N", "jpe?g|png|webp", "depth/N.png", "pose/N.txt", _INTRINSICS[0]),
    _Layout("frame-N.color", "jpe?g|png", "frame-N.depth.pgm", "frame-N.pose.txt", _INFO),
    _Layout("N", "jpe?g", "N.png", "N.txt", "intrinsic.txt"),
    _Layout("N", "png|webp", "depth/N.png", "N.txt", "intrinsic.txt"),
)


def names_in(folder: Path) -> list[str]:
    """The folder's entries, or none if there is no such folder."""
    try:
        return os.listdir(folder)  # noqa: PTH208 - thousands of names, and no paths are needed
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        raise InputError(f"Cannot read the folder {folder}: {error.strerror}. Check it.") from None


def _numbered(folder: Path, pattern: str, suffix: str = "") -> list[tuple[str, str]]:
    """The digits and the relative path of each file that fits the pattern."""
    inner, _, name = pattern.rpartition("/")
    rule = re.compile(re.escape(name).replace("N", "([0-9]{1,18})") + suffix, re.IGNORECASE)
    matches = filter(None, map(rule.fullmatch, names_in(folder / inner)))
    return [(match[1], f"{inner}/{match[0]}" if inner else match[0]) for match in matches]


class FrameFolder(Recording):
    """One scene's folder of numbered photographs, with or without cameras and depth."""

    kind = "folder"

    def __init__(self, path: Path, layout: _Layout, photos: Sequence[tuple[str, str]]):
        super().__init__(path)
        self._layout = layout
        self._photos = sorted(photos, key=lambda photo: (int(photo[0]), photo))

    @classmethod
    def find(cls, path: Path) -> FrameFolder | None:
        """The frames in this folder, if it has any."""
        for layout in _LAYOUTS:
            if photos := _numbered(path, layout.color, rf"\.(?:{layout.suffixes})"):
                return cls(path, layout, photos)
        return None

    @cached_property
    def numbers(self) -> Sequence[int]:
        numbers = [int(digits) for digits, _ in self._photos]
        for position in np.flatnonzero(np.diff(numbers) == 0)[:1]:
            (_, first), (_, second) = self._photos[position : position + 2]
            raise InputError(f"{self.path} has one frame twice, as {first} and {second}. Keep one.")
        last_pose = max((int(digits) for digits, _ in _numbered(self.path, self._layout.pose)), default=0)
        if last_pose - numbers[-1] > max(np.diff(numbers), default=0):
            raise InputError(
                f"{self.path} has photographs up to frame {numbers[-1]}, but poses up to {last_pose}, so "
                "part of the room would not be shown. Extract the frames again, or delete the later poses."
            )
        return numbers

    def _beside(self, position: int, pattern: str) -> Path:
        return self.path / pattern.replace("N", self._photos[position][0])

    @cached_property
    def _intrinsics(self) -> Path:
        paths = [self.path / name for name in (self._layout.intrinsics, *_INTRINSICS)]
        return next(filter(Path.is_file, paths), paths[0])

    def files(self, position: int, with_camera: bool = False) -> list[Path]:
        photo = self.path / self._photos[position][1]
        if not with_camera:
            return [photo]
        depth = [self._beside(position, self._layout.depth)] if self.has_depth else []
        return [photo, self._intrinsics, self._beside(position, self._layout.pose), *depth]

    def identity(self) -> str:
        ends = (self.files(position)[0].stat().st_size for position in (0, -1))
        return repr([[int(digits) for digits, _ in self._photos], *ends])

    def photo(self, position: int, size: int, among: Sequence[int] = ()) -> Image.Image:
        (path,) = self.files(position)
        return read_photo(path, size, path)

    @cached_property
    def _info(self) -> dict[str, str]:
        if self._intrinsics.name != _INFO:
            return {}
        lines = (line.partition("=") for line in read_text(self._intrinsics, _MAX_TEXT).splitlines())
        return {key.strip(): value for key, _, value in lines}

    def lens(self) -> Lens:
        path, (first,) = self._intrinsics, self.files(0)
        if path.name == _INFO:
            key = "m_calibrationColorIntrinsic"
            values = _numbers(self._info.get(key, ""), (16,), f"{path}: {key}")
        else:
            values = _numbers(read_text(path, _MAX_TEXT), (9, 16), path)
        with opened_picture(first, first) as photo:
            size = photo.size
        return Lens.of(values.reshape(-1, 3 if len(values) == 9 else 4), size, path)

    def pose(self, position: int) -> np.ndarray | None:
        path = self._beside(position, self._layout.pose)
        if not path.is_file():
            return None
        return tracked(_numbers(read_text(path, _MAX_TEXT), (16,), path).reshape(4, 4))

    @cached_property
    def has_depth(self) -> bool:
        return bool(_numbered(self.path, self._layout.depth))

    def depth(self, position: int) -> np.ndarray:
        path, units = self._beside(position, self._layout.depth), _MILLIMETRES
        if "m_depthShift" in self._info:
            (units,) = _numbers(self._info["m_depthShift"], (1,), f"{self._intrinsics}: m_depthShift")
            if not 1 <= units <= 1e6:
                raise InputError(f"{self._intrinsics}: m_depthShift must be units a metre, such as 1000.")
        with opened_picture(path, path) as image:
            if not image.mode.startswith("I"):
                raise ValueError("depth must be a 16-bit grey picture")
            return np.asarray(image, np.float32) / np.float32(units)


def _numbers(text: str, counts: Sequence[int], where: object) -> np.ndarray:
    # Windows builds of ScanNet's reader write lost tracking as -1.#INF.
    words = re.findall(r"[^\s,;]+", re.sub(r"1\.#[A-Z]+0*", "nan", text))
    try:
        if len(words) in counts:
            return np.array(words, float)
    except ValueError:
        pass
    expected = " or ".join(map(str, counts))
    raise InputError(
        f"{where} must hold {expected} numbers, but has {' '.join(text.split())[:60]!r}. Extract it again."
    )
