"""A prediction against the truth, as boxes. Needs neither Blender nor the scene's picture.

Green outlines are the true objects in view. Solid boxes are the prediction: red if it matches no object.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image

from spatial_evals.scene.render import Box, Camera, draw_boxes, draw_wireframes
from spatial_evals.scene.render.overlay import draw_lines
from spatial_evals.scorers.layout.frames import rotated
from spatial_evals.scorers.layout.matching import match_for_drawing
from spatial_evals.scorers.layout.records import ON_WALLS, Placed, Truth
from spatial_evals.tasks.ideal.data.annotations import Annotations

TRUE_GREEN = (0, 150, 60)
MATCHED_BLUE = (150, 180, 235)
INVENTED_RED = (235, 70, 60)
_ROOM_GREY = (150, 150, 150)
_FRONT_INK = (20, 40, 130)
_THINNEST = 0.02  # so that a box without size still shows


def draw_comparison(
    scene: Annotations, objects: Sequence[Placed], size: tuple[int, int] | None
) -> Image.Image:
    """The view from the scene's camera, if it has one, and to its right the view from above."""
    if scene.viewpoint is None:
        return draw_from_above(scene, objects, size[1] if size else 720)
    view = _draw(scene.truth, objects, scene.viewpoint.camera(size))
    both = Image.new("RGB", (view.width + 2 + view.height, view.height), _ROOM_GREY)
    both.paste(view)
    both.paste(draw_from_above(scene, objects, view.height), (view.width + 2, 0))
    return both


def draw_from_above(scene: Annotations, objects: Sequence[Placed], size: int) -> Image.Image:
    """In the model's frame: the scene's camera, a grey wedge, looks up the picture."""
    truth = scene.truth
    up = (*rotated(0, 1, truth.turn_deg or 0), 0)
    far_above = (0, 0, 40 * max(*truth.room_size, 1))
    camera = Camera.look_at(far_above, (0, 0, 0), (size, size), up=up).fitted(_room(truth).corners, 0.07)
    wedge = []
    if view := scene.viewpoint:
        x, y, z = view.location
        rays = (rotated(side, 0.4, np.degrees(view.euler[2])) for side in (-0.4, 0.4))
        wedge = [[(x, y, z), (x + across, y + along, z)] for across, along in rays]
    return _draw(truth, objects, camera, wedge)


def _draw(truth: Truth, objects: Sequence[Placed], camera: Camera, marks: Sequence[Any] = ()) -> Image.Image:
    partners = {column: truth.visible[row] for row, column in match_for_drawing(truth, objects)}
    # The judge reads this picture, so no words of the model's own may appear in it.
    known = {true.category for true in truth.objects}
    named = (p if p.category in known else p._replace(category="") for p in objects)
    predicted = [_predicted_box(placed, partners.get(index)) for index, placed in enumerate(named)]
    true = [Box(p.position, p.dimensions, TRUE_GREEN, yaw_deg=p.yaw or 0) for p in truth.visible]
    frame = draw_boxes(predicted, camera)
    draw_wireframes(frame, [_room(truth)], hidden_opacity=0)
    draw_wireframes(frame, true, hidden_opacity=0.6)
    lines = [(mark, _ROOM_GREY) for mark in marks]
    for boxes, things, ink in ((true, truth.visible, TRUE_GREEN), (predicted, objects, _FRONT_INK)):
        lines += [(_front(box), ink) for box, p in zip(boxes, things, strict=True) if p.yaw is not None]
    if lines:
        draw_lines(
            frame, np.array([line for line, _ in lines]), [ink for _, ink in lines], [0.6] * len(lines)
        )
    return frame.image


def _room(truth: Truth) -> Box:
    return Box((0, 0, truth.room_size[2] / 2), truth.room_size, _ROOM_GREY)


def _predicted_box(placed: Placed, true: Placed | None) -> Box:
    x, y, z = placed.position
    width, depth, height = (max(side, _THINNEST) for side in placed.dimensions)
    if true and true.category not in ON_WALLS:  # as in Blender, it keeps standing on the floor
        z = true.position[2] + (height - true.dimensions[2]) / 2
    color = MATCHED_BLUE if true else INVENTED_RED
    return Box((x, y, z), (width, depth, height), color, placed.category, placed.yaw or 0)


def _front(box: Box) -> list[tuple[float, float, float]]:
    """A tick that stands out from the top of the front side."""
    x, y, z = box.center
    ends = (rotated(0, box.size[1] / 2 + reach, box.yaw_deg) for reach in (0, 0.15))
    return [(x + across, y + along, z + box.size[2] / 2) for across, along in ends]
