"""Answers that are one number: a count, a length or an area, in digits or English words."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator

from spatial_evals.scorers.answers import cues
from spatial_evals.scorers.answers.conclusions import Mentioned
from spatial_evals.scorers.answers.markup import tidied
from spatial_evals.scorers.answers.reading import read
from spatial_evals.scorers.answers.words import NUMBER_WORDS, VERBS

_TOKEN = re.compile(r"(-?\d+(?:\.\d+)?)|[a-z]+")


def first_number(reply: str) -> float | None:
    """lmms-eval's rule for VSI-Bench: the first digits or run of number words, anywhere in the reply."""
    closed, running, started = 0.0, 0.0, False
    for token in _TOKEN.finditer(reply.lower()):
        word = token[0]
        if word in NUMBER_WORDS:
            running += NUMBER_WORDS[word]
        elif word == "hundred":
            running = (running or 1.0) * 100
        elif word == "thousand":
            closed, running = closed + (running or 1) * 1000, 0.0
        elif started and word != "and":
            break
        elif token[1]:
            return float(word)
        else:
            continue
        started = True
    return closed + running if started else None


_METRES = {
    "m|met(?:er|re)s?|米": 1.0,
    "cm|centimet(?:er|re)s?|厘米": 0.01,
    "mm|millimet(?:er|re)s?|毫米": 0.001,
    "ft|feet|foot": 0.3048,
    r"inch(?:es)?|in(?=\.|$)": 0.0254,
    "yards?|yd": 0.9144,
}
_UNIT = (
    rf"(?P<square>square |sq\.? ?|平方)?(?P<unit>{'|'.join(_METRES)})"
    r"(?P<squared>²|\^?\{?2\}?(?!\d))?(?![a-z])"
)
_WORD = rf"(?:{'|'.join(NUMBER_WORDS)}|hundred|thousand)\b"
_NUMBER = (
    r"(?:(?<![A-Za-z\d_.#^])(?P<digits>-?(?:\d{1,3}(?:,\d{3}){1,4}(?!\d)|\d{1,15})(?:\.\d{1,20}|,\d\d?)?"
    r"(?:e[-+]?\d\d?)?|\.\d{1,20})(?!\d|\.\d)"
    rf"|\b(?P<words>{_WORD}(?:(?:[ -]|(?<=hundred) and ){_WORD}){{0,6}}))(?:[ -]?{_UNIT})?"
)
_VAGUE = "another|several|a few|a pair|a couple|dozens?|half|twice|double|plus an?"
_MENTION = re.compile(rf"{_NUMBER}|\b(?P<vague>{_VAGUE})\b(?! [\d(])", re.I)
_BARE = re.compile(
    rf"\[?(?:(?:about|approximately|approx\.?|around|roughly|[~≈]|大?约) ?)?{_NUMBER}"
    rf"(?: (?!(?:{VERBS}|{cues.CONNECTIVES}|{cues.PREPOSITIONS}|point|{_VAGUE}|{_WORD})\b)[a-z]+){{0,2}}"
    r"[个把张]?\]?",
    re.I,
)
_ASKED_UNIT = re.compile(rf"\bin {_UNIT}", re.I)
_LABEL = re.compile(r"\b(?:frames?|images?|steps?|views?|objects?|the|this|that|each|which|no) $", re.I)
_NO_AMOUNT = re.compile(r"(?:st|nd|rd|th|d)\b|[%°]| (?:degrees|o'clock|frames|seconds)", re.I)
_PRONOUN = re.compile(rf" (?:{cues.PREPOSITIONS}|{VERBS}|next|another|that)\b", re.I)
_RESTATED = re.compile(r"\d ?[a-z²]{1,12} \((?:about |approximately |roughly |[~≈] ?)?$")  # 2 m (200 cm)
_BOUND = re.compile(
    r"(?:\b(?:at least|at most|up to|over|under)|\d ?(?:[-–/]|to|point)|[√{^]|sqrt\() ?$", re.I
)
_GOES_ON = re.compile(r" ?(?:[-–/]|to) ?\d| point | and a half| \d/\d|\+| ?[\\^√π¼-¾]", re.I)
# "one desk lamp and a floor lamp"
_ONE_MORE = re.compile(r"(?: \w+){0,2} (\w{3,20}?)s?\b[^.:(]{0,40} and an? (?:\w+ )?\1\b", re.I)
_OTHER_UNIT = re.compile(r" (?:steps|paces|tiles|times|pixels|[a-z]+[- ](?:lengths|widths))\b", re.I)
_AMOUNT = re.compile(_NUMBER, re.I)

Unit = tuple[float, int]  # its length in metres and its power


def read_number(reply: str, question: str = "") -> float | None:
    """The number that a reply gives, converted if the question asks for another unit than it names."""
    return read(reply, _Number(asked_unit(question)))


def read_amount(reply: str, unit: Unit | None) -> tuple[float, Unit | None] | None:
    """As ``amount``, for a reply that may explain itself. A number out of prose is in ``unit``."""
    if bare := amount(reply):
        return bare
    number = read(reply, _Number(unit))
    return None if number is None else (number, unit)


def amount(text: str) -> tuple[float, Unit | None] | None:
    """The number and any unit of a text that holds no more."""
    found = _AMOUNT.fullmatch(text.strip().removesuffix(".")) if len(text) < 200 else None
    number = _Number(None).value(found) if found else None
    return None if number is None else (number, _unit(found))


def asked_unit(question: str) -> Unit | None:
    return _unit(_ASKED_UNIT.search(question))


def converted(number: float, unit: Unit | None, wanted: Unit | None) -> float:
    """The number as it is, unless both units are known and measure the same thing."""
    if unit and wanted and unit != wanted and unit[1] == wanted[1]:
        return float(f"{number * (unit[0] / wanted[0]) ** unit[1]:.12g}")
    return number


def _unit(found: re.Match[str] | None) -> Unit | None:
    if not found or not found["unit"]:
        return None
    size = next(size for names, size in _METRES.items() if re.fullmatch(names, found["unit"], re.I))
    return size, 2 if found["square"] or found["squared"] else 1


class _Number(Mentioned[float]):
    is_placed = False

    def __init__(self, asked: Unit | None):
        self._asked = asked
        sides = "" if self._asked and self._asked[1] == 2 else "|distance|length"
        self.keys = f"(?:estimated |total )?(?:value|number|count|total|estimate|size|area{sides})"

    def bare(self, text: str) -> float | None:
        found = _BARE.fullmatch(tidied(text)) if len(text) < 200 else None
        return self.value(found) if found and not _OTHER_UNIT.search(text) else None

    def explains(self, answer: str, gap: str, rest: str, marked: bool) -> bool:
        is_range = gap.strip() in ("-", "–", "—") and self.bare(rest) is not None
        return not is_range and super().explains(answer, gap, rest, marked)

    def mentions(self, text: str) -> Iterator[tuple[int, int, float | None]]:
        for found in _MENTION.finditer(text):
            start, end = found.span()
            before = text[max(start - 12, 0) : start]
            is_pronoun = found[0].lower() == "one" and _PRONOUN.match(text, end)
            is_restated = _RESTATED.search(text, max(start - 40, 0), start)
            if is_restated or _LABEL.search(before) or _NO_AMOUNT.match(text, end) or is_pronoun:
                continue
            unit = _unit(found)
            if unit and self._asked and unit[1] != self._asked[1]:  # a side, where the area is asked
                continue
            goes_on = any(cue.match(text, end) for cue in (_GOES_ON, _ONE_MORE, _OTHER_UNIT))
            is_vague = found["vague"] or _BOUND.search(before) or goes_on
            yield start, end, None if is_vague else self.value(found)

    def value(self, found: re.Match[str]) -> float | None:
        if digits := found["digits"]:
            number = float(re.sub(r",(?=\d{3})", "", digits).replace(",", "."))
        else:
            number = first_number(found["words"]) or 0.0
        number = converted(number, _unit(found), self._asked)
        return number if math.isfinite(number) else None
