"""Real-3DQA's filter: keep the items that cannot be answered without the scene."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spatial_evals.analysis.pairing import Aligned, item_metric, shared_metrics
from spatial_evals.errors import OptionError, warn_once


@dataclass(frozen=True)
class Debiased:
    metric: str
    items: int
    removed_by_pairs: int
    removed_by_text_only: int
    ids: list[str]


def debias(
    pairs: Sequence[tuple[Aligned, Aligned]],
    text_only: Sequence[Aligned],
    metric: str | None,
    threshold: float,
) -> Debiased:
    """Remove what any model and its blind twin both get right, then what any text-only model gets right."""
    results = [result for pair in pairs for result in pair] + list(text_only)
    name = _deciding_metric(results, metric)
    if unscored := np.isnan([result.item_values(name) for result in results]).all(axis=0).sum():
        warn_once(f"{unscored:,} items have no {name} of their own, and are kept.")

    def right(result: Aligned) -> set[str]:
        values = result.item_values(name).round(9)  # a mean of full scores may fall short by rounding
        return {item.id for item, value in zip(result.items, values, strict=True) if value >= threshold}

    by_pairs = {item_id for full, blind in pairs for item_id in right(full) & right(blind)}
    by_text = {item_id for result in text_only for item_id in right(result)} - by_pairs
    ids = [item.id for item in results[0].items if item.id not in by_pairs and item.id not in by_text]
    return Debiased(name, len(results[0].items), len(by_pairs), len(by_text), ids)


def _deciding_metric(results: Sequence[Aligned], wanted: str | None) -> str:
    name = item_metric(results, wanted)
    if name is None or wanted not in (None, name) or not results[0].metrics[name].higher_is_better:
        valid = [
            other
            for other in shared_metrics(results)
            if item_metric(results, other) == other and results[0].metrics[other].higher_is_better
        ]
        raise OptionError(
            f"{wanted or 'The headline'} does not say whether one item is right. "
            f"Choose --metric from: {', '.join(valid) or 'none'}."
        )
    return name
