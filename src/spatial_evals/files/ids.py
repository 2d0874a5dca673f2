"""Files that list item ids, for the ``subset`` option."""

from __future__ import annotations

import re
from pathlib import Path

from spatial_evals.errors import InputError
from spatial_evals.files.reading import parse_json, read_text
from spatial_evals.files.rows import Row, read_rows

_ID_FIELDS = ("id", "question_id", "ids")


def read_ids(path: Path) -> list[str]:
    """Ids as lines of text, as a JSON list, under the key ``ids``, or as records with an ``id``."""
    text = read_text(path).strip()
    if text.startswith(("[", "{")):
        ids = _json_ids(path, text)
    else:
        lines = (line for line in text.splitlines() if not line.lstrip().startswith("#"))
        ids = [word.strip("\"'") for line in lines for word in re.split(r"[\s,;]+", line) if word]
        if ids and ids[0].lower() in _ID_FIELDS:
            del ids[0]
    if not ids:
        raise InputError(f"{path} lists no ids. Give one id a line.")
    return ids


def _json_ids(path: Path, text: str) -> list[str]:
    try:
        document = parse_json(text)
    except ValueError:
        document = None
    if isinstance(document, list) and not any(isinstance(value, dict) for value in document):
        rows = [Row({"ids": document}, path, "the list")]
    else:
        rows = read_rows(path)
    return [item_id.strip() for row in rows for item_id in row.texts(next(filter(row.has, _ID_FIELDS), "id"))]
