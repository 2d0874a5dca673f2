"""What a diagnosis holds. Every part names its items."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from spatial_evals.scorers.differences import Difference
from spatial_evals.scorers.resampling import Estimate

Ids = tuple[str, ...]
Confusion = Mapping[str, Mapping[str, Ids]]  # by reference, then by answer
OTHER = "other"  # the column of answers that are of another kind, and of replies without one


@dataclass(frozen=True, slots=True)
class Slice:
    score: Estimate  # 0 to 100
    ids: Ids


@dataclass(frozen=True, slots=True)
class Bias:
    """Answers against the truth: their ratio if the ``unit`` is ``times``, and otherwise their difference."""

    median: float
    unit: str
    n: int
    above: Ids
    below: Ids


@dataclass(frozen=True, slots=True)
class Favourite:
    answer: str
    ids: Ids  # where it is given
    references: int  # how often it is the reference


@dataclass(frozen=True, slots=True)
class Finding:
    kind: str
    sentence: str
    ids: Ids  # the failures that it is about
    p_corrected: float | None = None  # None for a plain count, which needs no test


@dataclass(frozen=True)
class Diagnosis:
    measure: str  # what the scores are: a metric's name or, for layouts, a few words
    skills: Mapping[str, Slice]
    slices: Mapping[str, Mapping[str, Slice]]  # by distance, angle, size and look-alikes, then by range
    findings: Sequence[Finding]  # the weightiest first
    looks: int  # how many tests they are corrected for
    directions: Confusion = field(default_factory=dict)
    counts: Confusion = field(default_factory=dict)
    biases: Mapping[str, Bias] = field(default_factory=dict)
    favourites: Sequence[Favourite] = ()
    notes: Sequence[str] = ()  # what could not be looked at, and why

    def to_dict(self) -> dict[str, Any]:
        return {
            "measure": self.measure,
            "skills": _scores(self.skills),
            "slices": {axis: _scores(parts) for axis, parts in self.slices.items()},
            "directions": _tallies(self.directions),
            "directions_by_chance": by_chance(self.directions),
            "counts": _tallies(self.counts),
            "biases": {
                name: asdict(bias) | {"above": len(bias.above), "below": len(bias.below)}
                for name, bias in self.biases.items()
            },
            "favourites": [
                {"answer": one.answer, "given": len(one.ids), "references": one.references}
                for one in self.favourites
            ],
            **_told(self.findings, self.looks, self.notes),
        }


@dataclass(frozen=True)
class Differences:
    """Two results on the same items. Each gap is the first minus the second, with a corrected p-value."""

    gaps: Mapping[str, Mapping[str, Difference]]  # by skill and by each axis of the slices
    findings: Sequence[Finding]
    notes: Sequence[str] = ()

    @property
    def looks(self) -> int:
        return sum(map(len, self.gaps.values()))

    def to_dict(self) -> dict[str, Any]:
        gaps = {axis: {name: asdict(gap) for name, gap in parts.items()} for axis, parts in self.gaps.items()}
        return {"differences": gaps, **_told(self.findings, self.looks, self.notes)}


def _told(findings: Sequence[Finding], looks: int, notes: Sequence[str]) -> dict[str, Any]:
    sentences = [finding.sentence for finding in findings]
    return {"findings": sentences, "evidence": [*map(asdict, findings)], "looks": looks, "notes": [*notes]}


def times_given(table: Confusion) -> Counter[str]:
    return Counter(answer for row in table.values() for answer, ids in row.items() for _ in ids)


def by_chance(table: Confusion) -> dict[str, dict[str, float]]:
    """How often each cell would be met if the same answers were dealt to the items at random."""
    given = times_given(table)
    total = given.total()
    return {
        reference: {answer: count * sum(map(len, row.values())) / total for answer, count in given.items()}
        for reference, row in table.items()
    }


def _scores(parts: Mapping[str, Slice]) -> dict[str, Any]:
    return {
        name: {"score": one.value, "n": one.n, "low": one.low, "high": one.high}
        for name, part in parts.items()
        for one in [part.score]
    }


def _tallies(table: Confusion) -> dict[str, dict[str, int]]:
    return {reference: {answer: len(ids) for answer, ids in row.items()} for reference, row in table.items()}
