"""Lists of numbers in a reply, as JSON, Python or NumPy writes them."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from itertools import accumulate
from typing import Any

MAX_DEPTH = 8  # a list of boxes needs three

_IN_SCENE = r"(?: in (?:the|this) (?:scene|room))?"
_FITS = r" (?:that )?(?:match(?:es|ing)?|fit(?:s|ting)?)\b(?: (?:the|this) description)?"
# A statement that no object fits.
NOTHING = re.compile(
    r"(?<!- )\[ ?\]|\b(?:an )?empty list\b"
    rf"|\b(?:there (?:is|are) )?no (?:match(?:es)?|(?:such|matching) objects?)\b"
    rf"(?: (?:was |were )?found)?{_IN_SCENE}"
    rf"|\b(?:(?:there (?:is|are) )?no objects?|nothing|none of (?:them|the \w+)){_IN_SCENE}{_FITS}",
    re.I,
)
_BRACKET = re.compile(r"[\[\]]")
_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?")
_PRINTED_LIST = re.compile(r"[\[(][\[\]()\d.e+\-,\s]*[\])]")
_INNER_BREAK = re.compile(r"(?<=\[)\n|\n(?=\])|(?<=[\d\]\")],)\n(?=[-\d\[\"(])|(?<=[\d.]\])\n(?=\[ ?[-\d])")


def whole_reply(reply: str) -> Any:
    """The reply as JSON, or as numbers that Python or NumPy printed, if it is nothing else."""
    try:
        return json.loads(reply) if _is_shallow(reply) else None
    except (ValueError, RecursionError):
        return _printed(reply.strip())


def on_one_line(text: str) -> str:
    """Without the line breaks inside lists."""
    return _INNER_BREAK.sub(
        lambda found: " " if text[found.start() - 1] in ",]" and text[found.end()] != "]" else "", text
    )


def in_unreadable_lists(text: str, read: Callable[[str], object]) -> set[int]:
    """The places inside lists that cannot be read whole. What stands there is only part of an answer."""
    spans, depth, start = [], 0, 0
    for bracket in _BRACKET.finditer(text):
        if bracket[0] == "[":
            start, depth = start if depth else bracket.start(), depth + 1
        elif depth and not (depth := depth - 1):
            spans.append(range(start, bracket.end()))
    spans += [range(start, len(text))] if depth else []  # one that is left open reaches to the end
    return {at for span in spans if read(text[span.start : span.stop]) is None for at in span}


def _printed(text: str) -> Any:
    """A list such as ``[(0, 0, 0), (1, 1, 1),]`` or ``[[0. 0. 0.] [1. 1. 1.]]``. Never an empty one."""
    if not _PRINTED_LIST.fullmatch(text) or not _is_shallow(text := text.replace("(", "[").replace(")", "]")):
        return None
    text = _NUMBER.sub(lambda found: found[0] if found[0].isdecimal() else repr(float(found[0])), text)
    text = re.sub(r"(?<=[\d\]]) (?=[-\d\[])", ",", " ".join(text.split()))
    try:
        return json.loads(re.sub(r"(?<=[\d\]]), ?\]", "]", text)) or None
    except ValueError:
        return None


def _is_shallow(text: str) -> bool:
    """Whether every square bracket is closed, and none lies too deep."""
    steps = (1 if bracket == "[" else -1 for bracket in _BRACKET.findall(text))
    depths = list(accumulate(steps, lambda depth, step: max(depth + step, 0), initial=0))
    return max(depths) <= MAX_DEPTH and not depths[-1]
