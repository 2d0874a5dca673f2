"""The mirror test: the same words are asked in a room and in its mirror image.

An answer counts 1 if it fits only the world shown, and -1 if it fits only the other. The lift is the mean
over both worlds, from -100 to 100. Whatever a model says without regard to geometry fits one world as often
as it misfits the other, so its expected lift is 0, however good its guesses are.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from spatial_evals.analysis.audit.ladder.runs import Gain, Runs, paired_gain
from spatial_evals.analysis.audit.ladder.within_scenes import WithinScenes
from spatial_evals.analysis.audit.roles import MIRRORED
from spatial_evals.item_scores import by_preference
from spatial_evals.records import Item, Prediction
from spatial_evals.scene.handedness import mirror_item
from spatial_evals.scorers.differences import ALPHA
from spatial_evals.scorers.metric import Metric

NO_ITEMS = "No item has the answer left or right and words that stay true in a mirror."
_LIFT = Metric.mean("lift")


class MirrorTest:
    """The mirrored run against one in which left and right are as they truly are."""

    def __init__(self, runs: Runs, unmirrored: str):
        self._runs = runs
        truth = runs.truth or {}
        self._pairs = [
            (truth[one.id], mirrored, one.prediction, other.prediction)
            for one, other in runs.answered(unmirrored, MIRRORED)
            if one.id in truth and (mirrored := mirror_item(truth[one.id]))
        ]
        self._scene_ids = [item.scene_id for item, *_ in self._pairs]

    def __bool__(self) -> bool:
        return bool(self._pairs)

    def lift(self) -> Gain:
        """Tested across scenes or, if they are too few for that, within them. No reply decides which."""
        true, mirrored = self._leaning(in_mirror=False), self._leaning(in_mirror=True)
        across = _gain(true / 2, mirrored / 2, self._scene_ids)
        if across.can_reach(ALPHA / 2):
            return across
        items = [item for item, *_ in self._pairs]
        test = WithinScenes([item.question for item in items], list(map(_side, items)))
        if test.least_p_value >= ALPHA:
            return across
        gain = _gain(true / 2, mirrored / 2, [item.id for item in items])
        way = -1 if (gain.difference.value or 0) < 0 else 1
        found = replace(gain.difference, p_value=test.p_value(way * true, -way * mirrored))
        return replace(gain, difference=found, scenes=across.scenes, least_within=test.least_p_value)

    def lift_in_the_mirror(self) -> Gain:
        """The lift in the mirrored world alone, which recalling the true one cannot raise.

        Left and right weigh the same, or a model that always says the commoner would have some.
        """
        sides = [_side(item) for item, *_ in self._pairs]
        counts = Counter(sides)
        weights = [len(sides) / (2 * counts[side]) * (len(counts) == 2) for side in sides]
        return _gain(np.zeros(len(sides)), self._leaning(in_mirror=True) * weights, self._scene_ids)

    def _leaning(self, in_mirror: bool) -> np.ndarray:
        """For each answer, 1 if it fits only the true world and -1 if it fits only the mirrored one."""
        if not self:
            return np.zeros(0)
        items, mirrored, *answers = zip(*self._pairs, strict=True)
        return self._fits(items, answers[in_mirror]) - self._fits(mirrored, answers[in_mirror])

    def _fits(self, items: Sequence[Item], predictions: Sequence[Prediction]) -> np.ndarray:
        """By the benchmark's own match. A judge's stored verdict holds for one world only."""
        own = {
            metric.name: (scorer, metric)
            for scorer in self._runs.evaluation.benchmark.scorers()
            for metric in scorer.metrics
            if scorer.standalone and metric.scale and metric.higher_is_better
        }
        if not own:
            return np.array([_is_reference(*pair) for pair in zip(items, predictions, strict=True)], float)
        scorer, metric = own[by_preference(self._runs.metric.name, own)[0]]
        rows = scorer.statistics(items, predictions)
        return np.array([(row.get(metric.statistic) or 0) > 0 for row in rows], float)


def _gain(first: np.ndarray, second: np.ndarray, clusters: Sequence[str]) -> Gain:
    one, other = ([{"lift": value} for value in values.tolist()] for values in (first, second))
    return paired_gain(_LIFT, one, other, clusters)


def _is_reference(item: Item, prediction: Prediction) -> bool:
    return prediction.ok and str(prediction.answer).strip(" .").lower() in map(str.lower, item.references)


def _side(item: Item) -> bool:
    """Whether the true answer is left."""
    answer, choices = item.references[0], item.question.choices
    return "left" in (choices[ord(answer) - ord("A")] if choices else answer).lower()
