"""A scoring job: an evaluation with the replies that were read for it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from spatial_evals.evaluation import Evaluation
from spatial_evals.records import Item, Reply
from spatial_evals.report import Report
from spatial_evals.selection import shard_of, subset_of


@dataclass(frozen=True, slots=True)
class Reading:
    """How to read the predictions, as opposed to the options of the evaluation."""

    partial: bool = False
    inline_references: bool = False
    skip_damaged: bool = False
    id_field: str | None = None
    prediction_field: str | None = None
    epoch: int | None = None
    model: str | None = None


@dataclass(frozen=True)
class Job:
    evaluation: Evaluation
    replies: Sequence[Reply]
    partial: bool = False
    model: str | None = None
    recorded: Mapping[str, str] = field(
        default_factory=dict
    )  # signature fields that are not ours to work out
    stored_options: Mapping[str, Any] = field(default_factory=dict)  # kept in the report, but not applied
    notes: Sequence[str] = ()

    def report(self) -> Report:
        report = self.evaluation.report(self.replies, self.partial, self.recorded)
        return replace(
            report,
            options={**self.stored_options, **report.options},
            warnings=[*self.notes, *report.warnings],
            model=self.model,
        )

    def submission(self) -> Any:
        return self.evaluation.benchmark.submission(*self.evaluation.predictions(self.replies, self.partial))


def selected_items(evaluation: Evaluation) -> list[Item]:
    """The split cut down by ``subset`` and ``shard``. Whether an item could be asked here does not matter."""
    settings, items = evaluation.settings, list(evaluation.items_by_id.values())
    if settings.subset:
        items = subset_of(items, settings.subset, label(evaluation))
    return shard_of(items, settings.shard) if settings.shard else items


def label(evaluation: Evaluation) -> str:
    return f"{evaluation.entry.name} {evaluation.settings.split}"
