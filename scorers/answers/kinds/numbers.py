"""Answers that are one number: a count, a length or an area, in digits or English words."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator

from spatial_evals.scorers.answers import cues
from spatial_evals.scorers.answers.markup import tidied
from spatial_evals.scorers.answers.reading import read
from spatial_evals.scorers.answers.statements import IDENTIFIED, SLOT, Claim, Clause, Stated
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
    "cms?|centimet(?:er|re)s?|厘米": 0.01,
    "mms?|millimet(?:er|re)s?|毫米": 0.001,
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
    r"(?:(?<![A-Za-z\d_.#^])(?<!\d:)(?P<digits>-?(?:\d{1,3}(?:,\d{3}){1,4}(?!\d)|\d{1,15})"
    r"(?:\.\d{1,20}|,\d\d?)?(?:e[-+]?\d\d?)?|\.\d{1,20})(?!\d|\.\d)"
    rf"|\b(?P<words>{_WORD}(?:(?:[ -]|(?<=hundred) and ){_WORD}){{0,6}}))(?:[ -]?{_UNIT})?"
)
_RUN = cues.cue(rf"\b(?!\w+ty|hundred|thousand){_WORD}[ -](?!hundred|thousand){_WORD}")
_VAGUE = "another|a third|a fourth|several|a few|a pair|a couple|dozens?|half|twice|double|plus an?"
_NONE = r"\b(?:no|none of the|(?:do not|don't) see any)(?= (?P<lacking>\w+(?: \w+)?))"
_MENTION = re.compile(rf"{_NUMBER}|(?<!one )(?<!after )\b(?P<vague>{_VAGUE})\b(?! [\d(])|{_NONE}", re.I)
_BARE = cues.cue(
    rf"\[?(?:(?:about|approximately|approx\.?|around|roughly|[~≈]|大?约) ?)?{_NUMBER}"
    rf"(?P<things>(?: (?!(?:{cues.GRAMMAR}|point|{_VAGUE}|{_WORD})\b)[a-z]+){{0,2}})"
    r"[个把张]?\]?"
)
_HOW_MANY = cues.cue(rf"how many (?!square|(?:{'|'.join(_METRES)})\b)([^?]+)")
_ASKED_UNIT = re.compile(rf"\bin {_UNIT}", re.I)
_LABEL = re.compile(r"\b(?:frames?|images?|steps?|views?|objects?|the|this|each|(?<!of )which|no) $", re.I)
_NO_AMOUNT = re.compile(r"(?:st|nd|rd|th|d)\b|[%°]|:\d| (?:degrees|o'clock|frames|seconds)", re.I)
_PRONOUN = re.compile(rf" (?:{cues.PREPOSITIONS}|{VERBS}|next|another|that)\b", re.I)
_RESTATED = cues.cue(rf"(?:\d|\b{_WORD})[^().\n]{{0,30}} \([^()]*$")  # 2 m (200 cm), 3 (two red, one blue)
_BOUND = cues.cue(r"(?:\b(?:at least|at most|up to|over|under|than)|\d ?(?:[-–/]|to|point)|[√{^]|sqrt\() ?$")
_GOES_ON = re.compile(r" ?(?:[-–/]|to) ?\d| point | and a half| \d/\d|\+| ?[\\^√π¼-¾]", re.I)
# "one desk lamp and a floor lamp"
_ONE_MORE = re.compile(r"(?: \w+){0,2} (\w{3,20}?)s?\b[^.:(]{0,40} and an? (?:\w+ )?\1\b", re.I)
_TERM = re.compile(r"(?:[^=≈.,:\n]|\.\d){0,120}[=≈] ?\d")
_OTHER_UNIT = cues.cue(r" (?:steps|paces|tiles|times|pixels|\w+[- ](?:lengths|widths)|(?:row|pair)s of)\b")
_TOTAL = cues.cue(r"\b(?:total|altogether|in all|(?:is|are) left|(?:i|my)(?:'\w+| \w+)? (?:estimate|say))\b")
_YARDSTICK = cues.cue(r"\b(?:typical\w*|standard|usual\w*|average|assum\w+|each|per|using|frame|step)\b|^- ")
_FURTHER = cues.cue(rf"(?:another|further|additional) {SLOT}|{SLOT} (?:more|addit)")
_ADDS = cues.cue(rf"\b(?:also|plus|adds?|other \w+ is)\b|{SLOT} other|{_FURTHER.pattern}|^ ?and an? ")
_COUNTED = cues.cue(
    rf"(?: (?!(?:{cues.GRAMMAR})\b)[\w-]+){{0,3}} (?!(?:{cues.GRAMMAR}|ones)\b)(?:\w+s|people)\b"
)
_COUNTS = cues.cue(rf"{SLOT}|\b(?:one|none|neither)\b")
_FINDS = cues.cue(r"\b(?:there(?:'s| is| are| appear)|see|count|identify|has|shows|contains|includes)\b")
_PLACE = cues.cue(rf"\b(?:{cues.PREPOSITIONS})\b(.*)")
_SIDES = {"long": "long|length", "wide": "wid", "tall": "tall|hei", "high": "high|tall|hei", "deep": "de[ep]"}
_AMOUNT = re.compile(_NUMBER, re.I)

Unit = tuple[float, int]  # its length in metres and its power


def read_number(reply: str, question: str = "") -> float | None:
    """The number that a reply gives, converted if the question asks for another unit than it names."""
    return read(reply, Number(asked_unit(question), question))


def read_amount(reply: str, unit: Unit | None) -> tuple[float, Unit | None] | None:
    """As ``amount``, for a reply that may explain itself. A number out of prose is in ``unit``."""
    if bare := amount(reply):
        return bare
    number = read(reply, Number(unit))
    return None if number is None else (number, unit)


def amount(text: str) -> tuple[float, Unit | None] | None:
    """The number and any unit of a text that holds no more."""
    found = _AMOUNT.fullmatch(text.strip().removesuffix(".")) if len(text) < 200 else None
    number = Number(None).value(found) if found else None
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


class Number(Stated[float]):
    is_placed = False

    def __init__(self, asked: Unit | None, question: str = ""):
        self._asked, self._question = asked, question.lower()
        self.asked, self._counts = cues.stems(question), " ".join(_HOW_MANY.findall(self._question)[-1:])
        sides = "" if self._asked and self._asked[1] == 2 else "|distance|length"
        self.keys = f"(?:estimated |total )?(?:value|number|count|total|estimate|size|area{sides})"

    def prepared(self, text: str) -> str:
        return re.sub(r"\b[Aa] single |(?<=[Oo]nly )one ", "1 ", text)

    def bare(self, text: str) -> float | None:
        found = _BARE.fullmatch(tidied(text)) if len(text) < 200 else None
        return self.value(found) if found and not _OTHER_UNIT.search(text) else None

    def sole(self, text: str) -> float | None:
        things = found["things"].lower().split() if (found := _BARE.fullmatch(tidied(text))) else []
        return self.bare(text) if all(word[:4] in self.asked for word in things) else None

    def mentions(self, text: str) -> Iterator[tuple[int, int, float | None]]:
        for found in _MENTION.finditer(text):
            start, end = found.span()
            if self._counts and cues.stems(found["lacking"] or "") & self.asked:
                yield start, end, 0.0
            if found["lacking"] or _TERM.match(text, end):  # a term's result follows
                continue
            before = text[max(start - 12, 0) : start]
            is_pronoun = found[0].lower() == "one" and (_PRONOUN.match(text, end) or before.endswith("that "))
            is_restated = _RESTATED.search(text, max(start - 80, 0), start)
            is_side = (unit := _unit(found)) and (unit[1] != self._asked[1] if self._asked else self._counts)
            if is_restated or is_side or is_pronoun or _LABEL.search(before) or _NO_AMOUNT.match(text, end):
                continue
            goes_on = any(cue.match(text, end) for cue in (_GOES_ON, _ONE_MORE, _OTHER_UNIT))
            is_vague = found["vague"] or _BOUND.search(before) or goes_on
            yield start, end, None if is_vague else self.value(found)

    def claim(self, before: str, after: str) -> Claim:
        if self._is_of_others(after):
            return Claim.PLAIN
        said = cues.stems(before + after)
        if _TOTAL.search(f"{before} {after[:40]}"):  # "5 boats in all" need not be the docked boats
            return Claim.ASKED if said & self.asked and cues.stems(self._counts) - said else Claim.CHOSEN
        side, wanted = _SIDES.get(after[1:5]), "long" if "longest" in self._question else self._question
        is_subject = after.startswith(" is ") and not cues.stems(after) & self.asked
        if _YARDSTICK.search(before) or is_subject or (side and not re.search(side, wanted or side)):
            return Claim.NAMED
        # "2 chairs by the door" and "two of them are red" may be some of the chairs.
        place = _PLACE.search(after) or _PLACE.match(before)
        is_all = not (place and cues.stems(place[1]) - self.asked) and not after.startswith(" of ")
        is_whole = _FINDS.search(before) or IDENTIFIED.search(before) or self.echoes(before + after)
        return Claim.ASKED if is_all and (is_whole or (said and said == self.asked)) else Claim.PLAIN

    def _is_of_others(self, after: str) -> bool:
        """Whether a count is of things that the question does not name, as in "12 legs in all"."""
        counted = self._counts and _COUNTED.match(after)
        return bool(
            counted and not any(stem in counted[0].lower() for stem in {*self.asked, self._counts[:4]})
        )

    def is_rival(self, other: Clause, own: Clause) -> bool:
        """Sums come before their result, and "one is red" after "there are 4" only says more of them."""
        if self._is_of_others(own.text.split(SLOT)[-1]) and self.asked & cues.stems(other.text):
            return bool(other.value != own.value)
        is_step = own.concludes and other.sentence < own.sentence + (not other.concludes)
        is_whole = _FINDS.search(own.text) or (self._counts and self.echoes(own.text))
        is_part = is_whole and not _FINDS.search(other.text) and other.claim < Claim.ASKED
        return (other.value != own.value or own.claim == Claim.PLAIN) and not is_part and not is_step

    def goes_on(self, own: Clause, rest: str) -> bool:
        """To count more, or to count what was asked for."""
        counted = " ".join(filter(_COUNTS.search, cues.sentences(rest)))
        which = re.findall(r"\w+(?:ed|ing)\b", self._counts) if counted else []  # "are docked", in any words
        is_nearer = cues.stems(" ".join([counted, *which])) & self.asked - cues.stems(own.text)
        is_some = re.match(rf",? (?:and|plus) (?:\w+ )?{SLOT}", rest) or _ADDS.search(own.text)
        is_added = (_ADDS if own.claim == Claim.PLAIN else _FURTHER).search(rest)
        return bool(is_some or is_added or (is_nearer and not own.concludes))

    def value(self, found: re.Match[str]) -> float | None:
        digits = re.sub(r",(?=\d{3})", "", found["digits"] or "")
        if _RUN.search(found[0]) or ("," in digits and self._counts and not found["unit"]):
            return None  # "one two three" and a count of "1,2" are lists
        number = float(digits.replace(",", ".")) if digits else first_number(found["words"]) or 0.0
        number = converted(number, _unit(found), self._asked)
        return number if math.isfinite(number) else None
