"""A generated room and its pieces. The origin is the middle of the floor."""

from __future__ import annotations

from dataclasses import dataclass

from spatial_evals.records import Scene, SceneObject, Vector

# Far apart, so that each keeps its name under a renderer's shading.
COLOURS = {
    "red": (205, 35, 35),
    "orange": (250, 135, 20),
    "yellow": (245, 220, 40),
    "green": (45, 155, 60),
    "blue": (40, 90, 210),
    "purple": (130, 55, 175),
    "pink": (250, 150, 195),
    "brown": (125, 78, 40),
    "black": (32, 32, 32),
    "white": (246, 246, 246),
    "gray": (128, 128, 128),
}
WALL_RGB = (228, 228, 222)
FLOOR_RGB = (214, 198, 168)
_SHELL = 0.1  # thickness of the boxes of walls and floor, which lie outside the room's size


@dataclass(frozen=True, slots=True)
class Piece:
    """One object. At yaw 0 its front faces +y, as in IDEAL-Bench; yaw runs anticlockwise."""

    label: str
    center: Vector
    dimensions: Vector  # side to side, front to back, height
    yaw: int | None  # a multiple of 90, or None for a thing without a front
    colour: str

    @property
    def category(self) -> str:
        return self.label.replace(" ", "_")

    @property
    def size(self) -> Vector:
        """The extents along the room's axes."""
        width, depth, height = self.dimensions
        return (depth, width, height) if self.yaw in (90, 270) else self.dimensions

    @property
    def facing_deg(self) -> float | None:
        return None if self.yaw is None else float((self.yaw + 90) % 360)

    @property
    def rgb(self) -> tuple[int, int, int]:
        return COLOURS[self.colour]

    @property
    def stands_on_floor(self) -> bool:
        return self.center[2] - self.dimensions[2] / 2 < 0.005 and self.label not in ("door", "rug")


@dataclass(frozen=True, slots=True)
class Room:
    id: str
    kind: str  # one of IDEAL-Bench's room types
    size: Vector  # between the walls, along x, y and z
    pieces: tuple[Piece, ...]

    def scene(self) -> Scene:
        """The pieces, numbered from 0 in their order, then the four walls and the floor."""
        width, depth, height = self.size
        x, y = (width + _SHELL) / 2, (depth + _SHELL) / 2
        boxes = [
            (piece.label, piece.center, piece.size, piece.rgb, piece.facing_deg) for piece in self.pieces
        ]
        boxes += [
            ("wall", (0.0, -y, height / 2), (width, _SHELL, height), WALL_RGB, 90.0),
            ("wall", (x, 0.0, height / 2), (_SHELL, depth, height), WALL_RGB, 180.0),
            ("wall", (0.0, y, height / 2), (width, _SHELL, height), WALL_RGB, 270.0),
            ("wall", (-x, 0.0, height / 2), (_SHELL, depth, height), WALL_RGB, 0.0),
            ("floor", (0.0, 0.0, -_SHELL / 2), (width, depth, _SHELL), FLOOR_RGB, None),
        ]
        return Scene(self.id, tuple(SceneObject(number, *box) for number, box in enumerate(boxes)))
