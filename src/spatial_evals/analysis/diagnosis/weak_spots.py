"""Where a model fails more than elsewhere, and the replies that hold no answer to look at."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from spatial_evals.analysis.diagnosis.answers import counted
from spatial_evals.analysis.diagnosis.cases import Cases
from spatial_evals.analysis.diagnosis.evidence import FEWEST, Look, chosen, of
from spatial_evals.analysis.diagnosis.records import Finding
from spatial_evals.analysis.diagnosis.targets import Facts, phrase, ranges_of

_LAPSES = {
    "missing": "have no prediction",
    "failed": "got no reply from the model",
    "truncated": "have a reply that was cut off",
    "unparsed": "have a reply with no answer that could be read",
    "sentence": "are answered with a sentence that scores nothing, where a few words are wanted",
}
_NOTABLE = 0.05  # the share of items from which a lapse is a finding, and not a note


def weak_spots(cases: Cases) -> Iterator[Look]:
    everywhere, one_stratum = np.ones(len(cases.ids), bool), np.zeros(len(cases.ids), int)
    for skill in np.unique(cases.skill):
        place = f"Where the skill is {skill}"
        yield from _weak(
            "skill", place, cases, cases.skill == skill, everywhere, one_stratum, "on other skills"
        )
    for number in np.unique(cases.numbers[counted(cases), 0]):
        place = f"When the count is {f'{number:.0f}' if number else 'zero'}"
        inside = counted(cases) & (cases.numbers[:, 0] == number)
        yield from _weak("count", place, cases, inside, counted(cases), one_stratum, "on other counts")
    is_direction = cases.kind == "direction"
    for side in np.unique(cases.reference[is_direction]):
        place = f"When the direction is {side}{' (behind the viewer)' * (side == 'back')}"
        inside = is_direction & (cases.reference == side)
        yield from _weak("direction", place, cases, inside, is_direction, one_stratum, "on other directions")
    for (axis, parts), values in _axes(cases):
        for place, inside in parts.items():
            rivals = "on like questions elsewhere"
            yield from _weak(
                axis, f"Where {place}", cases, inside, np.isfinite(values), cases.stratum, rivals
            )


def _axes(cases: Cases) -> Iterator[tuple[tuple[str, dict[str, np.ndarray]], np.ndarray]]:
    """Each range and, as a fault seldom keeps to one, the ranges from either end up to it."""
    for axis, ranges in ranges_of(cases.facts).items():
        values = cases.facts[:, Facts._fields.index(axis.replace("-", "_"))]
        parts = {phrase(axis, name): inside for name, inside in ranges.items()}
        if axis == "angle":
            parts["the target is anywhere in the half of the room behind the viewer"] = np.abs(values) > 90
        if axis == "look-alikes":
            parts["the target has look-alikes"] = values > 0
        yield (axis, parts), values


def _weak(
    family: str,
    place: str,
    cases: Cases,
    inside: np.ndarray,
    among: np.ndarray,
    stratum: np.ndarray,
    rivals: str,
) -> Iterator[Look]:
    """The score inside is below that of the others in its strata, even with all their lucky guesses taken off."""
    outside, size = among & ~inside, int(stratum.max()) + 1
    n_in, n_out, earned, luck = (
        np.bincount(stratum, weights, size)
        for weights in (inside, outside, outside * cases.score, outside * cases.chance)
    )
    is_usable = n_out - luck >= 2
    tested = inside & is_usable[stratum]
    if tested.sum() < FEWEST:
        return
    known = ((earned - luck) / (n_out - luck + 1))[stratum]
    widening = 1 + (n_in[is_usable] ** 2 / n_out[is_usable]).sum() / tested.sum()
    p_value = cases.p_below(tested, cases.score, known, widening)
    own, others = cases.score[inside], (earned / np.maximum(n_out, 1))[stratum][tested].mean()
    is_graded = ((own > 0) & (own < 1)).any()
    scores = (
        f"scores {own.mean():.0%} on {len(own):,} items" if is_graded else f"gets {of(own, len(own))} right"
    )
    sentence = f"{place}, it {scores}, against {others:.0%} {rivals}."
    gap = others - cases.score[tested].mean()
    yield Look(family, place, p_value, inside, inside & (cases.score < 1), gap, sentence, is_cause=False)


def lapses(cases: Cases) -> Iterator[tuple[float, Finding]]:
    """Each cause with its weight, which is 0 for a rare one, and with the place where it gathers."""
    answered = cases.score[cases.lapse == ""]
    for cause, words in _LAPSES.items():
        if (inside := cases.lapse == cause).any():
            sentence = f"{of(inside, len(inside))} items {words}."
            if found := chosen(replace(cases, score=1.0 - inside, chance=0 * cases.chance), weak_spots)[0]:
                place = found[0][1]
                sentence += (
                    f" Of these, {len(place.ids):,} are {place.sentence.partition(', it ')[0].lower()}."
                )
            gap = max(answered.mean() if len(answered) else 1.0, inside.mean())
            yield (
                2 * inside.sum() * gap**2 * (inside.mean() >= _NOTABLE),
                Finding(cause, sentence, cases.ids_of(inside)),
            )
