"""What ``rooms`` and ``probes`` share: a puzzle as four items, and how those are asked and scored."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence

from spatial_evals.extend.benchmark import ANSWERS
from spatial_evals.records import Hints, Item, Pose, Prediction, Question
from spatial_evals.scene.rooms import Piece
from spatial_evals.scene.rooms.dice import Dice
from spatial_evals.scene.rooms.standpoint import Standpoint
from spatial_evals.scorers.metric import ItemScorer, Metric, Reason, Scorer, Statistics
from spatial_evals.scorers.qa import reasons
from spatial_evals.scorers.qa.matching import Matcher, member
from spatial_evals.scorers.qa.normalising import NUMBER_WORDS
from spatial_evals.scorers.qa.reasons import sentence_statistic, sentence_warnings
from spatial_evals.scorers.qa.rotation import HEADINGS, RotationScorer
from spatial_evals.tasks.generated.questions import Puzzle
from spatial_evals.tasks.qa.base import FewShotOptions, QuestionAnswering

_MEANING = "The share of answers that equal the reference, apart from case, punctuation and articles."
_SAME_WORD = {"grey": "gray", "behind": "back"} | {word: str(n) for n, word in enumerate(NUMBER_WORDS)}


def normalise(text: str) -> str:
    """Lower-case words without punctuation or articles, numbers as digits, and one spelling of each word."""
    words = re.findall(r"[^\W_]+", text.lower())
    return " ".join(_SAME_WORD.get(word, word) for word in words if word not in ("a", "an", "the"))


_is_right = Matcher(member, normalise, normalise).exact


class _Accuracy(ItemScorer):
    metrics = (Metric.mean("accuracy", meaning=_MEANING),)

    def measure(self, item: Item, prediction: Prediction) -> Statistics:
        is_right = _is_right(item, prediction)
        return {"accuracy": int(is_right)} | ({} if is_right else sentence_statistic(item, prediction))

    def explain(self, item: Item, prediction: Prediction, statistics: Statistics) -> Iterator[Reason]:
        if "sentence" in statistics:
            yield reasons.sentence("accuracy")

    def warnings(self, items: Sequence[Item], rows: Sequence[Statistics]) -> list[str]:
        return sentence_warnings(rows)


class FourHeadings(QuestionAnswering):
    """Generated questions, each asked from one place at four headings with four different answers."""

    options_model = FewShotOptions

    @property
    def groups_wanted(self) -> int:
        """How many questions the catalogue gives the split, counting the four headings as one."""
        return (self.entry.splits[self.settings.split].items or 0) // HEADINGS

    def instruction_for(self, question: Question) -> str:
        return question.details["answer_form"]

    def scorers(self) -> Sequence[Scorer]:
        return [_Accuracy(), RotationScorer(_is_right)]

    def signature(self) -> dict[str, str]:
        return super().signature() | {"seed": str(self.settings.seed)}


def four_items(
    view: Standpoint,
    puzzle: Puzzle,
    dice: Dice,
    *,
    group: str,
    scene_id: str,
    situation: str,
    tags: Mapping[str, str],
    object_id: Callable[[Piece], int],
) -> list[Item]:
    """The puzzle at each heading. Shuffled, so that neither an id nor a place in the group tells which."""
    details = {"answer_form": puzzle.answer_form, ANSWERS: tuple(puzzle.possible or sorted(puzzle.answers))}
    items = []
    for letter, turn in zip("abcd", dice.shuffled(range(HEADINGS)), strict=True):
        pose = Pose(view.x, view.y, float(view.heading_deg + 90 * turn))
        question = Question(f"{group}-{letter}", scene_id, puzzle.text, situation, pose, details=details)
        hints = Hints(tuple(map(object_id, puzzle.targets[turn])))
        items.append(Item(question, (puzzle.answers[turn],), None, hints, group, tags, skill=tags["type"]))
    return items
