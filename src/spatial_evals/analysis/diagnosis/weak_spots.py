"""Where a model fails more than elsewhere, and the replies that hold no answer to look at."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from spatial_evals.analysis.diagnosis.cases import Cases
from spatial_evals.analysis.diagnosis.evidence import FEWEST, Claim, chosen, of
from spatial_evals.analysis.diagnosis.questions import DIRECTIONS
from spatial_evals.analysis.diagnosis.records import OTHER, Finding
from spatial_evals.analysis.diagnosis.targets import Facts, phrase, ranges_of
from spatial_evals.errors import in_words

_LAPSES = {
    "missing": "have no prediction",
    "failed": "got no reply from the model",
    "truncated": "have a reply that was cut off",
    "unparsed": "have a reply with no answer that could be read",
    "sentence": "are answered with a sentence, which earns next to nothing on this metric",
}
_ANSWERS = ("unparsed", "sentence")  # the model's own doing: a few of them are wrong answers like any other
_FEWEST_OTHERS = 3
_DOUBT = 0.25  # of a failure, granted to the other items, so that they never predict a sure success
_NOTABLE = 0.05  # the share of items from which missing answers are a finding, and not a note


def weak_spots(cases: Cases) -> Iterator[Claim]:
    """Each part against the rest of its kind. Parts by the target go against items of the same stratum."""
    pooled, everywhere = replace(cases, stratum=cases.block), np.ones(len(cases.ids), bool)
    # Guessing may pay on one skill and not on another, so a skill must be below the others' sure knowledge.
    wary = replace(pooled, chance=0 * cases.chance, slack=np.maximum(cases.slack, cases.chance.max(axis=1)))
    for skill in np.unique(cases.skill[cases.skill != OTHER]):
        yield from _weak(wary, "skill", phrase("skill", skill), cases.skill == skill, everywhere)
    is_count, is_direction = cases.kind == "number", cases.kind == "direction"
    for number in np.unique(cases.reference[is_count]):
        place = f"the count is {'zero' if number == '0' else number}"
        yield from _weak(pooled, "count", place, cases.reference == number, is_count)
    sides = np.unique(cases.reference[is_direction]).tolist()
    # Each direction, and each with the diagonals beside it.
    halves = [tuple(side for side in sides if name in side) for name in DIRECTIONS[::2]]
    for some in dict.fromkeys([*zip(sides), *halves]):
        if some:
            behind = " (behind the viewer)" * all("back" in side for side in some)
            place = f"the direction is {in_words(some, 'or')}{behind}"
            yield from _weak(pooled, "direction", place, np.isin(cases.reference, some), is_direction)
    for axis, ranges in ranges_of(cases.facts).items():
        values = cases.facts[:, Facts._fields.index(axis.replace("-", "_"))]
        parts = {phrase(axis, name): inside for name, inside in ranges.items()}
        if axis == "angle":
            parts["the target is in the half of the room behind the viewer"] = np.abs(values) > 90
        if axis == "look-alikes":
            parts["the target has look-alikes"] = values > 0
        for place, inside in parts.items():
            yield from _weak(cases, axis, place, inside, np.isfinite(values))
    says, is_back = cases.says_behind, np.isin(cases.reference, DIRECTIONS[3:6])
    yield from _weak(cases, "angle", 'the question says "behind"', says, everywhere)
    if says.any() and is_back.any():
        place = 'the question or its answer says "behind"'
        yield from _weak(cases, "angle", place, says | is_back, everywhere)


def _weak(cases: Cases, family: str, place: str, inside: np.ndarray, among: np.ndarray) -> Iterator[Claim]:
    """The claim that the score inside is below what the other items predict, however the model guesses."""
    inside, outside, stratum = inside & among, among & ~inside, cases.stratum

    def total(values: np.ndarray | float, rows: np.ndarray = outside) -> np.ndarray:
        return np.bincount(stratum, rows * values)[stratum]

    others, earned = total(1.0), total(cases.score)
    tested = inside & (others >= _FEWEST_OTHERS)
    if tested.sum() < FEWEST:
        return
    predicted = []
    for chance in cases.chance.T:
        luck = total(np.maximum(chance, cases.slack))
        knowledge, own_luck = (earned - luck) / (others - luck + _DOUBT), chance * (cases.slack == 0)
        predicted.append(own_luck + (1 - own_luck) * knowledge)
    least = min(predicted, key=lambda values: values[tested].sum())
    widening = 1 + (total(1.0, inside)[tested] / others[tested]).mean()
    p_value = cases.p_below(tested, cases.score, least, widening)
    own, elsewhere = cases.score[inside], (earned[tested] / others[tested]).mean()
    is_graded = ((own > 0) & (own < 1)).any()
    scores = (
        f"scores {own.mean():.0%} on {len(own):,} items" if is_graded else f"gets {of(own, len(own))} right"
    )
    rivals = (
        f"other {family}s" if family in ("skill", "count", "direction") else "similar questions elsewhere"
    )
    sentence = f"Where {place}, it {scores}, against {elsewhere:.0%} on {rivals}."
    gap = elsewhere - cases.score[tested].mean()
    yield Claim(family, place, p_value, inside, inside & (cases.score < 1), gap, sentence, is_cause=False)


def lapses(cases: Cases) -> Iterator[tuple[float, Finding, np.ndarray]]:
    """Each cause: its weight (0 if rare), the finding, and the rows that the other findings leave out."""
    answered = cases.score[cases.lapse == ""]
    for cause, words in _LAPSES.items():
        inside, weight = cases.lapse == cause, 0.0
        sentence = f"{of(inside, len(inside))} items {words}."
        if inside.mean() >= _NOTABLE:
            weight = 2 * inside.sum() * max(answered.mean() if len(answered) else 1.0, inside.mean()) ** 2
            alone = replace(cases, score=1.0 - inside, chance=0 * cases.chance, slack=0 * cases.slack)
            for spot in chosen(alone, weak_spots)[0][:1]:
                if 2 * spot.failed.sum() > inside.sum():
                    sentence = (
                        f"Where {spot.name}, {of(spot.failed, spot.covered)} items {words}, "
                        f"against {of(inside & ~spot.covered, ~spot.covered)} elsewhere."
                    )
        left_out = inside & (weight > 0 or cause not in _ANSWERS)
        if left_out.any() and not inside.all():
            sentence += " The other findings leave them out."
        if inside.any():
            yield weight, Finding(cause, sentence, cases.ids_of(inside)), left_out
