"""A scene as JSON: one entry of the object table, or one file of a scene folder."""

from __future__ import annotations

import json
import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from spatial_evals.errors import InputError, examples
from spatial_evals.files.reading import read_json
from spatial_evals.files.rows import Row
from spatial_evals.files.tables import field_key
from spatial_evals.records import Scene, SceneObject, Vector
from spatial_evals.signature import short_hash

# One object's record, under our field names or those that other tools use.

# Where a record has several, the first counts. Case, spaces, hyphens and underscores make no difference.
_ID = ("id", "object_id", "obj_id", "instance_id", "bbox_id")
SCORE = ("score", "confidence", "conf", "pred_score")
_LABEL = (
    *("label", "label_name", "class_name", "category_name", "category", "class", "object_tag"),
    *("target", "object_name", "name"),
)
_CENTER = ("center_position", "center", "centre", "bbox_center", "box_center", "centroid")
_SIZE = ("size", "bbox_extent", "bbox_size", "box_size", "dimensions", "extent", "extents", "dims")
_TURN = ("yaw", "heading", "heading_angle", "angle", "rotation", "rotation_z", "orientation", "quaternion")
_UNTURNED = (0, [0, 0, 0], [0, 0, 0, 1], [1, 0, 0, 0], [[1, 0, 0], [0, 1, 0], [0, 0, 1]])
_LOW, _HIGH = ("bbox_min", "min"), ("bbox_max", "max")
_CORNERS = ("box", "bbox", "aabb", "corners")
_COLOR = ("avg_rgba", "rgb", "color", "colour", "median_rgba")
_WHOLE = re.compile(r"\s*-?[0-9]+(\.0*)?\s*")
_MAX_MAGNITUDE = 1e9


def spelt(fields: Mapping[str, Any], names: Sequence[str]) -> str | None:
    """How the record spells the first of these fields that it has."""
    if fields.get(names[0]) is not None:
        return names[0]
    keys = {field_key(key): key for key, value in fields.items() if value is not None}
    keys |= {field_key(name): name for name in names if fields.get(name) is not None}
    return next((keys[key] for key in map(field_key, names) if key in keys), None)


def id_field(fields: Mapping[str, Any]) -> str | None:
    """The field that numbers the record. Under other tools' names, an id such as ``chair_1`` is none."""
    if fields.get("id") is not None:
        return "id"
    return spelt({key: value for key, value in fields.items() if _WHOLE.fullmatch(str(value))}, _ID)


def read_id(row: Row, position: int | None) -> int:
    """The record's own id, unless it is given a position to go by."""
    ids = row.integers(id_field(row.fields) or "id") if position is None else (position,)
    if len(ids) != 1:
        raise row.error("id must be one whole number.")
    return ids[0]


def read_object(row: Row, position: int | None) -> SceneObject:
    """The object with its axis-aligned box."""
    object_id, label = read_id(row, position), _label(row)
    center, size = _box(row)
    if min(size) < 0:
        raise row.error(f"size must give the box's full extents, none negative, but is {list(size)}.")
    return SceneObject(object_id, label, center, size, _color(row), _facing(row))


def _label(row: Row) -> str:
    name = spelt(row.fields, _LABEL) or "label"
    if not isinstance(row.value(name), str):  # a class's number, which may have its name beside it
        texts = {key: value for key, value in row.fields.items() if isinstance(value, str)}
        if not (named := spelt(texts, _LABEL)):
            raise row.error(
                f"{name} is {str(row.value(name))[:40]}, which tells a model nothing. Give the class's name "
                "or, to show the number, put it in quotation marks."
            )
        name = named
    if label := " ".join(row.text(name).split()):
        return label
    raise row.error(f"{name} is blank. Name the object.")


def _box(row: Row) -> tuple[Vector, Vector]:
    center, size = spelt(row.fields, _CENTER), spelt(row.fields, _SIZE)
    if center and size:
        if (turn := spelt(row.fields, _TURN)) and row.fields[turn] not in _UNTURNED:
            raise row.error(
                f"{turn} is not read, as its axis and unit are unknown. If the box is turned, give it as "
                f"bbox_3d, obb or eight corners. If {size} is along the scene's axes, delete {turn}."
            )
        return vector(row, center), vector(row, size)
    if name := spelt(row.fields, ["bbox_3d"]):
        return _posed_box(row, name)
    if (low := spelt(row.fields, _LOW)) and (high := spelt(row.fields, _HIGH)):
        return _between(row, vector(row, low), vector(row, high))
    if name := spelt(row.fields, _CORNERS):
        return _corner_box(row, name)
    if isinstance(row.fields.get("obb"), dict):
        box = row.nested("obb")
        axes = np.reshape(numbers(box, "normalizedAxes", 9), (3, 3))
        return vector(box, "centroid"), _extents(box, vector(box, "axesLengths"), axes)
    return vector(row, center or "center_position"), vector(row, size or "size")


def _posed_box(row: Row, name: str) -> tuple[Vector, Vector]:
    """Centre and size, then perhaps a turn about z, or turns about z, x and y as EmbodiedScan has them."""
    value = row.value(name)
    given = numbers(row, name, len(value) if isinstance(value, list) and len(value) in (7, 9) else 6)
    center, size, angles = _triple(given[:3]), _triple(given[3:6]), (*given[6:], 0.0, 0.0, 0.0)[:3]
    if not any(angles):
        return center, size
    if max(map(abs, angles)) > 2 * math.pi + 0.01:
        raise row.error(f"the angles of {name} must be radians, but are {list(given[6:])}. Convert them.")
    from scipy.spatial.transform import Rotation

    return center, _extents(row, size, Rotation.from_euler("ZXY", angles).as_matrix().T)


def _extents(row: Row, lengths: Vector, axes: np.ndarray) -> Vector:
    """The size of the axis-aligned box around an oriented one, whose axes are the rows."""
    if min(lengths) < 0:
        raise row.error(f"the box's lengths must not be negative, but are {list(lengths)}.")
    return _triple((np.array(lengths) @ np.abs(axes)).round(6).tolist())


def _corner_box(row: Row, name: str) -> tuple[Vector, Vector]:
    value = row.value(name)
    count = len(value) if isinstance(value, list) else 0
    if count not in (2, 8) or not all(isinstance(corner, list) and len(corner) == 3 for corner in value):
        raise row.error(
            f"{name} must be two or eight corners of three numbers each, but is {str(value)[:60]}. Six "
            "numbers could be corners, or a centre and a size: give min and max, or center and size."
        )
    corners = np.reshape(numbers(row, name, 3 * count), (count, 3))
    low, high = corners if count == 2 else (corners.min(axis=0), corners.max(axis=0))
    return _between(row, _triple(low.tolist()), _triple(high.tolist()))


def _between(row: Row, low: Vector, high: Vector) -> tuple[Vector, Vector]:
    pairs = list(zip(low, high, strict=True))
    if any(start > end for start, end in pairs):
        raise row.error(f"{list(low)} and {list(high)} are not a minimum corner and then a maximum corner.")
    return (
        _triple([round((start + end) / 2, 9) for start, end in pairs]),
        _triple([round(end - start, 9) for start, end in pairs]),
    )


def _triple(values: Sequence[float]) -> Vector:
    return values[0], values[1], values[2]


def _color(row: Row) -> Vector | None:
    name = spelt(row.fields, _COLOR)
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
    channels = numbers(row, name, 4 if isinstance(value, list) and len(value) == 4 else 3)[:3]
    fractions = max(channels) <= 1 and not all(channel.is_integer() for channel in channels)
    if fractions or not 0 <= min(channels) <= max(channels) <= 255:
        raise row.error(f"{name} must run from 0 to 255, but is {list(channels)}. Scale it.")
    return channels[0], channels[1], channels[2]


def _facing(row: Row) -> float | None:
    if row.has("facing_deg"):
        return row.number("facing_deg")
    if not (row.fields.get("has_front") and row.has("front_point") and row.has("obb")):
        return None
    front, box = vector(row, "front_point"), numbers(row, "obb", 6)
    return round(math.degrees(math.atan2(front[1] - box[1], front[0] - box[0])), 3) % 360


def vector(row: Row, name: str) -> Vector:
    """A field of three finite numbers."""
    return _triple(numbers(row, name, 3))


def numbers(row: Row, name: str, count: int) -> tuple[float, ...]:
    """A field of this many finite numbers."""
    value = row.value(name)
    if isinstance(value, dict) and count == 3 and value.keys() == {"x", "y", "z"}:
        value = [value[axis] for axis in "xyz"]
    parts = value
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


# The scene.

TABLE_NAME = "scenes/scannet_objects.json.gz"  # under the data folder
PROPOSALS_NAME = "scenes/scannet_proposals.json.gz"
MAX_OBJECTS = 5_000  # in one scene
_OBJECTS = ("objects", "segGroups", "instances")
_ALIGNMENT = ("axis_alignment", "axis_align_matrix")
_NUMBERED_KEY = re.compile(r"object_\d+")  # as ConceptGraphs writes a scene


def read_scene(scene_id: str, document: Any, path: Path) -> Scene:
    """From an object with ``objects`` and perhaps ``axis_alignment``, or from its objects alone."""
    scene = _scene_row(scene_id, document, path)
    objects = [read_object(row, position) for row, position in _object_rows(scene)]
    alignment, center = (spelt(scene.fields, names) for names in (_ALIGNMENT, ["scan_center"]))
    if repeated := [key for key, count in Counter(box.id for box in objects).items() if count > 1]:
        raise scene.error(f"the object ids {examples(repeated)} occur twice. Give each object its own.")
    return Scene(
        scene_id,
        tuple(sorted(objects, key=lambda box: box.id)),
        numbers(scene, alignment, 16) if alignment else None,
        vector(scene, center) if center else None,
    )


def read_scores(scene_id: str, document: Any, path: Path) -> dict[int, float]:
    """A detector's confidence by object id. Empty if it gives none."""
    if not has_scores(document):
        return {}
    rows = _object_rows(_scene_row(scene_id, document, path))
    return {read_id(row, position): row.number(spelt(row.fields, SCORE) or "score") for row, position in rows}


def has_scores(document: Any) -> bool:
    """Whether any of this scene's objects has a confidence, as only a detector's do."""
    fields = _scene_fields(document)
    records = fields.get(spelt(fields, _OBJECTS) or "objects")
    return isinstance(records, list) and any(isinstance(one, dict) and spelt(one, SCORE) for one in records)


def _scene_fields(document: Any) -> dict[str, Any]:
    if not isinstance(document, dict):
        return {"objects": document}
    is_numbered = document and all(map(_NUMBERED_KEY.fullmatch, document))
    return {"objects": list(document.values())} if is_numbered else document


def _scene_row(scene_id: str, document: Any, path: Path) -> Row:
    return Row(_scene_fields(document), path, f"scene {scene_id}")


def _object_rows(scene: Row) -> list[tuple[Row, int | None]]:
    """Each record, with its position if that is to be its id."""
    records = scene.value(spelt(scene.fields, _OBJECTS) or "objects")
    if not isinstance(records, list) or not all(isinstance(record, dict) for record in records):
        raise scene.error("objects must be a list of objects with id, label, center_position and size.")
    if len(records) > MAX_OBJECTS:
        raise scene.error(
            f"{len(records):,} objects are more than the limit of {MAX_OBJECTS:,}. Split the scene."
        )
    # Ids may be left out, but only all of them: made-up ones could clash with the rest.
    numbered = any(map(id_field, records))
    return [
        (Row(record, scene.path, f"{scene.place}, object {index + 1}"), None if numbered else index)
        for index, record in enumerate(records)
    ]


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


def read_table(path: Path) -> dict[str, Any]:
    """An object table's entries by scene id, for ``read_scene``."""
    document = read_json(path)
    if not isinstance(document, dict) or "objects" in document:
        raise InputError(f"{path} is not an object table: it must map each scene id to that scene's objects.")
    return document
