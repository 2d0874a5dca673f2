"""Plain prediction files and Python values as rows, whatever their layout."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from spatial_evals.errors import InputError
from spatial_evals.files.opening import Content, read_records
from spatial_evals.files.rows import OnDamage, Row, rows_of
from spatial_evals.files.tables import field_key
from spatial_evals.runs.formats import batches, fields

_WRAPPERS = ("predictions", "results", "data", "records", "items", "samples", "outputs", "answers", "rows")
_REPLIES = (*fields.ANSWERS, *fields.HARNESS_REPLIES)
_KEYS = (*fields.IDS, *fields.SCENES, *fields.QUESTIONS, *batches.REQUEST_IDS, "doc", "index", "idx")


def file_rows(content: Content, named: Sequence[str], on_damage: OnDamage) -> list[Row]:
    """``named`` are the fields that the user or the benchmark has pointed out."""
    layout = partial(_json_rows, content.path, named)
    return _respelt(read_records(content, (*named, *fields.KNOWN, "index"), layout, on_damage), named)


def _json_rows(path: Path, named: Sequence[str], values: Sequence[tuple[str, Any]]) -> list[Row]:
    keys = [tuple(value) if isinstance(value, dict) else () for _, value in values[:2]]
    are_alike = len(keys[0] if keys else ()) > 1 and keys[0] == keys[-1]
    if len(values) > 1 and (are_alike or any(_is_record(value, named) for _, value in values)):
        return [row for place, value in values for row in rows_of(value, path, place)]
    return [row for place, value in values for row in _document_rows(value, path, place, named)]


def without_summary(rows: list[Row], named: Sequence[str], notes: list[str]) -> list[Row]:
    """Without a first or last record that has neither a key nor a reply, and little else of the others'."""
    for end in (-1, 0):
        if len(rows) > 1 and not rows[end].from_table:
            edge, rest = rows[end], rows[:-1] if end else rows[1:]
            is_unlike = 2 * len(edge.fields.keys() & rest[end].fields.keys()) < len(rest[end].fields)
            if is_unlike and not fields.holds(edge.fields, (*named, *_KEYS, *_REPLIES)):
                notes.append(f"{edge.path}, {edge.place} has no id and no prediction: skipped as a summary.")
                rows = rest
    return rows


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
    names = (*named, *fields.IDS, *_REPLIES, *fields.REFERENCES, *batches.REQUEST_IDS, *fields.PROMPTS)
    return isinstance(value, Mapping) and fields.holds(value, names)


def _document_rows(document: Any, path: Path, place: str, named: Sequence[str]) -> list[Row]:
    if not isinstance(document, Mapping):
        if isinstance(document, list) and all(map(_is_pair, document)):
            document = [{"id": item_id, "prediction": answer} for item_id, answer in document]
        return rows_of(document, path, place)
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):  # from pandas
        table = [
            dict(zip(map(str, document["columns"]), row, strict=False))
            for row in document["data"]
            if isinstance(row, list)
        ]
        return rows_of(table, path, place)
    if _is_record(document, named) and (reply := batches.reply_in(document)) and reply.content:
        return rows_of(document, path, place)
    is_named = fields.names_any(document, (*fields.IDS, *fields.SCENES))
    wrapped = {
        key: value
        for key, value in document.items()
        if isinstance(value, list | Mapping) and value and _is_wrapper(key, value, named, is_named)
    }
    lists = {key: value for key, value in wrapped.items() if isinstance(value, list)}
    if len(lists or wrapped) == 1:
        return _document_rows(next(iter((lists or wrapped).values())), path, place, named)
    if lists and not _is_record(document, named):  # such as a list for each scene or each kind of question
        return [row for key, value in lists.items() for row in rows_of(value, path, f"key {key}")]
    if _is_record(document, named):
        return rows_of(_transposed(document) or document, path, place)
    return [row for key, value in document.items() for row in _keyed_rows(key, value, path, named)]


def _is_pair(value: Any) -> bool:
    return isinstance(value, list | tuple) and len(value) == 2 and isinstance(value[0], str | int)


def _is_wrapper(key: Any, value: Any, named: Sequence[str], is_named: bool) -> bool:
    """Whether this part of a document holds its records. One that ``is_named`` may be a record itself."""
    if isinstance(value, Mapping):
        lists = [part for part in value.values() if isinstance(part, list) and part]
        return key in _WRAPPERS or (
            not is_named and any(_is_wrapper("", part, named, True) for part in lists)
        )
    if not isinstance(first := value[0], Mapping):
        return False
    is_keyed = fields.names_any(first, (*fields.IDS, *fields.SCENES))
    if not is_named:
        if batches.reply_in(first):
            return True
        is_keyed = fields.holds(first, (*_KEYS, *named)) or any(str(name).endswith("_id") for name in first)
    flat = fields.flattened(Row(first, Path(), ""), ()).fields
    return is_keyed and (key in _WRAPPERS or fields.holds(flat, (*named, *_REPLIES)))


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


def _keyed_rows(key: Any, value: Any, path: Path, named: Sequence[str], above: str = "") -> list[Row]:
    def is_answered(part: Any, depth: int = 0) -> bool:
        if not isinstance(part, Mapping) or not part:
            return False
        if fields.holds(part, (*named, *_REPLIES)) or batches.reply_in(part):
            return True
        return depth > 0 and all(is_answered(inner, depth - 1) for inner in part.values())

    if is_answered(value):
        # The keys above may be a scene, or parts of the id.
        keys = {"item_id": key} | ({"keys.item_id": f"{above}{key}"} if above else {})
        return [Row({**keys, **value}, path, f"key {key}")]
    if is_answered(value, depth=2):
        parts = value.items()
        return [
            row for inner, part in parts for row in _keyed_rows(inner, part, path, named, f"{above}{key}_")
        ]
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
        respelt.append(replace(row, fields=renamed))
    return respelt
