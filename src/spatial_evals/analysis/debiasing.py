"""Real-3DQA's filter: keep the items that cannot be answered without the scene."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from spatial_evals.analysis.pairing import Aligned, require_item_metric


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
    name = require_item_metric(results, metric)

    def right(result: Aligned) -> set[str]:
        values = result.item_values(name) or []
        return {item.id for item, value in zip(result.items, values, strict=True) if value >= threshold}

    by_pairs = {item_id for full, blind in pairs for item_id in right(full) & right(blind)}
    by_text = {item_id for result in text_only for item_id in right(result)} - by_pairs
    ids = [item.id for item in results[0].items if item.id not in by_pairs and item.id not in by_text]
    return Debiased(name, len(results[0].items), len(by_pairs), len(by_text), ids)
