"""Files that list item ids, for the ``subset`` option."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from spatial_evals.errors import InputError
from spatial_evals.files.opening import Content, read_records
from spatial_evals.files.rows import Row, rows_of
from spatial_evals.files.tables import NoTableError, field_key, undressed_id

_ID_FIELDS = ("id", "question_id", "ids", "question_ids", "item_id", "sample_id", "qid")  # the first wins
_ID_KEYS = tuple(map(field_key, _ID_FIELDS))


def read_ids(path: Path) -> list[str]:
    """Ids as lines of text, as a JSON list, under the key ``ids``, or in records or a table as ``id``."""
    content = Content.of(path)
    lines = [line for line in content.text.splitlines() if not line.lstrip().startswith("#")]
    headers = [n for n, line in enumerate(lines) if field_key(line.strip("\"',;")) in _ID_KEYS]
    if headers and not content.is_json:  # a header alone, under which a line may hold several ids
        ids = _words(lines[headers[0] + 1 :])
    else:
        try:
            rows = (
                read_records(content, _ID_FIELDS, partial(_json_rows, path))
                if lines or content.sheets
                else []
            )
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
