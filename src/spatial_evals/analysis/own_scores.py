"""Which metrics say whether one item is right, and each item's score on them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from spatial_evals.item_scores import item_scores
from spatial_evals.report import ScoredItem
from spatial_evals.scorers.metric import Metric


def own_scores(metric: Metric, items: Sequence[ScoredItem]) -> np.ndarray:
    """The metric on each item alone. NaN where it does not apply, and throughout if it scores groups."""
    defining = Counter(item.group for item in items if item.statistics.get(metric.statistic) is not None)
    has_groups = any(size > 1 for group, size in Counter(item.group for item in items).items() if group)
    if has_groups and None not in defining and set(defining.values()) == {1}:
        return np.full(len(items), np.nan)  # a group's score stands with one of its items
    return item_scores(metric, [item.statistics for item in items])


def by_preference(main: str | None, names: Iterable[str]) -> list[str]:
    """The order in which to try metrics for an item's verdict. Group scores rest on the refined match."""
    return sorted(names, key=lambda name: (name != main, name != "em_refined"))
