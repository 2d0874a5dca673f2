"""What the grounding benchmarks share: the prompt, reading ids and boxes, and the ground-truth boxes."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from spatial_evals.errors import InputError, examples, warn_once
from spatial_evals.extend import extensions
from spatial_evals.extend.benchmark import Benchmark
from spatial_evals.extend.plan import Plan
from spatial_evals.files.rows import Row
from spatial_evals.options import EXTERNAL, Options, Shapes
from spatial_evals.records import Hints, Item, Presentation, Prompt, Question
from spatial_evals.scorers.answers.kinds.boxes import read_boxes
from spatial_evals.scorers.answers.kinds.ids import read_ids
from spatial_evals.scorers.answers.kinds.lists import whole_reply
from spatial_evals.scorers.boxes.geometry import BOX_FORMAT, Box, as_box
from spatial_evals.scorers.boxes.grounding import Reachable, Targets
from spatial_evals.scorers.metric import Scorer
from spatial_evals.tasks.grounding.box_layouts import read_box_archive
from spatial_evals.tasks.grounding.candidates import ShownBoxes, candidates_field
from spatial_evals.tasks.grounding.plans import grounding_plan

MAX_OBJECTS = 1000  # in one answer

_BOX = f"{BOX_FORMAT}, axis-aligned, in metres and in the scene's coordinates"
_NONE = "If no object fits, reply with an empty list."
_INSTRUCTIONS = {  # by the kind of answer, and whether it is a list
    ("ids", False): "Reply with the id of that object alone, as a number.",
    ("ids", True): f"Reply with a JSON list of the ids of those objects and nothing else. {_NONE}",
    ("boxes", False): f"Reply with that object's box alone, as JSON: {_BOX}.",
    ("boxes", True): f"Reply with a JSON list of their boxes and nothing else. Each box is {_BOX}. {_NONE}",
}


class Grounding(Benchmark):
    """Find the object that a description refers to. Answers are object ids unless a subclass allows boxes."""

    many: ClassVar[bool] = False  # a description may fit any number of objects

    @cached_property
    def answer_with(self) -> str:
        return "ids"

    @cached_property
    def _shows_scenes(self) -> bool:
        context = self.settings.context
        return context != EXTERNAL and extensions.component("contexts", context).uses_scenes

    @property
    def needs_true_ids(self) -> str | None:
        return "is scored by ScanNet's object ids"

    @property
    def _has_candidates(self) -> bool:
        told = self.settings.context == EXTERNAL and self.scenes.predicted
        return self.answer_with == "ids" or self._shows_scenes or told

    def prompt(self, question: Question, scene: Presentation) -> Prompt:
        opening = (
            "Find every object in an indoor scene that fits a description. There may be none, one or several."
            if self.many
            else "Find the one object in an indoor scene that a description refers to."
        )
        if not scene.text and not scene.images:
            opening += " The scene is not shown, so give the most likely answer."
        ending = f"Description: {question.text}\n{_INSTRUCTIONS[self.answer_with, self.many]}"
        return Prompt("\n\n".join(filter(None, [opening, scene.text, ending])), scene.images)

    def askable(self, items: Sequence[Item]) -> Sequence[Item]:
        if items and not any(item.question.text for item in items):
            raise InputError(
                f"{self.files()[0]} has no description column, so there is nothing to ask. "
                "Add it, or use `spatial-evals score`."
            )
        if not (self._shows_scenes or self.scores_candidates):
            return items
        kept = [item for item in items if self.scenes.has(item.scene_id)]
        if not kept:  # the context's own check then says how to get scenes
            return items
        lack = (
            f"{self.scenes.object_origin} objects are missing"
            if self.scenes.replaced
            else "no source has labelled objects"
        )
        if absent := sorted({item.scene_id for item in items} - {item.scene_id for item in kept}):
            warn_once(
                f"{self.entry.name}: this run leaves out {len(items) - len(kept):,} of {len(items):,} items, "
                f"as {lack} for their scenes ({examples(absent)}). Add those scenes "
                "to the object table, or score them offline with `spatial-evals score`."
            )
        return kept

    def plan(self, item: Item, answer: Any) -> Plan:
        return grounding_plan(item.truth, () if answer is None else answer if self.many else [answer])

    def moved_truth(self, item: Item, move: Callable[[Box], Box]) -> Any:
        if not isinstance(truth := item.truth, Targets):
            return truth  # an id, which its object keeps
        candidates = {object_id: move(box) for object_id, box in truth.candidates.items()}
        return replace(truth, boxes=tuple(map(move, truth.boxes)), candidates=candidates)

    def signature(self) -> dict[str, str]:
        fields = {} if self.settings.context == EXTERNAL else {"answer": self.answer_with}
        if self._has_candidates:
            fields["candidates"] = candidates_field(self.scenes)
        return fields

    def parse(self, content: Any, item: Item) -> Any:
        if isinstance(content, str):
            return self._parse_reply(content)
        value = content.tolist() if hasattr(content, "tolist") else content
        try:
            return self._answer(value)
        except ValueError as error:
            raise InputError(
                f"The prediction for {item.id} {error}: {str(value)[:120]}. "
                f"{self.entry.name} takes {self._takes}."
            ) from None

    @property
    def _takes(self) -> str:
        return "one object id"

    def _parse_reply(self, reply: str) -> Any:
        values = self._readings(reply) if self.settings.extract == "answer" else [whole_reply(reply)]
        answers = (self._checked(value) for value in values if value is not None)
        return next((answer for answer in answers if answer is not None), None)

    def _readings(self, reply: str) -> Iterator[Any]:
        """What the reply may give as its answer, the most trusted first."""
        yield read_ids(reply)

    def _checked(self, value: Any) -> Any:
        # Models wrap one answer in a list, and leave the list off a single one.
        rewrapped = (
            [value]
            if self.many
            else value[0]
            if isinstance(value, list | tuple) and len(value) == 1
            else None
        )
        for candidate in (value, rewrapped):
            try:
                return self._answer(candidate)
            except ValueError:
                continue
        return None

    def _answer(self, value: Any) -> Any:
        """Raises ValueError with what is wrong, worded to follow "the prediction"."""
        if not (type(value) is int or (type(value) is float and value.is_integer())):
            raise ValueError("is not an object id")
        return int(value)


class BoxOptions(Options):
    answer: Annotated[Literal["ids", "boxes"] | None, Shapes.PROMPT | Shapes.SCORE] = Field(
        default=None,
        description="Answer with the ids of the objects shown (the default in a host) or with boxes.",
    )


class BoxGrounding(Grounding):
    """Grounding that is scored by overlap. An object id stands for the box of the object shown."""

    options_model: ClassVar[type[Options]] = BoxOptions
    options: BoxOptions

    @cached_property
    def answer_with(self) -> str:
        return self.options.answer or ("boxes" if self.settings.context == EXTERNAL else "ids")

    @property
    def needs_true_ids(self) -> None:
        return None

    @property
    def scores_candidates(self) -> bool:
        return self.scenes.replaced and self._has_candidates

    @cached_property
    def items(self) -> tuple[Item, ...]:
        items = tuple(self.load())
        if not self.scores_candidates:
            return items
        shown = {key: ShownBoxes(self.scenes, key) for key in {item.scene_id for item in items}}
        return tuple(
            replace(item, truth=replace(item.truth, candidates=shown[item.scene_id])) for item in items
        )

    def _with_reach(self, scorer: Scorer) -> list[Scorer]:
        return [scorer, Reachable()] if self.scores_candidates else [scorer]

    def prepare(self, items: Sequence[Item]) -> None:
        self.prepare_scoring(items)

    def prepare_scoring(self, items: Sequence[Item]) -> None:
        if self.scores_candidates:
            scene_ids = {item.scene_id for item in items}
            self.scenes.require(scene_ids)
            self.scenes.require_true_frame(scene_ids)

    @property
    def _takes(self) -> str:
        boxes = f"a list of boxes, each {BOX_FORMAT}" if self.many else f"one box, {BOX_FORMAT}"
        return f"{boxes}, or object ids" + (
            "" if self.answer_with == "ids" else " with the option answer=ids"
        )

    def _readings(self, reply: str) -> Iterator[Any]:
        if self.answer_with == "boxes":
            yield read_boxes(reply, self.many)
        elif (ids := read_ids(reply, self.many, prose=False)) is not None:
            yield ids
        else:  # a box is taken too, but not one that prose only quotes
            yield read_boxes(reply, self.many, prose=False) or read_ids(reply, self.many)

    def _answer(self, value: Any) -> Any:
        read = _id_or_box if self.answer_with == "ids" else as_box
        if not self.many:
            return read(value)
        if not isinstance(value, (list, tuple)):
            raise ValueError("is not a list")
        if len(value) > MAX_OBJECTS:
            raise ValueError(f"has more than the limit of {MAX_OBJECTS:,} objects")
        try:
            answer = tuple(map(read, value))
        except ValueError as error:
            raise ValueError(f"has a box that {error}") from None
        if len(answer) == 6 and len(set(answer)) < 6 and all(type(part) is int for part in answer):
            raise ValueError("looks like a box that is not split into two corners")
        return answer


def _id_or_box(value: Any) -> Box | int:
    if isinstance(value, str) and value.strip().isdecimal() and len(value) < 10:
        return int(value)
    return int(value) if type(value) is int or isinstance(value, np.integer) else as_box(value)


class Boxes:
    """The boxes of the scenes that some rows name. Of two archives with a scene, the later wins."""

    def __init__(self, archives: Sequence[Path], rows: Sequence[Row]):
        self._archives = archives
        self._scenes: dict[str, Mapping[int, Box]] = {}
        scene_ids = {row.id("scene_id") for row in rows}
        for path in archives:
            self._scenes |= read_box_archive(path, scene_ids)

    def item(self, row: Row, item_id: str, object_ids: Sequence[int], subset: str) -> Item:
        scene_id = row.id("scene_id")
        candidates = self._scenes.get(scene_id, {})
        absent = [f"{scene_id}_{object_id}" for object_id in object_ids if object_id not in candidates]
        if absent or not candidates:
            raise row.error(
                f"there is no box for {examples(absent or [scene_id])} in "
                f"{' or '.join(map(str, self._archives))}. Check that these files are of the same split."
            )
        targets = Targets(tuple([candidates[object_id] for object_id in object_ids]), subset, candidates)
        text = row.text("description").strip() if row.has("description") else ""  # scoring needs none
        return Item(Question(item_id, scene_id, text), truth=targets, hints=Hints(tuple(object_ids)))
