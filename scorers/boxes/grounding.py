"""Scores for finding described objects: one box, a set of boxes, or an object id.

A box counts if its IoU is at least the threshold. Each metric is the mean over the descriptions of one
subset, and is undefined where that subset is empty.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from spatial_evals.records import Item, Prediction
from spatial_evals.scorers.boxes.geometry import THRESHOLDS, Box, matched_ious, pairwise_ious
from spatial_evals.scorers.metric import ItemScorer, Metric, Reason, Scorer, Statistics

_SUBSETS = {
    "all": "all descriptions",
    "unique": "the descriptions whose target is the only one of its class in the scene",
    "multiple": "the descriptions whose scene has other objects of the target's class",
    "easy": "the descriptions whose scene has at most two objects of the target's class",
    "hard": "the descriptions whose scene has over two objects of the target's class",
    "view_dep": "the descriptions with a word that depends on the view, such as left",
    "view_indep": "the descriptions without a word that depends on the view",
    "zt": "the descriptions that no object fits",
    "zt_wo_d": "the descriptions that no object fits, in scenes without distractors",
    "zt_w_d": "the descriptions that no object fits, in scenes with distractors",
    "st": "the descriptions with a single target",
    "st_wo_d": "the descriptions with a single target and no distractors",
    "st_w_d": "the descriptions with a single target among distractors",
    "mt": "the descriptions with several targets",
}
_NOWHERE: Box = ((0.0, 0.0, 0.0), (0.0, 0.0, 0.0))  # for an id that names no object: it overlaps nothing


def _among(subset: str) -> str:
    return _SUBSETS.get(subset, f"the descriptions of the subset {subset}")


def _accuracy_meaning(subset: str, limit: float) -> str:
    return f"Of {_among(subset)}, the share whose box has an IoU of {limit} or more with the true one."


def _f1_meaning(subset: str, limit: float) -> str:
    among = _among(subset)
    if subset.startswith("zt"):
        return f"Of {among}, the share that get an empty list."
    return f"The mean F1 over {among}. A box counts if its IoU with its own target is {limit} or more."


@dataclass(frozen=True, slots=True)
class Targets:
    """The ground truth of one description."""

    boxes: tuple[Box, ...]
    subset: str
    candidates: Mapping[int, Box] = field(default_factory=dict, repr=False)  # the scene's objects by id

    def right_ids(self) -> list[int] | None:
        """Each box's best candidate. None unless each has one of its own that counts at every threshold."""
        ids = list(self.candidates)
        if not ids:
            return None if self.boxes else []
        ious = pairwise_ious(self.boxes, list(self.candidates.values()))
        best = [ids[at] for at in ious.argmax(axis=1)]
        return best if len(set(best)) == len(best) and all(ious.max(axis=1) >= max(THRESHOLDS)) else None


def _predicted_boxes(targets: Targets, answer: Sequence[Any]) -> Sequence[Box]:
    if int not in map(type, answer):
        return answer
    return [targets.candidates.get(part, _NOWHERE) if isinstance(part, int) else part for part in answer]


def _unknown_id(targets: Targets, answer: Sequence[Any], metrics: Sequence[str]) -> Reason | None:
    if unknown := [part for part in answer if isinstance(part, int) and part not in targets.candidates]:
        return Reason(metrics, "no such object", f"The scene has no object with the id {unknown[0]}.")
    return None


class BoxAccuracy(Scorer):
    """ScanRefer's accuracy. An answer is one box or one object id."""

    standalone = True

    def __init__(self, subsets: Sequence[str]):
        self.metrics = [
            Metric.mean(f"{subset}_{limit}", meaning=_accuracy_meaning(subset, limit))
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
        if unknown := _unknown_id(item.truth, [prediction.answer], names):
            yield unknown
            return
        iou = statistics.get("iou", 1.0)
        for limit in THRESHOLDS:
            metrics = [name for name in names if name.endswith(f"_{limit}")]
            if not iou:
                yield Reason(metrics, "no overlap", "The box does not overlap the true one.")
            elif iou < limit:
                found = f"Its IoU with the true box, in 3D, is {int(iou * 1000) / 1000}"
                yield Reason(metrics, "too little overlap", f"{found}, and {limit} is needed.")


class BoxSetF1(Scorer):
    """Multi3DRefer's F1. An answer is a list of boxes or of object ids, and may be empty."""

    standalone = True

    def __init__(self, subsets: Sequence[str]):
        texts = {
            name: _f1_meaning(subset, limit)
            for subset in (*subsets, "all")
            for name, limit in zip(_metric_names(subset), THRESHOLDS, strict=True)
        }
        self.metrics = [
            replace(Metric.mean(name, meaning=text), reward=partial(_is_whole, name))
            for name, text in texts.items()
        ]

    def explain(self, item: Item, prediction: Prediction, statistics: Statistics) -> Iterator[Reason]:
        names = [metric.name for metric in self.metrics]
        if unknown := _unknown_id(item.truth, prediction.answer, names):
            yield unknown
        given, fitting = len(prediction.answer), len(item.truth.boxes)
        if given != fitting:
            fault = "too many objects" if given > fitting else "too few objects"
            yield Reason(names, fault, f"Objects in the answer: {given:,}. Objects that fit: {fitting:,}.")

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


def _is_whole(name: str, row: Statistics) -> float:
    """Part of the F1 can be had by listing every candidate."""
    return float(row[name] == 1)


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
    is_shown: bool = True  # a control may drop the object, and its id then names nothing


class IdAccuracy(ItemScorer):
    """Nr3D's accuracy. An answer is an object id."""

    def __init__(self, subsets: Sequence[str]):
        meaning = "Of {}, the share for which the right object is named."
        self.metrics = [Metric.mean(name, meaning=meaning.format(_among(name))) for name in (*subsets, "all")]

    def measure(self, item: Item, prediction: Prediction) -> Statistics:
        right = prediction.ok and prediction.answer == item.truth.id and item.truth.is_shown
        return dict.fromkeys((*item.truth.subsets, "all"), float(right))


# How many descriptions a detector's proposals allow a model to get right.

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
