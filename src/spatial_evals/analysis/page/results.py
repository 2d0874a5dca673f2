"""Finished results as the page shows them: by benchmark, with each item's own scores."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from spatial_evals.analysis.comparison import main_metric
from spatial_evals.analysis.result import Result
from spatial_evals.analysis.tables.rows import Entrant, Experiment
from spatial_evals.errors import SpatialEvalsError, warn_once
from spatial_evals.evaluation import Evaluation
from spatial_evals.item_scores import by_preference
from spatial_evals.records import Item
from spatial_evals.report import Report
from spatial_evals.scorers.metric import Metric
from spatial_evals.scorers.resampling import Estimate

_DECIMALS = 3  # of an item's score, for the page and for all that is counted on it
_RIGHT = 100


class Shown(Result):
    """A result, with what the page cannot show of it."""

    def __init__(self, label: str, report: Report, data_dir: Path | str | None):
        super().__init__(label, report, data_dir)
        self.lacks: dict[str, str] = {}  # each such thing, and why
        # The items of each finding, bar and cell, by name: a sentence, and the gaps between their indices.
        self.picks: dict[str, tuple[str, list[int]]] = {}

    def lack(self, what: str, why: str, error: Exception | None = None) -> None:
        """Errors name folders of this machine, so they go to the terminal and not into the page."""
        if what not in self.lacks:
            self.lacks[what] = why
            warn_once(f"The report lacks {what} of {self.label}: {why} {error or ''}".strip())

    @cached_property
    def known(self) -> Mapping[str, Item]:
        """The questions and references that it was scored against. Empty without them."""
        try:
            return self.truth()
        except SpatialEvalsError as error:
            why = "the data that was scored against is absent or has changed. Name it with --data-dir."
            self.lack("the questions, references, diagnosis, reasons, scenes and prompts", why, error)
            return {}

    @cached_property
    def metrics(self) -> dict[str, Metric]:
        try:
            return super().metrics
        except SpatialEvalsError as error:
            why = "this benchmark's metrics are defined by its data. Run report again with --data-dir."
            self.lack("the items' scores and the comparisons", why, error)
            return {}

    @cached_property
    def item_scores(self) -> dict[str, np.ndarray]:
        """By metric, for those that some item has by itself. NaN where an item does not count."""
        columns = {name: np.array([*self.item_values(name).values()]) for name in self.metrics}
        return {name: own.round(_DECIMALS) for name, own in columns.items() if np.isfinite(own).any()}

    @property
    def origin(self) -> str:
        """What generated its questions. Another seed may give other questions the same ids."""
        return " ".join(self.report.signature_fields.get(name, "") for name in ("split", "seed"))


@dataclass(frozen=True)
class Measure:
    """A metric as the reader chooses it."""

    name: str
    meaning: str
    judge: str | None  # what scores single items: itself, unless it scores groups
    higher_is_better: bool = True
    grades: bool = False
    is_binary: bool = False  # every item is right or wrong


@dataclass(eq=False)
class Section:
    """The results on one benchmark and split."""

    title: str
    results: Sequence[Shown]

    @cached_property
    def headline(self) -> str:
        return next(iter(self.measures), "")

    @cached_property
    def measures(self) -> dict[str, Measure]:
        """Those that some result has a score on, led by the headline."""
        scores = [pair for result in self.results for pair in result.report.metrics.items()]
        names = dict.fromkeys(name for name, score in scores if score.value is not None)
        headline = main_metric(self.results) or self.results[0].evaluation.entry.headline
        return {name: self._measure(name) for name in sorted(names, key=lambda name: name != headline)}

    def _measure(self, name: str) -> Measure:
        metrics = [result.metrics[name] for result in self.results if name in result.metrics]
        meanings = dict.fromkeys(metric.meaning for metric in metrics if metric.meaning)
        meaning = " Under another protocol: ".join(meanings) or "No description of this metric is at hand."
        own = dict.fromkeys(key for result in self.results for key in result.item_scores)
        if not metrics or not own:
            return Measure(name, meaning, None, all(metric.higher_is_better for metric in metrics))
        judge = by_preference(name, own)[0]
        judged = [result for result in self.results if judge in result.item_scores]
        grades = judged[0].metrics[judge].grades
        values = np.concatenate([result.item_scores[judge] for result in judged])
        is_binary = grades and bool(np.isin(values[np.isfinite(values)], (0, _RIGHT)).all())
        return Measure(name, meaning, judge, metrics[0].higher_is_better, grades, is_binary)

    def experiments(self, rows: Sequence[Entrant]) -> list[tuple[Entrant, Experiment]]:
        """What these rows of the paper table have on this benchmark."""
        return [(row, runs) for row in rows for runs in row.experiments.values() if runs[0] in self.results]

    @property
    def lacks(self) -> dict[tuple[str, str], list[str]]:
        """Each thing that is lacking, with its cause, and whose it is."""
        found: dict[tuple[str, str], list[str]] = {}
        for result in self.results:
            for lack in result.lacks.items():
                found.setdefault(lack, []).append(result.label)
        return found


def sections_of(reports: Mapping[str, Report], data_dir: Path | str | None) -> list[Section]:
    members: dict[str, list[Shown]] = {}
    evaluations: dict[str, Evaluation] = {}  # runs with the same options read their items and scenes once
    for label, report in reports.items():
        result = Shown(label, report, data_dir)
        result.evaluation = evaluations.setdefault(
            repr((report.benchmark, report.options)), result.evaluation
        )
        members.setdefault(result.evaluation.label, []).append(result)
    return [Section(title, results) for title, results in members.items()]


# Interval plots, as positions for the templates to draw.


@dataclass(frozen=True)
class Axis:
    bottom: float
    top: float

    def place(self, value: float) -> float:
        """In per cent of the axis."""
        return round(100 * (value - self.bottom) / (self.top - self.bottom), 1)


@dataclass(frozen=True)
class Plot:
    tag: str
    parts: dict[str, dict[str, Estimate]]  # by the tag's value, then by run
    axis: Axis


def axis_for(scores: Sequence[Estimate]) -> Axis:
    ends = [0, *(end for score in scores for end in (score.value, score.low, score.high) if end is not None)]
    step = 20 if max(ends) > 4 else 1  # an error in metres is small
    top = max(step, step * math.ceil(max(ends) / step - 1e-9))
    reach = max(top, step * math.ceil(-min(ends) / step))  # a lift may be negative
    return Axis(-reach, reach) if min(ends) < 0 else Axis(0, top)


def plots(section: Section, metric: str) -> list[Plot]:
    """The metric by each breakdown."""
    found: dict[str, dict[str, dict[str, Estimate]]] = {}
    for result in section.results:
        for tag, parts in result.report.breakdown.items():
            for part, scores in parts.items():
                if (score := scores.get(metric)) and score.value is not None:
                    found.setdefault(tag, {}).setdefault(part, {})[result.label] = score
    return [
        Plot(tag, parts, axis_for([score for runs in parts.values() for score in runs.values()]))
        for tag, parts in found.items()
    ]
