"""Runs gathered into curves: a panel for each benchmark, and a line for runs that differ in nothing else."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from statistics import stdev
from typing import Any

from spatial_evals.analysis.comparison import Comparison, holm, mean_score
from spatial_evals.analysis.conventions import load_conventions
from spatial_evals.analysis.curves.positions import Axis, Position, is_controlled
from spatial_evals.analysis.naming import described, input_name, spelt, unused
from spatial_evals.analysis.result import Name, Result
from spatial_evals.analysis.tables.caveats import caveats
from spatial_evals.analysis.tables.columns import subject_of
from spatial_evals.analysis.tables.listings import metric_names
from spatial_evals.analysis.tables.rows import experiments
from spatial_evals.errors import InputError, examples, warn_once
from spatial_evals.options import choose
from spatial_evals.report import Report
from spatial_evals.runs.suites import grouped
from spatial_evals.scorers.differences import Difference, difference
from spatial_evals.scorers.resampling import Estimate

# Okabe and Ito's colours without the yellow. The page gives a run its line's.
COLORS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")


@dataclass(frozen=True)
class Point:
    """The mean of the runs at one value, which differ only in their seeds."""

    value: float | str
    runs: Sequence[Result]
    scores: Sequence[float]  # each run's
    score: Estimate
    change: Difference | None  # from the line's first point, if both have the same items
    p_corrected: float | None = None  # over the line's points

    @property
    def deviation(self) -> float | None:
        return stdev(self.scores) if self.scores[1:] else None

    @property
    def notes(self) -> list[str]:
        return caveats(self.runs)

    def to_dict(self) -> dict[str, Any]:
        runs = [
            {"label": run.label, "file": run.name.source, "score": score, "signature": run.report.signature}
            for run, score in zip(self.runs, self.scores, strict=True)
        ]
        change = asdict(self.change) | {"p_corrected": self.p_corrected} if self.change else None
        figures = {"score": self.score, "deviation": self.deviation, "change": change}
        return {"value": self.value, **figures, "runs": runs, "notes": self.notes}


@dataclass(frozen=True)
class Line:
    name: str
    points: Sequence[Point]
    series: int = 0  # the same in each panel for one name, for its colour


@dataclass(frozen=True)
class Panel:
    benchmark: str
    split: str
    title: str
    metric: str
    lines: Sequence[Line]

    @property
    def heading(self) -> str:
        return load_conventions().heading(self.benchmark, self.metric)

    def to_dict(self) -> dict[str, Any]:
        lines = [{"name": line.name, "points": [p.to_dict() for p in line.points]} for line in self.lines]
        return {"benchmark": self.benchmark, "split": self.split, "metric": self.metric, "lines": lines}


@dataclass(frozen=True)
class Curves:
    along: str
    values: Sequence[float | str]  # in order
    panels: Sequence[Panel]
    left_out: Mapping[str, str]  # why, by label

    @property
    def lines(self) -> list[tuple[Panel, Line]]:
        return [(panel, line) for panel in self.panels for line in panel.lines]

    @property
    def has_repeats(self) -> bool:
        return any(point.runs[1:] for _, line in self.lines for point in line.points)

    def to_dict(self) -> dict[str, Any]:
        panels = [panel.to_dict() for panel in self.panels]
        return {"along": self.along, "values": self.values, "panels": panels, "left_out": self.left_out}


def curves_along(
    name: str,
    reports: Mapping[str, Report],
    data_dir: Path | str | None = None,
    metric: str | None = None,
    intersect: bool = False,
) -> Curves:
    """With ``intersect``, runs on different items share a line, and are scored on those that all have."""
    runs = [Result(label, report, data_dir) for label, report in reports.items()]
    if metric:
        choose("metric", metric, metric_names(reports), "This set of results")
    axis = Axis(name, runs)
    placed = sorted(axis.positions, key=lambda position: position.order)
    left_out = {run.label: f"it states no {name}" for run in runs if all(run is not p.run for p in placed)}
    panels, causes = [], set()
    for members in grouped(axis.positions, lambda position: subject_of(position.run.report)):
        own = metric or Comparison([members[0].run]).main_metric()
        left_out |= {p.run.label: f"it has no {own}" for p in members if not p.run.score(own)}
        if members := [position for position in members if position.run.score(own)]:
            panel, apart = _panel(axis, members, own, intersect)
            panels.append(panel)
            causes |= apart
            drawn = {run.label for line in panel.lines for point in line.points for run in point.runs}
            spare = (p for p in members if p.run.label not in drawn)
            left_out |= {p.run.label: f"another run stands at {name} {spelt(p.value)}" for p in spare}
    absent = "; ".join(
        f"{examples(Name.of(label, reports[label]).source for label in some)} ({left_out[some[0]]})"
        for some in grouped(left_out, left_out.__getitem__)
    )
    if not any(line.points[1:] for panel in panels for line in panel.lines):
        raise InputError(
            f"No two results differ in {name} alone, so there is no curve."
            + (f" They also differ in {', '.join(sorted(causes))}." if causes else "")
            + " For the items that they share, add --intersect." * ("subset" in causes)
            + (f" Left out: {absent}." if absent else "")
            + ' To state a model or a step, use --label "FILE=NAME step 500".' * (name == "step")
        )
    if absent:
        warn_once(f"Left out of the curves: {absent}.")
    names = list(dict.fromkeys(line.name for panel in panels for line in panel.lines))
    panels = [
        replace(panel, lines=[replace(line, series=names.index(line.name)) for line in panel.lines])
        for panel in panels
    ]
    values = dict.fromkeys(position.value for position in placed if position.run.label not in left_out)
    return Curves(name, list(values), panels, left_out)


def _panel(axis: Axis, members: Sequence[Position], metric: str, intersect: bool) -> tuple[Panel, set[str]]:
    """One benchmark's panel, and the names of the settings in which its lines differ."""

    def apart(one: Position, other: Position) -> list[str]:
        return [name for name in axis.apart(one, other, metric) if not (intersect and name == "subset")]

    groups: list[list[Position]] = []
    # A run without the control comes last, since it starts each line that differs only in the control.
    for position in sorted(members, key=lambda position: not is_controlled(position.run)):
        fitting = [group for group in groups if not any(apart(position, other) for other in group)]
        for group in fitting:  # but only where the line has no run of its own at that value
            taken = [other.order for other in group if is_controlled(other.run)]
            if is_controlled(position.run) or position.order not in taken:
                group.append(position)
        if not fitting:
            groups.append([position])
    groups.sort(key=lambda group: min(map(members.index, group)))
    causes = {
        name for one in groups for other in groups if one is not other for name in apart(one[0], other[0])
    }
    titles = [_title(axis, group[0]) for group in groups]
    lines: list[Line] = []
    for group, title in zip(groups, titles, strict=True):
        rivals = [other for other, own in zip(groups, titles, strict=True) if own == title]
        told = [name for other in rivals for name in apart(group[0], other[0])]
        parts = [group] if axis.name == "seed" else _by_items(group)
        for part in parts:
            seed = f"seed {part[0].run.seeds[0]}" * (len(parts) > 1)
            further = ", ".join(filter(None, [described(part[0].run, dict.fromkeys(told)), seed]))
            own = f"{title} ({further})" if further else title
            name = unused(own, [line.name for line in lines])
            lines.append(Line(name, _points(axis, part, metric, intersect)))
        causes |= {"the seed that chose the items"} if parts[1:] else set()
    subject = subject_of(members[0].run.report)
    title = f"{load_conventions().title(subject.benchmark)} {subject.data or subject.split} {subject.variant}"
    return Panel(subject.benchmark, subject.split, title.strip(), metric, lines), causes


def _title(axis: Axis, position: Position) -> str:
    identity = position.identity
    stated = [value for value in identity.arguments.values() if value != "*" and "*" in str(value)]
    model = [position.called] if position.called and not identity.name else [identity.name, position.called]
    if position.run.name.is_label:
        model, stated = [position.called], []
    parts = [str(part).strip("*/-_,( )") for part in (*model, *stated)]
    return ", ".join(filter(None, [*parts, input_name(position.run, but=axis.name)])) or "model"


def _draw(run: Result) -> Hashable:
    """The seed, if it made or chose the items."""
    return run.seeds[0] if run.recipe.generated or run.report.options.get("sample") else None


def _by_items(group: Sequence[Position]) -> list[list[Position]]:
    """Seeds that give other items are averaged only if each value has them all."""
    seeds = grouped(group, lambda position: _draw(position.run))
    alike = grouped(seeds, lambda some: frozenset(position.order for position in some))
    return [[position for some in part for position in some] for part in alike]


def _points(axis: Axis, group: Sequence[Position], metric: str, intersect: bool) -> list[Point]:
    scored = {position.run: position.run for position in group}
    if intersect or any(map(is_controlled, scored)):  # a control may leave items out
        for some in grouped(list(scored), _draw):
            scored |= zip(some, Comparison(some, intersect=True).results, strict=True)
    points: list[Point] = []
    for alike in grouped(sorted(group, key=lambda position: position.order), lambda position: position.value):
        value, (repeats, *others) = alike[0].value, experiments([position.run for position in alike])
        if others:
            raise InputError(
                f"{examples(p.run.name.source for p in alike)} all have {axis.name} "
                f"{spelt(value)}, and may be of different models. Give each model a --label."
            )
        runs = [scored[run] for run in repeats]
        if (score := mean_score(runs, metric)) is None:
            raise InputError(f"{runs[0].label} has no {metric} on the items that its line shares.")
        is_paired = points and {run.keys for run in runs} == {run.keys for run in points[0].runs}
        start = mean_score(points[0].runs, metric) if is_paired else None
        change = difference(score, start) if start else None
        points.append(Point(value, runs, score.values, score.estimate, change))
    corrected = holm([point.change.p_value if point.change else None for point in points])
    return [replace(point, p_corrected=p) for point, p in zip(points, corrected, strict=True)]
