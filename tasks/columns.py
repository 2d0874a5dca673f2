"""Checked access to the columns of ground-truth tables."""

from __future__ import annotations

from collections.abc import Collection

from spatial_evals.files.rows import Row


def one_of(row: Row, name: str, valid: Collection[str]) -> str:
    if (value := row.id(name)) not in valid:
        raise row.error(f"{name} is {value[:60]!r}, but must be one of: {', '.join(valid)}.")
    return value


def integer(row: Row, name: str) -> int:
    """A whole number, whether it was saved as a number or as text."""
    if not (number := row.number(name)).is_integer():
        raise row.error(f"{name} must be a whole number, but is {number}.")
    return int(number)
