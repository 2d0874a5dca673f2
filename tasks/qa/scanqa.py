"""ScanQA: open questions about whole ScanNet scenes."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

from spatial_evals.extend.format import PLAIN, Format, OwnItems
from spatial_evals.files.rows import Row, read_rows
from spatial_evals.records import Hints, Item, Prediction, Question
from spatial_evals.tasks.qa.base import QuestionAnswering, scanqa_type, with_types
from spatial_evals.tasks.qa.formats import QAFiles


def read_item(row: Row, has_answers: bool = True, ignore_case: bool = False) -> Item:
    question = Question(row.id("question_id"), row.id("scene_id"), row.text("question"))
    references = row.texts("answers") if has_answers else ()
    if has_answers and not references:
        raise row.error("answers is empty. Every question needs at least one.")
    hints = Hints(row.integers("object_ids") if row.has("object_ids") else ())
    return Item(question, references, hints=hints, tags={"type": scanqa_type(question.text, ignore_case)})


class ScanQA(QuestionAnswering):
    family = "scanqa"
    holds_coordinates = False  # its writers saw no axes, so their "north" turns with the room

    def load(self) -> list[Item]:
        (path,) = self.files()
        has_answers = self.entry.splits[self.settings.split].answers
        return [
            read_item(row, has_answers, self.settings.protocol == "revisiting") for row in read_rows(path)
        ]

    def submission(self, items: Sequence[Item], predictions: Sequence[Prediction]) -> list[dict[str, Any]]:
        """The evaluation server's format. No box is predicted, so each is eight corners at the origin."""
        return [
            {
                "scene_id": item.scene_id,
                "question_id": item.id,
                # The server's token F divides by zero on a blank, so a lost answer becomes a wrong word.
                "answer_top10": list(prediction.ranked[:10]) or [prediction.answer or "unanswered"],
                "bbox": [[0.0, 0.0, 0.0]] * 8,
            }
            for item, prediction in zip(items, predictions, strict=True)
        ]


class ScanQAFiles(QAFiles):
    def own_items(self, found: OwnItems) -> Sequence[Item]:
        ignore_case = self.benchmark.settings.protocol == "revisiting"
        return with_types(super().own_items(found), partial(scanqa_type, ignore_case=ignore_case))


def spatial_evals_formats() -> dict[str, type[Format]]:
    return {PLAIN: ScanQAFiles}
