"""A finished report with its recipe, which can be scored on any part of its items."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from spatial_evals.data.offline import without_downloads
from spatial_evals.errors import InputError, SpatialEvalsError, warn_once
from spatial_evals.evaluation import Evaluation, evaluation_of
from spatial_evals.item_scores import own_scores
from spatial_evals.recipe import Part, Recipe
from spatial_evals.records import Item
from spatial_evals.report import Report, ScoredItem, measure
from spatial_evals.run import Run
from spatial_evals.scorers.differences import NEGLIGIBLE, Resampled, resampled
from spatial_evals.scorers.metric import Metric, Scorer
from spatial_evals.scorers.resampling import Estimate, estimate

Key = tuple[str, str]  # an item's id and scene
Breakdown = tuple[str, str]  # a tag and one of its values


class Name(str):
    """A result's name, which remembers its parts."""

    source: str  # the file
    subject: str  # the user's label, else the model, else the file's name
    is_label: bool

    @classmethod
    def made(cls, text: str, source: str, subject: str, is_label: bool = False) -> Name:
        name = cls(text)
        name.source, name.subject, name.is_label = source, subject, is_label
        return name

    @classmethod
    def of(cls, key: str, report: Report) -> Name:
        """The key of a mapping of reports as a name."""
        return key if isinstance(key, cls) else cls.made(key, key, report.model or key)


class Result:
    """``items`` are the report's, unless ``on`` made this. Data is read only where a score needs it."""

    def __init__(self, label: str, report: Report, data_dir: Path | str | None = None):
        if not isinstance(report, Report):
            raise InputError(f"{report!r:.80} is no report. Open a file with load_result first.")
        self.label, self.report, self.data_dir = label, report, data_dir
        self.name = Name.of(label, report)
        self.items: Sequence[ScoredItem] = report.items
        self._whole = self
        self._parts: dict[frozenset[Key], Result] = {}
        self._measured: dict[Scorer, Sequence[ScoredItem]] = {}
        self._values: dict[str, dict[str, float]] = {}
        self._scores: dict[tuple[Scorer, Breakdown | None], dict[str, Resampled]] = {}

    def __repr__(self) -> str:
        return f"Result({self.label!r})"

    @cached_property
    def evaluation(self) -> Evaluation:
        if self._whole is not self:
            return self._whole.evaluation
        return evaluation_of(self.report.benchmark, self.report.options, data_dir=self.data_dir)

    @cached_property
    def recipe(self) -> Recipe:
        report = self.report
        try:
            with without_downloads():
                return self.evaluation.recipe(report.signature_fields, [i.prediction for i in report.items])
        except SpatialEvalsError:  # its plugin or its files are elsewhere, so any field may decide anything
            return Recipe({name: Part(text, "questions") for name, text in report.signature_fields.items()})

    @cached_property
    def settings(self) -> dict[str, Any]:
        """All that a difference from another result may name, with its value here."""
        identity = self.report.identity
        model = {f"model's {name}": value for name, value in identity.arguments.items()}
        model |= {"model": identity.name or None, "model's address": identity.address}
        return {**self.report.generation, **self.recipe.options, **self.recipe.fields, **model}

    @property
    def seeds(self) -> tuple[Any, Any]:
        """That of the evaluation, and that of the model's sampling."""
        return self.report.options.get("seed", 0), self.report.generation.get("seed")

    @cached_property
    def keys(self) -> frozenset[Key]:
        return frozenset((item.id, item.scene_id) for item in self.items)

    @cached_property
    def metrics(self) -> dict[str, Metric]:
        return {
            metric.name: metric for metric in self.evaluation.metrics if metric.name in self.report.metrics
        }

    def truth(self) -> Mapping[str, Item]:
        """The questions and references behind it, by id. Raises unless those very ones are at hand."""
        with without_downloads():
            if self.evaluation.benchmark.data_hash() != self.report.signature_fields.get("data"):
                raise InputError("the data folder holds other files than it was scored against.")
            return self.evaluation.items_by_id

    def on(self, keys: Iterable[Key]) -> Result:
        """The result on those of its items only."""
        whole, kept = self._whole, self.keys.intersection(keys)
        if kept == self.keys:
            return self
        if kept not in whole._parts:
            part = whole._parts[kept] = Result(self.label, self.report, self.data_dir)
            part._whole, part.items = whole, [i for i in self.items if (i.id, i.scene_id) in kept]
        return whole._parts[kept]

    @cached_property
    def breakdown(self) -> dict[Breakdown, list[int]]:
        """Where the items of each tag and value are."""
        found = defaultdict(list)
        for at, item in enumerate(self.items):
            for part in item.tags.items():
                found[part].append(at)
        return dict(sorted(found.items()))

    def measured(self, metric: str) -> Sequence[ScoredItem]:
        """The items with that metric's statistics.

        CIDEr and group scores depend on the other items, so without the data a part has none.
        """
        scorer = self._scorer(metric)
        if scorer.standalone or self._whole is self:
            return self.items
        if scorer not in self._measured:
            truth = self._known("has no score on fewer items for metrics such as CIDEr and VRS")
            items = self.items if truth else ()
            with without_downloads():
                known = [truth[item.id] for item in items] if truth else []
                self._measured[scorer] = measure([scorer], known, [item.prediction for item in items])
        return self._measured[scorer]

    def item_values(self, metric: str) -> dict[str, float]:
        """By id, each item's own score, or NaN."""
        if metric not in self._values:  # every pair of runs asks for them
            items = self.measured(metric)
            values = own_scores(self.metrics[metric], items) if items else np.full(len(self.items), np.nan)
            self._values[metric] = dict(zip((item.id for item in self.items), values.tolist(), strict=True))
        return self._values[metric]

    def score(self, metric: str, part: Breakdown | None = None) -> Resampled | None:
        """On all its items, or on one part of the breakdown. None if undefined, or without its data."""
        if metric not in self.metrics or not self.measured(metric) or (part and part not in self.breakdown):
            return None
        scorer = self._scorer(metric)
        if (scorer, part) not in self._scores:
            self._scores[scorer, part] = self._resampled(scorer, self.measured(metric), part)
        found = self._scores[scorer, part].get(metric)
        return found if found and math.isfinite(found.value) else None

    def _resampled(
        self, scorer: Scorer, items: Sequence[ScoredItem], part: Breakdown | None
    ) -> dict[str, Resampled]:
        items = [items[at] for at in self.breakdown[part]] if part else items
        rows, scene_ids = [item.statistics for item in items], [item.scene_id for item in items]
        found = resampled(scorer.metrics, rows, scene_ids)
        if part is None or type(scorer).within is Scorer.within:
            return found
        # A part may be a corpus of its own, as for CIDEr. The stored scores tell where that matters.
        stored = self.report.breakdown.get(part[0], {}).get(part[1], {}) if self._whole is self else None
        same = {
            n: found[n]
            for n, e in (stored or {}).items()
            if n in found and _is_close(found[n].value, e.value)
        }
        if stored is not None and same.keys() == found.keys() & stored.keys():
            return same
        if (truth := self._known("cannot be compared by type on metrics such as CIDEr")) is None:
            return same
        own = scorer.within([truth[item.id] for item in items], [item.prediction for item in items], rows)
        return resampled(scorer.metrics, own, scene_ids)

    def reads_as_today(self, metric: str) -> bool:
        """Whether it has this score too if the answers are taken out of its replies by today's rules."""
        own, again = self.score(metric), self._read_again and self._read_again.score(metric)
        return bool(own and again and abs(own.value - again.value) < NEGLIGIBLE)

    @cached_property
    def _read_again(self) -> Result | None:
        report, predictions = self.report, [item.prediction for item in self.items]
        try:
            self.truth()
            changes = {"extract": "answer", "keep_going": True, "data_dir": self.data_dir}
            evaluation = evaluation_of(report.benchmark, report.options, **changes)
            replies = [prediction.as_reply() for prediction in predictions if prediction.status != "missing"]
            with without_downloads():
                items, read = evaluation.read(
                    Run({}, [p.id for p in predictions], replies, malformed="wrong")
                )
                again = Result(self.label, report, self.data_dir)
                again.items = measure(evaluation.scorers, items, read)
        except SpatialEvalsError:
            return None
        return again

    def _scorer(self, metric: str) -> Scorer:
        return next(s for s in self.evaluation.scorers if any(own.name == metric for own in s.metrics))

    def _known(self, consequence: str) -> Mapping[str, Item] | None:
        try:
            return self.truth()
        except SpatialEvalsError:
            warn_once(f"Without its data (see --data-dir), {self.label} {consequence}.")
            return None


def with_current_intervals(report: Report, data_dir: Path | str | None) -> Report:
    """An earlier release's intervals were too narrow, so they are worked out again from its statistics."""
    if not report.has_old_intervals:
        return report
    result = Result("", report, data_dir)
    try:
        metrics = list(result.metrics.values())
    except SpatialEvalsError:  # its plugin or its data is elsewhere
        return report

    def again(stored: Mapping[str, Estimate], items: Sequence[ScoredItem]) -> dict[str, Estimate]:
        fresh = estimate(metrics, [item.statistics for item in items], [item.scene_id for item in items])
        same = {n: e for n, e in fresh.items() if n in stored and _is_close(e.value or 0, stored[n].value)}
        return {
            n: replace(e, low=same[n].low, high=same[n].high) if n in same else e for n, e in stored.items()
        }

    breakdown = {
        tag: {
            value: again(stored, [report.items[at] for at in result.breakdown.get((tag, value), ())])
            for value, stored in parts.items()
        }
        for tag, parts in report.breakdown.items()
    }
    return replace(
        report, metrics=again(report.metrics, report.items), breakdown=breakdown, has_old_intervals=False
    )


def _is_close(value: float, stored: float | None) -> bool:
    return stored is not None and math.isclose(value, stored, abs_tol=1e-9)
