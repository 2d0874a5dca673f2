"""`debias`, Real-3DQA's filter: keep the items that cannot be answered without the scene."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import click

from spatial_evals.analysis.comparison import Comparison
from spatial_evals.analysis.naming import named
from spatial_evals.analysis.result import Result
from spatial_evals.cli.arguments import PATH, json_flag, refuse_overwriting
from spatial_evals.cli.output import print_json
from spatial_evals.cli.result_flags import data_dir_flag, intersect_flag
from spatial_evals.errors import InputError, OptionError, warn_once
from spatial_evals.files.writing import write_json, write_text
from spatial_evals.options import EXTERNAL
from spatial_evals.scoring import load_report


@dataclass(frozen=True)
class Debiased:
    metric: str
    items: int
    removed_by_pairs: int
    removed_by_text_only: int
    ids: list[str]


def filtered(
    pairs: Sequence[tuple[Result, Result]],
    text_only: Sequence[Result],
    metric: str | None,
    threshold: float,
) -> Debiased:
    """Remove what any model and its blind twin both get right, then what any text-only model gets right."""
    results = [result for pair in pairs for result in pair] + list(text_only)
    name = _deciding_metric(Comparison(results), metric)
    values = {result: result.item_values(name) for result in results}
    if unscored := sum(all(math.isnan(own[item.id]) for own in values.values()) for item in results[0].items):
        warn_once(f"{unscored:,} items have no {name} of their own, and are kept.")

    def right(result: Result) -> set[str]:
        # A mean of full scores may fall short by rounding.
        return {key for key, value in values[result].items() if round(value, 9) >= threshold}

    by_pairs = {item_id for full, blind in pairs for item_id in right(full) & right(blind)}
    by_text = {item_id for result in text_only for item_id in right(result)} - by_pairs
    ids = [item.id for item in results[0].items if item.id not in by_pairs and item.id not in by_text]
    return Debiased(name, len(results[0].items), len(by_pairs), len(by_text), ids)


def _deciding_metric(found: Comparison, wanted: str | None) -> str:
    name, results = found.item_metric(wanted), found.results
    if name is None or wanted not in (None, name) or not results[0].metrics[name].higher_is_better:
        valid = [
            other
            for other in found.metrics
            if found.item_metric(other) == other and results[0].metrics[other].higher_is_better
        ]
        raise OptionError(
            f"{wanted or 'The headline'} does not say whether one item is right. "
            f"Choose --metric from: {', '.join(valid) or 'none'}."
        )
    return name


# The command.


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
    reports = named([(str(path), load_report(path, data_dir=data_dir)) for path in paths], {})
    results = Comparison(reports, intersect, data_dir).results
    paired, unpaired = results[: 2 * len(pairs)], results[2 * len(pairs) :]
    couples = list(zip(paired[::2], paired[1::2], strict=True))
    for some in (*couples, *([result] for result in unpaired)):
        _require_blind(some)
    found = filtered(couples, unpaired, metric, threshold)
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


def _require_blind(results: Sequence[Result]) -> None:
    """The order within a pair changes nothing: both must be right."""
    options = [result.report.options for result in results]
    if not any(
        one.get("context") in ("blind", EXTERNAL) or one.get("control") == "swapped" for one in options
    ):
        raise OptionError(
            f"{results[-1].label} was given the scene, so the items that it got right may need it. "
            "Give a run with the context blind, or the control swapped."
        )
