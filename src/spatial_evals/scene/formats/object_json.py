"""One object's record, under our field names or those that other tools use."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from spatial_evals.files.rows import Row
from spatial_evals.files.tables import field_key
from spatial_evals.records import SceneObject, Vector
from spatial_evals.scene.turned import SAME, with_box

# Where a record has several, the first counts. Case, spaces, hyphens and underscores make no difference.
_ID = ("id", "object_id", "obj_id", "instance_id", "bbox_id")
_LABEL = (
    *("label", "label_name", "class_name", "category_name", "category", "class", "object_tag"),
    *("target", "object_name", "name"),
)
_DESCRIPTION = ("description", "caption", "object_caption")
_CENTER = ("center_position", "center", "centre", "bbox_center", "box_center", "centroid")
_SIZE = (
    *("size", "bbox_extent", "bbox_size", "box_size", "dimensions", "extent", "extents", "dims"),
    *("sizes", "axesLengths"),
)
_LOW, _HIGH = ("bbox_min", "min"), ("bbox_max", "max")
_BOX = ("box", "bbox", "aabb", "corners", "bounding_box", "obbAligned", "obb", "oriented_bbox")
_COLOR = ("avg_rgba", "rgb", "color", "colour", "median_rgba", "rgba", "avg_rgb", "avg_color", "mean_color")
_WHOLE = re.compile(r"\s*-?[0-9]+(\.0*)?\s*")
_MAX_MAGNITUDE = 1e9
_UNIT = 0.02  # how far rounding may move a rotation's length from 1

_Box = tuple[Vector, Vector, np.ndarray | None]  # centre, sides, and a matrix whose columns are their axes


def spelt(fields: Mapping[str, Any], names: Sequence[str], kind: type = object) -> str | None:
    """How the record spells the first of these fields that it has, with a value of this kind."""
    if fields.get(names[0]) is not None and isinstance(fields[names[0]], kind):
        return names[0]
    keys = {field_key(key): key for key, value in fields.items() if value is not None}
    keys |= {field_key(name): name for name in names if fields.get(name) is not None}
    found = (keys[key] for key in map(field_key, names) if key in keys)
    return next((name for name in found if isinstance(fields[name], kind)), None)


def id_field(fields: Mapping[str, Any]) -> str | None:
    """The field that numbers the record. Under other tools' names, an id such as ``chair_1`` is none."""
    if fields.get("id") is not None:
        return "id"
    return spelt({key: value for key, value in fields.items() if _WHOLE.fullmatch(str(value))}, _ID)


def read_objects(rows: Mapping[int, Row]) -> tuple[SceneObject, ...]:
    """One scene's objects."""
    colors = {key: _channels(row) for key, row in rows.items()}
    has_bytes = any(max(color) > 1 for color in colors.values() if isinstance(color, tuple))
    things = []
    for key, row in sorted(rows.items()):
        label, (center, lengths, turn) = _label(row), _box(row)
        if min(lengths) < 0:
            raise row.error(f"size must give the box's full extents, none negative, but is {list(lengths)}.")
        thing = SceneObject(key, label, center, lengths, _rgb(row, colors[key], has_bytes), _facing(row))
        things.append(thing if turn is None else with_box(thing, lengths, turn.T))
    return tuple(things)


def _label(row: Row) -> str:
    if name := spelt(row.fields, _LABEL, str) or spelt(row.fields, _DESCRIPTION, str):
        if label := " ".join(row.text(name).split()):
            return label if spelt(row.fields, _LABEL, str) else label.removesuffix(".")
        raise row.error(f"{name} is blank. Name the object.")
    name = spelt(row.fields, _LABEL) or "label"
    raise row.error(
        f"{name} is {str(row.value(name))[:40]}, which tells a model nothing. Give the class's name "
        "or, to show the number, put it in quotation marks."
    )


def _facing(row: Row) -> float | None:
    if name := spelt(row.fields, ["facing_deg"]):
        return row.number(name)
    if not (row.fields.get("has_front") and row.has("front_point") and row.has("obb")):
        return None
    front, box = vector(row, "front_point"), numbers(row, "obb", 6)
    return round(math.degrees(math.atan2(front[1] - box[1], front[0] - box[0])), 3) % 360


# The box.


def _box(row: Row) -> _Box:
    fields = row.fields
    center, size = spelt(fields, _CENTER), spelt(fields, _SIZE)
    if center and size:
        return vector(row, center), vector(row, size), _turn(row, vector(row, size))
    if name := spelt(fields, ["bbox_3d"]):  # perhaps with a turn about z, or EmbodiedScan's about z, x and y
        given = numbers(row, name, 6, 7, 9)
        if max(map(abs, given[6:]), default=0) > 2 * math.pi + 0.01:
            raise row.error(f"the angles of {name} must be radians, but are {list(given[6:])}. Convert them.")
        lengths = _triple(given[3:])
        return _triple(given), lengths, _euler(*given[6:]) if any(given[6:]) else _turn(row, lengths)
    if (low := spelt(fields, _LOW)) and (high := spelt(fields, _HIGH)):
        return _between(row, np.array([vector(row, low), vector(row, high)]), is_aligned=False)
    if name := spelt(fields, (*_BOX, "segments"), dict):  # ARKitScenes has its boxes under segments
        box = row.nested(name)
        if box.has("abb"):
            return _replica_box(box.nested("abb"), box.nested("orientation"))
        beside = {} if field_key(name) == "aabb" or _turn_fields(box) else _turn_fields(row)
        return _box(replace(box, fields={**beside, **box.fields}))
    if name := spelt(fields, _BOX):
        if not isinstance(value := row.value(name), list) or len(value) not in (2, 8):
            raise row.error(
                f"{name} must be two or eight corners of three numbers each, but is {str(value)[:60]}. Six "
                "numbers could be corners, or a centre and a size: give min and max, or center and size."
            )
        corners = np.reshape(numbers(row, name, 3 * len(value)), (-1, 3))
        return _between(row, corners, is_aligned=field_key(name) == "aabb" or len(corners) == 8)
    return vector(row, center or "center_position"), vector(row, size or "size"), None


def _replica_box(box: Row, pose: Row) -> _Box:
    """Replica gives the box in a frame of its own, so the centre turns too."""
    turn = _quaternion(*numbers(pose, "rotation", 4))
    center = turn @ vector(box, "center") + (vector(pose, "translation") if pose.has("translation") else 0)
    return _triple((center.round(6) + 0.0).tolist()), vector(box, "sizes"), turn


def _between(row: Row, corners: np.ndarray, is_aligned: bool) -> _Box:
    low, high = corners if len(corners) == 2 else (corners.min(axis=0), corners.max(axis=0))
    if (low > high).any():
        raise row.error(f"{low.tolist()} and {high.tolist()} are not a minimum corner and then a maximum.")
    size = _triple([round(side, 9) for side in (high - low).tolist()])
    if not is_aligned and _turn(row, size) is not None:
        raise row.error(
            f"{' and '.join(_turn_fields(row))} may turn the two corners, or be in them already. Give center "
            "and size, or name the corners aabb if they are along the scene's axes."
        )
    return _triple([round(middle, 9) for middle in ((low + high) / 2).tolist()]), size, None


# A turn beside the box. Tools differ in units and orders, so it is read only where all readings agree.

_TURNING = (
    "yaw|pitch|roll|heading|angles?|theta|rot(?:ation|mat|vec)?|orientation|quat(?:ernion)?|euler|rpy|axes|"
    "azimuth|phi|psi|basis|transform(?:ation)?|pose|matrix"
)
_DETAIL = r"b?box|obb|obj(?:ect)?|world|local|normalized|axis|in|about|deg(?:rees)?|rad(?:ians)?|[wxyz\d()]"
_DIRECTIONS = np.array([*np.eye(3), (1, 1, 0), (1, -1, 0), (1, 0, 1), (1, 0, -1), (0, 1, 1), (0, 1, -1)])
_TURN = re.compile(f"(?:{_DETAIL})*(?:{_TURNING})(?:{_TURNING}|{_DETAIL})*|[qr][xyz]?")


def _turn_fields(row: Row) -> dict[str, Any]:
    """Those with a turn's name and a number in them. A lone number under r is red."""
    named = {key: value for key, value in row.fields.items() if _TURN.fullmatch(field_key(key))}
    if isinstance(row.fields.get("obb"), list):  # Transcrib3D's angle belongs to that box, Scan2CAD's
        named.pop("rot_angle", None)
    return {
        k: v
        for k, v in named.items()
        if re.search(r"\d", str(v)) and (k.lower() != "r" or isinstance(v, list))
    }


def _turn(row: Row, size: Vector) -> np.ndarray | None:
    """The rotation of a box of this size, unless it leaves the box as it is."""
    found = None
    for name, value in _turn_fields(row).items():
        turns = _readings(field_key(name), value)
        if turns and _give_one_box(size, [np.eye(3), *turns]):
            continue
        if not turns or not _give_one_box(size, turns if found is None else [found, *turns]):
            raise row.error(
                f"{name} is not read, as its axis, unit or order is unclear. If it turns the box, give it as "
                "yaw_deg, yaw_rad, quat_xyzw, quat_wxyz or a 3 x 3 rotation_matrix. If the size is along the "
                "scene's axes already, delete it."
            )
        found = turns[0]
    return found


def _give_one_box(size: Vector, turns: Sequence[np.ndarray]) -> bool:
    """Whether the box reaches as far under each turn, along the axes and along their diagonals."""
    reaches = np.abs(_DIRECTIONS @ np.array(turns)) @ size
    return bool(np.abs(reaches - reaches[0]).max() <= 2 * SAME)


def _readings(name: str, value: Any) -> list[np.ndarray]:
    """Each rotation that the field could mean. None where there are too many to list."""
    if parts := _named_parts(value, "xyzw"):
        name, value = "xyzw", parts
    try:
        given = np.array(list(value.values()) if isinstance(value, dict) else value, float)
    except (TypeError, ValueError, OverflowError):
        return []
    if not given.any() or given.ravel().tolist() == np.eye(4).ravel().tolist():
        return [np.eye(3)]
    if not (np.abs(given) < _MAX_MAGNITUDE).all():
        return []
    if given.size == 1 and re.search("yaw|z", name) and re.search("deg|rad", name):
        return [_euler(math.radians(given.item()) if "deg" in name else given.item())]
    if given.shape == (4,) and abs(given @ given - 1) < _UNIT and isinstance(value, list):
        orders = {"xyzw": given, "wxyz": np.roll(given, -1)}
        return [_quaternion(*orders[order]) for order in [key for key in orders if key in name] or orders]
    if given.size == 9 and np.allclose((turn := given.reshape(3, 3)) @ turn.T, np.eye(3), atol=_UNIT):
        if name == "normalizedaxes":
            return [turn.T]
        return [turn] if given.ndim == 2 and re.fullmatch("r|.*rot.*", name) else [turn, turn.T]
    return []


def _euler(z: float, x: float = 0.0, y: float = 0.0) -> np.ndarray:
    from scipy.spatial.transform import Rotation

    return np.array(Rotation.from_euler("ZXY", (z, x, y)).as_matrix())


def _quaternion(*xyzw: float) -> np.ndarray:
    from scipy.spatial.transform import Rotation

    return np.array(Rotation.from_quat(xyzw).as_matrix()) if any(xyzw) else np.eye(3)


# The colour.


def _channels(row: Row) -> tuple[float, ...] | str | None:
    name = spelt(row.fields, _COLOR)
    if name is None:
        return None
    if isinstance(value := row.value(name), str):
        return value.strip() or None
    if isinstance(value, dict):  # r, g and b, or red, green and blue
        row = replace(row, fields={name: _named_parts({k[:1]: v for k, v in value.items()}, "rgb") or value})
    color = numbers(row, name, 3, 4)
    # Our own field is from 0 to 255 however dark the object: a scan's black is (1, 1, 1).
    return (*color[:3], 255.0) if name == "avg_rgba" and all(map(float.is_integer, color)) else color


def _rgb(row: Row, color: tuple[float, ...] | str | None, has_bytes: bool) -> Vector | None:
    """A scene's colours run from 0 to 255 if any is above 1, and else from 0 to 1."""
    if isinstance(color, str):
        from PIL import ImageColor

        for text in (color, re.sub(r"(?i)^(?:dark|light|pale|deep|bright)[ _-]?", "", color)):
            with suppress(ValueError):
                return _triple(list(map(float, ImageColor.getrgb(re.sub(r"[ _-]", "", text)))))
        raise row.error(f"the colour {color[:40]!r} is no CSS colour. Give [red, green, blue].")
    if color is None:
        return None
    if not 0 <= min(color) <= max(color) <= 255 or (has_bytes and any(color[:3]) and max(color) <= 1):
        raise row.error(
            f"the colour is {list(color)}. A scene's colours must all run from 0 to 255, or all from 0 to 1."
        )
    return _triple(color if has_bytes else [float(round(255 * share)) for share in color])


# Numbers.


def vector(row: Row, name: str) -> Vector:
    """A field of three finite numbers."""
    return _triple(numbers(row, name, 3))


def numbers(row: Row, name: str, *counts: int) -> tuple[float, ...]:
    """A field of so many finite numbers. A matrix is read row by row."""
    value = row.value(name)
    parts = _named_parts(value, "xyz") or value
    if isinstance(parts, list) and all(isinstance(part, list) for part in parts):
        parts = [number for part in parts for number in part] if len(set(map(len, parts))) == 1 else []
    if isinstance(parts, list) and len(parts) in counts and bool not in map(type, parts):
        with suppress(TypeError, ValueError, OverflowError):
            if all(abs(float(part)) < _MAX_MAGNITUDE for part in parts):
                return tuple(map(float, parts))
    wanted = " or ".join(map(str, counts))
    raise row.error(f"{name} must be a list of {wanted} numbers, but is {str(value)[:60]}.")


def _named_parts(value: Any, letters: str) -> list[Any] | None:
    """The values of an object such as ``{"x": 1, "y": 2, "z": 0}``, in the order of these letters."""
    parts = {field_key(key): part for key, part in value.items()} if isinstance(value, dict) else {}
    return [parts[letter] for letter in letters] if parts.keys() - {"a"} == set(letters) else None


def _triple(values: Sequence[float]) -> Vector:
    return values[0], values[1], values[2]
