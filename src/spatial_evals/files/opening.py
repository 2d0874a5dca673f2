"""The one way into a user's records: JSON, JSON Lines, CSV, TSV or .xlsx, told apart by content."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from spatial_evals.errors import InputError
from spatial_evals.files.reading import decode, read_bytes, unwrapped
from spatial_evals.files.rows import OnDamage, Row, json_values, rows_of
from spatial_evals.files.tables import (
    NoTableError,
    Sheet,
    field_key,
    parse_table,
    read_sheets,
    sheet_table,
    undressed_id,
)

# Makes rows of a file's JSON values, each of which comes with its place.
JsonLayout = Callable[[Sequence[tuple[str, Any]]], list[Row]]

_UNREAD_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an Excel workbook of the old kind (.xls), or one with a password",
    b"\x80": "a pickle, which is never loaded because it can run code",
    b"PAR1": "a Parquet file",
    b"\x93NUMPY": "a NumPy file",
}


@dataclass(frozen=True, slots=True)
class Content:
    """A file's text or a workbook's sheets, read once: a pipe cannot be read again."""

    path: Path
    text: str = ""
    sheets: Mapping[str, Sheet] = field(default_factory=dict)

    @classmethod
    def of(cls, path: Path) -> Content:
        content = read_bytes(path)
        if content.startswith(b"PK\x03\x04"):
            return cls(path, sheets=read_sheets(content, path))
        for magic, kind in _UNREAD_FORMATS.items():
            if content.startswith(magic):
                raise InputError(f"{path} is {kind}. Save it as JSON, JSON Lines, CSV or .xlsx.")
        return cls(path, decode(content, path, None if content.startswith((b"{", b"[")) else "cp1252"))

    @property
    def is_json(self) -> bool:
        head = unwrapped(self.text[:65536]).lstrip()
        # Any of the first lines will do, as the very first may be damaged.
        opens = re.match(r'\{|\[\s*(?:[\[\]{"\d]|$)', head)
        return bool(opens or re.match(r'(?:[^"\n]*\n|[^\n]*\}\s*\n){1,3}\{"[^"\n]+": ?', head))


def read_records(
    file: Path | Content,
    columns: Collection[str],
    layout: JsonLayout | None = None,
    on_damage: OnDamage | None = None,
) -> list[Row]:
    """A file's records, of which there may be none. A table's header is found by ``columns``.

    Without a ``layout``, JSON holds records, or an object with one list of records that have such fields.
    """
    content = file if isinstance(file, Content) else Content.of(file)
    path = content.path
    if content.sheets:
        return sheet_table(content.sheets, path, columns, on_damage)
    if content.text.strip() and not content.is_json:
        return parse_table(content.text, path, columns, on_damage)
    values = json_values(content.text, path, on_damage)
    if layout:
        return layout(values)
    known = set(map(field_key, columns))
    return [row for place, value in values for row in rows_of(_listed(value, known), path, place)]


def _listed(value: Any, known: set[str]) -> Any:
    def names(record: Any) -> int:
        return len(known.intersection(map(field_key, record))) if isinstance(record, dict) else 0

    parts = value.values() if isinstance(value, dict) else ()
    lists = [part for part in parts if isinstance(part, list) and part and names(part[0]) > names(value)]
    return lists[0] if len(lists) == 1 else value


# Files that list item ids, for the `subset` option.

_ID_FIELDS = ("id", "question_id", "ids", "question_ids", "item_id", "sample_id", "qid")  # the first wins
_ID_KEYS = tuple(map(field_key, _ID_FIELDS))


def read_ids(path: Path) -> list[str]:
    """Ids as lines of text, as a JSON list, under the key ``ids``, or in records or a table as ``id``."""
    content = Content.of(path)
    lines = [line for line in content.text.splitlines() if not line.lstrip().startswith("#")]
    headers = [n for n, line in enumerate(lines) if field_key(line.strip("\"',;")) in _ID_KEYS]
    ids: list[str] = []
    if headers and not content.is_json:  # a header alone, under which a line may hold several ids
        ids = _words(lines[headers[0] + 1 :])
    elif lines or content.sheets:
        try:
            rows = read_records(content, _ID_FIELDS, partial(_json_rows, path))
            ids = [item_id for row in rows for item_id in _ids_of(row)]
        except NoTableError:
            cells = [cell for sheet in content.sheets.values() for _, row in sheet for cell in row]
            ids = _words(lines or cells)
            is_header_alone = len(lines) == 1 or sum(map(len, content.sheets.values())) == 1
            if is_header_alone and field_key(re.split(r"[\s,;]", (lines or cells)[0])[0]) in _ID_KEYS:
                ids = [word for word in ids if re.search(r"\d", word)]  # not the other columns' names
    if not ids:
        raise InputError(f"{path} lists no ids. Give one id a line.")
    return ids


def _words(lines: Sequence[str]) -> list[str]:
    words = (word.strip("\"'") for line in lines for word in re.split(r"[\s,;]+", line))
    return [word for word in words if word and field_key(word) not in _ID_KEYS]


def _json_rows(path: Path, values: Sequence[tuple[str, Any]]) -> list[Row]:
    rows = []
    for place, value in values:
        if isinstance(value, list) and not any(isinstance(part, dict) for part in value):
            rows.append(Row({"ids": value}, path, place or "the list"))
        else:
            rows += rows_of(value, path, place)
    return rows


def _ids_of(row: Row) -> list[str]:
    names = {field_key(name): name for name in row.fields if row.has(name)}
    name = next((names[key] for key in _ID_KEYS if key in names), "id")
    if not row.from_table:
        return [item_id.strip() for item_id in row.texts(name)]
    if next(iter(row.fields.values()), "").lstrip().startswith("#"):
        return []
    if not row.id(name):
        raise row.error(f"{name} is empty. Give the row its id, or delete it.")
    return [undressed_id(row, row.id(name))]
