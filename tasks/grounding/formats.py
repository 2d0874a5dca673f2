"""The prediction files of the grounding benchmarks: their fields, their targets and their boxes."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from spatial_evals.errors import InputError, warn_once
from spatial_evals.extend import fields
from spatial_evals.extend.format import Answers, Format
from spatial_evals.files.rows import Row
from spatial_evals.joining.records import TRUE
from spatial_evals.options import EXTERNAL
from spatial_evals.records import Item
from spatial_evals.runs.formats.answers import NEARLY_ALL, OFTEN
from spatial_evals.runs.formats.checks import FEWEST_COMPARED
from spatial_evals.runs.formats.general import ToolFormat
from spatial_evals.scorers.answers.kinds.boxes import read_boxes
from spatial_evals.scorers.boxes.geometry import CENTER_SIZE, CORNERS, corners_of
from spatial_evals.tasks.grounding.box_layouts import numbers_of

BOXES = tuple(s + n for s in ("pred_", "predicted_", "") for n in ("bbox", "box", "bboxes", "boxes", "aabb"))
_TARGETS = ("gt_id", "target_id", "object_id", "obj_id")
_IDS = ("predicted_id", "pred_id", "pred_object_id", "predicted_object_id", "predicted_ids", "pred_ids")
_SAME_BOX = 0.01  # metres
_ENOUGH_COPIES = 100  # no model is exact so often
_ENOUGH_SWAPPED = 3
_SAMPLE = 200  # records


def _whole_number(row: Row, name: str) -> int | None:
    found = re.fullmatch(r"(\d{1,9})(?:\.0)?", str(row.fields.get(name)).strip())
    return int(found[1]) if found else None


class GroundingFiles(Format):
    """A record may name a description by its scene, its text and its target."""

    others: Sequence[str] = (*_TARGETS, *_IDS, *BOXES, "stimulus_id")

    def __init__(self, benchmark: Any, flags: Any):
        if self.answer is fields.ANSWERS:
            self.answer = (*fields.ANSWERS, *(_IDS if benchmark.answer_with == "ids" else BOXES))
        super().__init__(benchmark, flags)

    def fits(self, row: Row, item: Item) -> bool:
        named = {_whole_number(row, name) for name in _TARGETS if name in row.fields} - {None}
        named -= {0} if self.benchmark.many else set()  # tools write 0 where the targets are a list
        return not named or not item.hints.target_ids or not named.isdisjoint(item.hints.target_ids)

    def convert(self, answers: Answers) -> list[Any]:
        contents = super().convert(answers)
        self._refuse_truths(answers, contents)
        return contents

    def _refuse_truths(self, answers: Answers, contents: Sequence[Any]) -> None:
        """Some tools keep the target under a name such as bbox or answer, and training sets under output."""
        names = " ".join(name for row, _, _ in answers[:1] for name in self.answer if name in row.fields)
        if not names or "pred" in names:
            return
        first, step = answers[0][0], len(answers) // _SAMPLE + 1
        rows, items, _ = zip(*answers[::step], strict=True)

        def share_true(values: Iterable[Any]) -> float:
            return sum(map(self._is_true, values, items)) / len(items)

        def is_rival(name: str) -> bool:
            """Any box may be a model's, but a whole number only if it is right as often as one."""
            if TRUE.search(name) or not (parts := self._parts(first.fields[name])):
                return False
            share = share_true(row.fields.get(name) for row in rows)
            is_telling = share >= OFTEN and len(rows) >= FEWEST_COMPARED
            return share < NEARLY_ALL and (is_telling or not isinstance(parts[0], int))

        if share_true(contents[::step]) < NEARLY_ALL:
            return
        problem = f"{first.path}: the answers repeat the data set."
        is_vague = not re.search("resp|out", names)  # the name does not say that a model wrote it
        is_copied = is_vague and len(answers) >= _ENOUGH_COPIES and len(first.fields) > 2
        if not self.flags.get("prediction_field") and (is_copied or any(map(is_rival, first.fields))):
            raise InputError(f"{problem} Name the model's own field with --prediction-field.")
        if is_vague:
            warn_once(f"{problem} Check that they are a model's.")

    def _parts(self, content: Any) -> Sequence[Any] | None:
        """The ids or boxes that this gives."""
        try:
            answer = self.benchmark.answer_in(content)
        except ValueError:  # `predict` will say what is wrong
            return None
        return answer if answer is None or self.benchmark.many else [answer]

    def _is_true(self, content: Any, item: Item) -> bool:
        if (parts := self._parts(content)) is None or len(parts) != len(item.hints.target_ids):
            return False
        return all(
            part in item.hints.target_ids
            if isinstance(part, int)
            else np.allclose(part, item.truth.boxes[at], 0, _SAME_BOX)
            for at, part in enumerate(parts)
        )


class M3DRef(ToolFormat):
    """M3DRef-CLIP writes a file for each scene, whose name is all that tells the scene."""

    marks = "ann_id"
    answer = "aabb"
    rivals = re.compile("pred")


class BoxFiles(GroundingFiles):
    """Boxes may be in any of the usual layouts."""

    id_parts: Sequence[str] = ("scene_id", "ann_id")

    def convert(self, answers: Answers) -> list[Any]:
        contents = [content for _, _, content in answers]
        if self.benchmark.settings.context == EXTERNAL and self.benchmark.answer_with == "boxes":
            self._refuse_other_format(answers)
        if not self.benchmark.settings.box_format and (proved := _proved_format(answers)):
            contents = [corners_of(six, proved) if (six := numbers_of(c, 6)) else c for c in contents]
        self._refuse_truths(answers, contents)
        return contents

    def _refuse_other_format(self, answers: Answers) -> None:
        """Text with swapped corners is a slip, and wrong, unless the other format makes boxes of it all."""
        texts = [text for _, _, text in answers[:: len(answers) // _SAMPLE + 1] if isinstance(text, str)]
        told = self.benchmark.settings.box_format or CORNERS
        other = CORNERS if told == CENTER_SIZE else CENTER_SIZE
        now, then = (
            [np.greater(*box).any() for text in texts for box in read_boxes(text, True, True, form) or ()]
            for form in (told, other)
        )
        if then and sum(now) >= max(_ENOUGH_SWAPPED, len(now) / 10, 10 * sum(then)):
            raise InputError(
                f"{answers[0][0].path}: read as {told}, {np.mean(now):.0%} of the boxes have swapped "
                f"corners, which they do not have as {other}. Use --box-format {other}."
            )


def _proved_format(answers: Answers) -> str | None:
    """The one format in which six numbers are the true box of the object that their record predicts."""
    proofs: dict[str, Row] = {}
    for row, item, content in answers:
        ids = [_whole_number(row, name) for name in _IDS if row.has(name)]
        if ids and (six := numbers_of(content, 6)):
            for box in filter(None, map(item.truth.candidates.get, ids)):
                for form in (CORNERS, CENTER_SIZE):
                    if np.allclose(corners_of(six, form), box, 0, _SAME_BOX):
                        proofs.setdefault(form, row)
    if len(proofs) != 1:
        return None
    ((form, row),) = proofs.items()
    warn_once(
        f"{row.path}: six numbers are read as {form}, as those of {row.place} are then the box of the "
        "object that it predicts."
    )
    return form
