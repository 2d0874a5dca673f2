"""Answers a question of `twins` from the prompt's text alone, and shares no code with the product.

`parse` reads the text graph into a record, and `solve` answers it by plain geometry. Where the question
offers a choice, the best fit wins, so a record with noise on its coordinates still gets an answer.
"""

import math
import re
from dataclasses import dataclass, replace
from itertools import product

_NUMBER = r"(-?\d+(?:\.\d+)?)"
_OBJECT = re.compile(
    rf"^#(\d+) ([^:\n]+): (?:(\w+), )?at \({_NUMBER}, {_NUMBER}, {_NUMBER}\), "
    rf"size {_NUMBER} x {_NUMBER} x {_NUMBER}(?:; facing {_NUMBER})?",
    re.MULTILINE,
)
_VIEWER = re.compile(rf"viewer.*? at \({_NUMBER}, {_NUMBER}\) with heading {_NUMBER}")
_SIDES = {"front": 0, "left": 90, "back": 180, "right": 270}
_SIDE_WORDS = {"front": "front|ahead", "left": "left", "back": "back|behind", "right": "right"}
# What ends a name in a question.
_AFTER_NAME = (
    r"[,:.?]| (?:and face|or|is|are|do|from|to|facing|face|turned|visible|standing"
    r"|on|under|underneath|behind|ahead|in front)\b"
)


class UnclearError(ValueError):
    """A name fits no object or several, or the question is of no known kind."""


@dataclass(frozen=True)
class Thing:
    id: int
    label: str
    color: str | None
    center: tuple[float, float, float]
    size: tuple[float, float, float]
    facing: float | None

    @property
    def low(self):
        return tuple(middle - length / 2 for middle, length in zip(self.center, self.size, strict=True))

    @property
    def high(self):
        return tuple(middle + length / 2 for middle, length in zip(self.center, self.size, strict=True))


@dataclass(frozen=True)
class Viewer:
    x: float
    y: float
    heading: float


@dataclass(frozen=True)
class Record:
    objects: tuple[Thing, ...]
    viewer: Viewer
    question: str
    instruction: str  # what follows the question, such as the answers on offer


def parse(prompt_text):
    objects = tuple(
        Thing(
            int(id),
            label,
            color or None,
            tuple(map(float, numbers[:3])),
            tuple(map(float, numbers[3:])),
            float(facing) if facing else None,
        )
        for id, label, color, *numbers, facing in _OBJECT.findall(prompt_text)
    )
    if len(objects) != len(re.findall(r"^#\d", prompt_text, re.MULTILINE)):
        raise UnclearError("An object's line cannot be read")
    question, _, instruction = prompt_text.rpartition("Question: ")[2].partition("\n")
    return Record(objects, Viewer(*map(float, _VIEWER.search(prompt_text).groups())), question, instruction)


def blurred(record, metres, random):
    """The record with Gaussian noise on each coordinate of each object's centre."""
    objects = tuple(
        replace(thing, center=tuple(random.gauss(value, metres) for value in thing.center))
        for thing in record.objects
    )
    return replace(record, objects=objects)


def solve(record):
    names = re.findall(rf"\bthe (?!(?:left|right|number)\b)(.+?)(?={_AFTER_NAME})", record.question)
    # Without the names, so that a "counter" or a "tv stand" is not taken for a key word.
    words = record.question
    for name in sorted(names, key=len, reverse=True):
        words = words.replace(f"the {name}", "it")
    words = words.lower()
    things = [find(record, name) for name in names]

    def says(pattern):
        return re.search(rf"\b(?:{pattern})\b", words)

    def best(cost, first):
        return min(zip(names[first:], things[first:], strict=True), key=lambda named: cost(named[1]))[0]

    viewer = (record.viewer.x, record.viewer.y)
    sides = [side for side, pattern in _SIDE_WORDS.items() if says(pattern)]
    if says("how many|number of"):
        kind = re.search(rf"(?:many|number of) (.+?)(?={_AFTER_NAME})", record.question)[1]
        members = [thing for thing in record.objects if _fits(thing, kind, plural=True)]
        if not members:
            raise UnclearError(f"There are no {kind}")
        if things:
            holds = _is_under if says("under|underneath") else _is_on
            return str(sum(holds(thing, things[0]) for thing in members))
        ahead = record.viewer.heading + _SIDES[sides[0]]
        return str(sum(_angle(viewer, ahead, thing) < 90 for thing in members))
    if says("see|visible|view"):
        return "yes" if seen_share(record, things[0]) > 0.5 else "no"
    if says("nearer|closer|farther|further"):
        first = len(things) - 2
        origin = things[0].center[:2] if first else viewer
        sign = 1 if says("nearer|closer") else -1
        return best(lambda thing: sign * math.dist(origin, thing.center[:2]), first)
    if says("higher|lower"):
        sign = 1 if says("lower") else -1
        return best(lambda thing: sign * thing.center[2], 0)
    if says("face|facing|turned") and sides:
        stand, faced, asked = things
        return _side(stand.center, _bearing(stand.center, faced), asked, sides)
    if says("face|facing|turned"):
        return best(lambda thing: _angle(things[0].center, things[0].facing, thing), 1)
    if len(things) == 1 and (sides or says("where|direction|way|side")):
        return _side(viewer, record.viewer.heading, things[0], sides or _SIDES)
    if says("under|underneath"):
        return best(lambda thing: _off_footprint(things[0], thing) + _over_top(things[0], thing), 1)
    if says("on"):
        return best(lambda thing: math.hypot(_off_footprint(things[0], thing), _gap(things[0], thing)), 1)
    raise UnclearError(f"What does this ask? {record.question}")


def find(record, name):
    found = [thing for thing in record.objects if _fits(thing, name)]
    if len(found) != 1:
        raise UnclearError(f"'the {name}' fits {[f'{thing.color} {thing.label}' for thing in found]}")
    return found[0]


def seen_share(record, target):
    """The share of sight lines to points within the target that no other box cuts."""
    eye = (record.viewer.x, record.viewer.y, float(re.search(rf"{_NUMBER} m\b", record.instruction)[1]))
    solids = [_solid(thing) for thing in record.objects if thing is not target and thing.label != "floor"]
    spans = [(c - s / 3, c, c + s / 3) for c, s in zip(target.center, target.size, strict=True)]
    points = list(product(*spans))
    return sum(not any(_cuts(eye, point, *solid) for solid in solids) for point in points) / len(points)


def _fits(thing, name, plural=False):
    """An office chair and an armchair are chairs, but a table lamp is no table, nor a mailbox a box."""
    label = thing.label
    forms = [label]
    if plural:
        forms += [label + "s", label + "es", re.sub("y$", "ies", label), re.sub("fe?$", "ves", label)]
    nouns = {name, name.removeprefix(f"{thing.color} ")}
    endings = tuple(start + noun for start in (" ", " arm", " book") for noun in nouns)
    return any(f" {form}".endswith(endings) for form in forms)


def _bearing(origin, thing):
    return math.degrees(math.atan2(thing.center[1] - origin[1], thing.center[0] - origin[0]))


def _angle(origin, heading, thing):
    return abs((_bearing(origin, thing) - heading + 180) % 360 - 180)


def _side(origin, heading, thing, sides):
    return min(sides, key=lambda side: _angle(origin, heading + _SIDES[side], thing))


def _off_footprint(thing, other):
    return math.hypot(*(max(0, abs(thing.center[k] - other.center[k]) - other.size[k] / 2) for k in (0, 1)))


def _over_top(thing, other):
    return max(0, thing.high[2] - other.high[2])


def _gap(thing, other):
    return thing.low[2] - other.high[2]


def _is_on(thing, other):
    return not _off_footprint(thing, other) and abs(_gap(thing, other)) < other.size[2] / 2


def _is_under(thing, other):
    return not _off_footprint(thing, other) and _gap(thing, other) <= -other.size[2] / 2


def _solid(thing):
    """One sees between a table's legs, so only its top counts."""
    if thing.label.endswith(("table", "desk")):
        return (*thing.low[:2], thing.high[2] - 0.05), thing.high
    return thing.low, thing.high


def _cuts(start, end, low, high):
    enters, leaves = 0.0, 1.0
    for a, b, least, most in zip(start, end, low, high, strict=True):
        step = (b - a) or 1e-12
        near, far = sorted(((least - a) / step, (most - a) / step))
        enters, leaves = max(enters, near), min(leaves, far)
        if enters >= leaves:
            return False
    return True
