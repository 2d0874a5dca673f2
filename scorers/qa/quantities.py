"""Numeric answers that are right within a tolerance."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from spatial_evals.records import Item, Prediction
from spatial_evals.scorers.answers.kinds.numbers import Unit, amount, asked_unit, converted, read_amount
from spatial_evals.scorers.metric import Reason, Scorer, Statistics

FORMS = "a number such as 0.1, a length such as 5 cm, or a share of the answer such as 5%"

_SLACK = 1e-9  # in floating point, 1.6 is over 0.1 from 1.5
_DEGREES = re.compile(r"(?<=\d) ?(?:°|deg(?:rees?)?\b)", re.I)
_CYRILLIC = re.compile(r"(?<=\d) ?(мм|см|км|м)(?![а-я])")
_LATIN = {"мм": "mm", "см": "cm", "км": "km", "м": "m"}
# The reader would take these for the name of what is counted, and so 1.5 km for 1.5 m.
_OTHER_UNIT = re.compile(r"\d ?(?:[kd]m|(?:kilo|deci)met(?:er|re)s?|miles?|k?g|lbs?|lit(?:er|re)s?)\b", re.I)

_ASKS = re.compile(r"\bhow many |[(\[]", re.I)  # before a unit, these say what "in" does


def _plain(text: str, degrees: bool = True) -> str:
    text = re.sub(r"(?<![\d.,])0,(?=\d)", "0.", text.replace("−", "-"))  # 0,125 has no thousands
    text = _CYRILLIC.sub(lambda found: f" {_LATIN[found[1]]}", text)
    return _DEGREES.sub("" if degrees else "°", text)


def quantity(text: str) -> tuple[float, Unit | None] | None:
    """A text that is a number and perhaps its unit, and no more."""
    return amount(_plain(text))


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
        return cls(*found, is_relative)

    def __str__(self) -> str:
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
        asked = asked_unit(item.question.text) or asked_unit(_ASKS.sub(" in ", item.question.text))
        named = [unit for unit in (asked, *(own for _, own in truths)) if unit]
        if len({power for _, power in named}) > 1:
            named = [own for _, own in truths if own]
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
        reply = _plain(reply, degrees=self.unit is None)  # an angle is no length
        found = read_amount(reply, self.unit) if in_prose else amount(reply)
        if found is None or _OTHER_UNIT.search(reply):
            return None
        number, unit = found
        if unit and self.unit and unit[1] != self.unit[1]:  # an area for a length
            return None
        return repr(converted(number, unit, self.unit)).removesuffix(".0")

    def hit(self, answer: str) -> int | None:
        """Which reference the answer is near enough to, if any."""
        found = amount(answer)
        near = (
            at
            for at, (truth, margin) in enumerate(self.ranges)
            if found and abs(found[0] - truth) <= margin + _SLACK * abs(truth)
        )
        return next(near, None)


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
