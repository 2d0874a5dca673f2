"""A scene graph in words or as JSON. The viewer comes last, so a scene's prompts share a prefix."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from spatial_evals.records import Pose, Vector
from spatial_evals.scene.graph.nodes import Node, SceneGraph
from spatial_evals.scene.poses import offset_from

# Raise it whenever a scene and a stored pose give other text: words, colours, relations or places.
GRAPH_VERSION = 2

Format = Literal["text", "json"]
Viewer = Literal["pose", "relative", "none"]

_FRAME = "Lengths are in metres; x and y are horizontal and z is up."
_HEADING = "0 faces +x, 90 faces +y, and turning left increases it"
_FRONT = "the heading of the object's own front (0 faces +x and 90 faces +y)"
_TURNS = {
    "turned": "is turned anticlockwise about z by so many degrees, and its size is that before the turn",
    "axes": "is tilted, and its three lengths run along those three directions, not along x, y and z",
}
_CLOCK = "12 o'clock is straight ahead and 3 o'clock is to the right"
_dumps = json.JSONEncoder(ensure_ascii=False).encode


class GraphText:
    """The scene's part is written once; ``text`` adds a viewer to it.

    ``spans`` gives, by object id, where that object's own entry starts and ends in any such text.
    """

    def __init__(self, graph: SceneGraph, format: Format = "text"):
        self.graph = graph
        self._json = format == "json"
        labels = {node.id: node.label for node in graph.nodes}
        entries = [_record(node) if self._json else _line(node, labels) for node in graph.nodes]
        opening = f'{_json_legend(graph)}\n{{"objects": [\n' if self._json else f"{_legend(graph)}\n"
        separator = ",\n" if self._json else "\n"
        self.spans: dict[int, tuple[int, int]] = {}
        start = len(opening)
        for node, entry in zip(graph.nodes, entries, strict=True):
            self.spans[node.id] = (start, start + len(entry))
            start += len(entry) + len(separator)
        self._scene = opening + separator.join(entries) + self._closing()

    def _closing(self) -> str:
        omitted = self.graph.omitted
        if self._json:
            return "\n]" + (f',\n"omitted_for_space": {_dumps(omitted)}' if omitted else "")
        listed = ", ".join(f"{label} ({count})" for label, count in omitted.items())
        return f"\nAlso in the scene, but left out for space: {listed}." if omitted else ""

    def text(self, pose: Pose | None = None, viewer: Viewer = "pose") -> str:
        """The pose is in the frame of the boxes. Without one, there is no viewer."""
        if pose is None or viewer == "none":
            return self._scene + ("}" if self._json else "")
        sightings = _sightings(self.graph, pose) if viewer == "relative" else []
        return self._scene + (_viewer_json(pose, sightings) if self._json else _viewer_text(pose, sightings))


def _has_fronts(graph: SceneGraph) -> bool:
    return any(node.facing_deg is not None for node in graph.nodes)


def _turn(node: Node) -> dict[str, Any]:
    """An angle where that says it all."""
    if node.axes is None:
        return {}
    axes = [list(map(_rounded, axis)) for axis in node.axes]
    if axes[2] != [0, 0, 1]:
        return {"axes": axes}
    return {"turned": round(math.degrees(math.atan2(node.axes[0][1], node.axes[0][0])))}


def _turns_legend(graph: SceneGraph) -> str:
    used = {name for node in graph.nodes for name in _turn(node)}
    return "".join(f' A box with "{name}" {meaning}.' for name, meaning in _TURNS.items() if name in used)


def _json_legend(graph: SceneGraph) -> str:
    fronts = f"Where known, facing_deg is {_FRONT}. " if _has_fronts(graph) else ""
    return (
        f"The scene's objects follow as JSON. {_FRAME} Each has the center and size of its box as [x, y, z]. "
        f"{fronts}Any relations name other objects by id, and not all are listed.{_turns_legend(graph)}"
    )


def _legend(graph: SceneGraph) -> str:
    parts = ["#id name:"]
    if any(node.color for node in graph.nodes):
        parts.append("approximate color,")
    parts.append("center at (x, y, z), size along x, y and z")
    related = "; then some of its relations" if any(node.relations for node in graph.nodes) else ""
    fronts = f' Where known, "facing" gives {_FRONT}.' if _has_fronts(graph) else ""
    notes = fronts + _turns_legend(graph)
    return f"The scene's objects follow. {_FRAME} Each line gives {' '.join(parts)}{related}.{notes}"


def _line(node: Node, labels: Mapping[int, str]) -> str:
    color = f"{node.color}, " if node.color else ""
    size = " x ".join(map(_number, node.size))
    parts = [f"#{node.id} {node.label}: {color}at {_point(node.center)}, size {size}"]
    if node.facing_deg is not None:
        parts.append(f"facing {_degrees(node.facing_deg)} degrees")
    for name, turn in _turn(node).items():
        parts.append(f"axes {', '.join(map(_point, turn))}" if name == "axes" else f"turned {turn} degrees")
    for kind, others in node.relations.items():
        parts.append(f"{kind.replace('_', ' ')} {', '.join(f'#{other} {labels[other]}' for other in others)}")
    if node.captions:
        parts.append(f"described as {', '.join(map(_dumps, node.captions))}")
    return "; ".join(parts)


def _record(node: Node) -> str:
    fields = {
        "label": node.label,
        "color": node.color,
        "center": [_rounded(value) for value in node.center],
        "size": [_rounded(value) for value in node.size],
        "facing_deg": None if node.facing_deg is None else _degrees(node.facing_deg),
        **_turn(node),
        "relations": node.relations or None,
        "captions": node.captions or None,
    }
    return _dumps({"id": node.id} | {name: value for name, value in fields.items() if value is not None})


@dataclass(slots=True)
class _Sighting:
    """An object's centre as the viewer sees it, on the floor plan."""

    node: Node
    ahead: float
    left: float

    @property
    def distance(self) -> float:
        return math.hypot(self.ahead, self.left)

    @property
    def direction(self) -> str:
        if abs(self.ahead) >= abs(self.left):
            return "front" if self.ahead >= 0 else "behind"
        return "left" if self.left > 0 else "right"

    @property
    def clock(self) -> int:
        return round(math.degrees(math.atan2(-self.left, self.ahead)) / 30) % 12 or 12


def _sightings(graph: SceneGraph, pose: Pose) -> list[_Sighting]:
    sightings = [_Sighting(node, *offset_from(pose, node.center)) for node in graph.nodes]
    return sorted(sightings, key=lambda seen: (seen.distance, seen.node.id))


def _heading(pose: Pose) -> float:
    return round(pose.heading_deg, 1) % 360


def _facing(pose: Pose) -> tuple[float, float]:
    return math.cos(math.radians(pose.heading_deg)), math.sin(math.radians(pose.heading_deg))


def _viewer_text(pose: Pose, sightings: list[_Sighting]) -> str:
    lines = [
        f"\n\nThe viewer, who asks the question, is at ({_number(pose.x)}, {_number(pose.y)}) "
        f"with heading {_heading(pose):g} degrees ({_HEADING}), "
        f"so faces along ({', '.join(map(_number, _facing(pose)))})."
    ]
    if sightings:
        lines.append(f"Each object's center as the viewer sees it, nearest first ({_CLOCK}):")
    lines += [
        f"#{seen.node.id} {seen.node.label}: {seen.direction}, {seen.clock} o'clock, {seen.distance:.2f} m "
        f"({abs(seen.ahead):.2f} {'ahead' if seen.ahead >= 0 else 'back'}, "
        f"{abs(seen.left):.2f} {'left' if seen.left >= 0 else 'right'})"
        for seen in sightings
    ]
    return "\n".join(lines)


def _viewer_json(pose: Pose, sightings: list[_Sighting]) -> str:
    viewer = {
        "note": f"The viewer asks the question. For heading_deg, {_HEADING}.",
        "position": [_rounded(pose.x), _rounded(pose.y)],
        "heading_deg": _heading(pose),
        "facing": [_rounded(value) for value in _facing(pose)],
    }
    if not sightings:
        return f',\n"viewer": {_dumps(viewer)}}}'
    viewer["note"] = (
        f"{viewer['note']} from_viewer gives each object's center, nearest first. {_CLOCK}; "
        "a negative ahead is behind, and a negative left is right."
    )
    records = ",\n".join(
        _dumps(
            {
                "id": seen.node.id,
                "label": seen.node.label,
                "direction": seen.direction,
                "clock": seen.clock,
                "distance": _rounded(seen.distance),
                "ahead": _rounded(seen.ahead),
                "left": _rounded(seen.left),
            }
        )
        for seen in sightings
    )
    return f',\n"viewer": {_dumps(viewer)},\n"from_viewer": [\n{records}\n]}}'


def _degrees(heading: float) -> int:
    return round(heading) % 360


def _rounded(value: float) -> float:
    return round(float(value), 2) + 0.0  # adding zero removes the sign of -0.0


def _number(value: float) -> str:
    return f"{_rounded(value):.2f}"


def _point(point: Vector) -> str:
    return f"({', '.join(map(_number, point))})"
