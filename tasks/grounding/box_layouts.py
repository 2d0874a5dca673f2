"""Boxes as other tools and the ground truth's archives hold them, made into two corners."""

from __future__ import annotations

import io
import re
import zipfile
import zlib
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from spatial_evals.errors import InputError, OptionError
from spatial_evals.files.reading import read_bytes
from spatial_evals.scorers.boxes.geometry import (
    CENTER_SIZE,
    CORNERS,
    MAX_COORDINATE,
    Box,
    as_box,
    as_number,
    corners_of,
)

_NAMED_PAIRS = {
    ("center", "size"): CENTER_SIZE,
    ("centre", "size"): CENTER_SIZE,
    ("center", "extent"): CENTER_SIZE,
    ("center", "dimensions"): CENTER_SIZE,
    ("min", "max"): CORNERS,
}
SIX_NUMBERS = re.compile(r"(?:[-+.\de]{1,60}[,\s]{1,20}){5}[-+.\de]{1,60}", re.I)
AMBIGUOUS = "has a box of six numbers, which is ambiguous: they may be two corners, or a centre and a size."
SAY_WHICH = "Say which with the option box_format: --box-format corners or --box-format center-size."


class AmbiguousError(ValueError):
    """Six numbers, and no word on what they are."""

    def in_reply(self, item_id: str, content: Any) -> InputError | OptionError:
        """Text may be a model's slip, and count as wrong. A program's values are all alike, so never."""
        kind = InputError if isinstance(content, str) else OptionError
        return kind(f"The prediction for {item_id} {AMBIGUOUS} {SAY_WHICH}")


class NoVolumeError(ValueError):
    """A box of no size in another tool's layout, which is its way to say that it found nothing."""


def numbers_of(value: Any, count: int) -> list[float] | None:
    """The value's numbers, if it is a list of that many."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if not isinstance(value, list | tuple) or len(value) != count:
        return None
    try:
        return [float(as_number(part)) for part in value]
    except (ValueError, OverflowError):
        return None


def box_in(value: Any, box_format: str | None, from_text: bool = False) -> Box:
    """The checked box in any layout. Raises ValueError with what is wrong, worded to follow "the box"."""
    if box_format != CENTER_SIZE:
        try:
            return as_box(value)
        except ValueError:
            pass
    value = value.tolist() if hasattr(value, "tolist") else value
    corners = _from_six(value, box_format) or (None if from_text else _from_layout(value))
    try:
        return as_box(corners or value)
    except ValueError as error:
        raise (NoVolumeError(error) if corners and "is flat" in str(error) else error) from None


def _from_six(value: Any, box_format: str | None) -> Any:
    """Six numbers in a row have no meaning of their own. In two rows they are corners, unless told."""
    if six := numbers_of(value, 6):
        if box_format is None:
            raise AmbiguousError
        return corners_of(six, box_format)
    rows = _points(value, 2) if box_format == CENTER_SIZE else None
    return rows and corners_of(rows[0] + rows[1], CENTER_SIZE)


def _from_layout(value: Any) -> Any:
    if isinstance(value, Mapping):
        for (first, second), meaning in _NAMED_PAIRS.items():
            if (one := numbers_of(value.get(first), 3)) and (two := numbers_of(value.get(second), 3)):
                return corners_of(one + two, meaning)
    elif (points := _points(value, 8)) and all(number == number for point in points for number in point):
        # A turned box gives the upright one around it, as in ScanRefer's own scorer.
        return [list(map(min, *points)), list(map(max, *points))]
    return None


def _points(value: Any, count: int) -> list[list[float]] | None:
    if not isinstance(value, list | tuple) or len(value) != count:
        return None
    points = [point for part in value if (point := numbers_of(part, 3))]
    return points if len(points) == count else None


# NPZ archives of ground-truth boxes: two corners, shape (2, 3), under `{scene_id}_{object_id}`.

MAX_ENTRY_BYTES = 4096  # a box with its header takes under 200
_KEY = re.compile(r"(.+)_(\d{1,9})\.npy")


def read_box_archive(path: Path, scene_ids: Collection[str]) -> dict[str, dict[int, Box]]:
    """The boxes of those of these scenes that the archive has, by scene and object id."""
    scenes: dict[str, dict[int, Box]] = {}
    try:
        with zipfile.ZipFile(io.BytesIO(read_bytes(path))) as archive:
            for entry in archive.infolist():
                key = _KEY.fullmatch(entry.filename)
                if key and key[1] in scene_ids:
                    with archive.open(entry) as file:
                        box = _box(file.read(MAX_ENTRY_BYTES), f"{path}, key {key[1]}_{key[2]}")
                    scenes.setdefault(key[1], {})[int(key[2])] = box
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(f"{path} is not a readable NPZ archive ({error}). Get it again.") from None
    return scenes


def _box(content: bytes, where: str) -> Box:
    try:
        corners = np.lib.format.read_array(io.BytesIO(content), allow_pickle=False)
    except Exception:  # NumPy's parser lets several kinds through
        corners = np.empty(0)
    if corners.shape != (2, 3) or corners.dtype.kind not in "fiu":
        raise InputError(f"{where}: expected a (2, 3) array of numbers. Get the file again.")
    low, high = corners.tolist()
    # A flat box may stand: the published files are not the user's to mend, and it only cannot be hit.
    if not all(-MAX_COORDINATE < start <= end < MAX_COORDINATE for start, end in zip(low, high, strict=True)):
        raise InputError(
            f"{where}: {[low, high]} is not a minimum corner and then a maximum corner of finite numbers. "
            "Get the file again."
        )
    return tuple(low), tuple(high)
