"""A scene as JSON: one entry of the object table, or one file of a scene folder."""

from __future__ import annotations

import json
import math
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from spatial_evals.errors import InputError, examples
from spatial_evals.files.reading import read_json
from spatial_evals.files.rows import Row
from spatial_evals.records import Scene, SceneObject, Vector
from spatial_evals.signature import short_hash

TABLE_NAME = "scenes/scannet_objects.json.gz"  # under the data folder
MAX_OBJECTS = 5_000  # in one scene
_MAX_MAGNITUDE = 1e9


def read_scene(scene_id: str, document: Any, path: Path) -> Scene:
    """From an object with ``objects`` and perhaps ``axis_alignment``, or from a bare list of objects."""
    fields = document if isinstance(document, dict) else {"objects": document}
    scene = Row(fields, path, f"scene {scene_id}")
    records = scene.value("objects")
    if not isinstance(records, list) or not all(isinstance(record, dict) for record in records):
        raise scene.error("objects must be a list of objects with id, label, center_position and size.")
    if len(records) > MAX_OBJECTS:
        raise scene.error(
            f"{len(records):,} objects are more than the limit of {MAX_OBJECTS:,}. Split the scene."
        )
    # Ids may be left out, but only all of them: made-up ones could clash with the rest.
    numbered = any(record.get("id") is not None for record in records)
    objects = [
        _object(Row(record, path, f"{scene.place}, object {index + 1}"), None if numbered else index)
        for index, record in enumerate(records)
    ]
    if repeated := [key for key, count in Counter(box.id for box in objects).items() if count > 1]:
        raise scene.error(f"the object ids {examples(repeated)} occur twice. Give each object its own.")
    return Scene(
        scene_id,
        tuple(sorted(objects, key=lambda box: box.id)),
        _numbers(scene, "axis_alignment", 16) if scene.has("axis_alignment") else None,
        _vector(scene, "scan_center") if scene.has("scan_center") else None,
    )


def scene_document(scene: Scene) -> dict[str, Any]:
    """The JSON that ``read_scene`` reads back as this scene."""
    objects = [
        {
            "id": box.id,
            "label": box.label,
            "center_position": box.center,
            "size": box.size,
            "avg_rgba": box.rgb,
            "facing_deg": box.facing_deg,
        }
        for box in scene.objects
    ]
    return {"axis_alignment": scene.alignment, "scan_center": scene.scan_center, "objects": objects}


def content_hash(scenes: Iterable[Scene]) -> str:
    """Names what these scenes hold, however and wherever they were saved."""
    return short_hash(json.dumps([scene.id, scene_document(scene)]) for scene in scenes)


def _object(row: Row, position: int | None) -> SceneObject:
    ids = row.integers("id") if position is None else (position,)
    if len(ids) != 1:
        raise row.error("id must be one whole number.")
    label = " ".join(row.text("label").split())
    if not label:
        raise row.error("label is blank. Name the object.")
    center = _vector(row, next(filter(row.has, ("center_position", "center", "centre")), "center_position"))
    size = _vector(row, "size")
    if min(size) < 0:
        raise row.error(f"size must give the box's full extents, none negative, but is {list(size)}.")
    return SceneObject(ids[0], label, center, size, _color(row), _facing(row))


def _color(row: Row) -> Vector | None:
    name = next(filter(row.has, ("avg_rgba", "rgb", "color", "colour")), None)
    if name is None:
        return None
    value = row.value(name)
    if isinstance(value, str):
        from PIL import ImageColor

        try:
            value = list(ImageColor.getrgb(value.replace(" ", "")))
        except ValueError:
            raise row.error(f"{name} {value[:40]!r} is no CSS colour. Give [red, green, blue].") from None
        row = Row({name: value}, row.path, row.place)
    channels = _numbers(row, name, 4 if isinstance(value, list) and len(value) == 4 else 3)[:3]
    fractions = max(channels) <= 1 and not all(channel.is_integer() for channel in channels)
    if fractions or not 0 <= min(channels) <= max(channels) <= 255:
        raise row.error(f"{name} must run from 0 to 255, but is {list(channels)}. Scale it.")
    return channels[0], channels[1], channels[2]


def _facing(row: Row) -> float | None:
    if row.has("facing_deg"):
        return row.number("facing_deg")
    if not (row.fields.get("has_front") and row.has("front_point") and row.has("obb")):
        return None
    front, box = _vector(row, "front_point"), _numbers(row, "obb", 6)
    return round(math.degrees(math.atan2(front[1] - box[1], front[0] - box[0])), 3) % 360


def _vector(row: Row, name: str) -> Vector:
    x, y, z = _numbers(row, name, 3)
    return x, y, z


def _numbers(row: Row, name: str, count: int) -> tuple[float, ...]:
    value = parts = row.value(name)
    if isinstance(value, list) and all(isinstance(part, list) for part in value):  # a matrix, row by row
        parts = [number for part in value for number in part]
    try:
        numbers = tuple(float(part) for part in parts if not isinstance(part, bool))
    except (TypeError, ValueError, OverflowError):
        numbers = ()
    whole = isinstance(value, list) and len(numbers) == len(parts) == count
    if not whole or not all(abs(number) < _MAX_MAGNITUDE for number in numbers):
        raise row.error(f"{name} must be a list of {count} numbers, but is {str(value)[:60]}.")
    return numbers


def read_table(path: Path) -> dict[str, Any]:
    """An object table's entries by scene id, for ``read_scene``."""
    document = read_json(path)
    if not isinstance(document, dict) or "objects" in document:
        raise InputError(f"{path} is not an object table: it must map each scene id to that scene's objects.")
    return document
