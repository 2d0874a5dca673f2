"""The answer normalisers of LEO and its descendants, quirks included. Cost is linear in the text."""

from __future__ import annotations

import re

from spatial_evals.scorers.answers import words as english
from spatial_evals.scorers.memo import memoised

NUMBER_WORDS = [word for word, value in english.NUMBER_WORDS.items() if value <= 20]  # each at its value
_REPLACEMENTS = {
    "letf": "left",
    "let": "left",
    "tehre": "there",
    "rigth": "right",
    "rght": "right",
    "behine": "behind",
    "tv": "TV",
    "chai": "chair",
    "wasing": "washing",
    "waslked": "walked",
    "oclock": "o'clock",
    "none": "zero",
    "23": "twenty-three",
} | {str(number): word for number, word in enumerate(NUMBER_WORDS)}

_SPACES = re.compile(" {2,}")
_DELETED = re.compile(r"[^a-z0-9,'\-:\s]+")
_WORD = re.compile("[a-z0-9]+")
_SPACED_OCLOCK = re.compile(r"\bo' +clock\b")
_NUMBERED = re.compile(r"\b([a-z]+)[0-9]\b")
_ARTICLES = {article: re.compile(rf"\b{article}([a-zA-Z]+)") for article in ("a ", "an ", "the ")}
_BACKWARDS = re.compile(r"\bbackwards\b")
_PLAIN = re.compile("[a-z]+(?: [a-z]+)*")
_CHANGING_WORDS = frozenset({*_REPLACEMENTS, "a", "an", "the", "backwards"})


def is_normal(text: str) -> bool:
    """A quick test that passes most short answers, and nothing that a normaliser would change."""
    return bool(_PLAIN.fullmatch(text)) and _CHANGING_WORDS.isdisjoint(text.split())


@memoised
def normalise_leo(text: str) -> str:
    """Lower case, no punctuation or articles, small numbers as words. Deletions leave their spaces."""
    text = text.lower()
    if is_normal(text):
        return text
    text = text[:-1].rstrip(" ") + "\n" if text.endswith("\n") else text.rstrip(" ")
    text = _DELETED.sub("", _SPACES.sub(" ", text.lstrip(" ")))
    words = set(_WORD.findall(text))  # most texts need few of the steps, and this tells which
    if not words.isdisjoint(_REPLACEMENTS):
        text = _WORD.sub(lambda word: _REPLACEMENTS.get(word[0], word[0]), text)
    if "o" in words:
        text = _SPACED_OCLOCK.sub("o'clock", text)
    if not "".join(words).isalpha():
        text = _NUMBERED.sub(_first_group, text)
    for article, pattern in _ARTICLES.items():
        if article in text:
            text = pattern.sub(_first_group, text)
    return _BACKWARDS.sub("backward", text) if "backwards" in text else text


def _first_group(match: re.Match[str]) -> str:
    return match[1]  # faster than a template, which is parsed on every call


def normalise_scanreqa(text: str) -> str:
    """LEO's, after cutting full stops from both ends."""
    return normalise_leo(text.strip("."))


def normalise_chatscene(text: str) -> str:
    """LEO's, after cutting one final full stop."""
    return normalise_leo(text.removesuffix(".") if len(text) > 1 else text)
