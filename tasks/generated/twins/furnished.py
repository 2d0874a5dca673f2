"""Staging a pair in a generated room, to which things are added. The room's own pieces never move."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from spatial_evals.scene.render.views import BIRD, SIDES, eye_of
from spatial_evals.scene.rooms import Piece, Room
from spatial_evals.scene.rooms.dice import Dice
from spatial_evals.scene.rooms.generator import in_metres
from spatial_evals.scene.rooms.shapes import ON_WALLS
from spatial_evals.scene.rooms.sightlines import hidden, points_in, solid_boxes
from spatial_evals.scene.rooms.standpoint import gap
from spatial_evals.scene.rooms.stock import draw
from spatial_evals.tasks.generated.rooms import standing_in
from spatial_evals.tasks.generated.scan_site import confusable
from spatial_evals.tasks.generated.twins.setting import (
    ELBOW_ROOM,
    Change,
    Extent,
    Point,
    Puzzle,
    Role,
    Setting,
    UnfitError,
    along,
    apart,
    extent,
    meets,
    put,
    step,
)

# Large enough to be told apart in a quarter of a picture. Seats are square, so that a turn keeps their box.
_SIZES = {
    "ball": (0.36, 0.36, 0.36),
    "box": (0.36, 0.36, 0.32),
    "traffic cone": (0.34, 0.34, 0.5),
    "suitcase": (0.44, 0.24, 0.72),
    "stool": (0.38, 0.38, 0.5),
    "trash can": (0.34, 0.34, 0.44),
    "vase": (0.24, 0.24, 0.4),
    "bowl": (0.34, 0.34, 0.16),
    "table lamp": (0.3, 0.3, 0.46),
    "laptop": (0.38, 0.3, 0.28),
    "microwave": (0.48, 0.34, 0.3),
    "chair": (0.5, 0.5, 0.92),
    "office chair": (0.6, 0.6, 1.06),
    "armchair": (0.8, 0.8, 0.86),
    "clock": (0.42, 0.04, 0.42),
    "dartboard": (0.44, 0.04, 0.44),
    "picture": (0.58, 0.04, 0.42),
    "table": (1.3, 0.82, 0.76),
    "partition": (1.4, 0.08, 1.9),
}
_WITHOUT_FRONT = {"ball", "box", "traffic cone", "stool", "trash can", "vase", "bowl", "table lamp"}
_COLOURS = ("orange", "yellow", "green", "blue", "purple", "pink")  # red is the viewer's
_FURNITURE_COLOURS = ("brown", "white", "black", "red")  # so that no small thing vanishes against its table
WIDEST = 7.2  # of a room in whose pictures a small thing can still be made out
_LOOSE = ("ball", "box", "traffic cone", "suitcase", "stool", "trash can")
_COUNTED = ("ball", "box", "traffic cone", "suitcase", "stool")
_HUNG = ("clock", "dartboard", "picture")
_LOOK_ALIKES = (0, 0, 1, 2)  # by level
_FELLOWS = ((1, 2), (2, 3), (3, 5), (5, 7))  # likewise, the least and the most that are counted with a mover
_TABLES_APART = ((2.4, 3.4), (1.9, 2.4), (1.4, 1.9), (1.0, 1.4))
_CLEARANCE = 0.12
_IN_FRONT = 0.6  # stays free before what hangs on a wall
_SHOWING = 0.6  # of a thing, in two of the four views, or in one if it is under a table


class Furnished(Setting):
    def __init__(self, room: Room, dice: Dice, level: int):
        super().__init__(dice, level)
        self._room, self.situation = room, standing_in(room)
        self.things = [piece for piece in room.pieces if piece.label != "rug"]
        self._taken = list(map(_claim, self.things))
        self._added: list[Piece] = []
        self._mover: Piece | None = None
        self._mentioned: list[Piece] = []
        x, y, self._ceiling = room.size[0] / 2, room.size[1] / 2, room.size[2]
        self.bounds = (-x, x, -y, y)
        self._corners = np.array([-x, -y, 0]), np.array([x, y, self._ceiling])
        self._rugs = [extent(piece) for piece in room.pieces if piece.label == "rug"]

    # Things, and where they may go.

    def prop(self, label: str) -> Piece:
        """On the floor at the origin, in a colour that none of its look-alikes has."""
        used = {other.colour for other in self._all if confusable(label, other.label)}
        colours = _COLOURS if label in _SIZES and label != "table" else _FURNITURE_COLOURS
        if not (free := [colour for colour in colours if colour not in used]):
            raise UnfitError
        if label not in _SIZES:
            return in_metres(draw(label, self.dice)._replace(colour=self.dice.pick(free)))
        size, yaw = _SIZES[label], None if label in _WITHOUT_FRONT else self.dice.between(0, 270, 90)
        return Piece(label, (0.0, 0.0, size[2] / 2), size, yaw, self.dice.pick(free))

    @property
    def _all(self) -> list[Piece]:
        return [*self.things, self._mover] if self._mover else self.things

    def add(self, piece: Piece) -> Piece:
        self.things.append(piece)
        self._added.append(piece)
        self._taken.append(_claim(piece))
        return piece

    def scatter(self, propose: Callable[[], Piece], accept: Callable[[Piece], bool]) -> Piece:
        """Add the first proposal that is accepted."""
        for _ in range(40):
            if accept(piece := propose()):
                return self.add(piece)
        raise UnfitError

    def on_floor(self, piece: Piece, is_clear: Callable[[Piece], bool] = bool) -> Piece:
        return self.scatter(lambda: put(piece, *self.anywhere()), lambda at: is_clear(at) and self.fits(at))

    def new_mover(self, labels: Sequence[str], place: Callable[[Piece], object] | None = None) -> Piece:
        """With this level's look-alikes, which ``place`` adds, by default to the floor."""
        self._mover = self.prop(self.dice.pick(labels))
        for _ in range(_LOOK_ALIKES[self.level - 1]):
            (place or self.on_floor)(self.prop(self._mover.label))
        return self._mover

    def mover(self, role: Role) -> Piece:
        return self.new_mover(_COUNTED if role == "counted" else _LOOSE)

    def fits(self, piece: Piece, pad: float = _CLEARANCE, but: Piece | None = None) -> bool:
        x0, y0, _, x1, y1, top = box = extent(piece, pad)
        left, right, near, far = self.bounds
        if x0 < left or x1 > right or y0 < near or y1 > far or top > self._ceiling:
            return False
        others = self._taken if but is None else [one for one in self._taken if one != _claim(but)]
        return not meets(box, others) and not meets(extent(piece), self._rugs)

    def anywhere(self) -> Point:
        left, right, near, far = self.bounds
        return round(self.between(left, right), 1) + 0.0, round(self.between(near, far), 1) + 0.0

    def can_stand(self, x: float, y: float) -> bool:
        left, right, near, far = self.bounds
        body = (x - ELBOW_ROOM, y - ELBOW_ROOM, 0, x + ELBOW_ROOM, y + ELBOW_ROOM, 0.9)
        is_inside = left + 0.7 <= x <= right - 0.7 and near + 0.7 <= y <= far - 0.7
        return is_inside and not meets(body, self._taken)

    def at_wall(self, piece: Piece, wall: int, offset: float, z: float | None = None) -> Piece:
        """With its back to a wall. Walls count anticlockwise from the one at -y."""
        out = (self.bounds[3], self.bounds[1])[wall % 2] - piece.dimensions[1] / 2
        x, y = step(step((0, 0), 90 * wall - 90, out), 90 * wall, offset)
        return put(piece, x, y, z, 90 * wall)

    def along_wall(self, piece: Piece, wall: int) -> float:
        most = (self.bounds[1], self.bounds[3])[wall % 2] - piece.dimensions[0] / 2 - _CLEARANCE
        return round(self.between(-most, most), 2)

    def has_space(self, piece: Piece) -> bool:
        """For a thing at a wall, with free space before it."""
        x0, y0, z0, x1, y1, z1 = _claim(piece, _IN_FRONT, 0.06)
        space = (x0, y0, z0 - 0.1, x1, y1, z1 + 0.1)
        return not meets(space, self._taken) and not meets(extent(piece), self._rugs)

    def on_top(self, piece: Piece, base: Piece) -> Piece | None:
        x0, y0, _, x1, y1, top = extent(base, -0.025)
        width, depth, height = (length / 2 for length in piece.size)
        if piece.colour == base.colour or x1 - x0 < 2 * width or y1 - y0 < 2 * depth:
            return None
        x, y = self.between(x0 + width, x1 - width), self.between(y0 + depth, y1 - depth)
        placed = put(piece, x, y, top + height)
        return placed if self.fits(placed, 0.02) else None

    def under(self, piece: Piece, table: Piece) -> Piece | None:
        """Between its legs and near a long edge, so that it shows from a side and not from above."""
        half = max(piece.size[:2]) / 2
        lengthwise = (0.39 * table.dimensions[0] - half) * self.between(-1, 1)
        across = (table.dimensions[1] / 2 - half - self.between(0.04, 0.14)) * self.dice.pick((-1, 1))
        yaw = table.yaw or 0
        placed = put(piece, *step(step(table.center, yaw, lengthwise), yaw + 90, across))
        return placed if self.fits(placed, 0.03, but=table) and self._is_covered(placed, table) else None

    def tables(self, count: int = 2) -> list[Piece]:
        """In the open. The first two are as far apart as the level says."""
        low, high = _TABLES_APART[self.level - 1]
        found: list[Piece] = []
        for _ in range(count):
            table = self.prop("table")

            def propose(table: Piece = table) -> Piece:
                yaw = self.dice.pick((0, 90))
                if len(found) != 1:
                    return put(table, *self.anywhere(), yaw=yaw)
                x, y = step(found[0].center, self.dice.between(0, 345, 15), self.between(low, high))
                return put(table, round(x, 2), round(y, 2), yaw=yaw)

            found.append(self.scatter(propose, lambda piece: self.fits(piece, 0.16)))
        return found

    def like(self, mover: Piece) -> Piece:
        """Another of its kind. Where there are look-alikes, its colour is what sets the kind apart."""
        return mover if _LOOK_ALIKES[self.level - 1] else replace(mover, colour=self.dice.pick(_COLOURS))

    def fellows(self, mover: Piece, is_clear: Callable[[Piece], bool]) -> list[Piece] | None:
        count = self.dice.between(*_FELLOWS[self.level - 1])
        return [self.on_floor(self.like(mover), is_clear) for _ in range(count)]

    def over_and_under(self, rise: float, drop: float) -> tuple[list[Piece], Piece]:
        def hang(piece: Piece, wall: int | None = None, low: float = 0.7, high: float = 2.1) -> Piece:
            side = self.dice.between(0, 3) if wall is None else wall
            return self.scatter(
                lambda: self.at_wall(piece, side, self.along_wall(piece, side), self.between(low, high)),
                self.has_space,
            )

        mover, wall = self.new_mover(_HUNG, hang), self.dice.between(0, 3)
        rival = self.prop(self.dice.pick([label for label in _HUNG if label != mover.label]))
        rival = hang(rival, wall, 0.45 + drop, self._ceiling - 0.3 - rise)
        for _ in range(20):
            offset = self.along_wall(mover, wall)
            places = [self.at_wall(mover, wall, offset, rival.center[2] + shift) for shift in (rise, -drop)]
            if 0.7 <= apart(places[0].center, rival.center) <= 2.6 and all(map(self.has_space, places)):
                return places, rival
        raise UnfitError

    # Names.

    def add_loose(self, where: Callable[[Piece], Piece] | None = None) -> Piece:
        """A small thing of another kind than the mover."""
        piece = self.prop(self.dice.pick([one for one in _LOOSE if one != getattr(self._mover, "label", "")]))
        return self.scatter(lambda: where(piece), self.fits) if where else self.on_floor(piece)

    def landmarks(self) -> list[Piece]:
        self.add_loose()
        return [piece for piece in self.things if piece.stands_on_floor and self.words([piece])]

    def words(self, pieces: Sequence[Piece]) -> str | None:
        label, colours = pieces[0].label, {piece.colour for piece in pieces}
        rivals = [other.colour for other in self._all if confusable(label, other.label)]
        if len(rivals) == len(pieces):
            return label
        is_told_by_colour = len(colours) == 1 and rivals.count(pieces[0].colour) == len(pieces)
        return f"{pieces[0].colour} {label}" if is_told_by_colour else None

    def name(self, *pieces: Piece) -> str:
        if not (words := self.words(pieces)):
            raise UnfitError
        self.needed_labels.add(pieces[0].label)
        self._mentioned += [piece for piece in pieces if piece in self.things]
        return words

    # What the pictures show.

    def _is_covered(self, piece: Piece, table: Piece) -> bool:
        """Whether every line from the camera above to the piece's box passes through the table's top."""
        x0, y0, _, x1, y1, top = extent(table, -0.03)
        corners = points_in(piece, 1.0)
        eye = eye_of(BIRD, *self._corners)
        x, y, _ = (corners + (eye - corners) * ((top - corners[:, 2:]) / (eye[2] - corners[:, 2:]))).T
        return bool((corners[:, 2] < top).all() and ((x > x0) & (x < x1) & (y > y0) & (y < y1)).all())

    def is_same_from_above(self, puzzle: Puzzle) -> bool:
        tables = [piece for piece in self._added if piece.label == "table"]
        return all(any(self._is_covered(place, table) for table in tables) for place in puzzle.places)

    def _shares_shown(self, piece: Piece, views: Sequence[str]) -> list[float]:
        """The greatest first."""
        near = [
            solid_boxes(other)
            for other in self.things
            if other is not piece
            and other.label not in ON_WALLS
            and gap(other, *piece.center[:2]) < 1.3 * extent(other)[5] + 0.5
        ]
        eyes = [eye_of(view, *self._corners) for view in views]
        if piece.label in ON_WALLS:  # it goes with its wall
            eyes = [eye for eye in eyes if np.dot(along(piece.facing_deg or 0), (eye - piece.center)[:2]) > 0]
        boxes, points = np.concatenate(near) if near else np.empty((0, 6)), points_in(piece, 0.7)
        return sorted((1 - float(hidden(points, eye, boxes).mean()) for eye in eyes), reverse=True)

    def changes(self, puzzle: Puzzle) -> list[Change]:
        places = puzzle.places
        # Large things show anyway.
        small = [piece for piece in self._mentioned if max(piece.size) < 0.8]
        is_under = self.is_same_from_above(puzzle)
        if any(self._shares_shown(piece, SIDES)[not is_under] < _SHOWING for piece in (*places, *small)):
            raise UnfitError
        if not is_under and any(self._shares_shown(at, [BIRD])[0] < 0.3 for at in places):
            raise UnfitError
        added, at = self.dice.shuffled(self._added), self.dice.between(0, len(self._added))
        return [
            Change((*added[:at], place, *added[at:]), (), len(self._room.pieces) + at) for place in places
        ]

    def boxes(self, *but: Piece) -> np.ndarray:
        return np.array([extent(piece) for piece in self.things if piece not in but])


def _claim(piece: Piece, ahead: float | None = None, pad: float = 0.0) -> Extent:
    """Its box, with the space before it that must stay free."""
    x0, y0, z0, x1, y1, z1 = extent(piece, pad)
    ahead = _IN_FRONT * (piece.label in ON_WALLS) if ahead is None else ahead
    dx, dy = (ahead * part for part in along(piece.facing_deg or 0)) if ahead else (0, 0)
    return x0 + min(dx, 0), y0 + min(dy, 0), z0, x1 + max(dx, 0), y1 + max(dy, 0), z1
