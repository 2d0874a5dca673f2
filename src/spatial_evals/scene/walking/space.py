"""Where in a scene a viewer can go. Lengths are in metres, and heights count from the floor.

A viewer is a column from the ankles up to the eye. Each obstacle has a gap to it, and a move stops before
any gap falls under ``_RADIUS``, or under what it was at the start: a benchmark's pose may be anywhere.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from scipy.spatial import ConvexHull, KDTree

from spatial_evals.records import Eye, SceneObject
from spatial_evals.scene.labels import FLOORS, STRUCTURE, THICKEST_WALL, WALLS, noun_of
from spatial_evals.scene.render.boxes import box_mesh
from spatial_evals.scene.render.schematic import as_box

_RADIUS = 0.15
_LOWEST_EYE, _HIGHEST_EYE = 0.3, 2.0

_ANKLE, _CHEST = 0.15, 1.3  # a viewer steps over what is lower, and may sit on what is between
_WIDEST_HOLE = 0.4  # how far from any of a scan's surfaces its floor is taken to go on
_SQUEEZED = 0.04
_SEATED = 0.07  # from the nearest point of a low surface. Any further, the viewer stands beside it
_PACE = 0.01
_ELBOW_ROOM = 0.5
_PLACES = 24  # along each side of the grid from which a start is chosen


class Space:
    """``surface`` holds points on the mesh or cloud, which has walls and things that no box tells of."""

    def __init__(self, objects: Sequence[SceneObject], floor: float, surface: np.ndarray | None):
        corners = box_mesh([as_box(item) for item in objects]).vertices
        points = np.concatenate([corners, *([] if surface is None else [surface])])[:, :2]
        hull = ConvexHull(points, qhull_options="QJ")  # joggled, as they may lie in one line
        self._sides, self._low, self._high = hull.equations, points.min(axis=0), points.max(axis=0)
        self._middle = complex(*(self._low + self._high) / 2)

        # Each box as a rectangle on the floor, with a bottom and a top. Places there are complex numbers.
        corners = corners.reshape(-1, 8, 3)
        places, heights = _places(corners), corners[..., 2] - floor
        edges = places[:, [1, 2, 4]] - places[:, :1]
        longest = np.exp(1j * np.angle(edges[np.arange(len(edges)), np.abs(edges).argmax(axis=1)]))
        turned, nouns = places / longest[:, None], [noun_of(item.label) for item in objects]
        halves = np.ptp([turned.real, turned.imag], axis=2) / 2
        is_wall, is_thing = np.isin(nouns, list(WALLS)), ~np.isin(nouns, list(STRUCTURE))
        is_open = np.isin(nouns, list(FLOORS)) | (is_wall & (2 * halves[1] > THICKEST_WALL))
        is_solid = ~is_open & (heights.max(axis=1) > _ANKLE)
        self._middles, self._ways = places.mean(axis=1)[is_solid], longest[is_solid]
        self._halves = halves[:, is_solid]
        self._bottoms, self._tops = heights.min(axis=1)[is_solid], heights.max(axis=1)[is_solid]
        self._is_wall, self._is_thing = is_wall[is_solid], is_thing[is_solid]

        self._trees = None
        if surface is not None:
            surface = surface - (0, 0, floor)
            low = surface[(surface[:, 2] > _ANKLE) & (surface[:, 2] < _CHEST)]
            parts = low[:, :2], surface, surface[:, :2]
            self._trees = [KDTree(part, balanced_tree=False, compact_nodes=False) for part in parts]

    def _box_gaps(self, eyes: np.ndarray) -> np.ndarray:
        """A row for each eye and a column for each box. Negative inside."""
        own = (_places(eyes)[:, None] - self._middles) / self._ways
        beside = np.maximum(np.abs(own.real) - self._halves[0], np.abs(own.imag) - self._halves[1])
        return np.maximum(beside, self._bottoms - eyes[:, 2:])

    def _gaps(self, eyes: np.ndarray, widest: float = _RADIUS) -> np.ndarray:
        """The boxes, the low surfaces, the surfaces about the eye, the scan's edge, and the outline.

        A gap to a surface counts as infinite beyond ``widest``.
        """
        on_surface = np.full((3, len(eyes)), np.inf)
        if self._trees:
            for row, tree, bound in zip(on_surface, self._trees, (widest, widest, _WIDEST_HOLE), strict=True):
                row[:] = tree.query(eyes[:, : tree.m], distance_upper_bound=bound)[0]
            on_surface[2] = np.where(np.isfinite(on_surface[2]), np.inf, 0)
        within = -(eyes[:, :1] * self._sides[:, 0] + eyes[:, 1:2] * self._sides[:, 1] + self._sides[:, 2])
        return np.column_stack([self._box_gaps(eyes), *on_surface, within.min(axis=1)])

    def reach(self, eye: Eye, way: Sequence[float], wanted: float) -> float:
        """How much of the wanted distance the eye can move along a unit vector."""
        distances = np.append(np.arange(0, wanted, _PACE), wanted)
        eyes = (eye.x, eye.y, eye.height) + distances[:, None] * way
        gaps, count = self._gaps(eyes), len(self._middles)
        least = np.full(gaps.shape[1], _RADIUS)
        if gaps[0].min() < _RADIUS - 1e-6:  # boxes stand closer than the things in them
            least[:count] = _SQUEEZED
        is_blocked = gaps < np.minimum(gaps[0], least) - 1e-9
        # A wall's box may be far thicker than the wall. The way out of it is towards the room's middle.
        for at in np.flatnonzero(self._is_wall & (gaps[0, :count] < 0)):
            own = np.array([self._middle - self._middles[at], complex(*way[:2])]) / self._ways[at]
            is_blocked[:, at] = own.imag.prod() < -1e-9
        # A seat that holds the viewer lets go, but the eye must not sink into it.
        seats = np.flatnonzero(self._is_thing & (gaps[0, :count] < 0))
        is_blocked[:, seats] = False
        if gaps[0, count] < _SEATED:  # likewise one that only the surface has, until the viewer is clear
            is_blocked[:, count] &= np.logical_or.accumulate(gaps[:, count] >= _RADIUS)
        lowest = np.max(self._tops[seats] + _RADIUS, initial=_LOWEST_EYE)
        is_beyond = (eyes[:, 2] < min(lowest, eye.height) - 1e-9) | (eyes[:, 2] > _HIGHEST_EYE + 1e-9)
        stops = np.flatnonzero(is_blocked.any(axis=1) | is_beyond)
        return float(distances[max(stops[0] - 1, 0)]) if len(stops) else wanted

    def ahead(self, eye: Eye, wanted: float, turn: float = 0.0) -> float:
        """How far the viewer can walk, after a turn to the left."""
        heading = math.radians(eye.heading + turn)
        return self.reach(eye, (math.cos(heading), math.sin(heading), 0), wanted)

    def free_place(self, like: Eye) -> Eye:
        """Among the things and clear of them, facing the longest way that is open."""
        grid = np.meshgrid(*np.linspace(self._low, self._high, _PLACES + 2)[1:-1].T, like.height)
        eyes = np.reshape(grid, (3, -1)).T
        room = np.minimum(self._gaps(eyes, _ELBOW_ROOM).min(axis=1), _ELBOW_ROOM)
        eyes = eyes[room >= 0.7 * room.max()] if room.max() > 0 else eyes
        # Outside an L-shaped room there is space too, but walls hide the things from there.
        hidden = self._share_behind_walls(eyes)
        off_middle = np.abs(_places(eyes) - self._middle) / math.dist(self._low, self._high)
        x, y, _ = eyes[np.argmin(np.round(hidden + off_middle, 6))].tolist()
        eye = like._replace(x=x, y=y, heading=0.0)
        return eye._replace(heading=float(max(range(0, 360, 45), key=lambda turn: self.ahead(eye, 6, turn))))

    def _share_behind_walls(self, eyes: np.ndarray) -> np.ndarray:
        """For each eye, the share of the things to which its line crosses the middle line of a wall."""
        things = self._middles[self._is_thing]
        hidden = np.zeros((len(eyes), len(things)), bool)
        for at in np.flatnonzero(self._is_wall & (self._halves[0] > 0)):
            # In this frame the wall runs from -1 to 1.
            half = self._ways[at] * self._halves[0, at]
            a, b = ((places - self._middles[at]) / half for places in (_places(eyes)[:, None], things))
            hidden |= (a.imag * b.imag < 0) & (np.abs((a.conj() * b).imag) < np.abs(b.imag - a.imag))
        return hidden.sum(axis=1) / max(len(things), 1)


def _places(points: np.ndarray) -> np.ndarray:
    return points[..., 0] + 1j * points[..., 1]
