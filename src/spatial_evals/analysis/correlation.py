"""Spearman's rho between a metric's per-item scores and a user's ratings, times 100.

Ties get average ranks. The interval resamples whole scenes. Rho is undefined where one side is constant.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from spatial_evals.errors import InputError, examples
from spatial_evals.item_scores import item_scores
from spatial_evals.options import choose
from spatial_evals.report import Report
from spatial_evals.scorers.metric import Metric
from spatial_evals.scorers.resampling import Estimate, scene_weights, summarise

FEWEST_ITEMS = 3
_CELLS_PER_BATCH = 1 << 19


@dataclass(frozen=True)
class Correlations:
    benchmark: str
    signature: str
    counts: Mapping[str, int]
    metrics: Mapping[str, Estimate]
    warnings: Sequence[str]


def correlations(
    report: Report, metrics: Sequence[Metric], ratings: Mapping[str, float], wanted: Sequence[str] = ()
) -> Correlations:
    known = {item.id for item in report.items}
    if strangers := [item_id for item_id in ratings if item_id not in known]:
        raise InputError(
            f"{len(strangers):,} ratings are for ids that the result does not have: {examples(strangers)}. "
            f"Its ids look like {report.items[0].id}. Give the result whose answers were rated."
        )
    items = [item for item in report.items if item.id in ratings]
    if len(items) < FEWEST_ITEMS:
        raise InputError(f"A correlation needs ratings of at least {FEWEST_ITEMS} items, not {len(items)}.")
    rows = [item.statistics for item in items]
    usable = {m.name: m for m in metrics if any(row.get(m.statistic) is not None for row in rows)}
    for name in wanted:
        choose("per-item metric", name, usable, "This result")

    rated = np.array([ratings[item.id] for item in items])
    scene_ids = np.array([item.scene_id for item in items])
    estimates, warnings = {}, []
    for name in wanted or usable:
        scores = item_scores(usable[name], rows)
        defined = np.isfinite(scores)
        estimates[name] = spearman(scores[defined], rated[defined], scene_ids[defined].tolist())
    if partial := [name for name, rho in estimates.items() if rho.n < len(items)]:
        warnings.append(
            f"Some rated items have no score for {examples(partial)} and are left out there, as n shows."
        )
    if constant := [name for name, rho in estimates.items() if rho.value is None]:
        warnings.append(
            f"Rho is undefined for {examples(constant)}: the scores or the ratings are all equal."
        )
    counts = {"items": len(report.items), "rated": len(items), "scenes": len(set(scene_ids))}
    return Correlations(report.benchmark, report.signature, counts, estimates, warnings)


def spearman(first: np.ndarray, second: np.ndarray, scene_ids: Sequence[str]) -> Estimate:
    if not len(first):
        return Estimate(None)
    scenes, scene_of_item = np.unique(scene_ids, return_inverse=True)
    step = max(1, _CELLS_PER_BATCH // len(first))
    draws = [
        _rho(first, second, weights[start : start + step, scene_of_item])
        for weights in scene_weights(len(scenes))
        for start in range(0, len(weights), step)
    ]
    (value,) = _rho(first, second, np.ones((1, len(first))))
    return summarise(float(value), np.concatenate(draws), len(scenes), len(first))


def _rho(first: np.ndarray, second: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Rho for each row of weights, as if every item occurred that many times."""
    x, y = _centred_ranks(first, weights), _centred_ranks(second, weights)
    with np.errstate(invalid="ignore"):
        return 100 * (weights * x * y).sum(1) / np.sqrt((weights * x * x).sum(1) * (weights * y * y).sum(1))


def _centred_ranks(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    _, level, sizes = np.unique(values, return_inverse=True, return_counts=True)
    tied = np.add.reduceat(weights[:, np.argsort(level, kind="stable")], np.cumsum(sizes) - sizes, axis=1)
    through = np.cumsum(tied, axis=1)
    return (through - tied / 2 - through[:, -1:] / 2)[:, level]
