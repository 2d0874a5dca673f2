"""Reading other tools' grounding files: their fields, their targets and their boxes."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from spatial_evals.files.rows import Row
from spatial_evals.records import Item
from spatial_evals.runs.formats.advice import FixableInputError
from spatial_evals.scorers.boxes.geometry import BOX_FORMAT, as_box
from spatial_evals.tasks.grounding.base import BoxGrounding, Grounding
from spatial_evals.tasks.grounding.box_layouts import (
    CENTER_SIZE,
    CORNERS,
    AmbiguousError,
    ambiguous,
    as_corners,
    in_text,
    is_six,
    numbers_of,
)

Answers = Sequence[tuple[Row, Item, Any]]

_TARGET_FIELDS = ("gt_id", "target_id", "object_id")
_ID_FIELDS = ("predicted_id", "pred_id", "pred_object_id", "predicted_object_id", "predicted_ids", "pred_ids")
_BOX_FIELDS = (
    *(
        f"{start}{name}"
        for start in ("pred_", "predicted_", "")
        for name in ("bbox", "box", "bboxes", "boxes")
    ),
    "aabb",
)
_ECHO_SHARE = 0.9
_SAME_BOX = 0.01  # metres


def whole_number(row: Row, name: str) -> int | None:
    found = re.fullmatch(r"(\d{1,9})(?:\.0)?", str(row.fields.get(name)).strip())
    return int(found[1]) if found else None


class IdFiles(Grounding):
    """Grounding whose files may name a description by its scene, its text and its target."""

    @property
    def prediction_fields(self) -> Sequence[str]:
        return _ID_FIELDS if self.answer_with == "ids" else _BOX_FIELDS

    def fits(self, row: Row, item: Item) -> bool:
        named = {whole_number(row, name) for name in _TARGET_FIELDS} - {None}
        return not named or not item.hints.target_ids or not named.isdisjoint(item.hints.target_ids)


class BoxFiles(IdFiles, BoxGrounding):
    """Grounding whose files may hold boxes in any of the usual layouts."""

    def record_id(self, row: Row) -> str | None:
        scene_id, ann_id = row.fields.get("scene_id"), row.fields.get("ann_id")
        return None if scene_id is None or ann_id in (None, "") else f"{scene_id}_{ann_id}".removesuffix(".0")

    def convert(self, answers: Answers, box_format: str | None, notes: list[str]) -> list[Any]:
        box_format = box_format or self._evident_format(answers, notes)
        if not box_format and self.settings.extract == "none":
            printed = [(row, item) for row, item, text in answers if isinstance(text, str) and is_six(text)]
            if 2 * len(printed) > len(answers) and self.answer_with == "boxes":
                raise ambiguous(*printed[0])
        contents, flat = [], []
        for row, item, content in answers:
            if content is None or isinstance(content, str):
                contents.append(in_text(content, box_format) if content and box_format else content)
                continue
            if not box_format and self._is_answer(content):
                contents.append(content)
                continue
            given = content.tolist() if hasattr(content, "tolist") else content
            try:
                value = self._restated(given, box_format)
            except AmbiguousError:
                raise ambiguous(row, item) from None
            try:
                self._answer(value)
            except ValueError as error:
                # Tools save a box of no size where they found nothing. As text, it is an unparsed reply.
                if "is flat" not in str(error) or str(value) == str(given):
                    raise self._malformed(row, item, given, box_format, error) from None
                flat.append(row)
                value = json.dumps(value, default=str)
            contents.append(value)
        if flat:
            notes.append(
                f"{flat[0].path}, {flat[0].place}: a box has no volume ({len(flat):,} such records)."
            )
        return contents if self.many else _doubted_if_true(answers, contents, notes)

    def _is_answer(self, value: Any) -> bool:
        try:
            self._answer(value)
        except ValueError:
            return False
        return True

    def _restated(self, value: Any, box_format: str | None) -> Any:
        if not self.many:
            is_wrapped = isinstance(value, list | tuple) and len(value) == 1
            return as_corners(value[0] if is_wrapped else value, box_format)
        if self.answer_with == "boxes" and box_format and numbers_of(value, 6):
            value = [value]
        return [as_corners(part, box_format) for part in value] if isinstance(value, list | tuple) else value

    def _malformed(
        self, row: Row, item: Item, value: Any, box_format: str | None, error: ValueError
    ) -> FixableInputError:
        read_as = f", read as {box_format}," if box_format else ""
        formats = [{"box_format": other} for other in (CORNERS, CENTER_SIZE) if other != box_format]
        takes = f"a list of boxes, each {BOX_FORMAT}" if self.many else f"one box, {BOX_FORMAT}"
        could_be_ids = self.answer_with != "ids" and _is_ids(value, self.many)
        or_ids = ", or object ids with the option answer=ids" if could_be_ids else ""
        is_bare = numbers_of(value, 6) is not None
        return FixableInputError(
            f"{row.path}, {row.place}: the prediction for {item.id}{read_as} {error}: {str(value)[:120]}.",
            [*(formats if box_format or is_bare else ()), *[{"answer": "ids"}] * could_be_ids],
            f"{self.entry.name} takes {takes}{or_ids}.",
            "It can be read with {}.",
        )

    def _evident_format(self, answers: Answers, notes: list[str]) -> str | None:
        """The one format in which six numbers are the true box of the object that their record predicts."""
        proofs: dict[str, Row] = {}
        for row, item, content in answers:
            if not row.fields.keys().isdisjoint(_ID_FIELDS) and (six := numbers_of(content, 6)):
                boxes = [
                    item.truth.candidates.get(whole_number(row, name)) for name in _ID_FIELDS if row.has(name)
                ]
                for box_format in (CORNERS, CENTER_SIZE):
                    if any(
                        np.allclose(as_corners(six, box_format), box, 0, _SAME_BOX) for box in boxes if box
                    ):
                        proofs.setdefault(box_format, row)
        if len(proofs) != 1:
            return None
        ((box_format, row),) = proofs.items()
        notes.append(
            f"{row.path}: six numbers are read as {box_format}, as those of {row.place} are then the box "
            "of the object that it predicts."
        )
        return box_format


def _doubted_if_true(answers: Answers, contents: list[Any], notes: list[str]) -> list[Any]:
    """Some tools keep the true box under a name such as bbox."""
    if answers and not any(re.search("pred|resp|out", str(name)) for name in answers[0][0].fields):
        pairs = [(box, item.truth.boxes[0]) for (_, item, _), box in zip(answers, contents, strict=True)]
        true = sum(
            np.allclose(as_box(box), own, 0, 1e-4) for box, own in pairs if isinstance(box, list | tuple)
        )
        if true >= _ECHO_SHARE * len(answers):
            notes.append(
                f"{answers[0][0].path}: the boxes repeat the data set. Check that they are a model's."
            )
    return contents


def _is_ids(value: Any, many: bool) -> bool:
    parts = value if isinstance(value, list) and len(value) != 6 else [value]
    return all(type(part) is int for part in parts) and (many or parts is not value)
