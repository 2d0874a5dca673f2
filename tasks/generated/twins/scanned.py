"""Staging a pair in a scan or a user's scene, by moving one of its own objects."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable
from functools import cache, cached_property

from spatial_evals.records import Scene
from spatial_evals.scene.labels import FIXTURES, FLAT, is_structure, noun_of
from spatial_evals.scene.rooms import Piece
from spatial_evals.scene.rooms.dice import Dice
from spatial_evals.tasks.generated.scan_site import ScanSite, confusable, is_unknown
from spatial_evals.tasks.generated.twins.setting import (
    ELBOW_ROOM,
    Change,
    Extent,
    Point,
    Puzzle,
    Role,
    Setting,
    UnfitError,
    apart,
    extent,
    meets,
    put,
)

_BUILT_IN = (
    FIXTURES | FLAT | {"toilet", "sink", "bathtub", "radiator", "stove", "fireplace", "urinal", "shower"}
)
_LONGEST = 1.3  # of a thing that is moved along the floor
_FLATTEST = 0.15  # a flatter thing cannot be told from the floor in a scan
_SMALLEST = 0.25  # of a named thing's second longest side, where there is a choice
_OPEN_GROUND = 5.0  # the least width of a scene that has no walls or floor to end it
_ROOM = 3.0  # in a narrower scene the margins shrink
_LEAST_MOVE, _LEAST_RISE = 0.5, 0.08  # from the true place, so that neither twin is the true scene
_GRID = 24  # places along each side that are tried for the viewer
_FEWEST_PLACES = 6  # of a third of those, for a thing to be worth moving
_NAMEABLE = re.compile(r"\w[^:,;?\n]{0,60}")  # those marks would read as the question's own
_MAX_LABELS = 200  # each is compared with every other


class Scan:
    """What may be named, counted and moved in one scene.

    With ``plain_names``, only things that a person would find by name, and otherwise any with a label of its
    own. If ``natural``, they move only as a person could move them, and otherwise they may float.
    """

    def __init__(self, scene: Scene, plain_names: bool, natural: bool):
        self.site = ScanSite(scene)
        self._plain_names, self.natural = plain_names, natural
        pieces = list(self.site.ids)
        self.things = [piece for piece in pieces if not is_structure(piece.label)]
        self.is_open = len(self.things) == len(pieces)
        boxes = [extent(piece) for piece in pieces] or [(0.0,) * 6]
        low = [min(box[axis] for box in boxes) for axis in range(3)]
        high = [max(box[axis + 3] for box in boxes) for axis in range(3)]
        width = max(high[0] - low[0], high[1] - low[1])
        self.scale = min(max(width / _ROOM, 0.25), 1.0)
        more = [
            max(_OPEN_GROUND * self.scale - high[axis] + low[axis], 0) / 2 * self.is_open for axis in (0, 1)
        ]
        self.bounds = (low[0] - more[0], high[0] + more[0], low[1] - more[1], high[1] + more[1])
        self.floor, self._is_indoors = self.site.level, cache(self.site.is_inside)
        self.ceiling = high[2] if natural else max(high[2], self.floor + 2.6 * self.scale)

    @cached_property
    def obstacles(self) -> list[Extent]:
        """The largest first, as they are the likeliest to be met."""
        pieces = sorted(self.site.ids, key=lambda piece: -piece.size[0] * piece.size[1])
        return [extent(piece) for piece in pieces if not self.site.is_underfoot(piece)]

    def is_inside(self, x: float, y: float) -> bool:
        left, right, near, far = self.bounds
        if not (left <= x <= right and near <= y <= far):
            return False
        return self.is_open or self._is_indoors(round(x, 1), round(y, 1))

    def can_stand(self, x: float, y: float) -> bool:
        room = 0.8 * ELBOW_ROOM * self.scale
        body = (x - room, y - room, self.floor + 0.05, x + room, y + room, self.floor + 1.8)
        return not meets(body, self.obstacles) and self.is_inside(x, y)

    @cached_property
    def standpoints(self) -> list[Point]:
        """Free places on a grid that a scene graph states exactly."""
        (left, right, near, far), steps = self.bounds, range(1, _GRID)
        xs, ys = (
            sorted({round(low + (high - low) * at / _GRID, 1 + (self.scale < 1)) + 0.0 for at in steps})
            for low, high in ((left, right), (near, far))
        )
        return [(x, y) for x in xs for y in ys if self.can_stand(x, y)]

    @cached_property
    def _kinds(self) -> dict[str, list[Piece]]:
        """By label, the things that no other label could stand for."""
        found = defaultdict(list)
        for piece in self.things:
            found[piece.label].append(piece)
        labels = [label for label in found if _NAMEABLE.fullmatch(label)][:_MAX_LABELS]
        numbered = {label for label in found if re.search(r"\d", label)}  # "cube 1" is not "cube 2"
        return {
            label: found[label]
            for label in labels
            if (label in numbered or not is_unknown(label))
            and not any(o != label and confusable(label, o) and not {label, o} <= numbered for o in found)
        }

    @cached_property
    def named(self) -> list[Piece]:
        if self._plain_names:
            return list(self.site.names.values())
        lone = [alike[0] for alike in self._kinds.values() if len(alike) == 1]
        large = [piece for piece in lone if sorted(piece.size)[1] >= _SMALLEST * self.scale]
        return large if len(large) >= 3 else lone

    @cached_property
    def counted(self) -> dict[str, list[Piece]]:
        if self._plain_names:
            return self.site.repeated
        return {label: alike for label, alike in self._kinds.items() if 2 <= len(alike) <= 12}

    def _is_alone(self, piece: Piece) -> bool:
        """Whether nothing rests on it or in it, which a move would leave behind."""
        x0, y0, z0, x1, y1, z1 = extent(piece)
        others = ((*other.center, extent(other)[2]) for other in self.things if other != piece)
        return not any(x0 < x < x1 and y0 < y < y1 and z > z0 and low < z1 + 0.1 for x, y, z, low in others)

    def set_down(self, piece: Piece) -> Piece:
        """On the floor, if it was on something else. Unless natural, a thing keeps its height."""
        is_up = self.natural and extent(piece)[2] >= self.floor + 0.2
        return put(piece, *piece.center[:2], self.floor + piece.size[2] / 2) if is_up else piece

    def _is_portable(self, piece: Piece) -> bool:
        down = self.set_down(piece)
        is_small = max(piece.size[:2]) <= (_LONGEST if down is piece else _LONGEST / 2)
        is_solid = piece.size[2] >= _FLATTEST * self.scale
        if noun_of(piece.label) in _BUILT_IN or not (is_small and is_solid) or not self._is_alone(piece):
            return False
        elsewhere = (extent(put(down, *point)) for point in self.standpoints[::3])
        return sum(not meets(box, self.obstacles) for box in elsewhere) >= _FEWEST_PLACES

    def _hangs(self, piece: Piece) -> bool:
        is_flat = min(piece.size[:2]) < 0.25 and piece.size[2] < 1.1
        return is_flat and extent(piece)[2] > self.floor + 0.3 and self._is_alone(piece)

    @cached_property
    def movers(self) -> dict[str, list[Piece]]:
        counted = [piece for alike in self.counted.values() for piece in alike]
        if not self.natural:
            small = [piece for piece in self.named if max(piece.size) <= _LONGEST] or self.named
            return {"loose": small, "counted": counted, "raised": small}
        return {
            "loose": list(filter(self._is_portable, self.named)),
            "counted": list(filter(self._is_portable, counted)),
            "raised": list(filter(self._hangs, self.named)),
        }


class Scanned(Setting):
    def __init__(self, scan: Scan, dice: Dice, level: int):
        super().__init__(dice, level)
        self._scan, self.scale = scan, scan.scale
        self._mover: Piece | None = None
        self._lifted: dict[Piece, Piece] = {}  # in both twins alike

    def _take(self, role: str) -> Piece:
        if not (movers := self._scan.movers[role]) or not self._scan.standpoints:
            raise UnfitError
        self._mover = mover = self.dice.pick(movers)
        own = extent(mover)
        self._taken = [box for box in self._scan.obstacles if box != own]
        return mover

    def mover(self, role: Role) -> Piece:
        return self._scan.set_down(self._take(role))

    def landmarks(self) -> list[Piece]:
        return [piece for piece in self._scan.named if piece != self._mover]

    def fellows(self, mover: Piece, is_clear: Callable[[Piece], bool]) -> list[Piece] | None:
        others = [piece for piece in self._scan.counted[mover.label] if piece != self._mover]
        return others if all(map(is_clear, others)) else None

    def over_and_under(self, rise: float, drop: float) -> tuple[list[Piece], Piece]:
        scan, mover = self._scan, self._take("raised")
        (x, y, z), half = mover.center, mover.size[2] / 2
        low, high = scan.floor + half + drop, scan.ceiling - half - rise
        for rival in self.dice.shuffled(self.landmarks()):
            shown = rival
            # The tops and the undersides must be in the same order as the centres.
            if abs(half - rival.size[2] / 2) > 0.7 * min(rise, drop):
                continue
            if not scan.natural and not low <= rival.center[2] <= high:
                height = self.between(max(low, scan.floor + rival.size[2] / 2), high)
                shown = put(rival, *rival.center[:2], height)
            others = [extent(piece) for piece in scan.things if piece != mover] if scan.natural else []
            places = [put(mover, x, y, shown.center[2] + shift) for shift in (rise, -drop)]
            if (
                low <= shown.center[2] <= high
                and all(abs(place.center[2] - z) >= _LEAST_RISE * self.scale for place in places)
                and not any(meets(extent(place, -0.02), others) for place in places)
            ):
                self._lifted = {} if shown is rival else {rival: shown}
                return places, shown
        raise UnfitError

    def name(self, *pieces: Piece) -> str:
        self.needed_labels.add(pieces[0].label)
        return pieces[0].label.replace("_", " ")

    def fits(self, piece: Piece) -> bool:
        return (
            self._mover is not None
            and apart(piece.center, self._mover.center) >= _LEAST_MOVE * self.scale
            and not meets(extent(piece, 0.03 * self.scale), self._taken)
            and self._scan.is_inside(*piece.center[:2])
        )

    def can_stand(self, x: float, y: float) -> bool:
        return self._scan.can_stand(x, y)

    def anywhere(self) -> Point:
        return self.dice.pick(self._scan.standpoints)

    def changes(self, puzzle: Puzzle) -> list[Change]:
        ids = self._scan.site.ids
        assert self._mover
        lifted = tuple((ids[true], shown.center) for true, shown in self._lifted.items())
        return [
            Change((), (*lifted, (ids[self._mover], at.center)), ids[self._mover]) for at in puzzle.places
        ]
