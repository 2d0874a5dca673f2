"""The five skills that any scene with labelled boxes can test. Each gives one puzzle, or raises UnfitError.

A skill's two places differ in what it asks about, and are alike in what the other skills ask about. Each
band of margins belongs to one level.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Sequence

from spatial_evals.records import Pose
from spatial_evals.scene.render.views import EYE_HEIGHT
from spatial_evals.scene.rooms import Piece
from spatial_evals.scene.rooms.standpoint import gap
from spatial_evals.tasks.generated.questions import NAME_FORM, NUMBER_FORM, PLACES, SIDES
from spatial_evals.tasks.generated.twins.setting import (
    ELBOW_ROOM,
    Point,
    Puzzle,
    Setting,
    UnfitError,
    along,
    apart,
    bearing,
    extent,
    step,
)

TRIES = 60
ANGLES = ((35, 45), (24, 32), (15, 21), (8, 12))  # from the line at which the answer changes
NEAREST = 1.5  # a thing whose direction is asked is at least this far away
_NEARER_BY = ((0.95, 1.3), (0.65, 0.85), (0.44, 0.56), (0.3, 0.36))
_HIGHER_BY = ((0.6, 0.75), (0.38, 0.5), (0.22, 0.3), (0.12, 0.16))
_CLEAR_BY = ((0.7, 1.1), (0.42, 0.62), (0.2, 0.36), (0.06, 0.16))  # from a counted thing's edge to the line

NUMBERS = tuple(map(str, range(21)))
_BY_CENTRES = "Go by the objects' centres."


def listed(room: Setting, names: Iterable[str]) -> tuple[str, list[str]]:
    """As "the sofa, the desk or the bed", in an order that tells nothing."""
    *others, last = order = room.dice.shuffled(names)
    return f"the {', the '.join(others)} or the {last}", order


def plural(name: str) -> str:
    if name.endswith("shelf"):
        return f"{name[:-1]}ves"
    if re.search("(?:ss|x|[cs]h)$", name):
        return f"{name}es"
    return name if name.endswith("s") else f"{name}s"


def _free(room: Setting, mover: Piece, viewer: Point, *points: Point) -> list[Piece] | None:
    places = room.places(mover, *points)
    return places if places and all(gap(at, *viewer) >= ELBOW_ROOM * room.scale for at in places) else None


# Direction: the same distance from the viewer, and the same height.

# The lines between the answers, from straight ahead, with the words for them.
_DIRECTIONS = {
    (45, 135, 225, 315): (
        (
            "Where is the {} from where I stand?",
            "In which direction is the {} from me?",
            "On which side of me is the {}?",
        ),
        "Answer with the word that fits best: front, back, left or right.",
    ),
    (0, 180): (
        ("Is the {} on my left or my right?", "Is the {} to the right or to the left of me?"),
        "Answer with one word: left or right.",
    ),
    (90, 270): (
        ("Is the {} in front of me or behind me?", "Is the {} to my front or to my back?"),
        "Answer with one word: front or back.",
    ),
}


def choose_lines(room: Setting) -> tuple[int, ...]:
    four, sides, ends = _DIRECTIONS
    return room.dice.pick([four, four, four, sides, sides, ends])


def direction_puzzle(
    room: Setting, places: Sequence[Piece], pose: Pose, lines: tuple[int, ...], line: int
) -> Puzzle:
    """The first place is anticlockwise of the line, and the second clockwise."""
    wordings, form = _DIRECTIONS[lines]
    half = 180 // len(lines)
    answers = [SIDES[(line + turn) // 90 % 4] for turn in (half, -half)]
    possible = [SIDES[(other + half) // 90 % 4] for other in lines]
    text = room.dice.pick(wordings).format(room.name(places[0]))
    return Puzzle(places, pose, text, f"Go by its centre. {form}", answers, sorted(possible))


def direction(room: Setting) -> Puzzle:
    mover, lines = room.mover("loose"), choose_lines(room)
    for _ in range(TRIES):
        viewer, heading, line = room.standpoint(), room.heading(), room.dice.pick(lines)
        radius = room.between(NEAREST, 3.0) * room.scale
        points = (
            step(viewer, heading + line + way * round(room.margin(ANGLES), 1), radius) for way in (1, -1)
        )
        if places := _free(room, mover, viewer, *points):
            return direction_puzzle(room, places, Pose(*viewer, float(heading)), lines, line)
    raise UnfitError


# Distance: both places lie on one line of sight from the viewer, which also passes through any third thing.

_TO_ME = ("Which is {near} to me: {names}?", "Which of these is {near} to where I stand: {names}?")
_TO_IT = ("Which is {near} to the {third}: {names}?", "Which of these stands {near} to the {third}: {names}?")


def _ways_to_measure(one: Piece, other: Piece) -> tuple[float, ...]:
    """Between the centres in space, and between the outlines along the floor."""
    gaps = (abs(one.center[i] - other.center[i]) - (one.size[i] + other.size[i]) / 2 for i in (0, 1))
    squares = sum((a - b) ** 2 for a, b in zip(one.center, other.center, strict=True))
    return math.sqrt(squares), math.sqrt(sum(max(length, 0) ** 2 for length in gaps))


def _is_in_order(start: Piece, things: Sequence[Piece], margin: float) -> bool:
    lengths = zip(*(_ways_to_measure(start, thing) for thing in things), strict=True)
    return all(near + margin <= middle <= far - margin for near, middle, far in lengths)


def distance(room: Setting, to_third: bool = False) -> Puzzle:
    mover, scale = room.mover("loose"), room.scale
    landmarks = room.landmarks()
    if len(landmarks) < 1 + to_third:
        raise UnfitError
    for _ in range(2 * TRIES):
        rival, third = room.dice.pick(landmarks), room.dice.pick(landmarks) if to_third else None
        start = third.center[:2] if third else room.standpoint()
        way, reach = float(room.dice.between(0, 359)), apart(start, rival.center)
        lengths = [reach + sign * room.margin(_NEARER_BY) * scale for sign in (-1, 1)]
        viewer = start
        if third:  # beyond the farther place, on the line that is then laid through the rounded viewer
            x, y = step(start, way, lengths[1] + room.between(0.7, 1.5) * scale)
            viewer = round(x, 2), round(y, 2)
            way = bearing(start, viewer)
        if lengths[0] < 0.7 * scale or (third and not room.can_stand(*viewer)):
            continue
        if not (places := _free(room, mover, viewer, *(step(start, way, length) for length in lengths))):
            continue
        level = extent(mover)[2]
        heights = (level, level + EYE_HEIGHT * scale)
        starts = [third] if third else [Piece("", (*viewer, z), (0, 0, 0), None, "") for z in heights]
        if all(_is_in_order(at, (places[0], rival, places[1]), 0.05 * scale) for at in starts):
            break
    else:
        raise UnfitError
    answers, near = [room.name(mover), room.name(rival)], room.dice.pick(("closer", "nearer", "farther"))
    names, order = listed(room, answers)
    text = room.dice.pick(_TO_IT if third else _TO_ME).format(
        near=near, names=names, third=third and room.name(third)
    )
    if near == "farther":
        text, answers = text.replace("farther to", "farther from", 1), answers[::-1]
    pose = Pose(*viewer, float(room.heading()))
    return Puzzle(places, pose, text, f"{_BY_CENTRES} {NAME_FORM}", answers, order, needs_viewer=not third)


# Height: the same place on the floor plan.

_HEIGHTS = {
    "Which is higher: {}?": 1,
    "Which of these is higher up: {}?": 1,
    "Which is lower: {}?": -1,
    "Which of these is lower down: {}?": -1,
}


def height(room: Setting) -> Puzzle:
    rise, drop = (room.margin(_HIGHER_BY) * room.scale for _ in range(2))
    places, rival = room.over_and_under(rise, drop)
    wording, answers = room.dice.pick(list(_HEIGHTS)), [room.name(places[0]), room.name(rival)]
    names, order = listed(room, answers)
    other = f"the {answers[1]}'s at {rival.center[2]:.2f} m"
    notes = [f"Its centre is at a height of {at.center[2]:.2f} m, and {other}." for at in places]
    pose, answers = room.bystander(*places, rival), answers[:: _HEIGHTS[wording]]
    text = wording.format(names)
    return Puzzle(places, pose, text, NAME_FORM, answers, order, needs_viewer=False, note=notes)


# Perspective: mirror images in the line from one thing to another, so as far from either.

_PERSPECTIVES = (
    "If I stand at the {} and face the {}, is the {} on my left or my right?",
    "Imagine standing where the {} is, facing the {}. Is the {} to the left or to the right?",
    "Someone stands at the {}, facing the {}. Is the {} on their right or their left?",
)


def perspective(room: Setting) -> Puzzle:
    mover, landmarks, scale = room.mover("loose"), room.landmarks(), room.scale
    if len(landmarks) < 2:
        raise UnfitError
    for _ in range(2 * TRIES):
        start, goal = room.dice.pick(landmarks), room.dice.pick(landmarks)
        ahead, turn = bearing(start.center, goal.center), room.margin(ANGLES)
        turn = room.dice.pick((turn, turn, 180 - turn) if room.level < 3 else (turn, turn))
        radius = room.between(NEAREST, 3.5) * scale
        # Beside a broad thing, it would matter where at it one stands.
        is_beside = radius * along(turn)[1] < 0.35 * max(start.size[:2])
        if is_beside or apart(start.center, goal.center) < NEAREST * scale:
            continue
        if places := room.places(mover, *(step(start.center, ahead + way * turn, radius) for way in (1, -1))):
            text = room.dice.pick(_PERSPECTIVES).format(*map(room.name, (start, goal, mover)))
            form, sides = f"{_BY_CENTRES} Answer with one word: left or right.", ("left", "right")
            return Puzzle(places, room.bystander(*places), text, form, sides, sides, needs_viewer=False)
    raise UnfitError


# Count: mirror images in the line that halves the room at the viewer.

_COUNTS = ("How many {} are {}?", "How many {} are there {}?", "How many {} do I have {}?")


def count(room: Setting) -> Puzzle:
    mover, scale = room.mover("counted"), room.scale
    least = min(_CLEAR_BY[room.level - 1][0], 0.3) * scale
    for _ in range(TRIES):
        viewer, heading, side = room.standpoint(), room.heading(), room.dice.between(0, 3)
        way = heading + 90 * side
        middle = step(viewer, way + 90, room.between(-2.5, 2.5) * scale)
        out = room.margin(_CLEAR_BY) * scale + _reach(mover, way)
        if not (places := _free(room, mover, viewer, *(step(middle, way, sign * out) for sign in (1, -1)))):
            continue

        def is_clear(
            piece: Piece, viewer: Point = viewer, way: int = way, places: list[Piece] = places
        ) -> bool:
            is_apart = all(gap(piece, *at.center[:2]) >= max(at.size[:2]) * 0.7 for at in places)
            is_aside = abs(_into(piece, viewer, way)) - _reach(piece, way) >= least
            return is_apart and is_aside and gap(piece, *viewer) >= ELBOW_ROOM * scale * 0.8

        if others := room.fellows(mover, is_clear):
            number = sum(_into(piece, viewer, way) > 0 for piece in others)
            text = room.dice.pick(_COUNTS).format(plural(room.name(mover, *others)), PLACES[side])
            form = f"Count all that are on that side of me, however slightly. {NUMBER_FORM}"
            answers = str(number + 1), str(number)
            return Puzzle(places, Pose(*viewer, float(heading)), text, form, answers, NUMBERS)
    raise UnfitError


def _into(piece: Piece, viewer: Point, way: float) -> float:
    x, y = along(way)
    return (piece.center[0] - viewer[0]) * x + (piece.center[1] - viewer[1]) * y


def _reach(piece: Piece, way: float) -> float:
    """How far its outline goes from its centre in that direction."""
    return sum(abs(part) * length for part, length in zip(along(way), piece.size, strict=False)) / 2
