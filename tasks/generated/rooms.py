"""rooms: generated rooms with exact answers. Each question is asked at four headings, with four answers."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import count, tee

from spatial_evals.errors import OptionError
from spatial_evals.records import Hints, Item, Pose, Prediction, Question
from spatial_evals.scene.rooms import Room, generate_room
from spatial_evals.scene.rooms.dice import Dice
from spatial_evals.scene.rooms.generator import MAX_DIGITS
from spatial_evals.scene.rooms.standpoint import Standpoint, standpoints
from spatial_evals.scorers.metric import ItemScorer, Metric, Scorer, Statistics
from spatial_evals.scorers.qa.matching import Matcher, member
from spatial_evals.scorers.qa.normalising import NUMBER_WORDS
from spatial_evals.scorers.qa.rotation import HEADINGS, RotationScorer
from spatial_evals.tasks.generated.questions import TYPES, Puzzle
from spatial_evals.tasks.qa.base import FewShotOptions, QuestionAnswering

_FIRST_ROOM = {"test": 0, "train": 100_000}  # a split uses a few hundred indices
_TRIES = 24  # places tried in each room
_PLACE_NAMES = {
    "homestudio": "a studio flat",
    "livingroom": "a living room",
    "diningroom": "a dining room",
    "meetingroom": "a meeting room",
    "office": "an office",
}
_SAME_WORD = {"grey": "gray", "behind": "back"} | {word: str(n) for n, word in enumerate(NUMBER_WORDS)}


def normalise(text: str) -> str:
    """Lower-case words without punctuation or articles, numbers as digits, and one spelling of each word."""
    words = re.findall(r"[^\W_]+", text.lower())
    return " ".join(_SAME_WORD.get(word, word) for word in words if word not in ("a", "an", "the"))


_is_right = Matcher(member, normalise, normalise).exact


class _Accuracy(ItemScorer):
    metrics = (Metric.mean("accuracy"),)

    def measure(self, item: Item, prediction: Prediction) -> Statistics:
        return {"accuracy": int(_is_right(item, prediction))}


class Rooms(QuestionAnswering):
    options_model = FewShotOptions

    def load(self) -> Sequence[Item]:
        if self.settings.seed >= 10**MAX_DIGITS:
            raise OptionError(f"rooms takes a seed of at most {MAX_DIGITS} digits. Choose a smaller one.")
        groups = (self.entry.splits[self.settings.split].items or 0) // HEADINGS
        return _generate(self.settings.seed, _FIRST_ROOM[self.settings.split], groups)

    def instruction_for(self, question: Question) -> str:
        return question.details["answer_form"]

    def scorers(self) -> Sequence[Scorer]:
        return [_Accuracy(), RotationScorer(_is_right)]

    def signature(self) -> dict[str, str]:
        return super().signature() | {"seed": str(self.settings.seed)}


@lru_cache(maxsize=4)
def _generate(seed: int, first_room: int, groups: int) -> tuple[Item, ...]:
    """One group a room, as many of each type. The types take turns, so that any limit gets a mix."""
    shares = {name: len(range(place, groups, len(TYPES))) for place, name in enumerate(TYPES)}
    found: dict[str, list[list[Item]]] = {name: [] for name in TYPES}
    indices = count(first_room)
    while wanted := [name for name in reversed(TYPES) if len(found[name]) < shares[name]]:
        index = next(indices)
        room, dice = generate_room(seed, index), Dice("questions", seed, index)
        views = standpoints(room, Dice("places", seed, index), _TRIES)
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
    situation = f"I am standing in {_PLACE_NAMES.get(room.kind, f'a {room.kind}')}."
    details, tags = {"answer_form": puzzle.answer_form}, {"type": type_name, "room": room.kind}
    items = []
    # Shuffled, so that neither an id nor a place in the group tells the heading.
    for letter, turn in zip("abcd", dice.shuffled(range(HEADINGS)), strict=True):
        pose = Pose(view.x, view.y, float(view.heading_deg + 90 * turn))
        question = Question(f"{room.id}-{letter}", room.id, puzzle.text, situation, pose, details=details)
        hints = Hints(tuple(map(room.pieces.index, puzzle.targets[turn])))
        items.append(Item(question, (puzzle.answers[turn],), hints=hints, group=room.id, tags=tags))
    return items
