"""Which cells of a column may be compared, which is best, and which are within noise of it."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Hashable, Sequence
from pathlib import Path
from statistics import fmean, stdev

import numpy as np

from spatial_evals.analysis.pairing import Aligned
from spatial_evals.analysis.setups import is_privileged
from spatial_evals.analysis.tables.columns import Score
from spatial_evals.analysis.tables.conventions import Conventions
from spatial_evals.analysis.tables.rows import Experiment
from spatial_evals.errors import SpatialEvalsError, warn_once
from spatial_evals.report import Report
from spatial_evals.runs.rescoring import evaluation_of
from spatial_evals.scorers.differences import ALPHA, Resampled, difference
from spatial_evals.scorers.resampling import Estimate, summarise

_RULES = ("benchmark", "split", "data", "seed", "extract", "protocol")  # fields that concern every metric


class Ranking:
    """Resamples each run once, for all the columns."""

    def __init__(self, conventions: Conventions, data_dir: Path | str | None):
        self._conventions, self._data_dir = conventions, data_dir
        self._aligned: dict[str, Aligned | None] = {}

    def _run(self, name: str, report: Report) -> Aligned | None:
        if name not in self._aligned:
            try:
                evaluation = evaluation_of(report, self._data_dir)
                run = Aligned(name, report, evaluation, report.items)
                self._aligned[name] = run if run.metrics and report.items else None
            except SpatialEvalsError as error:
                warn_once(f"{name} is left out of the ranking: {error}")
                self._aligned[name] = None
        return self._aligned[name]

    def rules(self, experiment: Experiment, measure: Score) -> dict[str, str]:
        """The signature's fields that decide what this score means, with each run's value."""
        found: dict[str, set[str]] = defaultdict(set)
        for name, report in experiment.runs.items():
            own = run.fields_of(measure.metric) if (run := self._run(name, report)) else []
            own += self._conventions.task_notes(report.signature_fields)
            if run and (control := run.evaluation.control) and control.rigid and not control.keeps_relations:
                own += ["control"]  # a mirror changes the right answers
            for key, value in report.signature_fields.items():
                if key in (*_RULES, *own):
                    found[key].add(value)
        return {key: "+".join(sorted(values)) for key, values in found.items()}

    def _basis(self, experiment: Experiment, measure: Score) -> Hashable:
        items = frozenset(map(_items, experiment.runs.values()))
        rules = self.rules(experiment, measure).items()
        binding = frozenset(rule for rule in rules if rule[0] not in self._conventions.noted_fields)
        return binding, items, is_privileged(experiment.first)

    def _resampled(self, experiment: Experiment, measure: Score) -> Resampled | None:
        """The mean of the runs, on each resample of the scenes."""
        runs = [self._run(name, report) for name, report in experiment.runs.items()]
        scores = [score for run in runs if run and (score := run.score(measure.metric, measure.part))]
        if len(scores) < len(runs):
            return None
        scenes = {_items(r): s.items_by_scene for r, s in zip(experiment.runs.values(), scores, strict=True)}
        return Resampled(
            fmean(score.value for score in scores),
            np.mean([score.draws for score in scores], axis=0),
            np.concatenate([scenes[key] for key in sorted(scenes)]),
        )

    def interval(self, experiment: Experiment, measure: Score) -> Estimate | None:
        """A run's own, or that of the mean of several."""
        if len(experiment.runs) == 1:
            return measure.of(experiment.first)
        mean = self._resampled(experiment, measure)
        if mean is None:
            return None
        return summarise(mean.value, mean.draws, int(np.count_nonzero(mean.items_by_scene)), 0)

    def classes(self, experiments: Sequence[Experiment], measure: Score) -> list[list[Experiment]]:
        """The experiments, in sets that share their rules and their items."""
        found = defaultdict(list)
        for experiment in experiments:
            found[self._basis(experiment, measure)].append(experiment)
        return list(found.values())

    def leaders(self, rivals: Sequence[Experiment], measure: Score) -> dict[Experiment, bool]:
        """Of one class, the best (True) and those within noise of it (False). One alone leads nothing."""
        means = [self._resampled(rival, measure) for rival in rivals] if len(rivals) > 1 else [None]
        tested = {rival: mean for rival, mean in zip(rivals, means, strict=False) if mean}
        run = self._run(*next(iter(rivals[0].runs.items())))
        if run is None or len(tested) < len(rivals):
            return {}
        sign = 1 if run.metrics[measure.metric].higher_is_better else -1
        merit = {rival: round(sign * fmean(values_of(rival, measure)), 9) for rival in rivals}
        best = [rival for rival in rivals if merit[rival] == max(merit.values())]
        return {
            rival: rival in best
            for rival in rivals
            if rival in best
            or not all(
                _differ(tested[top], tested[rival], values_of(top, measure), values_of(rival, measure))
                for top in best
            )
        }


def values_of(experiment: Experiment, measure: Score) -> list[float]:
    """Each run's score, or nothing unless all have one."""
    scores = [measure.of(report) for report in experiment.runs.values()]
    values = [score.value for score in scores if score and score.value is not None]
    return values if len(values) == len(scores) else []


def _items(report: Report) -> tuple[tuple[str, str], ...]:
    return tuple(sorted((item.id, item.scene_id) for item in report.items))


def _differ(first: Resampled, second: Resampled, *seeds: Sequence[float]) -> bool:
    """Beyond the noise of the scenes, paired, and also once the spread between seeds is added to it."""
    from scipy.special import stdtr

    found = difference(first, second)
    if not found.beyond_noise() or found.value is None or found.stderr is None:
        return False
    parts = [(stdev(values) ** 2 / len(values), len(values) - 1) for values in seeds if len(values) > 1]
    if not any(variance for variance, _ in parts):
        return True
    parts.append((found.stderr**2, int(np.count_nonzero(first.items_by_scene)) - 1))
    total = sum(variance for variance, _ in parts)
    degrees = total**2 / sum(variance**2 / count for variance, count in parts)  # Welch and Satterthwaite
    return bool(2 * stdtr(degrees, -abs(found.value) / math.sqrt(total)) < ALPHA)
