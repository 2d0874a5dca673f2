"""Mean average precision for 3D detection. An item is a scene.

A detection is a hit if its IoU with its best target of the same class is above the threshold, and no
detection with a higher score has taken that target. Equal scores rank by scene id, then in the order
listed. AP is the area under the precision envelope at all points. A class without targets has no AP.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from itertools import chain
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from spatial_evals.records import Item, Prediction
from spatial_evals.scorers.boxes.geometry import THRESHOLDS, Box, iou_with_runs, stack
from spatial_evals.scorers.metric import Metric, SceneTable, Scorer, Statistics, Totals, mean_of_defined

IGNORED = -1  # the class of a box whose label is not scored


class Detections(NamedTuple):
    """One scene's boxes. A class is an index into the scorer's class names. Targets have no scores."""

    classes: Sequence[int] = ()
    boxes: Sequence[Box] = ()
    scores: Sequence[float] = ()


class MeanAveragePrecision(Scorer):
    count_names = ("detections", "ignored_detections")

    def __init__(self, class_names: Sequence[str]):
        self.class_names = class_names
        self.metrics = [
            metric
            for level, limit in enumerate(THRESHOLDS)
            for metric in (
                Metric(
                    f"mean_ap_macro_avg_{limit}",
                    partial(self._mean, level),
                    "targets",
                    meaning=f"Average precision with hits over IoU {limit}, as a mean over the classes.",
                    grades=False,
                ),
                *(
                    Metric(
                        f"mean_ap_{name}_{limit}",
                        partial(self._one, level, index),
                        f"targets_{name}",
                        meaning=f"Average precision for the class {name}, with hits over IoU {limit}.",
                        grades=False,
                    )
                    for index, name in enumerate(class_names)
                ),
            )
        ]
        # Every metric needs the same curves, and every resample the same ranking.
        self._rankings: WeakKeyDictionary[SceneTable, list[_Ranking]] = WeakKeyDictionary()
        self._precisions: WeakKeyDictionary[Totals, np.ndarray] = WeakKeyDictionary()

    def statistics(self, items: Sequence[Item], predictions: Sequence[Prediction]) -> list[Statistics]:
        answers = [Detections(*(prediction.answer or ())) for prediction in predictions]
        hits = _hits([item.truth for item in items], answers, len(self.class_names))
        rows, start = [], 0
        for item, answer in zip(items, answers, strict=True):
            row: Statistics = {"targets": len(item.truth.classes)}
            for index in item.truth.classes:
                key = f"targets_{self.class_names[index]}"
                row[key] = row.get(key, 0) + 1
            row |= {"classes": list(answer.classes), "scores": list(answer.scores)}
            for limit, flags in zip(THRESHOLDS, hits, strict=True):
                row[f"hits_{limit}"] = flags[start : start + len(answer.classes)].tolist()
            rows.append(row)
            start += len(answer.classes)
        return rows

    def counts(self, items: Sequence[Item], rows: Sequence[Statistics]) -> dict[str, int]:
        return {
            "detections": sum(len(row["classes"]) for row in rows),
            "ignored_detections": sum(row["classes"].count(IGNORED) for row in rows),
        }

    def warnings(self, items: Sequence[Item], rows: Sequence[Statistics]) -> list[str]:
        total, ignored = self.counts(items, rows).values()
        if not ignored:
            return []
        return [
            f"{ignored:,} of {total:,} detections have a label that is not scored, and are ignored. "
            f"The classes are: {', '.join(self.class_names)}."
        ]

    def _one(self, level: int, index: int, totals: Totals) -> np.ndarray:
        return self._average_precisions(totals)[level, index]

    def _mean(self, level: int, totals: Totals) -> np.ndarray:
        return mean_of_defined(self._average_precisions(totals)[level])

    def _average_precisions(self, totals: Totals) -> np.ndarray:
        """(thresholds, classes, weightings), NaN where a class has no targets."""
        if totals not in self._precisions:
            table = totals.table
            if table not in self._rankings:
                self._rankings[table] = _rank(table, len(self.class_names))
            # Counts are exact in float32, and its precision is ample for resamples. The score keeps float64.
            weights = np.ascontiguousarray(totals.weights.T, np.float32 if len(totals.weights) > 1 else float)
            precisions = np.full((len(THRESHOLDS), len(self.class_names), len(totals.weights)), np.nan)
            for index, ranking in enumerate(self._rankings[table]):
                targets = f"targets_{self.class_names[index]}"
                if table.column(targets)[1].any():
                    precisions[:, index] = _envelope_areas(ranking, weights) / totals.sum(targets) * 100
            self._precisions[totals] = precisions
        return self._precisions[totals]


def _flat(lists: Sequence[Sequence[float]], kind: type) -> np.ndarray:
    return np.fromiter(chain.from_iterable(lists), kind)


def _hits(targets: Sequence[Detections], answers: Sequence[Detections], class_count: int) -> np.ndarray:
    """1 for each detection that is a hit: (thresholds, detections)."""

    def groups(scenes: Sequence[Detections], counts: np.ndarray) -> np.ndarray:
        first = np.repeat(np.arange(len(scenes)) * (class_count + 1), counts)
        return first + _flat([scene.classes for scene in scenes], int) - IGNORED

    target_boxes, target_counts = stack([scene.boxes for scene in targets])
    boxes, counts = stack([scene.boxes for scene in answers])
    target_groups, own_groups = groups(targets, target_counts), groups(answers, counts)
    order = np.argsort(target_groups, kind="stable")
    starts = np.searchsorted(target_groups[order], own_groups)
    lengths = np.searchsorted(target_groups[order], own_groups, side="right") - starts

    by_score = np.argsort(-_flat([scene.scores for scene in answers], float), kind="stable")
    rivals = by_score[lengths[by_score] > 0]  # those with a target to look at, best first
    _, best, best_target = iou_with_runs(
        boxes[:, rivals], target_boxes[:, order], starts[rivals], lengths[rivals]
    )

    hits = np.zeros((len(THRESHOLDS), len(own_groups)), int)
    for flags, limit in zip(hits, THRESHOLDS, strict=True):
        _, first_claims = np.unique(best_target[best > limit], return_index=True)
        flags[rivals[best > limit][first_claims]] = 1
    return hits


class _Ranking(NamedTuple):
    """One class's detections from all scenes, best first, down to the last hit."""

    scenes: np.ndarray
    hits: np.ndarray  # (thresholds, detections)


def _rank(table: SceneTable, class_count: int) -> list[_Ranking]:
    rows = table.rows
    scenes = np.repeat(table.scene_of_row, [len(row["classes"]) for row in rows])
    classes = _flat([row["classes"] for row in rows], int)
    hits = np.array([_flat([row[f"hits_{limit}"] for row in rows], bool) for limit in THRESHOLDS])
    order = np.lexsort((scenes, -_flat([row["scores"] for row in rows], float)))
    rankings = []
    for index in range(class_count):
        ranked = order[classes[order] == index]
        ranked = ranked[: np.flatnonzero(hits[:, ranked].any(axis=0)).max(initial=-1) + 1]
        rankings.append(_Ranking(scenes[ranked], hits[:, ranked]))
    return rankings


def _envelope_areas(ranking: _Ranking, weights: np.ndarray) -> np.ndarray:
    """The sum, over hits, of the best precision at that rank or later: (thresholds, weightings).

    ``weights`` is (scenes, weightings). A scene drawn twice gives each of its detections twice.
    """
    areas = np.zeros((len(THRESHOLDS), weights.shape[1]), weights.dtype)
    if weights.shape[1] == 1:
        own = weights[ranking.scenes, 0]
        for area, hits in zip(areas, ranking.hits, strict=True):
            precision = np.cumsum(own[hits]) / np.maximum(np.cumsum(own)[hits], 1)
            area[0] = (np.maximum.accumulate(precision[::-1])[::-1] * own[hits]).sum()
        return areas

    # Walk up from the last rank with all weightings at once. NumPy's running sums and maxima go one
    # element at a time, and would need memory for every detection under every weighting.
    def total(scenes: np.ndarray) -> np.ndarray:
        counts = np.bincount(scenes, minlength=len(weights)).astype(weights.dtype)
        return np.einsum("s,sw->w", counts, weights)

    # Precision only rises along consecutive hits, so the envelope can change only at the last of them.
    peaks = ranking.hits.copy()
    peaks[:, :-1] &= ~ranking.hits[:, 1:]
    curves: list[list[Any]] = [[] for _ in ranking.scenes]  # for each rank, those on which it is a hit
    for hits, is_peak, area in zip(ranking.hits, peaks.tolist(), areas, strict=True):
        found, envelope = total(ranking.scenes[hits]), np.zeros_like(area)
        for rank in np.flatnonzero(hits).tolist():
            curves[rank].append((found, envelope, area, is_peak[rank]))
    seen = total(ranking.scenes)
    scratch, rows = np.empty_like(seen), list(weights)
    for scene, own_curves in zip(ranking.scenes[::-1].tolist(), reversed(curves), strict=True):
        own = rows[scene]
        for found, envelope, area, is_peak in own_curves:
            if is_peak:  # fmax passes over the 0 / 0 of a resample with no detection so far
                np.fmax(envelope, np.divide(found, seen, scratch), envelope)
            area += np.multiply(envelope, own, scratch)
            found -= own
        seen -= own
    return areas
