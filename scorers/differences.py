"""Paired differences between two runs on the same items. Both are resampled on the same scenes."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from spatial_evals.scorers.metric import Metric, SceneTable, Statistics
from spatial_evals.scorers.resampling import SEED, combine, resample, summarise

ALPHA = 0.05
_ROUNDING = 1e-9  # differences below this come from the order of summing
_EXACT_UP_TO = 12  # scenes; with more, as many exchanges are drawn as there are of these
_CHOICES_PER_BATCH = 1 << 19  # bounds memory when there are many scenes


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
    sums_by_scene: np.ndarray | None = None  # of a metric that is a mean


def resampled(
    metrics: Sequence[Metric], rows: Sequence[Statistics], scene_ids: Sequence[str]
) -> dict[str, Resampled]:
    table = SceneTable(rows, scene_ids)
    values, draws = combine(metrics, table), resample(metrics, table)
    return {
        metric.name: Resampled(
            float(values[index, 0]),
            draws[index],
            table.column(metric.statistic)[1],
            None if metric.scale is None else table.column(metric.statistic)[0],
        )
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
    if p_value is not None and first.sums_by_scene is not None and second.sums_by_scene is not None:
        # Scenes in which the runs agree point no way, and resampling takes a few that differ for many.
        differ = np.abs(first.sums_by_scene - second.sums_by_scene) > _ROUNDING
        differ |= first.items_by_scene != second.items_by_scene
        p_value = max(p_value, least_p_value(int(differ.sum())))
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
    return max(float(2 * stdtr(scene_count - 1, -t)), least_p_value(scene_count))


def least_p_value(scene_count: int) -> float:
    """No test can say more than that every scene points the same way."""
    return min(1.0, 2.0 ** (1 - min(scene_count, 1000)))


def exchange_test(
    metric: Metric, first: Sequence[Statistics], second: Sequence[Statistics], scene_ids: Sequence[str]
) -> float:
    """How often the runs differ as much, either way, when they change places in scenes chosen by chance.

    This p-value is exact if it makes no difference which run is which, however few the scenes and however
    rarely the runs differ. Resampling is too sure in both cases.
    """
    table = SceneTable([*first, *second], [side + key for side in "ab" for key in scene_ids])
    count = table.scene_count // 2
    sums, items = table.column(metric.statistic)
    if metric.scale is not None and np.array_equal(items[:count], items[count:]):
        gaps = sums[:count] - sums[count:]
        gaps = gaps[np.abs(gaps) > _ROUNDING]
        found = [np.einsum("ws,s->w", 1.0 - 2 * moved, gaps) for moved in _exchanges(len(gaps))]
    else:
        differs = [one != other for one, other in zip(first, second, strict=True)]
        scenes, found = np.unique(table.scene_of_row[: len(first)][differs]), []
        for moved in _exchanges(len(scenes), width=count):
            weights = np.zeros((len(moved), count))
            weights[:, scenes] = moved
            weights = np.hstack([1 - weights, weights])
            found.append(combine([metric], table, weights)[0] - combine([metric], table, 1 - weights)[0])
    sizes = np.abs(np.concatenate(found))
    return float(np.mean(~(sizes < sizes[0] - _ROUNDING)))  # an undefined one counts against the finding


def _exchanges(count: int, width: int = 1) -> Iterator[np.ndarray]:
    """Batches of which scenes change places. In the first row none does."""
    total, batch = 2 ** min(count, _EXACT_UP_TO), max(1, _CHOICES_PER_BATCH // max(count, width))
    generator = np.random.RandomState(SEED)
    for start in range(0, total, batch):
        numbers = np.arange(start, min(start + batch, total))[:, None]
        if count <= _EXACT_UP_TO:
            yield (numbers >> np.arange(count) & 1).astype(bool)
        else:
            yield generator.randint(2, size=(len(numbers), count), dtype=bool) & (numbers > 0)
