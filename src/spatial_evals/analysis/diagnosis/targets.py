"""Where each item's target is, how large, and how many like it there are, in ranges."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from spatial_evals.errors import SpatialEvalsError
from spatial_evals.evaluation import Evaluation
from spatial_evals.records import Item, Pose, SceneObject
from spatial_evals.scene.poses import offset_from
from spatial_evals.scorers.boxes.grounding import Targets


class Facts(NamedTuple):
    """NaN where unknown."""

    distance: float = math.nan
    angle: float = math.nan  # anticlockwise from ahead, -180 to 180
    size: float = math.nan  # the longest side
    look_alikes: float = math.nan  # other objects with its label


# The ranges' names, and where each but the first begins.
_RANGES = {
    "distance": (("under 1.5 m", "1.5 to 3 m", "over 3 m"), (1.5, 3)),
    "angle": (("behind", "right", "ahead", "left", "behind"), (-120, -60, 60, 120)),
    "size": (("under 0.5 m", "0.5 to 1 m", "1 to 2 m", "over 2 m"), (0.5, 1, 2)),
    "look-alikes": (("none", "1", "2 or 3", "4 or more"), (1, 2, 4)),
}
_PHRASES = {
    "skill": "the skill is {}",
    "distance": "the target is {} from the viewer",
    "size": "the target's longest side is {}",
    "look-alikes": "the number of other objects with the target's label is {}",
    "angle ahead": "the target is ahead of the viewer",
    "angle behind": "the target is behind the viewer",
    "angle left": "the target is on the viewer's left",
    "angle right": "the target is on the viewer's right",
    "look-alikes none": "the target has no look-alike",
}


def phrase(axis: str, name: str) -> str:
    return _PHRASES.get(f"{axis} {name}") or _PHRASES[axis].format(name)


def ranges_of(facts: np.ndarray) -> dict[str, dict[str, np.ndarray]]:
    """By axis and range, which rows of facts lie in it. Empty ones are left out."""
    found: dict[str, dict[str, np.ndarray]] = {}
    for (axis, (names, edges)), values in zip(_RANGES.items(), facts.T, strict=True):
        named = np.where(np.isfinite(values), np.array(names)[np.digitize(values, edges)], "")
        if parts := {name: named == name for name in names if name in named}:
            found[axis] = parts
    return found


def seen_from(pose: Pose | None, center: Sequence[float], size: Sequence[float], alike: int) -> Facts:
    ahead, left = offset_from(pose, center) if pose else (math.nan, math.nan)
    return Facts(math.hypot(ahead, left), math.degrees(math.atan2(left, ahead)), max(size), alike)


def facts_of(evaluation: Evaluation, items: Sequence[Item]) -> tuple[list[Facts], list[str]]:
    """Of the items that have a single target, with a note if scenes are lacking.

    They come from the scene in which the references hold: the true one, unless a control moved it whole.
    """
    control = evaluation.control if evaluation.control and evaluation.control.rigid else None
    scenes, found, lacking = evaluation.scenes.with_true_objects, [], set()

    @cache
    def objects_of(scene_id: str) -> dict[int, tuple[SceneObject, int]]:
        objects = (control.scene(scenes.get(scene_id)) if control else scenes.get(scene_id)).objects
        labels = Counter(one.label for one in objects)
        return {one.id: (one, labels[one.label] - 1) for one in objects}

    for item in items:
        facts = Facts()
        if isinstance(item.truth, Targets) and len(item.truth.boxes) == 1:
            facts = Facts(size=max(high - low for low, high in zip(*item.truth.boxes[0], strict=True)))
        if len(item.hints.target_ids) == 1 and item.scene_id not in lacking:
            try:
                target = objects_of(item.scene_id).get(item.hints.target_ids[0])
                pose = scenes.pose(item.question) if item.question.pose else None
            except SpatialEvalsError:
                lacking.add(item.scene_id)
            else:
                pose = control.viewer(pose, scenes.get(item.scene_id)) if control and pose else pose
                facts = seen_from(pose, target[0].center, target[0].lengths, target[1]) if target else facts
        found.append(facts)
    note = (
        f"The objects of {len(lacking):,} scenes are missing, so their targets' places and look-alikes are "
        "unknown. Run `spatial-evals fetch scenes`."
    )
    return found, [note] * bool(lacking)
