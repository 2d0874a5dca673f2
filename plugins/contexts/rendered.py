"""The scene as pictures: from above, from its sides, from the viewer's eyes, or facing the targets."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from spatial_evals.controls import ControlledScenes
from spatial_evals.data.catalogue import Entry
from spatial_evals.errors import InputError, MissingDataError, OptionError, examples, warn_once
from spatial_evals.extend.context import Context
from spatial_evals.extend.control import Control
from spatial_evals.options import Options, Settings, UserPath, take, with_defaults
from spatial_evals.plugins.contexts.graph import Graph, SceneGraphOptions
from spatial_evals.plugins.contexts.picture_files import PictureFolder, read_view_file
from spatial_evals.records import Asset, Hints, Pose, Presentation, Question
from spatial_evals.scene.handedness import names_coordinates
from spatial_evals.scene.render.axes import legend
from spatial_evals.scene.render.cache import RENDERER_VERSION, draw_all
from spatial_evals.scene.render.fitting import FIT_FIELD, fitted, surely_fits
from spatial_evals.scene.render.overlay import grid_shape
from spatial_evals.scene.render.pictures import CENTRAL_SHARE, ScenePictures, drawn_key, facing_view
from spatial_evals.scene.render.schematic import Schematic
from spatial_evals.scene.render.style import Style
from spatial_evals.scene.render.views import (
    BIRD,
    EGO_FOV_DEG,
    EYE_HEIGHT,
    SIDES,
    side_signs,
    side_towards,
    view_names,
)
from spatial_evals.scene.store import Scenes
from spatial_evals.signature import short_hash

_EGO = "ego"
_Views = Annotated[tuple[str, ...], BeforeValidator(view_names)]


class PictureOptions(Style, SceneGraphOptions):
    graph: bool = Field(default=False, description="Give the scene graph as text too, with its options.")
    pictures: UserPath | None = Field(
        default=None, description="A folder of ready-made pictures, such as SCENE_bird.png, to send instead."
    )

    @model_validator(mode="after")
    def _nothing_drawn_on_ready_made(self) -> PictureOptions:
        asked = [name for name in ("marks", "labels", "arrow", "axes") if getattr(self, name, False)]
        if self.pictures and (asked := [name for name in asked if name in self.model_fields_set]):
            raise ValueError(f"{asked[0]} cannot be drawn on ready-made pictures, whose cameras are unknown")
        return self


class OverviewOptions(PictureOptions):
    arrow: bool = Field(default=True, description="Draw the viewer as an arrow, where there is a pose.")


class MultiViewOptions(OverviewOptions):
    views: _Views = Field(default=SIDES, description="Which of 00, 01, 10, 11 and bird to show, in order.")
    view: _Views = Field(default=(), description="The same as views, for a single one.")
    separate: bool = Field(default=False, description="Send one image for each view, not one tiled image.")

    @model_validator(mode="after")
    def _one_choice(self) -> MultiViewOptions:
        if self.view and self.views not in (SIDES, self.view):
            raise ValueError("give view or views, not both")
        return self


class ChosenSideOptions(OverviewOptions):
    central: float = Field(
        default=CENTRAL_SHARE,
        ge=0,
        le=1,
        description="Targets within this middle share of the room's width and depth are seen from above.",
    )
    view_file: UserPath | None = Field(
        default=None, description="The study's file of one view for each question, in place of the rule."
    )


def no_frame(entry: Entry, remedy: str) -> OptionError:
    return OptionError(
        f"{entry.name} asks for coordinates, and these pictures show neither an origin nor axes, so a model "
        f"could only guess. {remedy}."
    )


class _Rendered(Context):
    options: PictureOptions
    sends_images = True

    def __init__(self, entry: Entry, settings: Settings, options: Any, scenes: Scenes):
        defaults = {} if options.pictures else entry.settings  # nothing is drawn on ready-made pictures
        super().__init__(entry, settings, with_defaults(options, defaults), scenes)
        self._scene_pictures: dict[tuple[str, bool], ScenePictures] = {}
        self._folder = PictureFolder(options.pictures, options.size) if options.pictures else None
        self._graph = None
        if self.options.graph:
            graph_options = take(SceneGraphOptions, self.options.model_dump(exclude_unset=True))
            self._graph = Graph(entry, settings, graph_options, scenes)

    def refuses(self, control: Control) -> str | None:
        if self._folder and control.alters:
            return "ready-made pictures show the room as it was. Leave out pictures to have it drawn"
        return self._graph.refuses(control) if self._graph else None

    @property
    def needs_true_ids(self) -> str | None:
        return super().needs_true_ids or (self._graph.needs_true_ids if self._graph else None)

    @property
    def wording_version(self) -> int:
        return self._graph.wording_version if self._graph else 1

    @abstractmethod
    def _sheets(self, question: Question, hints: Hints) -> list[tuple[str, ...]]:
        """For each image, the views that it holds."""

    def _owner(self, question: Question) -> str:
        """What a ready-made picture is named after."""
        return question.scene_id

    def _pictures(self, scene_id: str, axes: bool = False) -> ScenePictures:
        if (scene_id, axes) not in self._scene_pictures:
            source, scene = self.scenes.source(scene_id), self.scenes.get(scene_id)
            style = self.options.model_copy(update={"axes": axes})
            self._scene_pictures[scene_id, axes] = ScenePictures.of_source(source, scene, style)
        return self._scene_pictures[scene_id, axes]

    @property
    def _can_draw_axes(self) -> bool:
        return self._folder is None and self.options.axes is not False

    def _has_axes(self, question: Question) -> bool:
        needed = self.options.axes or self.scenes.holds_coordinates
        return self._can_draw_axes and (question.id in self._about_coordinates if needed is None else needed)

    @cached_property
    def _about_coordinates(self) -> set[str]:
        """Told from the questions as they were loaded, which are those that the signature knows."""
        return {question.id for question in self.scenes.questions if names_coordinates(question)}

    @property
    def _draws_arrow(self) -> bool:
        return (
            getattr(self.options, "arrow", False) and self._folder is None and self.options.viewer != "none"
        )

    def _arrow(self, question: Question) -> Pose | None:
        return self.scenes.pose(question) if self._draws_arrow else None

    def _image(self, question: Question, views: Sequence[str]) -> Asset:
        pictures = self._pictures(question.scene_id, self._has_axes(question))
        if question.subject:
            return pictures.outlined(views, question.subject)
        return pictures.overview(views, self._arrow(question))

    def _images(self, question: Question, sheets: Sequence[tuple[str, ...]]) -> tuple[Asset, ...]:
        if self._folder:
            return tuple(self._folder.picture(self._owner(question), views) for views in sheets)
        return tuple(self._image(question, views) for views in sheets)

    def present(self, question: Question, hints: Hints) -> Presentation:
        sheets = self._sheets(question, hints)
        text = " ".join([_what_is_shown(sheets), *self._legend(question, sheets)])
        if self._graph:
            text += "\n\n" + self._graph.present(question, Hints()).text
        return Presentation(text, self._images(question, sheets))

    def _legend(self, question: Question, sheets: Sequence[tuple[str, ...]]) -> list[str]:
        if self._folder:
            if question.subject:
                warn_once("Ready-made pictures do not point out the object that is asked about.")
            return []
        pictures, sentences = self._pictures(question.scene_id), []
        if pictures.kind == "boxes":
            known = not self.options.label_colors and all(item.rgb for item in pictures.scene.objects)
            colors = "in its average color" if known else "whose color need not be the object's"
            sentences.append(f"Each object is drawn as a box {colors}.")
        if self._has_axes(question):
            sentences.append(self._frame(question, sheets))
        elif pictures.kind == "boxes":
            sentences.append("Floor lines are 1 m apart.")
        tag = " and ".join(["id"] * self.options.marks + ["name"] * pictures.has_names)
        if tag:
            sentences.append(f"A white tag gives each object's {tag}.")
        if self.options.label_colors and pictures.kind == "boxes" and tag == "name":
            sentences.append('Objects of one name share a color, and may share a tag: "xN" stands for N.')
        if question.subject:
            sentences.append("Magenta lines outline the box of the object to describe, even if it is hidden.")
        elif self._arrow(question):
            sentences.append(
                "The red dot on the floor is where you are, and its arrow points the way you face."
            )
            if any(sheet != (BIRD,) for sheet in sheets):
                sentences.append("Where it lies behind or under furniture, it is drawn hollow.")
        return sentences

    def _frame(self, question: Question, sheets: Sequence[tuple[str, ...]]) -> str:
        """How to tell coordinates from the pictures."""
        return legend(from_side=any(sheet != (BIRD,) for sheet in sheets))

    def check(self, questions: Sequence[Question]) -> None:
        if self._graph:
            self._graph.check(questions)
        elif self.scenes.holds_coordinates and not self._can_draw_axes:
            raise no_frame(self.entry, "Leave out the options pictures and axes, or set graph=true")
        if self._folder:
            self._folder.check(
                [(self._owner(q), views) for q in questions for views in self._sheets(q, Hints())]
            )
            return
        super().check(questions)
        for scene_id in {question.scene_id for question in questions}:
            self._pictures(scene_id)
        if questions:
            self._arrow(questions[0])  # any warning about poses comes before the run

    def prepare(self, questions: Sequence[tuple[Question, Hints]]) -> None:
        by_scene: dict[str, list[Asset]] = {}
        for question, hints in questions:
            images = self._images(question, self._sheets(question, hints))
            by_scene.setdefault(question.scene_id, []).extend(fitted(images))
        draw_all(by_scene.values())

    def describe(self) -> dict[str, Any]:
        described = {
            name: value
            for name, value in self.options.changed().items()
            if name not in (*SceneGraphOptions.model_fields, "pictures", "arrow", "axes")
        }
        if any(map(self._has_axes, self.scenes.questions)):
            described["axes"] = True
        if self.options.pixels == Style(preset=self.options.preset).pixels and not self._folder:
            described.pop("size", None)
        if self._graph:
            described |= self._graph.describe()
        if hasattr(self.options, "arrow") and self.scenes.situated:
            posed = self.scenes.without_pose < len(self.scenes.questions)
            described["arrow"] = self._draws_arrow and posed and self.scenes.poses_trusted
            if described["arrow"] and self.scenes.without_pose:
                described["without_pose"] = self.scenes.without_pose
        return described

    @property
    def _count(self) -> int:
        """How many images a prompt has."""
        return 1

    def signature(self) -> dict[str, str]:
        if self._folder:
            drawn = f"pictures-{self._folder.fingerprint(list(map(self._owner, self.scenes.questions)))}"
            return (super().signature() if self._graph else {}) | {"drawn": drawn} | FIT_FIELD
        held = filter(self.scenes.has, self.scenes.ids)
        kinds = {drawn_key(self.scenes.source(key), key, self.options).partition(":")[0] for key in held}
        fields = {"drawn": "+".join(sorted(kinds)) or "unknown", "renderer": f"v{RENDERER_VERSION}"}
        fit = {} if surely_fits(self.options.pixels, self._count) else FIT_FIELD
        return super().signature() | fields | fit


class BirdsEye(_Rendered):
    options_model: ClassVar[type[Options]] = OverviewOptions
    options: OverviewOptions

    def _sheets(self, question: Question, hints: Hints) -> list[tuple[str, ...]]:
        return [(BIRD,)]


class MultiView(_Rendered):
    options_model: ClassVar[type[Options]] = MultiViewOptions
    options: MultiViewOptions

    @property
    def _views(self) -> tuple[str, ...]:
        return self.options.view or self.options.views

    def _sheets(self, question: Question, hints: Hints) -> list[tuple[str, ...]]:
        return [(view,) for view in self._views] if self.options.separate else [self._views]

    @property
    def _count(self) -> int:
        return len(self._views) if self.options.separate else 1

    def describe(self) -> dict[str, Any]:
        described = {
            name: value for name, value in super().describe().items() if name not in ("view", "views")
        }
        return described | ({} if self._views == SIDES else {"views": list(self._views)})


class Ego(_Rendered):
    options_model: ClassVar[type[Options]] = PictureOptions
    options: PictureOptions

    def _sheets(self, question: Question, hints: Hints) -> list[tuple[str, ...]]:
        return [(_EGO,)]

    def _owner(self, question: Question) -> str:
        return question.id

    def refuses(self, control: Control) -> str | None:
        if self._folder:
            return "each ready-made picture shows its question's true room. Leave out pictures"
        return super().refuses(control)

    def _image(self, question: Question, views: Sequence[str]) -> Asset:
        (pose,) = self._poses([question])
        return self._pictures(question.scene_id).ego(pose, self._lift(question.scene_id))

    def _lift(self, scene_id: str) -> float:
        """How far the true floor lies over the one that other objects' boxes suggest."""
        if not self.scenes.replaced or self._pictures(scene_id).kind != "boxes":
            return 0.0
        if scene_id not in self._lifts:
            scenes = self.scenes.true if isinstance(self.scenes, ControlledScenes) else self.scenes
            room = self.scenes.unaltered_id(scene_id)
            true, drawn = (Schematic(read(room).objects).floor for read in (scenes.as_loaded, scenes.get))
            self._lifts[scene_id] = float(true - drawn)
        return self._lifts[scene_id]

    @cached_property
    def _lifts(self) -> dict[str, float]:
        return {}

    def _poses(self, questions: Sequence[Question]) -> list[Pose]:
        poses = [self.scenes.pose(question) for question in questions]
        if lacking := [question.id for question, pose in zip(questions, poses, strict=True) if pose is None]:
            raise MissingDataError(
                f"The context ego needs the viewer's pose, and {self.entry.name} has none to trust for "
                f"{examples(lacking)}. Use the context bev or multiview."
            )
        return [pose for pose in poses if pose]

    def _legend(self, question: Question, sheets: Sequence[tuple[str, ...]]) -> list[str]:
        lens = [] if self._folder else [f"The field of view is {EGO_FOV_DEG} degrees wide."]
        return lens + super()._legend(question, sheets)

    def _frame(self, question: Question, sheets: Sequence[tuple[str, ...]]) -> str:
        (pose,) = self._poses([question])
        x, y, heading = round(pose.x, 2) + 0.0, round(pose.y, 2) + 0.0, round(pose.heading_deg) % 360
        return (
            f"Coordinates are (x, y, z) in metres, with z up. You stand at x={x:g}, y={y:g}, with your eyes "
            f"{EYE_HEIGHT} m above the floor, and face {heading} degrees anticlockwise from +x."
        )

    def check(self, questions: Sequence[Question]) -> None:
        super().check(questions)
        if not self._folder:
            self._poses(questions)


class ChosenSide(_Rendered):
    """The study's Human-Intuition-Selection: the camera opposite the question's target objects."""

    options_model: ClassVar[type[Options]] = ChosenSideOptions
    options: ChosenSideOptions

    @property
    def privileged(self) -> bool:
        return True

    @property
    def needs_true_ids(self) -> str | None:
        if self.options.view_file:  # it names the views, so no target is looked up
            return self._graph.needs_true_ids if self._graph else None
        return super().needs_true_ids

    def refuses(self, control: Control) -> str | None:
        if not control.alters:
            return "another room does not hold the question's targets. Use the context multiview"
        if self.options.view_file:
            return "view_file names sides of the true room. Leave it out"
        return super().refuses(control)

    @cached_property
    def _listed(self) -> dict[str, str]:
        return read_view_file(self.options.view_file) if self.options.view_file else {}

    def _sheets(self, question: Question, hints: Hints) -> list[tuple[str, ...]]:
        # The study's pictures and its file name the sides in the frame of the scan as it is stored.
        in_scan_frame = self.options.preset == "paper" or self._folder is not None
        if not self.options.view_file:
            scene = self.scenes.get(question.scene_id)
            return [(facing_view(scene, hints.target_ids, self.options.central, in_scan_frame),)]
        self._require_listed([question])
        view = self._listed[question.id]
        if view != BIRD and not in_scan_frame and (alignment := self.scenes.get(question.scene_id).alignment):
            view = side_towards(*np.reshape(alignment, (4, 4))[:2, :2] @ side_signs(view))
        return [(view,)]

    def _require_listed(self, questions: Sequence[Question]) -> None:
        if missing := [question.id for question in questions if question.id not in self._listed]:
            raise InputError(
                f"{self.options.view_file} has no view for {examples(missing)}. "
                "Use the file for this split, or drop view_file."
            )

    def check(self, questions: Sequence[Question]) -> None:
        if self.options.view_file:
            self._require_listed(questions)
        else:
            self.scenes.require(question.scene_id for question in questions)
            if self._folder:  # the targets are not known here, so any view may be needed
                self._folder.check([(q.scene_id, [view]) for q in questions for view in (BIRD, *SIDES)])
        super().check(questions)

    def prepare(self, questions: Sequence[tuple[Question, Hints]]) -> None:
        lost = [
            question.id
            for question, hints in ([] if self.options.view_file else questions)
            if not any(item.id in hints.target_ids for item in self.scenes.get(question.scene_id).objects)
        ]
        if lost:
            warn_once(
                f"These questions have no target in their scene and are shown from above: {examples(lost)}."
            )
        super().prepare(questions)

    def describe(self) -> dict[str, Any]:
        described = super().describe()
        if file := self.options.view_file:
            listed = sorted(self._listed.items()) if file.is_file() else []
            described["view_file"] = short_hash(map(":".join, listed)) if listed else "unknown"
        return described


def _what_is_shown(sheets: Sequence[Sequence[str]]) -> str:
    views = [view for sheet in sheets for view in sheet]
    if views == [_EGO]:
        return "The image shows what you see from where you are, looking straight ahead."
    if len(views) == 1:
        return f"The image shows the room from {'directly above' if views == [BIRD] else 'above one corner'}."
    corners = len(views) - views.count(BIRD)
    places = f"from above {corners} of its corners" if corners < 4 else "from above each of its four corners"
    if BIRD in views:
        places += f", and from directly above (view {views.index(BIRD) + 1})"
    if len(sheets) > 1:
        return f"The {len(views)} images show the same room {places}."
    columns, rows = grid_shape(len(views))
    return f"The image holds {len(views)} views of the same room in a {columns} x {rows} grid: {places}."
