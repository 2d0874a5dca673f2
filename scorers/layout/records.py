"""Predicted and true layouts, and the benchmark's vocabulary."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from spatial_evals.records import Vector

ROOM_TYPES = (
    "bedroom",
    "homestudio",
    "livingroom",
    "kitchen",
    "bathroom",
    "diningroom",
    "office",
    "classroom",
    "meetingroom",
    "library",
)
WITHOUT_FRONT = frozenset({"plant", "large_plant_container", "floor_lamp", "rug", "ceiling_lamp"})
ON_WALLS = frozenset({"mirror", "wall_art"})

_DESKS = ("simple_desk", "simple_desk_base")
# By room type: the word that marks a prediction as one of a group, and the group's true categories.
GRID_GROUPS: Mapping[str, Mapping[str, tuple[str, ...]]] = {
    "classroom": {"desk": (*_DESKS, "student_desk"), "chair": ("swivel_chair", "student_chair")},
    "office": {"desk": _DESKS, "chair": ("swivel_chair",)},
    "library": {"block": ("library_block",)},
}


def normal_name(name: str) -> str:
    return name.strip().lower()


class Placed(NamedTuple):
    """One object. Its dimensions are side to side, front to back and height."""

    category: str  # as ``normal_name`` gives it
    position: Vector
    dimensions: Vector
    yaw: float | None = None
    id: str = ""


@dataclass(frozen=True, slots=True)
class Layout:
    """A prediction, in the world frame."""

    room_type: str
    objects: tuple[Placed, ...]

    def to_answer(self) -> dict[str, Any]:
        """The JSON form that predictions, logs and result files keep."""
        objects = [
            {"category": category, "position": list(position), "dimensions": list(size), "rotation_yaw": yaw}
            for category, position, size, yaw, _ in self.objects
        ]
        return {"room_type": self.room_type, "objects": objects}

    @classmethod
    def from_answer(cls, answer: Mapping[str, Any]) -> Layout:
        objects = (
            Placed(o["category"], _vector(o["position"]), _vector(o["dimensions"]), o["rotation_yaw"])
            for o in answer["objects"]
        )
        return cls(answer["room_type"], tuple(objects))


def _vector(values: list[float | None]) -> Vector:
    x, y, z = (float("nan") if value is None else value for value in values)  # JSON has null for NaN
    return x, y, z


@dataclass(frozen=True, slots=True)
class Truth:
    """What a scene is scored against."""

    room_type: str
    room_size: Vector
    objects: tuple[Placed, ...]  # the whole room
    visible: tuple[Placed, ...]  # in the same order
    turn_deg: int | None  # from the model's frame to the world's; None without a camera

    @property
    def is_grid(self) -> bool:
        return self.room_type in GRID_GROUPS


# The model's frame is the world's, turned by the quarter turn nearest to the camera's heading.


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
