"""`correlate`."""

from __future__ import annotations

from pathlib import Path

import click

from spatial_evals.analysis.correlation import correlations
from spatial_evals.analysis.ratings import read_ratings
from spatial_evals.cli.arguments import PATH, json_flag
from spatial_evals.cli.output import print_json, print_table, with_interval
from spatial_evals.errors import InputError, warn_once
from spatial_evals.scoring import evaluation_of, load_report


@click.command()
@click.argument("result", type=PATH)
@click.argument("ratings", type=PATH)
@click.option("--metric", "wanted", multiple=True, help="A per-item metric. Repeats. By default, all.")
@click.option("--id-field", metavar="NAME", help="The column or key that holds the item's id.")
@click.option("--rating-field", metavar="NAME", help="The column or key that holds the rating.")
@click.option("--data-dir", type=PATH, help="The data folder, for scoring a host's log.")
@json_flag
def correlate(
    result: Path,
    ratings: Path,
    wanted: tuple[str, ...],
    id_field: str | None,
    rating_field: str | None,
    data_dir: Path | None,
    as_json: bool,
) -> None:
    """Spearman's rho, times 100, between each metric of RESULT and your RATINGS of its answers.

    RESULT is a result file or a host's log. RATINGS is CSV or JSON Lines with an id and a rating.
    """
    rated = read_ratings(ratings, id_field, rating_field)
    report = load_report(result, data_dir=data_dir)
    metrics = evaluation_of(report, data_dir).metrics
    try:
        found = correlations(report, metrics, rated, wanted)
    except InputError as error:
        raise InputError(f"{ratings}: {error}") from None
    warn_once(*found.warnings)
    if as_json:
        print_json(found)
        return
    print_table(
        ["metric", "100 x rho", "95% interval", "n"],
        [[name, *with_interval(rho), f"{rho.n:,}"] for name, rho in found.metrics.items()],
    )
    counts = found.counts
    click.echo(f"\n{counts['rated']:,} of {counts['items']:,} items rated, in {counts['scenes']:,} scenes")
    click.echo(f"Signature: {found.signature}")
