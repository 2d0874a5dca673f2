"""Dropping the proposals that score too low or repeat another."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from spatial_evals.records import SceneObject
from spatial_evals.scorers.boxes.geometry import Box, iou, stack

DUPLICATE_IOU = 0.9


def corners(thing: SceneObject) -> Box:
    """The object's minimum and maximum corners."""
    (x, y, z), (width, depth, height) = thing.center, (side / 2 for side in thing.size)
    return (x - width, y - depth, z - height), (x + width, y + depth, z + height)


def columns(objects: Sequence[SceneObject]) -> np.ndarray:
    """The objects' corners as a (6, N) array."""
    return stack([list(map(corners, objects))])[0]


def cleaned(
    objects: Sequence[SceneObject], scores: Mapping[int, float], min_score: float | None
) -> tuple[SceneObject, ...]:
    """Of two boxes that nearly coincide, whatever their labels, the surer stays, or else the lower id.

    Ids stay as they are, so that a model's answer means the same under any threshold.
    """
    sure = [thing for thing in objects if min_score is None or scores[thing.id] >= min_score]
    ranked = sorted(sure, key=lambda thing: (-scores.get(thing.id, 0.0), thing.id))
    boxes = columns(ranked)
    kept: list[int] = []
    for index in range(len(ranked)):
        own, others = boxes[:, [index]], boxes[:, kept]
        # A flat box overlaps nothing, not even its own copy.
        if not ((iou(own, others) > DUPLICATE_IOU) | (own == others).all(axis=0)).any():
            kept.append(index)
    return tuple(sorted((ranked[index] for index in kept), key=lambda thing: thing.id))
