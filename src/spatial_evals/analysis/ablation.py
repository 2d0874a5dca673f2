"""Several runs against one baseline, overall and by question type, with corrected p-values."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import TypeVar

from spatial_evals.analysis.pairing import Aligned, main_metric
from spatial_evals.errors import warn_once
from spatial_evals.scorers.differences import ALPHA, Difference, Resampled, difference

_Key = TypeVar("_Key")


@dataclass(frozen=True, slots=True)
class Corrected(Difference):
    """A run's score minus the baseline's."""

    p_corrected: float | None = None
    run: float | None = None
    baseline: float | None = None

    @property
    def holds(self) -> bool:
        """Whether it is beyond noise after the correction."""
        return self.p_corrected is not None and self.p_corrected < ALPHA


@dataclass(frozen=True)
class Contrast:
    label: str
    overall: Corrected
    parts: dict[str, dict[str, Corrected]]  # by tag and value


@dataclass(frozen=True)
class Ablation:
    metric: str
    baseline: Aligned
    others: Sequence[Aligned]
    contrasts: list[Contrast]


def ablation(baseline: Aligned, others: Sequence[Aligned], metric: str | None = None) -> Ablation:
    """The overall differences are one family of tests, and those of all runs in all parts another."""
    name = main_metric([baseline, *others], metric)
    overall = _corrected(
        {at: _contrast(run.scores[name], baseline.scores[name]) for at, run in enumerate(others)}
    )
    bases = {part: baseline.score(name, part) for part in baseline.parts}
    by_part = {}
    for at, run in enumerate(others):
        for part, base in bases.items():
            # Protocols may type a question differently, and then the parts are not the same items.
            is_same = [i.id for i in run.parts.get(part, ())] == [i.id for i in baseline.parts[part]]
            if base and is_same and (score := run.score(name, part)):
                by_part[at, part] = _contrast(score, base)
            elif not is_same:
                warn_once(
                    f"{run.label} and {baseline.label} do not agree on which items have each {part[0]}."
                )
    contrasts = [Contrast(run.label, overall[at], {}) for at, run in enumerate(others)]
    for (at, (tag, value)), found in _corrected(by_part).items():
        contrasts[at].parts.setdefault(tag, {})[value] = found
    return Ablation(name, baseline, others, contrasts)


def _contrast(run: Resampled, baseline: Resampled) -> Corrected:
    values = [score.value if math.isfinite(score.value) else None for score in (run, baseline)]
    return Corrected(**asdict(difference(run, baseline)), run=values[0], baseline=values[1])


def _corrected(family: Mapping[_Key, Corrected]) -> dict[_Key, Corrected]:
    adjusted = holm([found.p_value for found in family.values()])
    return {
        key: replace(found, p_corrected=p) for (key, found), p in zip(family.items(), adjusted, strict=True)
    }


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Holm's (1979) adjusted p-values, which hold however the tests depend on each other. None is no test."""
    tests = sorted((p, at) for at, p in enumerate(p_values) if p is not None)
    adjusted: list[float | None] = [None] * len(p_values)
    highest = 0.0
    for rank, (p, at) in enumerate(tests):
        adjusted[at] = highest = min(1.0, max(highest, (len(tests) - rank) * p))
    return adjusted
