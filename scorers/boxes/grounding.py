"""Scores for finding described objects: one box, a set of boxes, or an object id.

A box counts if its IoU is at least the threshold. Each metric is the mean over the descriptions of one
subset, and is undefined where that subset is empty.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from spatial_evals.records import Item, Prediction
from spatial_evals.scorers.boxes import meanings
from spatial_evals.scorers.boxes.geometry import THRESHOLDS, Box, matched_ious
from spatial_evals.scorers.metric import ItemScorer, Metric, Reason, Scorer, Statistics

_NOWHERE: Box = ((0.0, 0.0, 0.0), (0.0, 0.0, 0.0))  # for an id that names no object: it overlaps nothing


@dataclass(frozen=True, slots=True)
class Targets:
    """The ground truth of one description."""

    boxes: tuple[Box, ...]
    subset: str
    candidates: Mapping[int, Box] = field(default_factory=dict, repr=False)  # the scene's objects by id


def _predicted_boxes(targets: Targets, answer: Sequence[Any]) -> Sequence[Box]:
    if int not in map(type, answer):
        return answer
    return [targets.candidates.get(part, _NOWHERE) if isinstance(part, int) else part for part in answer]


class BoxAccuracy(Scorer):
    """ScanRefer's accuracy. An answer is one box or one object id."""

    standalone = True

    def __init__(self, subsets: Sequence[str]):
        self.metrics = [
            Metric.mean(f"{subset}_{limit}", meaning=meanings.box_accuracy(subset, limit))
            for limit in THRESHOLDS
            for subset in (*subsets, "all")
        ]

    def statistics(self, items: Sequence[Item], predictions: Sequence[Prediction]) -> list[Statistics]:
        answers = [
            _predicted_boxes(item.truth, (prediction.answer,) if prediction.ok else ())
            for item, prediction in zip(items, predictions, strict=True)
        ]
        overlaps, _ = matched_ious([item.truth.boxes for item in items], answers)
        rows = _rows(items, [(overlaps >= limit).astype(float) for limit in THRESHOLDS])
        for row, overlap in zip(rows, overlaps.tolist(), strict=True):
            row["iou"] = overlap
        return rows

    def explain(self, item: Item, prediction: Prediction, statistics: Statistics) -> Iterator[Reason]:
        names = [metric.name for metric in self.metrics]
        unknown = list(meanings.unknown_id_reasons([prediction.answer], item.truth.candidates, names))
        yield from unknown or meanings.overlap_reasons(statistics.get("iou", 1.0), names)


class BoxSetF1(Scorer):
    """Multi3DRefer's F1. An answer is a list of boxes or of object ids, and may be empty."""

    standalone = True

    def __init__(self, subsets: Sequence[str]):
        texts = {
            name: meanings.box_set_f1(subset, limit)
            for subset in (*subsets, "all")
            for name, limit in zip(_metric_names(subset), THRESHOLDS, strict=True)
        }
        self.metrics = [Metric.mean(name, meaning=text) for name, text in texts.items()]

    def explain(self, item: Item, prediction: Prediction, statistics: Statistics) -> Iterator[Reason]:
        names = [metric.name for metric in self.metrics]
        yield from meanings.unknown_id_reasons(prediction.answer, item.truth.candidates, names)
        yield from meanings.count_reasons(len(prediction.answer), len(item.truth.boxes), names)

    def check(self) -> None:
        import scipy.optimize  # noqa: F401 (a broken SciPy should show before the run, not at its end)

    def statistics(self, items: Sequence[Item], predictions: Sequence[Prediction]) -> list[Statistics]:
        targets = [item.truth.boxes for item in items]
        answers = [
            _predicted_boxes(item.truth, prediction.answer or ())
            for item, prediction in zip(items, predictions, strict=True)
        ]
        overlaps, item_of = matched_ious(targets, answers)
        sizes = np.array([len(boxes) + len(answer) for boxes, answer in zip(targets, answers, strict=True)])
        # Only a real answer can say that there is nothing to find; a missing or unparsed one cannot.
        rightly_empty = (sizes == 0) & np.array([prediction.ok for prediction in predictions], dtype=bool)
        hits = [np.bincount(item_of[overlaps >= limit], minlength=len(items)) for limit in THRESHOLDS]
        return _rows(items, [2 * count / np.maximum(sizes, 1) + rightly_empty for count in hits])


def _metric_names(subset: str) -> list[str]:
    """A subset's metric at each threshold. Without targets, the threshold makes no difference."""
    return [subset if subset.startswith("zt") else f"{subset}_{limit}" for limit in THRESHOLDS]


def _rows(items: Sequence[Item], scores: Sequence[np.ndarray]) -> list[Statistics]:
    """Each item's score at each threshold, under the names of ``all`` and of its own subset."""
    subsets = [item.truth.subset for item in items]
    by_item = zip(*(column.tolist() for column in scores), strict=True)
    names = {subset: _metric_names("all") + _metric_names(subset) for subset in set(subsets)}
    return [
        dict(zip(names[subset], values + values, strict=True))
        for subset, values in zip(subsets, by_item, strict=True)
    ]


@dataclass(frozen=True, slots=True)
class TargetId:
    id: int
    subsets: tuple[str, ...]


class IdAccuracy(ItemScorer):
    """Nr3D's accuracy. An answer is an object id."""

    def __init__(self, subsets: Sequence[str]):
        self.metrics = [
            Metric.mean(subset, meaning=meanings.id_accuracy(subset)) for subset in (*subsets, "all")
        ]

    def measure(self, item: Item, prediction: Prediction) -> Statistics:
        right = prediction.ok and prediction.answer == item.truth.id
        return dict.fromkeys((*item.truth.subsets, "all"), float(right))
