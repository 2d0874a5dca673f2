"""3D MM-Vet: open questions about single objects, graded by a judge model."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from spatial_evals.extend.format import Answers, Format
from spatial_evals.files.rows import Row, read_rows
from spatial_evals.records import Item, Presentation, Prompt, Question, Reply
from spatial_evals.scorers.metric import Scorer
from spatial_evals.tasks.objects.base import ObjectBenchmark


class MMVet3D(ObjectBenchmark):
    folder = "3dmmvet"
    cloud_source = "data/3dmmvet/points/{}.npy"

    def load(self) -> list[Item]:
        questions_file, answers_file = self.files()
        answers: dict[str, str] = {}
        for row in read_rows(answers_file):
            if answers.setdefault(row.id("question_id"), row.text("text")) != row.text("text"):
                raise row.error(f"question {row.id('question_id')} already has a different answer.")
        items = []
        for row in read_rows(questions_file):
            item_id, object_id = row.id("question_id"), self.object_id(row, "point")
            if item_id not in answers:
                raise row.error(f"question {item_id} is not in {answers_file.name}. Get both files again.")
            question = Question(item_id, object_id, row.text("text"), assets=self.assets(object_id))
            items.append(Item(question, (answers[item_id],), tags={"category": row.text("category")}))
        return items

    def prompt(self, question: Question, scene: Presentation) -> Prompt:
        if scene.images or scene.text:  # the study sends the picture and the bare question
            return Prompt("\n\n".join(filter(None, [scene.text, question.text])), scene.images)
        return Prompt(
            f"This question is about a 3D object that is not shown, so give the most likely answer.\n\n"
            f"{question.text}"
        )

    def instruction_for(self, question: Question) -> str:
        return ""

    def scorers(self) -> Sequence[Scorer]:
        return ()  # the catalogue adds the judge


class Graded(Format):
    """ShapeLLM's result files, with their stored grades."""

    marks = ("question_id", "answer_model")
    answer, others = "answer_model", "score"

    def read(self, rows: list[Row]) -> list[Row]:
        # Here model_id names the judge, not the model that answered.
        return [
            replace(row, fields={**row.fields, "model_id": None, "verdict": _verdict(row)}) for row in rows
        ]

    def convert(self, answers: Answers) -> list[Any]:
        replies: dict[str, Reply] = {}
        for (row, item, _), content in zip(answers, super().convert(answers), strict=True):
            reply = Reply(item.id, content, judgement=row.fields["verdict"])
            if replies.setdefault(item.id, reply) != reply:
                raise row.error(f"{item.id} already has a different prediction. Keep one for each id.")
        return [replies[item.id] for _, item, _ in answers]


def _verdict(row: Row) -> dict[str, Any] | None:
    if "score" not in row.fields:
        return None
    score = row.number("score") if row.has("score") else None
    if score is not None and not 0 <= score <= 100:
        raise row.error(f"score must be from 0 to 100, but is {score:g}. Write null if the judge failed.")
    return {"judge": f"stored({row.text('model_id') if row.has('model_id') else 'unnamed'})", "score": score}


def spatial_evals_formats() -> dict[str, type[Format]]:
    return {"shapellm": Graded}
