"""`debias`, Real-3DQA's filter: keep the items that cannot be answered without the scene."""

from __future__ import annotations

import math
from collections.abc import Sequence
from pathlib import Path

import click

from spatial_evals.analysis.comparison import Comparison
from spatial_evals.analysis.naming import named
from spatial_evals.analysis.result import Result
from spatial_evals.cli.arguments import PATH, NumberRange, json_flag, refuse_overwriting
from spatial_evals.cli.output import print_either
from spatial_evals.cli.result_flags import data_dir_flag, intersect_flag
from spatial_evals.errors import InputError, OptionError, warn_once
from spatial_evals.files.writing import write_json, write_text
from spatial_evals.options import EXTERNAL
from spatial_evals.scoring import load_report


def _right(results: Sequence[Result], metric: str, threshold: float) -> dict[Result, set[str]]:
    """The ids that each result gets right."""
    values = {result: result.item_values(metric) for result in results}
    if unscored := sum(all(math.isnan(own[item.id]) for own in values.values()) for item in results[0].items):
        warn_once(f"{unscored:,} items have no {metric} of their own, and are kept.")
    # A mean of full scores may fall short by rounding.
    return {result: {key for key in own if round(own[key], 9) >= threshold} for result, own in values.items()}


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


@click.command()
@click.option(
    "--pair",
    "pairs",
    nargs=2,
    multiple=True,
    type=PATH,
    metavar="FULL BLIND",
    help="One model's results with and without the scene. Repeatable.",
)
@click.option("--text-only", multiple=True, type=PATH, help="A text-only model's result. Repeatable.")
@click.option(
    "-o", "--output", type=PATH, required=True, help="The file of ids: one a line, or a list if named .json."
)
@click.option("--metric", help="The metric that says whether an item is right.")
@click.option(
    "--threshold",
    type=NumberRange(0, min_open=True),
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
    """Write the ids of the items that need the scene, for the option `subset`.

    An item is dropped if both runs of any --pair get it right, or any --text-only model does.
    """
    paths = [path for pair in pairs for path in pair] + list(text_only)
    if not paths:
        raise OptionError("Give at least one --pair FULL BLIND or --text-only RESULT.")
    refuse_overwriting(output, paths)
    reports = named([(str(path), load_report(path, data_dir=data_dir)) for path in paths], {})
    found = Comparison(reports, intersect, data_dir)
    results, items = found.results, found.results[0].items
    paired, unpaired = results[: 2 * len(pairs)], results[2 * len(pairs) :]
    couples = list(zip(paired[::2], paired[1::2], strict=True))
    for some in (*couples, *([result] for result in unpaired)):
        _require_blind(some)
    metric = _deciding_metric(found, metric)
    right = _right(results, metric, threshold)
    by_pairs = {key for full, blind in couples for key in right[full] & right[blind]}
    by_text = {key for result in unpaired for key in right[result]} - by_pairs
    ids = [item.id for item in items if item.id not in by_pairs and item.id not in by_text]
    if not ids:
        raise InputError(f"All {len(items):,} items are answered without the scene, so no id is left.")
    if output.suffix == ".json":
        write_json(output, ids)
    else:
        write_text(output, "".join(f"{item_id}\n" for item_id in ids))
    about = {
        "benchmark": results[0].report.benchmark,
        "kept": len(ids),
        "metric": metric,
        "items": len(items),
    }
    print_either(
        as_json,
        about | {"removed_by_pairs": len(by_pairs), "removed_by_text_only": len(by_text), "ids": ids},
        f"Of {len(items):,} items, by {metric}: {len(by_pairs):,} are right with and without the scene, and "
        f"{len(by_text):,} more from text alone.\n"
        f"The other {len(ids):,} are in {output}. Run or score them with the option subset.",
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
