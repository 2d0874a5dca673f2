"""``spatial/geometry``: answers from the scene graph in the prompt, by rules, and guesses without one.

A guess depends on the question's text alone, so it is the same at every heading.
"""

from __future__ import annotations

import math
import re
import zlib
from collections.abc import Sequence

from spatial_evals.plugins.baselines.named import answer_named
from spatial_evals.plugins.baselines.reading import Asked, Thing, read_question, read_scene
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
    """A scene graph's objects as its viewer has them, and which of them some words refer to."""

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


_SIDE_PHRASES = re.compile(
    r"\b(?:(in front of me|ahead|forwards?|am i facing|i am facing|my front)|(my left)"
    r"|(behind me|backwards?|my back)|(my right))\b"
)
_TURN = re.compile(r"\bturn(?:ed|ing)? (?:90 degrees )?(?:to (?:my|the) )?(left|around|right)\b")
_MOVE = re.compile(r"\b(?:move|walk|step) (one|two|\d(?:\.\d+)?) met(?:re|er)s? ((?:to my )?\w+)")
_CLOCK = re.compile(r"\b(\d{1,2}) o'? ?clock")
_CORNERS = ("front-left", "back-left", "back-right", "front-right")
_BARE_SITUATION = re.compile(r"I am standing in an? [a-z ]{1,20}\.")
_FOUR_HEADINGS = re.compile(r"^If I (?:turn|move) |front-left")
_YES_NO = ("is ", "are ", "am ", "can ", "could ", "do ", "does ", "will ", "would ")


class GeometryBaseline:
    def __call__(self, prompt: str) -> str:
        asked = read_question(prompt)
        things, pose = read_scene(prompt)
        # People's questions name things loosely, and say what they do as well as where they stand.
        is_exact = _BARE_SITUATION.fullmatch(asked.situation) and not _FOUR_HEADINGS.search(asked.question)
        exact = is_exact and answer_named(asked.question.lower(), things, pose)
        return exact or _answer(asked, Surroundings(things, pose))


def _answer(asked: Asked, around: Surroundings) -> str:
    question = asked.question.lower()
    if turn := _TURN.search(question):
        around = around.turned({"left": 1, "around": 2, "right": 3}[turn[1]])
        question = question.replace(turn[0], "")
    if (move := _MOVE.search(question)) and (way := _side_in(move[2])) is not None:
        around = around.moved(way, float({"one": 1, "two": 2}.get(move[1], move[1])))
        question = question.replace(move[0], "")
    question, _, listing = question.partition(": ")
    options = [part.removeprefix("the ") for part in re.split(r",? or |, ", listing.strip("?. ")) if part]
    side = _side_in(question)

    if re.search(r"\bcolou?r", question):
        thing = _choose(options, question, around) if options else _meant(question, side, around)
        return (thing and thing.colour) or _guess(asked, ("brown", "white", "black", "blue"))
    if options:
        thing = _choose(options, question, around)
        return thing.label if thing else _guess(asked, options)
    if "how many" in question or "odd or even" in question:
        return _count(question, side, around)
    if "front-left" in question:
        thing = _meant(question, None, around) if around.pose else None
        return _CORNERS[int(around.bearing(thing) // 90) % 4] if thing else _guess(asked, _CORNERS)
    if "left or right" in question or "right or left" in question:
        thing = _meant(question, None, around) if around.pose else None
        sides = ("left", "right")
        return sides[around.bearing(thing) >= 180] if thing else _guess(asked, sides)
    if re.search(r"\b(?:which|what) (?:direction|way|side)\b|\bwhere\b", question):
        return _direction(asked, question, around)
    if question.startswith(_YES_NO):
        found = around.on_side(around.named(question), side, within=67.5)
        return "no" if around.things and not found else "yes"
    thing = _which_thing(question, side, around)
    return thing.label if thing else _guess(asked, ("chair", "table", "door", "window"))


def _guess(asked: Asked, answers: Sequence[str]) -> str:
    return answers[zlib.crc32(asked.question.encode("utf-8", "replace")) % len(answers)]


def _side_in(text: str) -> int | None:
    if clock := _CLOCK.search(text):
        return round(-int(clock[1]) / 3) % 4
    found = _SIDE_PHRASES.search(text)
    return found and (FRONT, LEFT, BACK, RIGHT)[(found.lastindex or 1) - 1]


def _meant(question: str, side: int | None, around: Surroundings) -> Thing | None:
    named = around.named(question)
    return around.nearest(around.on_side(named, side) or named)


def _choose(options: Sequence[str], question: str, around: Surroundings) -> Thing | None:
    """The listed thing that is most nearly on the side in question, or else the nearest or farthest."""
    things = [thing for thing in around.things if thing.label in options]
    if not things or around.pose is None:
        return None
    if (side := _side_in(question)) is not None:
        return min(things, key=lambda thing: around.off_axis(thing, side))
    return (max if re.search("f[au]rthe", question) else min)(things, key=around.distance)


def _count(question: str, side: int | None, around: Surroundings) -> str:
    number = len(around.on_side(around.named(question), side, within=90)) if around.things else 2
    return ("even", "odd")[number % 2] if "odd or even" in question else str(number)


def _direction(asked: Asked, question: str, around: Surroundings) -> str:
    if "front, back" in asked.instruction:
        words = ("front", "left", "back", "right")
    elif "where" in question:
        words = ("in front", "left", "behind", "right")
    else:
        words = ("forward", "left", "backward", "right")
    thing = _meant(question, None, around)
    if thing and around.pose:
        return words[around.side(thing)]
    if (
        thing
        and "where" in question
        and not asked.situation
        and (neighbour := _beside(thing, around.furnishings))
    ):
        return f"{'on' if _is_over(thing, neighbour) else 'next to'} {neighbour.label}"
    return _guess(asked, words)


def _which_thing(question: str, side: int | None, around: Surroundings) -> Thing | None:
    anchor = _meant(question, side, around)
    if anchor is None:
        return around.nearest(around.on_side(around.furnishings, side))
    others = around.furnishings
    if re.search(r"\b(?:under|underneath|below|beneath)\b| on\W*$", question):
        others = [thing for thing in others if _is_over(anchor, thing)] or others
    elif re.search(r"\b(?:above|over|on top|atop|on the (?!left|right))", question):
        others = [thing for thing in others if _is_over(thing, anchor)] or others
    return _beside(anchor, others)


def _beside(anchor: Thing, others: Sequence[Thing]) -> Thing | None:
    unlike = (thing for thing in others if thing.label != anchor.label)
    return min(unlike, key=lambda thing: separation(anchor, thing), default=None)


def _is_over(upper: Thing, lower: Thing) -> bool:
    within = all(
        abs(upper.center[i] - lower.center[i]) < max(upper.size[i], lower.size[i]) / 2 for i in (0, 1)
    )
    return within and upper.center[2] - upper.size[2] / 2 > lower.center[2]
