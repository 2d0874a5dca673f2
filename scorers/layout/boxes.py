"""World-axis-aligned boxes: a turned object counts as the box around it."""

from __future__ import annotations

import math
from collections.abc import Sequence

from spatial_evals.records import Vector
from spatial_evals.scorers.layout.records import Placed

Box = tuple[float, float, float, float, float, float]  # x, y and z: each low, then high

COLLISION_IOU = 0.03


def box_of(placed: Placed, z: float | None = None) -> Box:
    """The object's box, with its centre at height ``z`` if that is given."""
    x, y, own_z = placed.position
    z = own_z if z is None else z
    width, depth, height = placed.dimensions
    width, depth, half_z = max(0.0, width), max(0.0, depth), max(0.0, height) / 2
    angle = math.radians((placed.yaw or 0) % 360)
    cos, sin = abs(math.cos(angle)), abs(math.sin(angle))
    half_x, half_y = cos * width / 2 + sin * depth / 2, sin * width / 2 + cos * depth / 2
    return x - half_x, x + half_x, y - half_y, y + half_y, z - half_z, z + half_z


def _volume(box: Box) -> float:
    return (box[1] - box[0]) * (box[3] - box[2]) * (box[5] - box[4])


def iou(a: Box, b: Box) -> float:
    shared = 1.0
    for low in (0, 2, 4):
        shared *= max(0.0, min(a[low + 1], b[low + 1]) - max(a[low], b[low]))
    union = _volume(a) + _volume(b) - shared
    return shared / union if shared > 0 and 0 < union < math.inf else 0.0


def colliding(boxes: Sequence[Box]) -> set[int]:
    """The boxes that overlap another. One without volume never does."""
    solid = sorted((box, index) for index, box in enumerate(boxes) if 0 < _volume(box) < math.inf)
    found: set[int] = set()
    for place, (a, first) in enumerate(solid, 1):
        for b, second in solid[place:]:
            if b[0] >= a[1]:
                break
            if b[2] >= a[3] or a[2] >= b[3] or (first in found and second in found):
                continue
            if iou(a, b) >= COLLISION_IOU:
                found.update((first, second))
    return found


def is_outside(box: Box, room_size: Vector) -> bool:
    x, y, z = room_size[0] / 2, room_size[1] / 2, room_size[2]
    return box[0] < -x or box[1] > x or box[2] < -y or box[3] > y or box[4] < 0 or box[5] > z
