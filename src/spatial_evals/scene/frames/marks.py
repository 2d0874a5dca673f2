"""Object ids on a scan's photographs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from spatial_evals.errors import InputError
from spatial_evals.records import Geometry, SceneObject
from spatial_evals.scene.frames.recording import Lens, Recording
from spatial_evals.scene.frames.selection import Selection
from spatial_evals.scene.labels import THICKEST_WALL
from spatial_evals.scene.render.boxes import visible_spots
from spatial_evals.scene.render.camera import Camera, weighted_columns
from spatial_evals.scene.render.drawing import draw
from spatial_evals.scene.render.schematic import is_structure
from spatial_evals.signature import short_hash

# Which objects a camera sees, and where. Objects are axis-aligned boxes in the scene's frame.

_COLUMNS, _ROWS = 160, 120  # lines of sight
_LEAST_SEEN = 16  # of those must end on an object
_SLACK = 0.025  # metres by which measured depth and boxes may disagree
_FOOT = 0.08  # metres at the bottom of a box, where what shows may be what the object stands on
_HELD = 0.5  # a box with this share of its volume in a larger one lies on or in that object
_SHALLOW = 0.5  # metres within a holder's box up to which a held object is taken to show
_BODY = 0.85  # of each side of a box: the box without its rim
_CORE = 0.6  # of each side of a box: the part that its object most surely fills
_LEAST_CLEAR = 0.15  # of the view of that part, where only boxes say what is in the way


class Sighting(NamedTuple):
    """Where an object shows, as shares of the picture's width, height and area."""

    id: int
    x: float
    y: float
    area: float


class View(NamedTuple):
    """A camera in the scene's frame. Its 4 x 4 pose may include a reflection."""

    pose: np.ndarray
    lens: Lens

    def rays(self) -> np.ndarray:
        """Each line of sight's step for a metre of depth: shape (3, rows x columns)."""
        x, y = _grid()
        ahead = [(x - self.lens.cx) / self.lens.fx, (y - self.lens.cy) / self.lens.fy, np.ones_like(x)]
        return weighted_columns(self.pose[:3, :3], np.stack(ahead, axis=1))

    def depth_of(self, geometry: Geometry) -> np.ndarray:
        """What a depth camera would measure of a mesh or cloud."""
        (fx, fy, cx, cy), width = self.lens, 2 * _COLUMNS
        height = round(width * fx / fy)  # square pixels
        shift = ((cx - 0.5) * width, (cy - 0.5) * height)
        camera = Camera(self.pose[:3, 3], self.pose[:3, :3].T, fx * width, (width, height), shift=shift)
        frame = draw(geometry, camera, cull=False, lit=False, antialias=False)
        return np.where(frame.nearness > 0, frame.depth, 0)


def _grid() -> tuple[np.ndarray, np.ndarray]:
    rows, columns = np.indices((_ROWS, _COLUMNS)).reshape(2, -1) + 0.5
    return columns / _COLUMNS, rows / _ROWS


class Sight:
    """Walls hide things, but are never reported. Nor are the floor and the ceiling."""

    def __init__(self, objects: Sequence[SceneObject]):
        objects = [item for item in objects if item.label.strip().lower() not in ("floor", "ceiling")]
        # Smallest first. Of a box that is listed twice, the lower id counts, as in the scene graph.
        self._objects = sorted(objects, key=lambda item: (np.prod(np.add(item.size, 2 * _SLACK)), item.id))
        self._centers = np.array([item.center for item in self._objects]).reshape(-1, 3, 1)
        self._halves = np.array([item.size for item in self._objects]).reshape(-1, 3, 1) / 2 + _SLACK
        self._is_wall = np.array([is_structure(item) for item in self._objects], bool)

    def _held_by(self, index: int) -> np.ndarray:
        """Which boxes lie mostly within this larger one."""
        low, high = self._centers - self._halves, self._centers + self._halves
        common = (np.minimum(high, high[index]) - np.maximum(low, low[index])).clip(0)
        return ((common / (high - low)).prod(axis=(1, 2)) >= _HELD) & (np.arange(len(low)) < index)

    def by_depth(self, view: View, depth: np.ndarray) -> list[Sighting]:
        """An object shows where the surface that the camera sees lies within its box.

        Where boxes overlap, the surface is the smaller object's if the larger holds it, as a bed holds a
        pillow. Otherwise, as with a chair half under a desk, it counts for neither.
        """
        x, y = _grid()
        measured = depth[(y * depth.shape[0]).astype(int), (x * depth.shape[1]).astype(int)]
        eye, rays = view.pose[:3, 3:], view.rays()
        points, inverse = eye + rays * np.where(measured > 0, measured, np.nan), _inverse(rays)
        owners, contested = np.full(len(x), -1), np.zeros(len(x), bool)
        for index, (center, half) in enumerate(zip(self._centers, self._halves, strict=True)):
            if self._is_wall[index] and 2 * half.min() > THICKEST_WALL:
                continue
            above_foot = points[2] >= center[2] - half[2] + _SLACK + min(_FOOT, (half[2, 0] - _SLACK) / 2)
            inside = (np.abs(points - center) <= half).all(axis=0) & above_foot
            if inside.any():
                contested |= inside & (owners >= 0) & ~self._held_by(index)[owners]
                owners[inside & (owners < 0)] = index
        owners[contested] = -1
        for index in np.unique(owners[owners >= 0]):  # the rim of a box often holds its neighbours' surfaces
            own = np.flatnonzero(owners == index)
            near, _ = _crossing(self._centers[index] - eye, self._halves[index] * _BODY, inverse[:, own])
            owners[own[near == np.inf]] = -1
        return self._sightings(owners)

    def by_boxes(self, view: View) -> list[Sighting]:
        """Without depth, every box counts as solid, so a doubtful object goes unreported."""
        eye, rays = view.pose[:3, 3:], view.rays()
        inverse = _inverse(rays)
        owners, nearest = np.full(rays.shape[1], -1), np.full(rays.shape[1], np.inf)
        cores = []
        for index, (center, half) in enumerate(zip(self._centers - eye, self._halves, strict=True)):
            if self._is_wall[index] and 2 * half.min() <= THICKEST_WALL:  # its box is far thicker than it is
                half = np.where(half == half.min(), 0, half)
            near, far = _crossing(center, half, inverse)
            core = _crossing(center, half * _CORE, inverse)[0]
            cores.append(np.flatnonzero((core > 0) & (core < np.inf)))
            # The camera may stand within the box of an L-shaped wall or counter.
            near = np.where(near > 0, near, far if self._is_wall[index] else np.inf)
            closer = near < nearest
            if not self._is_wall[index]:
                closer &= (near + _SHALLOW < nearest) | ~self._held_by(index)[owners]
            owners[closer], nearest[closer] = index, near[closer]
        clear = np.full(len(owners), -1)
        for index, core in enumerate(cores):
            if len(seen := core[owners[core] == index]) >= _LEAST_CLEAR * len(core):
                clear[seen] = index
        return self._sightings(clear)

    def _sightings(self, owners: np.ndarray) -> list[Sighting]:
        spots = visible_spots(owners.reshape(_ROWS, _COLUMNS), len(self._objects))
        return [
            Sighting(item.id, (spot.x + 0.5) / _COLUMNS, (spot.y + 0.5) / _ROWS, spot.area / len(owners))
            for item, spot, is_wall in zip(self._objects, spots, self._is_wall, strict=True)
            if spot and spot.area >= _LEAST_SEEN and not is_wall
        ]


def _inverse(rays: np.ndarray) -> np.ndarray:
    return 1 / np.where(np.abs(rays) < 1e-9, 1e-9, rays)


def _crossing(center: np.ndarray, half: np.ndarray, inverse: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The depths at which rays from the origin enter and leave a box; infinite where they miss it."""
    first, second = (center - half) * inverse, (center + half) * inverse
    near, far = np.minimum(first, second).max(axis=0), np.maximum(first, second).min(axis=0)
    hit = (near <= far) & (far > 0)
    return np.where(hit, near, np.inf), np.where(hit, far, np.inf)


# Drawing the ids.

MARKS_VERSION = 1  # raise it whenever the same input gives other marks

_OUTSIDE = 2.0  # metres beyond all boxes, where no camera that filmed them stood


def occlusion(recording: Recording, geometry_key: str | None) -> str:
    """The best that there is of measured ``depth``, a ``mesh``, ``points`` and ``boxes``."""
    return "depth" if recording.has_depth else (geometry_key or "boxes").partition(":")[0]


@dataclass(frozen=True, eq=False)
class Marker:
    """Finds a scene's objects in the chosen frames."""

    selection: Selection
    objects: tuple[SceneObject, ...]
    to_scene: np.ndarray  # 4 x 4, from the raw scan to the frame of the objects
    geometry_key: str | None
    geometry: Callable[[], Geometry | None]

    @property
    def occlusion(self) -> str:
        """What says that an object is hidden."""
        return occlusion(self.selection.recording, self.geometry_key)

    @cached_property
    def key(self) -> str:
        """Names all that decides the marks, other than the frame's own files."""
        hiding = self.occlusion if self.occlusion == "depth" else self.geometry_key
        return short_hash([repr([MARKS_VERSION, self.objects, self.to_scene.tolist(), hiding])], 32)

    def view(self, position: int) -> View | None:
        """A frame's camera among the objects, unless tracking was lost."""
        recording = self.selection.recording
        pose = recording.pose(position)
        return None if pose is None else View(self.to_scene @ pose, recording.lens())

    def check(self) -> None:
        """Raise if the cameras and the boxes are plainly not in one frame."""
        places = np.array([view.pose[:3, 3] for view in map(self.view, self.selection.positions) if view])
        centers, sizes = np.array([(item.center, item.size) for item in self.objects]).transpose(1, 0, 2)
        low, high = (centers - sizes / 2).min(axis=0), (centers + sizes / 2).max(axis=0)
        # A few boxes may cover only a corner of the room.
        reach = _OUTSIDE if len(self.objects) >= 10 else 4 * _OUTSIDE
        if not ((places > low - reach) & (places < high + reach)).all(axis=1).any():
            raise InputError(
                f"Every camera of {self.selection.recording.path} is over {reach:g} m outside the scene's "
                "objects, so marks would be wrong. Poses must be camera-to-world in the raw scan's frame, "
                "and the objects' axis_alignment must be that scan's."
            )

    def sightings(self, position: int) -> list[Sighting]:
        """The objects that show in a frame, largest first."""
        view, sight = self.view(position), Sight(self.objects)
        if view is None:
            return []
        if self.occlusion == "depth":
            seen = sight.by_depth(view, self.selection.recording.depth(position))
        elif geometry := _geometry(self):
            seen = sight.by_depth(view, view.depth_of(geometry))
        else:
            seen = sight.by_boxes(view)
        return sorted(seen, key=lambda sighting: -sighting.area)


@lru_cache(maxsize=4)  # one for each thread that draws
def _geometry(marker: Marker) -> Geometry | None:
    return marker.geometry() if marker.geometry_key else None
