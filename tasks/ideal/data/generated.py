"""Generated rooms, written in the IDEAL-Scenes format."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from spatial_evals.data.cache import cache_folder
from spatial_evals.files.writing import write_json
from spatial_evals.progress import tracked
from spatial_evals.records import Geometry
from spatial_evals.scene.render import DRAWING_VERSION, Camera, Frame, draw
from spatial_evals.scene.render.cache import save_png
from spatial_evals.scene.rooms import KINDS, Piece, Room, generate_room
from spatial_evals.scene.rooms.dice import Dice
from spatial_evals.scene.rooms.mesh import MESH_VERSION, furniture_mesh, joined, shell_mesh
from spatial_evals.scorers.layout.records import Placed, rotated
from spatial_evals.scorers.layout.scene import box_of
from spatial_evals.signature import short_hash
from spatial_evals.tasks.generated.rooms import check_seed
from spatial_evals.tasks.ideal.data.annotations import (
    ANNOTATION_FILES,
    IN_VIEW_FILE,
    METADATA_FILE,
    PICTURE_FILE,
    TRUTH_FILE,
    Viewpoint,
)
from spatial_evals.tasks.ideal.data.scene_set import SceneSet, StoredScene

# A generated room as an IDEAL-Bench scene: its objects, a camera, and what that camera sees.

MIN_PIXELS = 300
_MAX_ASPECT = 12
_CAMERAS_TRIED = 12
_DIAGONAL_MARGIN = 10  # degrees: nearer to a diagonal, a model could not tell which wall gives +y
_AIM_HEIGHT = 1.0

# IDEAL-Bench's names, which decide a category's symmetry and its grid group.
_CATEGORIES = {
    "desk": "simple_desk",
    "office chair": "swivel_chair",
    "armchair": "single_sofa",  # or the grid metrics would count it among the chairs
    "bookshelf": "simple_bookcase",
    "cabinet": "single_cabinet",
    "nightstand": "side_table",
    "table": "table_dining",
    "tv stand": "t_v_stand",
    "stove": "oven",
    "sink": "standing_sink",
    "plant": "large_plant_container",
    "picture": "wall_art",
    ("classroom", "chair"): "student_chair",
    ("meetingroom", "table"): "conference_table",
    ("library", "bookshelf"): "library_block",
}
# Apart from these, only what stands on the floor is an object. Doors and trinkets are just drawn.
_OTHER_OBJECTS = ("rug", "picture", "mirror", "blackboard", "whiteboard")


@dataclass(frozen=True, eq=False)
class Staging:
    room: Room
    objects: tuple[Placed, ...]  # sorted by id
    mesh: Geometry
    owners: np.ndarray  # by face: its object's index plus 1, or 0
    viewpoint: Viewpoint

    def draw(self, shaded: bool) -> Frame:
        return draw(self.mesh, self.viewpoint.camera(), lit=shaded, antialias=shaded)

    def instances(self) -> np.ndarray:
        """By pixel: the index plus 1 of the object that shows there, or 0."""
        ids = self.draw(shaded=False).ids
        return np.where(ids < 0, 0, self.owners[ids]).astype(np.uint16)

    def pixels_in_view(self) -> dict[str, int]:
        """By id, the objects that can be made out: no specks, slivers or scraps at the picture's edge."""
        instances, camera = self.instances(), self.viewpoint.camera()
        shown = {}
        for number, placed in enumerate(self.objects, 1):
            mask = instances == number
            if (pixels := int(np.count_nonzero(mask))) < MIN_PIXELS:
                continue
            short, long = sorted(np.ptp(np.flatnonzero(mask.any(axis=axis))) + 1 for axis in (0, 1))
            is_scrap = _shares_in_frame([placed], camera)[0] < 0.2 and pixels < 0.03 * mask.size
            if long <= _MAX_ASPECT * short and not is_scrap:
                shown[placed.id] = pixels
        return shown


def stage(room: Room) -> Staging:
    annotated, backdrop = [], [shell_mesh(room.size)]
    for number, piece in enumerate(room.pieces):
        if piece.stands_on_floor or piece.label in _OTHER_OBJECTS:
            annotated.append(_object(room, _off_the_wall(room, piece), number))
        else:
            backdrop.append(_mesh(piece))
    annotated.sort(key=lambda pair: pair[0].id)
    objects = tuple(placed for placed, _ in annotated)
    meshes = [joined(backdrop), *(mesh for _, mesh in annotated)]
    owners = np.repeat(np.arange(len(meshes)), [len(np.asarray(mesh.faces)) for mesh in meshes])
    return Staging(room, objects, joined(meshes), owners, _viewpoint(room, objects))


def _off_the_wall(room: Room, piece: Piece) -> Piece:
    """A box that touches a wall is in or out of bounds by rounding alone, so keep 1 cm away."""
    x, y, z = piece.center
    reach_x, reach_y = (round((room.size[axis] - piece.size[axis]) / 2 - 0.01, 2) for axis in (0, 1))
    return replace(piece, center=(min(max(x, -reach_x), reach_x), min(max(y, -reach_y), reach_y), z))


def _mesh(piece: Piece) -> Geometry:
    return furniture_mesh(piece.label, piece.center, piece.dimensions, piece.yaw, piece.rgb)


def _object(room: Room, piece: Piece, number: int) -> tuple[Placed, Geometry]:
    category = _CATEGORIES.get((room.kind, piece.label)) or _CATEGORIES.get(piece.label, piece.category)
    # The number in brackets marks copies of one asset, which the grid metrics look for.
    placed = Placed(category, piece.center, piece.dimensions, piece.yaw, f"{category}(1).{number:03d}")
    if piece.label == "table":  # its long sides look alike, yet the scorer would insist on one
        return placed._replace(dimensions=piece.size, yaw=None), _mesh(piece)
    if category != "library_block":
        return placed, _mesh(piece)
    (x, y, z), (width, depth, height) = piece.center, piece.dimensions
    halves = []
    for yaw in (piece.yaw or 0, (piece.yaw or 0) + 180):
        across, along = rotated(0, depth / 2, yaw)
        center = (x + across, y + along, z)
        halves.append(furniture_mesh(piece.label, center, piece.dimensions, yaw, piece.rgb))
    return placed._replace(dimensions=(width, 2 * depth, height)), joined(halves)


def _viewpoint(room: Room, objects: tuple[Placed, ...]) -> Viewpoint:
    """Of some free places near the walls, the one that has the most objects in its frame."""
    dice = Dice("camera", room.id)
    width, depth = (round(100 * side / 2) - 30 for side in room.size[:2])
    obstacles = [box for box in map(box_of, objects) if box[5] > 1.1]
    candidates: list[Viewpoint] = []
    while len(candidates) < _CAMERAS_TRIED:
        x, y = dice.between(-width, width) / 100, dice.between(-depth, depth) / 100
        z = dice.between(130, 200) / 100
        heading = math.atan2(x, -y)  # of a camera at (x, y) that faces the middle
        is_near_wall = max(abs(x) / width, abs(y) / depth) * 100 > 0.75
        is_blocked = any(b[0] - 0.5 < x < b[1] + 0.5 and b[2] - 0.5 < y < b[3] + 0.5 for b in obstacles)
        if is_near_wall and not is_blocked and abs(math.degrees(heading) % 90 - 45) >= _DIAGONAL_MARGIN:
            tilt = math.atan2(math.hypot(x, y), z - _AIM_HEIGHT)
            candidates.append(Viewpoint((x, y, z), (round(tilt, 6), 0.0, round(heading, 6))))
    return max(candidates, key=lambda view: int((_shares_in_frame(objects, view.camera()) > 0.5).sum()))


def _shares_in_frame(objects: Sequence[Placed], camera: Camera) -> np.ndarray:
    """How much of each object's box lies within the picture, hidden or not."""
    steps = np.array(list(product((0.125, 0.375, 0.625, 0.875), repeat=3)))
    low, high = np.array([box_of(placed) for placed in objects]).reshape(-1, 1, 3, 2).transpose(3, 0, 1, 2)
    pixels = camera.project(low + steps * (high - low))
    return ((pixels >= 0) & (pixels <= camera.size)).all(axis=1).reshape(len(objects), -1).mean(axis=1)


# Writing the files.

STAGING_VERSION = 1  # raise it whenever the same room gives other annotations
INSTANCES_FILE = "instance_segmentation.png"


class GeneratedScenes(SceneSet):
    """The rooms of the ``rooms`` benchmark. They are kept in the cache unless a ``root`` is given."""

    def __init__(self, seed: int, per_type: int, root: Path | None = None):
        check_seed(seed)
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


def _truth(staged: Staging) -> dict[str, Any]:
    room = {"type": staged.room.kind, "size": staged.room.size, "asset_count": len(staged.objects)}
    objects = [
        {"id": name, "category": category, "position": position, "dimensions": size, "rotation_yaw": yaw}
        for category, position, size, yaw, name in staged.objects
    ]
    return {"scene": {"room": room, "objects": objects}}


def _in_view(staged: Staging) -> dict[str, Any]:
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


def _metadata(staged: Staging) -> dict[str, Any]:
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
