"""The report: one HTML file that needs nothing else."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import jinja2

from spatial_evals import __version__
from spatial_evals.analysis.audit.findings import audits_in
from spatial_evals.analysis.audit.roles import BLIND, CONTROLS
from spatial_evals.analysis.reporting.browser import browser_data
from spatial_evals.analysis.reporting.pairs import Pairing
from spatial_evals.analysis.reporting.plots import plots
from spatial_evals.analysis.reporting.results import Section, sections_of
from spatial_evals.analysis.reporting.standing import noise_text, p_text, standing
from spatial_evals.analysis.tables import listings
from spatial_evals.analysis.tables.paper import paper_table
from spatial_evals.analysis.tables.sheet import figure
from spatial_evals.analysis.tables.typesetting import SHEET_WRITERS
from spatial_evals.errors import SpatialEvalsError
from spatial_evals.evaluation import Evaluation
from spatial_evals.files.writing import to_json
from spatial_evals.report import Report


def render_page(
    reports: Mapping[str, Report],
    evaluations: Mapping[str, Evaluation],
    data_dir: Path | str | None = None,
    published: bool = False,
    intervals: bool = False,
) -> str:
    """``published`` and ``intervals`` concern the paper table."""
    sections = sections_of(reports, evaluations)
    data = browser_data(sections)
    summaries = [_summary(section, data_dir) for section in sections]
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


def _summary(section: Section, data_dir: Path | str | None) -> dict[str, Any]:
    reports = {result.label: result.report for result in section.results}
    evaluation = section.results[0].evaluation
    pairing = Pairing(section, data_dir)
    audits = audits_in(reports, data_dir)
    is_one_audit = len(audits) == 1 and set(audits[0].labels.values()) >= reports.keys()
    return {
        "section": section,
        "entry": evaluation.entry,
        "apart": pairing.apart,
        "standings": {
            name: standing(list(reports), pairs, name) for name, pairs in pairing.by_metric.items()
        },
        "audits": audits,
        "changed_roles": [role for role in CONTROLS if role != BLIND],
        # Beside a blind run alone, the comparison says all that a ladder would.
        "audit_leads": is_one_audit and len(reports) > 2,
        "plots": {name: plots(reports, name) for name in section.measures},
        "published": listings.published(evaluation.entry.name, evaluation.settings.split),
    }
