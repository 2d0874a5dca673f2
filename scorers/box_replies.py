"""Finding boxes or object ids in a model's reply. No reply raises; cost is linear in its length.

The result is a JSON value that has not been checked yet, or None. An empty list earns full marks on a
description without targets, so it is returned only when the reply gives it as its answer.
"""

from __future__ import annotations

import json
import re
from typing import Any

from spatial_evals.scorers.extraction import extract

MAX_DEPTH = 8  # a list of boxes needs three

_MARKER = re.compile(
    r"<answer>|\\boxed ?\{|\banswer[*_\" ]{0,4}[:：]|\b(?:the|my) (?:\w{1,12} )?answer (?:is|would be)\b:?",
    re.I,
)
_DECORATION = re.compile(
    r"```[a-z]{0,10}|</answer>|\\(?:text[a-z]{0,2}|left|right)|\\[\[\]()]|[*`$\"'{}]", re.I
)
_BRACKET = re.compile(r"[\[\]]")
_CORNER = re.compile(r"\(((?: {0,3}-?[\d.]{1,30} {0,3},){2} {0,3}-?[\d.]{1,30} {0,3})\)")
_BETWEEN_LISTS = re.compile(r"(?:[\s,;-]|and)*")
_ID = r"(?:(?:objects? ?|ids?:? ?|#){0,2})(\d{1,9})"
_ONE_ID = re.compile(_ID, re.I)
_IDS = r"(\d{1,9}(?:(?:,? and |, ?)#?\d{1,9}){0,999})(?![.,]?\d|\w)"
_NAMED_IDS = re.compile(rf"(?<!not )(?:\bobjects?|(?:\b|_)ids?|#)(?: is| are|:)? ?#?{_IDS}", re.I)
_LEADING_IDS = re.compile(rf"{_IDS}(?: ?[(:]|[,.] (?!or\b)[a-z]| because| since)", re.I)
# The scene graph writes "#3 office chair", and models answer in kind.
_NAME_AFTER_ID = re.compile(r"(#\d{1,9})(?: (?!(?:and|or|is|not)\b)[a-z]{1,20}){1,3}\b", re.I)
_SEPARATOR = re.compile(r",? and |[,;] ?| ", re.I)
_NOTHING = re.compile(
    r"none|nothing(?: matches| fits)?"
    r"|no (?:match(?:es)?|(?:such |matching )?objects?(?: match(?:es)?| fits?)?)",
    re.I,
)


def whole_reply(reply: str) -> Any:
    """The reply as JSON, if it is nothing else."""
    try:
        return json.loads(reply) if _lists(reply) is not None else None
    except (ValueError, RecursionError):
        return None


def find_answer(reply: str) -> Any:
    """What follows the reply's last answer mark or, without one, its last list or the one id it names."""
    text = extract("boxes", reply) or ""
    marks = list(_MARKER.finditer(text))
    text = text[marks[-1].end() :].partition("</answer>")[0] if marks else text
    text = _CORNER.sub(r"[\1]", _DECORATION.sub("", text).replace("−", "-")).strip()
    first_line = text.partition("\n")[0]
    if marks and "[" not in first_line and not first_line.rstrip().endswith(":"):
        return _from_words(first_line, marked=True)
    lists = _lists(text)
    if lists is None:
        return None
    if not lists:
        return _from_words(text)
    run = _runs(text, lists)[0 if marks else -1]
    value = _joined([_list_value(text[start:end]) for start, end in run])
    before, after = text[: run[0][0]], text[run[-1][1] :]
    is_point = isinstance(value, list) and any(isinstance(part, float) for part in value)
    if is_point and (named := _from_words(after) or _from_words(before)):  # a place quoted beside an id
        return named
    if value == [] and any(map(str.isalnum, before)) and any(map(str.isalnum, after)):
        return None
    return value


def _lists(text: str) -> list[tuple[int, int]] | None:
    """The spans of the outermost square brackets. None if one is left open or they nest too deep."""
    spans, depth, start = [], 0, 0
    for bracket in _BRACKET.finditer(text):
        if bracket[0] == "[":
            start, depth = start if depth else bracket.start(), depth + 1
            if depth > MAX_DEPTH:
                return None
        elif depth:
            depth -= 1
            if not depth:
                spans.append((start, bracket.end()))
    return None if depth else spans


def _runs(text: str, spans: list[tuple[int, int]]) -> list[list[tuple[int, int]]]:
    """Lists that follow each other with no words between them belong to one answer."""
    runs = [[spans[0]]]
    for span in spans[1:]:
        if _BETWEEN_LISTS.fullmatch(text, runs[-1][-1][1], span[0]):
            runs[-1].append(span)
        else:
            runs.append([span])
    return runs


def _list_value(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return _bare_ids(text[1:-1]) or None


def _joined(values: list[Any]) -> Any:
    if len(values) == 1:
        return values[0]
    if all(isinstance(value, list) and len(value) == 1 for value in values):
        return [value[0] for value in values]
    return values


def _bare_ids(text: str) -> list[int] | None:
    """Ids and nothing else, as in "3, 5 and 7", or a plain statement that there are none."""
    text = _NAME_AFTER_ID.sub(r"\1", " ".join(text.split()).strip(" .!"))
    if _NOTHING.fullmatch(text):
        return []
    found = [
        _ONE_ID.fullmatch(part) for part in _SEPARATOR.split(re.sub(r"(?i)\b(objects?|ids?:?) ", r"\1", text))
    ]
    return [int(match[1]) for match in found if match] if all(found) else None


def _from_words(text: str, marked: bool = False) -> list[int] | None:
    for part in (text, text.rpartition("\n")[2]):
        if (ids := _bare_ids(part)) is not None:
            return ids
    if marked and (leading := _LEADING_IDS.match(text)):
        return _bare_ids(leading[1])
    # In a sentence, a second mention may be a landmark or a further target, so only a lone one is taken.
    named = set(_NAMED_IDS.findall(text))
    return _bare_ids(named.pop()) if len(named) == 1 and not re.search(r"\d,? or #?\d", text) else None
