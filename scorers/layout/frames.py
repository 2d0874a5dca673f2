"""The model's frame is the world's, turned by the quarter turn nearest to the camera's heading."""

from __future__ import annotations

import math

from spatial_evals.records import Vector


def camera_turn(euler_z: float) -> int:
    """Degrees from the model's frame to the world's, given the camera's Z angle in radians."""
    return 90 * round(math.remainder(math.degrees(euler_z), 360) / 90)


def rotated(x: float, y: float, degrees: float) -> tuple[float, float]:
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return x * cos - y * sin, x * sin + y * cos


def turned_position(position: Vector, turn_deg: int) -> Vector:
    x, y = rotated(position[0], position[1], turn_deg)
    return round(x, 4), round(y, 4), round(position[2], 4)


def turned_yaw(yaw: float, turn_deg: int) -> int:
    """Upstream floors, so an error of +30.9 degrees passes the 30 degree test and -30.4 fails it."""
    return math.floor((yaw + turn_deg) % 360)
