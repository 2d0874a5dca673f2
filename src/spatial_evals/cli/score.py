"""``spatial-evals score``."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import click

from spatial_evals.cli.arguments import PATH, evaluation_command, json_flag, refuse_overwriting
from spatial_evals.cli.output import counts, number, print_json, print_report, print_table
from spatial_evals.errors import OptionError, warn_once
from spatial_evals.extend.catalogues import load_catalogue
from spatial_evals.files.writing import write_json
from spatial_evals.report import Report
from spatial_evals.runs.inputs import BOX_FORMATS, open_inputs
from spatial_evals.scoring import read_run


@evaluation_command()
@click.argument("name")
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=PATH)
@click.option("-o", "--output", type=PATH, help="Write a result file or, without answers, a submission.")
@json_flag
@click.option("--protocol", help="Whose scoring rules to follow; `all` prints them side by side.")
@click.option("--export", type=PATH, metavar="FILE", help="Take the options and the items of this export.")
@click.option("--partial", is_flag=True, help="Score only the items given; otherwise the rest are wrong.")
@click.option("--inline-references", is_flag=True, help="Use the files' own response_gt and no data set.")
@click.option("--skip-damaged", is_flag=True, help="Skip lines that cannot be read, with a warning.")
@click.option("--skip-unknown", is_flag=True, help="Leave out and count records that are of other splits.")
@click.option("--id-field", metavar="NAME", help="The field or column that holds the id, such as doc.id.")
@click.option("--prediction-field", metavar="NAME", help="The field or column that holds the prediction.")
@click.option("--box-format", type=click.Choice(BOX_FORMATS), help="What a box's six numbers are.")
@click.option(
    "--epoch", type=click.IntRange(min=1), help="Which epoch of a log to score; by default the first."
)
@click.option("--model", metavar="NAME", help="The model's name, for the result file.")
def score(
    name: str,
    files: Sequence[Path],
    output: Path | None,
    as_json: bool,
    options: dict[str, Any],
    **flags: Any,
) -> None:
    """Score prediction files, host logs or result files. Several files are merged by id."""
    entry, options = load_catalogue().entry(name), options | flags
    refuse_overwriting(output, files)
    if output and options["protocol"] == "all":
        raise OptionError("A result file holds one protocol. Choose one, or keep them all with --json.")
    sources = open_inputs(files)
    if options["protocol"] == "all":
        runs = {p: read_run(name, sources, options | {"protocol": p}) for p in entry.protocols}
        reports = {protocol: evaluation.score(run) for protocol, (evaluation, run) in runs.items()}
        _print_protocols(reports, as_json)
        return

    evaluation, run = read_run(name, sources, options)
    report = evaluation.score(run)
    warn_once(*report.warnings)
    if not evaluation.has_answers:
        if output:
            write_json(output, evaluation.submission(report))
        outcome = (
            f"{output} is the file for its server" if output else "-o FILE writes the file for its server"
        )
        click.echo(f"{name} {evaluation.settings.split} has no public answers: {outcome}.", err=True)
    elif output:
        report.save(output)
    if as_json:
        print_json(report.to_dict())
    else:
        print_report(report)


def _print_protocols(reports: Mapping[str, Report], as_json: bool) -> None:
    for report in reports.values():
        warn_once(*report.warnings)
    first = next(iter(reports.values()))
    if as_json:
        documents = {protocol: report.to_dict() for protocol, report in reports.items()}
        print_json({"benchmark": first.benchmark, "split": first.options["split"], "protocols": documents})
        return
    names = dict.fromkeys(name for report in reports.values() for name, s in report.metrics.items() if s.n)
    print_table(["metric", *reports], [[name, *(_cell(r, name) for r in reports.values())] for name in names])
    click.echo(f"\nStandard errors are in brackets. {counts(first.counts)}\nSignatures:")
    for report in reports.values():
        click.echo(f"  {report.signature}")


def _cell(report: Report, metric: str) -> str:
    estimate = report.metrics.get(metric)
    return f"{number(estimate.value)} ({number(estimate.stderr)})" if estimate else ""
