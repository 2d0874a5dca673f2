"""Object ids on a scan's photographs."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from spatial_evals.errors import InputError
from spatial_evals.records import Geometry, SceneObject
from spatial_evals.scene.frames.recording import Recording
from spatial_evals.scene.frames.selection import Selection
from spatial_evals.scene.frames.sight import Sight, Sighting, View
from spatial_evals.signature import short_hash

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
