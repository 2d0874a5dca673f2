"""What the grounding benchmarks share: the prompt, reading ids and boxes, and the ground-truth boxes."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from spatial_evals.errors import InputError, examples, warn_once
from spatial_evals.extend import extensions
from spatial_evals.extend.benchmark import Benchmark
from spatial_evals.extend.context import Context
from spatial_evals.extend.plan import Outline, Plan
from spatial_evals.files.rows import Row
from spatial_evals.options import EXTERNAL, Options, Shapes
from spatial_evals.records import Hints, Item, Prediction, Presentation, Prompt, Question, Reply
from spatial_evals.scorers.answers.kinds.boxes import read_boxes
from spatial_evals.scorers.answers.kinds.ids import PROPOSAL_TOKEN, read_ids
from spatial_evals.scorers.answers.kinds.lists import whole_reply
from spatial_evals.scorers.answers.traces import without_reasoning
from spatial_evals.scorers.boxes.geometry import BOX_FORMAT, CENTER_SIZE, CORNERS, Box
from spatial_evals.scorers.boxes.grounding import Reachable, Targets
from spatial_evals.scorers.metric import Scorer
from spatial_evals.tasks.grounding.box_layouts import (
    SAY_WHICH,
    SIX_NUMBERS,
    AmbiguousError,
    NoVolumeError,
    box_in,
    numbers_of,
    read_box_archive,
)
from spatial_evals.tasks.grounding.candidates import ShownBoxes, candidates_field

MAX_OBJECTS = 1000  # in one answer

# A detector reaches 0.9 of the targets. Boxes in the raw frame, or of half their size, reach under 0.01.
_LEAST_REACH = 0.05
_ENOUGH_TARGETS = 50

_BOX = f"{BOX_FORMAT}, axis-aligned, in metres and in the scene's coordinates"
_NONE = "If no object fits, reply with an empty list."
_INSTRUCTIONS = {  # by the kind of answer, and whether it is a list
    ("ids", False): "Reply with the id of that object alone, as a number.",
    ("ids", True): f"Reply with a JSON list of the ids of those objects and nothing else. {_NONE}",
    ("boxes", False): f"Reply with that object's box alone, as JSON: {_BOX}.",
    ("boxes", True): f"Reply with a JSON list of their boxes and nothing else. Each box is {_BOX}. {_NONE}",
}
_OTHER_NUMBERING = "in Chat-Scene's numbering of its own proposals, which are not the objects here."
_READY_MADE = 50  # proposals of a scan, where Chat-Scene has 100


class ProposalTokenError(InputError):
    """An object is named by a number that means nothing without another tool's proposals."""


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
        return items

    def plan(self, item: Item, answer: Any) -> Plan:
        parts = () if answer is None else answer if self.many else [answer]
        if not isinstance(truth := item.truth, Targets):
            return Plan(chosen_ids=parts, draws_answer=True)
        boxes = (truth.candidates.get(part) if isinstance(part, int) else part for part in parts)
        true = [Outline.between("true", box) for box in truth.boxes]
        predicted = [Outline.between("predicted", box) for box in boxes if box]
        room = (Outline.between("object", box) for box in truth.candidates.values())
        return Plan(true + predicted, room=room, note="" if true else "No object fits.", draws_answer=True)

    def right_replies(self, item: Item) -> Sequence[str]:
        if not isinstance(truth := item.truth, Targets):
            return [str(truth.id)] if truth.is_shown else []
        parts = truth.boxes if self.answer_with == "boxes" else truth.right_ids()
        return [] if parts is None else [json.dumps(parts if self.many else parts[0])]

    def moved_truth(self, item: Item, move: Callable[..., Box]) -> Any:
        if not isinstance(truth := item.truth, Targets):
            return replace(truth, is_shown=move((), truth.id) is not None)  # an id, which its object keeps
        candidates = {key: shown for key, box in truth.candidates.items() if (shown := move(box, key))}
        return replace(truth, boxes=tuple(map(move, truth.boxes)), candidates=candidates)

    def signature(self) -> dict[str, str]:
        fields = {} if self.settings.context == EXTERNAL else {"answer": self.answer_with}
        if self._has_candidates:
            fields["candidates"] = candidates_field(self.scenes)
        return fields

    def predict(self, reply: Reply, item: Item) -> Prediction:
        try:
            return super().predict(reply, item)
        except ProposalTokenError as error:
            if self.settings.context == EXTERNAL:
                raise InputError(f"The prediction for {item.id} has {error}") from None
            return Prediction(item.id, "unparsed", reply.content, foreign=f"such as {error}")

    def parse(self, content: Any, item: Item) -> Any:
        try:
            return self.answer_in(content)
        except AmbiguousError as error:
            if not isinstance(content, str) or self.settings.context == EXTERNAL:
                raise error.in_reply(item.id, content) from None
            warn_once(f"Replies of six numbers are unparsed, as the prompt gave them no order. {SAY_WHICH}")
        except ProposalTokenError:
            raise
        except NoVolumeError:
            pass
        except ValueError as error:
            value = content.tolist() if hasattr(content, "tolist") else content
            raise InputError(
                f"The prediction for {item.id} {error}: {str(value)[:120]}. "
                f"{self._remedy(value)}{self.entry.name} takes {self._takes}."
            ) from None
        return None

    def answer_in(self, content: Any) -> Any:
        """Raises ValueError with what is wrong, worded to follow "the prediction"."""
        if isinstance(content, str):
            return self._read_text(content)
        value = content.tolist() if hasattr(content, "tolist") else content
        try:
            return self._answer(value, self._box_format)
        except ValueError:
            self._refuse_tokens(str(value))
            raise

    def _read_text(self, reply: str) -> Any:
        if self.settings.extract == "answer":
            # The reader has made each box two corners, if it knew how.
            answer = self._checked(self._reading(reply), None)
        else:
            is_bare = self.answer_with == "boxes" and SIX_NUMBERS.fullmatch(reply.strip())
            answer = self._checked(whole_reply(f"[{reply}]" if is_bare else reply), self._box_format)
        parts = answer if self.many and answer else [answer]
        if not answer or int in map(type, parts):  # boxes stand without the names
            self._refuse_tokens(reply)
        return answer

    def _refuse_tokens(self, text: str) -> None:
        if not PROPOSAL_TOKEN.search(text):
            return
        origin, settings = self.scenes.object_origin, self.settings
        is_asked_for = "<OBJ" in f"{settings.instruction} {settings.system}".upper()
        for token in PROPOSAL_TOKEN.finditer(without_reasoning(text)):
            is_beyond = origin == "predicted" and int(token[0].strip("<>")[3:]) >= _READY_MADE
            if (origin == "true" and not is_asked_for) or (is_beyond and settings.context == EXTERNAL):
                raise ProposalTokenError(f"{token[0]}, {_OTHER_NUMBERING} {self._for_proposals}")

    @property
    def _for_proposals(self) -> str:
        return f"{self.entry.name} cannot be scored on proposals. If these are true ids, write plain numbers."

    @property
    def _box_format(self) -> str | None:
        """What six numbers are, if anyone has said."""
        return None

    @property
    def _takes(self) -> str:
        return "one object id"

    def _remedy(self, value: Any) -> str:
        return ""

    def _reading(self, reply: str) -> Any:
        return read_ids(reply)

    def _checked(self, value: Any, box_format: str | None) -> Any:
        # Models wrap one answer in a list, and leave the list off a single one.
        is_wrapped = isinstance(value, list | tuple) and len(value) == 1
        for candidate in () if value is None else (value, [value] if self.many else is_wrapped and value[0]):
            try:
                return self._answer(candidate, box_format, from_text=True)
            except AmbiguousError:
                raise
            except ValueError:
                continue
        return None

    def _answer(self, value: Any, box_format: str | None, from_text: bool = False) -> Any:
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
    _is_in_reach = False

    @cached_property
    def holds_coordinates(self) -> Literal["answers"] | None:  # type: ignore[override]
        return "answers" if self.answer_with == "boxes" else None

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

    def in_context(self, question: Question, context: Context) -> Question:
        if self.scores_candidates or (self.answer_with == "boxes" and context.uses_scenes):
            self.scenes.require_true_frame([question.scene_id])
        return question

    @cached_property
    def _box_format(self) -> str | None:
        settings = self.settings
        is_own_prompt = settings.context != EXTERNAL and not settings.prompt_file
        asks_for_corners = BOX_FORMAT in (settings.instruction or _INSTRUCTIONS[self.answer_with, self.many])
        return settings.box_format or (CORNERS if is_own_prompt and asks_for_corners else None)

    def signature(self) -> dict[str, str]:
        # A file's format is part of the file, so that two tools' results can be compared.
        box_format = self.settings.context != EXTERNAL and self._box_format
        return super().signature() | ({"box_format": box_format} if box_format else {})

    def prepare_scoring(self, items: Sequence[Item]) -> None:
        if self.scores_candidates:
            scene_ids = {item.scene_id for item in items}
            self.scenes.require(scene_ids)
            self.scenes.require_true_frame(scene_ids)
            self._require_reach(items)

    def prepare(self, items: Sequence[Item]) -> None:
        self.prepare_scoring(items)  # so that it fails before any model call

    def _require_reach(self, items: Sequence[Item]) -> None:
        if self._is_in_reach or self.scenes.object_origin == "predicted":
            return
        cases = list({(item.scene_id, item.truth.boxes): item for item in items if item.truth.boxes}.values())
        if len(cases) < _ENOUGH_TARGETS:
            return
        reach = np.mean([max(row.values()) for row in Reachable().statistics(cases, ())])
        if reach < _LEAST_REACH:
            raise InputError(
                f"The boxes of object_table overlap only {reach:.1%} of the targets of {self.entry.name}. "
                "Give them in metres and in the aligned frame, with centres and full extents."
            )
        self._is_in_reach = True

    @property
    def _takes(self) -> str:
        boxes = f"a list of boxes, each {BOX_FORMAT}" if self.many else f"one box, {BOX_FORMAT}"
        ids = "" if self.answer_with == "ids" else " with the option answer=ids"
        return f"{boxes}, or object ids{ids}"

    def _remedy(self, value: Any) -> str:
        if (told := self.settings.box_format) and numbers_of(value, 6):
            return f"If it is not {told}, use --box-format {CENTER_SIZE if told == CORNERS else CORNERS}. "
        parts = value if self.many and isinstance(value, list) else [value]
        may_be_ids = self.answer_with != "ids" and all(map(_is_id, parts))
        return "If it is an id, use --answer ids. " if may_be_ids else ""

    @property
    def _for_proposals(self) -> str:
        return (
            "Name those proposals with the option object_table, as in scannet_mask3d_val_attributes.pt, and "
            "set answer=ids and extract=answer. If these are true ids, write plain numbers."
        )

    def _reading(self, reply: str) -> Any:
        if self.answer_with == "boxes":
            return read_boxes(reply, self.many, box_format=self._box_format)
        ids = read_ids(reply, self.many, prose=False)
        if ids is not None and (len(ids) != 6 or self._are_ids(ids)):
            return ids
        # A box is taken too, but not one that prose only quotes.
        return read_boxes(reply, self.many, False, self._box_format) or read_ids(reply, self.many)

    def _answer(self, value: Any, box_format: str | None, from_text: bool = False) -> Any:
        if not self.many:
            is_wrapped = isinstance(value, list | tuple) and len(value) == 1
            return self._part(value[0] if is_wrapped else value, box_format, from_text)
        if not isinstance(value, (list, tuple)):
            raise ValueError("is not a list")
        if len(value) > MAX_OBJECTS:
            raise ValueError(f"has more than the limit of {MAX_OBJECTS:,} objects")
        if len(value) == 6 and numbers_of(value, 6) and not self._are_ids(value):
            value = [value]
        try:
            return tuple([self._part(part, box_format, from_text) for part in value])
        except ValueError as error:
            raise type(error)(f"has a box that {error}") from None

    def _are_ids(self, six: Sequence[Any]) -> bool:
        return self.answer_with == "ids" and all(map(_is_id, six)) and len(set(six)) == 6

    def _part(self, value: Any, box_format: str | None, from_text: bool) -> Box | int:
        if self.answer_with == "ids" and _is_id(value):
            return int(value)
        return box_in(value, box_format, from_text)


def _is_id(value: Any) -> bool:
    if isinstance(value, str):
        return value.strip().isdecimal() and len(value) < 10
    return type(value) is int or isinstance(value, np.integer)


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
