"""A run's diagnosis as the page charts it. Each finding, bar and cell is a named choice of its items."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise

from spatial_evals.analysis.diagnosis.diagnose import diagnose, differences
from spatial_evals.analysis.diagnosis.records import OTHER, Confusion, Finding, by_chance, times_given
from spatial_evals.analysis.page.packing import cut
from spatial_evals.analysis.page.results import Shown
from spatial_evals.analysis.page.verdict_text import Pair
from spatial_evals.analysis.tables.sheet import one_line
from spatial_evals.errors import SpatialEvalsError

_MOST_DIFFERENCES = 3
_LONGEST_ANSWER = 40
_MOST_COUNTED = 10  # higher counts share a row and a column
_MANY = f"{_MOST_COUNTED}+"


@dataclass(frozen=True)
class Pick:
    name: str  # for the address and the list's filter
    size: int


@dataclass(frozen=True)
class Grid:
    """References by answers."""

    title: str
    answers: Sequence[str]
    rows: Mapping[str, Mapping[str, Pick]]
    chance: Mapping[str, Mapping[str, float]]


class Charts:
    """Raises for a run that cannot be diagnosed."""

    def __init__(self, result: Shown):
        self.result, self.found = result, diagnose(result)
        self._places = {item.id: at for at, item in enumerate(result.items)}
        found = self.found
        self.findings = self._told("finding", found.findings)
        self.bars = {
            axis: [(name, one.score, self._pick(f"{axis}: {name}", one.ids)) for name, one in parts.items()]
            for axis, parts in {"skill": found.skills, **found.slices}.items()
            if parts
        }
        self.grids = [
            self._grid(title, table, chance)
            for title, table, chance in [
                ("direction", found.directions, by_chance(found.directions)),
                ("count", _folded(found.counts), {}),
            ]
            if table
        ]
        self.biases = [
            (name, one, self._pick(f"{name}: too low", one.below), self._pick(f"{name}: too high", one.above))
            for name, one in found.biases.items()
        ]
        self.favourites = [
            (one, text, self._pick(f"favourite {number}: {text}", one.ids))
            for number, one in enumerate(found.favourites, 1)
            for text in [cut(one_line(one.answer), _LONGEST_ANSWER)]
        ]

    def against(self, other: Shown) -> list[tuple[str, Pick]]:
        """Where it differs from a run on the same items."""
        return self._told("difference", differences(self.result, other).findings[:_MOST_DIFFERENCES])

    def _told(self, kind: str, findings: Sequence[Finding]) -> list[tuple[str, Pick]]:
        return [
            (one.sentence, self._pick(f"{kind} {number}", one.ids, one.sentence))
            for number, one in enumerate(findings, 1)
        ]

    def _pick(self, name: str, ids: Iterable[str], sentence: str = "") -> Pick:
        places = sorted({self._places[key] for key in ids})
        self.result.picks[name] = sentence, [b - a for a, b in pairwise([0, *places])]  # steps pack well
        return Pick(name, len(places))

    def _grid(self, title: str, table: Confusion, chance: Mapping[str, Mapping[str, float]]) -> Grid:
        given = times_given(table)
        answers = dict.fromkeys([*filter(given.__contains__, table), *given])
        rows = {
            true: {said: self._pick(f"{title}: {true}, answered {said}", ids) for said, ids in row.items()}
            for true, row in table.items()
        }
        order = sorted(
            answers, key=lambda text: (text == OTHER, text == _MANY, text.isdecimal() and int(text))
        )
        return Grid(title, order, rows, chance)


class Diagnoses:
    """Those of a benchmark's runs, in the order of its comparison."""

    def __init__(self, results: Sequence[Shown], pairs: Sequence[Pair]):
        order = [label for pair in pairs for label in (pair.first, pair.second)]
        self.charts: list[Charts] = []
        self.differences: list[tuple[str, Pick]] = []
        for result in sorted(results, key=lambda one: [*order, one.label].index(one.label)):
            with suppress(SpatialEvalsError):  # captions have none, and the page says if it lacks the data
                self.charts.append(Charts(result))
        if pairs and not pairs[0].is_partial and [one.result.label for one in self.charts[:2]] == order[:2]:
            self.differences = self.charts[0].against(self.charts[1].result)


def _folded(counts: Confusion) -> Confusion:
    def fold(text: str) -> str:
        return _MANY if text.isdecimal() and int(text) >= _MOST_COUNTED else text

    table: dict[str, dict[str, tuple[str, ...]]] = defaultdict(lambda: defaultdict(tuple))
    for true, row in counts.items():
        for said, ids in row.items():
            table[fold(true)][fold(said)] += ids
    return table
