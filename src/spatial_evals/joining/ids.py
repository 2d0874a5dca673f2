"""The one join: by id, checked against the text; else by scene and text; else a refusal."""

from __future__ import annotations

import re
import shlex
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache
from typing import Any

from spatial_evals.errors import warn_once
from spatial_evals.extend import fields
from spatial_evals.files.rows import Row
from spatial_evals.files.tables import undressed_id
from spatial_evals.joining.records import TRUE, Record, likely_answers
from spatial_evals.joining.texts import Finder, gist, is_situated, pair
from spatial_evals.records import Item

File = Sequence[Record]
Column = Sequence[str | None]

_COMPOSED = "its id's parts"
_NO_ID = re.compile(r"(?i)pred|obj|ann_|type|score|correct")
_WRAPPED_ID = re.compile(r"[a-z]+_(\w+-.+)_0")  # a data set's name before it, and a turn after it


def join(files: Sequence[File], items: Mapping[str, Item], label: str, chosen: Collection[str] = ()) -> None:
    """Give each record its item's id, if it has an item. Of repeated items it takes a ``chosen`` one."""
    finder, by_text, causes = Finder(items), list[Record](), []
    for file in files:
        columns = _columns(file, items)
        if trusted := _trusted(file, columns, finder, label):
            _agree(file, trusted)
        else:
            by_text += file
            causes += [f"{file[0].row.path}: {name} does not hold the ids of {label}" for name in columns]
    if not by_text:
        given = [(file[0].row.path, [record.id or "" for record in file]) for file in files]
        for file, ids in zip(files, files[0][0].format.renumber(given), strict=True):
            for record, item_id in zip(file, ids, strict=True):
                record.id = item_id
    elif items and (failed := pair(by_text, finder, chosen)):
        lack, (record, problem) = "the ids are not the benchmark's" if causes else "there is no id", failed
        remedy = id_advice(by_text, items) or f"Add the field {record.format.id[0]}."
        raise record.row.error(f"{lack}, and {problem}. {remedy}")
    elif items and causes:
        warn_once(f"{causes[0]}, so its records are joined on scene and text.")


def either(flag: str, values: Iterable[str], more: str = "") -> str:
    return " or ".join(f"--{flag} {shlex.quote(value)}{more}" for value in values)


def id_advice(file: File, items: Mapping[str, Item]) -> str:
    """The flags that name a column of ids. Row numbers may look like them, but lead to other scenes."""
    names = [
        name
        for name, ids in _other_columns(file, items).items()
        if all(items[i].scene_id in r.scene_id for r, i in zip(file, ids, strict=True) if r.scene_id)
        and len({*ids}) == len(ids)
        and name != file[0].format.flags.get("id_field")
    ]
    answers = [] if fields.holds(file[0].row.fields, file[0].format.answer) else likely_answers(file, items)
    more = either("prediction-field", [name for name in answers if name not in names][:1])
    flags = either("id-field", names, more and f" {more}")
    return flags and f"If it holds the benchmark's ids, use {flags}."


def _columns(file: File, items: Mapping[str, Item]) -> dict[str, Column]:
    """Those that may hold ids, by name. An inner object's has a dotted name."""
    format, rows = file[0].format, [record.row for record in file]
    present = dict.fromkeys(name for row in rows for name in row.fields)
    names = [name for name in format.id if name in present]
    if not format.flags.get("id_field"):
        inner = [n for n in present if "." in n and fields.spelling(n.rpartition(".")[2]) in format.id]
        names += [n for n in inner if all(isinstance(row.fields.get(n), str | int | None) for row in rows)]
        names = [name for name in names if _holds_ids(name, rows, items)]
    prefix = format.benchmark.entry.name
    columns: dict[str, Column] = {name: [_id(row, name, items, prefix) for row in rows] for name in names}
    if format.id_parts and all(composed := list(map(_composed, file))):
        columns[_COMPOSED] = composed
    return columns


def _holds_ids(name: str, rows: Sequence[Row], items: Mapping[str, Item]) -> bool:
    values = {str(row.fields[name]) for row in rows if row.has(name)} - {""}
    if name == "source":  # some tools name their data set here
        return any(value in items or value[-1].isdigit() for value in values)
    return bool(values) and not (name == "qid" and values == {"0"} and "0" not in items)  # 0 stands for none


def _id(row: Row, name: str, items: Mapping[str, Item], prefix: str) -> str | None:
    value: Any = row.fields.get(name)
    if value is None or (isinstance(value, str) and value in items):
        return value
    if hasattr(value, "item") and not getattr(value, "ndim", 0):  # a NumPy or torch scalar
        row = Row({name: value.item()}, row.path, row.place)
    if (text := row.id(name)) in items:
        return text
    if found := _WRAPPED_ID.fullmatch(text):
        return found[1]
    if text.lower().startswith(prefix) and (bare := text[len(prefix) + 1 :]) in items:
        return bare
    for mark in re.finditer(r"[-_:|/\s]", text[:100]):  # an id and then its question
        item = items.get(text[: mark.start()])
        if item and gist(text[mark.end() :]) == gist(item.question.text):
            return item.id
    return undressed_id(row, text)


def _composed(record: Record) -> str | None:
    format, given = record.format, record.row.fields
    parts = [record.scene_id if name in format.scene else given.get(name) for name in format.id_parts]
    texts = [re.sub(r"[.,]0+$", "", str(part).strip()) for part in parts if part is not None]
    is_whole = len(texts) == len(parts) and all(texts) and set(format.answer).isdisjoint(format.id_parts)
    return "_".join(texts) if is_whole else None


def _other_columns(file: File, items: Mapping[str, Item]) -> dict[str, list[str]]:
    """Columns of any name whose values are all ids."""
    flat = [fields.leaves(record.row.fields) for record in file]
    names = [n for n in flat[0] if not (TRUE.search(n) or _NO_ID.search(n) or n in file[0].format.answer)]
    columns = {name: [str(row.get(name)).strip() for row in flat] for name in names}
    return {n: ids for n, ids in columns.items() if items.keys() >= {*ids}}


def _trusted(file: File, columns: Mapping[str, Column], finder: Finder, label: str) -> Mapping[str, Column]:
    """The columns to go by. With none, the records are found by their texts."""
    format, items = file[0].format, finder.items
    if name := format.flags.get("id_field"):
        if not any(columns.get(name, ())):
            advice = id_advice(file, items) or "Every record needs an id."
            raise file[0].row.error(f"{name} is empty or missing (its fields: {file[0].listed}). {advice}")
        if odd := _contradicting(file, columns[name], finder, is_named=True):
            raise odd[0].row.error(
                f"the question is not the one that {label} has for this {name} ({len(odd):,} of "
                f"{len(file):,} records). With no --id-field, the records are joined on scene and text."
            )
        return columns
    # A row number or a service's id may stand beside the item's: the split tells them apart.
    if fitting := {name: ids for name, ids in columns.items() if any(map(items.__contains__, ids))}:
        is_sound = cache(lambda ids: not _contradicting(file, ids, finder))  # columns often repeat each other
        sound = {name: ids for name, ids in fitting.items() if is_sound(tuple(ids))}
        whole = {name: ids for name, ids in sound.items() if all(map(items.__contains__, ids))}
        return {name: ids for name, ids in whole.items() if name != _COMPOSED} or whole or sound
    if items and all(record.texts for record in file):
        for name, found in _other_columns(file, items).items():
            if all(_confirms(record, items[i], finder) for record, i in zip(file, found, strict=True)):
                return {name: found}
        is_ignored = any(format.ignores(ids[0] or "") for ids in columns.values())
        if not is_ignored and any(finder.match(record).items for record in file):
            return {}
    # Where none fits, one is enough to say so. Without a split to tell them apart, all must agree.
    outer = {n: ids for n, ids in columns.items() if n not in ("source", _COMPOSED) and "." not in n}
    if "custom_id" in outer:
        return {"custom_id": outer["custom_id"]}
    return outer if outer and not items else dict(list((outer or columns).items())[:1])


def _confirms(record: Record, item: Item, finder: Finder) -> bool:
    is_placed = finder.scene_of(record) in ("", item.scene_id) and record.format.fits(record.unanswered, item)
    return is_placed and bool(item.question.text) and finder.agrees(record, item)


def _contradicting(file: File, ids: Column, finder: Finder, is_named: bool = False) -> list[Record]:
    """The records whose text shows that they answer another item than their id names."""
    claimed = set(ids)

    def contradicts(record: Record, item_id: str) -> bool:
        item, scene_id = finder.items.get(item_id), finder.scene_of(record)
        if item is None:
            found, sure = finder.match(record)
            return bool(scene_id) and sure and claimed.isdisjoint(other.id for other in found)
        is_elsewhere = scene_id not in item.scene_id and item.scene_id not in scene_id
        if not finder.agrees(record, item):
            return is_elsewhere or bool(finder.match(record).items)
        # Questions recur, in other scenes, for other targets and in other situations.
        is_other = is_elsewhere or not record.format.fits(record.unanswered, item)
        if not is_other and (record.situation or record.question != item.question.text):
            is_other = not is_situated(record, item)
        return is_other and not is_named and finder.match(record).sure

    pairs = [(record, i) for record, i in zip(file, ids, strict=True) if i and record.texts and finder.items]
    return [record for record, i in pairs if not record.format.ignores(i) and contradicts(record, i)]


def _agree(file: File, columns: Mapping[str, Column]) -> None:
    for record, *ids in zip(file, *columns.values(), strict=True):
        if not (given := set(filter(None, ids))):
            name = next(iter(columns))
            raise record.row.error(
                f"{name} is empty or missing (its fields: {record.listed}). Give it its id."
            )
        if len(given) > 1:
            names = [name for name, item_id in zip(columns, ids, strict=True) if item_id]
            flags = either("id-field", [name for name in names if name != _COMPOSED])
            raise record.row.error(
                f"the fields {' and '.join(names)} hold different ids. Choose with {flags}."
            )
        record.id = given.pop()
