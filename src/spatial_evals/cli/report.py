"""`report`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from spatial_evals.analysis.curves.lines import curves_along
from spatial_evals.analysis.naming import named, unused
from spatial_evals.analysis.page.page import render_page
from spatial_evals.analysis.result import Name
from spatial_evals.analysis.tables import listings
from spatial_evals.analysis.tables.paper import paper_table
from spatial_evals.analysis.tables.published import LEADING
from spatial_evals.analysis.tables.sheet import Sheet
from spatial_evals.cli.arguments import PATH, refuse_overwriting
from spatial_evals.cli.destination import FORMATS, deliver, destination_flags, format_of, give_curves, typeset
from spatial_evals.cli.output import print_json
from spatial_evals.cli.result_flags import found_in, result_flags
from spatial_evals.data.offline import without_downloads
from spatial_evals.errors import OptionError
from spatial_evals.report import Report
from spatial_evals.runs.merging import task_of

_FORMATS = {"html": "html", "htm": "html", **FORMATS}


@click.command()
@click.argument("files", metavar="RESULT...", nargs=-1, required=True, type=PATH)
@destination_flags(_FORMATS)
@click.option(
    "--table",
    type=click.Choice(["paper", "scores", "breakdown", "items"]),
    help="Which table to write. By default scores, or paper if one of the paper table's flags is given.",
)
@click.option(
    "--columns",
    multiple=True,
    metavar="COLUMN,...",
    help="The paper table's columns: a preset such as standard, a benchmark's name for its usual columns, "
    "METRIC, BENCHMARK:METRIC or BENCHMARK:METRIC:TAG=VALUE.",
)
@click.option(
    "--published", is_flag=True, help="Add a dozen leading models' published rows to the paper table."
)
@click.option(
    "--published-models",
    multiple=True,
    metavar="MODEL,...",
    help="Add the published rows of these models, or of `all`, to the paper table.",
)
@click.option("--cost", is_flag=True, help="Add tokens, pictures and seconds per item to the paper table.")
@click.option("--intervals", is_flag=True, help="Add 95% intervals to the paper table.")
@click.option("--metric", help="The metric for --along. By default, each benchmark's main one.")
@result_flags
def report(
    files: Sequence[Path],
    output: Path | None,
    kind: str | None,
    table: str | None,
    columns: Sequence[str],
    published: bool,
    published_models: Sequence[str],
    cost: bool,
    intervals: bool,
    along: str | None,
    metric: str | None,
    intersect: bool,
    bare: bool,
    benchmark: str | None,
    labels: Sequence[str],
    data_dir: str | None,
    as_json: bool,
) -> None:
    """Write results, logs or folders as one offline HTML page, or as a table in Markdown, CSV or LaTeX."""
    kind = format_of(kind, output, along, _FORMATS) or "md"
    words = [word.strip() for given in columns for word in given.split(",") if word.strip()]
    cited = [LEADING] * published + list(published_models)
    asks_for_paper = bool(columns or cited or intervals or cost)
    if along and kind != "html" and (table or asks_for_paper):
        raise OptionError("--along gives a table of its own. Leave out the other tables' flags.")
    if not along and (metric or intersect):
        raise OptionError("--metric and --intersect go with --along.")
    table = table or ("paper" if asks_for_paper else "scores")
    if asks_for_paper and table != "paper":
        raise OptionError(
            f"--columns, --published, --cost and --intervals go with --table paper, not with {table}."
        )
    if kind == "html" and columns:
        raise OptionError("--columns is for Markdown, CSV and LaTeX. The HTML page chooses its own.")
    refuse_overwriting(output, files)
    found = found_in(files, data_dir, labels, benchmark)
    reports = named(found.results, found.labels)
    document: dict[str, Any] = {"output": output, "results": _by_file(reports)} if as_json else {}
    document |= {"unscored": found.unscored} if found.unscored else {}
    with without_downloads():  # a report shows what is at hand
        curves = curves_along(along, reports, data_dir, metric, intersect) if along else None
        document |= {"curves": curves.to_dict()} if curves else {}
        is_paper = table == "paper" and kind != "html"
        sheet = paper_table(reports, data_dir, words, cited, intervals, cost) if is_paper else None
        document |= {"table": asdict(sheet)} if sheet else {}
        if output or not as_json:
            if kind == "html":
                deliver(render_page(reports, data_dir, cited, intervals, cost, curves), output)
            elif curves:
                give_curves(curves, kind, output, bare)
            else:
                sheet = sheet or _listing(reports, table, data_dir, exact=kind == "csv")
                deliver(typeset([sheet], kind, bare, output), output)
    if as_json:
        print_json(document)


def _listing(reports: Mapping[str, Report], table: str, data_dir: str | None, exact: bool) -> Sheet:
    if table == "items":
        return listings.items(reports, data_dir, exact)
    return listings.scores(reports, exact) if table == "scores" else listings.breakdown(reports, exact)


def _by_file(reports: Mapping[str, Report]) -> dict[str, Any]:
    """Programs look a result up by the path that they gave."""
    tasks = defaultdict(set)
    for label, one in reports.items():
        tasks[Name.of(label, one).source].add(task_of(one))
    documents: dict[str, Any] = {}
    for label, one in reports.items():
        source = Name.of(label, one).source
        key = f"{source} ({' '.join(task_of(one))})" if len(tasks[source]) > 1 else source
        about = {"label": label, "model": one.model, "usage": one.usage}
        documents[unused(key, documents)] = one.to_dict() | about
    return documents
