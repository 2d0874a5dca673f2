"""The report: one HTML file that needs nothing else."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2

from spatial_evals import __version__
from spatial_evals.analysis.reporting.browser import Browser
from spatial_evals.analysis.reporting.plots import plots
from spatial_evals.analysis.tables import listings
from spatial_evals.evaluation import Evaluation
from spatial_evals.files.writing import to_json
from spatial_evals.report import Report


def render_page(reports: Mapping[str, Report], evaluations: Mapping[str, Evaluation]) -> str:
    sections: dict[str, dict[str, Report]] = defaultdict(dict)
    browser = Browser(len(reports))
    for label, report in reports.items():
        sections[evaluations[label].label][label] = report
        browser.add(label, report, evaluations[label])
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("page_parts")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("page.html").render(
        version=__version__,
        sections=[
            _section(title, members, evaluations[next(iter(members))]) for title, members in sections.items()
        ],
        # Inside a script element only "<" can end it or start a comment.
        data=to_json(browser.documents()).replace("<", "\\u003c"),
    )


def _section(title: str, reports: Mapping[str, Report], evaluation: Evaluation) -> dict[str, Any]:
    entry = evaluation.entry
    names = listings.metric_names(reports)
    headline = entry.headline if entry.headline in names else next(iter(names), "")
    return {
        "title": title,
        "entry": entry,
        "reports": reports,
        "metrics": names,
        "plots": plots(reports, headline),
        "published": listings.published(entry.name, evaluation.settings.split, next(iter(entry.splits))),
    }
