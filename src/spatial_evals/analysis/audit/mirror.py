"""The mirror lift: the benchmark's own words, asked in a room and in its mirror image.

An answer counts 1 if it fits only the world shown, and -1 if it fits only the other. The mirror moves the
viewer too, so a pose alone has some lift. It is a figure, and decides nothing.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from spatial_evals.analysis.audit.roles import MIRRORED
from spatial_evals.analysis.audit.runs import Runs, answered, lift_of
from spatial_evals.errors import SpatialEvalsError
from spatial_evals.item_scores import by_preference
from spatial_evals.records import Item, Prediction
from spatial_evals.scene.handedness import mirror_item
from spatial_evals.scorers.differences import Difference

NO_ITEMS = "No item has the answer left or right and words that stay true in a mirror."


def mirror_lift(runs: Runs) -> Difference | None:
    try:
        truth = runs.results[runs.main].truth()
    except SpatialEvalsError:  # the data is not on this machine
        return None
    rows = [
        (truth[one.id], mirrored, one.prediction, other.prediction)
        for one, other in answered(runs.reports[runs.main].items, runs.items(MIRRORED))
        if one.id in truth and (mirrored := mirror_item(truth[one.id]))
    ]
    if not rows:
        return None
    items, mirrored_items, *answers = zip(*rows, strict=True)
    true, mirror = (_fits(runs, items, given) - _fits(runs, mirrored_items, given) for given in answers)
    return lift_of(((true - mirror) / 2).tolist(), [item.scene_id for item in items]).difference


def _fits(runs: Runs, items: Sequence[Item], predictions: Sequence[Prediction]) -> np.ndarray:
    """By the benchmark's own match. A judge's stored verdict holds for one world only."""
    own = {
        metric.name: (scorer, metric)
        for scorer in runs.results[runs.main].evaluation.benchmark.scorers()
        for metric in scorer.metrics
        if scorer.standalone and metric.scale and metric.higher_is_better
    }
    if not own:
        return np.array([_is_reference(*pair) for pair in zip(items, predictions, strict=True)], float)
    scorer, metric = own[by_preference(runs.metric.name, own)[0]]
    rows = scorer.statistics(items, predictions)
    return np.array([(row.get(metric.statistic) or 0) > 0 for row in rows], float)


def _is_reference(item: Item, prediction: Prediction) -> bool:
    return prediction.ok and str(prediction.answer).strip(" .").lower() in map(str.lower, item.references)
