"""ScanReQA: ScanQA's spatial relations asked both ways round, and objects' absolute positions."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Annotated, Any, Literal

from pydantic import Field

from spatial_evals.data.offline import NotFetchedError
from spatial_evals.errors import InputError, MissingDataError, examples, warn_once
from spatial_evals.files.rows import Row, read_rows
from spatial_evals.options import Shapes
from spatial_evals.records import Hints, Item, Question
from spatial_evals.scorers.metric import Scorer
from spatial_evals.scorers.qa.scanreqa import AbsoluteScorer, RelativeScorer, WithoutBases
from spatial_evals.signature import with_options
from spatial_evals.tasks.qa import scanreqa_choices as choices
from spatial_evals.tasks.qa.base import QAOptions, QuestionAnswering
from spatial_evals.tasks.qa.scanqa import read_item

_RELATIVE_ID = re.compile(r".+-\d+-\d+")


def _caption(value: Any) -> str | None:
    """An object's text, or its several texts joined. Anything else leaves it without a caption."""
    if isinstance(value, list):
        return " ".join(filter(None, map(_caption, value))) or None
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return str(value) if type(value) in (str, int, float) else None


def _item(row: Row) -> Item:
    item = read_item(row)
    targets = item.hints.target_ids
    listed = row.fields.get("object_captions")
    captions = list(map(_caption, listed if isinstance(listed, list) else [listed]))
    # Without one caption for each object, there is no telling which is whose.
    pairs = zip(targets, captions, strict=True) if len(captions) == len(targets) else ()
    by_object = {target: caption for target, caption in pairs if caption is not None}
    return replace(item, hints=Hints(targets, by_object), tags={})


def _grouped(relative: Sequence[Item], bases: Sequence[Item]) -> list[Item]:
    """Each group after its base. Like upstream, a group is the id less two characters, whatever they are."""
    base_by_id = {base.id: base for base in bases}
    groups = defaultdict(list)
    for item in relative:
        groups[item.id[:-2]].append(item)
    items = []
    for group, members in groups.items():
        # A base is shown the same captions as its group, so that recall compares like with like.
        base = base_by_id.get(group)
        heads = [replace(base, hints=replace(base.hints, captions=members[0].hints.captions))] if base else []
        items += [replace(item, group=group, truth=len(members), tags={}) for item in (*heads, *members)]
    return items


class Relative(QuestionAnswering):
    """The relative questions, together with the ScanQA questions that they were made from."""

    family = "scanqa"
    holds_coordinates = False

    @cached_property
    def _scanqa(self) -> dict[str, Item]:
        return {item.id: item for item in map(read_item, read_rows(self.files()[1]))}

    def load(self) -> list[Item]:
        return _grouped([_item(row) for row in read_rows(self.files()[0])], list(self._scanqa.values()))

    def ignores(self, item_id: str) -> bool:
        return item_id in self._scanqa

    def adopt(self, items: Sequence[Item]) -> list[Item]:
        relative = [item for item in items if _RELATIVE_ID.fullmatch(item.id)]
        if not relative:
            raise InputError(
                f"None of the ids ({examples(item.id for item in items)}) is a relative question's, such as "
                "val-scene0011-2-0. Give the relative predictions too, with their ids in source."
            )
        return _grouped(relative, items)

    def scorers(self) -> Sequence[Scorer]:
        return [RelativeScorer(), *map(WithoutBases, super().scorers())]


class AbsoluteOptions(QAOptions):
    choices: Annotated[Literal["official", "generated"], Shapes.PROMPT | Shapes.SCORE] = Field(
        default="official",
        description="The authors' four coordinates, or ones from the scene's boxes (not comparable).",
    )


class Absolute(QuestionAnswering):
    """The coordinates are looked for only when a model is asked: scoring needs just the right letter."""

    options_model = AbsoluteOptions
    options: AbsoluteOptions
    family = "scanqa"
    holds_coordinates = True
    instruction = "Reply with the letter alone: A, B, C or D."

    @cached_property
    def _rows(self) -> dict[str, Row]:
        return {row.id("question_id"): row for row in read_rows(self.files()[0])}

    def load(self) -> list[Item]:
        return [_item(row) for row in read_rows(self.files()[0])]

    @cached_property
    def _official(self) -> dict[str, tuple[str, ...]]:
        """The lines to add to each question; none where the question lists the coordinates itself."""
        found: dict[str, tuple[str, ...]] = {}
        for item in self.items:
            if choices.in_text(item.question.text):
                found[item.id] = ()
            elif lines := choices.in_fields(self._rows[item.id]):
                found[item.id] = lines
        if lacking := [item for item in self.items if item.id not in found]:
            found |= choices.in_authors_outputs(self.data, lacking)
        return found

    def _choices(self, question: Question) -> tuple[str, ...] | None:
        if self.options.choices == "official":
            return self._official.get(question.id)
        return choices.generate(
            self._rows[question.id], self.scenes.annotations.get(question.scene_id), self.settings.seed
        )

    def askable(self, items: Sequence[Item]) -> Sequence[Item]:
        generated = self.options.choices == "generated"
        # An absent scene is reported later, and only if one of its questions is really asked.
        lacking = {
            item.id: None
            for item in items
            if (not generated or self.scenes.annotations.has(item.scene_id))
            and self._choices(item.question) is None
        }
        if len(lacking) == len(items):
            raise self._no_choices(list(lacking))
        if lacking:
            warn_once(
                f"{len(lacking):,} of {len(items):,} questions of scanreqa_abs are left out, because they "
                f"have no A to D coordinates: {examples(lacking)}."
            )
        return [item for item in items if item.id not in lacking]

    def _no_choices(self, ids: Sequence[str]) -> MissingDataError:
        if self.options.choices == "generated":
            return MissingDataError(
                f"No options can be generated for {examples(ids)}: each needs a letter as its answer, and a "
                "scene with its referred_obj_id and three more objects well apart. Check the scenes."
            )
        outputs = self.data.root / "scanreqa" / choices.OUTPUTS
        kind: type[MissingDataError]
        kind, way = MissingDataError, f"Put other outputs of the authors under {outputs}."
        if not choices.present_outputs(self.data):
            kind, way = (
                NotFetchedError,
                f"`spatial-evals fetch scanreqa_abs` gets those outputs into {outputs}.",
            )
        return kind(
            f"The options' A to D coordinates for {examples(ids)} are neither in the questions of "
            f"{self.files()[0]}, nor in an options field, nor in the authors' cached outputs. Ways on:\n"
            f"  1. {way}\n"
            "  2. Use options generated from the scene's boxes: --choices generated (lm-eval: --metadata "
            "spatial_choices=generated; Inspect: -T choices=generated). Those scores are not comparable with "
            "published ones, and the signature says so."
        )

    def prepare(self, items: Sequence[Item]) -> None:
        if self.options.choices == "generated":
            self.scenes.annotations.require(item.scene_id for item in items)

    def as_asked(self, question: Question) -> Question:
        lines = self._choices(question)
        if lines is None:
            raise self._no_choices([question.id])
        text = choices.without_listed(question.text) if lines else question.text
        return replace(question, text=text, choices=lines)

    def scorers(self) -> Sequence[Scorer]:
        return [AbsoluteScorer(), *super().scorers()]

    def signature(self) -> dict[str, str]:
        if self.options.choices == "official":
            return super().signature()
        origin = {"objects": self.scenes.annotations.origin(), "seed": self.settings.seed}
        return super().signature() | {"choices": with_options("generated-not-comparable", origin)}
