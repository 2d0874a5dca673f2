"""A file or a Python value as rows, whatever holds them: lines, lists, mappings or a table."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from spatial_evals.errors import InputError, warn_once
from spatial_evals.extend import fields
from spatial_evals.extend.fields import holds
from spatial_evals.extend.format import PLAIN, Format
from spatial_evals.files.opening import Content, read_records
from spatial_evals.files.rows import OnDamage, Row, rows_of
from spatial_evals.runs.formats import batches

_WRAPPERS = ("predictions", "results", "data", "records", "items", "samples", "outputs", "answers", "rows")


class Containers:
    """Finds the records by the fields that the formats, or the user, name."""

    def __init__(self, path: Path, formats: Mapping[str, Format], named: Sequence[str]):
        def of_all(*parts: str) -> tuple[str, ...]:
            return tuple(dict.fromkeys(n for f in formats.values() for p in parts for n in getattr(f, p)))

        self._path, self._plain = path, formats[PLAIN]
        self._answers = (*named, *of_all("answer"))
        self._ids = (*named, *of_all("id"), *batches.REQUEST_IDS)
        self._keys = (*self._ids, *of_all("scene", "question"), "doc", "index", "idx")
        self._names = (*of_all("names"), *named)

    @cached_property
    def _scene_ids(self) -> set[str]:
        return set() if self._plain.is_inline else {item.scene_id for item in self._plain.benchmark.items}

    def of_file(self, content: Content, on_damage: OnDamage) -> list[Row]:
        columns = (*fields.KNOWN, *self._names, "index")
        return self._finished(read_records(content, columns, self._of_json, on_damage))

    def of_value(self, value: Any) -> list[Row]:
        """Of a mapping from id to prediction, or an iterable of records or of (id, prediction) pairs."""
        if hasattr(value, "to_dict") and hasattr(value, "index"):  # a data frame, or a series indexed by id
            value = value.to_dict("records") if hasattr(value, "columns") else value.to_dict()
        if not isinstance(value, Iterable) or isinstance(value, bytes):
            raise InputError(
                f"Cannot read predictions from {type(value).__name__}. "
                "Give a mapping from id to answer, a list of records, or paths."
            )
        return self._finished(self._rows(value if isinstance(value, Mapping) else list(value), ""))

    def _finished(self, rows: list[Row]) -> list[Row]:
        if not rows:
            raise InputError(f"There are no records in {self._path}. Check that this is the right file.")
        for end in (-1, 0):
            edge, rest, names = rows[end], rows[:-1] if end else rows[1:], (*self._keys, *self._answers)
            if rest and holds(rest[end].fields, names) and not holds(edge.fields, names):
                warn_once(f"{edge.path}, {edge.place} has no id and no prediction: skipped as a summary.")
                rows = rest
        return fields.respelt(rows, self._names)

    def _is_record(self, value: Any) -> bool:
        names = (*self._ids, *self._answers, *fields.REFERENCES, *fields.QUESTIONS)
        return isinstance(value, Mapping) and holds(value, names)

    def _of_json(self, values: Sequence[tuple[str, Any]]) -> list[Row]:
        keys = [tuple(value) if isinstance(value, dict) else () for _, value in values[:2]]
        are_records = values[1:] and (
            (len(keys[0]) > 1 and keys[0] == keys[1]) or any(self._is_record(value) for _, value in values)
        )
        if are_records and not self._is_group(values[0][1]):
            return [row for place, value in values for row in rows_of(value, self._path, place)]
        return [row for place, value in values for row in self._rows(value, place)]

    def _is_group(self, value: Any) -> bool:
        """Whether this is a scene with its questions, and no record."""
        is_scene = (
            isinstance(value, Mapping) and holds(value, fields.SCENES) and not holds(value, self._answers)
        )
        return is_scene and any(holds(first, self._plain.question) for first in _firsts(value).values())

    def _rows(self, document: Any, place: str) -> list[Row]:
        if isinstance(document, list) and all(map(_is_pair, document)):
            document = [{"id": item_id, "prediction": answer} for item_id, answer in document]
        if not isinstance(document, Mapping):
            rows = rows_of(document, self._path, place)
            is_grouped = rows and self._is_group(rows[0].fields)
            return [r for row in rows for r in self._rows(row.fields, row.place)] if is_grouped else rows
        if table := _table(document):
            return rows_of(table, self._path, place)
        is_record = self._is_record(document)
        is_served = is_record and (reply := batches.reply_in(document)) and reply.content
        keys = [] if is_served else self._holders(document)
        if len(keys) == 1 or (keys and not is_record and isinstance(document[keys[0]], list)):
            texts = {fields.spelling(name): value for name, value in document.items() if type(value) is str}
            named, rows = next(filter(None, map(texts.get, fields.SCENES)), None), []
            for key in keys:
                own = self._rows(document[key], f"key {key}" if keys[1:] else place)
                scene_id = key if key not in _WRAPPERS and key in self._scene_ids else named
                rows += in_scene(own, scene_id, fields.SCENES) if scene_id else own
            return rows
        if is_record:
            return rows_of(document, self._path, place)
        return [row for key, value in document.items() for row in self._keyed(key, value)]

    def _holders(self, document: Mapping[Any, Any]) -> list[Any]:
        """The keys of its records: of lists with answers, else of mappings, else of lists of questions."""
        is_named = holds(document, (*fields.IDS, *fields.SCENES))  # so it may be a record itself
        if keys := [k for k, first in _firsts(document).items() if self._are_answers(k, first, is_named)]:
            return keys
        for key, value in document.items():
            if isinstance(value, Mapping) and value:
                is_outer = any(self._are_answers("", first, True) for first in _firsts(value).values())
                keys += [key] * (key in _WRAPPERS or (is_outer and not is_named))
        if keys or holds(document, self._answers):
            return keys
        return [
            k for k, v in _firsts(document).items() if holds(v, self._plain.question) or self._is_group(v)
        ]

    def _are_answers(self, key: Any, first: Mapping[Any, Any], is_named: bool) -> bool:
        is_keyed = holds(first, (*fields.IDS, *fields.SCENES) if is_named else self._keys)
        is_keyed |= not is_named and any(str(name).endswith("_id") for name in first)
        names = dict.fromkeys([*first, *(name.rpartition(".")[2] for name in fields.leaves(first))])
        is_answered = key in _WRAPPERS or holds(first, self._answers) or holds(names, fields.PREDICTED)
        return (is_keyed and is_answered) or bool(not is_named and batches.reply_in(first))

    def _keyed(self, key: Any, value: Any, above: str = "") -> list[Row]:
        if self._is_group(value):
            return self._rows(value, f"key {key}")
        if self._is_answered(value, 0):
            # The keys above may be a scene, or parts of the id.
            keys = {"item_id": key} | ({"keys.item_id": f"{above}{key}"} if above else {})
            return [Row({**keys, **value}, self._path, f"key {key}")]
        if self._is_answered(value, 2) or self._is_scene(key, value):
            return [
                row for inner, part in value.items() for row in self._keyed(inner, part, f"{above}{key}_")
            ]
        return [Row({"id": key, "prediction": value}, self._path, f"key {key}")]

    def _is_scene(self, key: Any, value: Any) -> bool:
        """Whether this maps a scene's ids to texts. Where a scene is itself an item, its answer has lists."""
        are_texts = isinstance(value, Mapping) and {*map(type, value.values())} == {str}
        return are_texts and key in self._scene_ids

    def _is_answered(self, part: Any, depth: int) -> bool:
        if not isinstance(part, Mapping) or not part:
            return False
        is_within = depth > 0 and all(self._is_answered(inner, depth - 1) for inner in part.values())
        return is_within or holds(part, self._answers) or bool(batches.reply_in(part))


def in_scene(rows: list[Row], scene_id: str, names: Sequence[str]) -> list[Row]:
    """The rows with the scene of their file or their group, unless they name their own."""
    if any(holds(row.fields, names) for row in rows):
        return rows
    return [replace(row, fields={**row.fields, names[0]: scene_id}) for row in rows]


def _firsts(document: Mapping[Any, Any]) -> dict[Any, Mapping[Any, Any]]:
    """The first record of each list of records."""
    return {k: v[0] for k, v in document.items() if isinstance(v, list) and v and isinstance(v[0], Mapping)}


def _is_pair(value: Any) -> bool:
    return isinstance(value, list | tuple) and len(value) == 2 and isinstance(value[0], str | int)


def _table(document: Mapping[Any, Any]) -> list[dict[str, Any]] | None:
    """The records of a table as pandas saves it: under its columns' names, or column by column."""
    if isinstance(names := document.get("columns"), list) and isinstance(rows := document.get("data"), list):
        return [dict(zip(map(str, names), row, strict=False)) for row in rows if isinstance(row, list)]
    if not holds(document, fields.IDS):
        return None
    columns = {n: dict(enumerate(part)) if isinstance(part, list) else part for n, part in document.items()}
    first = next(iter(columns.values()))
    if not all(isinstance(column, dict) and column.keys() == first.keys() for column in columns.values()):
        return None
    return [{name: column[index] for name, column in columns.items()} for index in first]
