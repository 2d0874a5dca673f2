"""What a room may hold: each label's size and colours. Sizes are even numbers of centimetres."""

from __future__ import annotations

from typing import NamedTuple

from spatial_evals.scene.rooms.dice import Dice

_BRIGHT = ("red", "orange", "yellow", "green", "blue", "purple", "pink")
_FABRIC = (*_BRIGHT, "gray")
_SEAT = (*_BRIGHT, "black", "brown")
_WOOD = ("brown", "brown", "white", "black", "gray", "blue", "green", "red", "yellow")
_METAL = ("white", "gray", "black", "red")


class _Stock(NamedTuple):
    width: tuple[int, int]
    depth: tuple[int, int] | None  # None: round, and so without a front
    height: tuple[int, int]
    colours: tuple[str, ...]


_STOCK = {
    "bed": _Stock((120, 170), (200, 210), (86, 100), _BRIGHT),
    "nightstand": _Stock((42, 50), (38, 42), (50, 58), _WOOD),
    "wardrobe": _Stock((100, 150), (56, 62), (186, 204), _WOOD),
    "dresser": _Stock((90, 130), (44, 50), (80, 96), _WOOD),
    "cabinet": _Stock((70, 110), (40, 48), (84, 110), _WOOD),
    "bookshelf": _Stock((80, 120), (32, 38), (160, 196), _WOOD),
    "desk": _Stock((110, 140), (60, 70), (74, 76), _WOOD),
    "table": _Stock((140, 190), (86, 100), (74, 76), _WOOD),
    "coffee table": _Stock((90, 120), (50, 60), (40, 46), _WOOD),
    "tv stand": _Stock((130, 170), (40, 46), (44, 54), _WOOD),
    "chair": _Stock((44, 48), (46, 50), (86, 94), _SEAT),
    "office chair": _Stock((56, 60), (56, 60), (98, 110), _SEAT),
    "armchair": _Stock((80, 92), (78, 88), (82, 92), _FABRIC),
    "sofa": _Stock((180, 230), (86, 96), (80, 90), _FABRIC),
    "stool": _Stock((34, 40), None, (46, 60), _SEAT),
    "piano": _Stock((140, 150), (58, 62), (116, 126), ("black", "brown")),
    "counter": _Stock((110, 170), (60, 60), (90, 90), _WOOD),
    "sink": _Stock((64, 90), (50, 60), (104, 108), ("white", "gray", "blue", "green")),
    "stove": _Stock((60, 70), (60, 60), (90, 90), ("white", "gray", "red")),
    "fridge": _Stock((66, 80), (66, 70), (170, 190), (*_METAL, "blue")),
    "washing machine": _Stock((60, 60), (60, 60), (84, 86), ("white", "gray")),
    "toilet": _Stock((38, 42), (66, 72), (76, 82), ("white",)),
    "bathtub": _Stock((156, 176), (72, 80), (56, 60), ("white",)),
    "plant": _Stock((46, 64), None, (90, 140), ("green",)),
    "floor lamp": _Stock((38, 46), None, (150, 172), ("yellow", "orange", "white", "red")),
    "trash can": _Stock((30, 36), None, (38, 52), ("gray", "black", "blue", "green", "red")),
    "rug": _Stock((120, 190), (80, 130), (2, 2), _FABRIC),
    "table lamp": _Stock((22, 28), None, (36, 46), ("yellow", "orange", "white", "pink")),
    "vase": _Stock((14, 18), None, (26, 34), _BRIGHT),
    "bowl": _Stock((22, 28), None, (8, 10), _BRIGHT),
    "cup": _Stock((10, 10), None, (10, 12), _BRIGHT),
    "book": _Stock((16, 20), (22, 26), (4, 4), _BRIGHT),
    "laptop": _Stock((32, 36), (24, 26), (22, 24), ("gray", "black")),
    "monitor": _Stock((50, 60), (16, 18), (40, 46), ("black",)),
    "tv": _Stock((96, 124), (18, 22), (62, 76), ("black",)),
    "microwave": _Stock((46, 52), (34, 38), (28, 30), _METAL),
    "door": _Stock((84, 92), (6, 6), (204, 204), ("brown", "brown", "gray", "green", "red")),
    "window": _Stock((100, 160), (6, 6), (110, 124), ("white",)),
    "picture": _Stock((56, 96), (4, 4), (44, 64), _BRIGHT),
    "mirror": _Stock((50, 62), (4, 4), (66, 80), ("gray",)),
    "clock": _Stock((34, 34), (4, 4), (34, 34), ("white",)),
    "towel": _Stock((44, 56), (6, 6), (64, 76), _BRIGHT),
    "whiteboard": _Stock((180, 240), (6, 6), (104, 116), ("white",)),
    "blackboard": _Stock((240, 300), (6, 6), (110, 120), ("black",)),
}
FRONTLESS = frozenset({"rug", *(label for label, stock in _STOCK.items() if stock.depth is None)})


class Part(NamedTuple):
    """A piece in whole centimetres, so that no rounding can differ between machines."""

    label: str
    width: int
    depth: int
    height: int
    colour: str
    x: int = 0
    y: int = 0
    z: int = 0  # of its underside
    yaw: int = 0

    def at(self, x: int, y: int, z: int = 0, yaw: int = 0) -> Part:
        return Part(self.label, self.width, self.depth, self.height, self.colour, x, y, z, yaw)


def draw(label: str, dice: Dice) -> Part:
    """One such piece, at the origin."""
    stock = _STOCK[label]
    width = dice.between(*stock.width, 2)
    depth = dice.between(*stock.depth, 2) if stock.depth else width
    return Part(label, width, depth, dice.between(*stock.height, 2), dice.pick(stock.colours))


def recoloured(part: Part, dice: Dice) -> Part:
    return part._replace(colour=dice.pick(_STOCK[part.label].colours))
