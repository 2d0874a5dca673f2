"""The oracle view of Jin, He and Yang (arXiv:2502.08503), with the controls that show its inflation.

Scores come as an array of questions x views x samples. Best-of-N averages each view's samples and takes each
question's best view. The maximum of noisy means is too high even where no view is better, so split-half
chooses the view on half of the samples and scores it on the other half.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from spatial_evals.scorers.metric import Metric
from spatial_evals.scorers.resampling import Estimate, estimate


@dataclass(frozen=True)
class Oracle:
    best_of_n: Estimate
    k1: Estimate  # one view, with no choice: the mean over the views
    split_half: Estimate
    best_of_n_gain: Estimate  # over k1, paired
    split_half_gain: Estimate
    views: Mapping[str, Estimate]  # k = 1 for each view
    chosen: Mapping[str, int]  # questions on which each view is best; a tie goes to the earlier view


def best_view(scores: np.ndarray, views: Sequence[str], scene_ids: Sequence[str]) -> Oracle:
    means = scores.mean(axis=2)
    best, single = means.max(axis=1), means.mean(axis=1)
    held_out = _split_half(scores)
    columns = [best, single, held_out, best - single, held_out - single, *means.T]
    metrics = [Metric.mean(str(index), scale=1.0) for index in range(len(columns))]
    rows = [
        {metric.name: value for metric, value in zip(metrics, values, strict=True) if value == value}
        for values in np.column_stack(columns).tolist()
    ]
    plain, k1, halved, plain_gain, halved_gain, *alone = estimate(metrics, rows, scene_ids).values()
    wins = np.bincount(_is_best(means).argmax(axis=1), minlength=len(views)).tolist()
    by_view, chosen = dict(zip(views, alone, strict=True)), dict(zip(views, wins, strict=True))
    return Oracle(plain, k1, halved, plain_gain, halved_gain, by_view, chosen)


def _is_best(means: np.ndarray) -> np.ndarray:
    # The same scores summed in another order must still tie.
    return means >= means.max(axis=1, keepdims=True) - 1e-9


def _split_half(scores: np.ndarray) -> np.ndarray:
    """Each half chooses for the other. Tied views share the choice, so their order does not matter."""
    middle = scores.shape[2] // 2
    if not middle:
        return np.full(len(scores), np.nan)
    first, second = scores[:, :, :middle].mean(axis=2), scores[:, :, middle:].mean(axis=2)
    return (
        np.mean(second, axis=1, where=_is_best(first)) + np.mean(first, axis=1, where=_is_best(second))
    ) / 2
