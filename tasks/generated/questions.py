"""The question types of ``rooms`` and ``probes``. Each gives one wording with four answers, or nothing.

Sides count anticlockwise from ahead. After ``turn`` quarter turns to the left, the viewer's side ``s`` is
the standpoint's side ``s + turn``.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from itertools import product
from typing import NamedTuple, TypeVar

from spatial_evals.scene.rooms import Piece
from spatial_evals.scene.rooms.dice import Dice
from spatial_evals.scene.rooms.model import COLOURS
from spatial_evals.scene.rooms.standpoint import Sighting, Standpoint, reach

_T = TypeVar("_T")

SIDES = ("front", "left", "back", "right")
_CORNERS = ("front-left", "back-left", "back-right", "front-right")
PLACES = ("in front of me", "on my left", "behind me", "on my right")
_HALVES = ("ahead of me", "to my left", "behind me", "to my right")
_STEPS = ("forward", "to my left", "backward", "to my right")
_TURNS = {1: "turn 90 degrees to my left", 2: "turn around", 3: "turn 90 degrees to my right"}
_SIDE_FORM = "Answer with one word: front, back, left or right."
NAME_FORM = "Answer with the name of the object, as it is written in the question."
NUMBER_FORM = "Answer with a number."
_DISTANCE_MARGIN = 0.3  # metres, between centres and between outlines alike


class Puzzle(NamedTuple):
    text: str
    answer_form: str
    answers: Sequence[str]  # after 0, 1, 2 and 3 quarter turns to the left
    targets: Sequence[Sequence[Piece]]  # likewise: the pieces that each answer is about
    possible: Sequence[str] = ()  # every answer of that form, where there are more than these four


def _one_target(
    view: Standpoint, dice: Dice, place: Callable[[Sighting], int | None]
) -> tuple[str, int] | None:
    for name in dice.shuffled(view.names):
        if (side := place(view.sight(view.names[name]))) is not None:
            return name, side
    return None


def _from_side(side: int, values: Sequence[_T]) -> list[_T]:
    return [values[(side + turn) % 4] for turn in range(4)]


def _where(text: str, form: str, words: Sequence[str], side: int, piece: Piece) -> Puzzle:
    """One piece, whose side has another of the words after each turn."""
    return Puzzle(text, form, [words[(side - turn) % 4] for turn in range(4)], [[piece]] * 4)


def _listed(names: Sequence[str]) -> str:
    *others, last = (f"the {name}" for name in sorted(names))
    return f"{', '.join(others)} or {last}"


def _choice(text: str, view: Standpoint, names: Sequence[str]) -> Puzzle:
    return Puzzle(text, NAME_FORM, names, [[view.names[name]] for name in names])


def _length(x: float, y: float) -> float:
    return math.sqrt(x * x + y * y)


def _clearly_nearer(one: tuple[float, float], other: tuple[float, float]) -> bool:
    return one[0] + _DISTANCE_MARGIN <= other[0] and one[1] + _DISTANCE_MARGIN <= other[1]


def direction(view: Standpoint, dice: Dice) -> Puzzle | None:
    if not (target := _one_target(view, dice, Sighting.side)):
        return None
    name, side = target
    wording = dice.pick(["Where is the {} from where I stand?", "In which direction is the {} from me?"])
    return _where(wording.format(name), _SIDE_FORM, SIDES, side, view.names[name])


def diagonal(view: Standpoint, dice: Dice) -> Puzzle | None:
    if not (target := _one_target(view, dice, Sighting.corner)):
        return None
    name, corner = target
    text = f"Is the {name} to my front-left, front-right, back-left or back-right?"
    return _where(text, "Answer with one of these four directions.", _CORNERS, corner, view.names[name])


def turning(view: Standpoint, dice: Dice) -> Puzzle | None:
    if not (target := _one_target(view, dice, Sighting.side)):
        return None
    (name, side), quarters = target, dice.between(1, 3)
    text = f"If I {_TURNS[quarters]}, in which direction will the {name} be?"
    return _where(text, _SIDE_FORM, SIDES, side - quarters, view.names[name])


def which_object(view: Standpoint, dice: Dice) -> Puzzle | None:
    if not all(view.by_side):
        return None
    names, side = [dice.pick(pieces).label for pieces in view.by_side], dice.between(0, 3)
    text = f"Which of these is most directly {PLACES[side]}: {_listed(names)}?"
    return _choice(text, view, _from_side(side, names))


def movement(view: Standpoint, dice: Dice) -> Puzzle | None:
    stops = [view.moved(side, 1.0) for side in range(4)]
    if not all(view.site.can_walk((view.x, view.y), stop) for stop in stops):
        return None
    distances = {
        name: [(reach(piece, *stop), _length(*view.site.nearest(piece, *stop))) for stop in stops]
        for name, piece in view.names.items()
        if name == piece.label
    }
    # Lists in which each piece is clearly the nearest to its own stop, grown one stop at a time.
    lists: list[list[str]] = [[]]
    for side in range(4):
        lists = [
            [*chosen, name]
            for chosen in lists
            for name, own in distances.items()
            if all(
                _clearly_nearer(own[side], distances[other][side])
                and _clearly_nearer(distances[other][at], own[at])
                for at, other in enumerate(chosen)
            )
        ]
    if not lists:
        return None
    names, side = dice.pick(lists), dice.between(0, 3)
    text = f"If I move one metre {_STEPS[side]}, which of these will be closest to me: {_listed(names)}?"
    return _choice(text, view, _from_side(side, names))


def colour(view: Standpoint, dice: Dice) -> Puzzle | None:
    choices = [four for four in product(*view.by_side) if len({piece.colour for piece in four}) == 4]
    if not choices:
        return None
    pieces, side = dice.pick(choices), dice.between(0, 3)
    names = _listed([piece.label for piece in pieces])
    text = f"What colour is whichever of these is most directly {PLACES[side]}: {names}?"
    meant = _from_side(side, pieces)
    colours, targets = [piece.colour for piece in meant], [[piece] for piece in meant]
    return Puzzle(text, "Answer with one basic colour word.", colours, targets, [*COLOURS])


def count(view: Standpoint, dice: Dice) -> Puzzle | None:
    for label in dice.shuffled(view.site.repeated):
        if not (plural := view.site.plural(label)):
            continue
        alike = [view.sight(piece) for piece in view.site.repeated[label]]
        halves = [[seen.piece for seen in alike if seen.wholly_on(side)] for side in range(4)]
        counts = [len(half) for half in halves]
        if sum(counts) == 2 * len(alike) and len(set(counts)) == 4:
            side = dice.between(0, 3)
            text = f"How many {plural} are anywhere in the part of the room {_HALVES[side]}?"
            meant = _from_side(side, halves)
            numbers = [str(number) for number in range(max(20, len(alike) + 1))]
            return Puzzle(text, NUMBER_FORM, [str(len(half)) for half in meant], meant, numbers)
    return None


# The first five list their four answers, so any fixed guess among those scores 25.
TYPES: dict[str, Callable[[Standpoint, Dice], Puzzle | None]] = {
    "direction": direction,
    "diagonal": diagonal,
    "turning": turning,
    "object": which_object,
    "movement": movement,
    "colour": colour,
    "count": count,
}
