"""Paired comparison of two results, and a leaderboard of several."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from spatial_evals.analysis.pairing import Aligned, item_metric, lacking, main_metric, shared_metrics
from spatial_evals.report import Report
from spatial_evals.scorers.differences import Difference, difference
from spatial_evals.scorers.resampling import Estimate, summarise


@dataclass(frozen=True)
class Flips:
    """The items that one result scores higher on than the other."""

    metric: str
    a_better: list[str]
    b_better: list[str]


@dataclass(frozen=True)
class Standing:
    rank: int
    label: str
    model: str | None
    signature: str
    score: Estimate
    tied_with: list[str]  # results whose paired difference from this one is within noise


def estimate_of(result: Aligned, metric: str) -> Estimate:
    score = result.scores[metric]
    return summarise(
        score.value, score.draws, int((score.items_by_scene > 0).sum()), int(score.items_by_scene.sum())
    )


def differences(first: Aligned, second: Aligned) -> dict[str, Difference]:
    return {
        name: difference(first.scores[name], second.scores[name]) for name in shared_metrics([first, second])
    }


def flips(first: Aligned, second: Aligned, metric: str | None = None) -> Flips | None:
    name = item_metric([first, second], metric)
    if name is None:
        return None
    sign = 1 if first.metrics[name].higher_is_better else -1
    rows = list(zip(first.items, first.item_values(name), second.item_values(name), strict=True))
    return Flips(
        name,
        [item.id for item, one, other in rows if sign * (one - other) > 0],
        [item.id for item, one, other in rows if sign * (one - other) < 0],
    )


def signature_differences(results: Sequence[Aligned]) -> dict[str, list[str | None]]:
    """Each field that is not the same everywhere, with its value in each result."""
    signatures = [result.report.signature_fields for result in results]
    names = dict.fromkeys(name for signature in signatures for name in signature)
    values = {name: [signature.get(name) for signature in signatures] for name in names}
    return {name: row for name, row in values.items() if len(set(row)) > 1}


def scoring_differences(results: Sequence[Aligned]) -> list[str]:
    """The signature's fields that differ and belong to the scoring: equal replies would not score alike."""
    scoring = [result.evaluation.scoring_fields for result in results]
    return [name for name in signature_differences(results) if all(name in fields for fields in scoring)]


def generation_differences(reports: Sequence[Report]) -> dict[str, list[Any]]:
    """Each generation setting that differs among the reports that record theirs, with its value in each."""
    recorded = [report.generation for report in reports if report.generation]
    return {
        name: [report.generation.get(name) for report in reports]
        for name in dict.fromkeys(name for settings in recorded for name in settings)
        if any(settings.get(name) != recorded[0].get(name) for settings in recorded)
    }


def leaderboard(results: Sequence[Aligned], metric: str | None = None) -> tuple[str, list[Standing]]:
    """The metric used, and the standings, best first. Equal scores share a rank, as in 1, 2, 2, 4."""
    name = main_metric(results, metric)
    sign = 1 if results[0].metrics[name].higher_is_better else -1

    def merit(result: Aligned) -> float:
        value = result.scores[name].value
        return round(sign * value, 9) if math.isfinite(value) else -math.inf

    ordered = sorted(results, key=merit, reverse=True)
    return name, [
        Standing(
            rank=1 + sum(merit(other) > merit(result) for other in ordered),
            label=result.label,
            model=result.report.model,
            signature=result.report.signature,
            score=estimate_of(result, name),
            tied_with=[
                other.label
                for other in ordered
                if other is not result
                and not lacking([result, other], name)
                and not difference(result.scores[name], other.scores[name]).beyond_noise()
            ],
        )
        for result in ordered
    ]
