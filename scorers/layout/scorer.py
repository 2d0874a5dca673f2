"""IDEAL-Bench's corpus scores. A rate is the mean over the scenes that define it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from spatial_evals.records import Item, Prediction
from spatial_evals.scorers.layout.guarded import guarded_rates, substantial
from spatial_evals.scorers.layout.meanings import MEANINGS
from spatial_evals.scorers.layout.records import Layout, Truth
from spatial_evals.scorers.layout.scene import compare, mean_defined, official_rates
from spatial_evals.scorers.metric import ItemScorer, Metric, Reason, Statistics, Totals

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


def _error(name: str) -> Metric:
    return Metric(name, lambda totals: totals.mean(name), name, higher_is_better=False, grades=False)


class LayoutScorer(ItemScorer):
    """``diagnostics`` adds the matched pairs' mean errors, in metres and degrees, and their mean IoU."""

    count_names = ("near_zero_boxes",)

    def __init__(self, truth_of: Callable[[Item], Truth], diagnostics: bool = False):
        self._truth_of = truth_of
        self.metrics = [
            _mean_of_rates("overall", RATES, "psr"),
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
        return scene_statistics(self._truth_of(item), layout)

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
