"""What can be asked in a real scene, which is known only by its labelled boxes. Lengths are in metres."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import combinations, islice

from spatial_evals.records import Scene
from spatial_evals.scene.graph.nodes import distinct_objects
from spatial_evals.scene.rooms import Piece
from spatial_evals.scene.rooms.standpoint import STEP_ROOM, Site, gap, reach
from spatial_evals.tasks.generated.labels import (
    confusable,
    endings,
    is_clear,
    is_countable,
    is_unknown,
    least_length,
)

_HEAD_HEIGHT = 1.8  # what starts above this is neither in the way nor named
_FLAT = 0.05  # what ends below this is walked over
_FLOOR_MARGIN = 0.3
_STRIDES = 8  # points checked along a walk: closer together than twice the room that a step needs
_MIN_FACE = (0.25, 0.3)  # a named thing's second longest and longest side
_MAX_LENGTH = 2.6  # along the floor; a longer thing has no one direction
_SAME_PLACE = 0.3
_SAME_SIZE = 1.3  # the greatest ratio between the sides of two boxes that may hold the same kind of thing
_MAX_NAMES = 16  # the search for four of them grows with the fourth power
_MAX_CANDIDATES = 100  # for a name; each is compared with every label
_MAX_COUNT = 12
_FLOORS, _NO_OBSTACLES = {"floor", "ground"}, {"rug", "carpet", "mat", "ceiling"}


def _low(piece: Piece, axis: int) -> float:
    return piece.center[axis] - piece.size[axis] / 2


def _high(piece: Piece, axis: int) -> float:
    return piece.center[axis] + piece.size[axis] / 2


def _area(piece: Piece) -> float:
    return piece.size[0] * piece.size[1]


def _face(piece: Piece) -> float:
    return math.prod(sorted(piece.size)[1:])


def _together(one: Piece, other: Piece) -> bool:
    return reach(one, *other.center[:2]) < _SAME_PLACE


def _same_size(one: Piece, other: Piece) -> bool:
    sides = zip(sorted(one.size), sorted(other.size), strict=True)
    return all(max(pair) <= _SAME_SIZE * min(pair) for pair in sides)


class ScanSite(Site):
    """A scene's boxes. They have no colour here: a mean colour is not what a person would call it."""

    def __init__(self, scene: Scene):
        boxes, _ = distinct_objects(scene.objects)
        self.ids = {Piece(box.label, box.center, box.size, None, ""): box.id for box in boxes}
        pieces = list(self.ids)
        self._floors = [p for p in pieces if endings(p.label) & _FLOORS and "shower" not in p.label.lower()]
        self._level = (
            max(self._floors, key=_area).center[2]
            if self._floors
            else min((_low(piece, 2) for piece in pieces), default=0)
        )
        self._obstacles = sorted(filter(self._is_in_the_way, pieces), key=_area, reverse=True)
        self._walls = sum("wall" in endings(piece.label) for piece in pieces)
        x, y = (_decimetres(self._floors or pieces, axis) for axis in (0, 1))
        self.bounds = (*x, *y)

        self._by_label: dict[str, list[Piece]] = {}
        for piece in pieces:
            self._by_label.setdefault(piece.label, []).append(piece)
        self._unknown = [piece for piece in pieces if is_unknown(piece.label)]
        lone = [alike[0] for label, alike in self._by_label.items() if len(alike) == 1 and is_clear(label)]
        largest = sorted(filter(self._is_noticeable, lone), key=_face, reverse=True)[:_MAX_CANDIDATES]
        self.names = {piece.label: piece for piece in islice(filter(self._stands_out, largest), _MAX_NAMES)}
        self.repeated = {label: alike for label, alike in self._by_label.items() if self._can_count(alike)}

    def _is_in_the_way(self, piece: Piece) -> bool:
        if piece in self._floors or endings(piece.label) & _NO_OBSTACLES:
            return False
        return _low(piece, 2) < self._level + _HEAD_HEIGHT and _high(piece, 2) > self._level + _FLAT

    def _is_noticeable(self, piece: Piece) -> bool:
        _, second, longest = sorted(piece.size)
        sized = second >= _MIN_FACE[0] and longest >= _MIN_FACE[1] and max(piece.size[:2]) <= _MAX_LENGTH
        return sized and longest >= least_length(piece.label) and _low(piece, 2) < self._level + _HEAD_HEIGHT

    def _look_alikes(self, piece: Piece) -> list[Piece]:
        """The things of other labels that might be taken for it."""
        labels = (
            label for label in self._by_label if label != piece.label and confusable(piece.label, label)
        )
        twins = [other for other in self._unknown if _same_size(piece, other)]
        return twins + [other for label in labels for other in self._by_label[label]]

    def _stands_out(self, piece: Piece) -> bool:
        # To take a door's frame for the door changes no answer.
        return all(
            _together(piece, other) and not endings(piece.label) & endings(other.label)
            for other in self._look_alikes(piece)
        )

    def _can_count(self, alike: Sequence[Piece]) -> bool:
        return (
            3 <= len(alike) <= _MAX_COUNT
            and is_countable(alike[0].label)
            and all(self._is_noticeable(piece) and not self._look_alikes(piece) for piece in alike)
            and not any(_together(*pair) for pair in combinations(alike, 2))  # perhaps one thing in two parts
        )

    def plural(self, label: str) -> str:
        return f"{label}s"

    def is_free(self, x: float, y: float, clearance: float) -> bool:
        return self._is_clear(x, y, clearance) and self._is_inside(x, y)

    def can_walk(self, start: tuple[float, float], stop: tuple[float, float]) -> bool:
        (x, y), dx, dy = start, (stop[0] - start[0]) / _STRIDES, (stop[1] - start[1]) / _STRIDES
        return self.is_free(*stop, STEP_ROOM) and all(
            self._is_clear(x + stride * dx, y + stride * dy, STEP_ROOM) for stride in range(1, _STRIDES)
        )

    def _is_clear(self, x: float, y: float, clearance: float) -> bool:
        return all(gap(piece, x, y) >= clearance for piece in self._obstacles)

    def _is_inside(self, x: float, y: float) -> bool:
        """A floor's box also covers the outside corner of an L-shaped room, where two ways lead nowhere."""
        if self._floors and not any(
            _spans(floor, 0, x, _FLOOR_MARGIN) and _spans(floor, 1, y, _FLOOR_MARGIN)
            for floor in self._floors
        ):
            return False
        closed_ways = {
            (axis, piece.center[axis] > along)
            for axis, along, across in ((0, x, y), (1, y, x))
            for piece in self._obstacles
            if _spans(piece, 1 - axis, across)
        }
        quarters = {(piece.center[0] > x, piece.center[1] > y) for piece in self._obstacles}
        return len(closed_ways) >= min(self._walls, 4) and (bool(self._floors) or len(quarters) == 4)


def _spans(piece: Piece, axis: int, value: float, margin: float = 0) -> bool:
    return abs(value - piece.center[axis]) <= piece.size[axis] / 2 - margin


def _decimetres(pieces: Sequence[Piece], axis: int) -> tuple[int, int]:
    low = min((_low(piece, axis) for piece in pieces), default=0)
    return math.floor(10 * low), math.ceil(10 * max((_high(piece, axis) for piece in pieces), default=0))
