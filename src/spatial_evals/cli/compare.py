"""`compare`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from spatial_evals.analysis import comparison
from spatial_evals.analysis.ablation import Corrected, ablation
from spatial_evals.analysis.naming import Name
from spatial_evals.analysis.pairing import Aligned, align, lacking, main_metric, shared_metrics
from spatial_evals.analysis.tables.caveats import unshared_caveats
from spatial_evals.analysis.tables.comparisons import ablation_table, leaderboard_table, pair_table
from spatial_evals.analysis.tables.sheet import Sheet
from spatial_evals.cli.arguments import PATH, json_flag, refuse_overwriting
from spatial_evals.cli.output import interval, number, p_value, print_json, print_table
from spatial_evals.cli.result_flags import (
    TABLE_FORMATS,
    bare_flag,
    data_dir_flag,
    deliver,
    format_flag,
    format_of,
    intersect_flag,
    is_same_file,
    label_flag,
    labelled_reports,
    output_flag,
    typeset,
)
from spatial_evals.errors import InputError, OptionError, examples, warn_once
from spatial_evals.report import Report


@click.command()
@click.argument("files", metavar="RESULT RESULT...", nargs=-1, required=True, type=PATH)
@click.option("--metric", help="The metric to rank by, to break down and to list flipped items for.")
@click.option(
    "--baseline", type=PATH, help="Set every other result against this one, with corrected p-values."
)
@label_flag
@output_flag
@format_flag(TABLE_FORMATS)
@bare_flag
@intersect_flag
@data_dir_flag
@json_flag
def compare(
    files: Sequence[Path],
    metric: str | None,
    baseline: Path | None,
    labels: Sequence[str],
    output: Path | None,
    kind: str | None,
    bare: bool,
    intersect: bool,
    data_dir: str | None,
    as_json: bool,
) -> None:
    """Compare result files or logs. Two give paired differences, A minus B; more give a leaderboard."""
    kind = format_of(kind, output, TABLE_FORMATS)
    if baseline and baseline.exists() and not any(is_same_file(baseline, file) for file in files):
        files = [baseline, *files]
    refuse_overwriting(output, files)
    reports = labelled_reports(files, data_dir, labels)
    if baseline:
        name = _baseline_name(baseline, reports)
        reports = {name: reports[name], **reports}
    if len(reports) < 2:
        raise OptionError("Give at least two results to compare.")
    results = align(reports, intersect, data_dir)
    _check_alike(results, metric)
    if baseline:
        table, document, show = _ablation_table, _ablation_document, _print_ablation
    elif len(results) == 2:
        table, document, show = _pair_table, _pair_document, _print_pair
    else:
        table, document, show = leaderboard_table, _ranks_document, _print_ranks
    if kind and (output or not as_json):
        deliver(typeset(table(results, metric), kind, bare), output)
    if as_json:
        print_json(_about(results) | document(results, metric))
    elif not kind:
        show(results, metric)
        _print_signatures(results)


def _check_alike(results: Sequence[Aligned], metric: str | None) -> None:
    name = main_metric(results, metric)
    if without := lacking(results, name):
        if metric is None and len(without) < len(results):
            raise InputError(
                f"No metric has a value in all the results: {examples(without)} cannot give {name}, for "
                "one. Score them alike first, or leave some out."
            )
        warn_once(f"{name} has no value for {examples(without)}.")
    if rules := comparison.scoring_differences(results):
        warn_once(
            f"The results differ in how they were scored ({', '.join(rules)}), so a difference need not be "
            "the models'. Score them alike first."
        )
    if tasks := unshared_caveats({result.label: result.report for result in results}):
        warn_once(f"The results are not all on the same task. {' '.join(tasks)}")


def _baseline_name(baseline: Path, reports: Mapping[str, Report]) -> str:
    names = [Name.of(key, report) for key, report in reports.items()]
    found = [name for name in names if is_same_file(name.source, baseline)]
    found = found or [name for name in names if Path(name) == baseline]
    if len(found) != 1:
        raise OptionError(
            f"--baseline {baseline} must be a file with one result, or one of the names: {'; '.join(names)}."
        )
    return found[0]


def _ablation_table(results: Sequence[Aligned], metric: str | None) -> Sheet:
    return ablation_table(ablation(results[0], results[1:], metric))


def _pair_table(results: Sequence[Aligned], metric: str | None) -> Sheet:
    return pair_table(ablation(results[1], results[:1], metric))


def _file(result: Aligned) -> str:
    return Name.of(result.label, result.report).source


def _about(results: Sequence[Aligned]) -> dict[str, Any]:
    report = results[0].report
    return {
        "benchmark": report.benchmark,
        "split": report.options["split"],
        "counts": {"items": len(results[0].items)},
        "results": [
            {
                "label": result.label,
                "file": _file(result),
                "model": result.report.model,
                "signature": result.report.signature,
            }
            for result in results
        ],
        "signature_differences": comparison.signature_differences(results),
        "generation_differences": comparison.generation_differences([r.report for r in results]),
    }


def _contrasts(baseline: Aligned, others: Sequence[Aligned], metric: str | None) -> list[dict[str, Any]]:
    """For each run, its differences in the main metrics. Each metric is corrected by itself."""
    results = [baseline, *others]
    wanted = dict.fromkeys([main_metric(results, metric), *baseline.evaluation.entry.main_metrics])
    documents: list[dict[str, Any]] = [
        {"label": run.label, "file": _file(run), "metrics": {}, "breakdown": {}} for run in others
    ]
    for name in filter(shared_metrics(results).__contains__, wanted):
        for document, contrast in zip(documents, ablation(baseline, others, name).contrasts, strict=True):
            document["metrics"][name] = _plain(contrast.overall)
            for tag, parts in contrast.parts.items():
                for part, found in parts.items():
                    document["breakdown"].setdefault(tag, {}).setdefault(part, {})[name] = _plain(found)
    return documents


def _plain(found: Corrected) -> dict[str, Any]:
    return {{"run": "a", "baseline": "b"}.get(key, key): value for key, value in asdict(found).items()}


def _ablation_document(results: Sequence[Aligned], metric: str | None) -> dict[str, Any]:
    return {
        "metric": main_metric(results, metric),
        "baseline": results[0].label,
        "correction": "holm",
        "comparisons": _contrasts(results[0], results[1:], metric),
    }


def _pair_document(results: Sequence[Aligned], metric: str | None) -> dict[str, Any]:
    first, second = results
    flips = comparison.flips(first, second, metric)
    return {
        "metrics": {
            name: asdict(found) | {"a": first.scores[name].value, "b": second.scores[name].value}
            for name, found in comparison.differences(first, second).items()
        },
        "breakdown": _contrasts(second, [first], metric)[0]["breakdown"],
        "flipped": flips and asdict(flips),
    }


def _ranks_document(results: Sequence[Aligned], metric: str | None) -> dict[str, Any]:
    name, standings = comparison.leaderboard(results, metric)
    files = {result.label: _file(result) for result in results}
    return {"metric": name, "leaderboard": [asdict(one) | {"file": files[one.label]} for one in standings]}


def _print_pair(results: Sequence[Aligned], metric: str | None) -> None:
    first, second = results
    flips = comparison.flips(first, second, metric)
    click.echo(f"A: {first.label}\nB: {second.label}\n")
    rows = [
        [
            name,
            number(comparison.estimate_of(first, name).value),
            number(comparison.estimate_of(second, name).value),
            number(found.value, signed=True),
            interval(found, signed=True),
            p_value(found.p_value),
        ]
        for name, found in comparison.differences(first, second).items()
    ]
    print_table(["metric", "A", "B", "A - B", "95% interval", "p"], rows)
    found = ablation(second, [first], metric)
    for tag, parts in found.contrasts[0].parts.items():
        click.echo()
        headers = [f"{found.metric} by {tag}", "n", "A", "B", "A - B", "95% interval", "p", "p (Holm)"]
        print_table(
            headers,
            [
                [part, f"{one.n:,}", number(one.run), number(one.baseline), *_tested(one)]
                for part, one in parts.items()
            ],
        )
    if flips:
        click.echo(f"\nOf {len(first.items):,} items, by {flips.metric} (--json lists them all):")
        for side, ids in (("A", flips.a_better), ("B", flips.b_better)):
            click.echo(f"  {side} is better on {len(ids):,}" + (f": {examples(ids)}" if ids else ""))


def _tested(found: Corrected) -> list[str]:
    change = [number(found.value, signed=True), interval(found, signed=True)]
    return [*change, p_value(found.p_value), p_value(found.p_corrected)]


def _print_ablation(results: Sequence[Aligned], metric: str | None) -> None:
    found = ablation(results[0], results[1:], metric)
    base = number(found.contrasts[0].overall.baseline)
    click.echo(f"Baseline: {results[0].label} ({found.metric} {base})\n")
    tested = ["difference", "95% interval", "p", "p (Holm)"]
    rows = [[run.label, number(run.overall.run), *_tested(run.overall)] for run in found.contrasts]
    print_table(["result", found.metric, *tested], rows)
    for tag in dict.fromkeys(tag for run in found.contrasts for tag in run.parts):
        rows = [
            [run.label, part, f"{one.n:,}", number(one.run), *_tested(one)]
            for run in found.contrasts
            for part, one in run.parts.get(tag, {}).items()
        ]
        click.echo()
        print_table(["result", tag, "n", found.metric, *tested], rows, text_columns=2)


def _print_ranks(results: Sequence[Aligned], metric: str | None) -> None:
    name, standings = comparison.leaderboard(results, metric)
    ranks = {standing.label: str(standing.rank) for standing in standings}
    rows = [
        [
            str(standing.rank),
            standing.label,
            number(standing.score.value),
            interval(standing.score),
            " ".join(ranks[label] for label in standing.tied_with),
        ]
        for standing in standings
    ]
    print_table(["rank", "result", name, "95% interval", "within noise of rank"], rows, text_columns=2)


def _print_signatures(results: Sequence[Aligned]) -> None:
    fields = comparison.signature_differences(results)
    click.echo("\nThe signatures differ in:" if fields else "\nThe signatures are the same.")
    for name, values in fields.items():
        click.echo(f"  {name}: {' / '.join(value or '-' for value in values)}")
    if settings := comparison.generation_differences([result.report for result in results]):
        click.echo("The generation settings differ in:")
    for name, chosen in settings.items():
        click.echo(f"  {name}: {' / '.join('-' if value is None else str(value) for value in chosen)}")
