"""The formats that every benchmark has, and the choice of a file's one format."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import Any

from spatial_evals.errors import InputError
from spatial_evals.extend import fields
from spatial_evals.extend.format import PLAIN, Format
from spatial_evals.files.rows import Row
from spatial_evals.joining.ids import either
from spatial_evals.joining.records import Record, cell_value
from spatial_evals.options import choose
from spatial_evals.runs.formats import batches

# Objects that describe the question. The id in any other may be an object's or a scene's.
_QUESTION_HOLDERS = ("doc", "item", "sample", "example", "question", "data", "input", "meta", "metadata")
_ASKING = (*fields.QUESTIONS, *fields.DESCRIPTIONS)
_ECHOED = frozenset((*_ASKING, *fields.SCENES, *fields.VIDEOS, "situation"))


class ToolFormat(Format):
    """A file as its tool wrote it. One that has been given other answers since is plain, and shows that."""

    rivals: re.Pattern[str] | None = None  # other names of an answer, where its own may hold the truth

    def matches(self, rows: Sequence[Row]) -> bool:
        rivals = filter(self.rivals.search, rows[0].fields) if self.rivals else ()
        others = {*fields.CLEAR, *rivals}.difference(self.answer)
        if not set(fields.VAGUE).isdisjoint(self.answer) and not others.isdisjoint(_lifted(rows[0].fields)):
            return False
        return all(
            shape >= {*self.marks} and shape.isdisjoint(others) and not shape.isdisjoint(self.answer)
            for shape in map(frozenset, {tuple(row.fields) for row in rows})
        )


class Llava(ToolFormat):
    marks = ("prompt", "answer_id")
    answer = "text"


class Harness(ToolFormat):
    """The samples of lmms-eval, and of lm-eval's other tasks. Both score the first reply."""

    answer: Sequence[str] = ("filtered_resps", "resps")

    def matches(self, rows: Sequence[Row]) -> bool:
        return super().matches([row for row in rows if fields.holds(row.fields, self.answer)] or rows[:1])

    def read(self, rows: list[Row]) -> list[Row]:
        named = self.flags.get("prediction_field") or ""
        name = named if named in self.answer else "filtered_resps"
        self.answer = (name,)
        return super().read([replace(row, fields={**row.fields, name: _reply(row, name)}) for row in rows])


def _reply(row: Row, name: str) -> Any:
    value = row.fields.get(name, row.fields.get("resps"))
    return _sole(cell_value(value, textual=True) if row.from_table and isinstance(value, str) else value)


def _sole(value: Any) -> Any:
    """A reply lies in a list of requests, and in a list of repeats."""
    inner = _sole(value[0]) if isinstance(value, list) and len(value) == 1 else value
    return inner if isinstance(inner, str | None) else value


class Batch(Format):
    def matches(self, rows: Sequence[Row]) -> bool:
        return bool(batches.asked_in(rows[0].fields) and batches.reply_in(rows[0].fields))


GENERAL: dict[str, type[Format]] = {"batch": Batch, "llava": Llava, "lmms-eval": Harness}


def format_of(rows: Sequence[Row], formats: Mapping[str, Format]) -> Format:
    """The one that matches. A benchmark's own and plugins' come before the general ones."""
    plain = formats[PLAIN]
    if named := plain.flags.get("prediction_format"):
        choose("prediction format", named, formats, plain.benchmark.entry.name)
        return formats[named]
    matching = [name for name, format in formats.items() if format is not plain and format.matches(rows)]
    names = [name for name in matching if name not in GENERAL] or matching or [PLAIN]
    if names[1:]:
        raise InputError(
            f"{rows[0].path} fits the formats {' and '.join(names)}. "
            f"Choose with {either('prediction-format', names)}."
        )
    return formats[names[0]]


def records_of(rows: list[Row], format: Format) -> list[Record]:
    """Fields that the user has named take the place of the format's."""
    format = copy(format)  # it may learn from its file
    rows = format.read(rows)
    if name := format.flags.get("id_field"):
        format.id, format.id_parts = (name,), ()
    if name := format.flags.get("prediction_field"):
        format.answer = (name,)
    paths = [n for n in (*format.id, *format.scene, *format.question, *format.answer) if "." in n or "[" in n]
    own = [name for name in format.answer if name not in fields.VAGUE or len(format.answer) == 1]
    records = []
    for row in rows:
        given = row.fields
        if served := batches.reply_in(given, own):
            given = {**batches.asked_in(given), **given}
        added = {name: value for name in paths if (value := fields.at(given, name)) is not fields.ABSENT}
        if added or served or dict in map(type, given.values()) or "." in "".join(given):
            row = Row({**given, **_lifted(given), **added}, row.path, row.place, row.from_table)
        records.append(Record(row, format, served))
    return records


def _lifted(given: Mapping[str, Any]) -> dict[str, Any]:
    """Inner ids under dotted names, and those inner fields that the record lacks itself."""
    held = {
        n: v for n, v in given.items() if type(v) is not list and n.partition(".")[0] not in fields.ANSWERS
    }
    inner = [
        (holder, fields.spelling(key), path, value)
        for path, value in fields.leaves(held).items()
        for holder, _, key in [path.rpartition(".")]
        if holder and ".0" not in holder
    ]
    asking = {holder for holder, name, _, _ in inner if name in _ASKING}
    added, values = {}, dict[str, list[Any]]()
    for holder, name, path, value in inner:
        is_question = holder.rpartition(".")[2] in _QUESTION_HOLDERS or holder in asking
        is_echo = name in _ECHOED and isinstance(value, str) and not isinstance(given.get(name), str)
        if name in fields.IDS and name != "source" and (name != "id" or is_question):
            added[path] = value
        elif is_echo or (name in fields.PREDICTED and given.keys().isdisjoint(fields.CLEAR)):
            values.setdefault(name, []).append(value)
    return added | {name: alike[0] for name, alike in values.items() if len(set(map(repr, alike))) == 1}
