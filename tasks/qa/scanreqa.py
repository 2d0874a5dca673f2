"""ScanReQA: ScanQA's spatial relations asked both ways round, and objects' absolute positions."""

from __future__ import annotations

import math
import random
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Annotated, Any, Literal

from pydantic import Field

from spatial_evals.errors import InputError, MissingDataError, examples
from spatial_evals.extend.context import Context
from spatial_evals.extend.format import PLAIN, Format, OwnItems
from spatial_evals.files.rows import Row, read_rows
from spatial_evals.options import Shapes
from spatial_evals.records import Hints, Item, Prediction, Question, Reply, Scene
from spatial_evals.scorers.metric import Scorer
from spatial_evals.scorers.qa.scanreqa import (
    AbsoluteScorer,
    GuardedRelativeScorer,
    RelativeScorer,
    WithoutBases,
)
from spatial_evals.signature import with_options
from spatial_evals.tasks.qa.base import QAOptions, QuestionAnswering
from spatial_evals.tasks.qa.formats import QAFiles
from spatial_evals.tasks.qa.scanqa import read_item

# The four options of an absolute question, which end it in lines such as `A. (1.20, 0.35, 0.80)`.

_LETTERS = ("A", "B", "C", "D")
_OPTIONS = re.compile(r"\s+".join(rf"({letter}\. \([^()]{{5,80}}\))" for letter in _LETTERS) + r"\s*\Z")
_MIN_GAP = 0.5  # metres between generated options, so that one is clearly the closest
_SHELL = {"wall", "floor", "ceiling"}


def _with_choices(item: Item) -> Item:
    question = item.question
    if not (found := _OPTIONS.search(question.text)):
        return item
    text = question.text[: found.start()].rstrip()
    return replace(item, question=replace(question, text=text, choices=found.groups()))


def _generated(row: Row, scene: Scene, seed: int) -> tuple[str, ...]:
    """The referred object's centre under the official letter, among three other objects' centres."""
    letter, referred = row.texts("answers")[0].strip().upper(), row.integers("referred_obj_id")[:1]
    centres = [thing.center for thing in scene.objects if thing.id in referred]
    if letter not in _LETTERS or not centres:
        return ()
    others = sorted(thing.center for thing in scene.objects if thing.label not in _SHELL)
    dice = random.Random(f"{seed}/{row.id('question_id')}")
    dice.shuffle(others)
    while len(centres) < len(_LETTERS):
        if not others:  # a small room, which gets an empty place a metre from one that is taken
            (x, y, z), angle = dice.choice(centres), dice.uniform(0, math.tau)
            others.append((x + math.cos(angle), y + math.sin(angle), z))
        centre = others.pop(0)
        if all(math.dist(centre, taken) >= _MIN_GAP for taken in centres):
            centres.append(centre)
    centres.insert(_LETTERS.index(letter), centres.pop(0))
    points = (", ".join(f"{round(value, 2) + 0.0:.2f}" for value in centre) for centre in centres)
    return tuple(f"{letter}. ({point})" for letter, point in zip(_LETTERS, points, strict=True))


# The benchmarks.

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
    def bases(self) -> dict[str, Item]:
        return {item.id: item for item in map(read_item, read_rows(self.files()[1]))}

    def load(self) -> list[Item]:
        return _grouped([_item(row) for row in read_rows(self.files()[0])], list(self.bases.values()))

    def scorers(self) -> Sequence[Scorer]:
        groups = [GuardedRelativeScorer(), RelativeScorer(self.settings.credit_blanks)]
        return [*groups, *map(WithoutBases, super().scorers())]


class AbsoluteOptions(QAOptions):
    choices: Annotated[Literal["official", "generated"], Shapes.PROMPT | Shapes.SCORE] = Field(
        default="official",
        description="The authors' four coordinates, or ones from the scene's boxes (not comparable).",
    )


class Absolute(QuestionAnswering):
    """A question without its options cannot be asked, but a letter can still be scored."""

    options_model = AbsoluteOptions
    options: AbsoluteOptions
    family = "scanqa"
    prompt_version = 2
    holds_coordinates = True
    instruction = "Reply with the letter alone: A, B, C or D."

    @cached_property
    def _rows(self) -> dict[str, Row]:
        return {row.id("question_id"): row for row in read_rows(self.files()[0])}

    def load(self) -> list[Item]:
        items = [_with_choices(replace(_item(row), skill="place")) for row in read_rows(self.files()[0])]
        if self.options.choices == "official":
            return items
        return [replace(item, question=replace(item.question, choices=())) for item in items]

    def _choices(self, question: Question) -> tuple[str, ...]:
        if self.options.choices == "official":
            return question.choices
        scene = self.scenes.with_true_objects.get(question.scene_id)
        return _generated(self._rows[question.id], scene, self.settings.seed)

    def in_context(self, question: Question, context: Context) -> Question:
        # An absent scene is reported with all the others.
        if self._can_tell(question):
            self.as_asked(question)
        return question

    def _can_tell(self, question: Question) -> bool:
        return self.options.choices == "official" or self.scenes.with_true_objects.has(question.scene_id)

    def as_asked(self, question: Question) -> Question:
        if choices := self._choices(question):
            return replace(question, choices=choices)
        ids = [item.id for item in self.items if self._can_tell(q := item.question) and not self._choices(q)]
        which = f"{len(ids):,} of {len(self.items):,} questions ({examples(ids)})"
        if self.options.choices == "generated":
            raise MissingDataError(
                f"No options can be generated for {which}: each needs a letter as its answer, and a "
                "scene with its referred_obj_id. Check the scenes, or choose the other questions with subset."
            )
        raise InputError(
            f"In {self.files()[0]}, {which} do not end in their coordinates A to D, as the released ones do. "
            "Move the file away and run `spatial-evals fetch scanreqa_abs`, or set choices=generated."
        )

    def prepare(self, items: Sequence[Item]) -> None:
        if self.options.choices == "generated":
            self.scenes.with_true_objects.require(item.scene_id for item in items)

    def predict(self, reply: Reply, item: Item) -> Prediction:
        prediction = super().predict(reply, item)
        is_unread = self.settings.extract == "none" and prediction.ok
        if is_unread and re.fullmatch(r"[^A-D]*\d\.\d[^A-D]*", prediction.answer[:200]):
            why = "coordinates, and upstream's scorer takes only letters. --extract answer reads them."
            return Prediction(item.id, "unparsed", reply.content, foreign=why)
        return prediction

    def parse(self, content: Any, item: Item) -> Any:
        # Generated options need the scene, so they are made only for a reply that may quote one.
        is_read = self.options.choices == "generated" and self.settings.extract == "answer"
        if is_read and re.search(r"\d\.\d", str(content)):
            item = replace(item, question=self.as_asked(item.question))
        return super().parse(content, item)

    def scorers(self) -> Sequence[Scorer]:
        return [AbsoluteScorer(), *super().scorers()]

    def signature(self) -> dict[str, str]:
        if self.options.choices == "official":
            return super().signature()
        origin = {"objects": self.scenes.with_true_objects.origin(), "seed": self.settings.seed}
        return super().signature() | {"choices": with_options("generated-not-comparable", origin)}


class ScanReQAFiles(QAFiles):
    def ignores(self, item_id: str) -> bool:
        return isinstance(self.benchmark, Relative) and item_id in self.benchmark.bases

    def wordings(self, item: Item) -> Sequence[tuple[str, str]]:
        return [*super().wordings(item), ("", " ".join([item.question.text, *item.question.choices]))]

    def own_items(self, found: OwnItems) -> Sequence[Item]:
        items = super().own_items(found)
        if isinstance(self.benchmark, Absolute):
            return list(map(_with_choices, items))
        if not (relative := [item for item in items if _RELATIVE_ID.fullmatch(item.id)]):
            raise InputError(
                f"None of the ids ({examples(item.id for item in items)}) is a relative question's, such as "
                "val-scene0011-2-0. Give the relative predictions too, with their ids in source."
            )
        return _grouped(relative, items)


def spatial_evals_formats() -> dict[str, type[Format]]:
    return {PLAIN: ScanReQAFiles}
