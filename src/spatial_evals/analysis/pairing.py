"""Lining finished results up item by item, so that they can be compared."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from spatial_evals.data.offline import without_downloads
from spatial_evals.errors import InputError, SpatialEvalsError, examples, warn_once
from spatial_evals.evaluation import Evaluation
from spatial_evals.item_scores import by_preference, own_scores
from spatial_evals.options import Shapes, choose
from spatial_evals.records import Item
from spatial_evals.report import Report, ScoredItem, measure
from spatial_evals.runs.rescoring import evaluation_of
from spatial_evals.scorers.differences import Resampled, resampled
from spatial_evals.scorers.metric import Metric, Scorer

_THRESHOLD = re.compile(r"_\d*\.\d+$")


@dataclass(frozen=True)
class Aligned:
    """One result, cut to the items that it shares with the others."""

    label: str
    report: Report
    evaluation: Evaluation
    items: Sequence[ScoredItem]

    @cached_property
    def metrics(self) -> dict[str, Metric]:
        return {
            metric.name: metric for metric in self.evaluation.metrics if metric.name in self.report.metrics
        }

    @cached_property
    def scores(self) -> dict[str, Resampled]:
        rows = [item.statistics for item in self.items]
        return resampled(list(self.metrics.values()), rows, [item.scene_id for item in self.items])

    def item_values(self, name: str) -> np.ndarray:
        return own_scores(self.metrics[name], self.items)

    @cached_property
    def parts(self) -> dict[tuple[str, str], list[ScoredItem]]:
        """The items of each part of the breakdown, by tag and value."""
        found = defaultdict(list)
        for item in self.items:
            for part in item.tags.items():
                found[part].append(item)
        return dict(sorted(found.items()))

    def fields_of(self, name: str) -> list[str]:
        """The signature's fields that this metric's scorer adds, and those of options for scoring alone."""
        scorer = self._scorer(name)
        predictions = [item.prediction for item in self.items]
        own = [*scorer.signature(), *scorer.signature_of(predictions)] if scorer else []
        shapes = self.evaluation.shapes
        return own + [
            key for key in self.evaluation.benchmark.options.changed() if shapes(key) is Shapes.SCORE
        ]

    def _scorer(self, name: str) -> Scorer | None:
        return next((s for s in self.evaluation.scorers if any(m.name == name for m in s.metrics)), None)

    def score(self, name: str, part: tuple[str, str] | None = None) -> Resampled | None:
        """A metric on all the items or on one part. None where it is undefined or would need absent data."""
        scorer = self._scorer(name)
        if scorer is None or name not in self.metrics or (part and part not in self.parts):
            return None
        found = self._part_score(scorer, name, part) if part else self.scores[name]
        return found if found and math.isfinite(found.value) else None

    def _part_score(self, scorer: Scorer, name: str, part: tuple[str, str]) -> Resampled | None:
        items = self.parts[part]
        rows, scene_ids = [item.statistics for item in items], [item.scene_id for item in items]
        found = resampled([self.metrics[name]], rows, scene_ids)[name]
        if type(scorer).within is Scorer.within:
            return found
        # A part may be a corpus of its own, as for CIDEr. The stored score tells whether that matters.
        stored = self.report.breakdown.get(part[0], {}).get(part[1], {}).get(name)
        if len(self.items) == len(self.report.items):
            if stored is None or stored.value is None:
                return None
            if math.isclose(found.value, stored.value, abs_tol=1e-9):
                return found
        if (truth := self._truth) is None:
            return None
        own = scorer.within([truth[item.id] for item in items], [item.prediction for item in items], rows)
        return resampled([self.metrics[name]], own, scene_ids)[name]

    @cached_property
    def _truth(self) -> Mapping[str, Item] | None:
        try:
            return items_scored(self.report, self.evaluation)
        except SpatialEvalsError:
            warn_once(
                f"Without its data (see --data-dir), {self.label} cannot be compared by type on metrics that "
                "depend on the other items, such as CIDEr."
            )
            return None


def items_scored(report: Report, evaluation: Evaluation) -> Mapping[str, Item]:
    """The questions and references behind a result, by id. Raises unless those very ones are at hand."""
    with without_downloads():
        if evaluation.benchmark.data_hash() != report.signature_fields.get("data"):
            raise InputError("the data folder holds other files than it was scored against.")
        return evaluation.items_by_id


def align(
    reports: Mapping[str, Report], intersect: bool = False, data_dir: Path | str | None = None
) -> list[Aligned]:
    """The reports on the same items in the same order. They are labelled by the mapping's keys."""
    (first_label, first), *others = reports.items()
    shared = {item.id for item in first.items}
    for label, report in others:
        if _subject(report) != _subject(first):
            raise InputError(
                f"{first_label} is a result on {_subject(first)} and {label} on {_subject(report)}. "
                "Only results on one benchmark and split can be set side by side."
            )
        ids = {item.id for item in report.items}
        if ids != shared and not intersect:
            raise InputError(
                f"{first_label} has {len(shared):,} items and {label} has {len(ids):,}, and they differ in "
                f"{examples(sorted(ids ^ shared))}. To use only the items they share, add --intersect."
            )
        if report.signature_fields.get("data") != first.signature_fields.get("data"):
            warn_once(f"{first_label} and {label} were scored against different data files.")
        shared &= ids
    if not shared:
        raise InputError(f"{examples(reports)} share no items. Check their seeds, subsets and shards.")
    order = [item.id for item in first.items if item.id in shared]
    scene_of = {item.id: item.scene_id for item in first.items}
    aligned = []
    for label, report in reports.items():
        evaluation = evaluation_of(report, data_dir)
        by_id = {item.id: item for item in report.items}
        items = [by_id[item_id] for item_id in order]
        if unknown := [item.id for item in items if item.scene_id != scene_of[item.id]]:
            raise InputError(
                f"{first_label} and {label} give the ids {examples(unknown)} to different scenes. "
                "Compare results on the same data and seed."
            )
        if len(items) < len(by_id):
            items = _measured_again(label, report, evaluation, items)
        aligned.append(Aligned(label, report, evaluation, items))
    return aligned


def _subject(report: Report) -> str:
    return f"{report.benchmark} {report.options['split']}"


def _measured_again(
    label: str, report: Report, evaluation: Evaluation, items: list[ScoredItem]
) -> list[ScoredItem]:
    """CIDEr and group scores depend on which other items there are."""
    if all(scorer.standalone for scorer in evaluation.scorers):
        return items
    try:
        with without_downloads():
            by_id = items_scored(report, evaluation)
            truth = [by_id[item.id] for item in items]
            return measure(evaluation.scorers, truth, [item.prediction for item in items])
    except SpatialEvalsError:
        warn_once(
            f"Without its data (see --data-dir), {label} cannot be scored again on the shared items. Its "
            "CIDEr weights and group scores stay those of all its items."
        )
        return items


def shared_metrics(results: Sequence[Aligned]) -> list[str]:
    names = [name for name in results[0].metrics if all(name in result.metrics for result in results)]
    if not names:
        raise InputError(f"{examples(result.label for result in results)} have no metric in common.")
    return names


def main_metric(results: Sequence[Aligned], wanted: str | None = None) -> str:
    """The metric to rank or judge by: the one asked for, else the headline if that is defined."""
    names = shared_metrics(results)
    if wanted is not None:
        choose("metric", wanted, names, "This set of results")
        return wanted
    defined = [name for name in names if not lacking(results, name)]
    headline = results[0].evaluation.headline
    kin = [name for name in defined if _THRESHOLD.sub("", name) == _THRESHOLD.sub("", headline or "")]
    return headline if headline in defined else (kin or defined or names)[0]


def lacking(results: Sequence[Aligned], metric: str) -> list[str]:
    """The labels of the results for which this metric is undefined."""
    return [result.label for result in results if not math.isfinite(result.scores[metric].value)]


def item_metric(results: Sequence[Aligned], wanted: str | None = None) -> str | None:
    """A metric that items have by themselves, by preference the main one."""
    names = by_preference(main_metric(results, wanted), shared_metrics(results))
    return next(
        (name for name in names if all(np.isfinite(r.item_values(name)).any() for r in results)), None
    )
