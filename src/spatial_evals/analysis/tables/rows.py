"""Results gathered into a paper table's rows: one for each model and input, with its seeds together."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from spatial_evals.analysis.naming import Name, input_name, unused
from spatial_evals.analysis.setups import described, differing, seeds_of, setup_of
from spatial_evals.analysis.tables.columns import subject_of
from spatial_evals.errors import examples, warn_once
from spatial_evals.options import EXTERNAL
from spatial_evals.report import Report

_TOLD_BY_CELLS = ("benchmark", "data", "extract", "protocol", "subset")  # their footnotes name these
_Member = TypeVar("_Member")


@dataclass(frozen=True, eq=False)
class Experiment:
    """Runs on one benchmark and split that differ in nothing but their seeds."""

    runs: Mapping[Name, Report]
    setup: Mapping[str, str]

    @property
    def first(self) -> Report:
        return next(iter(self.runs.values()))

    @property
    def has_own_seeds(self) -> bool:
        return len(set(map(seeds_of, self.runs.values()))) == len(self.runs)


@dataclass
class Entrant:
    """One row. It has at most one experiment for each benchmark and split."""

    subject: str
    experiments: dict[tuple[str, str], Experiment] = field(default_factory=dict)
    difference: str = ""  # from the other rows of this model and input

    @property
    def input(self) -> str:
        inputs = dict.fromkeys(input_name(experiment.first) for experiment in self.experiments.values())
        return " / ".join(name or EXTERNAL for name in inputs) if any(inputs) else ""


def entrants(reports: Mapping[str, Report]) -> list[Entrant]:
    """In the order given. Results that would share a cell, and are not seeds, get rows of their own."""
    results = [(Name.of(key, report), report) for key, report in reports.items()]
    rows = []
    for members in _grouped(results, _row_key):
        by_subject = _grouped(members, lambda result: subject_of(result[1]))
        rows += _rows(members[0][0].subject, [_experiments(alike) for alike in by_subject])
    taken: dict[str, list[str]] = defaultdict(list)
    for row in rows:
        peers = taken[row.input + row.difference]
        row.subject = unused(row.subject, peers)
        peers.append(row.subject)
    return rows


def _row_key(result: tuple[Name, Report]) -> Hashable:
    name, report = result
    if name.is_label:
        return name.subject
    return name.subject, input_name(report), None if report.model else name.source


def _grouped(members: Iterable[_Member], key: Callable[[_Member], Hashable]) -> list[list[_Member]]:
    groups = defaultdict(list)
    for member in members:
        groups[key(member)].append(member)
    return list(groups.values())


def _experiments(results: Sequence[tuple[Name, Report]]) -> list[Experiment]:
    def setup(result: tuple[Name, Report], follows_seed: bool) -> Hashable:
        return frozenset(setup_of(result[1], follows_seed).items())

    found = []
    for alike in _grouped(results, lambda result: setup(result, True)):
        # A seed explains other items only if equal seeds have equal items.
        by_seed = _grouped(alike, lambda result: seeds_of(result[1])[0])
        explained = all(len({setup(result, False) for result in runs}) == 1 for runs in by_seed)
        for runs in [alike] if explained else _grouped(alike, lambda result: setup(result, False)):
            found.append(Experiment(_without_copies(runs), setup_of(runs[0][1], explained and len(runs) > 1)))
    for experiment in found:
        if not experiment.has_own_seeds:
            warn_once(
                f"{examples(name.source for name in experiment.runs)} have one model, input and signature, "
                "so they are averaged, though no seed tells them apart. If they are not repeats of one "
                "experiment, name them with --label."
            )
    return found


def _without_copies(results: Sequence[tuple[Name, Report]]) -> dict[Name, Report]:
    """A log and its result file are one run, and would pass for two that agree."""
    kept: dict[Name, Report] = {}
    for name, report in results:
        if twin := next((key for key, other in kept.items() if _is_copy(report, other)), None):
            warn_once(f"{name.source} has the seed and the replies of {twin.source}, and counts once.")
        else:
            kept[name] = report
    return kept


def _is_copy(one: Report, other: Report) -> bool:
    replies = [[(item.id, item.prediction.reply) for item in report.items] for report in (one, other)]
    return seeds_of(one) == seeds_of(other) and replies[0] == replies[1]


def _rows(subject: str, by_subject: Sequence[Sequence[Experiment]]) -> list[Entrant]:
    """Experiments share a row if they were asked alike, and by preference if they were also scored alike."""
    telling = (differing([experiment.setup for experiment in rivals]) for rivals in by_subject)
    names = list(dict.fromkeys(name for some in telling for name in some))
    asking = [name for name in names if name not in _TOLD_BY_CELLS]
    rows: list[Entrant] = []
    for experiment in (one for rivals in sorted(by_subject, key=len, reverse=True) for one in rivals):
        difference, place = described(experiment.setup, asking), subject_of(experiment.first)
        free = [row for row in rows if row.difference == difference and place not in row.experiments]
        if not free:
            rows.append(Entrant(subject, difference=difference))
        own = described(experiment.setup, names)
        alike = [row for row in free if own in (described(e.setup, names) for e in row.experiments.values())]
        (alike or free or rows[-1:])[0].experiments[place] = experiment
    if names:
        warn_once(f"The results of {subject} differ in {', '.join(names)}, so they have {len(rows)} rows.")
    return rows
