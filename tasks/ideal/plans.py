"""A layout from above: the room, the camera, and the predicted boxes over the true ones."""

from __future__ import annotations

import math
from typing import Any

from spatial_evals.extend.plan import Outline, Plan
from spatial_evals.records import Pose
from spatial_evals.scorers.layout.boxes import box_of, is_outside
from spatial_evals.scorers.layout.records import Layout, Placed, Truth
from spatial_evals.scorers.layout.scene import compare
from spatial_evals.tasks.ideal.data.annotations import Annotations, Viewpoint


def layout_plan(annotations: Annotations, layout: Layout | None) -> Plan:
    truth, viewpoint = annotations.truth, annotations.viewpoint
    predicted = layout.objects if layout else ()
    seen = set(truth.visible)
    outlines = [
        Outline("floor", 0, 0, *truth.room_size[:2]),
        *(_outline("true" if thing in seen else "unseen", thing) for thing in truth.objects),
        *(_outline("outside" if _passes_a_wall(thing, truth) else "predicted", thing) for thing in predicted),
    ]
    note = ""
    if predicted:
        note = (
            f"Predicted boxes that reach through a wall, the floor or the ceiling: "
            f"{compare(truth, predicted).outside:,} of {len(predicted):,}."
        )
    if viewpoint is None:
        return Plan(outlines, note=f"{note} This scene's files do not place the camera.".strip())
    return Plan(outlines, camera=_pose(viewpoint), view_deg=_view_deg(viewpoint), note=note)


def _outline(kind: Any, thing: Placed) -> Outline:
    width, depth = (max(side, 0) for side in thing.dimensions[:2])
    return Outline(kind, *thing.position[:2], width, depth, thing.category, thing.yaw)


def _passes_a_wall(thing: Placed, truth: Truth) -> bool:
    return is_outside((*box_of(thing)[:4], 0, 0), truth.room_size)


def _pose(viewpoint: Viewpoint) -> Pose:
    (cx, sx), (_, sy), (cz, sz) = ((math.cos(angle), math.sin(angle)) for angle in viewpoint.euler)
    # The camera looks down its own -z.
    heading = math.atan2(sx * cz - cx * sy * sz, -(cx * sy * cz + sx * sz))
    return Pose(*viewpoint.location[:2], math.degrees(heading))


def _view_deg(viewpoint: Viewpoint) -> float:
    across = viewpoint.sensor_mm * viewpoint.resolution[0] / max(viewpoint.resolution)
    return math.degrees(2 * math.atan(across / 2 / viewpoint.focal_mm))
