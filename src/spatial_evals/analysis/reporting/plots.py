"""Interval plots, as positions for the page's template to draw."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from spatial_evals.report import Report
from spatial_evals.scorers.resampling import Estimate


@dataclass(frozen=True)
class Mark:
    label: str
    series: int  # which result, for its colour
    score: Estimate
    starts_part: bool = False


@dataclass(frozen=True)
class Plot:
    title: str
    marks: list[Mark]
    top: float  # the axis runs from 0 to this


def plots(reports: Mapping[str, Report], metric: str) -> list[Plot]:
    """The metric by result, then by each breakdown."""
    overall = [
        Mark(label, series, report.metrics[metric], True)
        for series, (label, report) in enumerate(reports.items())
        if metric in report.metrics
    ]
    found = [_plot(f"{metric} by run", overall)] if len(overall) > 1 else []
    for tag in dict.fromkeys(tag for report in reports.values() for tag in report.breakdown):
        marks = []
        for part in dict.fromkeys(
            part for report in reports.values() for part in report.breakdown.get(tag, {})
        ):
            scores = [report.breakdown.get(tag, {}).get(part, {}).get(metric) for report in reports.values()]
            present = [
                (series, score) for series, score in enumerate(scores) if score and score.value is not None
            ]
            marks += [
                Mark("" if at else part, series, score, not at) for at, (series, score) in enumerate(present)
            ]
        found.append(_plot(f"{metric} by {tag.replace('_', ' ')}", marks))
    return [plot for plot in found if plot.marks]


def _plot(title: str, marks: Sequence[Mark]) -> Plot:
    defined = [mark for mark in marks if mark.score.value is not None]
    highest = max((mark.score.high or mark.score.value or 0 for mark in defined), default=0)
    step = 20 if highest > 4 else 1  # an error in metres is small
    return Plot(title, defined, max(step, step * math.ceil(highest / step - 1e-9)))
