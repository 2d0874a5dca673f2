"""A rung of the ladder: a question, its answer and the evidence."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from spatial_evals.analysis.audit.ladder.runs import Gain
from spatial_evals.scorers.differences import Difference
from spatial_evals.scorers.resampling import Estimate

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
