"""A floor plan that takes arrangements one by one and keeps them apart. Centimetres throughout."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from spatial_evals.scene.rooms.arrangements import against_wall
from spatial_evals.scene.rooms.dice import Dice
from spatial_evals.scene.rooms.stock import Part, draw

_TRIES = 12
_SIDE_GAP = 8  # between neighbours along a wall
_ACCESS = 50  # free floor in front of furniture and round a table


class _Block(NamedTuple):
    x0: int
    y0: int
    x1: int
    y1: int
    z0: int
    z1: int


def _turned(x: int, y: int, quarters: int) -> tuple[int, int]:
    return ((x, y), (-y, x), (-x, -y), (y, -x))[quarters]


def _moved(block: _Block, quarters: int, x: int, y: int) -> _Block:
    ax, ay = _turned(block.x0, block.y0, quarters)
    bx, by = _turned(block.x1, block.y1, quarters)
    if ax > bx:
        ax, bx = bx, ax
    if ay > by:
        ay, by = by, ay
    return _Block(ax + x, ay + y, bx + x, by + y, block.z0, block.z1)


def _bounds(parts: Sequence[Part]) -> _Block:
    boxes = []
    for part in parts:
        x, y = (part.depth // 2, part.width // 2) if part.yaw % 180 else (part.width // 2, part.depth // 2)
        boxes.append((part.x - x, part.y - y, part.x + x, part.y + y, part.z, part.z + part.height))
    x0, y0, x1, y1, z0, z1 = zip(*boxes, strict=True)
    return _Block(min(x0), min(y0), max(x1), max(y1), min(z0), max(z1))


def _meets(block: _Block, others: Sequence[_Block]) -> bool:
    x0, y0, x1, y1, z0, z1 = block
    for u0, v0, u1, v1, w0, w1 in others:
        if x0 < u1 and u0 < x1 and y0 < v1 and v0 < y1 and z0 < w1 and w0 < z1:
            return True
    return False


class FloorPlan:
    """Walls are numbered by the quarter turns of what stands against them: 0 is the wall at -y."""

    def __init__(self, dice: Dice, widths: tuple[int, int], depths: tuple[int, int]):
        self.dice = dice
        self.width = dice.between(*widths, 20)
        self.depth = dice.between(*depths, 20)
        self.height = dice.between(250, 290, 10)
        self.parts: list[Part] = []
        self._solid: list[_Block] = []
        self._reserved: list[_Block] = []  # each solid with the space it needs; these may overlap

    def _add(self, parts: Sequence[Part], solid: _Block, reserved: _Block, turn: int, x: int, y: int) -> bool:
        reserved = _moved(reserved, turn, x, y)
        if _meets(reserved, self._solid):
            return False
        solid = _moved(solid, turn, x, y)
        if _meets(solid, self._reserved):
            return False
        self._solid.append(solid)
        self._reserved.append(reserved)
        for part in parts:
            dx, dy = _turned(part.x, part.y, turn)
            self.parts.append(part.at(x + dx, y + dy, part.z, (part.yaw + 90 * turn) % 360))
        return True

    def along_wall(
        self, parts: Sequence[Part], wall: int | None = None, near: int | None = None, access: int = _ACCESS
    ) -> tuple[int, int] | None:
        """Put an arrangement against a wall. Gives the wall and the offset along it, if there is space."""
        solid = _bounds(parts)
        reserved = _Block(
            solid.x0 - _SIDE_GAP, 0, solid.x1 + _SIDE_GAP, solid.y1 + access, solid.z0, solid.z1
        )
        for attempt in range(_TRIES):
            side = self.dice.between(0, 3) if wall is None else wall
            length, across = (self.depth, self.width) if side % 2 else (self.width, self.depth)
            low, high = -length // 2 - reserved.x0, length // 2 - reserved.x1
            if low > high:
                continue
            offset = self.dice.between(low, high)
            if near is not None:
                offset = max(low, min(high, near + self.dice.between(-10 * attempt, 10 * attempt)))
            if self._add(parts, solid, reserved, side, *_turned(offset, -across // 2, side)):
                return side, offset
        return None

    def in_the_open(self, parts: Sequence[Part], stray: int, access: int = _ACCESS) -> None:
        """Put an arrangement at most ``stray`` from the middle of the room, if there is space."""
        solid = _bounds(parts)
        reserved = _Block(
            solid.x0 - access, solid.y0 - access, solid.x1 + access, solid.y1 + access, 0, solid.z1
        )
        x_range = max(-stray, -self.width // 2 - reserved.x0), min(stray, self.width // 2 - reserved.x1)
        y_range = max(-stray, -self.depth // 2 - reserved.y0), min(stray, self.depth // 2 - reserved.y1)
        if x_range[0] > x_range[1] or y_range[0] > y_range[1]:
            return
        for _ in range(_TRIES):
            if self._add(parts, solid, reserved, 0, self.dice.between(*x_range), self.dice.between(*y_range)):
                return

    def stand(self, *labels: str, chance: float = 1.0) -> None:
        """Put each of these against some wall, with what usually goes with it."""
        for label in labels:
            if self.dice.chance(chance):
                self.along_wall(against_wall(label, self.dice))

    def hang(
        self, label: str, underside: int, wall: int | None = None, near: int | None = None, access: int = 70
    ) -> None:
        """Hang a thing on a wall, with nothing tall in front of it."""
        part = draw(label, self.dice)
        self.along_wall([part.at(0, part.depth // 2, underside)], wall, near, access)
