"""Paired differences between runs on the same items, and the one test of whether they are noise.

The p-value is how often the runs differ as much, either way, when they change places in scenes chosen by
chance. It is exact if it makes no difference which run is which, however few the scenes and however rarely
the runs differ.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from statistics import variance

import numpy as np

from spatial_evals.scorers.metric import Metric, SceneTable, Statistics
from spatial_evals.scorers.resampling import (
    ROUNDING,
    SEED,
    Estimate,
    Spread,
    combine,
    scene_weights,
    spread_of,
    summarise,
)

ALPHA = 0.05
NEGLIGIBLE = 0.005  # a smaller difference prints as 0.00, and may be no more than BLEU's smoothing
_EXACT_UP_TO = 12  # scenes; with more, as many exchanges are drawn as there are of these
_CHOICES_PER_BATCH = 1 << 19  # bounds memory when there are many scenes

_Scenes = tuple[str, ...]  # sorted ids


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


class _Run:
    """One run's metrics. They are worked out together and kept, since they share sums and rankings."""

    def __init__(self, metrics: Sequence[Metric], rows: Sequence[Statistics], scene_ids: Sequence[str]):
        self.metrics, self.table = metrics, SceneTable(rows, scene_ids)
        self.scenes = tuple(sorted(set(scene_ids)))
        self.values = self._named(combine(metrics, self.table)[:, 0])
        self._draws: dict[_Scenes, dict[str, np.ndarray]] = {}
        self.exchanged: dict[tuple[_Run, _Scenes, bytes], dict[str, np.ndarray]] = {}

    def _named(self, values: np.ndarray) -> dict[str, np.ndarray]:
        return {metric.name: own for metric, own in zip(self.metrics, values, strict=True)}

    def places(self, scenes: _Scenes) -> np.ndarray:
        """Where its own scenes are among these."""
        return np.arange(len(scenes)) if scenes == self.scenes else np.searchsorted(scenes, self.scenes)

    def column(self, key: str, scenes: _Scenes) -> tuple[np.ndarray, np.ndarray]:
        own, places = self.table.column(key), self.places(scenes)
        sums, items = np.zeros((len(scenes), *own[0].shape[1:])), np.zeros(len(scenes))
        sums[places], items[places] = own
        return sums, items

    def draws(self, scenes: _Scenes) -> dict[str, np.ndarray]:
        """Its metrics on each resample of these scenes, which include its own."""
        if scenes not in self._draws:
            places = self.places(scenes)
            batches = (weights.take(places, axis=1) for weights in scene_weights(len(scenes)))
            self._draws[scenes] = self._named(
                np.hstack([combine(self.metrics, self.table, w) for w in batches])
            )
        return self._draws[scenes]


@dataclass(frozen=True, eq=False)
class Resampled:
    """A metric of one run, or its mean over several. Scenes are resampled only once that is needed."""

    metric: Metric
    _runs: tuple[_Run, ...]

    @property
    def values(self) -> list[float]:
        """Each run's."""
        return [float(run.values[self.metric.name]) for run in self._runs]

    @property
    def value(self) -> float:
        return sum(self.values) / len(self._runs)

    @property
    def scenes(self) -> int:
        """How many define the metric."""
        return int(np.count_nonzero(self._items(self._scene_ids)))

    @cached_property
    def estimate(self) -> Estimate:
        return summarise(self._spread(self._scene_ids)) if self.scenes else Estimate(None)

    @cached_property
    def _scene_ids(self) -> _Scenes:
        return tuple(sorted({scene for run in self._runs for scene in run.scenes}))

    def _items(self, scenes: _Scenes) -> np.ndarray:
        """Asking the same items again adds none."""
        return np.max([run.column(self.metric.statistic, scenes)[1] for run in self._runs], axis=0)

    def _spread(self, scenes: _Scenes) -> Spread:
        each = [
            spread_of(self.metric, run.table, value, run.draws(scenes)[self.metric.name])
            for run, value in zip(self._runs, self.values, strict=True)
        ]
        return Spread(
            self.value,
            np.mean([one.draws for one in each], axis=0),
            self._items(scenes),
            (min(one.bounds[0] for one in each), max(one.bounds[1] for one in each)),
            max(one.size for one in each),
            min(one.trials for one in each),
        )


def resampled(
    metrics: Sequence[Metric], rows: Sequence[Statistics], scene_ids: Sequence[str]
) -> dict[str, Resampled]:
    run = _Run(metrics, rows, scene_ids)
    return {metric.name: Resampled(metric, (run,)) for metric in metrics}


def averaged(runs: Sequence[Resampled]) -> Resampled:
    """The mean of one experiment's runs, which may have different scenes."""
    if len(runs) == 1:
        return runs[0]
    return Resampled(runs[0].metric, tuple(run for one in runs for run in one._runs))


def difference(first: Resampled, second: Resampled) -> Difference:
    """First minus second."""
    scenes = tuple(sorted({*first._scene_ids, *second._scene_ids}))
    if not scenes:
        return Difference(None)
    one, other = first._spread(scenes), second._spread(scenes)
    value, draws = one.value - other.value, one.draws - other.draws
    items = np.minimum(one.items, other.items)
    found = summarise(
        Spread(
            0.0 if abs(value) < ROUNDING else value,
            np.where(np.abs(draws) < ROUNDING, 0.0, draws),
            items,
            (one.bounds[0] - other.bounds[1], one.bounds[1] - other.bounds[0]),
            max(one.size, other.size),
            min(one.trials, other.trials),
        )
    )
    seeds, margin = _welch(value, (first.values, second.values), found.stderr, int(np.count_nonzero(items)))
    if margin and found.low is not None and found.high is not None:
        found = replace(found, low=min(found.low, value - margin), high=max(found.high, value + margin))
    if found.value is None or np.count_nonzero(one.items + other.items) < 2:
        p_value = None
    elif abs(value) < NEGLIGIBLE:
        p_value = 1.0
    else:
        p_value = max(_exchange_test(first, second, scenes), seeds)
    return Difference(found.value, found.stderr, found.low, found.high, found.n, p_value)


def least_p_value(scene_count: int) -> float:
    """No test can say more than that every scene points the same way."""
    return min(1.0, 2.0 ** (1 - min(scene_count, 1000)))


def _welch(
    value: float, seeds: Sequence[Sequence[float]], stderr: float | None, scene_count: int
) -> tuple[float, float]:
    """The p-value and half the interval with the seeds' spread added to the scenes'. Both 0 without any."""
    parts = [(variance(values) / len(values), len(values) - 1) for values in seeds if len(values) > 1]
    if all(part < ROUNDING**2 for part, _ in parts):
        return 0.0, 0.0
    from scipy.special import stdtr, stdtrit

    if stderr:
        parts.append((stderr**2, scene_count - 1))
    total = sum(part for part, _ in parts)
    degrees = total**2 / sum(part**2 / count for part, count in parts)  # Welch and Satterthwaite
    error = math.sqrt(total)
    return float(2 * stdtr(degrees, -abs(value) / error)), float(stdtrit(degrees, 1 - ALPHA / 2) * error)


def _exchange_test(first: Resampled, second: Resampled, scenes: _Scenes) -> float:
    metric, count = first.metric, len(first._runs)
    sums, items = zip(
        *(run.column(metric.statistic, scenes) for run in first._runs + second._runs), strict=True
    )
    if metric.scale is not None and all(np.array_equal(own, items[0]) for own in items):
        gaps = np.mean(sums[:count], axis=0) - np.mean(sums[count:], axis=0)
        gaps = gaps[np.abs(gaps) > ROUNDING]
        found = np.hstack(
            [gaps.sum() - 2 * np.einsum("ws,s->w", moved, gaps) for moved in _exchanges(len(gaps))]
        )
    else:
        # The difference of two means is the mean difference over all pairs, however many runs each has.
        pairs = [_Pair(one, other, scenes) for one, other in product(first._runs, second._runs)]
        differ = np.any([pair.differ() for pair in pairs], axis=0)
        found = np.mean([pair.exchanged(metric, differ) for pair in pairs], axis=0)
    sizes = np.abs(found)
    return float(np.mean(~(sizes < sizes[0] - ROUNDING)))  # an undefined one counts against the finding


class _Pair(SceneTable):
    """Two runs in one table, from their own sums. They alternate, so that scenes keep their order."""

    def __init__(self, first: _Run, second: _Run, scenes: _Scenes):
        self._runs, self._scenes = (first, second), scenes
        self.rows = [*first.table.rows, *second.table.rows]
        self.scene_count = 2 * len(scenes)
        self.scene_of_row = np.concatenate(
            [2 * run.places(scenes)[run.table.scene_of_row] + side for side, run in enumerate(self._runs)]
        )
        self._columns = {}

    def column(self, key: str) -> tuple[np.ndarray, np.ndarray]:
        if key not in self._columns:
            sums, items = zip(*(run.column(key, self._scenes) for run in self._runs), strict=True)
            # A list that one run never defines has no length there.
            both = np.stack(np.broadcast_arrays(*(own.T for own in sums)), axis=-1)
            both = np.ascontiguousarray(both.reshape(*both.shape[:-2], -1).T)
            self._columns[key] = both, np.stack(items, axis=-1).ravel()
        return self._columns[key]

    def differ(self) -> np.ndarray:
        """For each scene, whether exchanging it can change anything."""
        rows: list[list[Statistics]] = [[] for _ in range(self.scene_count)]
        for place, row in zip(self.scene_of_row.tolist(), self.rows, strict=True):
            rows[place].append(row)
        return np.array([one != other for one, other in zip(rows[::2], rows[1::2], strict=True)])

    def exchanged(self, metric: Metric, differ: np.ndarray) -> np.ndarray:
        """The difference under each exchange of the scenes that differ."""
        first, second = self._runs
        known = first.exchanged.setdefault((second, self._scenes, differ.tobytes()), {})
        if metric.name not in known:
            metrics = (
                [metric]
                if metric.scale
                else [m for m in first.metrics if not m.scale and m.name in second.values]
            )
            found = []
            for moved in _exchanges(int(differ.sum()), width=len(differ)):
                weights = np.zeros((len(moved), self.scene_count))
                weights[:, 1::2][:, differ] = moved
                weights[:, ::2] = 1 - weights[:, 1::2]
                found.append(combine(metrics, self, weights) - combine(metrics, self, 1 - weights))
            known.update(zip((m.name for m in metrics), np.hstack(found), strict=True))
        return known[metric.name]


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
