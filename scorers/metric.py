"""A metric is per-item statistics plus a function that combines their totals.

That split lets any metric be sharded, resampled and compared. Statistics are fractions or counts;
metrics are on the papers' scale of 0 to 100. A metric over no items is undefined (NaN).
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from spatial_evals.records import Item, Prediction

# JSON values by name: mostly a number or a flat list of numbers. None or absent means undefined.
Statistics = dict[str, Any]


class SceneTable:
    """Items' statistics, summed within each scene. Scenes are in the order of their ids."""

    def __init__(self, rows: Sequence[Statistics], scene_ids: Sequence[str]):
        position = {scene_id: index for index, scene_id in enumerate(sorted(set(scene_ids)))}
        self.rows = rows
        self.scene_count = len(position)
        self.scene_of_row = np.array([position[scene_id] for scene_id in scene_ids], dtype=np.intp)
        self._columns: dict[str, tuple[np.ndarray, np.ndarray]] = {}

    def column(self, key: str) -> tuple[np.ndarray, np.ndarray]:
        """Per scene, the sum of a statistic and the number of items that define it."""
        if key not in self._columns:
            cells, scenes = [row.get(key) for row in self.rows], self.scene_of_row
            defined = [cell for cell in cells if cell is not None]
            if len(defined) < len(cells):
                scenes = scenes[[cell is not None for cell in cells]]
            values = np.array(defined, dtype=float)
            sums = np.zeros((self.scene_count, *values.shape[1:]))
            np.add.at(sums, scenes, values)
            self._columns[key] = sums, np.bincount(scenes, minlength=self.scene_count).astype(float)
        return self._columns[key]


class Totals:
    """Totals of statistics under several weightings of the scenes. The first axis is the weighting.

    A metric that sums cannot express, such as average precision, reads ``table.rows`` and ``weights``.
    """

    def __init__(self, table: SceneTable, weights: np.ndarray):
        self.table = table
        self.weights = weights  # (weightings, scenes)
        self._products: dict[tuple[str, int], np.ndarray] = {}

    def _weighted(self, key: str, part: int) -> np.ndarray:
        if (key, part) not in self._products:
            # Not BLAS: its rounding varies by machine, and its idle threads burn more than they save.
            self._products[key, part] = np.einsum("ws,s...->w...", self.weights, self.table.column(key)[part])
        return self._products[key, part]

    def sum(self, key: str) -> np.ndarray:
        return self._weighted(key, 0)

    def count(self, key: str) -> np.ndarray:
        return self._weighted(key, 1)

    def mean(self, key: str) -> np.ndarray:
        """The mean of a single-number statistic over the items that define it."""
        return self.sum(key) / self.count(key)


def mean_of_defined(values: np.ndarray) -> np.ndarray:
    """The mean along the first axis, leaving out NaN."""
    return np.nansum(values, axis=0) / np.isfinite(values).sum(axis=0)


@dataclass(frozen=True, slots=True)
class Metric:
    """A named function of the totals of per-item statistics, on a scale of 0 to 100."""

    name: str
    combine: Callable[[Totals], np.ndarray]  # one value per weighting; dividing by zero is silent
    statistic: str  # the items that define this statistic are the metric's n
    higher_is_better: bool = True
    scale: float | None = None  # set where the metric is just this times the statistic's mean
    meaning: str = ""
    """A sentence that tells a report's reader what it measures."""
    grades: bool = True
    """Whether an item that scores 100 is right, and one that scores 0 wrong. Not so for CIDEr or an error."""
    bounds: tuple[float, float] | None = None
    """The least and the most it can be, for its interval. By default 0 and ``scale`` or 100."""
    trials: Callable[[Totals], np.ndarray] | None = None
    """How many observations it rests on, for its interval, if they may be fewer than the items."""
    reward: Callable[[Statistics], float] | None = None
    """What ``Reward`` gives an item, from 0 to 1, where its own score would pay for a blank or a guess."""

    @classmethod
    def mean(
        cls,
        name: str,
        statistic: str | None = None,
        scale: float = 100.0,
        meaning: str = "",
        grades: bool = True,
        bounds: tuple[float, float] | None = None,
    ) -> Metric:
        """The mean of a statistic, by default the one of the same name, times 100."""
        key = statistic or name
        return cls(name, lambda totals: scale * totals.mean(key), key, True, scale, meaning, grades, bounds)


@dataclass(frozen=True, slots=True)
class Reason:
    """Why an item got its score on some metrics, for a report's reader."""

    metrics: Sequence[str]
    """The names of those that it explains."""
    name: str
    """A few words, by which items can be filtered."""
    text: str
    """A sentence or two about this item."""


class MetricWarning(str):
    """A warning that concerns only some metrics, and is not printed where none of them is."""

    metrics: frozenset[str]


def warning_about(metrics: Iterable[str], text: str) -> str:
    warning = MetricWarning(text)
    warning.metrics = frozenset(metrics)
    return warning


class Scorer(ABC):
    """Turns predictions into the statistics of some metrics."""

    metrics: Sequence[Metric] = ()
    count_names: Sequence[str] = ()  # the keys of ``counts``
    # True if an item's statistics are cheap and need no other item. Hosts then log them with each sample.
    standalone = False
    always_shown = False  # True if the main metrics cannot be read without these, so summaries have them too

    @abstractmethod
    def statistics(self, items: Sequence[Item], predictions: Sequence[Prediction]) -> Sequence[Statistics]:
        """One record per item. A prediction that is not ``ok`` has no answer and must score as wrong."""

    def within(
        self, items: Sequence[Item], predictions: Sequence[Prediction], rows: Sequence[Statistics]
    ) -> Sequence[Statistics]:
        """The rows for one part of a breakdown. Return changed copies if they depend on the corpus."""
        return rows

    def counts(self, items: Sequence[Item], rows: Sequence[Statistics]) -> dict[str, int]:
        """Further counts for the report, under ``count_names``."""
        return {}

    def warnings(self, items: Sequence[Item], rows: Sequence[Statistics]) -> list[str]:
        """What the report's reader should know about these scores."""
        return []

    def explain(self, item: Item, prediction: Prediction, statistics: Statistics) -> Iterable[Reason]:
        """Reasons for those of an answer's stored ``statistics`` that might surprise. It is ``ok``."""
        return ()

    def signature(self) -> dict[str, str]:
        """Signature fields for whatever changes these scores."""
        return {}

    def signature_of(self, predictions: Sequence[Prediction]) -> dict[str, str]:
        """Signature fields that only the predictions tell, such as the judge behind stored verdicts."""
        return {}

    def signature_from(self, rows: Sequence[Statistics]) -> dict[str, str]:
        """Signature fields that only the items' statistics reveal. They never replace a stated one."""
        return {}

    def signature_before(self, predictions: Sequence[Prediction]) -> dict[str, str]:
        """The value of each field of ``signature`` for a stored run from before that field was signed."""
        return {}

    def check(self) -> None:  # noqa: B027
        """Raise before any model call if scoring would fail."""

    def wants_judgement(self, prediction: Prediction) -> bool:
        """Whether ``judge`` must run before this prediction can be scored."""
        return False

    async def judge(self, item: Item, prediction: Prediction) -> Mapping[str, Any]:
        """A model's verdict as JSON. It becomes ``prediction.judgement``, which logs and results keep."""
        raise NotImplementedError


def measured_again(
    scorer: Scorer, items: Sequence[Item], predictions: Sequence[Prediction], rows: Sequence[Statistics]
) -> Sequence[Statistics]:
    """The ``within`` of a scorer that scores each part of a breakdown as if there were no other items."""
    return [row | own for row, own in zip(rows, scorer.statistics(items, predictions), strict=True)]


class ItemScorer(Scorer):
    """A scorer that looks at one item at a time."""

    standalone = True

    @abstractmethod
    def measure(self, item: Item, prediction: Prediction) -> Statistics:
        """One item's statistics by name. A prediction that is not ``ok`` must score as wrong."""

    def statistics(self, items: Sequence[Item], predictions: Sequence[Prediction]) -> Sequence[Statistics]:
        return [self.measure(item, prediction) for item, prediction in zip(items, predictions, strict=True)]
