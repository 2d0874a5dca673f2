"""Finding boxes or object ids in a model's reply. No reply raises; cost is linear in its length.

The result is a JSON value that has not been checked yet, or None. An empty list earns full marks on a
description without targets, so it is returned only when the reply gives it as its answer.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from itertools import takewhile
from typing import Any

from spatial_evals.scorers.answers.extraction import extract

MAX_DEPTH = 8  # a list of boxes needs three

_MARKER = re.compile(
    r"<answer>|\\boxed ?\{|\banswer[*_\" ]{0,4}[:：]|\b(?:the|my) (?:\w{1,12} )?answer (?:is|would be)\b:?",
    re.I,
)
_DECORATION = re.compile(
    r"```[a-z]{0,10}|</answer>|\\(?:text[a-z]{0,2}|left|right)|\\[\[\]()]|[*`$\"'{}]", re.I
)
_BRACKET = re.compile(r"[\[\]]")
_CORNER = re.compile(r"\(((?: {0,3}[-+\d.e]{1,30} {0,3},){2} {0,3}[-+\d.e]{1,30} {0,3})\)")
_BETWEEN_LISTS = re.compile(r"(?:[\s,;-]|and)*")
_ID = r"(?:(?:objects? ?|ids?:? ?|#){0,2})(\d{1,9})"
_ONE_ID = re.compile(_ID, re.I)
_IDS = r"(\d{1,9}(?:(?:,? and |, ?)#?\d{1,9}){0,999})(?![.,]?\d|\w)"
_NAMED_IDS = re.compile(rf"(?<!not )(?:\bobjects?|(?:\b|_)ids?|#)(?: is| are|:)? ?#?{_IDS}", re.I)
_LEADING_IDS = re.compile(rf"(?:objects? |#)?{_IDS}(?: ?[(:]|[,.] (?!or\b)[a-z]| because| since)", re.I)
# The scene graph writes "#3 office chair" and a picture's tag "3 office chair", and models answer in kind.
_NAME = r"(?: (?!(?:and|or|is|not|because|since)\b)[a-z]{1,20}){1,3}\b(?! #?\d)"
_NAME_AFTER_ID = re.compile(rf"(#\d{{1,9}}){_NAME}", re.I)
_NAME_IN_LIST = re.compile(rf"(\d){_NAME}", re.I)
_SINGULAR_NAME = re.compile(rf"(\d)(?:{_NAME}(?<![^s]s)(?=[,;]| and |$)| \([a-z ]{{1,60}}\))", re.I)
_CONDITION = re.compile(r"(?:\bif\b[^.\n]*|\bnot )\Z", re.I)
_BULLET = re.compile(r"^ {0,8}[-•] ", re.M)
_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?")
_PRINTED_LIST = re.compile(r"[\[(][\[\]()\d.e+\-,\s]*[\])]")
_SEPARATOR = re.compile(r",? and |[,;] ?| ", re.I)
_NOTHING = re.compile(
    r"none|nothing(?: matches| fits)?"
    r"|(?:there (?:is|are) )?no (?:match(?:es)?|(?:such |matching )?objects?"
    r"(?: (?:match(?:es)?|fits?)(?: (?:the|this) description)?)?)",
    re.I,
)


def whole_reply(reply: str) -> Any:
    """The reply as JSON, or as numbers that Python or NumPy printed, if it is nothing else."""
    try:
        return json.loads(reply) if _lists(reply) is not None else None
    except (ValueError, RecursionError):
        return _printed(reply.strip())


def _printed(text: str) -> Any:
    """A list such as ``[(0, 0, 0), (1, 1, 1),]`` or ``[[0. 0. 0.] [1. 1. 1.]]``. Never an empty one."""
    if not _PRINTED_LIST.fullmatch(text) or _lists(text := text.replace("(", "[").replace(")", "]")) is None:
        return None
    text = _NUMBER.sub(lambda found: found[0] if found[0].isdecimal() else repr(float(found[0])), text)
    text = re.sub(r"(?<=[\d\]]) (?=[-\d\[])", ",", " ".join(text.split()))
    try:
        return json.loads(re.sub(r"(?<=[\d\]]), ?\]", "]", text)) or None
    except ValueError:
        return None


def find_answer(reply: str) -> Any:
    """What follows the reply's last answer mark or, without one, a list or the one id that it names."""
    text = extract("boxes", reply) or ""
    marks = list(_MARKER.finditer(text))
    text = text[marks[-1].end() :].partition("</answer>")[0] if marks else text
    text = _CORNER.sub(r"[\1]", _DECORATION.sub("", text).replace("−", "-"))
    text = _BULLET.sub("", text).strip()
    first_line = text.partition("\n")[0]
    if marks and "[" not in first_line and not first_line.rstrip().endswith(":"):
        return _bare_lines(text.split("\n")) or _from_words(first_line, marked=True)
    lists = _lists(text)
    if lists is None:
        return None
    if not lists:
        return _from_words(text)
    runs = _runs(text, lists)
    # A reply that opens with a list on lines of its own has answered, and what follows is a remark.
    opens = runs[0][0][0] == 0 and not text[runs[0][-1][1] :].partition("\n")[0].strip(" .\r")
    run = runs[0 if marks or opens else -1]
    value = _joined([_list_value(text[start:end]) for start, end in run])
    before, after = text[: run[0][0]], text[run[-1][1] :]
    is_point = isinstance(value, list) and any(isinstance(part, float) for part in value)
    if is_point and (named := _from_words(after) or _from_words(before)):  # a place quoted beside an id
        return named
    return None if value == [] and _is_only_mentioned(before, after) else value


def _is_only_mentioned(before: str, after: str) -> bool:
    """Whether an empty list between these texts is something other than the answer."""
    amid_words = any(map(str.isalnum, before)) and any(map(str.isalnum, after))
    return amid_words or bool(
        _CONDITION.search(before[-200:]) or re.match(r" (?!because|since|as )\w", after)
    )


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
        return _printed(text) or _bare_ids(_NAME_IN_LIST.sub(r"\1", text[1:-1])) or None


def _joined(values: list[Any]) -> Any:
    if len(values) == 1:
        return values[0]
    if all(isinstance(value, list) and len(value) == 1 for value in values):
        return [value[0] for value in values]
    return values


def _bare_ids(text: str) -> list[int] | None:
    """Ids and nothing else, as in "3, 5 and 7", or a plain statement that there are none."""
    # Without "#" a plural may be a count, as in "2 chairs".
    text = " ".join(_NAME_AFTER_ID.sub(r"\1", text).split()).strip(" .!")
    text = _SINGULAR_NAME.sub(r"\1", text)
    if _NOTHING.fullmatch(text):
        return []
    found = [
        _ONE_ID.fullmatch(part) for part in _SEPARATOR.split(re.sub(r"(?i)\b(objects?|ids?:?) ", r"\1", text))
    ]
    return [int(match[1]) for match in found if match] if all(found) else None


def _bare_lines(lines: Iterable[str]) -> list[int]:
    """The ids on the first lines that hold nothing else."""
    return [number for ids in takewhile(bool, map(_bare_ids, lines)) for number in ids or ()]


def _from_words(text: str, marked: bool = False) -> list[int] | None:
    lines = text.split("\n")
    if (ids := _bare_ids(text)) is not None:
        return ids
    if ids := _bare_lines(reversed(lines)) or _bare_lines(lines):
        return sorted(ids)
    if _bare_ids(lines[-1]) == []:
        return []
    if marked and (leading := _LEADING_IDS.match(_NAME_AFTER_ID.sub(r"\1", text))):
        return _bare_ids(leading[1])
    # In a sentence, a second mention may be a landmark or a further target, so only a lone one is taken.
    named = set(_NAMED_IDS.findall(text))
    return _bare_ids(named.pop()) if len(named) == 1 and not re.search(r"\d,? or #?\d", text) else None
