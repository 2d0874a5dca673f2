"""Plain prediction files and Python values as rows, whatever their layout."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from spatial_evals.errors import InputError
from spatial_evals.files.reading import decode, unwrapped
from spatial_evals.files.rows import OnDamage, Row, json_values, rows_of
from spatial_evals.files.tables import field_key, parse_table
from spatial_evals.predictions import fields

_WRAPPERS = ("predictions", "results", "data", "records", "items", "samples", "outputs", "answers", "rows")
_BINARY_FORMATS = {
    b"PK\x03\x04": "a zip archive, such as a workbook or a PyTorch file",
    b"\xd0\xcf\x11\xe0": "an Excel workbook",
    b"\x80": "a pickle, which is never loaded because it can run code",
    b"PAR1": "a Parquet file",
    b"\x93NUMPY": "a NumPy file",
}


def text_of(content: bytes, path: Path) -> str:
    """A prediction file's text. A binary format is refused by name."""
    for magic, kind in _BINARY_FORMATS.items():
        if content.startswith(magic):
            raise InputError(f"{path} is {kind}. Save the predictions as JSON, JSON Lines or CSV.")
    return decode(content, path)


def is_json(text: str) -> bool:
    head = unwrapped(text[:65536]).lstrip()
    # Any of the first lines will do, as the very first may be damaged.
    opens = re.match(r'\{|\[\s*(?:[\[\]{"\d]|$)', head)
    return bool(opens or re.match(r'(?:[^"\n]*\n|[^\n]*\}\s*\n){1,3}\{"[^"\n]+": ?', head))


def file_rows(text: str, path: Path, named: Sequence[str], on_damage: OnDamage) -> list[Row]:
    """``named`` are the fields that the user has pointed out."""
    if text.strip() and not is_json(text):
        return parse_table(text, path, (*named, *fields.KNOWN), on_damage)
    values = json_values(text, path, on_damage)
    if len(values) > 1 and any(_is_record(value, named) for _, value in values):
        rows = [row for place, value in values for row in rows_of(value, path, place)]
    else:
        rows = [row for place, value in values for row in _document_rows(value, path, place, named)]
    return _respelt(rows, named)


def value_rows(predictions: Any, label: Path, named: Sequence[str]) -> list[Row]:
    """Rows of a mapping from id to prediction, or of an iterable of records or of (id, prediction) pairs."""
    if hasattr(predictions, "to_dict") and hasattr(predictions, "columns"):  # a pandas data frame
        predictions = predictions.to_dict("records")
    elif hasattr(predictions, "to_dict") and hasattr(predictions, "index"):  # a series, indexed by id
        predictions = predictions.to_dict()
    if not isinstance(predictions, Iterable) or isinstance(predictions, bytes):
        raise InputError(
            f"Cannot read predictions from {type(predictions).__name__}. "
            "Give a mapping from id to answer, a list of records, or paths."
        )
    document = predictions if isinstance(predictions, Mapping) else list(predictions)
    return _respelt(_document_rows(document, label, "", named), named)


def _is_record(value: Any, named: Sequence[str]) -> bool:
    return isinstance(value, Mapping) and fields.names_any(
        value, (*map(fields.spelling, named), *fields.IDS, *fields.ANSWERS, *fields.REFERENCES)
    )


def _document_rows(document: Any, path: Path, place: str, named: Sequence[str]) -> list[Row]:
    if not isinstance(document, Mapping):
        if isinstance(document, list) and all(map(_is_pair, document)):
            document = [{"id": item_id, "prediction": answer} for item_id, answer in document]
        return rows_of(document, path, place)
    wrapped = [
        value
        for key, value in document.items()
        if isinstance(value, list | Mapping) and value and _is_wrapper(key, value, named)
    ]
    if len(wrapped) == 1:
        return _document_rows(wrapped[0], path, place, named)
    if _is_record(document, named):
        return rows_of(_transposed(document) or document, path, place)
    return [row for key, value in document.items() for row in _keyed_rows(key, value, path, named)]


def _is_pair(value: Any) -> bool:
    return isinstance(value, list | tuple) and len(value) == 2 and isinstance(value[0], str | int)


def _is_wrapper(key: Any, value: list[Any] | Mapping[Any, Any], named: Sequence[str]) -> bool:
    if isinstance(value, list):
        first = value[0]
        has_id = isinstance(first, Mapping) and fields.names_any(first, (*fields.IDS, *fields.SCENES))
        return has_id and (key in _WRAPPERS or fields.names_any(first, (*named, *fields.ANSWERS)))
    return key in _WRAPPERS


def _transposed(document: Mapping[Any, Any]) -> list[dict[str, Any]] | None:
    """The records of a table that was saved column by column, as pandas does by default."""
    columns = {
        name: dict(enumerate(column)) if isinstance(column, list) else column
        for name, column in document.items()
    }
    if not fields.names_any(document, fields.IDS) or not all(isinstance(c, dict) for c in columns.values()):
        return None
    indices = next(iter(columns.values())).keys()
    if any(column.keys() != indices for column in columns.values()):
        return None
    return [{name: column[index] for name, column in columns.items()} for index in indices]


def _keyed_rows(key: Any, value: Any, path: Path, named: Sequence[str]) -> list[Row]:
    def is_answered(part: Any) -> bool:
        return isinstance(part, Mapping) and fields.names_any(part, (*named, *fields.ANSWERS))

    if is_answered(value):
        return [Row({"item_id": key, **value}, path, f"key {key}")]
    if isinstance(value, Mapping) and value and all(map(is_answered, value.values())):  # scene, then id
        return [row for inner, part in value.items() for row in _keyed_rows(inner, part, path, named)]
    return [Row({"id": key, "prediction": value}, path, f"key {key}")]


def _respelt(rows: list[Row], named: Sequence[str]) -> list[Row]:
    chosen = {field_key(name): name for name in named}
    names = {name for row in rows for name in row.fields}
    usual = {name: chosen.get(field_key(str(name))) or fields.spelling(name) for name in names}
    if all(name == spelt for name, spelt in usual.items()):
        return rows
    respelt = []
    for row in rows:
        renamed = {usual[name]: value for name, value in row.fields.items()}
        if len(renamed) < len(row.fields):  # two spellings of one name
            alike = [name for name in row.fields if sum(usual[name] == usual[n] for n in row.fields) > 1]
            if any(row.fields[name] != renamed[usual[name]] for name in alike):
                raise row.error(f"the fields {' and '.join(alike)} differ. Rename one.")
        respelt.append(Row(renamed, row.path, row.place))
    return respelt
