"""Mirrors, quarter turns and shifts, of a whole scene or of single objects within its mesh or cloud."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from spatial_evals.records import Geometry, Pose, Scene, SceneObject, Vector
from spatial_evals.scene.turned import with_box
from spatial_evals.scorers.boxes.geometry import Box


@dataclass(frozen=True)
class Motion:
    """The reflection x to -x if asked, then quarter turns anticlockwise about the origin, then a shift.

    Numbers only change sign and place, so without a shift nothing is rounded.
    """

    mirror: bool = False
    quarter_turns: int = 0
    shift: tuple[float, float] = (0.0, 0.0)
    rise: float = 0.0

    def point(self, point: Vector) -> Vector:
        x, y, z = point
        x = -x if self.mirror else x
        for _ in range(self.quarter_turns):
            x, y = -y, x
        return x + self.shift[0], y + self.shift[1], z + self.rise  # adding zero removes the sign of -0.0

    def points(self, points: np.ndarray) -> np.ndarray:
        return np.column_stack(self.point(tuple(points.T)))

    def heading(self, degrees: float) -> float:
        return ((180 - degrees if self.mirror else degrees) + 90 * self.quarter_turns) % 360

    def pose(self, pose: Pose) -> Pose:
        x, y, _ = self.point((pose.x, pose.y, 0.0))
        return Pose(x, y, self.heading(pose.heading_deg))

    def object(self, thing: SceneObject) -> SceneObject:
        width, depth, height = thing.size
        if own := thing.own_box:
            axes = Motion(self.mirror, self.quarter_turns).points(np.array(own.axes))
            thing = with_box(thing, own.lengths, axes)
        return replace(
            thing,
            center=self.point(thing.center),
            size=(depth, width, height) if self.quarter_turns % 2 else (width, depth, height),
            facing_deg=None if thing.facing_deg is None else self.heading(thing.facing_deg),
        )

    def box(self, box: Box) -> Box:
        (x, y, bottom), (other_x, other_y, top) = map(self.point, box)
        return (min(x, other_x), min(y, other_y), bottom), (max(x, other_x), max(y, other_y), top)

    def scene(self, scene: Scene) -> Scene:
        """The raw scan's frame moves too, so that the alignment stays a rotation."""
        alignment = scene.alignment
        if alignment is not None:
            matrix = np.eye(4)
            matrix[:3, :3] = Motion(self.mirror, self.quarter_turns).points(np.eye(3)).T
            matrix[:2, 3] = self.shift
            moved = matrix @ np.reshape(alignment, (4, 4)) @ np.linalg.inv(matrix)
            alignment = tuple((moved + 0.0).ravel().tolist())
        return replace(
            scene,
            objects=tuple(map(self.object, scene.objects)),
            alignment=alignment,
            scan_center=scene.scan_center and self.point(scene.scan_center),
        )

    def geometry(self, geometry: Geometry) -> Geometry:
        """A reflection would turn each face inside out, so it also reverses the winding."""
        faces = geometry.faces
        if self.mirror and faces is not None:
            faces = np.ascontiguousarray(faces[:, ::-1])
        return replace(geometry, vertices=self.points(geometry.vertices), faces=faces)


# Moving objects within a mesh or cloud, which knows nothing of objects: their boxes say what is whose.

_MARGIN = 0.015  # metres; boxes are rounded
_STAYS = -1


def with_moved_objects(geometry: Geometry, moves: Sequence[tuple[SceneObject, Motion]]) -> Geometry:
    """Every face or point is kept, in order, with its colour. What no box holds stays where it is."""
    moves = sorted(moves, key=lambda move: -np.prod(move[0].size))  # the smallest box has the last word
    things = [thing for thing, _ in moves]
    owners = _owners(geometry.vertices, geometry.vertices, things)
    is_floor = _is_floor(geometry, owners, things)
    if geometry.faces is not None and len(geometry.faces):
        geometry, owners = _cut_apart(geometry, is_floor, things)
    else:
        owners[is_floor] = _STAYS
    vertices = geometry.vertices.astype(float)
    for index, (_, motion) in enumerate(moves):
        own = owners == index
        vertices[own] = motion.points(vertices[own])
    return replace(geometry, vertices=vertices)


def _owners(low: np.ndarray, high: np.ndarray, things: Sequence[SceneObject]) -> np.ndarray:
    """For each extent, the last of the things whose box holds it."""
    owners = np.full(len(low), _STAYS)
    for index, thing in enumerate(things):
        center, half = np.array(thing.center), np.array(thing.size) / 2 + _MARGIN
        near = np.flatnonzero((low[:, 0] >= center[0] - half[0]) & (high[:, 0] <= center[0] + half[0]))
        owners[near[((low[near] >= center - half) & (high[near] <= center + half)).all(axis=1)]] = index
    return owners


def _is_floor(geometry: Geometry, owners: np.ndarray, things: Sequence[SceneObject]) -> np.ndarray:
    """The floor within boxes: what is level with the open floor, unless it has its object's colour."""
    heights = geometry.vertices[:, 2]
    lowest = min(thing.center[2] - thing.size[2] / 2 for thing in things)
    open_floor = (owners == _STAYS) & (heights < min(lowest, np.percentile(heights, 1)) + 0.15)
    if not open_floor.any():
        return open_floor
    level = np.median(heights[open_floor])
    band = heights <= level + min(0.002 + 3 * np.median(np.abs(heights[open_floor] - level)), 0.05)
    if geometry.colors is not None:
        floor_colour = np.median(geometry.colors[open_floor], axis=0)
        for index, thing in enumerate(things):
            if thing.rgb is not None:
                own = np.flatnonzero(band & (owners == index))
                colours = geometry.colors[own].astype(float)
                band[own] = np.abs(colours - floor_colour).sum(1) <= np.abs(colours - thing.rgb).sum(1)
    return band


def _cut_apart(
    mesh: Geometry, is_floor: np.ndarray, things: Sequence[SceneObject]
) -> tuple[Geometry, np.ndarray]:
    """The mesh with each face given to one owner, so that none stretches, and each vertex's owner."""
    assert mesh.faces is not None
    corners = mesh.vertices[mesh.faces]
    scanned = _owners(corners.min(axis=1), corners.max(axis=1), things)
    scanned[is_floor[mesh.faces].all(axis=1)] = _STAYS
    # In a modelled mesh each object is made of whole parts, which is surer than going face by face.
    modelled = _part_owners(mesh, things)[mesh.faces[:, 0]]
    owners = np.where(modelled != _STAYS, modelled, scanned)
    keys, faces = np.unique((owners[:, None] + 1) * len(mesh.vertices) + mesh.faces, return_inverse=True)
    new_owners, sources = np.divmod(keys, len(mesh.vertices))
    colors = None if mesh.colors is None else mesh.colors[sources]
    return Geometry(mesh.vertices[sources], colors, faces.reshape(-1, 3)), new_owners - 1


def _part_owners(mesh: Geometry, things: Sequence[SceneObject]) -> np.ndarray:
    """For each vertex, the thing whose box holds the whole connected part that it is in."""
    from scipy.sparse import coo_array  # slow to load
    from scipy.sparse.csgraph import connected_components

    assert mesh.faces is not None
    starts, ends = mesh.faces[:, :2].ravel(), mesh.faces[:, 1:].ravel()
    edges = coo_array((np.ones(len(starts), bool), (starts, ends)), shape=(len(mesh.vertices),) * 2)
    count, parts = connected_components(edges, directed=False)
    low, high = np.full((count, 3), np.inf), np.full((count, 3), -np.inf)
    np.minimum.at(low, parts, mesh.vertices)
    np.maximum.at(high, parts, mesh.vertices)
    return _owners(low, high, things)[parts]
