"""IDEAL-Bench's corpus scores. A rate is the mean over the scenes that define it."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from spatial_evals.records import Item, Prediction
from spatial_evals.scorers.layout import scene
from spatial_evals.scorers.layout.matching import has_front
from spatial_evals.scorers.layout.records import GRID_GROUPS, Layout, Placed, Truth
from spatial_evals.scorers.layout.scene import (
    Comparison,
    Rates,
    compare,
    mean_defined,
    official_rates,
    pooled,
    share,
)
from spatial_evals.scorers.metric import ItemScorer, Metric, Reason, Statistics, Totals

# IDEAL-Bench's metrics in words.

MEANINGS = {
    "overall": "The mean of the eleven rates. A rate that an answer leaves undefined drops out of it.",
    "overall_guarded": (
        "Our own mean of the eleven rates, in which abstaining, near-zero boxes and flooding a room with "
        "guesses earn nothing."
    ),
    "geo": "Geometry: the mean of pa, ra, ba, gcr and gsr.",
    "d1": "Validity: the mean of psr and rta.",
    "d2": "Plausibility: the mean of nor and ibr.",
    "d3": "Accuracy of paired objects: the mean of pa, ra and ba.",
    "d4": "Recognition: the mean of rr and nhr.",
    "d5": "Grids: the mean of gcr and gsr.",
    "psr": "The share of scenes whose reply parses as a layout.",
    "rta": "The share of parsed scenes with the right room type.",
    "nor": "The share of predicted boxes that collide with no other: every IoU is under 0.03.",
    "ibr": "The share of predicted boxes that lie inside the true room.",
    "pa": "Of predictions paired with a visible object, the share within 0.3 m of it in plan.",
    "ra": "Of predictions paired with a visible object, the share within 30° of it, allowing for symmetry.",
    "ba": "Of predictions paired with a visible object, the share with an IoU of 0.15 or more.",
    "rr": "The share of visible objects that are paired with a prediction of their category.",
    "nhr": "The share of predictions that are paired with a visible object of their category.",
    "gcr": "In offices, classrooms and libraries, the share of the true grid's cells that hold a prediction.",
    "gsr": "In offices, classrooms and libraries, the share of predictions within 0.1 m of their own grid.",
    "position_error": "The mean distance in plan between paired objects, in metres. Lower is better.",
    "rotation_error": "The mean angle between paired objects, in degrees. Lower is better.",
    "box_iou": "The mean IoU of paired objects.",
}


# The rates behind `overall_guarded`: abstaining, near-zero boxes and flooding a room earn nothing.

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
            and value * _thrift(*(len(scene.points_named(word, of)) for of in (truth.objects, found.objects)))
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
    return scene.self_consistency(scene.points_named(word, truth.visible)) is not None


# The scorer.

DIMENSIONS = {
    "d1": ("psr", "rta"),
    "d2": ("nor", "ibr"),
    "d3": ("pa", "ra", "ba"),
    "d4": ("rr", "nhr"),
    "d5": ("gcr", "gsr"),
}
RATES = tuple(rate for rates in DIMENSIONS.values() for rate in rates)
_SUMMARIES = {"geo": DIMENSIONS["d3"] + DIMENSIONS["d5"], **DIMENSIONS}
_FARTHEST = 1e6  # metres: keeps one absurd position from overflowing the sums


def scene_statistics(truth: Truth, layout: Layout | None) -> Statistics:
    """A scene's defined values. ``None`` for the layout is a parse failure."""
    objects = layout.objects if layout else ()
    found = compare(truth, objects)
    kept = substantial(truth, objects)
    rates = official_rates(truth, layout, found) if layout else {"psr": 0}
    guarded = guarded_rates(truth, layout, found if len(kept) == len(objects) else compare(truth, kept))
    row = {
        **rates,
        **{f"scene_{name}": mean_defined(map(rates.get, parts)) for name, parts in _SUMMARIES.items()},
        "scene_overall": mean_defined(map(rates.get, RATES[2:])),  # upstream's d_overall
        "position_error": mean_defined(min(distance, _FARTHEST) for distance in found.distances),
        "rotation_error": mean_defined(found.yaw_errors),
        "box_iou": mean_defined(found.ious),
        **{f"guarded_{name}": value for name, value in guarded.items()},
        "near_zero_boxes": len(objects) - len(kept),
    }
    if layout:
        row |= {f"gcr_{word}": value for word, value in found.coverage.items()}
        row |= {f"gsr_{word}": value for word, value in found.consistency.items()}
    return {name: value for name, value in row.items() if value is not None}


def _mean_of_rates(name: str, rates: Sequence[str], statistic: str) -> Metric:
    """The mean of those corpus rates that are defined. It is not a mean over scenes."""

    def combine(totals: Totals) -> np.ndarray:
        means = np.array([totals.mean(rate) for rate in rates])
        return 100 * np.nansum(means, axis=0) / np.isfinite(means).sum(axis=0)

    return Metric(name, combine, statistic)


def _placed(row: Statistics) -> float:
    """The other rates pay for an empty room, a list of likely furniture, or any neat grid anywhere."""
    return mean_defined(row.get(f"guarded_{rate}") for rate in (*DIMENSIONS["d3"], "gcr")) or 0.0


def _error(name: str) -> Metric:
    return Metric(name, lambda totals: totals.mean(name), name, higher_is_better=False, grades=False)


class LayoutScorer(ItemScorer):
    """``diagnostics`` adds the matched pairs' mean errors, in metres and degrees, and their mean IoU."""

    count_names = ("near_zero_boxes",)

    def __init__(self, truth_of: Callable[[Item], Truth], diagnostics: bool = False):
        self.truth_of = truth_of
        self.metrics = [
            replace(_mean_of_rates("overall", RATES, "psr"), reward=_placed),
            _mean_of_rates("overall_guarded", [f"guarded_{rate}" for rate in RATES], "psr"),
            *(_mean_of_rates(name, rates, f"scene_{name}") for name, rates in _SUMMARIES.items()),
            *map(Metric.mean, RATES),
        ]
        if diagnostics:
            self.metrics += [
                _error("position_error"),
                _error("rotation_error"),
                Metric.mean("box_iou", grades=False),
            ]
        self.metrics = [replace(metric, meaning=MEANINGS[metric.name]) for metric in self.metrics]

    def measure(self, item: Item, prediction: Prediction) -> Statistics:
        layout = Layout.from_answer(prediction.answer) if prediction.ok else None
        return scene_statistics(self.truth_of(item), layout)

    def explain(self, item: Item, prediction: Prediction, statistics: Statistics) -> Iterator[Reason]:
        if count := statistics.get("near_zero_boxes"):
            text = (
                f"Boxes with next to no size, which count in overall but not in overall_guarded: {count:,}."
            )
            yield Reason(("overall", "overall_guarded"), "near-zero boxes", text)

    def counts(self, items: Sequence[Item], rows: Sequence[Statistics]) -> dict[str, int]:
        return {"near_zero_boxes": sum(row["near_zero_boxes"] for row in rows)}

    def warnings(self, items: Sequence[Item], rows: Sequence[Statistics]) -> list[str]:
        failures = sum(not row["psr"] for row in rows)
        if not failures:
            return []
        return [
            f"As upstream, the {failures:,} scenes without a layout lower psr and are left out of the other "
            "rates. They fail every rate in overall_guarded."
        ]

    def signature(self) -> dict[str, str]:
        return {"geo": "five-rates"}  # the authors do not say whether D3 and D5 are averaged first
