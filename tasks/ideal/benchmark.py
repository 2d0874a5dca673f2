"""IDEAL-Bench: one picture of a room in, its 3D layout out."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, field_validator

from spatial_evals.errors import InputError, OptionError, warn_once
from spatial_evals.extend.benchmark import Benchmark
from spatial_evals.extend.format import Format
from spatial_evals.extend.plan import Outline, Plan
from spatial_evals.files.reading import read_text
from spatial_evals.options import EXTERNAL, Names, Options, Shapes, UserPath, choose
from spatial_evals.records import Item, Pose, Presentation, Prompt, Question
from spatial_evals.scorers.layout.records import ROOM_TYPES, Layout, Placed, Truth
from spatial_evals.scorers.layout.reply import valid_layout
from spatial_evals.scorers.layout.scene import box_of, compare, is_outside
from spatial_evals.scorers.layout.scorer import LayoutScorer
from spatial_evals.signature import short_hash, with_options
from spatial_evals.tasks.ideal import prompt as ideal_prompt
from spatial_evals.tasks.ideal.data.annotations import ANNOTATION_FILES, PICTURE_FILE, Annotations, Viewpoint
from spatial_evals.tasks.ideal.data.published import PublishedScenes
from spatial_evals.tasks.ideal.data.saved_predictions import SavedFiles, document_in
from spatial_evals.tasks.ideal.data.scene_set import SceneSet, StoredScene

# A layout from above: the room, the camera, and the predicted boxes over the true ones.


def layout_plan(annotations: Annotations, layout: Layout | None) -> Plan:
    truth, viewpoint = annotations.truth, annotations.viewpoint
    predicted = layout.objects if layout else ()
    seen = set(truth.visible)
    outlines = [
        Outline("floor", 0, 0, *truth.room_size[:2]),
        *(_outline("true" if thing in seen else "unseen", thing) for thing in truth.objects),
        *(_outline("outside" if _passes_a_wall(thing, truth) else "predicted", thing) for thing in predicted),
    ]
    note = ""
    if predicted:
        note = (
            f"Predicted boxes that reach through a wall, the floor or the ceiling: "
            f"{compare(truth, predicted).outside:,} of {len(predicted):,}."
        )
    if viewpoint is None:
        note = f"{note} This scene's files do not place the camera.".strip()
        return Plan(outlines, note=note, draws_answer=True)
    camera, view = _pose(viewpoint), _view_deg(viewpoint)
    return Plan(outlines, camera=camera, view_deg=view, note=note, draws_answer=True)


def _outline(kind: Any, thing: Placed) -> Outline:
    width, depth = (max(side, 0) for side in thing.dimensions[:2])
    return Outline(kind, *thing.position[:2], width, depth, thing.category, thing.yaw)


def _passes_a_wall(thing: Placed, truth: Truth) -> bool:
    return is_outside((*box_of(thing)[:4], 0, 0), truth.room_size)


def _pose(viewpoint: Viewpoint) -> Pose:
    (cx, sx), (_, sy), (cz, sz) = ((math.cos(angle), math.sin(angle)) for angle in viewpoint.euler)
    # The camera looks down its own -z.
    heading = math.atan2(sx * cz - cx * sy * sz, -(cx * sy * cz + sx * sz))
    return Pose(*viewpoint.location[:2], math.degrees(heading))


def _view_deg(viewpoint: Viewpoint) -> float:
    across = viewpoint.sensor_mm * viewpoint.resolution[0] / max(viewpoint.resolution)
    return math.degrees(2 * math.atan(across / 2 / viewpoint.focal_mm))


# The benchmark.

_MAX_PROMPT_BYTES = 1 << 20


class IdealOptions(Options):
    room_types: Annotated[Names, Shapes.SELECTION] = Field(
        default=(), description="Only scenes of these room types."
    )
    prompt_file: Annotated[UserPath | None, Shapes.PROMPT] = Field(
        default=None, description="A text file with the system message."
    )
    user_prompt_file: Annotated[UserPath | None, Shapes.PROMPT] = Field(
        default=None, description="A text file with the user message."
    )
    repository: Annotated[str | None, Shapes.SCORE] = Field(
        default=None, pattern=r"^\w[\w.-]*/\w[\w.-]*$", description="The hub data set to take scenes from."
    )
    scenes_per_type: Annotated[int, Shapes.ALL] = Field(
        default=10, ge=1, le=1000, description="The size of the split rooms."
    )
    predictions_of: Annotated[str | None, Shapes.NOTHING] = Field(
        default=None, description="Which model to score, in a folder with several models' predictions."
    )
    diagnostics: Annotated[bool, Shapes.SCORE] = Field(
        default=False, description="Also report mean position, yaw and IoU errors."
    )

    @field_validator("room_types")
    @classmethod
    def _known_types(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        for name in names:
            choose("room type", name, ROOM_TYPES, "IDEAL-Bench")
        return names


class IdealBench(Benchmark):
    """An item's ``truth`` is a StoredScene. An answer is the layout in the world frame, as JSON."""

    options_model = IdealOptions
    options: IdealOptions
    fetches_on_demand = True

    @cached_property
    def _scene_set(self) -> SceneSet:
        if self.settings.split == "rooms":
            from spatial_evals.tasks.ideal.data.generated import GeneratedScenes

            return GeneratedScenes(self.settings.seed, self.options.scenes_per_type)
        return PublishedScenes(self.data, self.entry.settings["repository"], self.options.repository)

    @cached_property
    def _scene_by_id(self) -> dict[str, StoredScene]:
        return {scene.id: scene for scene in self._scene_set.scenes}

    def load(self) -> list[Item]:
        return [
            Item(
                Question(scene.id, scene.id, "", assets={"image": scene.picture}),
                truth=scene,
                tags={"room_type": scene.room_type},
            )
            for scene in self._scene_set.scenes
        ]

    def selected(self, items: Sequence[Item]) -> Sequence[Item]:
        wanted = self.options.room_types
        chosen = [item for item in items if not wanted or item.tags["room_type"] in wanted]
        if not chosen:
            found = ", ".join(dict.fromkeys(item.tags["room_type"] for item in items))
            raise OptionError(f"No scene is of the room types {', '.join(wanted)}. Choose from: {found}.")
        return chosen

    def prepare(self, items: Sequence[Item]) -> None:
        pictures = (PICTURE_FILE,) if self.settings.context == "image" else ()
        self._scene_set.provide([item.truth for item in items], (*ANNOTATION_FILES, *pictures))
        for item in items:  # a faulty file shows now, and not after the model's first calls
            self.prompt(item.question, Presentation())

    def prepare_scoring(self, items: Sequence[Item]) -> None:
        self._scene_set.provide([item.truth for item in items], ANNOTATION_FILES)

    @cached_property
    def _templates(self) -> tuple[str, str]:
        system, user = ideal_prompt.SYSTEM, ideal_prompt.USER
        if self.settings.cot or self.settings.instruction:
            system = system.replace(ideal_prompt.JSON_ALONE, "")
        if self.options.prompt_file:
            system = _read_template(self.options.prompt_file)
            if ideal_prompt.CATEGORIES not in system:
                system += f"\n\n{ideal_prompt.CLOSING_SECTION}"
        if path := self.options.user_prompt_file:
            user = _read_template(path)
            if ideal_prompt.CATEGORIES not in user:
                raise InputError(f"{path} must have {ideal_prompt.CATEGORIES} where the categories go.")
        return system, user

    def prompt(self, question: Question, scene: Presentation) -> Prompt:
        stored = self._scene_by_id[question.id]
        categories = stored.annotations.categories
        if scene.images:
            self._scene_set.check_picture(stored)
        system, user = (ideal_prompt.filled(template, categories) for template in self._templates)
        note = scene.text or ("" if scene.images else ideal_prompt.WITHOUT_PICTURE)
        return Prompt(f"{user}\n\n{note}".strip(), scene.images, system)

    def instruction_for(self, question: Question) -> str:
        return ideal_prompt.INSTRUCTION

    def parse(self, content: Any, item: Item) -> dict[str, Any] | None:
        layout = valid_layout(document_in(content, self.settings.extract), item.truth.annotations.truth)
        return layout.to_answer() if layout else None

    def plan(self, item: Item, answer: Any) -> Plan:
        return layout_plan(item.truth.annotations, Layout.from_answer(answer) if answer else None)

    def scorers(self) -> list[LayoutScorer]:
        return [LayoutScorer(lambda item: item.truth.annotations.truth, self.options.diagnostics)]

    def data_hash(self) -> str:
        return self._scene_set.data_hash()

    def signature(self) -> dict[str, str]:
        # The folder decides which scenes there are, so their number is worth seeing.
        fields = {"scenes": with_options(str(len(self.items)), self._scene_set.departures())}
        if self.settings.split == "rooms":
            fields["split"] = with_options("rooms", {"seed": self.settings.seed})
        if self.settings.context != EXTERNAL:
            fields["prompt"] = self._prompt_name()
        return fields

    def _prompt_name(self) -> str:
        paths = [path for path in (self.options.prompt_file, self.options.user_prompt_file) if path]
        if not paths:
            return f"reworded-v{self.prompt_version}"
        # A log can be scored where its prompt file is absent: it holds the hash itself.
        return f"file({short_hash(self._templates) if all(path.exists() for path in paths) else 'absent'})"


def _read_template(path: Path) -> str:
    text = "\n".join(read_text(path, _MAX_PROMPT_BYTES).splitlines()).strip()
    if not text:
        raise InputError(f"{path} is empty. It must hold the message's text.")
    if re.search(r"\{\{-? ?[a-z]|\{%", text):
        warn_once(f"{path} is sent as it is: IDEAL-Bench's prompt files are plain text, not Jinja templates.")
    return text


def spatial_evals_formats() -> dict[str, type[Format]]:
    return {"ideal-bench": SavedFiles}
