"""The cameras of the named views.

A side's two digits are the signs of its camera's x and y: ``01`` stands at -x, +y.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from spatial_evals.records import Eye, Pose
from spatial_evals.scene.render.camera import Camera

BIRD = "bird"
SIDES = ("00", "01", "10", "11")

EYE_HEIGHT = 1.6
EGO_FOV_DEG, WALKING_FOV_DEG = 100, 90
_EGO_TILT_DEG = 18
_SIDE_ELEVATION_DEG = 45
_PAPER_FOV_DEG = math.degrees(2 * math.atan(18 / 45))  # a 45 mm lens on a 36 mm sensor


def view_names(value: Any) -> tuple[str, ...]:
    """Views as a front end hands them over. The hosts read ``00`` and ``01`` as the numbers 0 and 1."""
    parts = value if isinstance(value, list | tuple) else str(value).replace("+", ",").split(",")
    names = [str(part).strip().lower().zfill(2) if str(part).strip() else "" for part in parts]
    names = [BIRD if name == "bev" else name for name in names]
    if not names or not set(names) <= {BIRD, *SIDES}:
        raise ValueError(f"choose from {', '.join(SIDES)} and {BIRD}")
    return tuple(dict.fromkeys(names))


def side_signs(side: str) -> tuple[int, int]:
    return 2 * int(side[0]) - 1, 2 * int(side[1]) - 1


def side_towards(x: float, y: float) -> str:
    """The side whose camera lies in this direction from the middle."""
    return f"{int(x > 0)}{int(y > 0)}"


def paper_camera(view: str, low: np.ndarray, high: np.ndarray, size: tuple[int, int]) -> Camera:
    """The camera of Jin, He and Yang (arXiv:2502.08503) for a scan with this bounding box."""
    middle, r = (low + high) / 2, float((high - low).sum()) / 6 or 1.0
    if view == BIRD:
        return Camera.look_at(middle + np.array([0, 0, 7 * r]), middle, size, _PAPER_FOV_DEG, (0, 1, 0), 0.1)
    position = middle + 3 * r * np.array([*side_signs(view), 1])
    return Camera.look_at(position, middle, size, _PAPER_FOV_DEG, near=0.1)


def eye_of(view: str, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Where the fitted camera stands, for a scene with this bounding box."""
    rise = math.sqrt(2) * math.tan(math.radians(_SIDE_ELEVATION_DEG))
    # From above: near enough for things on walls to show, far enough to read like a plan.
    offset = [0, 0, 2.2] if view == BIRD else [*side_signs(view), rise]
    return np.asarray((low + high) / 2 + (math.dist(low, high) or 1.0) * np.array(offset))


def fitted_camera(view: str, points: np.ndarray, size: tuple[int, int]) -> Camera:
    """A camera whose picture the points fill. From above, +x is to the right and +y is up."""
    low, high = points.min(axis=0), points.max(axis=0)
    up, span = (0, 1, 0) if view == BIRD else (0, 0, 1), math.dist(low, high) or 1.0
    camera = Camera.look_at(eye_of(view, low, high), (low + high) / 2, size, up=up, near=span / 100)
    return camera.fitted(points, margin=0.03 if view == BIRD else 0.01)


def ego_camera(pose: Pose, floor: float, size: tuple[int, int], metre: float) -> Camera:
    """A standing viewer's wide view, tilted a little down."""
    eye = Eye(pose.x, pose.y, pose.heading_deg, -_EGO_TILT_DEG, EYE_HEIGHT)
    return eye_camera(eye, floor, size, metre, EGO_FOV_DEG, near=0.05)


def eye_camera(
    eye: Eye,
    floor: float,
    size: tuple[int, int],
    metre: float,
    fov_deg: float = WALKING_FOV_DEG,
    near: float = 0.02,
) -> Camera:
    heading, place = math.radians(eye.heading), np.array([eye.x, eye.y, floor + eye.height * metre])
    ahead = np.array([math.cos(heading), math.sin(heading), math.tan(math.radians(eye.tilt))])
    return Camera.look_at(place, place + ahead, size, fov_deg, near=near * metre)
