"""Which of a question's few possible answers some words give."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache

from spatial_evals.scene.rooms import COLOURS
from spatial_evals.scorers.answers import STRICT
from spatial_evals.tasks.generated.four_headings import normalise

# Usual other words, as they are after `normalise`.
_SYNONYMS = {
    r"right (?=back|in front|ahead)": "",
    r"in back of|backwards?|rear": "back",
    r"straight ahead|in front of|in front|ahead|forwards?": "front",
    r"none|there (?:are|is) no(?:t any)?|no(?= \w+s\b)": "0",
    r"couch|settee": "sofa",
    r"refrigerator": "fridge",
    r"television": "tv",
    r"(?:garbage|rubbish|waste|trash) (?:can|bin)|trashcan|wastebasket": "trash can",
    r"bookcase|book shelf": "bookshelf",
    r"night stand|bedside table": "nightstand",
    r"washer": "washing machine",
    r"dart board": "dartboard",
    r"painting": "picture",
    r"closet": "wardrobe",
    r"cupboard": "cabinet",
    r"countertop": "counter",
    r"luggage": "suitcase",
    r"violet": "purple",
    r"nearer": "closer",
    r"further": "farther",
}
_PATTERNS = [(re.compile(rf"\b(?:{old})\b"), new) for old, new in _SYNONYMS.items()]
_YES_OR_NO = re.compile(r"(?:(yes|yeah|yep|true)|no|nope|false)\b(?! (?:or|and|yes|no|idea|way to)\b)")
_DOUBT = re.compile(r"\b(?:not|no|t|cannot|neither|nor|either|both|or|maybe|unless|if)\b")
_LONGEST = 400  # characters; a longer text is an argument, and no answer


@lru_cache(maxsize=4096)  # the possible answers recur
def _plain(text: str) -> str:
    words = normalise(text)
    for pattern, word in _PATTERNS:
        words = pattern.sub(word, words)
    return words


def _forms(answer: str) -> set[str]:
    """All of a name, and each part of it that may stand for it."""
    words = _plain(answer).split()
    colour = [words[0], f"{words[0]} 1"] if len(words) > 1 and words[0] in COLOURS else []  # "the red one"
    return {" ".join(words[start:]) for start in range(len(words))} | set(colour)


def _fitting(words: str, possible: Sequence[str]) -> list[str]:
    return [a for a in possible if _plain(a) == words] or [a for a in possible if words in _forms(a)]


def answer_in(text: str, possible: Sequence[str], question: str, labels: Sequence[str] = ()) -> str | None:
    """The one that the text is, or states without naming another. ``labels`` may occur in it too."""
    if len(text) > _LONGEST:
        return None
    if STRICT.get() and len(_fitting(_plain(text), possible)) != 1:
        return None
    if set(possible) == {"yes", "no"}:
        said = _YES_OR_NO.match(normalise(text))
        return said and ("yes" if said[1] else "no")
    words = _plain(text)
    if exact := _fitting(words, possible):
        return exact[0] if len(exact) == 1 else None
    if _DOUBT.search(words):
        return None
    # "The desk is closer than the bed" states the first, if that is the comparison which was asked for.
    if compared := re.match(r"(.+) (?:is|stands|hangs) (\w+) (?:.* )?than ", words):
        is_asked = compared[2] in _plain(question).split()
        return answer_in(compared[1], possible, "", labels) if is_asked else None
    # The longest name first: "the table lamp is on the stove" names no table.
    names = sorted(filter(None, map(_plain, {*possible, *labels})), key=len, reverse=True)
    mentions = set(re.findall(rf"\b(?:{'|'.join(map(re.escape, names))})\b", words))
    named = {fits[0] for name in mentions if len(fits := _fitting(name, possible)) == 1}
    has_other_number = possible[0].isdigit() and len(set(re.findall(r"\d+", words))) > 1
    return named.pop() if len(named) == 1 and not has_other_number else None
