"""Which of a question's few possible answers some words give."""

from __future__ import annotations

import re
from collections.abc import Sequence

from spatial_evals.scene.rooms import COLOURS
from spatial_evals.tasks.generated.four_headings import normalise

# Usual other words, after `normalise`. The longer phrases come first.
_SYNONYMS = {
    r"right (?=back|in front|ahead)": "",
    r"in back of|backwards?|rear|to my back": "back",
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
}
_PATTERNS = [(re.compile(rf"\b(?:{old})\b"), new) for old, new in _SYNONYMS.items()]
_YES_NO = {"yes": "yes|yeah|yep|true", "no": "no|nope|false"}
_DOUBT = re.compile(r"\b(?:not|no|t|cannot|neither|nor|either|both|or|maybe|unless|if)\b")
_LONGEST = 400  # characters; a longer text is an argument, and no answer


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


def answer_in(text: str, possible: Sequence[str], question: str) -> str | None:
    """The one that the text is, or states without naming another. None if there is no such one."""
    if len(text) > _LONGEST:
        return None
    if set(possible) == set(_YES_NO):
        words = normalise(text).split()
        said = [word for word, forms in _YES_NO.items() if not set(forms.split("|")).isdisjoint(words[:2])]
        return (
            said[0]
            if len(said) == 1 and re.fullmatch(_YES_NO[said[0]], words[0]) and "or" not in words[:2]
            else None
        )
    words, forms = _plain(text), {answer: _forms(answer) for answer in possible}
    if exact := [a for a in possible if _plain(a) == words] or [a for a in possible if words in forms[a]]:
        return exact[0] if len(exact) == 1 else None
    # "The desk is closer than the bed" states the first, if that is the comparison which was asked.
    if (
        compared := re.fullmatch(r"(.+) is (\w+) .*\bthan .+|(.+) is (\w+) than .+", words)
    ) and not _DOUBT.search(words):
        subject, how = compared[1] or compared[3], compared[2] or compared[4]
        return (
            answer_in(subject, possible, "")
            if _WAYS.get(how, how) in map(lambda w: _WAYS.get(w, w), normalise(question).split())
            else None
        )
    named = [answer for answer in possible if re.search(rf"\b{re.escape(_plain(answer))}\b", words)]
    numbers = re.findall(r"\d+", words) if possible[0].isdigit() else named
    is_plain = len(named) == len(set(numbers)) == 1 and not _DOUBT.search(words)
    return named[0] if is_plain else None


_WAYS = {"nearer": "closer", "further": "farther"}
