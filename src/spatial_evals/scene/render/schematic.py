"""A room that is known only by its labelled boxes, drawn so that it can be read.

Boxes overlap and swallow each other far more than the things in them do. So walls give way to what
hangs on them, tall things on the near side become outlines, and what is hidden shows through faintly.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from spatial_evals.records import SceneObject
from spatial_evals.scene.labels import THICKEST_WALL
from spatial_evals.scene.render.boxes import (
    FACES_PER_BOX,
    Box,
    box_mesh,
    draw_wireframes,
    label_color,
    visible_spots,
)
from spatial_evals.scene.render.camera import Camera
from spatial_evals.scene.render.drawing import Frame, draw
from spatial_evals.scene.render.labels import Spot
from spatial_evals.scene.render.overlay import INK, draw_lines

_FLOOR, _GRID, _WALL = (238, 236, 230), (205, 203, 197), (232, 236, 244)
_STUB_HEIGHT = 0.1
_MAX_GRID_LINES = 60


def is_structure(item: SceneObject) -> bool:
    """Narrower than ``labels.is_structure``: a shower wall is drawn and tagged like any other object."""
    return item.label.strip().lower() in ("wall", "walls", "floor", "ceiling")


def as_box(item: SceneObject) -> Box:
    """In the object's own mean colour where that is known, lightened because scans are dim."""
    axes = item.own_box.axes if item.own_box else None
    box = Box(item.center, item.lengths, label_color(item.label), item.label, axes=axes)
    if item.rgb is None:
        return box
    gain = (255 / min(max(*item.rgb, 1), 255)) ** 0.35
    red, green, blue = (round(min(max(level * gain, 0), 255)) for level in item.rgb)
    return replace(box, color=(red, green, blue))


class Schematic:
    def __init__(self, objects: Sequence[SceneObject]):
        self.things = [as_box(item) for item in objects if not is_structure(item)]
        self._centers = np.array([box.center for box in self.things])
        self._sizes = np.array([box.size for box in self.things])
        structure = [(item.label.strip().lower(), as_box(item)) for item in objects if is_structure(item)]
        walls = [box for label, box in structure if label.startswith("wall")]
        self._walls = [replace(box, color=_WALL) for box in walls if min(box.size[:2]) <= THICKEST_WALL]
        corners = box_mesh([as_box(item) for item in objects]).vertices
        self._low, self._high = corners.min(axis=0), corners.max(axis=0)
        floors = [box.center[2] for label, box in structure if label == "floor"]
        self.floor = min(floors, default=min(self._low[2], 0) if self._low[2] < 1 else self._low[2])
        (x, y, _), (width, depth, _) = (self._low + self._high) / 2, self._high - self._low
        self._ground = Box((x, y, self.floor - 0.03), (width + 0.1, depth + 0.1, 0.02), _FLOOR)

    @property
    def points(self) -> np.ndarray:
        """What a picture should hold."""
        return box_mesh([*self.things, *self._walls, self._ground]).vertices

    def draw(self, camera: Camera, inside: bool, top: float | None) -> tuple[Frame, list[Spot | None]]:
        """The picture without labels, and where each of ``things`` shows. ``top`` is a height cut."""
        from_above = camera.axes[2, 2] < -0.99
        from_side = not inside and not from_above
        outlined = [from_side and self._blocks_view(box, camera) for box in self.things]
        low_walls = [from_above or (from_side and self._is_near(box, camera)) for box in self._walls]
        walls = [self._stub(box) if low else box for box, low in zip(self._walls, low_walls, strict=True)]

        # Each box grows by a hair, the smaller the more, so that faces in one plane do not flicker.
        solids = [_grown(box, 0.004 / (1 + math.prod(box.size))) for box in self.things]
        mesh = box_mesh([*solids, *walls, self._ground])
        assert mesh.faces is not None
        faces = mesh.faces.reshape(-1, FACES_PER_BOX, 3)
        faces[np.flatnonzero(outlined)] = 0
        # Of a wall only the far faces are drawn, so that doors and pictures inside its box stay in front.
        tall = len(solids) + np.flatnonzero(np.logical_not(low_walls))
        faces[tall] = faces[tall, :, ::-1]
        faces[tall, -2:] = 0  # the lid
        frame = draw(mesh, camera, cuts=[] if top is None else [(0, 0, -1, top)])

        spots = visible_spots(frame.ids // FACES_PER_BOX, len(solids))
        grid = self._grid()
        draw_lines(frame, grid, [_GRID] * len(grid), [0] * len(grid))
        shown = [index for index, box in enumerate(solids) if top is None or box.center[2] < top]
        for index in shown:
            if spots[index] is None and not outlined[index] and self._is_enclosed(index, spots):
                spots[index] = spot_at(solids[index].center, camera)
        edges = [replace(solids[i], color=_edge_color(solids[i], outlined[i])) for i in shown]
        faint = [_hidden_opacity(solids[i], spots[i], camera, inside) for i in shown]
        draw_wireframes(frame, edges, faint)
        return frame, spots

    def _is_near(self, box: Box, camera: Camera) -> bool:
        """Whether a flat, upright box stands between the camera and the middle of the room."""
        axis = int(box.size[1] < box.size[0])
        middle = (self._low[axis] + self._high[axis]) / 2
        return bool((box.center[axis] - middle) * (camera.position[axis] - middle) > 0)

    def _blocks_view(self, box: Box, camera: Camera) -> bool:
        is_high = box.center[2] + box.size[2] / 2 > self.floor + 1.45
        is_broad = max(box.size[:2]) * box.size[2] > 0.7
        hangs = box.center[2] - box.size[2] / 2 > self.floor + 1.3 and min(box.size[:2]) < 0.15
        return is_high and (is_broad or hangs) and self._is_near(box, camera)

    def _is_enclosed(self, index: int, spots: Sequence[Spot | None]) -> bool:
        """Whether a thing lies within the box of one that shows, as a pillow does in a bed's."""
        center = np.array(self.things[index].center)
        holders = np.flatnonzero((np.abs(center - self._centers) < self._sizes / 2).all(axis=1))
        return any(spot and spot.area for spot in (spots[holder] for holder in holders.tolist()))

    def _stub(self, wall: Box) -> Box:
        (x, y, _), (width, depth, _) = wall.center, wall.size
        width, depth = (min(width, 0.1), depth) if width < depth else (width, min(depth, 0.1))
        center, size = (x, y, self.floor + _STUB_HEIGHT / 2), (width, depth, _STUB_HEIGHT)
        return Box(center, size, (150, 155, 165), axes=wall.axes)

    def _grid(self) -> np.ndarray:
        """Lines on the floor, one metre apart."""
        (left, near, _), (right, far, _), z = self._low, self._high, self.floor - 0.015
        if max(right - left, far - near) > _MAX_GRID_LINES:
            return np.empty((0, 2, 3))
        lines = [[(x, near, z), (x, far, z)] for x in range(math.ceil(left), math.floor(right) + 1)]
        lines += [[(left, y, z), (right, y, z)] for y in range(math.ceil(near), math.floor(far) + 1)]
        return np.array(lines).reshape(-1, 2, 3)


def spot_at(point: Sequence[float], camera: Camera) -> Spot | None:
    """Where something hidden lies in the picture, if it does."""
    x, y = camera.project(point)[0]
    return Spot(float(x), float(y), 0) if 0 <= x < camera.size[0] and 0 <= y < camera.size[1] else None


def _grown(box: Box, margin: float) -> Box:
    width, depth, height = (length + margin for length in box.size)
    return replace(box, size=(width, depth, height))


def _edge_color(box: Box, outlined: bool) -> tuple[int, int, int]:
    return (135, 140, 150) if outlined or max(box.color) < 60 else INK


def _hidden_opacity(box: Box, spot: Spot | None, camera: Camera, inside: bool) -> float:
    """Hidden edges are drawn only for a box that is mostly hidden; from inside, only for an enclosed one."""
    if inside:
        return 0.5 if spot and not spot.area else 0.0
    outline = np.ptp(camera.project(box.corners), axis=0).prod()
    return 0.5 if spot is None or spot.area < 0.1 * outline else 0.0
