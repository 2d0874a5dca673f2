"""What one item scores by itself."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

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
