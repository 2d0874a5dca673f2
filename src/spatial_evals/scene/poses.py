"""Placing a viewer among a scene's boxes."""

from __future__ import annotations

import math

from spatial_evals.records import Pose, Scene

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
        shift_x, shift_y = (_middle(scene, axis) for axis in (0, 1))
    else:
        x, y = pose.x + scene.scan_center[0], pose.y + scene.scan_center[1]
        shift_x, shift_y = matrix[3], matrix[7]
    return Pose(
        matrix[0] * x + matrix[1] * y + shift_x,
        matrix[4] * x + matrix[5] * y + shift_y,
        (pose.heading_deg + math.degrees(math.atan2(matrix[4], matrix[0]))) % 360,
    )


def _middle(scene: Scene, axis: int) -> float:
    low = min((box.center[axis] - box.size[axis] / 2 for box in scene.objects), default=0.0)
    high = max((box.center[axis] + box.size[axis] / 2 for box in scene.objects), default=0.0)
    return (low + high) / 2
