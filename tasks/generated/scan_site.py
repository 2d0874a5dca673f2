"""What can be asked in a real scene, which is known only by its labelled boxes. Lengths are in metres."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations, islice

from spatial_evals.records import Scene
from spatial_evals.scene.graph.nodes import distinct_objects
from spatial_evals.scene.rooms import COLOURS, Piece
from spatial_evals.scene.rooms.standpoint import STEP_ROOM, Site, gap, reach
from spatial_evals.scene.turned import nearest_on_floor

# Which labels of a real scene tell a person what to look for, and which things people mix up.


def _phrases(text: str) -> frozenset[str]:
    return frozenset(phrase.replace("_", " ") for phrase in text.split())


# Each is a set of near-synonyms or look-alikes. A label belongs to those that hold its last word or words.
_FAMILIES = tuple(
    map(
        _phrases,
        (
            "chair armchair recliner seat seating stool beanbag bench",
            "couch sofa loveseat futon settee sectional sofa_chair armchair recliner seating bench sofa_bed",
            "ottoman footrest footstool pouf stool table",
            "bed mattress futon crib cot bunk",
            "table desk counter countertop island workbench nightstand breakfast_bar stand",
            "cabinet cupboard dresser drawer wardrobe closet chest sideboard vanity nightstand locker "
            "tv_stand display_case armoire pantry",
            "shelf bookshelf bookcase shelving rack stand display_case organizer mailbox",
            "can bin trashcan wastebasket trash basket hamper bucket container",
            "box carton crate container chest storage_bin toolbox",
            "bag backpack rucksack purse handbag suitcase luggage briefcase case",
            "tv television monitor screen display computer laptop",
            "computer computer_tower pc",
            "board whiteboard blackboard chalkboard projector_screen",
            "picture painting poster photo photograph frame art artwork calendar banner sign decoration map "
            "bulletin_board",
            "door doorframe door_frame doorway entrance gate",
            "window windowsill blind curtain",
            "curtain blind drape",
            "refrigerator fridge freezer cooler",
            "stove oven range cooker cooktop",
            "microwave oven toaster",
            "machine washer dryer dishwasher",
            "printer copier photocopier scanner",
            "lamp light lantern lamp_base chandelier",
            "sink basin washbasin vanity",
            "bathtub tub bath",
            "toilet urinal",
            "pillow cushion",
            "towel washcloth cloth blanket bathrobe clothes clothing jacket coat",
            "rug carpet mat",
            "radiator heater furnace",
            "plant flower tree flowerpot",
            "telephone phone",
            "bicycle bike",
            "piano keyboard",
            "guitar guitar_case instrument_case",
            "cart trolley",
            "ladder step_stool",
        ),
    )
)
# These say nothing of what a thing is, so it may be a second one of anything.
_UNKNOWN = _phrases("object furniture item thing stuff other unknown unlabeled unlabelled misc clutter prop")
# Too general as a whole label, though "ironing board" and "vending machine" are clear.
_VAGUE_ALONE = _phrases(
    "board stand rack machine dispenser case unit can bin screen display frame chest appliance device "
    "equipment tray holder cover box bag scale airplane"
)
# Parts of the building or of other things, materials, heaps, brands, and things without one clear outline.
_VAGUE = _UNKNOWN | _phrases(
    "wall floor ceiling ground room doorframe door_frame windowsill ledge rail railing bar rod pipe tube "
    "beam pillar column divider partition panel stair staircase closet shower stall closet_door "
    "stall_door shower_door cabinet_door counter countertop base leg drawer faucet seat seating hanger "
    "vent hood light decoration sign banner sticker container tupperware detergent clothing cloth blanket "
    "book paper envelope wood rope chain cable tape person rug carpet mat mattress mailbox swiffer roomba"
)
# Things that stand apart. Cabinets, shelves or windows run together, and people count them differently.
_COUNTABLE = _phrases(
    "chair armchair stool ottoman table desk nightstand bed sofa monitor tv sink toilet lamp plant "
    "trash_can recycling_bin backpack suitcase"
)
# Metres. A shorter box holds only the end of the thing, at the edge of a scan.
_LEAST_LENGTHS = {
    1.0: _phrases("couch sofa bed bathtub door piano"),
    0.5: _phrases("chair armchair table desk refrigerator fridge bookshelf dresser stove bench"),
}
_IRREGULAR = {"shelves": "shelf", "bookshelves": "bookshelf", "clothes": "clothes"}


def _singular(word: str) -> str:
    return _IRREGULAR.get(word) or re.sub(r"(?:(?<=[cs]h)e|(?<=x)e|(?<=ss)e|(?<![su]))s$", "", word)


def _words(label: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", label).lower())


@lru_cache(maxsize=8192)
def endings(label: str) -> frozenset[str]:
    """The label's last word and last two words, singular. "Stack of chairs" is both a stack and a chair."""
    parts = (list(map(_singular, part.split())) for part in " ".join(_words(label)).split(" of "))
    return frozenset(" ".join(words[-length:]) for words in parts for length in (1, 2))


@lru_cache(maxsize=8192)
def _kinds(label: str) -> frozenset[str | int]:
    own = endings(label)
    return frozenset([*own, *(number for number, family in enumerate(_FAMILIES) if own & family)])


def _colours(label: str) -> set[str]:
    return COLOURS.keys() & _words(label)


@lru_cache(maxsize=65536)
def confusable(one: str, other: str) -> bool:
    """Whether a person who looks for a thing of one label might settle on a thing of the other."""
    if _kinds(one).isdisjoint(_kinds(other)):
        return False
    first, second = _colours(one), _colours(other)
    return not (first and second and first.isdisjoint(second))  # a red block is not a blue block


def is_unknown(label: str) -> bool:
    """Whether the label leaves open what the thing is."""
    return not _words(label) or not endings(label).isdisjoint(_UNKNOWN)


def is_clear(label: str) -> bool:
    """Whether the label is a few plain words for one thing of a definite kind."""
    words = _words(label)
    if not re.fullmatch(r"[^\W\d_]+(?:[ _-][^\W\d_]+){0,3}", label) or {"of", "or", "and"} & set(words):
        return False
    single = _singular(words[-1]) == words[-1] and words[-1] != "clothes"
    return single and " ".join(words) not in _VAGUE_ALONE and endings(label).isdisjoint(_VAGUE)


def least_length(label: str) -> float:
    """The longest side of the smallest whole thing of this kind, or 0 if that is not known."""
    return max((length for length, kinds in _LEAST_LENGTHS.items() if kinds & endings(label)), default=0)


def is_countable(label: str) -> bool:
    """Whether people agree on how many of these there are. All such labels add an s in the plural."""
    return is_clear(label) and not endings(label).isdisjoint(_COUNTABLE)


# The scene as a site for questions.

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
        pieces, by_id = list(self.ids), {box.id: box for box in boxes}
        self._objects = {piece: by_id[key] for piece, key in self.ids.items()}
        self._floors = [p for p in pieces if endings(p.label) & _FLOORS and "shower" not in p.label.lower()]
        self.level = (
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

    def is_underfoot(self, piece: Piece) -> bool:
        """Whether it is a floor, a rug or a ceiling, which are in nobody's way."""
        return piece in self._floors or bool(endings(piece.label) & _NO_OBSTACLES)

    def _is_in_the_way(self, piece: Piece) -> bool:
        if self.is_underfoot(piece):
            return False
        return _low(piece, 2) < self.level + _HEAD_HEIGHT and _high(piece, 2) > self.level + _FLAT

    def _is_noticeable(self, piece: Piece) -> bool:
        _, second, longest = sorted(self._objects[piece].lengths)
        sized = second >= _MIN_FACE[0] and longest >= _MIN_FACE[1] and max(piece.size[:2]) <= _MAX_LENGTH
        return sized and longest >= least_length(piece.label) and _low(piece, 2) < self.level + _HEAD_HEIGHT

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

    def nearest(self, piece: Piece, x: float, y: float) -> tuple[float, float]:
        thing = self._objects[piece]
        return nearest_on_floor(thing, x, y) if thing.own_box else super().nearest(piece, x, y)

    def is_free(self, x: float, y: float, clearance: float) -> bool:
        return self._is_clear(x, y, clearance) and self.is_inside(x, y)

    def can_walk(self, start: tuple[float, float], stop: tuple[float, float]) -> bool:
        (x, y), dx, dy = start, (stop[0] - start[0]) / _STRIDES, (stop[1] - start[1]) / _STRIDES
        return self.is_free(*stop, STEP_ROOM) and all(
            self._is_clear(x + stride * dx, y + stride * dy, STEP_ROOM) for stride in range(1, _STRIDES)
        )

    def _is_clear(self, x: float, y: float, clearance: float) -> bool:
        return all(gap(piece, x, y) >= clearance for piece in self._obstacles)

    def is_inside(self, x: float, y: float) -> bool:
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
