"""Real-3DQA's viewpoint rotation score, over groups that ask one question at four headings.

``p1`` to ``p4`` are the shares of groups with at least that many right, and ``vrs`` is their mean. That
equals the mean accuracy over complete groups: only ``p4`` says anything about consistency.
``vrs_guarded`` is ``vrs`` by the guarded match, which a list of every direction does not pass.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence

from spatial_evals.records import Item, Prediction
from spatial_evals.scorers.blanks import MindsBlanks
from spatial_evals.scorers.metric import Metric, Scorer, Statistics, measured_again
from spatial_evals.scorers.qa.guarded import is_guarded_match
from spatial_evals.scorers.qa.matching import REAL3DQA

HEADINGS = 4
_NAMES = {
    "vrs": "Viewpoint rotation score: the mean of p1 to p4, which equals the accuracy over complete groups.",
    **{
        f"p{least}": f"The share of questions that are answered rightly at {count} of their four headings."
        for least, count in enumerate(["one or more", "two or more", "three or more", "all"], 1)
    },
}


class RotationScorer(MindsBlanks):
    """A group's statistics stand with its first item, so each metric's n counts groups."""

    metrics = tuple(Metric.mean(name, meaning=text) for name, text in _NAMES.items())
    count_names = ("incomplete_groups",)
    within = measured_again  # a group that a breakdown splits belongs to none of its parts

    def __init__(
        self,
        is_right: Callable[[Item, Prediction], bool] = REAL3DQA.refined,
        credit_blanks: bool | None = None,
    ):
        self.is_right = is_right
        self.credit_blanks = credit_blanks

    def statistics(self, items: Sequence[Item], predictions: Sequence[Prediction]) -> list[Statistics]:
        rows: list[Statistics] = [dict.fromkeys(_NAMES) for _ in items]
        for members in groups_of(items):
            if len(members) == HEADINGS:
                right = sum(
                    predictions[at].ok and self.is_right(items[at], predictions[at]) for at in members
                )
                at_least = {f"p{least}": int(right >= least) for least in range(1, HEADINGS + 1)}
                rows[members[0]] = {"vrs": right / HEADINGS, **at_least}
        return rows

    def counts(self, items: Sequence[Item], rows: Sequence[Statistics]) -> dict[str, int]:
        return {"incomplete_groups": sum(len(members) != HEADINGS for members in groups_of(items))}

    def warnings(self, items: Sequence[Item], rows: Sequence[Statistics]) -> list[str]:
        if count := self.counts(items, rows)["incomplete_groups"]:
            return [f"Groups without all four headings are left out of vrs and p1 to p4: {count:,}."]
        return []


class GuardedRotationScorer(Scorer):
    metrics = (
        Metric.mean("vrs_guarded", meaning="vrs by our guarded match: rival answers and lists are wrong."),
    )
    within = measured_again
    _rotation = RotationScorer(is_guarded_match)

    def statistics(self, items: Sequence[Item], predictions: Sequence[Prediction]) -> list[Statistics]:
        return [{"vrs_guarded": row["vrs"]} for row in self._rotation.statistics(items, predictions)]


def groups_of(items: Sequence[Item]) -> list[list[int]]:
    """Where each group's items are."""
    members = defaultdict(list)
    for index, item in enumerate(items):
        if item.group is not None:
            members[item.group].append(index)
    return list(members.values())
