"""Tests that take the scene as the unit, and the choice of findings among all the claims tested."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from spatial_evals.analysis.diagnosis.records import Ids
from spatial_evals.scorers.differences import ALPHA
from spatial_evals.scorers.resampling import ROUNDING

MOST_FINDINGS = 5
FEWEST = 6  # items that are worth a test
FEW_SCENES = 6  # fewer cannot stand for scenes at large
_FEWEST_UNITS = 4
LEAST_GAP = 0.05  # a smaller one is not worth a finding, however certain


_Rows = TypeVar("_Rows", bound="Rows")


def codes(values: Iterable[Any]) -> np.ndarray:
    """Equal values get equal numbers."""
    seen: dict[Any, int] = {}
    return np.array([seen.setdefault(value, len(seen)) for value in values], dtype=int)


def are_few(scenes: Iterable[str]) -> bool:
    """Then findings are about those scenes alone: items are the units, and are compared within a scene."""
    return _effective(np.bincount(codes(scenes))) < FEW_SCENES


def _effective(sizes: np.ndarray) -> float:
    """Kish's number of units, in which unequal ones count as fewer."""
    return float(sizes.sum() ** 2 / max(1, np.square(sizes).sum()))


@dataclass(frozen=True, eq=False)
class Rows:
    """Columns with a row for each item or, in a layout, for each object."""

    ids: np.ndarray
    scene: np.ndarray  # the unit of the tests; with few scenes, the item
    stratum: np.ndarray  # similar questions: of one skill, level and kind of answer
    score: np.ndarray  # 0 to 1

    def mended(self: _Rows, failed: np.ndarray) -> _Rows:
        """As if those rows had been right."""
        return replace(self, score=np.where(failed, 1.0, self.score))

    def where(self: _Rows, kept: np.ndarray) -> _Rows:
        columns = {name: getattr(self, name)[kept] for name in self.__dataclass_fields__}
        return replace(self, **columns)

    def ids_of(self, chosen: np.ndarray) -> Ids:
        return tuple(dict.fromkeys(self.ids[chosen].tolist()))

    @cached_property
    def _likeness(self) -> float:
        """The correlation of two scores in one scene, beyond what their strata account for."""
        means = np.bincount(self.stratum, self.score) / np.bincount(self.stratum).clip(1)
        off = self.score - means[self.stratum]
        own, pairs = np.square(off).sum(), np.square(np.bincount(self.scene)).sum() - len(off)
        if not own or not pairs:
            return 0.0
        shared = (np.square(np.bincount(self.scene, off)).sum() - own) / pairs
        return float(np.clip(shared / (own / len(off)), 0, 1))

    def p_positive(self, among: np.ndarray, values: np.ndarray, widening: float = 1.0) -> float:
        """The p-value for those rows' mean being above 0, by Student's test on the scenes' sums."""
        from scipy.special import stdtr

        scenes = _effective(np.bincount(self.scene[among]))
        if scenes < _FEWEST_UNITS or (mean := values[among].mean()) <= 0:
            return 1.0
        off = values[among] - mean
        variance = max(np.square(np.bincount(self.scene[among], off)).sum(), off @ off, ROUNDING)
        spread = math.sqrt(variance * widening * scenes / (scenes - 1))
        return float(stdtr(scenes - 1, -mean * len(off) / spread))

    def p_below(self, among: np.ndarray, values: np.ndarray, bound: Any, widening: float = 1.0) -> float:
        """The p-value for those rows' mean, of values from 0 to 1, being below the bound.

        It is the larger of the test on scenes and a binomial tail in which correlated items count less.
        """
        from scipy.special import betainc

        bounds = np.broadcast_to(bound, values.shape)
        if not among.any() or (share := values[among].mean()) >= (expected := bounds[among].mean()):
            return 1.0
        sizes = np.bincount(self.scene[among])
        n = sizes.sum() / (1 + self._likeness * (np.square(sizes).sum() / sizes.sum() - 1)) / widening
        tail = float(betainc(n * (1 - share), n * share + 1, max(0.0, 1 - expected)))
        return max(tail, self.p_positive(among, bounds - values, widening))


@dataclass(frozen=True, eq=False)
class Claim:
    """A possible finding with its test. Families share the 5% risk equally, as do the claims of one."""

    family: str
    name: str
    p_value: float
    covered: np.ndarray  # the rows that it speaks of
    failed: np.ndarray  # those of them that it explains
    gap: float  # how much of each covered row's score it costs
    sentence: str
    is_cause: bool = True  # it says what the model does, and not only where it fails

    @property
    def weight(self) -> float:
        """Highest for the claim that holds the most failures and the fewest other items."""
        return float(self.covered.sum()) * self.gap**2 * (2 if self.is_cause else 1)


def chosen(
    rows: _Rows, claims_about: Callable[[_Rows], Iterable[Claim]], explained: np.ndarray | None = None
) -> tuple[list[Claim], int]:
    """The claims that hold, with corrected p-values, and how many were tested.

    A claim must still hold when the ``explained`` failures, and those that weightier claims explain, are
    counted as right. Otherwise it only repeats those claims.
    """
    claims = list(claims_about(rows)) if len(rows.ids) else []
    families = Counter(claim.family for claim in claims)

    def holding(some: Iterable[Claim]) -> dict[tuple[str, str], Claim]:
        fair = (replace(one, p_value=one.p_value * len(families) * families[one.family]) for one in some)
        return {(one.family, one.name): one for one in fair if one.p_value < ALPHA and one.gap >= LEAST_GAP}

    left = holding(claims)
    found: list[Claim] = []
    while left and len(found) < MOST_FINDINGS:
        if explained is not None and explained.any():
            rows = rows.mended(explained)
            again = holding(claims_about(rows))
            left = {key: claim for key, claim in left.items() if key in again}
        if left:
            found.append(left.pop(max(left, key=lambda key: left[key].weight)))
            explained = found[-1].failed
    return found, len(claims)


def of(part: Any, whole: Any) -> str:
    """Two masks or numbers, as in "3 of 1,200"."""
    return f"{int(np.sum(part)):,} of {int(np.sum(whole)):,}"
