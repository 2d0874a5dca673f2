"""Which of the objects shown a model is asked to describe, and the words that point it out."""

from __future__ import annotations

import math
from collections.abc import Sequence

from spatial_evals.errors import MissingDataError
from spatial_evals.records import Scene, SceneObject
from spatial_evals.scene.labels import is_structure
from spatial_evals.scene.proposals.cleaning import corners
from spatial_evals.scorers.boxes.geometry import Box
from spatial_evals.tasks.scan2cap.annotations import Described
from spatial_evals.tasks.scan2cap.located import overlaps

_SLACK = 0.1  # metres by which two sources' boxes of one thin object may lie apart


def true_object(truth: Described, scene: Scene) -> SceneObject:
    """The scene's own record of the described object."""
    thing = next((thing for thing in scene.objects if thing.id == truth.object_id), None)
    if thing is None or not _touch(corners(thing), truth.box):
        problem = "has no such object" if thing is None else "has it somewhere else"
        raise MissingDataError(
            f"Scan2Cap describes object {truth.object_id} of {scene.id}, and the scene here {problem}. "
            "Use ScanNet's own objects, in its axis-aligned frame, or set objects=predicted."
        )
    return thing


def _touch(one: Box, other: Box) -> bool:
    return all(
        one[0][axis] <= other[1][axis] + _SLACK and other[0][axis] <= one[1][axis] + _SLACK
        for axis in range(3)
    )


def best_proposal(box: Box, scene: Scene) -> tuple[SceneObject | None, float]:
    """The object that overlaps the box most, with that IoU. It may be the best for other boxes too.

    Where none overlaps, it is the nearest: every object is asked about, and this one is a miss.
    """
    if not scene.objects:
        return None, 0.0
    ious = overlaps([box], list(map(corners, scene.objects)))[0]
    best = int(ious.argmax())
    return (scene.objects[best] if ious[best] else nearest(box, scene.objects)), float(ious[best])


def nearest(box: Box, things: Sequence[SceneObject]) -> SceneObject:
    """The object whose centre is nearest to the box's, and no wall or floor if there is another."""
    center = [(low + high) / 2 for low, high in zip(*box, strict=True)]
    return min(things, key=lambda thing: (is_structure(thing.label), math.dist(thing.center, center)))


def pointing_at(thing: SceneObject) -> str:
    """The question. It gives no name or colour, which the references have."""
    center, size = (
        ", ".join(f"{round(n, 2) + 0.0:.2f}" for n in part) for part in (thing.center, thing.size)
    )
    return (
        f"Describe the object with the id {thing.id}. Its box has its center at ({center}) and the size "
        f"({size}) along x, y and z, in metres."
    )
