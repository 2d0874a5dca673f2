"""One scene's official rates."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, product
from statistics import median

from spatial_evals.records import Vector
from spatial_evals.scorers.layout.matching import match_categories, plan_distance, yaw_error
from spatial_evals.scorers.layout.records import GRID_GROUPS, ON_WALLS, Layout, Placed, Truth

# World-axis-aligned boxes: a turned object counts as the box around it.

Bounds = tuple[float, float, float, float, float, float]  # x, y and z: each low, then high

COLLISION_IOU = 0.03


def box_of(placed: Placed, z: float | None = None) -> Bounds:
    """The object's box, with its centre at height ``z`` if that is given."""
    x, y, own_z = placed.position
    z = own_z if z is None else z
    width, depth, height = placed.dimensions
    width, depth, half_z = max(0.0, width), max(0.0, depth), max(0.0, height) / 2
    angle = math.radians((placed.yaw or 0) % 360)
    cos, sin = abs(math.cos(angle)), abs(math.sin(angle))
    half_x, half_y = cos * width / 2 + sin * depth / 2, sin * width / 2 + cos * depth / 2
    return x - half_x, x + half_x, y - half_y, y + half_y, z - half_z, z + half_z


def _volume(box: Bounds) -> float:
    return (box[1] - box[0]) * (box[3] - box[2]) * (box[5] - box[4])


def iou(a: Bounds, b: Bounds) -> float:
    shared = 1.0
    for low in (0, 2, 4):
        shared *= max(0.0, min(a[low + 1], b[low + 1]) - max(a[low], b[low]))
    union = _volume(a) + _volume(b) - shared
    return shared / union if shared > 0 and 0 < union < math.inf else 0.0


def colliding(boxes: Sequence[Bounds]) -> set[int]:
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


def is_outside(box: Bounds, room_size: Vector) -> bool:
    x, y, z = room_size[0] / 2, room_size[1] / 2, room_size[2]
    return box[0] < -x or box[1] > x or box[2] < -y or box[3] > y or box[4] < 0 or box[5] > z


# Rooms of repeated furniture: coverage of the true grid (GCR) and the prediction's own regularity (GSR).

Point = tuple[float, float]

CLUSTER_GAP = 0.3
ON_GRID_DISTANCE = 0.1
_FACTORY_SEED = re.compile(r"\((\d+)\)")


def true_grids(truth: Truth) -> Iterator[tuple[str, list[Point]]]:
    """Each group's word and its points in the whole room, seen or not. Fewer than two make no grid."""
    for word, categories in GRID_GROUPS.get(truth.room_type, {}).items():
        members = [placed for placed in truth.objects if placed.category in categories]
        if truth.room_type != "library":
            members = _commonest_model(members)
        if len(members) >= 2:
            yield word, [placed.position[:2] for placed in members]


def _commonest_model(members: Sequence[Placed]) -> list[Placed]:
    """Copies of one asset share a factory seed in their ids. This drops a teacher's desk."""
    models = defaultdict(list)
    for placed in members:
        seed = _FACTORY_SEED.search(placed.id)
        models[seed[1] if seed else placed.id].append(placed)
    return max(models.values(), key=len, default=[])


def points_named(word: str, objects: Sequence[Placed]) -> list[Point]:
    """Upstream looks for a substring, so a desk_chair is both a desk and a chair."""
    return [placed.position[:2] for placed in objects if word in placed.category]


def coverage(true: Sequence[Point], predicted: Sequence[Point]) -> float | None:
    """The share of occupied cells that hold a prediction. Rows 1 cm apart stay apart, as upstream."""
    lines = [sorted({round(point[axis], 2) for point in true}) for axis in (0, 1)]
    across, along = (median(b - a for a, b in pairwise(axis)) if len(axis) > 1 else None for axis in lines)
    halves = (across or along or 1.0) / 2, (along or across or 1.0) / 2
    columns, rows = (
        [(centre - half, centre + half) for centre in axis] for axis, half in zip(lines, halves, strict=True)
    )

    def cells(points: Sequence[Point]) -> set[tuple[int, int]]:
        return {cell for x, y in points for cell in product(_holding(x, columns), _holding(y, rows))}

    occupied = cells(true)
    return len(occupied & cells(predicted)) / len(occupied) if occupied else None


def _holding(value: float, spans: Sequence[tuple[float, float]]) -> list[int]:
    return [index for index, (low, high) in enumerate(spans) if low <= value <= high]


def self_consistency(points: Sequence[Point]) -> float | None:
    """The share of points on the crossings of their own rows and columns. None if they form no grid."""
    if len(points) < 3:
        return None
    columns, rows = (_cluster_centres([point[axis] for point in points]) for axis in (0, 1))
    crossings = len(columns) * len(rows)
    if crossings == 1 or len(points) / crossings <= 0.5:
        return None
    distances = (
        math.hypot(min(abs(x - column) for column in columns), min(abs(y - row) for row in rows))
        for x, y in points
    )
    return sum(distance <= ON_GRID_DISTANCE for distance in distances) / len(points)


def _cluster_centres(values: Sequence[float]) -> list[float]:
    ordered = sorted(values)
    clusters = [[ordered[0]]]
    for previous, value in pairwise(ordered):
        if value - previous > CLUSTER_GAP:
            clusters.append([])
        clusters[-1].append(value)
    return [sum(cluster) / len(cluster) for cluster in clusters]


# The rates.

Rates = dict[str, float | None]

POSITION_LIMIT = 0.3  # metres
YAW_LIMIT = 30  # degrees
BOX_IOU = 0.15


@dataclass(frozen=True, slots=True)
class Comparison:
    """What the rates are counted from."""

    objects: Sequence[Placed]
    colliding: int
    outside: int
    distances: list[float]  # of the matched pairs, like the next two
    yaw_errors: list[float]
    ious: list[float]
    coverage: dict[str, float | None]  # by grid group, like the next
    consistency: dict[str, float | None]

    @property
    def hits(self) -> tuple[int, int, int]:
        """The pairs that are right in position, in rotation and in their box."""
        return (
            sum(distance <= POSITION_LIMIT for distance in self.distances),
            sum(error <= YAW_LIMIT for error in self.yaw_errors),
            sum(overlap >= BOX_IOU for overlap in self.ious),
        )


def compare(truth: Truth, objects: Sequence[Placed]) -> Comparison:
    indices = match_categories(truth.visible, objects) if objects and not truth.is_grid else []
    pairs = [(truth.visible[row], column) for row, column in indices]
    # A matched object takes its partner's height above the floor, unless it hangs on a wall.
    heights = {column: true.position[2] for true, column in pairs if true.category not in ON_WALLS}
    boxes = [box_of(placed, heights.get(index)) for index, placed in enumerate(objects)]
    errors = (yaw_error(true, objects[column]) for true, column in pairs)
    groups = [(word, true, points_named(word, objects)) for word, true in true_grids(truth)]
    return Comparison(
        objects,
        colliding=len(colliding(boxes)),
        outside=sum(is_outside(box, truth.room_size) for box in boxes),
        distances=[plan_distance(true, objects[column]) for true, column in pairs],
        yaw_errors=[error for error in errors if error is not None],
        ious=[iou(box_of(true), boxes[column]) for true, column in pairs],
        coverage={word: coverage(true, points) for word, true, points in groups},
        consistency={word: self_consistency(points) for word, _, points in groups},
    )


def mean_defined(values: Iterable[float | None]) -> float | None:
    defined = [value for value in values if value is not None]
    return share(sum(defined), len(defined))


def share(part: float, whole: int) -> float | None:
    return part / whole if whole else None


def pooled(groups: Iterable[float | None]) -> float | None:
    mean = mean_defined(groups)
    return None if mean is None else round(mean, 6)


def official_rates(truth: Truth, layout: Layout, found: Comparison) -> Rates:
    """A parsed scene's rates. Whatever the prediction leaves undefined drops out of the means."""
    predicted, matched = len(layout.objects), len(found.distances)
    rates: Rates = {
        "psr": 1,
        "rta": int(layout.room_type == truth.room_type),
        "nor": share(predicted - found.colliding, predicted),
        "ibr": share(predicted - found.outside, predicted),
    }
    if truth.is_grid:
        return rates | {"gcr": pooled(found.coverage.values()), "gsr": pooled(found.consistency.values())}
    placed, turned, boxed = found.hits
    return rates | {
        "pa": share(placed, matched),
        "ra": share(turned, len(found.yaw_errors)),
        "ba": share(boxed, matched),
        "rr": share(matched, len(truth.visible)),
        "nhr": share(matched, predicted),
    }
