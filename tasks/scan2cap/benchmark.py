"""Scan2Cap. An item is one object, and its references are all of ScanRefer's descriptions of it."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from spatial_evals.errors import InputError, MissingDataError, OptionError
from spatial_evals.extend.benchmark import Benchmark
from spatial_evals.extend.context import Context
from spatial_evals.extend.format import Format
from spatial_evals.extend.plan import Outline, Plan
from spatial_evals.options import EXTERNAL, Options, Shapes, UserPath
from spatial_evals.records import Item, Prediction, Presentation, Prompt, Question, Scene, SceneObject
from spatial_evals.scene.labels import is_structure
from spatial_evals.scene.proposals.options import corners
from spatial_evals.scorers.boxes.geometry import BOX_FORMAT, THRESHOLDS, Box, pairwise_ious
from spatial_evals.scorers.captions.dense import HIT, PROTOCOLS, DenseCaptionScorer, Location
from spatial_evals.scorers.metric import Scorer
from spatial_evals.tasks.grounding.box_layouts import AmbiguousError
from spatial_evals.tasks.grounding.candidates import candidates_field
from spatial_evals.tasks.scan2cap.annotations import Annotations, Described, read_annotations
from spatial_evals.tasks.scan2cap.formats import FORMATS, UNSTATED
from spatial_evals.tasks.scan2cap.located import caption_in, place_in

# Which of the objects shown a model is asked to describe, and the words that point it out.

_SLACK = 0.1  # metres by which two sources' boxes of one thin object may lie apart


def true_object(truth: Described, scene: Scene) -> SceneObject:
    """The scene's own record of the described object."""
    thing = next((thing for thing in scene.objects if thing.id == truth.object_id), None)
    if thing is None or not _touch(corners(thing), truth.box):
        problem = "has no such object" if thing is None else "has it somewhere else"
        raise MissingDataError(
            f"Scan2Cap describes object {truth.object_id} of {scene.id}, and the scene here {problem}. "
            "Use ScanNet's own objects, in its axis-aligned frame, or set objects=predicted."
        )
    return thing


def _touch(one: Box, other: Box) -> bool:
    return all(
        one[0][axis] <= other[1][axis] + _SLACK and other[0][axis] <= one[1][axis] + _SLACK
        for axis in range(3)
    )


def best_proposal(box: Box, scene: Scene) -> tuple[SceneObject | None, float]:
    """The object that overlaps the box most, with that IoU. It may be the best for other boxes too.

    Where none overlaps, it is the nearest: every object is asked about, and this one is a miss.
    """
    if not scene.objects:
        return None, 0.0
    ious = pairwise_ious([box], list(map(corners, scene.objects)))[0]
    best = int(ious.argmax())
    return (scene.objects[best] if ious[best] else nearest(box, scene.objects)), float(ious[best])


def nearest(box: Box, things: Sequence[SceneObject]) -> SceneObject:
    """The object whose centre is nearest to the box's, and no wall or floor if there is another."""
    center = [(low + high) / 2 for low, high in zip(*box, strict=True)]
    return min(things, key=lambda thing: (is_structure(thing.label), math.dist(thing.center, center)))


def pointing_at(thing: SceneObject) -> str:
    """The question. It gives no name or colour, which the references have."""
    center, size = (
        ", ".join(f"{round(n, 2) + 0.0:.2f}" for n in part) for part in (thing.center, thing.size)
    )
    return (
        f"Describe the object with the id {thing.id}. Its box has its center at ({center}) and the size "
        f"({size}) along x, y and z, in metres."
    )


# The benchmark.

_OPENING = "Describe one object of an indoor scene, so that a person in the room could find it."
_FORM = (
    "Reply with two short sentences and nothing else: what the object is and looks like, then where it is "
    "among the things around it. Mention no ids or coordinates."
)


class Scan2CapOptions(Options):
    threshold: Annotated[float | None, Shapes.SCORE] = Field(
        default=None, description="The IoU at which a prediction file without boxes decided its own hits."
    )
    locs: Annotated[UserPath | None, Shapes.SCORE] = Field(
        default=None, description="For Chat-Scene's predictions: a JSON file of each scene's proposals."
    )
    caption_engine: Annotated[Literal["builtin", "pycocoevalcap"], Shapes.SCORE] = Field(
        default="builtin", description="What computes the caption metrics. pycocoevalcap needs Java."
    )

    @field_validator("threshold")
    @classmethod
    def _reported(cls, value: float | None) -> float | None:
        if value not in (None, *THRESHOLDS):
            raise ValueError("choose 0.25 or 0.5")
        return value


class Scan2Cap(Benchmark):
    options_model = Scan2CapOptions
    options: Scan2CapOptions

    @cached_property
    def annotations(self) -> Annotations:
        descriptions, archive = self.files()
        return read_annotations(descriptions, archive, PROTOCOLS[self.settings.protocol].tokenised)

    def load(self) -> list[Item]:
        return list(self.annotations.items.values())

    @property
    def scores_candidates(self) -> bool:
        return self.scenes.replaced

    @property
    def _is_told(self) -> bool:
        """Whether the model is told which object to describe, and so gives no box of its own."""
        return self.settings.context != EXTERNAL or self.scenes.replaced

    def signature(self) -> dict[str, str]:
        return {"candidates": candidates_field(self.scenes)} if self._is_told else {}

    def moved_truth(self, item: Item, move: Callable[..., Box]) -> Any:
        truth = item.truth
        box, key = truth.box, truth.object_id
        if self.scenes.replaced and (thing := best_proposal(box, self.scenes.get(item.scene_id))[0]):
            box, key = corners(thing), thing.id
        if (shown := move(box, key)) != move(box):
            truth = replace(truth, overlap=float(pairwise_ious([shown], [truth.box])[0, 0]) if shown else 0.0)
        return replace(truth, box=move(truth.box))

    def in_context(self, question: Question, context: Context) -> Question:
        if getattr(context.options, "captions", None):
            raise OptionError(
                f"{self.entry.name} asks for descriptions of objects, so captions would put answers in its "
                "prompts. Leave out captions."
            )
        if self.scenes.replaced:  # they decide the hits, whatever the context
            self.scenes.require_true_frame([question.scene_id])
        if not context.uses_scenes and not context.sends_images:
            return question
        thing = self._subject(question, context)
        subject = SceneObject(thing.id, "", thing.center, thing.size)
        return replace(question, text=pointing_at(subject), subject=subject)

    def _subject(self, question: Question, context: Context) -> SceneObject:
        truth, scene = self.annotations.items[question.id].truth, self.scenes.get(question.scene_id)
        own = best_proposal(truth.box, scene)[0] if self.scenes.replaced else true_object(truth, scene)
        shown_id = context.scenes.show(question).scene_id
        shown, room = context.scenes.get(shown_id).objects, context.scenes.unaltered_id(shown_id)
        if own is None or not shown:
            raise MissingDataError(f"{room if own else scene.id} has no objects to describe. Add them.")
        same = (thing for thing in shown if thing.id == own.id and room == scene.id)
        # Another room does not hold the object, so the model is asked about what stands in its place.
        return next(same, None) or nearest(corners(own), shown)

    def prompt(self, question: Question, scene: Presentation) -> Prompt:
        opening = _OPENING
        if not scene.text and not scene.images:
            opening += " The scene is not shown, so give the most likely description."
        parts = [opening, scene.text, f"{question.text}\n{_FORM}"]
        return Prompt("\n\n".join(filter(None, parts)), scene.images)

    def instruction_for(self, question: Question) -> str:
        return _FORM

    @property
    def decided_at(self) -> float | None:
        """Video-3D-LLM's scorer, given a file's own references, reports them at its default threshold."""
        has_own_references = not self.entry.splits[self.settings.split].files
        is_upstreams = self.settings.protocol == "video3d" and has_own_references
        return self.options.threshold or (0.5 if is_upstreams else None)

    def scorers(self) -> list[Scorer]:
        protocol, engine = self.settings.protocol, self.options.caption_engine
        scorer = DenseCaptionScorer(protocol, self._locate, self.decided_at, engine)
        scorer.credit_blanks = self.settings.credit_blanks
        return [scorer]

    def _locate(self, item: Item, prediction: Prediction) -> Location:
        if not prediction.ok:
            return None
        place = self._place(prediction.reply)
        if HIT in place:
            return place[HIT]
        if "box" in place:
            return float(pairwise_ious([place["box"]], [item.truth.box])[0, 0]) if place["box"] else 0.0
        if item.truth and item.truth.overlap is not None:
            return item.truth.overlap
        # In the true room, so that a control misses the same objects as the true run.
        if self.scenes.replaced:
            self.scenes.require_true_frame([item.scene_id])
            true_box = self.annotations.items[item.id].truth.box
            return best_proposal(true_box, self.scenes.get(item.scene_id))[1]
        return 1.0 if self._is_told else None

    def _place(self, content: Any) -> dict[str, Any]:
        return place_in(content, self.settings.box_format) if isinstance(content, Mapping) else {}

    def parse(self, content: Any, item: Item) -> str | None:
        try:
            place, caption = self._place(content), caption_in(content)
        except AmbiguousError as error:
            raise error.in_reply(item.id, content) from None
        except ValueError as error:
            raise InputError(
                f"The prediction for {item.id} {error}. Give a caption, and beside it a box: {BOX_FORMAT}."
            ) from None
        if HIT in place and self.decided_at is None:
            raise OptionError(f"The prediction for {item.id} {UNSTATED}")
        answer = super().parse(caption, item)
        return answer or "" if place else answer  # a record with a box or a verdict may well have no words

    def plan(self, item: Item, answer: Any) -> Plan:
        return Plan([Outline.between("true", item.truth.box)])


def spatial_evals_formats() -> dict[str, type[Format]]:
    return FORMATS
