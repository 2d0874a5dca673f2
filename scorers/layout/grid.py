"""Rooms of repeated furniture: coverage of the true grid (GCR) and the prediction's own regularity (GSR)."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise, product
from statistics import median

from spatial_evals.scorers.layout.records import GRID_GROUPS, Placed, Truth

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
