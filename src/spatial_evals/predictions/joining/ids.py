"""The ids that a file's records give, in whichever fields and dress."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from itertools import takewhile
from typing import Any

from spatial_evals.extend.benchmark import Benchmark
from spatial_evals.files.rows import Row
from spatial_evals.files.tables import undressed_id
from spatial_evals.predictions import fields
from spatial_evals.predictions.advice import MendableError
from spatial_evals.predictions.joining.texts import gist
from spatial_evals.predictions.layouts.nested import leaves
from spatial_evals.predictions.records import Record
from spatial_evals.records import Item

Column = list[str | None]
COMPOSED = "its id's parts"  # the column that a benchmark makes of several fields

_WRAPPED_ID = re.compile(r"[a-z]+_(\w+-.+)_0")  # Video-3D LLM puts a data set's name and a turn around it


def id_columns(
    records: Sequence[Record], benchmark: Benchmark, known: Mapping[str, Item], chosen: str | None
) -> dict[str, Column]:
    """The columns that hold ids. Those of inner objects have dotted names."""
    rows, prefix = [record.row for record in records], benchmark.entry.name

    def read(names: Sequence[str]) -> dict[str, Column]:
        return {name: [_read_id(row, name, known, prefix) for row in rows] for name in names}

    if chosen:
        return read([chosen])
    present = dict.fromkeys(name for row in rows for name in row.fields)
    usual = dict.fromkeys((*benchmark.id_fields, *fields.IDS))
    columns = read([name for name in usual if name in present and _holds_ids(name, rows, known)])
    composed = list(takewhile(bool, (benchmark.record_id(record.unanswered) for record in records)))
    if len(composed) == len(records):
        columns[COMPOSED] = composed
    inner = [n for n in present if "." in str(n) and fields.spelling(n.rpartition(".")[2]) in fields.IDS]
    plain = [
        name for name in inner if all(isinstance(row.fields.get(name), str | int | None) for row in rows)
    ]
    return columns | {name: column for name, column in read(plain).items() if any(column)}


def agreed_ids(records: Sequence[Record], columns: Mapping[str, Column]) -> list[str]:
    """One id for each record. Raises where the columns give none, or several."""
    agreed = []
    for index, record in enumerate(records):
        ids = {name: item_id for name, column in columns.items() if (item_id := column[index])}
        if not ids:
            raise record.row.error(
                f"{next(iter(columns))} is empty or missing (its fields: {record.listed}). Give it its id."
            )
        if len(set(ids.values())) > 1:
            raise MendableError(
                f"{record.where}: the fields {' and '.join(ids)} hold different ids.",
                [{"id_field": name} for name in ids],
                "The file needs only one of them.",
                "Choose with {}.",
            )
        agreed.append(next(iter(ids.values())))
    return agreed


def other_columns(records: Sequence[Record], known: Mapping[str, object]) -> dict[str, Column]:
    """Columns of any name whose values all happen to be ids, and mostly differ."""
    flat = [leaves(record.row.fields) for record in records]
    names = [name for name in flat[0] if not fields.is_reference(name) and name not in fields.ANSWERS]
    columns: dict[str, Column] = {name: [str(row.get(name)).strip() for row in flat] for name in names}
    return {
        name: column
        for name, column in columns.items()
        if all(map(known.__contains__, column))
        and 2 * len(set(column)) > len(column)
        and not re.search(r"(?i)pred|obj|ann_|type|score|correct", name)
    }


def _holds_ids(name: str, rows: Sequence[Row], known: Mapping[str, Item]) -> bool:
    values = {str(row.fields[name]) for row in rows if row.has(name)} - {""}
    if name == "source":  # LEO's is the name of a data set, and ScanReQA's the id
        return any(value in known or re.search(r"\d$", value) for value in values)
    # Chat-Scene writes 0 where it has no id.
    return bool(values) and not (name == "qid" and values == {"0"} and "0" not in known)


def _read_id(row: Row, name: str, known: Mapping[str, Item], prefix: str) -> str | None:
    value: Any = row.fields.get(name)
    if value is None or (isinstance(value, str) and value in known):
        return value
    if hasattr(value, "item") and not getattr(value, "ndim", 0):  # a NumPy or torch scalar
        row = Row({name: value.item()}, row.path, row.place)
    text = row.id(name)
    if text in known:
        return text
    if found := _WRAPPED_ID.fullmatch(text):
        return found[1]
    if text.lower().startswith(prefix) and (bare := text[len(prefix) + 1 :]) in known:
        return bare
    for mark in re.finditer(r"[-_:|/\s]", text[:100]):  # an id and then its question
        item = known.get(text[: mark.start()])
        if item and gist(text[mark.end() :]) == gist(item.question.text):
            return item.id
    return undressed_id(row, text)
