"""Placing a viewer among a scene's boxes."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from spatial_evals.records import Pose, Scene
from spatial_evals.scene.labels import is_structure

_CLEARANCE = 0.3  # metres inside the room's edge, which clears a scanned wall's box
_IDENTITY = (1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 1.0)


def scan_pose(x: float, y: float, quaternion_z: float, quaternion_w: float) -> Pose:
    """A pose as SQA3D stores it. Its unrotated viewer faces -x, hence the half turn."""
    return Pose(x, y, (math.degrees(2 * math.atan2(quaternion_z, quaternion_w)) + 180) % 360, "scan")


def place(pose: Pose, scene: Scene) -> Pose:
    """The pose in the frame of the scene's boxes."""
    if pose.frame == "scene":
        return pose
    matrix = scene.alignment or _IDENTITY
    if scene.scan_center is None:
        # Without the mesh, the middle of all boxes stands in for the middle of the scan.
        x, y = pose.x, pose.y
        shift_x, shift_y = (sum(_extent(scene, axis)) / 2 for axis in (0, 1))
    else:
        x, y = pose.x + scene.scan_center[0], pose.y + scene.scan_center[1]
        shift_x, shift_y = matrix[3], matrix[7]
    x, y = matrix[0] * x + matrix[1] * y + shift_x, matrix[4] * x + matrix[5] * y + shift_y
    # Only an estimate is corrected, and only where walls or a floor show how far the room goes.
    if scene.scan_center is None and any(is_structure(box.label) for box in scene.objects):
        x, y = _indoors(x, *_extent(scene, 0)), _indoors(y, *_extent(scene, 1))
    return Pose(x, y, (pose.heading_deg + math.degrees(math.atan2(matrix[4], matrix[0]))) % 360)


def _indoors(value: float, low: float, high: float) -> float:
    if low <= value <= high:
        return value
    clearance = min(_CLEARANCE, (high - low) / 2)
    return low + clearance if value < low else high - clearance


def moved(pose: Pose, matrix: np.ndarray) -> Pose:
    """A placed viewer after the 4 x 4 motion of the whole scene."""
    x, y, _, _ = (matrix @ (pose.x, pose.y, 0, 1)).tolist()
    heading = math.radians(pose.heading_deg)
    ahead_x, ahead_y = matrix[:2, :2] @ (math.cos(heading), math.sin(heading))
    return Pose(x, y, math.degrees(math.atan2(ahead_y, ahead_x)) % 360)


def offset_from(pose: Pose, point: Sequence[float]) -> tuple[float, float]:
    """How far a point lies ahead of the viewer, and how far to the left."""
    x, y, heading = point[0] - pose.x, point[1] - pose.y, math.radians(pose.heading_deg)
    cosine, sine = math.cos(heading), math.sin(heading)
    return x * cosine + y * sine, y * cosine - x * sine


def transplant(pose: Pose, scene: Scene, other: Scene) -> Pose:
    """The pose at the same fraction of another scene's width and depth, so that it stays indoors."""
    position = []
    for axis, value in enumerate((pose.x, pose.y)):
        (low, high), (other_low, other_high) = _extent(scene, axis), _extent(other, axis)
        fraction = (value - low) / (high - low) if high > low else 0.5
        position.append(other_low + fraction * (other_high - other_low))
    return Pose(position[0], position[1], pose.heading_deg)


def _extent(scene: Scene, axis: int) -> tuple[float, float]:
    low = min((box.center[axis] - box.size[axis] / 2 for box in scene.objects), default=0.0)
    high = max((box.center[axis] + box.size[axis] / 2 for box in scene.objects), default=0.0)
    return low, high
