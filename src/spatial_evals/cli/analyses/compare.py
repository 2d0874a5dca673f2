"""`compare`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from spatial_evals.analysis import comparison
from spatial_evals.analysis.pairing import Aligned, align
from spatial_evals.cli.arguments import PATH, json_flag
from spatial_evals.cli.loading import data_dir_flag, intersect_flag, labelled_reports
from spatial_evals.cli.output import interval, number, p_value, print_json, print_table
from spatial_evals.errors import OptionError, examples


@click.command()
@click.argument("files", metavar="RESULT RESULT...", nargs=-1, required=True, type=PATH)
@click.option("--metric", help="The metric to rank by and to list flipped items for.")
@intersect_flag
@data_dir_flag
@json_flag
def compare(
    files: Sequence[Path], metric: str | None, intersect: bool, data_dir: str | None, as_json: bool
) -> None:
    """Compare result files or logs. Two give paired differences, A minus B; more give a leaderboard."""
    reports = labelled_reports(files, data_dir)
    if len(reports) < 2:
        raise OptionError("Give at least two results to compare.")
    results = align(reports, intersect, data_dir)
    report = results[0].report
    document = {
        "benchmark": report.benchmark,
        "split": report.options["split"],
        "counts": {"items": len(results[0].items)},
        "results": [
            {"label": r.label, "model": r.report.model, "signature": r.report.signature} for r in results
        ],
        "signature_differences": comparison.signature_differences(results),
        "generation_differences": comparison.generation_differences([r.report for r in results]),
    }
    if as_json:
        print_json(
            document
            | (_pair_document(results, metric) if len(results) == 2 else _ranks_document(results, metric))
        )
        return
    (_print_pair if len(results) == 2 else _print_ranks)(results, metric)
    _print_signatures(results)


def _pair_document(results: Sequence[Aligned], metric: str | None) -> dict[str, Any]:
    first, second = results
    flips = comparison.flips(first, second, metric)
    return {
        "metrics": {
            name: asdict(found) | {"a": first.scores[name].value, "b": second.scores[name].value}
            for name, found in comparison.differences(first, second).items()
        },
        "flipped": flips and asdict(flips),
    }


def _ranks_document(results: Sequence[Aligned], metric: str | None) -> dict[str, Any]:
    name, standings = comparison.leaderboard(results, metric)
    return {"metric": name, "leaderboard": [asdict(standing) for standing in standings]}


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
    if flips:
        click.echo(f"\nOf {len(first.items):,} items, by {flips.metric} (--json lists them all):")
        for side, ids in (("A", flips.a_better), ("B", flips.b_better)):
            click.echo(f"  {side} is better on {len(ids):,}" + (f": {examples(ids)}" if ids else ""))


def _print_ranks(results: Sequence[Aligned], metric: str | None) -> None:
    name, standings = comparison.leaderboard(results, metric)
    ranks = {standing.label: str(standing.rank) for standing in standings}
    rows = [
        [
            str(standing.rank),
            standing.label,
            standing.model or "",
            number(standing.score.value),
            interval(standing.score),
            " ".join(ranks[label] for label in standing.tied_with),
        ]
        for standing in standings
    ]
    print_table(
        ["rank", "result", "model", name, "95% interval", "within noise of rank"], rows, text_columns=3
    )


def _print_signatures(results: Sequence[Aligned]) -> None:
    fields = comparison.signature_differences(results)
    click.echo("\nThe signatures differ in:" if fields else "\nThe signatures are the same.")
    for name, values in fields.items():
        click.echo(f"  {name}: {' / '.join(value or '-' for value in values)}")
    if settings := comparison.generation_differences([result.report for result in results]):
        click.echo("The generation settings differ in:")
    for name, chosen in settings.items():
        click.echo(f"  {name}: {' / '.join('-' if value is None else str(value) for value in chosen)}")
