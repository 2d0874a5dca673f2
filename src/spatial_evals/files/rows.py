"""Files of records, as a JSON list or JSON Lines, and typed access to their fields."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from spatial_evals.errors import InputError
from spatial_evals.files.reading import parse_json, parse_json_values, read_json_text, unwrapped

# Called with the place and the fault of a line that cannot be read. If it returns, the line is skipped.
OnDamage = Callable[[str, str], None]

_SIGNS = str.maketrans("．－−", ".--")
_LINE_BREAK = re.compile(r"\r\n?|\n")


@dataclass(frozen=True, slots=True)
class Row:
    """One record. Its errors name the file and the place."""

    fields: Mapping[str, Any]
    path: Path
    place: str  # "line 3" or "record 3"
    from_table: bool = False  # then every value is a cell's text

    def error(self, problem: str) -> InputError:
        """An error to raise, which names this record's place."""
        return InputError(f"{self.path}, {self.place}: {problem}")

    def has(self, name: str) -> bool:
        """Whether the field is there and not null."""
        return self.fields.get(name) is not None

    def value(self, name: str) -> Any:
        """The field as it was read. Like the typed readers below, it raises if the field is missing."""
        if (value := self.fields.get(name)) is None:
            found = ", ".join(list(self.fields)[:12]) or "none"
            raise self.error(f"{name} is missing (its fields: {found}). Check that this is the right file.")
        return value

    def id(self, name: str) -> str:
        """An id, whether it was saved as text or as a number."""
        return self.text(name).strip()

    def text(self, name: str) -> str:
        """A text, or a number as text."""
        value = self.fields.get(name)
        return value if isinstance(value, str) else self._as_text(name, self.value(name))

    def texts(self, name: str) -> tuple[str, ...]:
        """A list of texts. A lone text counts as a list of one."""
        return tuple([self._as_text(name, part) for part in self._parts(name)])

    def number(self, name: str) -> float:
        """A finite number, whether it was saved as a number or as text."""
        return self._as_number(name, self.value(name))

    def integers(self, name: str) -> tuple[int, ...]:
        """A list of whole numbers. A lone one counts as a list of one."""
        parts = self._parts(name)
        if {int}.issuperset(map(type, parts)):
            return tuple(parts)
        numbers = [self._as_number(name, part) for part in parts]
        if not all(number.is_integer() for number in numbers):
            raise self.error(f"{name} must hold whole numbers, but is {str(self.value(name))[:60]}.")
        return tuple(map(int, numbers))

    def nested(self, name: str) -> Row:
        """An object within this record, as a record."""
        value = self.value(name)
        if not isinstance(value, dict):
            raise self.error(f"{name} must be an object, but is {str(value)[:60]}.")
        return Row(value, self.path, f"{self.place}, {name}")

    def _parts(self, name: str) -> list[Any]:
        value = self.value(name)
        return value if isinstance(value, list) else [value]

    def _as_text(self, name: str, value: Any) -> str:
        if isinstance(value, str):
            return value
        if isinstance(value, bool) or not isinstance(value, int | float):
            raise self.error(f"{name} must be text, but is {str(value)[:60]}.")
        return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)

    def _as_number(self, name: str, value: Any) -> float:
        try:
            typed = value.translate(_SIGNS) if isinstance(value, str) else value
            number = math.nan if isinstance(value, bool) else float(typed)
        except (TypeError, ValueError, OverflowError):
            number = math.nan
        if not math.isfinite(number):
            raise self.error(f"{name} must be a number, but is {str(value)[:60]!r}.")
        return number


def read_rows(path: Path, under: str | None = None) -> list[Row]:
    """The records of a JSON list, of the list ``under`` a key of a JSON object, or of JSON Lines."""
    rows = []
    for place, value in json_values(read_json_text(path), path):
        if isinstance(value, dict) and under in value:
            value = value[under]
        rows += rows_of(value, path, place)
    if not rows:
        raise InputError(f"{path} holds no records. Check that this is the right file.")
    return rows


def rows_of(value: Any, path: Path, place: str = "") -> list[Row]:
    """The rows of a list of records, or of a single record."""
    if not isinstance(value, list):
        return [_row(value, path, place or "record 1")]
    within = f"{place}, " if place else ""
    return [_row(record, path, f"{within}record {number}") for number, record in enumerate(value, 1)]


def json_values(text: str, path: Path, on_damage: OnDamage | None = None) -> list[tuple[str, Any]]:
    """Each line of JSON Lines with its place, or a whole JSON document with the place ""."""
    text = unwrapped(text)
    if not text.strip():
        raise InputError(f"{path} is empty. Check that this is the right file.")
    if _is_json_lines(text):
        return list(_lines(text, path, on_damage))
    try:
        values = parse_json_values(text)
    except ValueError as error:
        raise InputError(f"{path} is not valid JSON: {error}. Mend it, or get it again.") from None
    return [(f"part {number}" if len(values) > 1 else "", value) for number, value in enumerate(values, 1)]


def _is_json_lines(text: str) -> bool:
    """Whether one of the first lines is a whole value. The very first may be the damaged one."""
    lines = [found[0] for found in islice(re.finditer(r"\S.*", text.replace("\r", "\n")), 5)]
    if len(lines) < 2:
        return False
    if _holds_records(lines[0]):
        return True
    opens_document = lines[0].startswith("[") or lines[0].rstrip().endswith(("{", "[", ",", ":"))
    return not opens_document and any(map(_holds_records, lines[1:]))


def _holds_records(line: str) -> bool:
    try:
        return isinstance(parse_json(line), dict | list)
    except ValueError:
        return False


def _lines(text: str, path: Path, on_damage: OnDamage | None) -> Iterator[tuple[str, Any]]:
    for number, line in enumerate(_LINE_BREAK.split(text), 1):
        try:
            values = parse_json_values(line)
            if not all(isinstance(value, dict | list) for value in values):
                raise ValueError("expected an object with named fields")
        except ValueError as error:
            cause = str(error).replace("line 1 column", "column").partition(" (char ")[0]
            if on_damage is None:
                raise InputError(
                    f"{path}, line {number} is not valid JSON: {cause}. If it is truncated, get it again."
                ) from None
            on_damage(f"line {number}", f"not valid JSON ({cause})")
        else:
            yield from ((f"line {number}", value) for value in values)


def _row(record: Any, path: Path, place: str) -> Row:
    if not isinstance(record, Mapping):
        raise InputError(f"{path}, {place}: expected an object with named fields, found {str(record)[:60]}.")
    return Row(record, path, place)
