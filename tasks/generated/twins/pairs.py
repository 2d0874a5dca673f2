"""A set of pairs. Skills and levels take turns, and a longer set begins with any shorter one."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import count
from typing import Any, NamedTuple

from spatial_evals.records import Scene
from spatial_evals.scene.rooms import Room
from spatial_evals.scene.rooms.dice import Dice
from spatial_evals.tasks.generated.twins import skills, staged_skills
from spatial_evals.tasks.generated.twins.furnished import WIDEST, Furnished
from spatial_evals.tasks.generated.twins.scanned import Scan, Scanned
from spatial_evals.tasks.generated.twins.setting import Change, Puzzle, Setting, UnfitError

_Asker = Callable[[Any], Puzzle]
_to_third = partial(skills.distance, to_third=True)

# Each skill's kinds of puzzle, which take turns. Those under tables are the same from above.
IN_ROOMS: dict[str, Sequence[_Asker]] = {
    "direction": (skills.direction, staged_skills.direction_under, skills.direction, skills.direction),
    "distance": (skills.distance, _to_third),
    "height": (skills.height,),
    "support": (
        staged_skills.support_on,
        partial(staged_skills.support_under, is_odd=True),
        staged_skills.support_on,
        partial(staged_skills.support_under, is_odd=False),
    ),
    "perspective": (skills.perspective,),
    "count": (
        skills.count,
        partial(staged_skills.count_at_table, is_under=False),
        partial(staged_skills.count_at_table, is_under=True),
        skills.count,
    ),
    "sight": (staged_skills.sight,),
    "facing": (staged_skills.facing,),
}
IN_SCANS: dict[str, Sequence[_Asker]] = {
    "direction": (skills.direction,),
    "distance": (skills.distance, _to_third),
    "height": (skills.height,),
    "perspective": (skills.perspective,),
    "count": (skills.count,),
}
_TRIES_IN_A_ROOM, _MOST_ROOMS = 3, 300  # for one pair
_MANNERS = ((True, True), (False, True), (False, False))  # a Scan's plain_names and natural, the best first
_MOST_TRIES = 60  # in vain and in a row, after which a scan is no longer tried for that kind of puzzle


class Pair(NamedTuple):
    skill: str
    level: int
    room: str
    situation: str
    puzzle: Puzzle
    changes: Sequence[Change]  # one for each of the puzzle's places
    is_same_from_above: bool
    labels: tuple[str, ...]  # of the things that the question cannot do without


class _Turn(NamedTuple):
    skill: str
    level: int
    ask: _Asker


def _pairs(
    key: object,
    askers: dict[str, Sequence[_Asker]],
    levels: Sequence[int],
    make: Callable[[_Turn, Dice], Pair | None],
) -> Iterator[Pair]:
    """What cannot be made leaves its turns to the rest."""
    spent: set[_Turn] = set()
    kinds = {_Turn(name, level, ask) for name, asks in askers.items() for level in levels for ask in asks}
    for lap in count():
        for at, name in Dice("order", key, lap).shuffled(enumerate(askers)):
            asks = askers[name]
            # Every kind comes at every level, and the kinds are mixed from the first laps on.
            level, first = levels[(at + lap) % len(levels)], lap + lap // len(levels) * (len(levels) % 2 == 0)
            for turn in (_Turn(name, level, asks[(first + n) % len(asks)]) for n in range(len(asks))):
                if turn not in spent and (pair := make(turn, Dice("pair", key, lap, name))):
                    yield pair
                    break
                spent.add(turn)
        if spent >= kinds:
            return


def _staged(turn: _Turn, setting: Setting, room_id: str) -> Pair | None:
    try:
        puzzle = turn.ask(setting)
        changes = setting.changes(puzzle)
    except UnfitError:
        return None
    is_same, labels = setting.is_same_from_above(puzzle), tuple(sorted(setting.needed_labels))
    return Pair(turn.skill, turn.level, room_id, setting.situation, puzzle, changes, is_same, labels)


def in_rooms(
    key: object, rooms: Iterator[Room], names: Sequence[str], levels: Sequence[int]
) -> Iterator[Pair]:
    """Each pair takes the next room that can hold it."""

    def make(turn: _Turn, dice: Dice) -> Pair | None:
        for _, room in zip(range(_MOST_ROOMS), rooms, strict=False):
            for _ in range(_TRIES_IN_A_ROOM if max(room.size) <= WIDEST else 0):
                if pair := _staged(turn, Furnished(room, dice, turn.level), room.id):
                    return pair
        return None

    return _pairs(key, {name: IN_ROOMS[name] for name in names}, levels, make)


def in_scans(
    key: object, scenes: Sequence[Scene], names: Sequence[str], levels: Sequence[int]
) -> Iterator[Pair]:
    """The scenes take turns. Things float only for a kind of puzzle that no scene can hold otherwise."""
    # Each scene's place in the list, with the tries that it has left.
    queues: dict[tuple[_Turn, object], deque[tuple[int, int]]] = {}
    scan_of = cache(lambda at, manner: Scan(scenes[at], *manner))
    tries = min(max(4, 200 // len(scenes)), _MOST_TRIES)

    def make(turn: _Turn, dice: Dice) -> Pair | None:
        for manner in _MANNERS:
            if (turn, manner) not in queues:
                queues[turn, manner] = deque((at, tries) for at in dice.shuffled(range(len(scenes))))
            while queue := queues[turn, manner]:
                at, left = queue.popleft()
                if pair := _staged(turn, Scanned(scan_of(at, manner), dice, turn.level), scenes[at].id):
                    queue.append((at, _MOST_TRIES))
                    return pair
                if left > 1:
                    queue.append((at, left - 1))
        return None

    return _pairs(key, {name: IN_SCANS[name] for name in names}, levels, make)
