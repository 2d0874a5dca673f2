"""Who competes on a benchmark, and who leads it. The rows are the paper table's, with seeds together."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from spatial_evals.analysis.audit.roles import control_of
from spatial_evals.analysis.comparison import Standing, leader_among, obstacles, ranking
from spatial_evals.analysis.conventions import load_conventions
from spatial_evals.analysis.result import Result
from spatial_evals.analysis.tables.rows import Entrant, Experiment
from spatial_evals.errors import in_words
from spatial_evals.scorers.differences import NEGLIGIBLE

CONTROL, PRIVILEGED = "control", "privileged"


def name_of(row: Entrant) -> str:
    name = ", ".join(filter(None, [row.subject, row.input]))
    return f"{name} ({row.difference})" if row.difference else name


@dataclass(frozen=True)
class Entry:
    """One row's place in a contest."""

    row: Entrant
    standing: Standing
    aside: str  # why it may not lead: it is a control, or had a privileged input. Empty if it may

    def __str__(self) -> str:
        return f"“{name_of(self.row)}”"

    @property
    def run(self) -> Result:
        return self.standing.runs[0]


class Contest:
    """Experiments on one benchmark, by one metric."""

    def __init__(self, experiments: Sequence[tuple[Entrant, Experiment]], metric: str):
        self.metric = metric
        asides = [_aside(runs[0]) for _, runs in experiments]
        if all(asides):  # what every model was given favours none
            asides = [aside if aside == CONTROL else "" for aside in asides]
        standings = ranking([runs for _, runs in experiments], metric)
        self.entries = list(map(Entry, [row for row, _ in experiments], standings, asides))
        self.entries.sort(key=lambda one: (bool(one.aside), one.standing.group, one.standing.rank or 0))
        self.rivals = [one for one in self.entries if not one.aside]

    @cached_property
    def leader(self) -> Entry | None:
        found = leader_among([one.standing for one in self.rivals])
        return next((one for one in self.rivals if one.standing is found), None)

    @cached_property
    def tied(self) -> list[Entry]:
        """The rivals that share the lead within noise, if nothing else keeps one from leading."""
        if self.leader or len({one.standing.group for one in self.rivals}) != 1:
            return []
        top = self.rivals[0].standing
        near = [one for one in self.rivals[1:] if one.run in top.tied_with]
        return [self.rivals[0], *near] if top.leads and near else []

    @property
    def outcome(self) -> str:
        """Who leads, or why none does."""
        if len(self.rivals) < 2:
            return f"{self.rivals[0]} has no rival." if self.rivals else "There are only controls."
        top, second = self.rivals[:2]
        group = top.standing.group
        if self.leader:
            gap = abs((top.standing.score.value or 0) - (second.standing.score.value or 0))
            near = [one for one in self.entries if one.run in top.standing.tied_with]
            doubt = f" It is within noise of the control {_listed(near)}." if near else ""
            return f"{top} leads, {gap:.2f} ahead of {second} and beyond noise.{doubt}"
        if self.tied:
            return f"{top} is within noise of {_listed(self.tied[1:])}, so none clearly leads."
        if unscored := [one for one in self.rivals if one.standing.score.value is None]:
            return f"{_listed(unscored)} cannot be ranked on {self.metric}, so none leads."
        if apart := [one for one in self.rivals if one.standing.group != group]:
            rules = dict.fromkeys(c.name for one in apart for c in obstacles(top.run, one.run, self.metric))
            alike = [one.standing for one in self.rivals if one not in apart]
            rest = f" Of the other {len(alike)}, {top} is ahead beyond noise." if leader_among(alike) else ""
            return (
                f"{_listed(apart)} cannot be ranked against {top}, as they differ in "
                f"{in_words(list(rules)) or 'their items'}, so none leads.{rest}"
            )
        if higher := [one for one in self.entries if one.standing.leads and one.standing.group == group]:
            return f"The control {higher[0]} scores highest, so no model leads."
        is_zero = abs(top.standing.score.value or 0) < NEGLIGIBLE
        return "None leads, as all score 0." if is_zero else "None leads."


def _aside(run: Result) -> str:
    if control_of(run.report):
        return CONTROL
    is_helped = run.recipe.privileged or load_conventions().task_notes(run.recipe.fields)
    return PRIVILEGED if is_helped else ""


def _listed(entries: Sequence[Entry]) -> str:
    names = list(map(str, entries))
    return in_words(names if len(names) <= 3 else [*names[:2], f"{len(names) - 2} more"])
