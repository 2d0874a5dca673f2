"""Reading one scene's folder in the IDEAL-Scenes format."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from spatial_evals.errors import InputError
from spatial_evals.files.reading import read_json
from spatial_evals.files.rows import Row
from spatial_evals.records import Vector
from spatial_evals.scorers.layout.records import Placed, Truth, camera_turn, normal_name

if TYPE_CHECKING:
    from spatial_evals.scene.render import Camera

TRUTH_FILE, IN_VIEW_FILE, METADATA_FILE = "GT.json", "objects_in_view.json", "metadata.json"
ANNOTATION_FILES = (TRUTH_FILE, IN_VIEW_FILE, METADATA_FILE)
PICTURE_FILE, BLEND_FILE = "color.png", "scene.blend"

MAX_OBJECTS = 2000
MAX_PIXELS = 8192  # along one side of a picture
_NUMBERED_BLOCK = re.compile(r"library_block_\d+")


@dataclass(frozen=True, slots=True)
class Viewpoint:
    """A Blender camera: unrotated, it looks down -z with +y up. The angles are XYZ Euler, in radians."""

    location: Vector
    euler: Vector
    focal_mm: float = 15.0
    sensor_mm: float = 32.0  # across the picture
    resolution: tuple[int, int] = (1280, 720)

    def camera(self, size: tuple[int, int] | None = None) -> Camera:
        from spatial_evals.scene.render import Camera

        (cx, sx), (cy, sy), (cz, sz) = ((math.cos(angle), math.sin(angle)) for angle in self.euler)
        rotation = [
            (cy * cz, sx * sy * cz - cx * sz, cx * sy * cz + sx * sz),
            (cy * sz, sx * sy * sz + cx * cz, cx * sy * sz - sx * cz),
            (-sy, sx * cy, cx * cy),
        ]
        size = size or self.resolution
        return Camera.from_pose(self.location, rotation, max(size) * self.focal_mm / self.sensor_mm, size)


@dataclass(frozen=True, slots=True)
class Annotations:
    truth: Truth
    categories: tuple[str, ...]  # the list that the model is given
    viewpoint: Viewpoint | None


def find_file(folder: Path, name: str) -> Path | None:
    names = (name, f"{name}.gz") if name in ANNOTATION_FILES else (name,)
    return next(filter(Path.is_file, map(folder.joinpath, names)), None)


def read_annotations(folder: Path) -> Annotations:
    """As upstream: without the visibility file all is visible, and without a camera nothing is turned."""
    scene = _document(find_file(folder, TRUTH_FILE) or folder / TRUTH_FILE).nested("scene")
    room, entries = scene.nested("room"), _entries(scene, "objects")
    objects = visible = tuple(map(_placed, entries))
    listed: tuple[str, ...] = ()
    if path := find_file(folder, IN_VIEW_FILE):
        in_view = _document(path)
        seen = {entry.id("id") for entry in _entries(in_view, "objects")}
        visible = tuple(placed for placed in objects if placed.id in seen)
        listed = in_view.texts("categories_in_view") if in_view.has("categories_in_view") else ()
    names = (name.strip() for name in listed or (entry.text("category") for entry in entries))
    categories = dict.fromkeys("library_block" if _NUMBERED_BLOCK.fullmatch(name) else name for name in names)
    path = find_file(folder, METADATA_FILE)
    turn, viewpoint = _camera(_document(path)) if path else (None, None)
    truth = Truth(normal_name(room.text("type")), _vector(room, "size"), objects, visible, turn)
    return Annotations(truth, tuple(categories), viewpoint)


def _document(path: Path) -> Row:
    document = read_json(path)
    if not isinstance(document, dict):
        raise InputError(f"{path} must hold one JSON object, but holds {str(document)[:60]}. Get it again.")
    return Row(document, path, "top level")


def _entries(parent: Row, name: str) -> list[Row]:
    entries = parent.value(name)
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise parent.error(f"{name} must be a list of objects, but is {str(entries)[:60]}.")
    if len(entries) > MAX_OBJECTS:
        raise parent.error(f"{name} has more than the limit of {MAX_OBJECTS:,} entries.")
    return [Row(entry, parent.path, f"object {number}") for number, entry in enumerate(entries, 1)]


def _placed(entry: Row) -> Placed:
    return Placed(
        normal_name(entry.text("category")),
        _vector(entry, "position"),
        _vector(entry, "dimensions"),
        entry.number("rotation_yaw") if entry.has("rotation_yaw") else None,
        entry.id("id"),
    )


def _vector(row: Row, name: str) -> Vector:
    value = row.value(name)
    try:
        x, y, z = map(float, value if isinstance(value, list) else ())
    except (TypeError, ValueError, OverflowError):
        x = y = z = math.nan
    if not abs(x) + abs(y) + abs(z) < 1e6:
        raise row.error(f"{name} must be three numbers, but is {str(value)[:60]}.")
    return x, y, z


def _camera(metadata: Row) -> tuple[int | None, Viewpoint | None]:
    camera = metadata.nested("camera") if metadata.has("camera") else None
    angles = camera.fields.get("rotation_euler") if camera else None
    if camera is None or not angles or (isinstance(angles, list) and len(angles) < 3):
        return None, None
    if camera.has("rotation_unit") and normal_name(camera.text("rotation_unit")) != "radians":
        raise camera.error(f"rotation_unit is {camera.text('rotation_unit')!r}. Give the angles in radians.")
    euler = _vector(camera, "rotation_euler")
    if not camera.has("location"):
        return camera_turn(euler[2]), None
    focal, sensor = (
        camera.number(name) if camera.has(name) else default
        for name, default in (("focal_length_mm", 15.0), ("sensor_width", 32.0))
    )
    render = metadata.nested("render") if metadata.has("render") else None
    size = render.integers("resolution") if render and render.has("resolution") else (1280, 720)
    if len(size) != 2 or min(focal, sensor, *size) <= 0 or max(size) > MAX_PIXELS:
        raise camera.error(f"lens and sensor must be positive, and the resolution from 1 to {MAX_PIXELS:,}.")
    viewpoint = Viewpoint(_vector(camera, "location"), euler, focal, sensor, (size[0], size[1]))
    return camera_turn(euler[2]), viewpoint
