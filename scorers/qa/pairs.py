"""Scores over pairs that ask one question in two scenes, with two different answers.

A reply counts 1 if it fits the scene shown, and -1 if it fits only the other. ``lift`` is the mean. Replies
that do not depend on what sets the scenes apart come in either order equally often, so their lift is 0.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import numpy as np

from spatial_evals.records import Item, Prediction
from spatial_evals.scorers.metric import ItemScorer, Metric, Scorer, Statistics, Totals
from spatial_evals.scorers.qa.rotation import groups_of

LEVELS = (1, 2, 3, 4)
ODD, USUAL = "odd", "usual"  # an item's truth, where the place asked about may defy common sense
_PASS = 0.5


def _fits(prediction: Prediction, item: Item) -> int:
    return int(prediction.ok and prediction.answer in item.references)


class Accuracy(ItemScorer):
    metrics = (
        Metric.mean("accuracy", meaning="The share of answers that fit the scene shown."),
        Metric.mean("accuracy_usual", meaning="Accuracy on support, where the thing is in a usual place."),
        Metric.mean("accuracy_odd", meaning="Accuracy on support, where its place defies common sense."),
    )

    def measure(self, item: Item, prediction: Prediction) -> Statistics:
        names = ["accuracy", *([f"accuracy_{item.truth}"] if item.truth else [])]
        return dict.fromkeys(names, _fits(prediction, item))


def _hardest(name: str, totals: Totals) -> np.ndarray:
    lifts, pairs = np.split(totals.sum(name), 2, axis=1)
    return np.asarray(np.where((pairs > 0) & (lifts >= _PASS * pairs), LEVELS, 0).max(axis=1), float)


class PairScorer(Scorer):
    """A pair's statistics stand with its first item, so each metric's n counts pairs."""

    count_names = ("incomplete_pairs",)

    def __init__(self, skills: Sequence[str]):
        lift = "Answers that fit the scene shown minus those that fit only its twin: 0 without geometry."
        self.metrics = (
            Metric.mean("lift", meaning=lift, bounds=(-100, 100)),
            Metric.mean("both", meaning="The share of pairs with both answers right. A coin gets up to 25."),
            *(
                Metric(
                    f"level_{skill}",
                    partial(_hardest, f"level_{skill}"),
                    f"level_{skill}",
                    meaning=f"The hardest level at which the lift on {skill} is at least 50, or 0.",
                    grades=False,
                    bounds=(0, LEVELS[-1]),
                )
                for skill in skills
            ),
        )

    def statistics(self, items: Sequence[Item], predictions: Sequence[Prediction]) -> list[Statistics]:
        rows: list[Statistics] = [{} for _ in items]
        for one, other in (members for members in groups_of(items) if len(members) == 2):
            right = _fits(predictions[one], items[one]) + _fits(predictions[other], items[other])
            wrong = _fits(predictions[one], items[other]) + _fits(predictions[other], items[one])
            lift, tags = (right - wrong) / 2, items[one].tags
            is_at = [int(tags["level"] == str(level)) for level in LEVELS]
            by_level = [lift * at for at in is_at] + is_at
            rows[one] = {"lift": lift, "both": int(right == 2), f"level_{tags['skill']}": by_level}
        return rows

    def counts(self, items: Sequence[Item], rows: Sequence[Statistics]) -> dict[str, int]:
        return {"incomplete_pairs": sum(len(members) != 2 for members in groups_of(items))}

    def warnings(self, items: Sequence[Item], rows: Sequence[Statistics]) -> list[str]:
        if count := self.counts(items, rows)["incomplete_pairs"]:
            return [f"Pairs without both twins are left out of lift and both: {count:,}."]
        return []
