"""From a reply's text to the JSON in it, and on to a layout. No reply raises, and cost is linear."""

from __future__ import annotations

import json
import math
import re
from contextlib import suppress
from itertools import accumulate
from typing import Any

from spatial_evals.records import Vector
from spatial_evals.scorers.answers import STRICT
from spatial_evals.scorers.answers.marks import MAX_DEPTH, documents
from spatial_evals.scorers.answers.traces import without_reasoning, without_tokens
from spatial_evals.scorers.layout.matching import match_categories
from spatial_evals.scorers.layout.records import (
    Layout,
    Placed,
    Truth,
    normal_name,
    turned_position,
    turned_yaw,
)

_FENCE = "```"
_STRING = r'"[^"\\]*(?:\\.[^"\\]*)*"?'
_STRING_OR_BRACE = re.compile(rf"{_STRING}|[{{}}]", re.DOTALL)
_STRING_OR_BRACKET = re.compile(rf"{_STRING}|([\[\]{{}}])", re.DOTALL)
_OPENING_FENCE = re.compile(rf"\A{_FENCE}(?:json)?", re.IGNORECASE)


def find_document(reply: str) -> Any:
    """The first of upstream's three readings that is JSON, or None."""
    text = reply.strip()
    for reading in (_unfenced, _first_object, _closed_object):
        candidate = reading(text)
        if not _too_deep(candidate):
            try:
                return json.loads(candidate)
            except ValueError:
                continue
    return None


def read_layout(reply: str) -> Any:
    """The last layout that a reply gives after its reasoning or, failing that, what upstream would find."""
    text = without_tokens(without_reasoning(reply))
    layouts = [layout for _, _, document in documents(text) if (layout := _layout_in(document))]
    if STRICT.get() and any(layout != layouts[-1] for layout in layouts):
        return None
    return layouts[-1] if layouts else find_document(text)


def _layout_in(document: Any) -> Any:
    """The document if it is a layout with objects, or the one layout that it wraps."""
    parts = list(document.values()) if isinstance(document, dict) else document
    found = [
        part for part in (document, *parts) if isinstance(part, dict) and isinstance(part.get("scene"), dict)
    ]
    return found[0] if len(found) == 1 and found[0]["scene"].get("objects") else None


def _unfenced(text: str) -> str:
    if not text.startswith(_FENCE):
        return text
    return text.split(_FENCE, 2)[1].strip().removeprefix("json").strip()


def _first_object(text: str) -> str:
    start, end, depth = max(text.find("{"), 0), len(text), 0
    for token in _STRING_OR_BRACE.finditer(text, start) if "{" in text else ():
        depth += {"{": 1, "}": -1}.get(token[0], 0)
        if depth == 0:
            end = token.end()
            break
    return _OPENING_FENCE.sub("", text[start:end].strip()).removesuffix(_FENCE).strip()


def _closed_object(text: str) -> str:
    candidate = _first_object(text)
    return candidate + "}" * (candidate.count("{") - candidate.count("}"))


def _too_deep(text: str) -> bool:
    if text.count("[") + text.count("{") <= MAX_DEPTH:
        return False
    steps = (1 if token[1] in "[{" else -1 for token in _STRING_OR_BRACKET.finditer(text) if token[1])
    return any(depth > MAX_DEPTH for depth in accumulate(steps))


def normalised(document: Any) -> Any:
    """A copy with the repairs that upstream makes before it saves a prediction."""
    if not isinstance(document, dict) or not isinstance(document.get("scene"), dict):
        return document
    scene = dict(document["scene"])
    entries = scene.get("objects")
    scene["objects"] = [_with_vectors(entry) for entry in entries] if isinstance(entries, list) else []
    if isinstance(scene.get("room"), dict):
        scene["room"] = scene["room"] | {"asset_count": len(scene["objects"])}
    return document | {"scene": scene}


def _with_vectors(entry: Any) -> Any:
    if not isinstance(entry, dict):
        return entry
    return entry | {key: _three_floats(entry[key]) for key in ("position", "dimensions") if key in entry}


def _three_floats(value: Any) -> list[float]:
    numbers = [_float_or_zero(part) for part in value[:3]] if isinstance(value, list) else []
    return numbers + [0.0] * (3 - len(numbers))


def _float_or_zero(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return 0.0


# From a prediction document to a layout in the world frame. One fault fails the whole scene.

MAX_OBJECTS = 2000  # more than upstream's longest replies, of 64,000 tokens, can hold

_FAULTS = (KeyError, TypeError, ValueError, OverflowError)
_DEFAULT_SIZE = [0.3, 0.3, 0.3]


def valid_layout(document: Any, truth: Truth) -> Layout | None:
    """The layout, or None for a parse failure. What would crash upstream's scorer is one too."""
    try:
        if "_error" in _typed(document, dict) or document.get("_parse_status") == "failed":
            return None
        scene = _typed(document["scene"], dict)
        room, entries = _typed(scene["room"], dict), _typed(scene["objects"], list)
        _vector(room["size"])
        _typed(room["asset_count"], int)
        if len(entries) > MAX_OBJECTS:
            return None
        objects = tuple(_placed(entry, truth.turn_deg) for entry in entries)
        if not truth.is_grid and not all(abs(x) + abs(y) < 1e150 for _, (x, y, _), *_ in objects):
            match_categories(truth.visible, objects)  # raises where no assignment has a finite cost
        return Layout(normal_name(_typed(room["type"], str)), objects)
    except _FAULTS:
        return None


def drawable_objects(document: Any, turn_deg: int | None) -> list[Placed]:
    """Every object that has a place. The perceptual protocol draws a prediction without validating it."""
    try:
        entries = _typed(document["scene"]["objects"], list)
    except _FAULTS:
        return []
    objects = []
    for entry in entries[:MAX_OBJECTS]:
        with suppress(*_FAULTS):
            defaults = {"category": "", "dimensions": _DEFAULT_SIZE}
            placed = _placed(defaults | _typed(entry, dict) | {"id": ""}, turn_deg)
            if all(abs(value) < 1e6 for value in (*placed.position, *placed.dimensions)):
                objects.append(placed)
    return objects


def _placed(entry: Any, turn_deg: int | None) -> Placed:
    position, yaw = _typed(entry, dict)["position"], entry.get("rotation_yaw")
    if turn_deg is None:
        position = _vector(position)
        if yaw is not None and not math.isfinite(yaw):
            raise ValueError(yaw)
    else:  # upstream turns before it validates, which lets a yaw of "90" through
        x, y, z = map(float, [*_typed(position, list), 0.0][:3])
        position = turned_position((x, y, z), turn_deg)
        yaw = None if yaw is None else turned_yaw(float(yaw), turn_deg)
    category = normal_name(_typed(entry["category"], str))
    return Placed(category, position, _vector(entry["dimensions"]), yaw, _typed(entry["id"], str))


def _vector(value: Any) -> Vector:
    x, y, z = _typed(value, list)
    if isinstance(x, str) or isinstance(y, str) or isinstance(z, str):
        raise TypeError(value)
    return float(x), float(y), float(z)


def _typed(value: Any, kind: type) -> Any:
    if not isinstance(value, kind):
        raise TypeError(kind)
    return value
