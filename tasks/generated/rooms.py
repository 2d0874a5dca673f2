"""rooms: generated rooms with exact answers. Each question is asked at four headings, with four answers."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from itertools import count, tee

from spatial_evals.errors import OptionError
from spatial_evals.records import Item
from spatial_evals.scene.rooms import Room, generate_room
from spatial_evals.scene.rooms.dice import Dice
from spatial_evals.scene.rooms.generator import MAX_DIGITS
from spatial_evals.scene.rooms.standpoint import Standpoint, standpoints
from spatial_evals.tasks.generated.four_headings import FourHeadings, four_items
from spatial_evals.tasks.generated.questions import TYPES, Puzzle
from spatial_evals.tasks.generated.room_site import RoomSite

_FIRST_ROOM = {"test": 0, "train": 100_000}  # a split uses a few hundred indices
_TRIES = 24  # places tried in each room
_PLACE_NAMES = {
    "homestudio": "a studio flat",
    "livingroom": "a living room",
    "diningroom": "a dining room",
    "meetingroom": "a meeting room",
    "office": "an office",
}


class Rooms(FourHeadings):
    """One question in each of the rooms that the seed generates."""

    def load(self) -> Sequence[Item]:
        if self.settings.seed >= 10**MAX_DIGITS:
            raise OptionError(f"rooms takes a seed of at most {MAX_DIGITS} digits. Choose a smaller one.")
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
        situation=f"I am standing in {_PLACE_NAMES.get(room.kind, f'a {room.kind}')}.",
        tags={"type": type_name, "room": room.kind},
        object_id=room.pieces.index,
    )
