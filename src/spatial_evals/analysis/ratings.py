"""A user's ratings of answers: a table, JSON records, or a JSON object from id to rating."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

from spatial_evals.errors import InputError, warn_once
from spatial_evals.files.opening import read_records
from spatial_evals.files.rows import Row
from spatial_evals.files.tables import field_key, undressed_id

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
