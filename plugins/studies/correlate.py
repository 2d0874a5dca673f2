"""`correlate`: how well a metric agrees with a user's ratings."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import click
import numpy as np

from spatial_evals.cli.arguments import PATH, json_flag
from spatial_evals.cli.output import print_json, print_table, with_interval
from spatial_evals.errors import InputError, examples, warn_once
from spatial_evals.evaluation import evaluation_of
from spatial_evals.files.opening import read_records
from spatial_evals.files.rows import Row
from spatial_evals.files.tables import field_key, undressed_id
from spatial_evals.item_scores import item_scores
from spatial_evals.options import choose
from spatial_evals.report import Report
from spatial_evals.scorers.metric import Metric
from spatial_evals.scorers.resampling import Estimate, Spread, scene_weights, summarise
from spatial_evals.scoring import load_report

# A user's ratings of answers: a table, JSON records, or a JSON object from id to rating.

_ID_FIELDS = ("id", "question_id", "object_id", "item_id")
_TOTALS = ("total", "grandtotal", "sum", "mean", "average")
_RATING_FIELDS = ("rating", "human", "human_rating", "human_score", "score")


def read_ratings(
    path: Path, id_field: str | None = None, rating_field: str | None = None
) -> dict[str, float]:
    """Each id's rating. An id may repeat, once for each rater, and then gets the mean."""
    id_names = [id_field] if id_field else _ID_FIELDS
    rating_names = [rating_field] if rating_field else _RATING_FIELDS
    rows = _rows(path, id_names, rating_names)
    id_name = _field(path, rows, id_names, "--id-field")
    rating_name = _field(path, rows, rating_names, "--rating-field")
    ratings: dict[str, list[float]] = {}
    blank = 0
    for row in rows:
        if row.from_table and field_key(row.fields.get(id_name, "")).rstrip(":") in _TOTALS:
            warn_once(f"{path}, {row.place} is a total and no item, so it is left out.")
        elif row.has(rating_name) and str(row.value(rating_name)).strip():
            item_id = undressed_id(row, row.id(id_name)) if row.from_table else row.id(id_name)
            ratings.setdefault(item_id, []).append(_rating(row, rating_name))
        else:
            blank += 1
    if blank:
        warn_once(f"{path}: {blank:,} of {len(rows):,} rows have no rating and are left out.")
    return {item_id: fmean(own) for item_id, own in ratings.items()}


def _rows(path: Path, id_names: Sequence[str], rating_names: Sequence[str]) -> list[Row]:
    rows = read_records(path, [*id_names, *rating_names])
    if not rows:
        raise InputError(f"{path} holds no records. Check that this is the right file.")
    has_id = set(map(field_key, id_names)).intersection(map(field_key, rows[0].fields))
    if len(rows) == 1 and not rows[0].from_table and not has_id:
        pairs = rows[0].fields.items()
        return [Row({id_names[0]: key, rating_names[0]: value}, path, f"key {key}") for key, value in pairs]
    return rows


def _field(path: Path, rows: Sequence[Row], names: Sequence[str], flag: str) -> str:
    present = dict.fromkeys(name for row in rows for name in row.fields)
    keys = set(map(field_key, names))
    found = [name for name in present if field_key(name) in keys]
    if len(found) != 1:
        problem = f"both {' and '.join(found)}" if found else f"no field {' or '.join(names)}"
        listed = "" if found else f" (its fields: {', '.join(list(present)[:12])})"
        raise InputError(f"{path} has {problem}{listed}. Name the right one with {flag}.")
    return found[0]


def _rating(row: Row, name: str) -> float:
    # A decimal comma, as in 3,5. With three digits after it, it might mark thousands instead.
    if re.fullmatch(r"-?\d{1,9},\d{1,2}", text := str(row.value(name)).strip()):
        return float(text.replace(",", "."))
    return row.number(name)


# Spearman's rho between a metric's per-item scores and a user's ratings, times 100.
#
# Ties get average ranks. The interval resamples whole scenes. Rho is undefined where one side is constant.

FEWEST_ITEMS = 3
_CELLS_PER_BATCH = 1 << 19


@dataclass(frozen=True)
class Correlations:
    benchmark: str
    signature: str
    counts: Mapping[str, int]
    metrics: Mapping[str, Estimate]
    warnings: Sequence[str]


def correlations(
    report: Report, metrics: Sequence[Metric], ratings: Mapping[str, float], wanted: Sequence[str] = ()
) -> Correlations:
    known = {item.id for item in report.items}
    if unknown := [item_id for item_id in ratings if item_id not in known]:
        raise InputError(
            f"{len(unknown):,} ratings are for ids that the result does not have: {examples(unknown)}. "
            f"Its ids look like {report.items[0].id}. Give the result whose answers were rated."
        )
    items = [item for item in report.items if item.id in ratings]
    if len(items) < FEWEST_ITEMS:
        raise InputError(f"A correlation needs ratings of at least {FEWEST_ITEMS} items, not {len(items)}.")
    rows = [item.statistics for item in items]
    usable = {m.name: m for m in metrics if any(row.get(m.statistic) is not None for row in rows)}
    for name in wanted:
        choose("per-item metric", name, usable, "This result")

    rated = np.array([ratings[item.id] for item in items])
    scene_ids = np.array([item.scene_id for item in items])
    estimates, warnings = {}, []
    for name in wanted or usable:
        scores = item_scores(usable[name], rows)
        defined = np.isfinite(scores)
        estimates[name] = spearman(scores[defined], rated[defined], scene_ids[defined].tolist())
    if partial := [name for name, rho in estimates.items() if rho.n < len(items)]:
        warnings.append(
            f"Some rated items have no score for {examples(partial)} and are left out there, as n shows."
        )
    if constant := [name for name, rho in estimates.items() if rho.value is None]:
        warnings.append(
            f"Rho is undefined for {examples(constant)}: the scores or the ratings are all equal."
        )
    counts = {"items": len(report.items), "rated": len(items), "scenes": len(set(scene_ids))}
    return Correlations(report.benchmark, report.signature, counts, estimates, warnings)


def spearman(first: np.ndarray, second: np.ndarray, scene_ids: Sequence[str]) -> Estimate:
    if not len(first):
        return Estimate(None)
    scenes, scene_of_item = np.unique(scene_ids, return_inverse=True)
    step = max(1, _CELLS_PER_BATCH // len(first))
    draws = [
        _rho(first, second, weights[start : start + step, scene_of_item])
        for weights in scene_weights(len(scenes))
        for start in range(0, len(weights), step)
    ]
    (value,) = _rho(first, second, np.ones((1, len(first))))
    return summarise(Spread(float(value), np.concatenate(draws), np.bincount(scene_of_item), (-100, 100)))


def _rho(first: np.ndarray, second: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Rho for each row of weights, as if every item occurred that many times."""
    x, y = _centred_ranks(first, weights), _centred_ranks(second, weights)
    with np.errstate(invalid="ignore"):
        return 100 * (weights * x * y).sum(1) / np.sqrt((weights * x * x).sum(1) * (weights * y * y).sum(1))


def _centred_ranks(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    _, level, sizes = np.unique(values, return_inverse=True, return_counts=True)
    tied = np.add.reduceat(weights[:, np.argsort(level, kind="stable")], np.cumsum(sizes) - sizes, axis=1)
    through = np.cumsum(tied, axis=1)
    return (through - tied / 2 - through[:, -1:] / 2)[:, level]


# The command.


@click.command()
@click.argument("result", type=PATH)
@click.argument("ratings", type=PATH)
@click.option("--metric", "wanted", multiple=True, help="A per-item metric. Repeatable. By default, all.")
@click.option("--id-field", metavar="NAME", help="The column or key that holds the item's id.")
@click.option("--rating-field", metavar="NAME", help="The column or key that holds the rating.")
@click.option("--data-dir", type=PATH, help="The data folder, which logs need in order to be scored.")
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

    RESULT is a result file or a log. RATINGS is CSV or JSON Lines with an id and a rating.
    """
    rated = read_ratings(ratings, id_field, rating_field)
    report = load_report(result, data_dir=data_dir)
    metrics = evaluation_of(report.benchmark, report.options, data_dir=data_dir).metrics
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
