"""`debias`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import click

from spatial_evals.analysis.audit import debiasing
from spatial_evals.analysis.pairing import Aligned, align
from spatial_evals.cli.arguments import PATH, json_flag, refuse_overwriting
from spatial_evals.cli.loading import data_dir_flag, intersect_flag, labelled_reports
from spatial_evals.cli.output import print_json
from spatial_evals.errors import InputError, OptionError, examples, warn_once
from spatial_evals.files.writing import write_json, write_text
from spatial_evals.options import EXTERNAL


@click.command()
@click.option(
    "--pair",
    "pairs",
    nargs=2,
    multiple=True,
    type=PATH,
    metavar="FULL BLIND",
    help="One model's results with and without the scene. Repeats.",
)
@click.option(
    "--text-only", multiple=True, type=PATH, metavar="RESULT", help="A text-only model's result. Repeats."
)
@click.option(
    "-o", "--output", type=PATH, required=True, help="The file of ids: one a line, or a list if named .json."
)
@click.option("--metric", help="The metric that says whether an item is right.")
@click.option(
    "--threshold",
    type=click.FloatRange(0, min_open=True),
    default=100.0,
    show_default=True,
    help="The item score that counts as right.",
)
@intersect_flag
@data_dir_flag
@json_flag
def debias(
    pairs: Sequence[tuple[Path, Path]],
    text_only: Sequence[Path],
    output: Path,
    metric: str | None,
    threshold: float,
    intersect: bool,
    data_dir: str | None,
    as_json: bool,
) -> None:
    """Write the ids of the items that need the scene, for the option `subset`."""
    paths = [path for pair in pairs for path in pair] + list(text_only)
    if not paths:
        raise OptionError("Give at least one --pair FULL BLIND or --text-only RESULT.")
    refuse_overwriting(output, paths)
    reports = labelled_reports(paths, data_dir)
    if len(reports) > len(paths):
        raise OptionError(
            f"Give one run for each role, such as a samples file. These are {examples(reports)}."
        )
    results = align(reports, intersect, data_dir)
    paired, unpaired = results[: 2 * len(pairs)], results[2 * len(pairs) :]
    for result in paired[1::2] + unpaired:
        _warn_unless_blind(result)
    found = debiasing.debias(list(zip(paired[::2], paired[1::2], strict=True)), unpaired, metric, threshold)
    if not found.ids:
        raise InputError(
            f"All {found.items:,} items are answered without the scene, so there are no ids to write."
        )
    if output.suffix == ".json":
        write_json(output, found.ids)
    else:
        write_text(output, "".join(f"{item_id}\n" for item_id in found.ids))
    if as_json:
        print_json({"benchmark": results[0].report.benchmark, "kept": len(found.ids), **asdict(found)})
        return
    click.echo(
        f"Of {found.items:,} items, by {found.metric}: {found.removed_by_pairs:,} are right with and "
        f"without the scene, and {found.removed_by_text_only:,} more from text alone.\n"
        f"The other {len(found.ids):,} are in {output}. Run or score them with the option subset."
    )


def _warn_unless_blind(result: Aligned) -> None:
    context = result.report.options.get("context")
    if context not in ("blind", "swapped", EXTERNAL):
        warn_once(
            f"{result.label} is taken as a blind result, but its context is {context}. Check the order."
        )
