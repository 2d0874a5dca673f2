"""Numeric answers that are right within a tolerance."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from spatial_evals.records import Item, Prediction
from spatial_evals.scorers.answers.kinds.numbers import Unit, amount, asked_unit, converted, read_amount
from spatial_evals.scorers.metric import Reason, Scorer, Statistics

FORMS = "a number such as 0.1, a length such as 5 cm, or a share of the answer such as 5%"

_SLACK = 1e-9  # in floating point, 1.6 is over 0.1 from 1.5
_CYRILLIC = re.compile(r"(?<=\d) ?(мм|см|км|м)(?![а-я])")
_LATIN = {"мм": "mm", "см": "cm", "км": "km", "м": "m"}
_MINUS = re.compile(r"−|(?<![\w°%])(?<![\d°%] )(?:–|minus |negative )(?=\.?\d)", re.I)
# Units that are not converted. The reader would take them for what is counted, and so 1.5 km for 1.5 m.
_FIXED = (
    *("°|deg(?:rees?)?", "rad(?:ians?)?", "%|per ?cent", "km|kilomet(?:er|re)s?", "dm|decimet(?:er|re)s?"),
    *("miles?", "kg|kilo(?:gram)?s?", "g|grams?", "lbs?|pounds?", "l|lit(?:er|re)s?", "s|secs?|seconds"),
    *(r"m\^?[3³]|cubic met(?:er|re)s?", r"cm\^?[3³]|cubic centimet(?:er|re)s?", r"ft\^?[3³]|cubic f[eo]+t"),
)
_ANY_FIXED = rf"(?:{'|'.join(f'({names})' for names in _FIXED)})(?![a-z])"
_GIVEN_IN = re.compile(rf"(?<=\d) ?{_ANY_FIXED}", re.I)
_ASKED_IN = re.compile(rf"\bin (?![gls]\b){_ANY_FIXED}", re.I)  # not "chair(s)" or "in L-shaped rooms"
_DEGREES: Unit = (1.0, -1)
_ASKS = re.compile(r"\b(?:how many|use|using|units?:?) |[(\[]|多少", re.I)  # before a unit, as "in" is


def _fixed(found: re.Match[str] | None) -> Unit | None:
    """Each has a power of its own, which no length has."""
    return (1.0, -found.lastindex) if found and found.lastindex else None


def _plain(text: str) -> str:
    text = re.sub(r"(?<![\d.,])0,(?=\d)", "0.", _MINUS.sub("-", text))  # 0,125 has no thousands
    return _CYRILLIC.sub(lambda found: f" {_LATIN[found[1]]}", text)


def quantity(text: str) -> tuple[float, Unit | None] | None:
    """A text that is a number and perhaps its unit, and no more."""
    text = _plain(text)
    found = amount(_GIVEN_IN.sub("", text, count=1))
    return found and (found[0], _fixed(_GIVEN_IN.search(text)) or found[1])


def _asked(question: str) -> Unit | None:
    for text in (question, _ASKS.sub(" in ", question)):
        if unit := asked_unit(_ASKED_IN.sub("", text)) or _fixed(_ASKED_IN.search(text)):
            return unit
    return None


@dataclass(frozen=True, slots=True)
class Tolerance:
    size: float
    unit: Unit | None = None
    is_relative: bool = False

    @classmethod
    def read(cls, text: str) -> Tolerance | None:
        bare = text.strip().removeprefix("±").strip()
        found, is_relative = quantity(bare.removesuffix("%")), bare.endswith("%")
        if found is None or found[0] < 0 or (is_relative and found[1]):
            return None
        return cls(*found, is_relative) if found[1] in (None, _DEGREES) or found[1][1] > 0 else None

    def __str__(self) -> str:
        if self.unit == _DEGREES:
            return f"{self.size:.12g}deg"
        if self.unit:
            return f"{converted(self.size, self.unit, (1.0, self.unit[1])):.12g}m{'2' * (self.unit[1] == 2)}"
        return f"{self.size:.12g}{'%' * self.is_relative}"


@dataclass(frozen=True, slots=True)
class Target:
    """An item's right numbers, each with how far off an answer may be, in the unit of a bare number."""

    unit: Unit | None
    ranges: tuple[tuple[float, float], ...]

    @classmethod
    def of(cls, item: Item, tolerance: Tolerance) -> Target | None:
        """None unless every reference is a number, of the kind that the tolerance measures."""
        truths = [found for text in item.references if (found := quantity(text))]
        if not truths or len(truths) < len(item.references):
            return None
        named = [unit for unit in (_asked(item.question.text), *(own for _, own in truths)) if unit]
        if len({power for _, power in named}) > 1:
            named = [own for _, own in truths if own]
        if tolerance.unit == _DEGREES:
            named = named or [_DEGREES]
        if tolerance.unit and (not named or named[0][1] != tolerance.unit[1]):
            return None
        unit = next(iter(named), None)
        ranges = []
        for number, own in truths:
            truth = converted(number, own, unit)
            margin = converted(tolerance.size, tolerance.unit or own, unit)
            ranges.append((truth, abs(truth) * tolerance.size / 100 if tolerance.is_relative else margin))
        return cls(unit, tuple(ranges))

    def read(self, reply: str, in_prose: bool) -> str | None:
        """The reply's one number, converted."""
        # The reader passes over angles, so a number in another unit is written as one.
        reply = _GIVEN_IN.sub(lambda found: "" if self.unit in (None, _fixed(found)) else "°", _plain(reply))
        found = read_amount(reply, self.unit) if in_prose else amount(reply)
        if found is None:
            return None
        number, unit = found
        if unit and self.unit and unit[1] != self.unit[1]:  # an area for a length
            return None
        return repr(converted(number, unit, self.unit)).removesuffix(".0")

    def hit(self, answer: str) -> int | None:
        """Which reference the answer is near enough to, if any."""
        if found := amount(answer):
            for at, (truth, margin) in enumerate(self.ranges):
                off = math.remainder(found[0] - truth, 360) if self.unit == _DEGREES else found[0] - truth
                if abs(off) <= margin + _SLACK * abs(truth):
                    return at
        return None


def target_of(item: Item, usual: Tolerance | None) -> Target | None:
    """An item's ``truth`` is its own tolerance, as text."""
    tolerance = Tolerance.read(item.truth) if item.truth else usual
    return Target.of(item, tolerance) if tolerance else None


class Tolerant(Scorer):
    """Another scorer, to which a number within its tolerance is the reference, and any other no answer."""

    def __init__(self, scorer: Scorer, usual: Tolerance | None, by_question: bool):
        self.scorer, self.usual = scorer, usual
        self._name = "+".join([str(usual)] * bool(usual) + ["by-question"] * by_question) or "none"
        self.metrics, self.count_names = scorer.metrics, scorer.count_names
        self.standalone = scorer.standalone

    def _restated(self, item: Item, prediction: Prediction) -> Prediction:
        if not prediction.ok or not (target := target_of(item, self.usual)):
            return prediction
        if (at := target.hit(prediction.answer)) is None:
            return Prediction(prediction.id, "unparsed", prediction.reply)
        return replace(prediction, answer=item.references[at], ranked=())

    def statistics(self, items: Sequence[Item], predictions: Sequence[Prediction]) -> Sequence[Statistics]:
        return self.scorer.statistics(items, list(map(self._restated, items, predictions)))

    def within(
        self, items: Sequence[Item], predictions: Sequence[Prediction], rows: Sequence[Statistics]
    ) -> Sequence[Statistics]:
        return self.scorer.within(items, list(map(self._restated, items, predictions)), rows)

    def counts(self, items: Sequence[Item], rows: Sequence[Statistics]) -> dict[str, int]:
        return self.scorer.counts(items, rows)

    def warnings(self, items: Sequence[Item], rows: Sequence[Statistics]) -> list[str]:
        return self.scorer.warnings(items, rows)

    def explain(self, item: Item, prediction: Prediction, statistics: Statistics) -> Iterable[Reason]:
        if not (target := target_of(item, self.usual)):
            return self.scorer.explain(item, prediction, statistics)
        ranges = " or ".join(f"{truth - off:g} to {truth + off:g}" for truth, off in target.ranges)
        return [Reason([m.name for m in self.metrics], "tolerance", f"A number from {ranges} is right.")]

    def signature(self) -> dict[str, str]:
        return self.scorer.signature() | {"tolerance": self._name}

    def signature_before(self, predictions: Sequence[Prediction]) -> dict[str, str]:
        return self.scorer.signature_before(predictions) | {"tolerance": "none"}

    def check(self) -> None:
        self.scorer.check()
