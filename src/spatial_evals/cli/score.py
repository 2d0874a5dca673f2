"""``spatial-evals score``."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import click

from spatial_evals.cli.arguments import PATH, evaluation_command, json_flag, refuse_overwriting
from spatial_evals.cli.output import counts, interval, number, print_json, print_report, print_table
from spatial_evals.errors import OptionError, examples, inform
from spatial_evals.evaluation import Evaluation
from spatial_evals.extend.catalogues import load_catalogue
from spatial_evals.files.writing import write_json
from spatial_evals.report import Report
from spatial_evals.run import Run
from spatial_evals.runs.inputs import BOX_FORMATS, Input, open_inputs
from spatial_evals.runs.suites import StoredRun
from spatial_evals.scoring import each_scored, main_metrics, read_run, read_stored, stored_runs
from spatial_evals.usage import usage_line

_Scored = tuple[Evaluation, Report]


@evaluation_command()
@click.argument("name")
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=PATH)
@click.option(
    "-o",
    "--output",
    type=PATH,
    help="The result file to write, or a folder for several runs. A split without public answers gives "
    "a submission file.",
)
@json_flag
@click.option("--all-metrics", is_flag=True, help="Print every metric, and not only the main ones.")
@click.option("--protocol", help="Whose scoring rules to follow; `all` prints them side by side.")
@click.option("--export", type=PATH, metavar="FILE", help="Use the options and items of an `export`.")
@click.option("--partial", is_flag=True, help="Score only the items given; otherwise the rest are wrong.")
@click.option("--inline-references", is_flag=True, help="Score against the files' own response_gt field.")
@click.option("--skip-damaged", is_flag=True, help="Skip lines that cannot be read, with a warning.")
@click.option("--skip-unknown", is_flag=True, help="Leave out and count records that are of other splits.")
@click.option("--id-field", metavar="NAME", help="The field or column that holds the id, such as doc.id.")
@click.option("--prediction-field", metavar="NAME", help="The field or column that holds the prediction.")
@click.option("--prediction-format", metavar="NAME", help="The files' format, where several match.")
@click.option("--box-format", type=click.Choice(BOX_FORMATS), help="What a box's six numbers are.")
@click.option(
    "--epoch", type=click.IntRange(min=1), help="Which epoch of a log to score; by default the first."
)
@click.option(
    "--model",
    metavar="NAME",
    help="The model's name, for the result file. In a folder of several models, it chooses one.",
)
def score(
    name: str,
    files: Sequence[Path],
    output: Path | None,
    as_json: bool,
    all_metrics: bool,
    options: dict[str, Any],
    **flags: Any,
) -> None:
    """Score prediction files, lm-eval or Inspect logs, or result files on the benchmark NAME.

    Several files are merged by id. A folder of logs gives a row for each run in it.
    """
    entry, options = load_catalogue().entry(name), options | flags
    refuse_overwriting(output, files)
    if output and options["protocol"] == "all":
        raise OptionError("A result file holds one protocol. Choose one, or keep them all with --json.")
    sources = open_inputs(files, tolerant=options["protocol"] != "all")
    if options["protocol"] == "all":
        runs = {p: read_run(name, sources, options | {"protocol": p}) for p in entry.protocols}
        _print_protocols({protocol: _scored(*run) for protocol, run in runs.items()}, as_json, all_metrics)
        return
    if any(source.logs for source in sources):
        stored = stored_runs(name, sources, options)
        if stored[1:] or any(source.unread for source in sources):
            _score_suite(name, stored, sources, options, output, as_json, all_metrics)
            return
        evaluation, report = _scored(*read_stored(name, stored[0], options))
    else:
        evaluation, report = _scored(*read_run(name, sources, options))

    shown = _shown([(evaluation, report)], as_json or all_metrics)
    inform(*report.warnings_beside(shown))
    if output:
        _write(evaluation, report, output)
    if not evaluation.has_answers:
        outcome = (
            f"{output} is the file for its server" if output else "-o FILE writes the file for its server"
        )
        click.echo(f"{name} {evaluation.settings.split} has no public answers: {outcome}.", err=True)
    if as_json:
        print_json(_document(report))
    else:
        print_report(report, shown)
        click.echo(f"Format: {report.format}")
        _name_the_rest([report], shown)


def _document(report: Report) -> dict[str, Any]:
    return {**report.to_dict(), "format": report.format, "usage": report.usage}


def _scored(evaluation: Evaluation, run: Run) -> _Scored:
    return evaluation, evaluation.score(run)


def _write(evaluation: Evaluation, report: Report, path: Path) -> None:
    if evaluation.has_answers:
        report.save(path)
    else:
        write_json(path, evaluation.submission(report))


def _defined(reports: Iterable[Report]) -> list[str]:
    return list(dict.fromkeys(name for report in reports for name, s in report.metrics.items() if s.n))


def _shown(scored: Collection[_Scored], every: bool) -> list[str]:
    """The main metrics, or all where the headline has no value."""
    names = _defined(report for _, report in scored)
    if every or any(evaluation.entry.headline not in names for evaluation, _ in scored):
        return names
    main = {name for evaluation, _ in scored for name in main_metrics(evaluation)}
    return [name for name in names if name in main]


def _name_the_rest(reports: Iterable[Report], shown: Collection[str]) -> None:
    if rest := [name for name in _defined(reports) if name not in shown]:
        click.echo(f"--all-metrics shows {len(rest)} more.", err=True)


def _score_suite(
    name: str,
    runs: Sequence[StoredRun],
    sources: Sequence[Input],
    options: Mapping[str, Any],
    output: Path | None,
    as_json: bool,
    all_metrics: bool,
) -> None:
    from spatial_evals.analysis.naming import named

    models = dict.fromkeys(run.model for run in runs)
    if (model := options["model"]) and any(model not in (run.first.model, run.model) for run in runs):
        if len(models) > 1:
            raise OptionError(f"--model {model} must choose one of the models here: {'; '.join(models)}.")
    elif model:  # it chose, and so vouches for nothing
        options = {**options, "model": None}
    if output and (output.suffix == ".json" or output.is_file()):
        raise OptionError(
            f"A result file holds one run, and there are {len(runs):,}. Give -o a folder, name one run's "
            f"file, or choose with --context, --split or --model: {'; '.join(models)}."
        )
    found, unscored = each_scored(
        runs, lambda run: _scored(*read_stored(name, run, options)), sources, options["partial"]
    )
    reports = named([(str(run.first.path), report) for run, (_, report) in found], {})
    scored = {label: pair for label, (_, pair) in zip(reports, found, strict=True)}
    shown = _shown(scored.values(), as_json or all_metrics)
    for label, report in reports.items():
        inform(*(f"{label}: {warning}" for warning in report.warnings_beside(shown)))
    if output:
        _write_each(scored, output)
    if as_json:
        results = [
            {"label": label, "model": report.model, "files": run.files, **_document(report)}
            for (label, report), (run, _) in zip(reports.items(), found, strict=True)
        ]
        print_json({"benchmark": runs[0].first.benchmark, "results": results, "unscored": unscored})
    else:
        _print_runs(reports, shown, found[0][1][0].headline)
        _name_the_rest(reports.values(), shown)


def _write_each(scored: Mapping[str, _Scored], folder: Path) -> None:
    from spatial_evals.analysis.naming import unused

    benchmark, stems = next(iter(scored.values()))[1].benchmark, list[str]()
    for label in scored:
        stems.append(unused("_".join(re.findall(r"[\w.-]+", label.lower()))[-200:], stems))
    paths = [folder / f"{benchmark}-{stem}.json" for stem in stems]
    # Files of other benchmarks may lie beside them, but one from an earlier call would pass for a run.
    if stale := sorted(set(folder.glob(f"{benchmark}-*.json")) - set(paths)):
        raise OptionError(
            f"{folder} holds other results: {examples(stale)}. Remove them, or choose another -o."
        )
    for path, (evaluation, report) in zip(paths, scored.values(), strict=True):
        _write(evaluation, report, path)
    click.echo(f"Wrote {len(paths):,} files to {folder}.", err=True)


def _print_runs(reports: Mapping[str, Report], shown: Sequence[str], headline: str | None) -> None:
    signatures = list(dict.fromkeys(report.signature for report in reports.values()))
    rows = []
    for label, report in reports.items():
        row = {"run": label}
        for name in shown:
            score = report.metrics.get(name)
            row[name] = number(score.value if score else None)
            if name == headline:
                row["95% interval"] = interval(score) if score else "-"
        row |= {name: f"{report.counts[name]:,}" for name in ("items", "missing", "unparsed")}
        if signatures[1:]:
            row["signature"] = str(signatures.index(report.signature) + 1)
        rows.append(row)
    print_table(list(rows[0]), [list(row.values()) for row in rows])
    click.echo()
    for label, report in reports.items():
        if line := usage_line(report.usage):
            click.echo(f"{label}. {line}")
    for at, signature in enumerate(signatures, 1):
        click.echo(f"Signature{f' {at}' if signatures[1:] else ''}: {signature}")


def _print_protocols(scored: Mapping[str, _Scored], as_json: bool, all_metrics: bool) -> None:
    reports = {protocol: report for protocol, (_, report) in scored.items()}
    names = _shown(scored.values(), as_json or all_metrics)
    for report in reports.values():
        inform(*report.warnings_beside(names))
    first = next(iter(reports.values()))
    if as_json:
        documents = {protocol: _document(report) for protocol, report in reports.items()}
        head = {"benchmark": first.benchmark, "split": first.options["split"], "format": first.format}
        print_json({**head, "protocols": documents})
        return
    print_table(["metric", *reports], [[name, *(_cell(r, name) for r in reports.values())] for name in names])
    click.echo(f"\nStandard errors are in brackets. {counts(first.counts)}")
    click.echo("\n".join(filter(None, [usage_line(first.usage), "Signatures:"])))
    for report in reports.values():
        click.echo(f"  {report.signature}")
    click.echo(f"Format: {first.format}")
    _name_the_rest(reports.values(), names)


def _cell(report: Report, metric: str) -> str:
    estimate = report.metrics.get(metric)
    return f"{number(estimate.value)} ({number(estimate.stderr)})" if estimate else ""
