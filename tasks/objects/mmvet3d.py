"""3D MM-Vet: open questions about single objects, graded by a judge model."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from spatial_evals.files.rows import Row, read_rows
from spatial_evals.records import Item, Presentation, Prompt, Question, Reply
from spatial_evals.scorers.metric import Scorer
from spatial_evals.tasks.objects.base import ObjectBenchmark, one_reply_each, reply_text, rows_with


class MMVet3D(ObjectBenchmark):
    folder = "3dmmvet"
    clouds_url = (
        "https://raw.githubusercontent.com/LLM-class-group/Revisiting-3D-LLM-Benchmarks/"
        "bd12fbe0dadfc554a9358e9ec93f498638bcd219/data/3dmmvet/points"
    )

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

    def read_predictions(self, path: Path) -> list[Reply] | None:
        """ShapeLLM's answer files, and its result files with their stored grades."""
        rows = rows_with(path, "question_id")
        if rows and "answer_model" in rows[0].fields:
            return one_reply_each(rows, _graded_reply)
        if rows and "text" in rows[0].fields:
            return one_reply_each(rows, lambda row: Reply(row.id("question_id"), reply_text(row, "text")))
        return None


def _graded_reply(row: Row) -> Reply:
    verdict = None
    if "score" in row.fields:
        score = row.number("score") if row.has("score") else None
        if score is not None and not 0 <= score <= 100:
            raise row.error(f"score must be from 0 to 100, but is {score:g}. Write null if the judge failed.")
        # In a result file model_id names the judge, not the model that answered.
        judge = row.text("model_id") if row.has("model_id") else "unnamed"
        verdict = {"judge": f"stored({judge})", "score": score}
    return Reply(row.id("question_id"), reply_text(row, "answer_model"), judgement=verdict)
