"""JSON in a reply, also as models bend it: comments, single quotes, bare keys and trailing commas."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any

from spatial_evals.patterns import lazy

MAX_DEPTH = 100  # of nested lists and objects; a layout needs 5
_MOST_UNCLOSED = 4  # each is followed to the end of the text

_START = lazy(r"""(?:\[\s{0,80})?\{\s{0,80}(?:["']|/[/*]|[A-Za-z_]{1,40} ?:)""")
_STRING = r'"[^"\\]*(?:\\.[^"\\]*)*"?' + r"|(?<!\w)'[^'\\\n]{0,5000}(?:\\.[^'\\\n]{0,5000}){0,20}'"
_COMMENT = r"//[^\n]*|/\*.*?(?:\*/|\Z)|(?<=\s)# [^\n]*"
_TOKEN = lazy(rf"{_STRING}|{_COMMENT}|([\[{{])|([\]}}])", re.S)
_BENT = lazy(rf"({_STRING})|{_COMMENT}|(?<![\w.])([A-Za-z_]\w*)( ?:)?", re.S)
_TRAILING_COMMA = lazy(rf"({_STRING})|,(?=\s*[\]}}])", re.S)
_CONSTANTS = {"True": "true", "False": "false", "None": "null"}


def documents(text: str) -> Iterator[tuple[int, int, Any]]:
    """The start, end and value of each outermost object, or list of objects, that can be read."""
    position, unclosed = 0, 0
    while unclosed < _MOST_UNCLOSED and (found := _START.search(text, position)):
        end = _end(text, found.start())
        position, unclosed = end or found.end(), unclosed + (end is None)
        if end and (value := _value(text[found.start() : end])) is not None:
            yield found.start(), end, value


def _end(text: str, start: int) -> int | None:
    depth = 0
    for token in _TOKEN.finditer(text, start):
        depth += bool(token[1]) - bool(token[2])
        if depth > MAX_DEPTH:
            break
        if not depth:
            return token.end()
    return None


def _value(text: str) -> Any:
    for candidate in (str, _straightened):
        try:
            return json.loads(candidate(text), strict=False)
        except (ValueError, RecursionError):
            continue
    return None


def _straightened(text: str) -> str:
    return _TRAILING_COMMA.sub(r"\1", _BENT.sub(_as_json, text))


def _as_json(token: re.Match[str]) -> str:
    string, word, colon = token.groups()
    if string:
        return string if string[0] == '"' else json.dumps(string[1:-1].replace("\\'", "'"))
    if word:
        return f'"{word}":' if colon else _CONSTANTS.get(word, word)
    return ""  # a comment
