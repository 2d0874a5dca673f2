"""What a prediction changes in a scene's Blender file, as JSON for ``blender_script``."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from spatial_evals.scorers.layout.matching import match_for_drawing
from spatial_evals.scorers.layout.records import ON_WALLS, WITHOUT_FRONT, Placed, Truth

_TABLES = ("coffee_table", "table_dining", "conference_table")


def plan_edits(truth: Truth, objects: Sequence[Placed]) -> dict[str, Any]:
    """Matched objects move, missed ones are hidden, and invented ones become red spheres."""
    pairs = match_for_drawing(truth, objects)
    found, used = {row for row, _ in pairs}, {column for _, column in pairs}
    hidden = [true.id for row, true in enumerate(truth.visible) if row not in found]
    if truth.room_type == "library":  # or the blocks out of view would show through the gaps
        hidden += [t.id for t in truth.objects if t.category == "library_block" and t not in truth.visible]
    return {
        "moves": [plan_move(truth.visible[row], objects[column]) for row, column in pairs],
        "hidden": hidden,
        "spheres": [_sphere(placed) for column, placed in enumerate(objects) if column not in used],
    }


def plan_move(true: Placed, predicted: Placed) -> dict[str, Any]:
    """Most assets face their own +x, a quarter turn from yaw 0, which also swaps width and depth."""
    width, depth, height = predicted.dimensions
    offset = 0 if true.category in _TABLES or true.category in WITHOUT_FRONT else 90
    old = 0.0 if true.yaw is None else (true.yaw + offset) % 360
    new = ((predicted.yaw or 0) + offset) % 360
    if true.category in WITHOUT_FRONT:
        old = new = 0.0
    return {
        "name": true.id,
        "old_centre": true.position,
        "new_centre": predicted.position,
        "old_angle": old,
        "new_angle": new,
        "dimensions": (depth, width, height) if offset else (width, depth, height),
        "on_wall": true.category in ON_WALLS,
    }


def _sphere(placed: Placed) -> dict[str, Any]:
    radius = round(sum(placed.dimensions) / 3, 4) / 2
    return {"centre": placed.position, "radius": min(max(radius, 0.02), 0.3)}
