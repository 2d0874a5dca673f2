"""Interval plots, as positions for the page's templates to draw."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from spatial_evals.analysis.page.results import Section
from spatial_evals.scorers.resampling import Estimate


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
