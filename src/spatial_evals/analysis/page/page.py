"""The report: one HTML file that needs nothing else."""

from __future__ import annotations

import re
from base64 import b64encode
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from statistics import mean
from typing import Any
from urllib.parse import urlencode

import jinja2

from spatial_evals import __version__
from spatial_evals.analysis.audit.findings import Audit, audits_in
from spatial_evals.analysis.audit.roles import CONTROLS, TWINS, control_of
from spatial_evals.analysis.audit.twins import SkillLift, Twins
from spatial_evals.analysis.conventions import other_data
from spatial_evals.analysis.curves.lines import Curves
from spatial_evals.analysis.curves.table import curve_table
from spatial_evals.analysis.page.browser import browser_data
from spatial_evals.analysis.page.charts import Diagnoses
from spatial_evals.analysis.page.overview import Overview, styles_of
from spatial_evals.analysis.page.results import Axis, Section, plots, sections_of
from spatial_evals.analysis.page.verdict_text import apart, noise_text, p_text, verdict
from spatial_evals.analysis.result import Name
from spatial_evals.analysis.tables import listings
from spatial_evals.analysis.tables.paper import paper_table
from spatial_evals.analysis.tables.rows import Entrant, entrants
from spatial_evals.analysis.tables.sheet import figure
from spatial_evals.analysis.tables.typesetting import SHEET_WRITERS
from spatial_evals.errors import OptionError, SpatialEvalsError
from spatial_evals.files.writing import to_json
from spatial_evals.report import Report
from spatial_evals.scorers.resampling import Estimate
from spatial_evals.usage import MEASURES


def render_page(
    reports: Mapping[str, Report],
    data_dir: Path | str | None = None,
    published: bool | Sequence[str] = False,
    intervals: bool = False,
    cost: bool = False,
    curves: Curves | None = None,
) -> str:
    """``published``, ``intervals`` and ``cost`` concern the paper table."""
    sections = sections_of(reports, data_dir)
    by_label = {result.label: result for section in sections for result in section.results}
    results = [by_label[label] for label in reports]
    audits, rows = audits_in(reports, data_dir), entrants(results)
    served = {audit.labels[TWINS] for audit in audits if TWINS in audit.labels}
    # The page opens on the benchmark with the most runs, but not on an audit's twins.
    sections.sort(key=lambda one: (any(run.label in served for run in one.results), -len(one.results)))
    summaries = [_summary(section, audits, rows) for section in sections]
    data = browser_data(sections)
    data["first"] = {summary["section"].title: summary["first"] for summary in summaries}
    try:
        sheet = paper_table(reports, data_dir, (), published, intervals, cost, is_audit=bool(audits))
        data["paper"] = {ending: write(sheet) for ending, write in SHEET_WRITERS.items()}
    except OptionError:
        raise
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
    environment.globals.update(styles=styles_of(results, curves), claim=_claim, Axis=Axis)
    environment.filters["count"] = "{:,}".format
    return environment.get_template("page.html").render(
        version=__version__,
        overview=None if _is_one_audit(reports, audits) else Overview(sections, rows),
        summaries=summaries,
        sheet=sheet,
        curves=curves and (curves.along, _figures(curves), curve_table(curves)),
        # Inside a script element only "<" can end it or start a comment.
        data=to_json(data).replace("<", "\\u003c"),
    )


def _address(**state: str) -> str:
    return f"#{urlencode(state, errors='replace')}"


def _figures(curves: Curves) -> list[tuple[str, str]]:
    """A description and a picture of each panel, so that they can stack in a narrow window."""
    from spatial_evals.analysis.curves.figure import drawn  # matplotlib is slow to import

    return [
        (f"{panel.title}: {panel.heading} along {curves.along}", b64encode(picture).decode())
        for panel in curves.panels
        for picture in [drawn(replace(curves, panels=[panel]), "svg")]
    ]


def _claim(sentence: str) -> str:
    """A rung's sentence without its figures."""
    return re.split(r"[:.] |, with these ", sentence)[0].rstrip(".") + "."


def _is_one_audit(reports: Mapping[str, Report], audits: Sequence[Audit]) -> bool:
    """Whether the runs are one model's audit and no more. Its verdict then opens the page."""
    subjects = {label: Name.of(label, report).subject for label, report in reports.items()}
    about = {(subjects[next(iter(audit.labels.values()))], audit.benchmark) for audit in audits}
    if len(about) != 1:
        return False
    ((subject, benchmark),) = about
    audited = {label for audit in audits for label in audit.labels.values()}
    return all(
        label in audited or (subjects[label] == subject and report.benchmark in (benchmark, TWINS))
        for label, report in reports.items()
    )


def _twins_of(audit: Audit) -> tuple[str, Twins, Mapping[str, SkillLift]] | None:
    role = TWINS if TWINS in audit.reports else next(iter(audit.reports))
    return (audit.labels[role], Twins(audit.reports[role]), audit.skills) if audit.skills else None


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


def _summary(section: Section, every_audit: Sequence[Audit], rows: Sequence[Entrant]) -> dict[str, Any]:
    reports = {result.label: result.report for result in section.results}
    evaluation = section.results[0].evaluation
    audits = [audit for audit in every_audit if next(iter(audit.labels.values())) in reports]
    audited = {label for audit in audits for label in audit.labels.values()}
    controls = {audit.labels.get(role, "") for audit in audits for role in CONTROLS}
    compared = [one for one in section.results if one.label not in controls or len(reports) == 2]
    experiments = section.experiments(rows)
    standings = {
        name: verdict(compared, one, experiments) for name, one in section.measures.items() if compared[1:]
    }
    pairs = standings[section.headline].pairs if standings else ()
    first = [pairs[0].first, pairs[0].second] if pairs else []  # the list's A and B
    is_official = not any(map(other_data, reports.values()))
    published = listings.published(evaluation.entry.name, evaluation.settings.split) if is_official else None
    return {
        "section": section,
        "entry": evaluation.entry,
        "compared": compared,
        "first": list(audits[0].labels.values())[:2] if audits and not pairs else first,
        "diagnoses": Diagnoses(compared, pairs),
        "has_same_items": len({result.keys for result in compared}) < 2,
        "apart": [(a.label, b.label) for a, b in combinations(compared, 2) if apart(a, b)],
        "standings": standings,
        "audits": audits,
        "twins": {
            label: Twins(report)
            for label, report in reports.items()
            if report.benchmark == TWINS and not control_of(report) and label not in audited
        },
        "costs": [name for name in MEASURES if any(name in report.usage for report in reports.values())],
        "control_roles": CONTROLS,
        "plots": {name: plots(section, name) for name in section.measures},
        "published": published,
    }
