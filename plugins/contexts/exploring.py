"""The scene through the eyes of a viewer who moves: as the model chooses, or along a scripted tour."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Any, ClassVar

from pydantic import Field, model_validator

from spatial_evals.options import NO_SWITCH, Options
from spatial_evals.plugins.contexts.rendered import Ego, PictureOptions
from spatial_evals.records import Asset, Eye, Hints, Look, Pose, Presentation, Question
from spatial_evals.scene.render.style import MIN_SIZE
from spatial_evals.scene.render.views import EYE_HEIGHT, WALKING_FOV_DEG
from spatial_evals.scene.walking.camera import MOVES, START, WalkingCamera
from spatial_evals.scene.walking.eyes import Eyes
from spatial_evals.scene.walking.tour import tour

_DOWN = 20  # degrees, at the start: things on the floor show from 0.75 m on
_STANDING = Eye(0.0, 0.0, 0.0, -_DOWN, EYE_HEIGHT)


class WalkOptions(PictureOptions):
    steps: Annotated[int, NO_SWITCH] = Field(
        default=8, ge=1, le=64, description="How many moves follow the first view. Each gives a picture."
    )
    size: int = Field(default=512, ge=MIN_SIZE, le=2000, description="Width of each view in pixels.")

    @model_validator(mode="after")
    def _only_views(self) -> WalkOptions:
        if self.graph or self.pictures or self.preset != "fitted":
            raise ValueError(
                "explore and tour show only their own views. Leave out graph, pictures and preset"
            )
        return self


class _Walking(Ego):
    options_model: ClassVar[type[Options]] = WalkOptions
    options: WalkOptions

    def _eyes(self, question: Question, hold: bool = False) -> Eyes:
        return Eyes(self._pictures(question.scene_id), self._lift(question.scene_id), question.subject, hold)

    def _pose(self, question: Question) -> Pose | None:
        return None if self.options.viewer == "none" else self.scenes.pose(question)

    def _poses(self, questions: Sequence[Question]) -> list[Pose]:
        return [Pose(*self._start(question)[:3]) for question in questions]

    def _start(self, question: Question) -> Eye:
        # A place that is free in one twin's scene need not be in the other's.
        if pose := self.scenes.pose(question) if self.scenes.twin(question) else self._pose(question):
            return _STANDING._replace(x=pose.x, y=pose.y, heading=pose.heading_deg % 360)
        if question.scene_id not in self._free_places:
            self._free_places[question.scene_id] = self._eyes(question).space().free_place(_STANDING)
        return self._free_places[question.scene_id]

    @cached_property
    def _free_places(self) -> dict[str, Eye]:
        return {}

    def looks(self, question: Question) -> Sequence[Look]:
        return [Look(START, self._start(question))]

    def seen(self, question: Question, looks: Sequence[Look]) -> tuple[Asset, ...]:
        return self._eyes(question).pictures(looks)

    def _images(self, question: Question, sheets: Any = ()) -> tuple[Asset, ...]:
        return self.seen(question, self.looks(question))

    def _frame(self, question: Question, sheets: Sequence[tuple[str, ...]]) -> str:
        return f"{super()._frame(question, sheets)} That is at the start."

    def _text(self, question: Question, opening: str, *details: str) -> str:
        start = (
            'That is where the question is asked from: "my left", "behind me" and the like always mean this '
            "starting place and direction, whatever moves follow."
            if self._pose(question)
            else "That is a free place in the room, and has nothing to do with the question."
        )
        lens = (
            f"Each view is {WALKING_FOV_DEG} degrees wide and high. You start with your eyes {EYE_HEIGHT} m "
            f"above the floor, looking {_DOWN} degrees down."
        )
        legend = super(Ego, self)._legend(question, [])
        return "\n".join([" ".join([opening, start, lens, *legend]), *details])

    def prepare(self, questions: Sequence[tuple[Question, Hints]]) -> None:
        super().prepare(sorted(questions, key=lambda pair: pair[0].scene_id))  # a mesh is slow to read

    def describe(self) -> dict[str, Any]:
        unposed = self.scenes.situated and not (self.scenes.poses_trusted and self.options.viewer != "none")
        stated = {"steps": self.options.steps, "size": self.options.size}
        return super().describe() | stated | ({"viewer": "none"} if unposed else {})

    @property
    def _count(self) -> int:
        return 1 + self.options.steps


class Explore(_Walking):
    explores = True

    @property
    def steps(self) -> int:
        return self.options.steps

    def camera(self, question: Question) -> WalkingCamera:
        return WalkingCamera(self._eyes(question, hold=True), self._start(question), self.steps)

    def present(self, question: Question, hints: Hints) -> Presentation:
        steps = self.steps
        text = self._text(
            question,
            "The image shows what you see at the start.",
            f"You may look around before you answer, for up to {steps} step{'s' * (steps > 1)}. Each call of "
            "one of these tools is a step, and gives your new view:",
            *(f"- {move}({unit}): {meaning}" for move, (unit, meaning) in MOVES.items()),
            "A move stops short of walls and furniture. A faulty call costs a step too. When you know the "
            "answer, give it without calling a tool.",
        )
        return Presentation(text, self._images(question))


class Tour(_Walking):
    def looks(self, question: Question) -> Sequence[Look]:
        """Twins are toured alike, or the words would tell them apart."""
        both = list(filter(None, [question, self.scenes.twin(question)]))
        keys = [one.id if both[1:] else (one.scene_id, self._start(one)) for one in both]
        if keys[0] not in self._tours:
            starts = [(self._eyes(one).space, self._start(one)) for one in both]
            self._tours.update(zip(keys, tour(starts, self.options.steps), strict=True))
        return [*super().looks(question), *self._tours[keys[0]]]

    @cached_property
    def _tours(self) -> dict[object, Sequence[Look]]:
        return {}

    def present(self, question: Question, hints: Hints) -> Presentation:
        text = self._text(
            question,
            f"The {self._count} images show what you saw on a tour of the room, the first at the start.",
            *(f"Image {number}: {look.words}" for number, look in enumerate(self.looks(question), 1)),
        )
        return Presentation(text, self._images(question))
