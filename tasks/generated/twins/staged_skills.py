"""The puzzles that need things to be added, or their shapes and fronts to be known: generated rooms only."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from spatial_evals.records import Pose
from spatial_evals.scene.render.views import EYE_HEIGHT
from spatial_evals.scene.rooms import Piece
from spatial_evals.scene.rooms.sightlines import hidden, points_in
from spatial_evals.scene.rooms.standpoint import gap
from spatial_evals.tasks.generated.questions import NAME_FORM, NUMBER_FORM
from spatial_evals.tasks.generated.twins.furnished import Furnished
from spatial_evals.tasks.generated.twins.setting import (
    Puzzle,
    UnfitError,
    along,
    apart,
    bearing,
    extent,
    meets,
    off_axis,
    put,
    step,
)
from spatial_evals.tasks.generated.twins.skills import (
    ANGLES,
    NEAREST,
    NUMBERS,
    TRIES,
    choose_lines,
    direction_puzzle,
    listed,
    plural,
)

_Placing = Callable[[Piece, Piece], Piece | None]


def _at(placing: _Placing, piece: Piece, base: Piece) -> Piece:
    for _ in range(12):
        if placed := placing(piece, base):
            return placed
    raise UnfitError


# Support.

_WOOD = ("dresser", "cabinet", "nightstand", "coffee table", "tv stand")
_MACHINES = ("fridge", "stove", "washing machine")
# Where each thing usually stands, and where it hardly ever does.
_SUPPORTS = {
    "laptop": (("desk", "table", "coffee table"), (*_MACHINES, "wardrobe", "bookshelf")),
    "table lamp": (("nightstand", "desk", "dresser", "cabinet"), (*_MACHINES, "wardrobe")),
    "vase": (("table", "coffee table", "dresser", "cabinet"), ("stove", "washing machine", "wardrobe")),
    "bowl": (("table", "counter", "coffee table"), ("wardrobe", "washing machine", "stool")),
    "microwave": (("counter", "cabinet"), ("wardrobe", "coffee table", "tv stand", "desk", "dresser")),
}
_BASES = {*_WOOD, *_MACHINES, "desk", "table", "counter", "wardrobe", "bookshelf"}
_SUPPORTS_APART = ((2.8, 9.0), (1.9, 2.8), (1.2, 1.9), (0.4, 1.2))
_OPTIONS = (2, 3, 3, 4)
_ON = ("What is the {} on: {}?", "What is the {} standing on: {}?", "Which of these has the {} on top: {}?")
_UNDER = ("What is the {} under: {}?", "Which of these has the {} underneath: {}?")
_BELOW_TABLES = ("box", "ball", "trash can")
_ODD_BELOW_TABLES = ("microwave", "vase", "traffic cone")


def _base(room: Furnished, labels: Sequence[str]) -> Piece | None:
    """One that the room has, or a new one at a wall, which is not yet added."""
    if (own := [piece for piece in room.things if piece.label in labels]) and room.dice.chance(0.6):
        return room.dice.pick(own)
    piece, wall = room.prop(room.dice.pick(labels)), room.dice.between(0, 3)
    piece = room.at_wall(piece, wall, room.along_wall(piece, wall))
    return piece if room.has_space(piece) else None


def support_on(room: Furnished) -> Puzzle:
    """One twin has the thing where it belongs, and the other where nobody would expect it."""

    def on_anything(piece: Piece) -> None:
        bases = [thing for thing in room.things if thing.label in _BASES]
        room.add(_at(room.on_top, piece, room.dice.pick(bases or [piece])))

    mover, (low, high) = room.new_mover(list(_SUPPORTS), on_anything), _SUPPORTS_APART[room.level - 1]
    for _ in range(TRIES):
        usual, odd = (_base(room, labels) for labels in _SUPPORTS[mover.label])
        if not (usual and odd) or meets(extent(usual, 0.04), [extent(odd)]):
            continue
        first, second = room.on_top(mover, usual), room.on_top(mover, odd)
        if first and second and low <= apart(first.center, second.center) <= high:
            break
    else:
        raise UnfitError
    bases = [base if base in room.things else room.add(base) for base in (usual, odd)]
    others = [p for p in room.things if p.label in _BASES and p not in bases and room.words([p])]
    others.sort(key=lambda piece: min(apart(piece.center, base.center) for base in bases))
    return _support(room, [first, second], [*bases, *others], _ON)._replace(odd=(1,))


def support_under(room: Furnished, is_odd: bool) -> Puzzle:
    tables = room.tables(2 + (room.level > 2))
    mover = _mover_at(room, _ODD_BELOW_TABLES if is_odd else _BELOW_TABLES, room.under, tables)
    places = [_at(room.under, mover, table) for table in tables[:2]]
    return _support(room, places, tables, _UNDER)._replace(odd=(0, 1) if is_odd else ())


def _mover_at(room: Furnished, labels: Sequence[str], placing: _Placing, tables: Sequence[Piece]) -> Piece:
    return room.new_mover(labels, lambda piece: room.add(_at(placing, piece, room.dice.pick(tables))))


def _support(room: Furnished, places: list[Piece], bases: Sequence[Piece], wordings: Sequence[str]) -> Puzzle:
    answers = [room.name(base) for base in bases[: _OPTIONS[room.level - 1]]]
    names, order = listed(room, answers)
    text = room.dice.pick(wordings).format(room.name(places[0]), names)
    return Puzzle(places, room.bystander(*places), text, NAME_FORM, answers[:2], order, needs_viewer=False)


# Count and direction, at tables.

_AT_TABLES = ("How many {} are {} the {}?", "How many {} are there {} the {}?")


def count_at_table(room: Furnished, is_under: bool) -> Puzzle:
    tables, placing = room.tables(), room.under if is_under else room.on_top
    mover = _mover_at(room, ("vase", "ball") if is_under else ("vase", "table lamp", "bowl"), placing, tables)
    hosts = [room.dice.pick(tables) for _ in range(room.dice.between(1, (1, 2, 2, 3)[room.level - 1]))]
    others = [room.add(_at(placing, room.like(mover), table)) for table in hosts]
    places, number = [_at(placing, mover, table) for table in tables], hosts.count(tables[0])
    words = plural(room.name(mover, *others)), "under" if is_under else "on", room.name(tables[0])
    text, answers = room.dice.pick(_AT_TABLES).format(*words), (str(number + 1), str(number))
    return Puzzle(places, room.bystander(*places), text, NUMBER_FORM, answers, NUMBERS, needs_viewer=False)


def direction_under(room: Furnished) -> Puzzle:
    """Under one table or another. The viewer stands as far from one place as from the other."""
    tables, lines = room.tables(), choose_lines(room)
    mover = _mover_at(room, _BELOW_TABLES + _ODD_BELOW_TABLES, room.under, tables)
    for _ in range(10):
        places = room.dice.shuffled(_at(room.under, mover, table) for table in tables)
        one, other = (place.center for place in places)
        middle, half = [(a + b) / 2 for a, b in zip(one, other, strict=True)], apart(one, other) / 2
        turn, line = room.margin(ANGLES), room.dice.pick(lines)
        (cos, sin), towards = along(turn), bearing(one, other) + 90
        x, y = (round(value, 2) for value in step(middle, towards, -half * cos / sin))
        if half / sin >= NEAREST and room.can_stand(x, y):
            return direction_puzzle(room, places, Pose(x, y, float(round(towards - line) % 360)), lines, line)
    raise UnfitError


# Sight: as far from the viewer, on either side of the edge of a tall thing's shadow.

_PAST_THE_EDGE = ((0.4, 0.55), (0.26, 0.36), (0.14, 0.22), (0.05, 0.1))
_SIGHTS = (
    "Can I see the {} from here?",
    "Is the {} visible from where I stand?",
    "Do I have a clear view of the {}?",
)


def sight(room: Furnished) -> Puzzle:
    mover, screen = room.mover("loose"), room.prop(room.dice.pick(("partition", "partition", "wardrobe")))
    least = _PAST_THE_EDGE[room.level - 1][0]
    for _ in range(3 * TRIES):
        viewer, way = room.standpoint(), room.dice.between(0, 355, 5)
        distance = room.between(1.1, 2.0)
        x, y = step(viewer, way, distance)
        screen = put(screen, round(x, 2), round(y, 2), yaw=round(way / 90 + 1) % 4 * 90)
        if not room.fits(screen, 0.25) or gap(screen, *viewer) < 0.7:
            continue
        sign, radius = room.dice.pick((1, -1)), distance + room.between(0.9, 1.8)
        turns = (bearing(viewer, corner) - way for corner in points_in(screen, 1.0).tolist())
        edge = way + sign * max(sign * ((turn + 180) % 360 - 180) for turn in turns)
        half = math.sqrt(mover.size[0] ** 2 + mover.size[1] ** 2) / 2
        swings = (math.degrees((half + room.margin(_PAST_THE_EDGE)) / radius) for _ in range(2))
        places = [
            put(mover, *step(viewer, edge + sign * side * swing, radius))
            for side, swing in zip((1, -1), swings, strict=True)
        ]
        if not all(room.fits(at) and not meets(extent(at, 0.1), [extent(screen)]) for at in places):
            continue
        eye, shade = np.array([*viewer, EYE_HEIGHT]), np.array([extent(screen)])
        seen, unseen = (points_in(_widened(at, 0.6 * least), 1.0) for at in places)
        if hidden(unseen, eye, shade).all() and not hidden(seen, eye, np.vstack([room.boxes(), shade])).any():
            break
    else:
        raise UnfitError
    room.needed_labels.add(room.add(screen).label)
    if room.level > 1:  # in the way on a plan, but looked over
        low = put(room.prop("box"), *step(viewer, bearing(viewer, places[0].center), room.between(0.9, 1.2)))
        if mover.label != "box" and room.fits(low) and not hidden(seen, eye, np.array([extent(low)])).any():
            room.add(low)
    pose = Pose(*viewer, float(round(edge / 5) * 5 % 360))
    form = f"My eyes are {EYE_HEIGHT} m above the floor. Answer with one word: yes or no."
    text = room.dice.pick(_SIGHTS).format(room.name(mover))
    return Puzzle(places, pose, text, form, ("yes", "no"), ("yes", "no"))


def _widened(piece: Piece, by: float) -> Piece:
    width, depth, height = piece.dimensions
    return replace(piece, dimensions=(width + 2 * by, depth + 2 * by, height))


# Facing: the same box, turned.

_SEATS = ("chair", "office chair", "armchair")
_STRAIGHT = 7  # degrees; how far the centre of what is faced may lie from straight ahead
_RIVAL_ANGLES = ((80, 180), (45, 60), (28, 40), (17, 24))
_FACINGS = (
    "What is the {} facing: {}?",
    "Which of these does the {} face: {}?",
    "What is the {} turned towards: {}?",
)


def _is_open(room: Furnished, seat: Piece, piece: Piece) -> bool:
    """Whether there is some floor between the two, and nothing else."""
    start, end = (np.array([*thing.center[:2], 0.25]) for thing in (piece, seat))
    return gap(piece, *seat.center[:2]) >= 0.9 and not hidden(start[None], end, room.boxes(piece)).any()


def facing(room: Furnished) -> Puzzle:
    seat, landmarks = room.new_mover(_SEATS), room.landmarks()
    for _ in range(3 * TRIES):
        seat = put(seat, *room.anywhere())
        if not room.fits(seat, 0.3):
            continue
        faced = {}
        for piece in landmarks:
            way = bearing(seat.center, piece.center)
            quarter = round(way / 90) % 4 * 90
            if off_axis(way - quarter) <= _STRAIGHT and _is_open(room, seat, piece):
                faced[quarter] = piece
        if len(faced) >= 2:
            break
    else:
        raise UnfitError
    ways = room.dice.shuffled(faced)[:2]
    options = [faced[way] for way in ways]
    for way in ways[: (0, 1, 2, 2)[room.level - 1]]:

        def near_miss(piece: Piece, way: int = way) -> Piece:
            turn = way + room.dice.pick((1, -1)) * room.margin(_RIVAL_ANGLES)
            return put(piece, *step(seat.center, turn, room.between(1.3, 2.4)))

        options.append(room.add_loose(near_miss))
    turns = (off_axis(bearing(seat.center, rival.center) - way) for rival in options[2:] for way in ways)
    is_clear = all(turn >= _RIVAL_ANGLES[room.level - 1][0] - 1 for turn in turns)
    if not is_clear or not all(_is_open(room, seat, option) for option in options):
        raise UnfitError
    places = [put(seat, *seat.center, yaw=(way - 90) % 360) for way in ways]
    answers = [room.name(option) for option in options]
    names, order = listed(room, answers)
    text = room.dice.pick(_FACINGS).format(room.name(seat), names)
    form = f"Go by what lies most nearly straight ahead of it. {NAME_FORM}"
    return Puzzle(places, room.bystander(*places), text, form, answers[:2], order, needs_viewer=False)
