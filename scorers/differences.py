"""Paired differences between two runs on the same items. Both are resampled on the same scenes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from spatial_evals.scorers.metric import Metric, SceneTable, Statistics
from spatial_evals.scorers.resampling import combine, resample, summarise

ALPHA = 0.05
_ROUNDING = 1e-9  # differences below this come from the order of summing


@dataclass(frozen=True, slots=True)
class Difference:
    value: float | None
    stderr: float | None = None
    low: float | None = None
    high: float | None = None
    n: int = 0
    p_value: float | None = None

    def beyond_noise(self, alpha: float = ALPHA) -> bool:
        return self.p_value is not None and self.p_value < alpha


@dataclass(frozen=True, slots=True, eq=False)
class Resampled:
    """One run's metric, with its value on each resample of the scenes."""

    value: float
    draws: np.ndarray
    items_by_scene: np.ndarray  # how many items define the metric


def resampled(
    metrics: Sequence[Metric], rows: Sequence[Statistics], scene_ids: Sequence[str]
) -> dict[str, Resampled]:
    table = SceneTable(rows, scene_ids)
    values, draws = combine(metrics, table), resample(metrics, table)
    return {
        metric.name: Resampled(float(values[index, 0]), draws[index], table.column(metric.statistic)[1])
        for index, metric in enumerate(metrics)
    }


def difference(first: Resampled, second: Resampled) -> Difference:
    """First minus second."""
    value = first.value - second.value
    value = 0.0 if abs(value) < _ROUNDING else value
    draws = first.draws - second.draws
    draws = np.where(np.abs(draws) < _ROUNDING, 0.0, draws)
    items = np.minimum(first.items_by_scene, second.items_by_scene)
    scene_count = int(np.count_nonzero(items))
    spread = summarise(value, draws, scene_count, int(items.sum()))
    p_value = None if spread.stderr is None else _p_value(value, spread.stderr, draws, scene_count)
    return Difference(spread.value, spread.stderr, spread.low, spread.high, spread.n, p_value)


def _p_value(value: float, stderr: float, draws: np.ndarray, scene_count: int) -> float:
    """Two-sided: the level at which the interval would just reach zero."""
    from scipy.special import stdtr

    draws = draws[np.isfinite(draws)]
    tail = min(np.mean(draws <= 0), np.mean(draws >= 0))
    if tail >= 0.5 or value == 0:
        return 1.0
    widening = math.sqrt(scene_count / (scene_count - 1))
    t = -NormalDist().inv_cdf(max(float(tail), 1 / (len(draws) + 1))) / widening
    if tail == 0:  # beyond what the resamples resolve
        t = max(t, abs(value) / stderr) if stderr else math.inf
    # No test can say more than that every scene points the same way.
    return max(float(2 * stdtr(scene_count - 1, -t)), 2.0 ** (1 - min(scene_count, 1000)))
