"""Standard errors and 95% intervals, by resampling whole scenes with a fixed seed.

Questions about one scene rise and fall together, so the scene is the unit. The interval is the
percentile interval, widened for the number of scenes (Hesterberg 2015, "expanded percentile").
With one scene there is neither a standard error nor an interval.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from spatial_evals.scorers.metric import Metric, SceneTable, Statistics, Totals

RESAMPLES = 2000
SEED = 0
_WEIGHTS_PER_BATCH = 1 << 19  # bounds memory when there are many scenes


@dataclass(frozen=True, slots=True)
class Estimate:
    value: float | None
    stderr: float | None = None
    low: float | None = None
    high: float | None = None
    n: int = 0


def scene_weights(scene_count: int) -> Iterator[np.ndarray]:
    """Batches of how often each scene is drawn. Equal counts give equal draws, which pairs two runs."""
    generator = np.random.RandomState(SEED)  # its stream is frozen across NumPy releases
    batch = max(1, _WEIGHTS_PER_BATCH // scene_count)
    for start in range(0, RESAMPLES, batch):
        size = min(batch, RESAMPLES - start)
        draws = (
            generator.randint(scene_count, size=(size, scene_count)) + scene_count * np.arange(size)[:, None]
        )
        yield np.bincount(draws.ravel(), minlength=draws.size).reshape(draws.shape).astype(float)


def combine(metrics: Sequence[Metric], table: SceneTable, weights: np.ndarray | None = None) -> np.ndarray:
    """Each metric under each weighting, by default the one that counts every scene once."""
    totals = Totals(table, np.ones((1, table.scene_count)) if weights is None else weights)
    values = np.full((len(metrics), len(totals.weights)), np.nan)
    with np.errstate(all="ignore"):
        for index, metric in enumerate(metrics):
            if _defining_scenes(metric, table):
                values[index] = metric.combine(totals)
    return values


def resample(metrics: Sequence[Metric], table: SceneTable) -> np.ndarray:
    """Each metric on each resample of the scenes: (metrics, RESAMPLES)."""
    return np.hstack([combine(metrics, table, weights) for weights in scene_weights(table.scene_count)])


def estimate(
    metrics: Sequence[Metric], rows: Sequence[Statistics], scene_ids: Sequence[str]
) -> dict[str, Estimate]:
    if not rows or not metrics:
        return {metric.name: Estimate(None) for metric in metrics}
    table = SceneTable(rows, scene_ids)
    return {
        metric.name: summarise(
            float(value), draws, _defining_scenes(metric, table), int(table.column(metric.statistic)[1].sum())
        )
        for metric, (value,), draws in zip(
            metrics, combine(metrics, table), resample(metrics, table), strict=True
        )
    }


def _defining_scenes(metric: Metric, table: SceneTable) -> int:
    return int(np.count_nonzero(table.column(metric.statistic)[1]))


def summarise(value: float, draws: np.ndarray, scene_count: int, n: int) -> Estimate:
    """A value with the spread of its resampled ``draws``."""
    if not math.isfinite(value):
        return Estimate(None, n=n)
    draws = draws[np.isfinite(draws)]
    if scene_count < 2 or len(draws) < 2:
        return Estimate(value, n=n)
    widening = math.sqrt(scene_count / (scene_count - 1))
    tail = NormalDist().cdf(-widening * student_975(scene_count - 1))
    low, high = np.interp([tail, 1 - tail], np.linspace(0, 1, len(draws)), np.sort(draws))
    return Estimate(
        value, float(draws.std(ddof=1)) * widening, min(float(low), value), max(float(high), value), n
    )


def student_975(degrees: int) -> float:
    """Student's 97.5% quantile (Abramowitz and Stegun 26.7.5). Importing SciPy costs more than scoring."""
    if degrees <= 2:
        return 12.7062 if degrees == 1 else 4.3027
    z = NormalDist().inv_cdf(0.975)
    terms = (
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / 92160,
    )
    return z + sum(term / degrees**power for power, term in enumerate(terms, 1))
