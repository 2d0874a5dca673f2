"""The one comparison: one rule for what may be ranked, one test and one ranking.

`compare`, the tables, the page and the audit only print what is found here.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from spatial_evals.analysis.conventions import load_conventions
from spatial_evals.analysis.result import Breakdown, Result
from spatial_evals.errors import InputError, examples
from spatial_evals.item_scores import by_preference
from spatial_evals.options import choose
from spatial_evals.recipe import PRIVILEGED, Change
from spatial_evals.report import Report
from spatial_evals.scorers.differences import ALPHA, NEGLIGIBLE, Difference, Resampled, averaged, difference
from spatial_evals.scorers.resampling import Estimate

Runs = Sequence[Result]  # of one experiment, which differ only in their seeds
_ROUNDING = 5e-10
_THRESHOLD = re.compile(r"_\d*\.\d+$")


def obstacles(first: Result, second: Result, metric: str) -> list[Change]:
    """What keeps a difference on this metric from telling which model is better: other questions or rules."""
    conventions, found = load_conventions(), []
    tasks = [conventions.task_notes(result.recipe.fields) for result in (first, second)]
    for change in first.recipe.differences(second.recipe, metric):
        if change.name == "extract":  # another reading is another rule only where it moves a score
            binds = not (first.reads_as_today(metric) and second.reads_as_today(metric))
        elif change.name in conventions.task_fields:
            binds = any(change.name in task for task in tasks)
        else:
            binds = change.side in ("questions", "scoring") and change.name not in conventions.noted_fields
        if binds:
            found.append(change)
    return found


@dataclass(frozen=True)
class Contrast:
    """Two results on one metric, on the items that both have."""

    first: Result
    second: Result
    metric: str
    scores: tuple[float | None, float | None]
    gap: Difference  # first minus second
    scenes: int = 0
    p_corrected: float | None = None

    @property
    def obstacles(self) -> list[Change]:
        return obstacles(self.first, self.second, self.metric)

    @property
    def lead(self) -> float:
        """By how much the first is better. What prints as 0.00 is no lead."""
        gap = self.gap.value or 0.0
        if abs(gap) < NEGLIGIBLE:
            return 0.0
        return gap if self.first.metrics[self.metric].higher_is_better else -gap

    @property
    def better(self) -> Result | None:
        """The one that is better beyond noise, after any correction, if they may be ranked."""
        p_value = self.gap.p_value if self.p_corrected is None else self.p_corrected
        if p_value is None or p_value >= ALPHA or self.obstacles:
            return None
        return self.first if self.lead > 0 else self.second

    def flips(self, metric: str) -> tuple[list[str], list[str]]:
        """The ids on which each does better, by a metric that items have by themselves."""
        sign = 1 if self.first.metrics[metric].higher_is_better else -1
        one, other = self.first.item_values(metric), self.second.item_values(metric)
        gaps = [(key, sign * (value - other[key])) for key, value in one.items() if value != other[key]]
        return [key for key, gap in gaps if gap > _ROUNDING], [key for key, gap in gaps if gap < -_ROUNDING]

    def to_dict(self) -> dict[str, Any]:
        better = self.better and ("a" if self.better is self.first else "b")
        figures = {"p_corrected": self.p_corrected, "a": self.scores[0], "b": self.scores[1]}
        return asdict(self.gap) | figures | {"better": better}


def contrast(first: Result, second: Result, metric: str, part: Breakdown | None = None) -> Contrast:
    first, second = first.on(second.keys), second.on(first.keys)
    one, other = first.score(metric, part), second.score(metric, part)
    scores = (one.value if one else None, other.value if other else None)
    if one is None or other is None:
        return Contrast(first, second, metric, scores, Difference(None))
    return Contrast(first, second, metric, scores, difference(one, other), one.scenes)


@dataclass(frozen=True, eq=False)
class Standing:
    """An experiment's place among those that share its items and rules."""

    runs: Runs
    score: Estimate
    group: int  # of those that are ranked together, from 1
    rank: int | None = None  # None without a rival or a score. Equal scores share one, as in 1, 2, 2, 4
    tied_with: Sequence[Result] = ()  # the first runs of the rivals that are within noise of it
    leads: bool = False
    is_near_the_lead: bool = False


def ranking(experiments: Sequence[Runs], metric: str, part: Breakdown | None = None) -> list[Standing]:
    """A standing for each experiment, in their order."""
    scores = [mean_score(runs, metric, part) for runs in experiments]
    merit = {at: _merit(score) for at, score in enumerate(scores) if score}
    groups: list[list[int]] = []
    # Best first, so that the order in which they are given decides nothing.
    for at, runs in sorted(enumerate(experiments), key=lambda pair: -merit.get(pair[0], -math.inf)):
        alike = (
            group
            for group in groups
            if all(scores[other] and _are_alike(runs, experiments[other], metric) for other in group)
        )
        if scores[at] and (group := next(alike, None)):
            group.append(at)
        else:
            groups.append([at])
    standings = {}
    for number, group in enumerate(sorted(groups, key=len, reverse=True), 1):
        known = {at: score for at in group if (score := scores[at])}
        places = _places(known) if len(known) > 1 else {}
        best = [
            at
            for at, (rank, _) in places.items()
            if rank == 1
            and not any(
                value - merit[at] >= NEGLIGIBLE and _are_alike(experiments[at], experiments[other], metric)
                for other, value in merit.items()
            )
        ]
        if all(abs(score.value) < NEGLIGIBLE for score in known.values()):
            best = []  # where all score 0, none leads
        for at in group:
            rank, ties = places.get(at, (None, []))
            estimate = known[at].estimate if at in known else Estimate(None)
            is_near = at not in best and not set(best).isdisjoint(ties)
            tied = [experiments[other][0] for other in ties]
            standings[at] = Standing(experiments[at], estimate, number, rank, tied, at in best, is_near)
    return [standings[at] for at in range(len(experiments))]


def leader_among(rivals: Sequence[Standing]) -> Standing | None:
    """The one of these that tops its ranking and beats each of the others beyond noise."""
    if len(rivals) < 2 or len({one.group for one in rivals}) > 1:
        return None
    firsts = {one.runs[0] for one in rivals}
    return next((one for one in rivals if one.leads and firsts.isdisjoint(one.tied_with)), None)


def main_metric(results: Sequence[Result]) -> str | None:
    """The metric to rank by: the headline, unless some result has no score on it."""
    names = _shared_metrics(results)
    defined = [name for name in names if all(result.score(name) for result in results)]
    headline = results[0].evaluation.headline if names else None
    kin = [name for name in defined if _THRESHOLD.sub("", name) == _THRESHOLD.sub("", headline or "")]
    return headline if headline in defined else next(iter(kin or defined or names), None)


def _shared_metrics(results: Sequence[Result]) -> list[str]:
    return [name for name in results[0].metrics if all(name in result.metrics for result in results)]


def mean_score(runs: Runs, metric: str, part: Breakdown | None = None) -> Resampled | None:
    scores = [score for run in runs if (score := run.score(metric, part))]
    return averaged(scores) if len(scores) == len(runs) else None


def _merit(score: Resampled) -> float:
    return score.value if score.metric.higher_is_better else -score.value


def _are_alike(first: Runs, second: Runs, metric: str) -> bool:
    """Whether each run of either has one in the other with its items and rules."""

    def covers(some: Runs, others: Runs) -> bool:
        return all(any(a.keys == b.keys and not obstacles(a, b, metric) for b in others) for a in some)

    return covers(first, second) and covers(second, first)


def _places(scores: Mapping[int, Resampled]) -> dict[int, tuple[int, list[int]]]:
    """Each one's rank, and those within noise of it, best first."""
    merit = {at: _merit(score) for at, score in scores.items()}
    order = sorted(scores, key=merit.__getitem__, reverse=True)
    ties: dict[int, list[int]] = {at: [] for at in order}
    for place, at in enumerate(order):
        for other in order[place + 1 :]:
            if not difference(scores[at], scores[other]).beyond_noise():
                ties[at].append(other)
                ties[other].append(at)
    return {
        at: (1 + sum(value - merit[at] >= NEGLIGIBLE for value in merit.values()), ties[at]) for at in order
    }


class Comparison:
    """Reports of one benchmark and split, on the same items. Give them by name, or as a list.

    With ``intersect``, reports on different items are scored again on those that all have.
    """

    def __init__(
        self,
        reports: Mapping[str, Report] | Iterable[Report | Result],
        intersect: bool = False,
        data_dir: Path | str | None = None,
    ):
        named = reports if isinstance(reports, Mapping) else {str(at): r for at, r in enumerate(reports)}
        results = [r if isinstance(r, Result) else Result(label, r, data_dir) for label, r in named.items()]
        self.results = _aligned(results, intersect)

    @property
    def metrics(self) -> list[str]:
        """Those that all the reports have."""
        if not (names := _shared_metrics(self.results)):
            raise InputError(f"{examples(result.label for result in self.results)} have no metric in common.")
        return names

    def lacking(self, metric: str) -> list[str]:
        return [result.label for result in self.results if result.score(metric) is None]

    def main_metric(self, wanted: str | None = None) -> str:
        """The metric to rank by: the one asked for, else the headline if that is defined."""
        names = self.metrics
        if wanted is None:
            return main_metric(self.results) or names[0]
        choose("metric", wanted, names, "This set of results")
        return wanted

    def item_metric(self, wanted: str | None = None) -> str | None:
        def is_own(name: str) -> bool:
            return all(any(map(math.isfinite, result.item_values(name).values())) for result in self.results)

        return next(filter(is_own, by_preference(self.main_metric(wanted), self.metrics)), None)

    def ranking(self, metric: str | None = None) -> list[Standing]:
        """Best first in each ``group`` that shares its rules, with a ``rank``, ``score`` and ``runs``."""
        standings = ranking([[result] for result in self.results], self.main_metric(metric))
        return sorted(standings, key=lambda standing: (standing.group, standing.rank or 0))

    def contrasts(self, metric: str | None = None, baseline: int | str = 0) -> list[Contrast]:
        """Each other report minus the baseline: its ``gap``, its ``p_corrected``, and which is ``better``."""
        name, base = self.main_metric(metric), self._at(baseline)
        return _corrected([contrast(run, base, name) for run in self.results if run is not base])

    def breakdowns(
        self, metric: str | None = None, baseline: int | str = 0
    ) -> list[dict[Breakdown, Contrast]]:
        """As ``contrasts``, by tag and value. All runs in all parts are one family of tests."""
        name, base = self.main_metric(metric), self._at(baseline)
        others = [run for run in self.results if run is not base]
        found = {
            (at, part): one
            for at, run in enumerate(others)
            for part in base.breakdown
            # Protocols may type a question differently, and then the parts are not the same items.
            if _ids(run, part) == _ids(base, part)
            and (one := contrast(run, base, name, part)).gap.value is not None
        }
        by_run: list[dict[Breakdown, Contrast]] = [{} for _ in others]
        for (at, part), one in zip(found, _corrected(list(found.values())), strict=True):
            by_run[at][part] = one
        return by_run

    def _at(self, baseline: int | str) -> Result:
        if not isinstance(baseline, str):
            return self.results[baseline]
        labels = [result.label for result in self.results]
        choose("baseline", baseline, labels, "This comparison")
        return self.results[labels.index(baseline)]

    def differences(self, generation: bool = False) -> dict[str, list[Any]]:
        known = [r.report.generation if generation else r.recipe.fields for r in self.results]
        names = dict.fromkeys(name for settings in known for name in settings)
        varied = (n for n in names if len({repr(settings.get(n)) for settings in known if settings}) > 1)
        return {name: [settings.get(name) for settings in known] for name in varied}

    def obstacles(self, metric: str) -> list[str]:
        first, *others = self.results
        return list(dict.fromkeys(c.name for other in others for c in obstacles(first, other, metric)))

    def caution(self, metric: str) -> str:
        """How to read the differences, if some of the reports may not be ranked."""
        if not (rules := self.obstacles(metric)):
            return ""
        if rules == [PRIVILEGED]:
            return (
                "Only some of the results had a privileged input, so they are not ranked against the others. "
                "For one model, the difference is what that input adds."
            )
        return (
            f"The results differ in their task or in how they were scored ({', '.join(rules)}), so a "
            "difference need not be the models', and they are not ranked against each other."
        )


def _ids(result: Result, part: Breakdown) -> set[str]:
    return {result.items[at].id for at in result.breakdown.get(part, ())}


def _aligned(results: Sequence[Result], intersect: bool) -> list[Result]:
    if not results:
        raise InputError("There are no reports to compare.")
    first, scene_of = results[0], dict(results[0].keys)
    for other in results[1:]:
        subjects = [f"{one.report.benchmark} {one.report.options['split']}" for one in (first, other)]
        if subjects[0] != subjects[1]:
            raise InputError(
                f"{first.label} is a result on {subjects[0]} and {other.label} on {subjects[1]}. "
                "Only results on one benchmark and split can be set side by side."
            )
        if moved := sorted(key for key, scene_id in other.keys if scene_of.get(key, scene_id) != scene_id):
            raise InputError(
                f"{first.label} and {other.label} give the ids {examples(moved)} to different scenes. "
                "Compare results on the same data and seed."
            )
        if other.keys != first.keys and not intersect:
            raise InputError(
                f"{first.label} has {len(first.keys):,} items and {other.label} has {len(other.keys):,}, "
                f"and they differ in {examples(sorted(dict(first.keys ^ other.keys)))}. "
                "To use only the items they share, add --intersect."
            )
    if not (shared := first.keys.intersection(*(result.keys for result in results))):
        raise InputError(
            f"{examples(r.label for r in results)} share no items. Check their seeds, subsets and shards."
        )
    return [result.on(shared) for result in results]


def _corrected(family: Sequence[Contrast]) -> list[Contrast]:
    adjusted = holm([found.gap.p_value for found in family])
    return [replace(found, p_corrected=p) for found, p in zip(family, adjusted, strict=True)]


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Holm's (1979) adjusted p-values, which hold however the tests depend on each other. None is no test."""
    tests = sorted((p, at) for at, p in enumerate(p_values) if p is not None)
    adjusted: list[float | None] = [None] * len(p_values)
    highest = 0.0
    for rank, (p, at) in enumerate(tests):
        adjusted[at] = highest = min(1.0, max(highest, (len(tests) - rank) * p))
    return adjusted
