"""Where a viewer can stand in a room, and which directions are beyond doubt from there."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from spatial_evals.scene.rooms.dice import Dice
from spatial_evals.scene.rooms.model import Piece

# Written out, because the last digit of a sine differs between C libraries.
_AHEAD = {0: (1.0, 0.0), 30: (0.8660254, 0.5), 45: (0.7071068, 0.7071068), 60: (0.5, 0.8660254)}
_TURNS = (0, 0, 0, 30, 45, 60)
_TAN_25, _TAN_40 = 0.4663077, 0.8390996
_ELBOW_ROOM = 0.3  # between the viewer and any furniture
STEP_ROOM = 0.1  # likewise, after a step
_MIN_RANGE = 0.9  # nearer than this, rounding to 0.1 m could move a bearing by over 9 degrees
_OFF_THE_LINE = 0.15


def gap(piece: Piece, x: float, y: float) -> float:
    """From a point on the floor to the piece's outline."""
    width, depth, _ = piece.size
    dx, dy = max(abs(piece.center[0] - x) - width / 2, 0), max(abs(piece.center[1] - y) - depth / 2, 0)
    return math.sqrt(dx * dx + dy * dy)


def reach(piece: Piece, x: float, y: float) -> float:
    """From a point on the floor to below the piece's centre."""
    dx, dy = piece.center[0] - x, piece.center[1] - y
    return math.sqrt(dx * dx + dy * dy)


class Site(ABC):
    """A room as questions need it: what may be named or counted, and where the floor is free."""

    names: dict[str, Piece]  # the pieces that a few words pick out alone
    repeated: dict[str, list[Piece]]  # by label, those that occur three times or more
    bounds: tuple[int, int, int, int]  # the least and greatest x, then y, of a viewer, in decimetres

    @abstractmethod
    def is_free(self, x: float, y: float, clearance: float) -> bool:
        """Whether this place is inside the room, and that far from all that is in the way."""

    @abstractmethod
    def can_walk(self, start: tuple[float, float], stop: tuple[float, float]) -> bool:
        """Whether a question may send the viewer from one place to the other."""

    @abstractmethod
    def plural(self, label: str) -> str | None:
        """The word for several of a repeated label, or None if people might count them differently."""

    def nearest(self, piece: Piece, x: float, y: float) -> tuple[float, float]:
        """The way from a point on the floor to the nearest point of the piece's outline."""
        dx, dy = piece.center[0] - x, piece.center[1] - y
        half_x, half_y = piece.size[0] / 2, piece.size[1] / 2
        return min(max(0, dx - half_x), dx + half_x), min(max(0, dy - half_y), dy + half_y)


def _along(side: int, ahead: float, left: float) -> tuple[float, float]:
    """An offset as the distance towards a side, and the distance off that side's axis."""
    return (ahead, left, -ahead, -left)[side], abs(ahead if side % 2 else left)


class Sighting(NamedTuple):
    """A piece in the viewer's frame. Sides count anticlockwise: 0 ahead, 1 left, 2 behind, 3 right."""

    piece: Piece
    centre: tuple[float, float]  # ahead, left
    nearest: tuple[float, float]  # the nearest point of its outline
    extent: tuple[float, float]  # half of it, along the same axes
    reach: float

    def wholly_on(self, side: int) -> bool:
        """Whether all of it is clearly in that half of the room."""
        return _along(side, *self.centre)[0] - self.extent[side % 2] >= _OFF_THE_LINE

    def side(self) -> int | None:
        """The side that its centre is within 25 degrees of, and its nearest point within 40."""
        ahead, left = self.centre
        side = (0 if ahead > 0 else 2) if abs(ahead) > abs(left) else (1 if left > 0 else 3)
        (forward, off), (near_forward, near_off) = _along(side, ahead, left), _along(side, *self.nearest)
        clear = off <= _TAN_25 * forward and near_off <= _TAN_40 * near_forward
        return side if clear and self.reach >= _MIN_RANGE and self.wholly_on(side) else None

    def corner(self) -> int | None:
        """The quarter (0 is front-left) that holds all of it, within 20 degrees of the diagonal."""
        ahead, left = map(abs, self.centre)
        if self.reach < _MIN_RANGE or min(ahead, left) < _TAN_25 * max(ahead, left):
            return None
        return next(
            (side for side in range(4) if self.wholly_on(side) and self.wholly_on((side + 1) % 4)), None
        )


class Standpoint:
    """A place and the first of its four headings."""

    def __init__(self, site: Site, pose: tuple[float, float, int]):
        self.site, self.names = site, site.names
        self.x, self.y, self.heading_deg = pose
        self._cos, self._sin = _AHEAD[self.heading_deg]

    def sight(self, piece: Piece) -> Sighting:
        cos, sin = self._cos, self._sin
        dx, dy = piece.center[0] - self.x, piece.center[1] - self.y
        half_x, half_y = piece.size[0] / 2, piece.size[1] / 2
        near_x, near_y = self.site.nearest(piece, self.x, self.y)
        return Sighting(
            piece,
            (cos * dx + sin * dy, cos * dy - sin * dx),
            (cos * near_x + sin * near_y, cos * near_y - sin * near_x),
            (cos * half_x + sin * half_y, sin * half_x + cos * half_y),
            math.sqrt(dx * dx + dy * dy),
        )

    @cached_property
    def by_side(self) -> list[list[Piece]]:
        """On each side, the pieces that are clearly there and that their label names alone."""
        sides: list[list[Piece]] = [[], [], [], []]
        for name, piece in self.names.items():
            if name == piece.label and (side := self.sight(piece).side()) is not None:
                sides[side].append(piece)
        return sides

    def moved(self, side: int, metres: float) -> tuple[float, float]:
        cos, sin = self._cos, self._sin
        dx, dy = ((cos, sin), (-sin, cos), (-cos, -sin), (sin, -cos))[side]
        return self.x + metres * dx, self.y + metres * dy


def standpoints(site: Site, dice: Dice, tries: int) -> Iterator[Standpoint]:
    """Free places on a 0.1 m grid, which a scene graph states exactly."""
    low_x, high_x, low_y, high_y = site.bounds
    for _ in range(tries):
        x, y = dice.between(low_x, high_x) / 10, dice.between(low_y, high_y) / 10
        if site.is_free(x, y, _ELBOW_ROOM):
            yield Standpoint(site, (x, y, dice.pick(_TURNS)))
