"""Files of records, as a JSON list or JSON Lines, and typed access to their fields."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from spatial_evals.errors import InputError
from spatial_evals.files.reading import parse_json, read_text


@dataclass(frozen=True, slots=True)
class Row:
    """One record. Its errors name the file and the place."""

    fields: Mapping[str, Any]
    path: Path
    place: str  # "line 3" or "record 3"

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.path}, {self.place}: {problem}")

    def has(self, name: str) -> bool:
        return self.fields.get(name) is not None

    def value(self, name: str) -> Any:
        if not self.has(name):
            found = ", ".join(list(self.fields)[:12]) or "none"
            raise self.error(f"{name} is missing (its fields: {found}). Check that this is the right file.")
        return self.fields[name]

    def id(self, name: str) -> str:
        """An id, whether it was saved as text or as a number."""
        return self.text(name).strip()

    def text(self, name: str) -> str:
        return self._as_text(name, self.value(name))

    def texts(self, name: str) -> tuple[str, ...]:
        """A list of texts. A lone text counts as a list of one."""
        value = self.value(name)
        return tuple(self._as_text(name, part) for part in (value if isinstance(value, list) else [value]))

    def number(self, name: str) -> float:
        return self._as_number(name, self.value(name))

    def integers(self, name: str) -> tuple[int, ...]:
        value = self.value(name)
        numbers = [self._as_number(name, part) for part in (value if isinstance(value, list) else [value])]
        if not all(number.is_integer() for number in numbers):
            raise self.error(f"{name} must hold whole numbers, but is {str(value)[:60]}.")
        return tuple(map(int, numbers))

    def nested(self, name: str) -> Row:
        value = self.value(name)
        if not isinstance(value, dict):
            raise self.error(f"{name} must be an object, but is {str(value)[:60]}.")
        return Row(value, self.path, f"{self.place}, {name}")

    def _as_text(self, name: str, value: Any) -> str:
        if isinstance(value, str):
            return value
        if isinstance(value, bool) or not isinstance(value, int | float):
            raise self.error(f"{name} must be text, but is {str(value)[:60]}.")
        return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)

    def _as_number(self, name: str, value: Any) -> float:
        try:
            number = math.nan if isinstance(value, bool) else float(value)
        except (TypeError, ValueError, OverflowError):
            number = math.nan
        if not math.isfinite(number):
            raise self.error(f"{name} must be a number, but is {str(value)[:60]!r}.")
        return number


def read_rows(path: Path, under: str | None = None) -> list[Row]:
    """The records of a JSON list, of the list ``under`` a key of a JSON object, or of JSON Lines."""
    text = read_text(path)
    try:
        document = parse_json(text)
    except ValueError as error:
        return _lines(path, text, error)
    if isinstance(document, dict):
        document = document.get(under, [document]) if under else [document]
    if not isinstance(document, list) or not document:
        raise InputError(f"{path} holds no records. Check that this is the right file.")
    return [_row(record, path, f"record {number}") for number, record in enumerate(document, 1)]


def _lines(path: Path, text: str, whole_file_error: ValueError) -> list[Row]:
    rows: list[Row] = []
    for number, line in enumerate(text.replace("\r\n", "\n").replace("\r", "\n").split("\n"), 1):
        if not line.strip():
            continue
        try:
            record = parse_json(line)
        except ValueError as error:
            where, cause = (f"{path}, line {number}", error) if rows else (path, whole_file_error)
            raise InputError(
                f"{where} is not valid JSON: {cause}. If it is truncated, get it again."
            ) from None
        rows.append(_row(record, path, f"line {number}"))
    if not rows:
        raise InputError(f"{path} is empty. Get it again.")
    return rows


def _row(record: Any, path: Path, place: str) -> Row:
    if not isinstance(record, dict):
        raise InputError(f"{path}, {place}: expected an object with named fields, found {str(record)[:60]}.")
    return Row(record, path, place)
