"""Boxes as other tools save them, made into a minimum and a maximum corner."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from spatial_evals.files.rows import Row
from spatial_evals.predictions.advice import MendableError
from spatial_evals.records import Item
from spatial_evals.scorers.boxes.geometry import BOX_FORMAT, as_number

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


def ambiguous(row: Row, item: Item) -> MendableError:
    return MendableError(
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
