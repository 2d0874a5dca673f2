"""Furnishing each kind of room. A room depends only on its seed and index."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import lru_cache

from spatial_evals.scene.rooms import arrangements
from spatial_evals.scene.rooms.dice import Dice
from spatial_evals.scene.rooms.model import Piece, Room
from spatial_evals.scene.rooms.plan import FloorPlan
from spatial_evals.scene.rooms.stock import FRONTLESS, Part, draw

MAX_DIGITS = 40  # of a seed or an index; ids become file names
_NUMBER = f"(0|[1-9][0-9]{{0,{MAX_DIGITS - 1}}})"
_ID = re.compile(f"room-{_NUMBER}-{_NUMBER}")


def _openings(plan: FloorPlan) -> None:
    plan.hang("door", 0, access=90)
    plan.hang("window", 100)


def _lounge(plan: FloorPlan) -> None:
    if place := plan.along_wall(arrangements.against_wall("sofa", plan.dice)):
        wall, offset = place
        plan.along_wall(arrangements.against_wall("tv stand", plan.dice), (wall + 2) % 4, -offset)


def _rug(plan: FloorPlan) -> None:
    plan.in_the_open([draw("rug", plan.dice)], 80, access=0)


def _bedroom(dice: Dice) -> FloorPlan:
    plan = FloorPlan(dice, (460, 580), (440, 540))
    plan.stand("bed")
    _openings(plan)
    plan.stand("wardrobe")
    plan.stand("desk", "dresser", "armchair", "bookshelf", "plant", "floor lamp", chance=0.7)
    plan.hang("picture", 135)
    _rug(plan)
    return plan


def _homestudio(dice: Dice) -> FloorPlan:
    plan = FloorPlan(dice, (600, 720), (520, 620))
    _lounge(plan)
    plan.stand("bed")
    _openings(plan)
    plan.stand("wardrobe", "desk", "fridge", "bookshelf", "plant", "floor lamp", chance=0.75)
    plan.hang("picture", 135)
    return plan


def _livingroom(dice: Dice) -> FloorPlan:
    plan = FloorPlan(dice, (520, 660), (460, 580))
    _lounge(plan)
    _openings(plan)
    plan.stand("armchair", "bookshelf")
    plan.stand("piano", "armchair", "cabinet", chance=0.45)
    plan.stand("plant", "floor lamp", chance=0.85)
    plan.hang("picture", 135)
    plan.hang("clock", 185)
    _rug(plan)
    return plan


def _kitchen(dice: Dice) -> FloorPlan:
    plan = FloorPlan(dice, (520, 620), (480, 560))
    plan.along_wall(arrangements.kitchen_units(dice), access=70)
    plan.stand("fridge")
    plan.in_the_open(arrangements.table_with_chairs(dice, per_side=dice.between(1, 2)), 140)
    _openings(plan)
    plan.stand("cabinet", "washing machine", "trash can", "plant", chance=0.75)
    plan.hang("clock", 185)
    return plan


def _bathroom(dice: Dice) -> FloorPlan:
    plan = FloorPlan(dice, (360, 440), (320, 400))
    plan.stand("bathtub", "toilet")
    plan.along_wall(arrangements.washbasin(dice))
    _openings(plan)
    plan.stand("washing machine", "cabinet", "trash can", "stool", "plant", chance=0.65)
    plan.hang("towel", 90)
    return plan


def _diningroom(dice: Dice) -> FloorPlan:
    plan = FloorPlan(dice, (560, 660), (480, 580))
    plan.in_the_open(arrangements.table_with_chairs(dice, per_side=dice.between(2, 3)), 70)
    _openings(plan)
    plan.stand("cabinet")
    plan.stand("piano", "bookshelf", "fridge", "armchair", "plant", "floor lamp", chance=0.65)
    plan.hang("picture", 135)
    plan.hang("clock", 185)
    return plan


def _office(dice: Dice) -> FloorPlan:
    plan = FloorPlan(dice, (660, 760), (580, 680))
    plan.in_the_open(arrangements.desks_in_rows(dice, 2, 2, "office chair", ("monitor", "laptop")), 40)
    _openings(plan)
    plan.hang("whiteboard", 95)
    plan.stand("bookshelf", "cabinet", "armchair", "fridge", "plant", "trash can", chance=0.8)
    plan.hang("clock", 185)
    return plan


def _classroom(dice: Dice) -> FloorPlan:
    plan = FloorPlan(dice, (800, 880), (720, 820))
    plan.hang("blackboard", 90, wall=2, near=0)
    rows = dice.between(2, 3)
    plan.in_the_open(arrangements.desks_in_rows(dice, 3, rows, "chair", ("book", "", "")), 30)
    _openings(plan)
    plan.hang("window", 100)
    plan.stand("bookshelf", "cabinet", "piano", "plant", "trash can", chance=0.8)
    plan.hang("clock", 185)
    return plan


def _meetingroom(dice: Dice) -> FloorPlan:
    plan = FloorPlan(dice, (620, 740), (500, 600))
    plan.in_the_open(arrangements.table_with_chairs(dice, "office chair", dice.between(2, 3)), 50)
    _openings(plan)
    plan.hang("whiteboard", 95)
    plan.stand("tv stand", "cabinet", "bookshelf", "plant", "trash can", "floor lamp", chance=0.75)
    plan.hang("clock", 185)
    return plan


def _library(dice: Dice) -> FloorPlan:
    plan = FloorPlan(dice, (780, 880), (700, 800))
    plan.in_the_open(arrangements.shelves_in_rows(dice, 2, dice.between(2, 3)), 60, access=70)
    _openings(plan)
    plan.stand("desk", "armchair")
    plan.stand("sofa", "cabinet", "plant", "floor lamp", "trash can", chance=0.7)
    plan.hang("picture", 135)
    plan.hang("clock", 185)
    return plan


# Each kind's furnisher, and the pieces without which it is furnished anew.
_RECIPES: dict[str, tuple[Callable[[Dice], FloorPlan], set[str]]] = {
    "bedroom": (_bedroom, {"bed", "wardrobe"}),
    "homestudio": (_homestudio, {"bed", "sofa"}),
    "livingroom": (_livingroom, {"sofa", "tv"}),
    "kitchen": (_kitchen, {"stove", "fridge", "table"}),
    "bathroom": (_bathroom, {"bathtub", "toilet", "sink"}),
    "diningroom": (_diningroom, {"table"}),
    "office": (_office, {"desk"}),
    "classroom": (_classroom, {"desk", "blackboard"}),
    "meetingroom": (_meetingroom, {"table"}),
    "library": (_library, {"bookshelf"}),
}
KINDS = tuple(_RECIPES)


def parse_room_id(scene_id: str) -> tuple[int, int] | None:
    """The seed and index in an id such as ``room-0-17``, or None if it names no generated room."""
    found = _ID.fullmatch(scene_id)
    return (int(found[1]), int(found[2])) if found else None


@lru_cache(maxsize=1024)
def generate_room(seed: int, index: int) -> Room:
    """The kinds take turns, in the order of KINDS."""
    kind = KINDS[index % len(KINDS)]
    furnish, essentials = _RECIPES[kind]
    dice = Dice("room", seed, index)
    plan = furnish(dice)
    while not essentials | {"door", "window"} <= {part.label for part in plan.parts}:
        plan = furnish(dice)
    size = (plan.width / 100, plan.depth / 100, plan.height / 100)
    return Room(f"room-{seed}-{index}", kind, size, tuple(map(in_metres, plan.parts)))


def in_metres(part: Part) -> Piece:
    center = (part.x / 100, part.y / 100, (part.z + part.height // 2) / 100)
    width, depth, height = part.width / 100, part.depth / 100, part.height / 100
    if part.label not in FRONTLESS:
        return Piece(part.label, center, (width, depth, height), part.yaw, part.colour)
    extents = (depth, width, height) if part.yaw % 180 else (width, depth, height)
    return Piece(part.label, center, extents, None, part.colour)
