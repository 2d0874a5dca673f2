"""What programs and spreadsheets make of a value when they write it into one cell."""

from __future__ import annotations

import ast
import re
from contextlib import suppress
from typing import Any

from spatial_evals.files.reading import parse_json

_OPENING = r"(?:(?:np\.)?array\(\[|c\(|[\[({])"
_LIST = re.compile(rf"{_OPENING}(.*?)(?:\](?:,\s*dtype=[^)]{{1,20}})?\)|[\])}}])", re.DOTALL)
_PART = re.compile(
    r"""(?:np\.\w+\()?('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[-+]?\.?\d[-+.\de]*)\)?(?:\s*,\s*|\s+|$)"""
)
_LOOKS_LISTED = re.compile(rf"""[\[{{][^|]*[\]}}]|{_OPENING}\s*['"].*""", re.DOTALL)
_LONGEST_NESTED = 10_000  # characters, beyond which Python's parser may run out of stack

_MONTH = r"(?:jan|feb|m[aä]r|mrz|apr|ma[yi]|jun|jul|aug|sep|o[ck]t|nov|de[cz])"
_DATE = re.compile(
    rf"\d{{4}}-\d\d-\d\d(?:[ T][\d:.]+Z?)?|(?:\d+ days?, )?\d\d?:\d\d:00(?: [ap]m)?"
    rf"|\d\d?([/.])\d\d?\1(?:\d\d)?\d\d|\d\d?(?:-|\. ){_MONTH}(?:-\d+)?|{_MONTH}-\d\d",
    re.IGNORECASE,
)


def structure(text: str) -> Any:
    """A list or a mapping as JSON, Python, NumPy or R writes it. None if the text is no such thing.

    NumPy puts no commas between the parts, and Python's own parser would join its texts into one.
    """
    if not (found := _LIST.fullmatch(text)):
        return None
    with suppress(ValueError):
        return parse_json(text)
    inside, parts, position = found[1].strip(), [], 0
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        while part := _PART.match(inside, position):
            parts.append(ast.literal_eval(part[1]))
            position = part.end()
        if position == len(inside):
            return parts
        if len(text) < _LONGEST_NESTED and isinstance(nested := ast.literal_eval(text), dict | list):
            return nested
    return None


def looks_listed(text: str) -> bool:
    """Whether this was meant as a list in brackets, so that it must not pass for one text."""
    return bool(_LOOKS_LISTED.fullmatch(text))


def is_date(text: str) -> bool:
    """Whether this is a date or a time as a spreadsheet makes it of 1/2, 3-4, 1.5 or 1:30."""
    return bool(_DATE.fullmatch(text))
