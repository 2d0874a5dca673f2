"""What a baseline can read in a prompt: its last question, and its last scene graph with the viewer."""

from __future__ import annotations

import json
import math
import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from spatial_evals.records import Pose, Vector

_GRAPH_OPENING = "The scene's objects follow"
_N = r"(-?\d{1,9}(?:\.\d{1,20})?)"
_OBJECT = re.compile(
    rf"#\d+ ([^:]{{1,200}}): (?:([a-z ]{{1,30}}), )?at \({_N}, {_N}, {_N}\), size {_N} x {_N} x {_N}"
    rf"(?:; facing {_N})?"
)
_VIEWER = re.compile(rf"^The viewer[a-z, ]{{0,60}}\({_N}, {_N}\) with heading {_N}", re.M)
_JSON_VIEWER = re.compile(rf'"position": \[{_N}, {_N}\], "heading_deg": {_N}')
_MAX_QUESTION = 1000  # characters; the rest is not read


@dataclass(frozen=True, slots=True)
class Thing:
    label: str
    colour: str | None
    center: Vector
    size: Vector
    facing: float | None = None


@dataclass(frozen=True, slots=True)
class Asked:
    situation: str
    question: str
    instruction: str  # whatever follows the question


def read_question(prompt: str) -> Asked:
    """Worked examples may come first, so the last question counts. Unmarked text is itself the question."""
    before, mark, rest = f"\n{prompt}".rpartition("\nQuestion:")
    if not mark:
        return Asked("", prompt.strip()[-_MAX_QUESTION:].rpartition("\n")[2], "")
    question, _, instruction = rest.strip().partition("\n")
    previous = before.rpartition("\n")[2]
    situation = previous.removeprefix("Situation:").strip() if previous.startswith("Situation:") else ""
    return Asked(situation, question[:_MAX_QUESTION].strip(), instruction[:_MAX_QUESTION])


def read_scene(prompt: str) -> tuple[list[Thing], Pose | None]:
    graph = prompt.rpartition(_GRAPH_OPENING)[2]
    things = [
        thing for line in graph.split("\n") if line.startswith(("#", '{"id"')) and (thing := _thing(line))
    ]
    viewer = _VIEWER.search(graph) or _JSON_VIEWER.search(graph)
    return things, Pose(float(viewer[1]), float(viewer[2]), float(viewer[3])) if viewer else None


@lru_cache(maxsize=4096)  # the questions about a scene repeat its lines
def _thing(line: str) -> Thing | None:
    if found := _OBJECT.match(line):
        *numbers, facing = found.groups()[2:]
        box = _vector(numbers[:3]), _vector(numbers[3:])
        return Thing(found[1].lower(), found[2], *box, float(facing) if facing else None)
    try:
        record = json.loads(line.rstrip(", \r"))
        colour = str(record["color"]) if record.get("color") else None
        box = _vector(record["center"]), _vector(record["size"])
        facing = int(record["facing_deg"]) % 360 if "facing_deg" in record else None
        return Thing(str(record["label"]).lower(), colour, *box, facing)
    except (ValueError, TypeError, KeyError, OverflowError, RecursionError):
        return None


def _vector(values: Any) -> Vector:
    x, y, z = map(float, values)
    if not math.hypot(x, y, z) < 1e12:
        raise ValueError("not a place in a room")
    return x, y, z
