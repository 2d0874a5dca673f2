"""Scenes and layouts from above, as rectangles for the page to draw.

A rectangle is [label, x, y, width, depth, yaw in degrees or null, kind]. Lower things come first.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

from spatial_evals.records import Scene
from spatial_evals.scorers.boxes.grounding import Targets
from spatial_evals.scorers.layout.records import Layout, Placed, Truth

Rectangle = list[Any]
_MOST_RECTANGLES = 300
_FARTHEST = 1000.0  # metres; a model's box may lie anywhere
_SHELL = {"wall": "wall", "floor": "floor"}


def scene_plan(scene: Scene) -> list[Rectangle]:
    boxes = sorted(
        (box for box in scene.objects if box.label != "ceiling"), key=lambda b: b.center[2] + b.size[2] / 2
    )
    return [
        [
            f"#{box.id} {box.label}",
            *_rounded(*box.center[:2], *box.size[:2]),
            None,
            _SHELL.get(box.label, "object"),
        ]
        for box in boxes[:_MOST_RECTANGLES]
    ]


def layout_plan(truth: Truth, answer: Any) -> list[Rectangle]:
    """The room and its visible objects, with the predicted ones on top."""
    room = ["room", 0, 0, *_rounded(*truth.room_size[:2]), None, "floor"]
    predicted = Layout.from_answer(answer).objects if answer else ()
    return [room, *_placed(truth.visible, "true"), *_placed(predicted[:_MOST_RECTANGLES], "predicted")]


def box_plan(targets: Targets, answer: Any) -> list[Rectangle]:
    """The boxes that a description means, and those of the answer, which may name them by id."""
    parts = () if answer is None else [answer] if _is_single(answer) else answer
    predicted = [targets.candidates.get(part) if isinstance(part, int) else part for part in parts]
    return [*_boxes(targets.boxes, "true"), *_boxes(filter(None, predicted[:_MOST_RECTANGLES]), "predicted")]


def _is_single(answer: Any) -> bool:
    """Whether it is one id or one box, whose first corner is three numbers, and not a list of them."""
    return isinstance(answer, int) or (
        bool(answer) and not isinstance(answer[0], int) and len(answer[0]) == 3
    )


def candidate_plan(targets: Targets) -> list[Rectangle]:
    """The scene's unlabelled boxes, for when no source has the scene itself."""
    return _boxes(list(targets.candidates.values())[:_MOST_RECTANGLES], "object")


def _boxes(boxes: Iterable[Any], kind: str) -> list[Rectangle]:
    return [
        ["", *_rounded((left + right) / 2, (near + far) / 2, right - left, far - near), None, kind]
        for (left, near, _), (right, far, _) in boxes
        if all(abs(number) < _FARTHEST for number in (left, near, right, far))
    ]


def _placed(objects: Iterable[Placed], kind: str) -> list[Rectangle]:
    return [
        [thing.category[:40], *_rounded(*numbers), thing.yaw, kind]
        for thing in objects
        for numbers in [(*thing.position[:2], *(max(side, 0) for side in thing.dimensions[:2]))]
        if all(math.isfinite(number) and abs(number) < _FARTHEST for number in numbers)
    ]


def _rounded(*numbers: float) -> list[float]:
    return [round(number, 2) for number in numbers]
