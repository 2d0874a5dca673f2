"""Rules for questions that name each thing beyond doubt, as those of ``twins`` do."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence

import numpy as np

from spatial_evals.plugins.baselines.reading import Thing
from spatial_evals.records import Pose
from spatial_evals.scene.poses import offset_from
from spatial_evals.scene.render.views import EYE_HEIGHT
from spatial_evals.scene.rooms.sightlines import hidden

_HALVES = {"in front of me": (1, 0), "on my left": (0, 1), "behind me": (-1, 0), "on my right": (0, -1)}


def answer_named(question: str, things: Sequence[Thing], pose: Pose | None) -> str | None:
    """None unless a rule fits the question's words and the things that it names."""
    names = _mentions(question, things)
    if names and (found := re.match(r"how many ", question)):
        return _count(question[found.end() :], [named for _, named in names], pose)
    if not names or any(len(named) != 1 for _, named in names):
        return None
    if ":" not in question:
        return _about(question, [named[0] for _, named in names], things, pose)
    asked = question.partition(":")[0]
    before = len(_mentions(asked, things))
    subject, options = names[0][1][0] if before else None, {name: named[0] for name, named in names[before:]}
    costs = [_cost(asked, subject, thing, pose) for thing in options.values()]
    return None if None in costs or not costs else min(zip(costs, options, strict=True))[1]


def _mentions(text: str, things: Sequence[Thing]) -> list[tuple[str, list[Thing]]]:
    """In order, each label that the text holds, perhaps after a colour or in the plural, with its things."""
    by_name: dict[str, list[Thing]] = {}
    for thing in things:
        label = thing.label.replace("_", " ")
        for name in (label, f"{thing.colour} {label}"):
            for form in {name, f"{name}s", f"{name}es", re.sub("f$", "ves", name)}:
                by_name.setdefault(form, []).append(thing)
    names = sorted((name for name in by_name if name in text), key=len, reverse=True)
    pattern = rf"\b(?:the|many) ({'|'.join(map(re.escape, names))})(?![\w-])"
    return [(name, by_name[name]) for name in re.findall(pattern, text)] if names else []


def _cost(asked: str, subject: Thing | None, thing: Thing, pose: Pose | None) -> float | None:
    """Least for the option that is the answer."""
    if way := re.search(r"\b(?:(higher)|lower)\b", asked):
        return thing.center[2] * (-1 if way[1] else 1)
    if way := re.search(r"\b(?:(farther)|closer|nearer)\b", asked):
        start = subject.center[:2] if subject else pose and (pose.x, pose.y)
        return math.dist(start, thing.center[:2]) * (-1 if way[1] else 1) if start else None
    if subject is None:
        return None
    if re.search(r"\b(?:facing|face|turned towards)$", asked):
        if subject.facing is None:
            return None
        ahead, left = offset_from(Pose(*subject.center[:2], subject.facing), thing.center)
        return abs(math.atan2(left, ahead))
    if way := re.search(r"\b(?:on|on top|(under|underneath))$", asked):
        return _astray(subject, thing, bool(way[1]))
    return None


def _astray(thing: Thing, base: Thing, is_under: bool) -> float:
    """How far the thing is from lying under the base, or on it."""
    gaps = [max(abs(thing.center[i] - base.center[i]) - base.size[i] / 2, 0) for i in (0, 1)]
    rise = thing.center[2] - thing.size[2] / 2 - base.center[2] - base.size[2] / 2
    return math.hypot(*gaps, max(rise + thing.size[2], 0) if is_under else rise)


def _count(asked: str, named: Sequence[Sequence[Thing]], pose: Pose | None) -> str | None:
    if len(named) == 2 and (way := re.search(r" are (?:there )?(on|under) the ", asked)):
        return str(sum(_astray(thing, named[1][0], way[1] == "under") < 0.05 for thing in named[0]))
    half = next((way for words, way in _HALVES.items() if asked.endswith(f"{words}?")), None)
    if half is None or pose is None or len(named) != 1:
        return None
    offsets = (offset_from(pose, thing.center) for thing in named[0])
    return str(sum(ahead * half[0] + left * half[1] > 0 for ahead, left in offsets))


def _about(question: str, named: Sequence[Thing], things: Sequence[Thing], pose: Pose | None) -> str | None:
    if len(named) == 3 and re.search(r"\bstand.*\bfac(?:e|ing) the ", question):
        (x, y, _), (goal_x, goal_y, _) = named[0].center, named[1].center
        imagined = Pose(x, y, math.degrees(math.atan2(goal_y - y, goal_x - x)))
        return "left" if offset_from(imagined, named[2].center)[1] > 0 else "right"
    if len(named) != 1 or pose is None:
        return None
    if re.search(r"\b(?:can i see|visible|clear view)\b", question):
        return "no" if _is_hidden(named[0], things, pose) else "yes"
    ahead, left = offset_from(pose, named[0].center)
    leanings = {"front": ahead, "back": -ahead, "left": left, "right": -left}
    if re.search(r"\bleft\b.*\bright\b|\bright\b.*\bleft\b", question):
        return "left" if left > 0 else "right"
    return max(
        ("front", "back") if re.search("behind me|my back", question) else leanings, key=leanings.__getitem__
    )


def _is_hidden(thing: Thing, things: Sequence[Thing], pose: Pose) -> bool:
    """Whether another thing's box lies between its centre and the viewer's eyes."""
    others = np.reshape([(one.center, one.size) for one in things if one != thing], (-1, 2, 3))
    centers, halves = others[:, 0], others[:, 1] / 2
    boxes = np.hstack([centers - halves, centers + halves])
    return bool(hidden(np.array([thing.center]), np.array([pose.x, pose.y, EYE_HEIGHT]), boxes)[0])
