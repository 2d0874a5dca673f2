"""A caption with what is said of its box.

A reply is a text, or a JSON object with ``caption`` and either ``box`` or ``hit``. A null box means that
the object was not found. ``hit`` is another tool's verdict on a box that it did not keep.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from spatial_evals.files.reading import parse_json
from spatial_evals.files.tables import field_key
from spatial_evals.scorers.boxes.geometry import Box, as_box, as_number, iou, stack
from spatial_evals.scorers.captions.dense import HIT

CAPTIONS = ("caption", "prediction")
BOXES = ("box", "bbox", "pred_box", "pred_bbox")

_MARKED = re.compile(r"sos(?: (.*))? eos", re.DOTALL)
_VERDICTS = {"true": True, "1": True, "1.0": True, "false": False, "0": False, "0.0": False}


def fields_named(fields: Mapping[Any, Any], names: Sequence[str]) -> list[Any]:
    """The values of those fields that have one of these names, however it is spelt."""
    keys = set(map(field_key, names))
    return [value for name, value in fields.items() if field_key(str(name)) in keys]


def caption_in(value: Any) -> str:
    """The text without the marker words, which scoring adds. Raises ValueError for what is no caption."""
    if isinstance(value, Mapping):
        value = next(iter(fields_named(value, CAPTIONS)), value)
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, list | tuple) and len(value) == 1:
        value = value[0]
    if not isinstance(value, str):
        raise ValueError(f"is {str(value)[:60]}, which is not one caption")
    marked = _MARKED.fullmatch(value.strip())
    return marked[1] or "" if marked else value


def place_in(fields: Mapping[Any, Any]) -> dict[str, Any]:
    """A record's checked ``box`` or ``hit``, or nothing. Raises ValueError with what is wrong."""
    if given := fields_named(fields, BOXES):
        boxes = set(map(_box, given))
        if len(boxes) > 1:
            raise ValueError(f"has different boxes under two of the names {', '.join(BOXES)}")
        return {"box": boxes.pop()}
    return {HIT: verdict(fields[HIT])} if HIT in fields else {}


def verdict(value: Any) -> bool:
    if (hit := _VERDICTS.get(str(value).strip().lower())) is None:
        raise ValueError(f"has {str(value)[:40]!r} for a hit, which is neither true nor false")
    return hit


def _box(value: Any) -> Box | None:
    """From two corners or all eight, or from a table's cell that holds them."""
    try:
        value = parse_json(value.strip() or "null") if isinstance(value, str) else value
    except ValueError:
        raise ValueError(f"has a box that is not JSON: {value[:120]}") from None
    value = value.tolist() if hasattr(value, "tolist") else value
    if value is None or value == [] or value != value:  # a data frame's empty cell is NaN
        return None
    try:
        return as_box(_extent(value) if isinstance(value, list | tuple) and len(value) == 8 else value)
    except ValueError as error:
        raise ValueError(f"has a box that {error}: {str(value)[:120]}") from None


def _extent(corners: Sequence[Any]) -> Any:
    try:
        points = np.array([[as_number(x), as_number(y), as_number(z)] for x, y, z in corners], dtype=float)
    except (TypeError, ValueError, OverflowError):
        raise ValueError("is not eight corners of three numbers each") from None
    return points.min(axis=0).tolist(), points.max(axis=0).tolist()


def box_around(center: Sequence[float], size: Sequence[float]) -> Box:
    (x, y, z), (width, depth, height) = center, size
    return (x - width / 2, y - depth / 2, z - height / 2), (x + width / 2, y + depth / 2, z + height / 2)


def overlaps(boxes: Sequence[Box], others: Sequence[Box]) -> np.ndarray:
    """The IoU of each box, in rows, with each of the others."""
    return iou(stack([boxes])[0][:, :, None], stack([others])[0][:, None, :])
