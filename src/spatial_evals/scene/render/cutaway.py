"""Finding a room's floor, ceiling and walls, so that a camera outside can look in.

Culling opens a room only if its faces point inwards, and leaves mouldings and curtains behind; a cloud
has no faces at all. So the ceiling and the near walls are also cut off, by planes. Anything that is
not a room, such as a single object, is left whole.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from spatial_evals.records import Geometry, SceneObject

Plane = tuple[float, float, float, float]  # keeps what has a x + b y + c z + d >= 0

_SAMPLES = 30_000
_ROOM_HEIGHTS = (1.5, 8.0)
_METRES = (1.0, 100.0, 1000.0)  # a metre in metres, centimetres and millimetres
_NARROWEST_ROOM = 1.0
_WALL_REACH = 0.4  # from the outermost geometry
_HANGING_DEPTH = 0.15
_SCANNED_FACES = 20_000  # a mesh with fewer is taken as modelled, with clean walls


@dataclass(frozen=True)
class Wall:
    outward: tuple[float, float]
    inner_face: float  # along `outward`
    needs_cut: bool  # culling alone is better where it is enough: furniture against the wall keeps its back


@dataclass(frozen=True)
class Shell:
    floor: float
    ceiling: float | None = None
    walls: tuple[Wall, ...] = ()
    can_cull: bool = True  # whether faces point into the room
    is_scan: bool = False
    metre: float = 1.0  # in the geometry's units; the other fields are in metres

    def ceiling_cuts(self) -> list[Plane]:
        margin = 0.12 if self.is_scan else 0.02
        return [] if self.ceiling is None else [(0, 0, -1, (self.ceiling - margin) * self.metre)]

    def near_walls(self, eye: np.ndarray) -> list[Wall]:
        return [wall for wall in self.walls if np.dot(wall.outward, eye[:2]) > wall.inner_face * self.metre]

    def wall_cuts(self, eye: np.ndarray) -> list[Plane]:
        """Planes that take away the walls between the eye and the room."""
        planes: list[Plane] = []
        for wall in (wall for wall in self.near_walls(eye) if wall.needs_cut):
            (x, y), face = wall.outward, wall.inner_face
            planes.append((-x, -y, 0, face - 0.002))
            if self.is_scan:  # leans inwards above table height, to catch curtains and mouldings
                planes.append((-x, -y, -0.2, face + 0.2 * (self.floor + 0.9)))
        return [(a, b, c, d * self.metre) for a, b, c, d in planes]


def without_hangings(geometry: Geometry, objects: Sequence[SceneObject], walls: Sequence[Wall]) -> Geometry:
    """The mesh less what hangs flat on these walls, which would otherwise float in front of the room."""
    if geometry.faces is None:
        return geometry
    hanging = np.zeros(len(geometry.vertices), bool)
    for item in objects:
        center, half = np.array(item.center), np.array(item.size) / 2
        reaches = (
            w.inner_face - np.dot(w.outward, center[:2]) + np.dot(np.abs(w.outward), half[:2]) for w in walls
        )
        if any(reach < _HANGING_DEPTH for reach in reaches):
            hanging |= (np.abs(geometry.vertices - center) <= half + 0.005).all(axis=1)
    if not hanging.any():
        return geometry
    return replace(geometry, faces=geometry.faces[~hanging[geometry.faces].all(axis=1)])


def find_shell(geometry: Geometry, any_units: bool) -> Shell:
    """With ``any_units``, a room's height tells whether it is in metres, centimetres or millimetres."""
    points, normals = surface_samples(geometry)
    floor, top = (float(level) for level in np.percentile(points[:, 2], [1, 99.5]))
    can_cull = True
    if normals is not None:
        low = normals[points[:, 2] < floor + 0.05 * (top - floor) + 1e-9, 2]
        can_cull = bool((low > 0.7).sum() >= 1.5 * (low < -0.7).sum())
    no_room = Shell(floor, can_cull=can_cull)
    metres = _METRES if any_units else _METRES[:1]
    metre = next((m for m in metres if _ROOM_HEIGHTS[0] <= (top - floor) / m <= _ROOM_HEIGHTS[1]), None)
    if metre is None:
        return no_room
    points, floor, top = points / metre, floor / metre, top / metre

    cos, sin = _wall_direction(points)
    u, v, z = points[:, 0] * cos + points[:, 1] * sin, points[:, 1] * cos - points[:, 0] * sin, points[:, 2]
    across, along, height = _unit(u), _unit(v), (z - floor) / (top - floor)
    middle = (np.abs(across - 0.5) < 0.42) & (np.abs(along - 0.5) < 0.42)
    has_floor = _coverage(across, along, middle & (z < floor + 0.2)) > 0.25
    has_contents = (middle & (height > 0.08) & (height < 0.85)).mean() > 0.001
    if min(np.ptp(u), np.ptp(v)) < _NARROWEST_ROOM or not has_floor or not has_contents:
        return no_room

    sides = [
        ((cos, sin), u, along),
        ((-cos, -sin), -u, along),
        ((-sin, cos), v, across),
        ((sin, -cos), -v, across),
    ]
    is_scan = geometry.faces is None or len(geometry.faces) > _SCANNED_FACES
    walls = []
    for (x, y), out, side in sides:
        if (face := _inner_face(out, side, height, 0.4)) is not None:
            needs_cut = is_scan or not can_cull
            if normals is not None and not needs_cut:
                outside = (out > face - 0.01) & (normals[:, 0] * x + normals[:, 1] * y > 0.7)
                needs_cut = _coverage(side, height, outside) > 0.6
            walls.append(Wall((x, y), face, needs_cut))
    least = 0.15 if is_scan and len(walls) > 1 else 0.6  # a scan often holds only patches of its ceiling
    ceiling = _inner_face(z[middle], across[middle], along[middle], least)
    if ceiling is not None and ceiling < max(top - _WALL_REACH, floor + 1.9):
        ceiling = None  # only the tops of furniture
    return Shell(floor, ceiling, tuple(walls), can_cull, is_scan, metre)


def surface_samples(geometry: Geometry) -> tuple[np.ndarray, np.ndarray | None]:
    """Points spread evenly by area, and a mesh's unit normals there."""
    if geometry.faces is not None and len(geometry.faces):
        faces = geometry.faces
        if len(faces) > 2 * _SAMPLES:  # golden-ratio steps, which no regular grid can keep time with
            faces = faces[(_sequence(2 * _SAMPLES, 0.6180339887) * len(faces)).astype(np.intp)]
        a, b, c = geometry.vertices[faces.T].astype(float)
        normals = np.cross(b - a, c - a)
        areas = np.sqrt((normals**2).sum(axis=1))
        if areas.any():
            totals = np.cumsum(areas)
            picked = np.searchsorted(totals, (np.arange(_SAMPLES) + 0.5) / _SAMPLES * totals[-1])
            root, share = np.sqrt(_sequence(_SAMPLES, 0.7548776662)), _sequence(_SAMPLES, 0.5698402910)
            a, b, c = a[picked], b[picked], c[picked]
            points = a + root[:, None] * (b - a + share[:, None] * (c - b))
            return points, normals[picked] / areas[picked, None]
    return geometry.vertices[:: max(1, len(geometry.vertices) // _SAMPLES)].astype(float), None


def _sequence(count: int, step: float) -> np.ndarray:
    return (0.5 + step * np.arange(count)) % 1


def _wall_direction(points: np.ndarray) -> tuple[float, float]:
    """Cosine and sine of the turn at which the points line up best with the axes."""
    x, y = (points[::4, :2] - np.median(points[:, :2], axis=0)).clip(-100, 100).T

    def sharpness(angle: float) -> int:
        cos, sin = math.cos(angle), math.sin(angle)
        rows = (((along + 150) / 0.05).astype(np.intp) for along in (x * cos + y * sin, y * cos - x * sin))
        return sum(int((np.bincount(row) ** 2).sum()) for row in rows)

    best = max((math.radians(degrees) for degrees in range(90)), key=sharpness)
    return math.cos(best), math.sin(best)


def _unit(values: np.ndarray) -> np.ndarray:
    low, high = np.percentile(values, [0.5, 99.5])
    return (values - low) / ((high - low) or 1)


def _coverage(first: np.ndarray, second: np.ndarray, chosen: np.ndarray) -> float:
    """The share of a coarse grid over the unit square that the chosen points touch."""
    rows, columns = ((values[chosen] * 12).astype(np.intp).clip(0, 11) for values in (first, second))
    return np.count_nonzero(np.bincount(rows * 12 + columns)) / 144


def _inner_face(out: np.ndarray, first: np.ndarray, second: np.ndarray, least: float) -> float | None:
    """How far out the innermost broad sheet near the outside lies, if there is one."""
    edge = float(np.percentile(out, 99))
    sheets = [np.abs(out - level) < 0.04 for level in np.arange(edge - _WALL_REACH, edge + 0.04, 0.04)]
    coverages = [_coverage(first, second, sheet) for sheet in sheets]
    for sheet, coverage in zip(sheets, coverages, strict=True):
        if coverage >= max(least, 0.85 * max(coverages)):
            values = out[sheet]
            middle = np.median(values)
            return float(middle - 3 * np.median(np.abs(values - middle)))  # clear of a scan's noise
    return None
