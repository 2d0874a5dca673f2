"""The objects of a scene graph as its viewer has them, and which of them some words refer to."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence

from spatial_evals.plugins.baselines.reading import Thing
from spatial_evals.records import Pose

FRONT, LEFT, BACK, RIGHT = range(4)  # anticlockwise
_STRUCTURE = ("wall", "floor", "ceiling", "object")
_SYNONYMS = {
    "sofa": "couch",
    "fridge": "refrigerator",
    "television": "tv",
    "trashcan": "trash can",
    "grey": "gray",
}


def _plain(text: str) -> str:
    """Singular words, each between spaces, so that a phrase is found by plain search."""
    words = (re.sub(r"(?:(?<=[cs]h)e|(?<=x)e|(?<!s))s$", "", w) for w in re.findall(r"[a-z]+", text))
    return f" {' '.join(_SYNONYMS.get(word, word) for word in words)} ".replace("shelve ", "shelf ")


def separation(one: Thing, other: Thing) -> float:
    """The gap between two boxes."""
    axes = zip(one.center, other.center, one.size, other.size, strict=True)
    return math.hypot(*(max(abs(a - b) - (p + q) / 2, 0) for a, b, p, q in axes))


class Surroundings:
    def __init__(self, things: Sequence[Thing], pose: Pose | None):
        self.things = things
        self.pose = pose
        self.furnishings = [thing for thing in things if thing.label not in _STRUCTURE]

    def turned(self, quarters: int) -> Surroundings:
        pose = self.pose
        return Surroundings(self.things, pose and Pose(pose.x, pose.y, pose.heading_deg + 90 * quarters))

    def moved(self, side: int, metres: float) -> Surroundings:
        if not (pose := self.pose):
            return self
        angle = math.radians(pose.heading_deg + 90 * side)
        x, y = pose.x + metres * math.cos(angle), pose.y + metres * math.sin(angle)
        return Surroundings(self.things, Pose(x, y, pose.heading_deg))

    def distance(self, thing: Thing) -> float:
        """Without a viewer, larger things count as nearer: they are likelier to be meant."""
        if self.pose is None:
            return -math.prod(thing.size)
        return math.hypot(thing.center[0] - self.pose.x, thing.center[1] - self.pose.y)

    def bearing(self, thing: Thing) -> float:
        """Degrees anticlockwise from straight ahead, from 0 to 360."""
        pose = self.pose or Pose(0, 0, 0)
        angle = math.degrees(math.atan2(thing.center[1] - pose.y, thing.center[0] - pose.x))
        return (angle - pose.heading_deg) % 360

    def side(self, thing: Thing) -> int:
        return round(self.bearing(thing) / 90) % 4

    def off_axis(self, thing: Thing, side: int) -> float:
        return abs((self.bearing(thing) - 90 * side + 180) % 360 - 180)

    def on_side(self, things: Sequence[Thing], side: int | None, within: float = 45) -> list[Thing]:
        if side is None or self.pose is None:
            return list(things)
        return [thing for thing in things if self.off_axis(thing, side) < within]

    def nearest(self, things: Sequence[Thing]) -> Thing | None:
        return min(things, key=self.distance, default=None)

    def named(self, text: str) -> list[Thing]:
        """The things that the text names first: by a whole label if it can, else by a label's last word."""
        words = _plain(text)
        names = {label: _plain(label) for label in {thing.label for thing in self.things}}
        matches = {}
        for label, name in names.items():
            for partial, phrase in enumerate((name, f" {name.strip().rpartition(' ')[2]} ")):
                if phrase.strip() and (at := words.find(phrase)) >= 0:
                    matches[label] = (at, partial, -len(phrase))
                    break
        if not matches:
            return []
        best = min(matches.values())
        found = [thing for thing in self.things if matches.get(thing.label) == best]
        before = f"{words[: best[0]]} "
        return [thing for thing in found if thing.colour and before.endswith(_plain(thing.colour))] or found
