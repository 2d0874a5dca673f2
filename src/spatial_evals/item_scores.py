"""What one item scores by itself."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from spatial_evals.report import ScoredItem
from spatial_evals.scorers.metric import Metric, SceneTable, Statistics
from spatial_evals.scorers.resampling import combine

_BATCH = 128


def item_scores(metric: Metric, rows: Sequence[Statistics]) -> np.ndarray:
    """The metric on each item alone, or NaN. For BLEU and METEOR that is the sentence score."""
    if metric.scale is not None:
        return metric.scale * np.array([row.get(metric.statistic) for row in rows], dtype=float)
    parts = []
    for start in range(0, len(rows), _BATCH):
        batch = rows[start : start + _BATCH]
        table = SceneTable(batch, [f"{index:03d}" for index in range(len(batch))])
        values = combine([metric], table, np.eye(len(batch)))[0]
        parts.append(np.where(table.column(metric.statistic)[1] > 0, values, np.nan))
    return np.concatenate(parts)


def own_scores(metric: Metric, items: Sequence[ScoredItem]) -> np.ndarray:
    """As ``item_scores``, but NaN throughout if the metric scores groups."""
    defining = Counter(item.group for item in items if item.statistics.get(metric.statistic) is not None)
    has_groups = any(size > 1 for group, size in Counter(item.group for item in items).items() if group)
    if has_groups and None not in defining and set(defining.values()) == {1}:
        return np.full(len(items), np.nan)  # a group's score stands with one of its items
    return item_scores(metric, [item.statistics for item in items])


def by_item(metrics: Sequence[Metric], items: Sequence[ScoredItem]) -> list[dict[str, float]]:
    """Each item's own scores by name, without those that it lacks."""
    columns = {metric.name: own_scores(metric, items).tolist() for metric in metrics}
    return [
        {name: column[at] for name, column in columns.items() if math.isfinite(column[at])}
        for at in range(len(items))
    ]


def by_preference(main: str | None, names: Iterable[str]) -> list[str]:
    """The order in which to try metrics for an item's verdict. A group's score rests on its items' match."""
    match = "em_guarded" if main and main.endswith("_guarded") else "em_refined"
    return sorted(names, key=lambda name: (name != main, name != match))
