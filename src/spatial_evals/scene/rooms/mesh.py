"""Coloured meshes of furniture and of whole rooms. Every face points out of its solid, or into the room."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cache
from itertools import pairwise

import numpy as np

from spatial_evals.records import Geometry, Vector
from spatial_evals.scene.rooms.model import COLOURS, FLOOR_RGB, WALL_RGB, Room
from spatial_evals.scene.rooms.shapes import ON_WALLS, SHAPES
from spatial_evals.scene.rooms.solids import Paint, Solid, box

MESH_VERSION = 3  # raise it when a shape changes, so that cached pictures are drawn anew

_SQUARE = np.array([(-1.0, -1.0), (1.0, -1.0), (1.0, 1.0), (-1.0, 1.0)])
_CIRCLE = np.array(
    [(math.cos(step * math.pi / 8), math.sin(step * math.pi / 8)) for step in range(16)]
).round(6)
_BOARD_WIDTH = 0.4
_SKIRTING = 0.09


def furniture_mesh(
    label: str,
    center: Vector,
    dimensions: Vector,
    yaw: float | None = None,
    rgb: Sequence[float] | None = None,
) -> Geometry:
    """One piece that fills its box. A label without a shape of its own is drawn as a plain box.

    ``dimensions`` are in the piece's own frame: side to side, front to back, height. At yaw 0 its front
    faces +y, and yaw runs anticlockwise in degrees, so it is a SceneObject's ``facing_deg`` less 90.
    """
    label = label.replace("_", " ").strip().lower()
    unit, faces, paints, counts = _built(label if label in SHAPES else "")
    angle = math.radians(yaw or 0)
    cos, sin = round(math.cos(angle), 12), round(math.sin(angle), 12)
    x, y, z = ((unit - 0.5) * dimensions).T
    vertices = np.column_stack([cos * x - sin * y, sin * x + cos * y, z]) + center
    colours = np.array(
        [_painted(paint, COLOURS["gray"] if rgb is None else rgb) for paint in paints], np.uint8
    )
    return Geometry(vertices, np.repeat(colours, counts, axis=0), faces.copy())


def shell_mesh(size: Vector) -> Geometry:
    """Floor, walls and ceiling, visible only from inside."""
    x, y, height = size[0] / 2, size[1] / 2, size[2]
    quads: list[tuple[Sequence[tuple[float, ...]], list[int]]]
    quads = [([(-x, -y, height), (-x, y, height), (x, y, height), (x, -y, height)], _painted(1.6, WALL_RGB))]
    edges = np.linspace(-y, y, max(1, round(size[1] / _BOARD_WIDTH)) + 1)
    for board, (near, far) in enumerate(pairwise(edges)):
        corners = [(-x, near, 0), (x, near, 0), (x, far, 0), (-x, far, 0)]
        quads.append((corners, _painted(1 - 0.03 * (board % 2), FLOOR_RGB)))
    outline = [(-x, -y), (-x, y), (x, y), (x, -y)]
    for start, end in zip(outline, outline[1:] + outline[:1], strict=True):
        for low, high, shade in ((0, _SKIRTING, 0.8), (_SKIRTING, height, 1.0)):
            quads.append(
                ([(*start, low), (*end, low), (*end, high), (*start, high)], _painted(shade, WALL_RGB))
            )
    faces = 4 * np.arange(len(quads))[:, None, None] + np.array([(0, 1, 2), (0, 2, 3)])
    return Geometry(
        np.array([corners for corners, _ in quads], float).reshape(-1, 3),
        np.repeat(np.array([colour for _, colour in quads], np.uint8), 4, axis=0),
        faces.reshape(-1, 3),
    )


def room_mesh(room: Room) -> Geometry:
    """The room's shell and furniture as one coloured mesh, in the frame of its boxes."""
    pieces = (furniture_mesh(one.label, one.center, one.dimensions, one.yaw, one.rgb) for one in room.pieces)
    return joined([shell_mesh(room.size), *pieces])


def joined(meshes: Sequence[Geometry]) -> Geometry:
    """Several coloured meshes as one."""
    starts = np.cumsum([0, *(len(mesh.vertices) for mesh in meshes)])
    return Geometry(
        np.concatenate([mesh.vertices for mesh in meshes]),
        np.concatenate([np.asarray(mesh.colors) for mesh in meshes]),
        np.concatenate([mesh.faces + start for mesh, start in zip(meshes, starts, strict=False)]),
    )


def _painted(paint: Paint, rgb: Sequence[float]) -> list[int]:
    if isinstance(paint, tuple):
        return list(paint)
    return [round(value * paint if paint <= 1 else value + (255 - value) * (paint - 1)) for value in rgb]


@cache
def _built(label: str) -> tuple[np.ndarray, np.ndarray, list[Paint], list[int]]:
    """Vertices, faces, and each solid's paint and number of vertices."""
    solids = SHAPES[label]() if label else [box()]
    vertices, faces = [], []
    counts: list[int] = []
    for solid in solids:
        points, triangles = _prism(solid)
        if label in ON_WALLS:
            triangles = triangles[(points[triangles][:, :, 1] > solid.y[1] - 1e-9).all(axis=1)]
        vertices.append(points)
        faces.append(triangles + sum(counts))
        counts.append(len(points))
    return np.concatenate(vertices), np.concatenate(faces), [solid.paint for solid in solids], counts


def _prism(solid: Solid) -> tuple[np.ndarray, np.ndarray]:
    outline = _SQUARE if solid.axis is None else _CIRCLE
    sides = len(outline)
    ends = zip(solid.radii, (-1, 1), strict=True)
    points = np.concatenate(
        [np.column_stack([outline * radius, np.full(sides, end)]) for radius, end in ends]
    )
    if solid.axis == "y":
        points = points[:, [1, 2, 0]]  # a rotation, so faces keep their winding
    low, high = np.array([solid.x, solid.y, solid.z], float).T
    faces = []
    for this in range(sides):
        following = (this + 1) % sides
        faces += [(this, following, following + sides), (this, following + sides, this + sides)]
    for this in range(1, sides - 1):
        faces += [(0, this + 1, this), (sides, sides + this, sides + this + 1)]
    return low + (points + 1) / 2 * (high - low), np.array(faces)
