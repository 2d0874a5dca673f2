"""Reading other tools' grounding files: their fields, their targets and their boxes."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from spatial_evals.errors import InputError
from spatial_evals.files.rows import Row
from spatial_evals.options import EXTERNAL
from spatial_evals.records import Item
from spatial_evals.runs.formats.advice import FixableInputError
from spatial_evals.scorers.boxes.geometry import BOX_FORMAT, CENTER_SIZE, CORNERS, corners_of
from spatial_evals.tasks.grounding.base import BoxGrounding, Grounding, ProposalTokenError
from spatial_evals.tasks.grounding.box_layouts import SIX_NUMBERS, AmbiguousError, NoVolumeError, numbers_of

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
_ENOUGH_ECHOES = 100  # no model is exact so often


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
        """Examines them, so that an error can advise flags. A result keeps them as they were given."""
        if not box_format and (proved := _proved_format(answers, notes)):
            answers = [
                (row, item, corners_of(six, proved) if (six := numbers_of(content, 6)) else content)
                for row, item, content in answers
            ]
        read = []
        is_unstated = not box_format and self.settings.context == EXTERNAL
        for row, item, content in answers:
            is_text = isinstance(content, str)
            is_doubtful = is_unstated and SIX_NUMBERS.search(content) if is_text else content is not None
            try:
                read.append(self._read(content) if is_doubtful else None)
            except AmbiguousError as error:
                raise error.in_file(row, f"the prediction for {item.id}") from None
            except (NoVolumeError, ProposalTokenError):
                read.append(None)
            except ValueError as error:
                given = content.tolist() if hasattr(content, "tolist") else content
                raise self._malformed(row, item, given, box_format, error) from None
        if not self.many:
            _doubt_if_true(answers, read, notes)
        return [content for _, _, content in answers]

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


def _proved_format(answers: Answers, notes: list[str]) -> str | None:
    """The one format in which six numbers are the true box of the object that their record predicts."""
    proofs: dict[str, Row] = {}
    for row, item, content in answers:
        ids = (
            [whole_number(row, name) for name in _ID_FIELDS if row.has(name)]
            if numbers_of(content, 6)
            else []
        )
        for box in filter(None, map(item.truth.candidates.get, ids)):
            for form in (CORNERS, CENTER_SIZE):
                if np.allclose(corners_of(numbers_of(content, 6) or [], form), box, 0, _SAME_BOX):
                    proofs.setdefault(form, row)
    if len(proofs) != 1:
        return None
    ((form, row),) = proofs.items()
    notes.append(
        f"{row.path}: six numbers are read as {form}, as those of {row.place} are then the box of the "
        "object that it predicts."
    )
    return form


def _doubt_if_true(answers: Answers, read: Sequence[Any], notes: list[str]) -> None:
    """Some tools keep the true box under a name such as bbox."""
    if not answers or any(re.search("pred|resp|out", str(name)) for name in answers[0][0].fields):
        return
    pairs = [(box, item.truth.boxes[0]) for (_, item, _), box in zip(answers, read, strict=True)]
    true = sum(np.allclose(box, own, 0, 1e-4) for box, own in pairs if isinstance(box, tuple))
    if true >= _ECHO_SHARE * len(answers):
        problem = f"{answers[0][0].path}: the boxes repeat the data set."
        if true >= _ENOUGH_ECHOES:
            raise InputError(f"{problem} Put the model's own in a field called prediction.")
        notes.append(f"{problem} Check that they are a model's.")


def _is_ids(value: Any, many: bool) -> bool:
    parts = value if isinstance(value, list) and len(value) != 6 else [value]
    return all(type(part) is int for part in parts) and (many or parts is not value)
