"""The rates behind ``overall_guarded``: abstaining, near-zero boxes and flooding a room earn nothing."""

from __future__ import annotations

import math
from collections.abc import Sequence

from spatial_evals.scorers.layout import grid
from spatial_evals.scorers.layout.matching import has_front
from spatial_evals.scorers.layout.records import GRID_GROUPS, Layout, Placed, Truth
from spatial_evals.scorers.layout.scene import Comparison, Rates, pooled, share

# Shares of the smallest true object of a prediction's kind.
LEAST_VOLUME = 0.05
LEAST_THICKNESS = 0.1
THINNEST = 0.02  # metres: rugs and pictures are flat, so no side counts as less


def substantial(truth: Truth, objects: Sequence[Placed]) -> list[Placed]:
    """The predictions that commit to a real box: finite, and neither a speck nor a sheet."""
    least = {category: _least_size(truth, category) for category in {placed.category for placed in objects}}
    kept = []
    for placed in objects:
        (volume, thickness), (least_volume, least_thickness) = _size(placed), least[placed.category]
        is_finite = math.isfinite(sum(placed.position) + sum(placed.dimensions))
        if is_finite and volume >= least_volume and thickness >= least_thickness:
            kept.append(placed)
    return kept


def _size(placed: Placed) -> tuple[float, float]:
    """The volume and the shortest side."""
    width, depth, height = placed.dimensions
    sides = max(THINNEST, width), max(THINNEST, depth), max(THINNEST, height)
    return math.prod(sides), min(sides)


def _least_size(truth: Truth, category: str) -> tuple[float, float]:
    # Any name with "desk" in it counts for the grid of desks, so it is measured against those.
    groups = GRID_GROUPS.get(truth.room_type, {})
    alike = [name for word, names in groups.items() if word in category for name in names]
    peers = (
        [true for true in truth.objects if true.category == category]
        or [true for true in truth.objects if true.category in alike]
        or truth.objects
    )
    volumes, thicknesses = zip(*map(_size, peers), strict=True) if peers else ((0.0,), (0.0,))
    return LEAST_VOLUME * min(volumes), LEAST_THICKNESS * min(thicknesses)


def guarded_rates(truth: Truth, layout: Layout | None, found: Comparison) -> Rates:
    """``found`` compares the substantial predictions.

    A rate is undefined only where the ground truth, given as the answer, would leave it undefined.
    """
    predicted, kept, visible = len(layout.objects) if layout else 0, len(found.objects), len(truth.visible)
    claimed = predicted or min(visible, 1)
    rates: Rates = {
        "psr": int(layout is not None),
        "rta": int(layout is not None and layout.room_type == truth.room_type),
        "nor": share(kept - found.colliding, claimed),
        "ibr": share(kept - found.outside, claimed),
    }
    if truth.is_grid:
        coverage = (
            value
            and value * _thrift(*(len(grid.points_named(word, of)) for of in (truth.objects, found.objects)))
            for word, value in found.coverage.items()
        )
        consistency = (
            0.0 if value is None and _shows_grid(truth, word) else value
            for word, value in found.consistency.items()
        )
        return rates | {"gcr": pooled(coverage), "gsr": pooled(consistency)}
    placed, turned, boxed = (hits * _thrift(visible, kept) for hits in found.hits)
    return rates | {
        "pa": share(placed, visible),
        "ra": share(turned, sum(map(has_front, truth.visible))),
        "ba": share(boxed, visible),
        "rr": share(len(found.distances), visible),
        "nhr": share(len(found.distances), claimed),
    }


def _thrift(true: int, predicted: int) -> float:
    """What a hit is worth. Enough guesses hit everything, so with twice too many each counts half."""
    return true / predicted if predicted > true else 1.0


def _shows_grid(truth: Truth, word: str) -> bool:
    return grid.self_consistency(grid.points_named(word, truth.visible)) is not None
