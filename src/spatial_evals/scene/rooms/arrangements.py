"""Pieces that belong together, in a frame of their own, in centimetres.

An arrangement for a wall has that wall along y = 0 and the room towards +y. Any other is centred on
the origin. Its main piece comes first.
"""

from __future__ import annotations

from collections.abc import Sequence

from spatial_evals.scene.rooms.dice import Dice
from spatial_evals.scene.rooms.stock import Part, draw, recoloured

WALL_GAP = 2
_SEAT_GAP = 6  # between a seat and its table

# What may stand on a piece. An empty label leaves the top bare.
_ON_TOP = {
    "nightstand": ("table lamp", "table lamp", "book", ""),
    "dresser": ("vase", "table lamp", "book"),
    "cabinet": ("vase", "book", "bowl", ""),
    "desk": ("monitor", "laptop"),
    "table": ("vase", "bowl"),
    "coffee table": ("book", "bowl", "cup", "vase"),
    "tv stand": ("tv",),
    "counter": ("microwave", "bowl"),
}


def _topped(base: Part, dice: Dice, choices: Sequence[str] | None = None) -> list[Part]:
    """A piece at yaw 0 or 180, and perhaps a thing on it."""
    label = dice.pick(choices or _ON_TOP.get(base.label, ("",)))
    if not label:
        return [base]
    thing = draw(label, dice)
    slack = 0 if label in ("tv", "monitor", "laptop") else (base.width - thing.width) // 3
    return [base, thing.at(base.x + dice.between(-slack, slack), base.y, base.height, base.yaw)]


def _backed(part: Part, x: int = 0) -> Part:
    return part.at(x, WALL_GAP + part.depth // 2)


def _seat_at(desk: Part, seat: Part) -> Part:
    reach = (desk.depth + seat.depth) // 2 + _SEAT_GAP
    return seat.at(desk.x, desk.y + (reach if desk.yaw == 0 else -reach), yaw=(desk.yaw + 180) % 360)


def against_wall(label: str, dice: Dice) -> list[Part]:
    """A piece with its back to the wall, and what usually goes with it."""
    main = _backed(draw(label, dice))
    parts = _topped(main, dice)
    if label == "bed":
        stand = draw("nightstand", dice)
        for side in dice.pick([(-1,), (1,), (-1, 1)]):
            parts += _topped(_backed(stand, side * ((main.width + stand.width) // 2 + 6)), dice)
    elif label == "desk":
        parts.append(_seat_at(main, draw("office chair", dice)))
    elif label == "sofa":
        table = draw("coffee table", dice)
        parts += _topped(table.at(0, WALL_GAP + main.depth + 40 + table.depth // 2), dice)
    elif label == "piano":
        parts.append(_seat_at(main, draw("stool", dice)))
    return parts


def washbasin(dice: Dice) -> list[Part]:
    mirror = draw("mirror", dice)
    return [_backed(draw("sink", dice)), mirror.at(0, mirror.depth // 2, 120)]


def kitchen_units(dice: Dice) -> list[Part]:
    units = [
        draw(label, dice) for label in dice.pick([("sink", "counter", "stove"), ("stove", "counter", "sink")])
    ]
    parts, x = [], 0
    for unit in units:
        parts += _topped(_backed(unit, x + unit.width // 2), dice)
        x += unit.width + 2
    return parts


def table_with_chairs(dice: Dice, seat_label: str = "chair", per_side: int = 2) -> list[Part]:
    seat = draw(seat_label, dice)
    pitch = seat.width + 24
    table = draw("table", dice)
    table = table._replace(width=max(table.width, per_side * pitch + 10))
    reach = (table.depth + seat.depth) // 2 + _SEAT_GAP
    places = [
        ((2 * place - per_side + 1) * pitch // 2, side * reach, 0, 90 + 90 * side)
        for side in (-1, 1)
        for place in range(per_side)
    ]
    if dice.chance(0.5):
        end = (table.width + seat.depth) // 2 + _SEAT_GAP
        places.append(dice.pick([(end, 0, 0, 90), (-end, 0, 0, 270)]))
    matching = dice.chance(0.4)
    seats = [(seat if matching else recoloured(seat, dice)).at(*place) for place in places]
    return _topped(table, dice, ("laptop", "cup") if seat_label == "office chair" else None) + seats


def desks_in_rows(dice: Dice, columns: int, rows: int, seat_label: str, on_top: Sequence[str]) -> list[Part]:
    """Whoever sits at these desks looks along +y."""
    desk, seat = draw("desk", dice), draw(seat_label, dice)
    across, along = desk.width + dice.between(84, 100, 2), desk.depth + seat.depth + dice.between(76, 90, 2)
    parts = []
    for row in range(rows):
        for column in range(columns):
            x, y = (2 * column - columns + 1) * across // 2, (2 * row - rows + 1) * along // 2
            placed = desk.at(x, y + seat.depth // 2, yaw=180)
            parts += [*_topped(placed, dice, on_top), _seat_at(placed, recoloured(seat, dice))]
    return parts


def shelves_in_rows(dice: Dice, columns: int, rows: int) -> list[Part]:
    """Each row faces the middle of the room."""
    width, height = dice.between(130, 160, 2), dice.between(140, 160, 2)
    shelf = draw("bookshelf", dice)._replace(width=width, height=height, colour=dice.pick(("brown", "white")))
    across, along = shelf.width + 100, shelf.depth + dice.between(120, 140, 2)
    xs = [(2 * column - columns + 1) * across // 2 for column in range(columns)]
    ys = [(2 * row - rows + 1) * along // 2 for row in range(rows)]
    return [shelf.at(x, y, yaw=180 if y >= 0 else 0) for y in ys for x in xs]
