"""Boxes as other tools save them, made into a minimum and a maximum corner."""

from __future__ import annotations

import io
import re
import zipfile
import zlib
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from spatial_evals.errors import InputError
from spatial_evals.files.reading import read_bytes
from spatial_evals.files.rows import Row
from spatial_evals.records import Item
from spatial_evals.runs.formats.advice import FixableInputError
from spatial_evals.scorers.boxes.geometry import BOX_FORMAT, MAX_COORDINATE, Box, as_number

CORNERS, CENTER_SIZE = "corners", "center-size"

_NAMED_PAIRS = {
    ("center", "size"): CENTER_SIZE,
    ("centre", "size"): CENTER_SIZE,
    ("center", "extent"): CENTER_SIZE,
    ("center", "dimensions"): CENTER_SIZE,
    ("min", "max"): CORNERS,
}
_NUMBER = r"[-+]?(?:\d{1,20}(?:\.\d{0,30})?|\.\d{1,30})(?:[eE][-+]?\d{1,3})?"
_GAP = r"[,\s]{1,20}"
_THREE = _GAP.join([f"({_NUMBER})"] * 3)
_SIX_IN_TEXT = re.compile(
    rf"[\[(]\s{{0,20}}(?:{_THREE}{_GAP}{_THREE}|\[{_THREE}\]{_GAP}\[{_THREE}\])\s{{0,20}}[\])]"
    rf"|\A\s{{0,20}}{_THREE}{_GAP}{_THREE}\s{{0,20}}\Z"
)


class AmbiguousError(ValueError):
    """Six numbers, and no word on what they are."""


def ambiguous(row: Row, item: Item) -> FixableInputError:
    return FixableInputError(
        f"{row.path}, {row.place}: the prediction for {item.id} has a box of six numbers, which is "
        "ambiguous: they may be two corners, or a centre and a size.",
        [{"box_format": CORNERS}, {"box_format": CENTER_SIZE}],
        f"A box saved as {BOX_FORMAT} needs no flag.",
        "Say which with {}.",
    )


def numbers_of(value: Any, count: int) -> list[float] | None:
    """The value's numbers, if it is a list of that many."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if not isinstance(value, list | tuple) or len(value) != count:
        return None
    try:
        return [float(as_number(part)) for part in value]
    except (ValueError, OverflowError):
        return None


def as_corners(value: Any, box_format: str | None) -> Any:
    """Two corners for eight, for six numbers or for a named centre and size. Any other value is kept."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, Mapping):
        for (first, second), meaning in _NAMED_PAIRS.items():
            if (one := numbers_of(value.get(first), 3)) and (two := numbers_of(value.get(second), 3)):
                return _corners(one + two, meaning)
        return value
    if six := numbers_of(value, 6):
        if box_format is None:
            raise AmbiguousError
        return _corners(six, box_format)
    if not isinstance(value, list | tuple) or not (len(value) == 8 or box_format == CENTER_SIZE):
        return value
    points = [point for part in value if (point := numbers_of(part, 3))]
    if len(points) == len(value) == 2:
        return _corners(points[0] + points[1], CENTER_SIZE)
    if len(points) == len(value) == 8 and all(number == number for point in points for number in point):
        # A turned box gives the upright one around it, as in ScanRefer's own scorer.
        return [list(map(min, *points)), list(map(max, *points))]
    return value


def detections_as_corners(value: Any, box_format: str | None) -> Any:
    """The same for a scene's detections: records with a ``box``, or a column of ``boxes``."""
    if isinstance(value, Mapping) and _are_other(value.get("boxes"), box_format):
        return {**value, "boxes": [as_corners(box, box_format) for box in value["boxes"]]}
    is_listed = isinstance(value, list) and all(isinstance(part, dict) and "box" in part for part in value)
    if is_listed and _are_other([part["box"] for part in value], box_format):
        return [part | {"box": as_corners(part["box"], box_format)} for part in value]
    return value


def _are_other(boxes: Any, box_format: str | None) -> bool:
    """Whether these are boxes that may not be two corners yet."""
    if not isinstance(boxes, list | tuple) and not getattr(boxes, "ndim", 0):
        return False
    return bool(box_format) or not all(type(box) is list and len(box) == 2 for box in boxes)


def is_six(reply: str) -> bool:
    """Whether the reply is six numbers in a row and nothing else."""
    return reply.count("[") < 2 and bool(_SIX_IN_TEXT.fullmatch(reply.strip()))


def in_text(reply: str, box_format: str) -> str:
    """The reply with each list of six numbers written as two corners."""

    def restated(found: re.Match[str]) -> str:
        return str(_corners([float(number) for number in found.groups() if number], box_format))

    return _SIX_IN_TEXT.sub(restated, reply)


def _corners(six: list[float], box_format: str) -> list[list[float]]:
    if box_format == CORNERS:
        return [six[:3], six[3:]]
    return [[c + sign * s / 2 for c, s in zip(six[:3], six[3:], strict=True)] for sign in (-1, 1)]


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
