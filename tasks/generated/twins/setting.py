"""A room in which one pair is being staged. Lengths are in metres, and angles in degrees anticlockwise."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

from spatial_evals.records import Pose, Vector
from spatial_evals.scene.rooms import Piece
from spatial_evals.scene.rooms.dice import Dice
from spatial_evals.scene.rooms.standpoint import gap

Band = tuple[float, float]
Point = tuple[float, float]
Extent = tuple[float, float, float, float, float, float]  # the lowest corner, then the highest
Role = Literal["loose", "counted"]

ELBOW_ROOM = 0.35  # between the viewer and any thing
_ARROW = 1.1  # how far the viewer's arrow may reach in a picture


class UnfitError(Exception):
    """This try found no pair. Another, or another room, may."""


class Puzzle(NamedTuple):
    """A question, and the two places of one thing that give it two answers."""

    places: Sequence[Piece]
    pose: Pose
    text: str
    answer_form: str
    answers: Sequence[str]  # one for each place
    possible: Sequence[str]
    needs_viewer: bool = True
    odd: Sequence[int] | None = None  # where that is asked about, which of the places defy common sense
    note: Sequence[str] = ("", "")  # for a report's plan, what cannot be seen from above


class Change(NamedTuple):
    """What makes a twin out of its room."""

    added: tuple[Piece, ...]  # to a generated room
    moved: tuple[tuple[int, Vector], ...]  # in any other: objects' ids, with their new centres
    mover: int  # the id of the thing in whose place the twins differ


@lru_cache(maxsize=4096)
def along(degrees: float) -> Point:
    # Rounded, because the last digit of a sine differs between C libraries.
    return round(math.cos(math.radians(degrees)), 7), round(math.sin(math.radians(degrees)), 7)


def bearing(start: Sequence[float], end: Sequence[float]) -> float:
    return round(math.degrees(math.atan2(end[1] - start[1], end[0] - start[0])), 5)


def apart(one: Sequence[float], other: Sequence[float]) -> float:
    """Along the floor."""
    return math.sqrt((one[0] - other[0]) ** 2 + (one[1] - other[1]) ** 2)


def off_axis(degrees: float) -> float:
    return abs((degrees + 180) % 360 - 180)


def step(start: Sequence[float], degrees: float, metres: float) -> Point:
    x, y = along(degrees)
    return start[0] + metres * x, start[1] + metres * y


def put(piece: Piece, x: float, y: float, z: float | None = None, yaw: int | None = None) -> Piece:
    center = round(x, 3) + 0.0, round(y, 3) + 0.0, piece.center[2] if z is None else round(z, 3)
    return Piece(piece.label, center, piece.dimensions, piece.yaw if yaw is None else yaw, piece.colour)


def extent(piece: Piece, pad: float = 0.0) -> Extent:
    """Its box, widened along the floor."""
    (x, y, z), (width, depth, height) = piece.center, piece.size
    dx, dy, dz = width / 2 + pad, depth / 2 + pad, height / 2
    return x - dx, y - dy, z - dz, x + dx, y + dy, z + dz


def meets(box: Extent, others: Sequence[Extent]) -> bool:
    """To rest on a box is not to meet it."""
    x0, y0, z0, x1, y1, z1 = box
    z0, z1 = z0 + 0.002, z1 - 0.002
    for u0, v0, w0, u1, v1, w1 in others:
        if x0 < u1 and u0 < x1 and y0 < v1 and v0 < y1 and z0 < w1 and w0 < z1:
            return True
    return False


class Setting(ABC):
    """One try at one pair. Any method may raise UnfitError."""

    scale = 1.0  # of all margins; less in a scene that is smaller than a room
    situation = "I am standing in a room."

    def __init__(self, dice: Dice, level: int):
        self.dice, self.level = dice, level
        self.needed_labels: set[str] = set()  # of the things that are named, or that decide the answer

    @abstractmethod
    def mover(self, role: Role) -> Piece:
        """A thing to move along the floor, which is in nobody's way from now on."""

    @abstractmethod
    def landmarks(self) -> list[Piece]:
        """The other things that have a name, if possible with a small one among them."""

    @abstractmethod
    def fellows(self, mover: Piece, is_clear: Callable[[Piece], bool]) -> list[Piece] | None:
        """The others of the mover's kind, if each is clear."""

    @abstractmethod
    def over_and_under(self, rise: float, drop: float) -> tuple[list[Piece], Piece]:
        """A mover's two places, one above the other, and a thing whose height is between theirs."""

    @abstractmethod
    def name(self, *pieces: Piece) -> str:
        """Words that fit these things and no other. Ask once nothing more is to be added."""

    @abstractmethod
    def fits(self, piece: Piece) -> bool:
        """Whether the mover may be there."""

    @abstractmethod
    def can_stand(self, x: float, y: float) -> bool: ...

    @abstractmethod
    def changes(self, puzzle: Puzzle) -> list[Change]:
        """What makes each twin, if both can be made out."""

    def places(self, mover: Piece, *points: Point) -> list[Piece] | None:
        """The mover at each of these points, if it fits at all of them."""
        found = []
        for point in points:
            if not self.fits(place := put(mover, *point)):
                return None
            found.append(place)
        return found

    def is_same_from_above(self, puzzle: Puzzle) -> bool:
        return False

    def between(self, low: float, high: float) -> float:
        return low + (high - low) * self.dice.between(0, 1000) / 1000

    def margin(self, bands: Sequence[Band]) -> float:
        """One from the band of this level."""
        return self.between(*bands[self.level - 1])

    @abstractmethod
    def anywhere(self) -> Point:
        """A place for the viewer to try, which a scene graph states exactly."""

    def standpoint(self, away_from: Sequence[Piece] = (), reach: float = ELBOW_ROOM) -> Point:
        for _ in range(60):
            x, y = self.anywhere()
            if self.can_stand(x, y) and all(gap(piece, x, y) >= reach * self.scale for piece in away_from):
                return x, y
        raise UnfitError

    def heading(self) -> int:
        """Parallel to the walls at the first level, and ever less so."""
        return self.dice.between(0, 359, (90, 45, 15, 5)[self.level - 1])

    def bystander(self, *things: Piece) -> Pose:
        """A viewer whose place tells nothing, and whose arrow covers none of these."""
        return Pose(*self.standpoint(things, _ARROW), float(self.heading()))
