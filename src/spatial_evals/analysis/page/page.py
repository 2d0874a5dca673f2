"""The report: one HTML file that needs nothing else."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from statistics import mean
from typing import Any
from urllib.parse import urlencode

import jinja2

from spatial_evals import __version__
from spatial_evals.analysis.audit.findings import Audit, audits_in
from spatial_evals.analysis.audit.roles import BLIND, CONTROLS, TWINS, control_of
from spatial_evals.analysis.audit.twins import SkillLift, Twins
from spatial_evals.analysis.official import other_data
from spatial_evals.analysis.page.browser import browser_data
from spatial_evals.analysis.page.results import Section, sections_of
from spatial_evals.analysis.page.verdict_text import apart, noise_text, p_text, verdict
from spatial_evals.analysis.tables import listings
from spatial_evals.analysis.tables.paper import paper_table
from spatial_evals.analysis.tables.sheet import figure
from spatial_evals.analysis.tables.typesetting import SHEET_WRITERS
from spatial_evals.errors import SpatialEvalsError
from spatial_evals.files.writing import to_json
from spatial_evals.report import Report
from spatial_evals.scorers.resampling import Estimate

# Interval plots, as positions for the page's template to draw.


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
    bottom: float
    top: float

    def place(self, value: float) -> float:
        """In per cent of the axis."""
        return 100 * (value - self.bottom) / (self.top - self.bottom)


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
    top = max(step, step * math.ceil(highest / step - 1e-9))
    lowest = min((min(mark.score.low or 0, mark.score.value or 0) for mark in defined), default=0)
    reach = max(top, step * math.ceil(-lowest / step))  # a lift may be negative
    return Plot(title, defined, *((-reach, reach) if lowest < 0 else (0, top)))


# The page.


def render_page(
    reports: Mapping[str, Report],
    data_dir: Path | str | None = None,
    published: bool = False,
    intervals: bool = False,
) -> str:
    """``published`` and ``intervals`` concern the paper table."""
    sections = sections_of(reports, data_dir)
    audits = audits_in({result.label: result.report for one in sections for result in one.results}, data_dir)
    served = {audit.labels[TWINS] for audit in audits if TWINS in audit.labels}
    sections.sort(key=lambda one: any(result.label in served for result in one.results))  # their audit leads
    data = browser_data(sections)
    summaries = [_summary(section, audits) for section in sections]
    data["first"] = {summary["section"].title: _first_pair(summary) for summary in summaries}
    try:
        sheet = paper_table(reports, data_dir, published=published, intervals=intervals)
        data["paper"] = {ending: write(sheet) for ending, write in SHEET_WRITERS.items()}
    except SpatialEvalsError:  # a split without answers has no scores
        sheet = None
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("page_parts")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(p_text=p_text, noise_text=noise_text, address=_address, figure=figure)
    environment.globals.update(twins_of=_twins_of, twin_pairs=_twin_pairs, grid_of=_grid_of)
    environment.filters["count"] = "{:,}".format
    return environment.get_template("page.html").render(
        version=__version__,
        summaries=summaries,
        sheet=sheet,
        # Inside a script element only "<" can end it or start a comment.
        data=to_json(data).replace("<", "\\u003c"),
    )


def _address(**state: str) -> str:
    return f"#{urlencode(state, errors='replace')}"


def _first_pair(summary: Mapping[str, Any]) -> list[str]:
    """The list opens with the A and B of the comparison."""
    found = summary["standings"].get(summary["section"].headline)
    return [found.pairs[0].first, found.pairs[0].second] if found and found.pairs else []


def _twins_of(audit: Audit) -> tuple[str, Twins, Mapping[str, SkillLift]] | None:
    role = TWINS if TWINS in audit.reports else next(iter(audit.reports))
    return (audit.labels[role], Twins(audit.reports[role], None), audit.skills) if audit.skills else None


def _grid_of(twins: Twins) -> dict[str, dict[str, Estimate]]:
    """The lift by skill and level."""
    lifts: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for first, _ in twins.pairs:
        lifts[first.tags["skill"]][first.tags["level"]].append(100 * first.statistics["lift"])
    return {
        skill: {level: Estimate(mean(own), n=len(own)) for level, own in by_level.items()}
        for skill, by_level in lifts.items()
    }


def _twin_pairs(twins: Twins) -> list[list[str]]:
    pairs = sorted(twins.pairs, key=lambda pair: pair[0].tags["level"])
    return [["{skill}, level {level}".format(**one.tags), one.id, other.id] for one, other in pairs]


def _summary(section: Section, every_audit: Sequence[Audit]) -> dict[str, Any]:
    reports = {result.label: result.report for result in section.results}
    evaluation = section.results[0].evaluation
    audits = [audit for audit in every_audit if next(iter(audit.labels.values())) in reports]
    audited = {label for audit in audits for label in audit.labels.values()}
    is_one_audit = len(audits) == 1 and set(audits[0].labels.values()) >= reports.keys()
    is_official = not any(map(other_data, reports.values()))
    return {
        "section": section,
        "entry": evaluation.entry,
        "apart": [(a.label, b.label) for a, b in combinations(section.results, 2) if apart(a, b)],
        "standings": {name: verdict(section, measure) for name, measure in section.measures.items()},
        "audits": audits,
        "twins": {
            label: Twins(report, None)
            for label, report in reports.items()
            if report.benchmark == TWINS and not control_of(report) and label not in audited
        },
        "changed_roles": [role for role in CONTROLS if role != BLIND],
        # Beside a blind run alone, the comparison says all that a ladder would.
        "audit_leads": (is_one_audit and len(reports) > 2) or any(audit.skills for audit in audits),
        "plots": {name: plots(reports, name) for name in section.measures},
        "published": listings.published(evaluation.entry.name, evaluation.settings.split)
        if is_official
        else None,
    }
