"""Standard errors and 95% intervals, by resampling whole scenes with a fixed seed.

Questions about one scene rise and fall together, so the scene is the unit. Resampling knows only what
was seen, which is too little with few scenes or rare outcomes, so an interval also allows for unseen items.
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
ROUNDING = 1e-9  # differences below this come from the order of summing
_OVERSHOOT = 1e-3  # resamples in float32 may pass a bound by this much
_WEIGHTS_PER_BATCH = 1 << 19  # bounds memory when there are many scenes


@dataclass(frozen=True, slots=True)
class Estimate:
    value: float | None
    stderr: float | None = None
    low: float | None = None
    high: float | None = None
    n: int = 0


@dataclass(frozen=True, slots=True, eq=False)
class Spread:
    """A value, with all that its interval is made from."""

    value: float
    draws: np.ndarray  # the value on each resample
    items: np.ndarray  # how many define it in each scene
    bounds: tuple[float, float]
    size: float = 0.0  # how far from the value an item may lie on a side without a bound
    trials: float = math.inf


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
            if table.column(metric.statistic)[1].any():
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
        metric.name: summarise(spread_of(metric, table, float(value), draws))
        for metric, (value,), draws in zip(
            metrics, combine(metrics, table), resample(metrics, table), strict=True
        )
    }


def spread_of(metric: Metric, table: SceneTable, value: float, draws: np.ndarray) -> Spread:
    sums, items = table.column(metric.statistic)
    if not math.isfinite(value):
        return Spread(value, draws, items, (-math.inf, math.inf))
    seen = np.append(draws[np.isfinite(draws)], value)
    if metric.scale is not None:
        seen = np.append(seen, metric.scale * sums[items > 0] / items[items > 0])
    is_error = not (metric.higher_is_better or metric.grades)
    least, most = metric.bounds or sorted((0.0, math.inf if is_error else metric.scale or 100.0))
    # A plugin may leave the usual scale without saying so.
    bounds = (
        least if seen.min() > least - _OVERSHOOT else -math.inf,
        most if seen.max() < most + _OVERSHOOT else math.inf,
    )
    trials = metric.trials(Totals(table, np.ones((1, len(items))))).item() if metric.trials else math.inf
    return Spread(value, draws, items, bounds, float(np.abs(seen).max()), trials)


def summarise(spread: Spread) -> Estimate:
    """Each end is the farther of two: the percentile interval's, and Student's with room for unseen items."""
    value, draws = spread.value, spread.draws[np.isfinite(spread.draws)]
    scene_count, n = int(np.count_nonzero(spread.items)), int(spread.items.sum())
    if not math.isfinite(value):
        return Estimate(None, n=n)
    if scene_count < 2 or len(draws) < 2:
        return Estimate(value, n=n)
    widening = math.sqrt(scene_count / (scene_count - 1))  # Hesterberg 2015, "expanded percentile"
    stderr = float(draws.std(ddof=1)) * widening
    tail = NormalDist().cdf(-widening * student_975(scene_count - 1))
    low, high = np.interp([tail, 1 - tail], np.linspace(0, 1, len(draws)), np.sort(draws)).tolist()

    effective_scenes = round(n**2 / float(np.square(spread.items).sum()))  # Kish: unequal ones count as fewer
    t = student_975(max(1, effective_scenes - 1))
    # The share that may be unlike all that was seen: Wilson's limit for items, or more if few scenes may
    # have missed a bad one. That second term is set by benchmarks/intervals.py, not by theory.
    unseen = max(t**2 / (min(n, spread.trials) + t**2), 4 / (scene_count**2 + 4))
    down, up = (
        math.hypot(t * stderr, unseen * (bound - value if math.isfinite(bound) else spread.size))
        for bound in spread.bounds
    )
    low = min(value, max(min(low, value - down), spread.bounds[0]))
    high = max(value, min(max(high, value + up), spread.bounds[1]))
    if not spread.trials or high - low < ROUNDING:
        return Estimate(value, stderr, n=n)
    return Estimate(value, stderr, float(low), float(high), n)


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
