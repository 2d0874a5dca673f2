"""From a prediction document to a layout in the world frame. One fault fails the whole scene."""

from __future__ import annotations

import math
from contextlib import suppress
from typing import Any

from spatial_evals.records import Vector
from spatial_evals.scorers.layout.frames import turned_position, turned_yaw
from spatial_evals.scorers.layout.matching import match_categories
from spatial_evals.scorers.layout.records import Layout, Placed, Truth, normal_name

MAX_OBJECTS = 2000  # more than upstream's longest replies, of 64,000 tokens, can hold

_FAULTS = (KeyError, TypeError, ValueError, OverflowError)
_DEFAULT_SIZE = [0.3, 0.3, 0.3]


def valid_layout(document: Any, truth: Truth) -> Layout | None:
    """The layout, or None for a parse failure. What would crash upstream's scorer is one too."""
    try:
        if "_error" in _typed(document, dict) or document.get("_parse_status") == "failed":
            return None
        scene = _typed(document["scene"], dict)
        room, entries = _typed(scene["room"], dict), _typed(scene["objects"], list)
        _vector(room["size"])
        _typed(room["asset_count"], int)
        if len(entries) > MAX_OBJECTS:
            return None
        objects = tuple(_placed(entry, truth.turn_deg) for entry in entries)
        if not truth.is_grid and not all(abs(x) + abs(y) < 1e150 for _, (x, y, _), *_ in objects):
            match_categories(truth.visible, objects)  # raises where no assignment has a finite cost
        return Layout(normal_name(_typed(room["type"], str)), objects)
    except _FAULTS:
        return None


def drawable_objects(document: Any, turn_deg: int | None) -> list[Placed]:
    """Every object that has a place. The perceptual protocol draws a prediction without validating it."""
    try:
        entries = _typed(document["scene"]["objects"], list)
    except _FAULTS:
        return []
    objects = []
    for entry in entries[:MAX_OBJECTS]:
        with suppress(*_FAULTS):
            defaults = {"category": "", "dimensions": _DEFAULT_SIZE}
            placed = _placed(defaults | _typed(entry, dict) | {"id": ""}, turn_deg)
            if all(abs(value) < 1e6 for value in (*placed.position, *placed.dimensions)):
                objects.append(placed)
    return objects


def _placed(entry: Any, turn_deg: int | None) -> Placed:
    position, yaw = _typed(entry, dict)["position"], entry.get("rotation_yaw")
    if turn_deg is None:
        position = _vector(position)
        if yaw is not None and not math.isfinite(yaw):
            raise ValueError(yaw)
    else:  # upstream turns before it validates, which lets a yaw of "90" through
        x, y, z = map(float, [*_typed(position, list), 0.0][:3])
        position = turned_position((x, y, z), turn_deg)
        yaw = None if yaw is None else turned_yaw(float(yaw), turn_deg)
    category = normal_name(_typed(entry["category"], str))
    return Placed(category, position, _vector(entry["dimensions"]), yaw, _typed(entry["id"], str))


def _vector(value: Any) -> Vector:
    x, y, z = _typed(value, list)
    if isinstance(x, str) or isinstance(y, str) or isinstance(z, str):
        raise TypeError(value)
    return float(x), float(y), float(z)


def _typed(value: Any, kind: type) -> Any:
    if not isinstance(value, kind):
        raise TypeError(kind)
    return value
