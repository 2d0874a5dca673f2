"""`report`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import click

from spatial_evals.analysis.naming import Name, unused
from spatial_evals.analysis.reporting.page import render_page
from spatial_evals.analysis.tables import listings
from spatial_evals.analysis.tables.formats import WRITERS
from spatial_evals.cli.arguments import PATH, json_flag, refuse_overwriting
from spatial_evals.cli.loading import data_dir_flag, label_flag, labelled_reports
from spatial_evals.cli.output import print_json
from spatial_evals.data.folder import without_downloads
from spatial_evals.errors import OptionError
from spatial_evals.files.writing import write_text
from spatial_evals.report import Report
from spatial_evals.scoring import evaluation_of

_FORMATS = {
    "html": "html",
    "htm": "html",
    "md": "md",
    "markdown": "md",
    "csv": "csv",
    "tex": "tex",
    "latex": "tex",
}


@click.command()
@click.argument("files", metavar="RESULT...", nargs=-1, required=True, type=PATH)
@click.option(
    "-o", "--output", type=PATH, help="The file to write. Without it, a table goes to standard output."
)
@click.option("--format", "kind", type=click.Choice(list(_FORMATS)), help="By default, the ending of -o.")
@click.option(
    "--table",
    type=click.Choice(["scores", "breakdown", "items"]),
    default="scores",
    show_default=True,
    help="Which table to write as Markdown, CSV or LaTeX.",
)
@label_flag
@data_dir_flag
@json_flag
def report(
    files: Sequence[Path],
    output: Path | None,
    kind: str | None,
    table: str,
    labels: Sequence[str],
    data_dir: str | None,
    as_json: bool,
) -> None:
    """Write result files or logs as one offline HTML page, or as a table in Markdown, CSV or LaTeX."""
    name = kind or (output.suffix[1:].lower() if output else "md")
    if name not in _FORMATS:
        raise OptionError(
            f"Cannot tell the format of {output}. End it in .html, .md, .csv or .tex, or give --format."
        )
    refuse_overwriting(output, files)
    reports = labelled_reports(files, data_dir, labels)
    if output or not as_json:
        with without_downloads():  # a report shows what is at hand
            evaluations = {label: evaluation_of(r, data_dir) for label, r in reports.items()}
            if _FORMATS[name] == "html":
                text = render_page(reports, evaluations)
            elif table == "items":
                text = WRITERS[_FORMATS[name]](listings.items(reports, evaluations))
            else:
                text = WRITERS[_FORMATS[name]](
                    listings.scores(reports) if table == "scores" else listings.breakdown(reports)
                )
        if output:
            write_text(output, text)
            click.echo(f"Wrote {output} ({len(text) / 1e6:.1f} MB).", err=True)
        else:
            click.echo(text, nl=False)
    if as_json:
        print_json({"output": output, "results": _by_file(reports)})


def _by_file(reports: Mapping[str, Report]) -> dict[str, Any]:
    """Programs look a result up by the path that they gave."""
    names = [Name.of(key, found) for key, found in reports.items()]
    tasks = defaultdict(set)
    for name in names:
        tasks[name.source].add(_task(reports[name]))
    documents: dict[str, Any] = {}
    for name in names:
        key = f"{name.source} ({_task(reports[name])})" if len(tasks[name.source]) > 1 else name.source
        documents[unused(key, documents)] = reports[name].to_dict() | {"label": name}
    return documents


def _task(found: Report) -> str:
    return f"{found.benchmark} {found.options.get('context')}"
