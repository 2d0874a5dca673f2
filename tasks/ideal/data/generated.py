"""Generated rooms, written in the IDEAL-Scenes format."""

from __future__ import annotations

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from PIL import Image

from spatial_evals.data.cache import cache_folder
from spatial_evals.errors import OptionError
from spatial_evals.files.writing import write_json
from spatial_evals.progress import tracked
from spatial_evals.scene.render import DRAWING_VERSION
from spatial_evals.scene.render.cache import save_png
from spatial_evals.scene.rooms import KINDS, generate_room
from spatial_evals.scene.rooms.generator import MAX_DIGITS
from spatial_evals.scene.rooms.mesh import MESH_VERSION
from spatial_evals.signature import short_hash
from spatial_evals.tasks.ideal.data.annotations import (
    ANNOTATION_FILES,
    IN_VIEW_FILE,
    METADATA_FILE,
    PICTURE_FILE,
    TRUTH_FILE,
)
from spatial_evals.tasks.ideal.data.scene_set import SceneSet, StoredScene
from spatial_evals.tasks.ideal.data.staging import Stage, stage

STAGING_VERSION = 1  # raise it whenever the same room gives other annotations
INSTANCES_FILE = "instance_segmentation.png"


class GeneratedScenes(SceneSet):
    """The rooms of the ``rooms`` benchmark. They are kept in the cache unless a ``root`` is given."""

    def __init__(self, seed: int, per_type: int, root: Path | None = None):
        if seed >= 10**MAX_DIGITS:
            raise OptionError(f"The seed becomes part of file names. Use at most {MAX_DIGITS} digits.")
        self._rooms = {}
        for index in range(per_type * len(KINDS)):
            room = generate_room(seed, index)
            self._rooms[f"{room.kind}_g{seed}n{index // len(KINDS):03d}"] = room
        self._versions = f"{STAGING_VERSION}.{MESH_VERSION}.{DRAWING_VERSION}"
        self.root = root or cache_folder("ideal") / self.data_hash()

    def names(self) -> list[tuple[str, str]]:
        return [(room.kind, scene_id) for scene_id, room in self._rooms.items()]

    def data_hash(self) -> str:
        return short_hash([self._versions, *map(repr, self._rooms.values())])

    def picture_key(self, scene: StoredScene) -> str:
        return short_hash([self._versions, repr(self._rooms[scene.id])])

    def provide(self, scenes: Sequence[StoredScene], files: Sequence[str]) -> None:
        absent = {scene: {name for name in files if not (scene.folder / name).is_file()} for scene in scenes}
        absent = {scene: names for scene, names in absent.items() if names}
        for scene, names in tracked(absent.items(), "Generating scenes", quiet=len(absent) < 2):
            self.write(scene, names)

    def write(self, scene: StoredScene, names: set[str]) -> None:
        staged = stage(self._rooms[scene.id])
        if PICTURE_FILE in names:
            save_png(staged.draw(shaded=True).image, scene.folder / PICTURE_FILE)
        if INSTANCES_FILE in names:
            save_png(Image.fromarray(staged.instances()), scene.folder / INSTANCES_FILE)
        if names.intersection(ANNOTATION_FILES):
            # The ground truth comes last: it is what makes a folder count as a scene.
            documents = {METADATA_FILE: _metadata, IN_VIEW_FILE: _in_view, TRUTH_FILE: _truth}
            for name, document in documents.items():
                write_json(scene.folder / name, {"scene_id": scene.id, **document(staged)}, indent=2)


def _truth(staged: Stage) -> dict[str, Any]:
    room = {"type": staged.room.kind, "size": staged.room.size, "asset_count": len(staged.objects)}
    objects = [
        {"id": name, "category": category, "position": position, "dimensions": size, "rotation_yaw": yaw}
        for category, position, size, yaw, name in staged.objects
    ]
    return {"scene": {"room": room, "objects": objects}}


def _in_view(staged: Stage) -> dict[str, Any]:
    pixels = staged.pixels_in_view()
    unmeasured = {"truncation_ratio": None, "near_edge": None}
    objects = [placed for placed in staged.objects if placed.id in pixels]
    categories = sorted({placed.category for placed in objects})
    return {
        "categories_in_view_count": len(categories),
        "categories_in_view": categories,
        "objects_in_view_count": len(objects),
        "objects": [
            {"id": placed.id, "category": placed.category, "actual_pixels": pixels[placed.id], **unmeasured}
            for placed in objects
        ],
    }


def _metadata(staged: Stage) -> dict[str, Any]:
    view = staged.viewpoint
    camera = {
        "location": view.location,
        "rotation_euler": view.euler,
        "rotation_unit": "radians",
        "rotation_order": "XYZ",
        "focal_length_mm": view.focal_mm,
        "sensor_width": view.sensor_mm,
        "height": view.location[2],
        "distance_to_center": round(math.hypot(*view.location[:2]), 2),
    }
    instances = {str(number): placed.id for number, placed in enumerate(staged.objects, 1)}
    return {"render": {"resolution": view.resolution}, "camera": camera, "instance_map": instances}
