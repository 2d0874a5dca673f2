"""SQA3D: questions asked from a stated position and heading in a ScanNet scene."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from spatial_evals.extend.format import PLAIN, Format, OwnItems
from spatial_evals.files.rows import Row, read_rows
from spatial_evals.records import Item, Pose, Question
from spatial_evals.scene.poses import scan_pose
from spatial_evals.tasks.qa.base import QuestionAnswering, sqa3d_type, with_types
from spatial_evals.tasks.qa.formats import QAFiles


def read_pose(row: Row) -> Pose | None:
    if not (row.has("position") and row.has("rotation")):
        return None
    return scan_pose(*_components(row, "position", "xyz", "xy"), *_components(row, "rotation", "xyzw", "zw"))


def _components(row: Row, name: str, axes: str, wanted: str) -> list[float]:
    # Real-3DQA's key names are unconfirmed, so x, _x and a plain list are all taken.
    value = row.value(name)
    if isinstance(value, list):
        vector = Row(dict(zip(axes, value, strict=False)), row.path, f"{row.place}, {name}")
    else:
        vector = row.nested(name)
    return [vector.number(f"_{axis}" if vector.has(f"_{axis}") else axis) for axis in wanted]


def situated_item(
    row: Row, item_id: str, references: tuple[str, ...], pose: Pose | None, group: str | None = None
) -> Item:
    question = Question(item_id, row.id("scene_id"), row.text("question"), row.text("situation"), pose)
    return Item(question, references, group=group, tags={"type": sqa3d_type(question.text)})


class Situated(QuestionAnswering):
    holds_coordinates = False  # its writers saw no axes, so their "north" turns with the room


class SQA3D(Situated):
    def load(self) -> list[Item]:
        return read_items(*self.files())


def read_items(questions_file: Path, annotations_file: Path) -> list[Item]:
    annotations: dict[str, Row] = {}
    for row in read_rows(annotations_file, under="annotations"):
        if annotations.setdefault(row.id("question_id"), row).fields != row.fields:
            raise row.error(f"question {row.id('question_id')} already has a different annotation.")
    items = []
    for row in read_rows(questions_file, under="questions"):
        item_id = row.id("question_id")
        if item_id not in annotations:
            raise row.error(
                f"question {item_id} is not in {annotations_file.name}. Use the files of one split."
            )
        annotation = annotations[item_id]
        items.append(situated_item(row, item_id, _answers(annotation), read_pose(annotation)))
    return items


def _answers(annotation: Row) -> tuple[str, ...]:
    answers = annotation.value("answers")
    if not isinstance(answers, list) or not answers:
        raise annotation.error("answers must be a list of at least one answer.")
    records = (answer if isinstance(answer, dict) else {"answer": answer} for answer in answers)
    return tuple(Row(record, annotation.path, annotation.place).text("answer") for record in records)


class SituatedFiles(QAFiles):
    @cached_property
    def _reworded(self) -> dict[str, Row]:
        is_own = isinstance(self.benchmark, SQA3D)
        rows = read_rows(self.benchmark.files()[0], under="questions") if is_own else []
        return {row.id("question_id"): row for row in rows if row.has("alternative_situation")}

    def wordings(self, item: Item) -> Sequence[tuple[str, str]]:
        others = row.texts("alternative_situation") if (row := self._reworded.get(item.id)) else ()
        return [*super().wordings(item), *((other, item.question.text) for other in others if other)]

    def own_items(self, found: OwnItems) -> Sequence[Item]:
        return with_types(super().own_items(found), sqa3d_type)


def spatial_evals_formats() -> dict[str, type[Format]]:
    return {PLAIN: SituatedFiles}
