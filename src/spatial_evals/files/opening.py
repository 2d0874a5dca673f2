"""The one way into a user's records: JSON, JSON Lines, CSV, TSV or .xlsx, told apart by content."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from spatial_evals.errors import InputError
from spatial_evals.files.reading import decode, read_bytes, unwrapped
from spatial_evals.files.rows import OnDamage, Row, json_values, rows_of
from spatial_evals.files.tables import field_key, parse_table, sheet_table
from spatial_evals.files.workbooks import Sheet, read_sheets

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
        return cls(path, decode(content, path))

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
