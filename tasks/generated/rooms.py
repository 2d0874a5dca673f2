"""rooms: generated rooms with exact answers. Each question is asked at four headings, with four answers."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from itertools import count, tee

from spatial_evals.errors import OptionError
from spatial_evals.records import Item
from spatial_evals.scene.rooms import Piece, Room, generate_room
from spatial_evals.scene.rooms.dice import Dice
from spatial_evals.scene.rooms.generator import MAX_DIGITS
from spatial_evals.scene.rooms.standpoint import STEP_ROOM, Site, Standpoint, gap, standpoints
from spatial_evals.tasks.generated.four_headings import FourHeadings, four_items
from spatial_evals.tasks.generated.questions import TYPES, Puzzle

# What can be asked in a generated room. Only pieces that stand on the floor count.

_WALL_DISTANCE = 0.7


class RoomSite(Site):
    """A generated room, which is a box around the origin."""

    def __init__(self, room: Room):
        self._furniture = [piece for piece in room.pieces if piece.stands_on_floor]
        self._limits = [length / 2 - _WALL_DISTANCE for length in room.size[:2]]
        x, y = (int(10 * limit) for limit in self._limits)
        self.bounds = (-x, x, -y, y)
        self.names = _names(self._furniture)
        self._by_label: dict[str, list[Piece]] = {}
        for piece in self._furniture:
            self._by_label.setdefault(piece.label, []).append(piece)
        self.repeated = {label: pieces for label, pieces in self._by_label.items() if len(pieces) >= 3}

    def is_free(self, x: float, y: float, clearance: float) -> bool:
        inside = abs(x) <= self._limits[0] and abs(y) <= self._limits[1]
        return inside and all(gap(piece, x, y) >= clearance for piece in self._furniture)

    def can_walk(self, start: tuple[float, float], stop: tuple[float, float]) -> bool:
        return self.is_free(*stop, STEP_ROOM)

    def plural(self, label: str) -> str | None:
        if any(other != label and other.endswith(label) for other in self._by_label):
            return None
        return "bookshelves" if label == "bookshelf" else f"{label}s"


def _names(furniture: Sequence[Piece]) -> dict[str, Piece]:
    """The pieces that a label, or else a colour and a label, picks out alone."""
    names = {}
    for piece in furniture:
        # "The chair" would also fit an armchair, and "the table" a coffee table.
        rivals = [other.colour for other in furniture if other.label.endswith(piece.label)]
        if rivals.count(piece.colour) == 1:
            names[piece.label if len(rivals) == 1 else f"{piece.colour} {piece.label}"] = piece
    return names


# The benchmark.

TRAINING_ROOMS = range(100_000, 200_000)  # a split uses a few hundred
_FIRST_ROOM = {"test": 0, "train": TRAINING_ROOMS.start}
_TRIES = 24  # places tried in each room
_PLACE_NAMES = {
    "homestudio": "a studio flat",
    "livingroom": "a living room",
    "diningroom": "a dining room",
    "meetingroom": "a meeting room",
    "office": "an office",
}


def check_seed(seed: int) -> None:
    if seed >= 10**MAX_DIGITS:
        raise OptionError(f"The seed becomes part of file names. Use at most {MAX_DIGITS} digits.")


def standing_in(room: Room) -> str:
    return f"I am standing in {_PLACE_NAMES.get(room.kind, f'a {room.kind}')}."


class Rooms(FourHeadings):
    """One question in each of the rooms that the seed generates."""

    def load(self) -> Sequence[Item]:
        check_seed(self.settings.seed)
        return _generate(self.settings.seed, _FIRST_ROOM[self.settings.split], self.groups_wanted)


@lru_cache(maxsize=4)
def _generate(seed: int, first_room: int, groups: int) -> tuple[Item, ...]:
    """One group a room, as many of each type. The types take turns, so that any limit gets a mix."""
    shares = {name: len(range(place, groups, len(TYPES))) for place, name in enumerate(TYPES)}
    found: dict[str, list[list[Item]]] = {name: [] for name in TYPES}
    indices = count(first_room)
    while wanted := [name for name in reversed(TYPES) if len(found[name]) < shares[name]]:
        index = next(indices)
        room, dice = generate_room(seed, index), Dice("questions", seed, index)
        views = standpoints(RoomSite(room), Dice("places", seed, index), _TRIES)
        # Few rooms suit the later types, so the type that lags most has first choice.
        for name in sorted(wanted, key=lambda name: len(found[name])):
            views, again = tee(views)  # places are found only as far as some type needs them
            asked = ((view, puzzle) for view in again if (puzzle := TYPES[name](view, dice)))
            if first := next(asked, None):
                found[name].append(_group(room, *first, name, dice))
                break
    names = list(TYPES)
    return tuple(item for at in range(groups) for item in found[names[at % len(names)]][at // len(names)])


def _group(room: Room, view: Standpoint, puzzle: Puzzle, type_name: str, dice: Dice) -> list[Item]:
    return four_items(
        view,
        puzzle,
        dice,
        group=room.id,
        scene_id=room.id,
        situation=standing_in(room),
        tags={"type": type_name, "room": room.kind},
        object_id=room.pieces.index,
    )
