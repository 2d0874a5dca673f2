"""Each two results of a benchmark, compared on the items that both have."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import combinations
from pathlib import Path

import numpy as np

from spatial_evals.analysis import comparison
from spatial_evals.analysis.page.results import Measure, Result, Section
from spatial_evals.analysis.pairing import Aligned, align
from spatial_evals.analysis.setups import is_privileged
from spatial_evals.analysis.tables.conventions import load_conventions
from spatial_evals.scorers.differences import Difference, difference

_Key = tuple[str, str]  # an item's id and scene


@dataclass(frozen=True)
class Pair:
    """Two results on one metric. The first is not the worse."""

    first: str
    second: str
    scores: tuple[float, float]
    gap: Difference  # first minus second
    shared: int
    sizes: tuple[int, int]
    flips: tuple[int, int] | None  # the items on which each does better
    unlike: Sequence[str]  # what keeps the gap from telling which model is better
    cautions: Sequence[str]

    @property
    def is_partial(self) -> bool:
        return max(self.sizes) > self.shared


class Pairing:
    """Resamples each result once for each set of shared items."""

    def __init__(self, section: Section, data_dir: Path | str | None):
        self._section, self._data_dir = section, data_dir
        self._aligned = cache(self._cut_to)
        self._own_fields = cache(self._fields_by_metric)
        self._task_fields = list(load_conventions().task_fields)
        self.by_metric: dict[str, list[Pair]] = {name: [] for name in section.measures}
        self.apart: list[tuple[str, str]] = []  # results with no item in common
        for one, other in combinations(section.results, 2):
            shared = frozenset(one.places.keys() & other.places.keys())
            if not shared or one.origin != other.origin:
                self.apart.append((one.label, other.label))
                continue
            for name, pair in self._pairs(one, other, shared):
                self.by_metric[name].append(pair)

    def _cut_to(self, result: Result, shared: frozenset[_Key]) -> Aligned:
        report = result.report
        if len(shared) == len(report.items):
            return Aligned(result.label, report, result.evaluation, report.items)
        part = [item for item in report.items if (item.id, item.scene_id) in shared]
        reports = {result.label: report, f"a part of {result.label}": replace(report, items=part)}
        return align(reports, True, self._data_dir)[0]

    def _fields_by_metric(self, result: Result) -> dict[str, set[str]]:
        whole = self._aligned(result, frozenset(result.places))
        return {name: set(whole.fields_of(name)) for name in result.metrics}

    def _pairs(self, one: Result, other: Result, shared: frozenset[_Key]) -> Iterator[tuple[str, Pair]]:
        keys = list(shared)
        places = {result: [result.places[key] for key in keys] for result in (one, other)}
        for name, measure in self._section.measures.items():
            if name not in one.metrics or name not in other.metrics:
                continue
            scores = {result: self._aligned(result, shared).scores[name] for result in (one, other)}
            if not all(math.isfinite(score.value) for score in scores.values()):
                continue
            sign = -1 if measure.higher_is_better else 1
            first, second = sorted(scores, key=lambda result: round(sign * scores[result].value, 9))
            runs = [self._aligned(result, shared) for result in (first, second)]
            yield (
                name,
                Pair(
                    first.label,
                    second.label,
                    (scores[first].value, scores[second].value),
                    difference(scores[first], scores[second]),
                    len(shared),
                    (len(first.places), len(second.places)),
                    _flips(first, second, places, measure),
                    self._unlike(first, second, runs, name),
                    _cautions(runs),
                ),
            )

    def _unlike(self, first: Result, second: Result, runs: Sequence[Aligned], metric: str) -> list[str]:
        fields = comparison.signature_differences(runs)
        by_metric = [self._own_fields(result) for result in (first, second)]
        own = by_metric[0][metric] | by_metric[1][metric]
        others = {name for found in by_metric for names in found.values() for name in names} - own
        rules = {*comparison.scoring_differences(runs), *self._task_fields, *own} - others
        found = [_both(name, values) for name, values in fields.items() if name in rules]
        if is_privileged(first.report) != is_privileged(second.report):
            found.append("privilege: one was told which objects a question is about")
        return found


def _flips(
    first: Result, second: Result, places: dict[Result, list[int]], measure: Measure
) -> tuple[int, int] | None:
    judge = measure.judge
    if judge is None or judge not in first.item_scores or judge not in second.item_scores:
        return None
    gaps = first.item_scores[judge][places[first]] - second.item_scores[judge][places[second]]
    gaps = gaps if measure.higher_is_better else -gaps
    return int(np.sum(gaps > 0)), int(np.sum(gaps < 0))


def _both(name: str, values: Sequence[object]) -> str:
    return f"{name}: {' against '.join('none' if value is None else str(value) for value in values)}"


def _cautions(runs: Sequence[Aligned]) -> list[str]:
    settings = comparison.generation_differences([run.report for run in runs])
    found = [f"They differ in {_both(name, values)}." for name, values in settings.items()]
    for run in runs:  # the first sentence of a warning has the fact, and the rest the remedy
        found += [f"“{run.label}”: {text.partition('. ')[0].rstrip('.')}." for text in run.report.warnings]
    return found
