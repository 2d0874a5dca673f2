"""How many descriptions a detector's proposals allow a model to get right."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from spatial_evals.records import Item, Prediction
from spatial_evals.scorers.boxes.geometry import THRESHOLDS, matched_ious
from spatial_evals.scorers.metric import Metric, Scorer, Statistics

_NAMES = {limit: f"reachable_{limit}" for limit in THRESHOLDS}
_MEANING = (
    "The share of descriptions whose every target has a candidate with an IoU of {} or more. It measures "
    "the detector, and replies play no part."
)
_SUSPECT = 0.25  # a detector reaches 0.9 at the lower threshold
_ENOUGH_ITEMS = 20


class Reachable(Scorer):
    """The share of descriptions with a candidate of its own for each target. Replies play no part.

    Descriptions without a target are left out, as no detector can miss them.
    """

    standalone = True
    always_shown = True
    metrics = tuple(
        Metric.mean(name, meaning=_MEANING.format(limit), grades=False) for limit, name in _NAMES.items()
    )

    def statistics(self, items: Sequence[Item], predictions: Sequence[Prediction]) -> list[Statistics]:
        by_scene = {item.scene_id: item.truth.candidates for item in items}
        offered = {scene_id: list(candidates.values()) for scene_id, candidates in by_scene.items()}
        cases = list(dict.fromkeys((item.scene_id, item.truth.boxes) for item in items))  # many share one
        overlaps, case_of = matched_ious([boxes for _, boxes in cases], [offered[key] for key, _ in cases])
        worst = np.ones(len(cases))
        np.minimum.at(worst, case_of, overlaps)
        rows = {
            case: {name: float(overlap >= limit) for limit, name in _NAMES.items()} if case[1] else {}
            for case, overlap in zip(cases, worst.tolist(), strict=True)
        }
        return [dict(rows[item.scene_id, item.truth.boxes]) for item in items]

    def warnings(self, items: Sequence[Item], rows: Sequence[Statistics]) -> list[str]:
        name = _NAMES[min(THRESHOLDS)]
        reached = [row[name] for row in rows if row.get(name) is not None]
        if len(reached) < _ENOUGH_ITEMS or np.mean(reached) >= _SUSPECT:
            return []
        return [
            f"The candidates reach only {np.mean(reached):.1%} of the descriptions' true boxes. "
            "Check that they are in metres and in the aligned frame, with centres and full extents."
        ]
