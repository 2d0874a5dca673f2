"""An audit's ladder, its first two rungs, and the sentences with which it ends."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Literal

from spatial_evals.analysis.audit.roles import BLIND, INPUTS, PRIOR, RENDERED, SCENE, SWAPPED, input_of
from spatial_evals.analysis.audit.runs import MISSABLE, Gain, Runs
from spatial_evals.scorers.differences import ALPHA, Difference
from spatial_evals.scorers.resampling import Estimate

# A rung of the ladder: a question, its answer and the evidence.

Status = Literal["passed", "failed", "no_evidence", "too_few", "not_tested", "withheld"]
FLOOR, OBJECTS, GEOMETRY, STABILITY = "floor", "objects", "geometry", "stability"
_QUESTIONS = {
    FLOOR: "Does it beat the blind floor?",
    OBJECTS: "Does it use the objects?",
    GEOMETRY: "Does it use their geometry?",
    STABILITY: "Is it stable when the world turns?",
}
_ANSWERS = {
    "passed": "yes",
    "failed": "no",
    "no_evidence": "no evidence",
    "too_few": "too few items",
    "not_tested": "not tested",
    "withheld": "no verdict",
}


@dataclass(frozen=True, slots=True)
class Evidence:
    label: str
    value: float | None
    low: float | None
    high: float | None
    n: int
    p_value: float | None = None
    signed: bool = False

    @classmethod
    def of(cls, label: str, found: Difference | Estimate) -> Evidence:
        test = (found.p_value, True) if isinstance(found, Difference) else (None, False)
        return cls(label, found.value, found.low, found.high, found.n, *test)


@dataclass(frozen=True, slots=True)
class Rung:
    name: str
    status: Status
    sentence: str
    evidence: Sequence[Evidence] = ()

    @property
    def question(self) -> str:
        return _QUESTIONS[self.name]

    @property
    def answer(self) -> str:
        return _ANSWERS[self.status]

    @property
    def verdict(self) -> bool | None:
        """None where the runs cannot tell."""
        return {"passed": True, "failed": False, "no_evidence": False}.get(self.status)


def span(gain: Gain) -> str:
    found = gain.difference
    return "" if found.low is None else f" (95% interval {found.low:+.1f} to {found.high:+.1f})"


def points(gain: Gain, than: str) -> str:
    """As in ``4.0 points higher than without a scene (95% interval +1.0 to +7.0)``."""
    if gain.unchanged:
        return f"the same on all {gain.difference.n:,} items as {than}"
    if not (value := gain.difference.value):
        return f"the same as {than}{span(gain)}"
    return f"{abs(value):.1f} points {'lower' if value < 0 else 'higher'} than {than}{span(gain)}"


# The first two rungs: does the model beat a blind one, and does it gain from the right scene?

_THAN = {BLIND: "without a scene", SWAPPED: "with another scene"}


def floor_rung(runs: Runs, skipped: Mapping[str, str]) -> Rung:
    if PRIOR not in runs.reports:
        return Rung(FLOOR, "not_tested", f"It was not compared with a blind floor. {skipped[PRIOR]}")
    gain = runs.gain(runs.main, PRIOR)
    evidence = [Evidence.of("gain over the floor", gain.difference)]
    if fault := runs.fault(runs.main):
        return Rung(FLOOR, "withheld", f"There is no verdict on the floor. {fault}", evidence)
    status: Status
    if gain.better(ALPHA):
        status, claim = "passed", "It beats the blind floor"
    elif gain.worse(ALPHA):
        status, claim = "failed", "It is below the blind floor, so its score itself shows no skill in 3D"
    else:
        status = "no_evidence" if gain.rules_out(MISSABLE, ALPHA) and gain.bounds[0] <= 0 else "too_few"
        claim = "It does not clearly beat the blind floor"
        if gain.sign * (gain.difference.value or 0) < 0:
            claim = "It is below the blind floor, though that may be chance"
    than = f"that of {runs.reports[PRIOR].model}, which sees no scene"
    return Rung(FLOOR, status, f"{claim}: {runs.metric.name} is {points(gain, than)}.", evidence)


def objects_rung(runs: Runs, uses_geometry: bool) -> tuple[Rung, bool | None]:
    """The rung and ``uses_scene``, which is false without a clear gain even where the items are too few.

    An input shows use of the scene if it beats each of its controls. More inputs, stricter test.
    """
    gains = {role: found for role in runs.reports if role in INPUTS and (found := _gains(runs, role))}
    evidence = [
        Evidence.of(f"{'' if role == runs.main else role + ': '}gain over {control}", gain.difference)
        for role, found in gains.items()
        for control, gain in found.items()
    ]
    status, uses_scene, sentence = _weigh(runs, gains, uses_geometry)
    return Rung(OBJECTS, status, sentence, evidence), uses_scene


def _gains(runs: Runs, role: str) -> dict[str, Gain]:
    """Another room's graph is no control for pictures, nor its pictures for a graph."""
    controls = [BLIND] if BLIND in runs.reports else []
    if swapped := runs.reports.get(SWAPPED):
        shown = input_of(swapped)
        if shown == input_of(runs.reports[role]) or (role == SCENE and shown not in RENDERED):
            controls.append(SWAPPED)
    return {control: runs.gain(role, control) for control in controls}


def _weigh(
    runs: Runs, evidence: Mapping[str, Mapping[str, Gain]], uses_geometry: bool
) -> tuple[Status, bool | None, str]:
    controls = [c for c in _THAN if c in runs.broken or any(c in gains for gains in evidence.values())]
    if fault := runs.fault(runs.main, *evidence, *controls):
        return "withheld", None, f"There is no verdict on use of the scene. {fault}"
    nothing = "so nothing can be said about use of the scene."
    if not evidence:
        return "not_tested", None, f"There is no blind or swapped run, {nothing}"
    alpha = ALPHA / len(evidence)
    for role, gains in evidence.items():
        if all(gain.better(alpha) for gain in gains.values()):
            found = _describe(runs, role, gains)
            return "passed", True, f"On the benchmark's own questions it uses the scene: {found}."
    if any(gain.difference.p_value is None for gains in evidence.values() for gain in gains.values()):
        return "too_few", None, f"Too few scenes define {runs.metric.name}, {nothing}"
    for role, gains in evidence.items():
        # With few scenes, or several inputs, chance too often gives intervals that all exclude zero.
        if all(gain.bounds[0] > 0 for gain in gains.values()):
            claim = "The model may use the scene, but it takes more scenes to rule out chance"
            return "too_few", None, f"{claim}: {_describe(runs, role, gains)}."
    role, gains = next(iter(evidence.items()))
    unclear = {control: gain for control, gain in gains.items() if not gain.better(alpha)}
    found = _describe(runs, role, unclear)
    sentence = f"On the benchmark's own questions it shows no clear use of the scene: {found}."
    if not any(gain.rules_out(MISSABLE, alpha) for gain in unclear.values()):
        verdict = None if uses_geometry else False
        return "too_few", verdict, f"{sentence} There are too few items or scenes to tell."
    return "no_evidence", False, sentence


def _describe(runs: Runs, role: str, gains: Mapping[str, Gain]) -> str:
    parts = " and ".join(points(gain, _THAN[control]) for control, gain in gains.items())
    given = "the right scene" if role == SCENE else f"{role} pictures"
    return f"with {given}, {runs.metric.name} is {parts}"


# The closing sentences.

_REACHED = {
    None: "no rung of the ladder, of which the first is to beat the blind floor.",
    FLOOR: "rung 1 of 4: it beats the blind floor.",
    OBJECTS: "rung 2 of 4: it uses the objects, which a list of labels would also give.",
    GEOMETRY: "rung 3 of 4: it uses the objects' geometry.",
    STABILITY: "rung 4 of 4: it uses the objects' geometry, whichever way the world is turned.",
}


def reached(ladder: Sequence[Rung]) -> str | None:
    """The highest rung that is passed with all below it."""
    passed = list(takewhile(lambda rung: rung.verdict, ladder))
    return passed[-1].name if passed else None


def conclusion(ladder: Sequence[Rung]) -> str:
    """The skills, what the benchmark's own score owes to the scene, and the rung."""
    floor, objects, geometry, stability = ladder
    told = [geometry, stability, objects] if geometry.verdict else [geometry, objects]
    top = reached(ladder)
    if top in (None, FLOOR) and floor.status != "withheld":
        told.append(floor)
    # A rung that the runs left open was not missed.
    is_open = next((rung.verdict is None for rung in ladder if not rung.verdict), False)
    last = f"{'On these runs it' if is_open else 'It'} reaches {_REACHED[top]}"
    return " ".join([*(rung.sentence for rung in told), last])
