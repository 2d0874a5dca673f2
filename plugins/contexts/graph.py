"""The scene graph as text."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Any, ClassVar

from pydantic import Field, field_validator

from spatial_evals.data.catalogue import Entry
from spatial_evals.errors import MissingDataError, examples, warn_once
from spatial_evals.extend.context import Context
from spatial_evals.extend.control import Control
from spatial_evals.options import NO_SWITCH, Options, Settings, UserPath, with_defaults
from spatial_evals.records import Hints, Presentation, Question
from spatial_evals.scene.graph.nodes import Captions, build_graph, captions_hash, read_captions
from spatial_evals.scene.graph.relations import KINDS
from spatial_evals.scene.graph.text import GRAPH_VERSION, Format, GraphText, Viewer
from spatial_evals.scene.store import Scenes

_MOST_KEPT = 1000  # scenes


class SceneGraphOptions(Options):
    viewer: Viewer = Field(
        default="pose",
        description="Give the viewer's position and heading, each object's direction as well, or neither.",
    )
    format: Format = Field(default="text", description="Compact text, or JSON.")
    relations: tuple[str, ...] = Field(
        default=KINDS, description=f"Which relations to state: all, none, or some of {', '.join(KINDS)}."
    )
    max_objects: Annotated[int | None, NO_SWITCH] = Field(
        default=None, ge=1, description="List only this many of the largest objects, and name the rest."
    )
    captions: UserPath | None = Field(default=None, description="A JSON file of descriptions of objects.")

    @field_validator("relations", mode="before")
    @classmethod
    def _kinds(cls, value: Any) -> tuple[str, ...]:
        parts = value if isinstance(value, list | tuple) else str(value).replace("+", ",").split(",")
        names = {re.sub("[ -]", "_", str(part).strip().lower()) for part in parts}
        if names <= {"none", "no", "false", "off", "0", ""}:
            return ()
        if names <= {"all", "yes", "true", "1"}:
            return KINDS
        if not names.issubset(KINDS):
            raise ValueError(f"choose all, none, or some of {', '.join(KINDS)}")
        return tuple(kind for kind in KINDS if kind in names)


class GraphOptions(SceneGraphOptions):
    item_captions: bool = Field(
        default=False,
        description="Add each item's own object captions. They point to the answer, so this is privileged.",
    )


class Graph(Context):
    options_model: ClassVar[type[Options]] = GraphOptions
    options: GraphOptions

    def __init__(self, entry: Entry, settings: Settings, options: Options, scenes: Scenes):
        defaults = {"relations": entry.settings.get("relations", KINDS)}
        super().__init__(entry, settings, with_defaults(options, defaults), scenes)
        self._texts: dict[str, GraphText] = {}

    @property
    def privileged(self) -> bool:
        return bool(getattr(self.options, "item_captions", False))

    @property
    def needs_true_ids(self) -> str | None:
        if self.privileged:
            return "finds item_captions by the objects' true ids"
        if self.options.captions and self.scenes.predicted:
            return "finds captions by the objects' true ids"
        return None

    @property
    def wording_version(self) -> int:
        # Version 3 differs from 2 only in the names of dim colours, which generated rooms do not have.
        return GRAPH_VERSION + (list(self.entry.scene_sources) != ["rooms"] or self.scenes.replaced)

    def present(self, question: Question, hints: Hints) -> Presentation:
        pose = None if self.options.viewer == "none" else self.scenes.pose(question)
        return Presentation(self.graph_text(question, hints).text(pose, self.options.viewer))

    def graph_text(self, question: Question, hints: Hints, order: Sequence[int] | None = None) -> GraphText:
        """The graph that this question gets, if asked with its objects in another order."""
        written = self._written(self.scenes.show(question).scene_id)
        graph = written.graph
        if self.privileged and hints.captions:
            graph = graph.with_captions({key: [text] for key, text in hints.captions.items()})
        if order is not None:
            graph = graph.in_order(order)
        return written if graph is written.graph else GraphText(graph, self.options.format)

    def refuses(self, control: Control) -> str | None:
        if self.privileged and not control.keeps_relations:
            return "an item's captions describe the true room. Leave out item_captions"
        if self.options.captions and control.alters and not control.keeps_relations:
            return "captions may say where things stood in the true room. Leave out captions"
        return None

    @cached_property
    def _captions(self) -> Captions:
        return read_captions(self.options.captions) if self.options.captions else {}

    def _written(self, scene_id: str) -> GraphText:
        if scene_id not in self._texts:
            self._refuse_empty([scene_id])
            scene, needed = self.scenes.get(scene_id), self.scenes.needed_labels(scene_id)
            graph = build_graph(scene, self.options.relations, self.options.max_objects, needed)
            graph = graph.with_captions(self._captions.get(self.scenes.unaltered_id(scene_id), {}))
            if len(self._texts) >= _MOST_KEPT:  # a training split may have a scene for each item
                self._texts.clear()
            self._texts[scene_id] = GraphText(graph, self.options.format)
        return self._texts[scene_id]

    def _refuse_empty(self, scene_ids: Sequence[str]) -> None:
        if empty := [self.scenes.unaltered_id(key) for key in scene_ids if not self.scenes.get(key).objects]:
            raise MissingDataError(
                f"A scene graph needs labelled boxes, and there are none for {examples(empty)}. "
                "Add the objects, or choose another context."
            )

    def check(self, questions: Sequence[Question]) -> None:
        shown = sorted({self.scenes.show(question).scene_id for question in questions})
        self.scenes.require(shown)
        self._refuse_empty(shown)
        rooms = sorted(map(self.scenes.unaltered_id, shown))
        if self.options.captions and self._captions.keys().isdisjoint(rooms):
            problem = f"{self.options.captions} has no captions for these scenes: {examples(rooms)}."
            if self._captions.keys().isdisjoint(map(self.scenes.unaltered_id, self.scenes.ids)):
                raise MissingDataError(f"{problem} Give this split's captions, or leave the option out.")
            warn_once(problem)
        if questions and self.options.viewer != "none":
            self.scenes.pose(questions[0])  # any warning about poses comes before the run

    def describe(self) -> dict[str, Any]:
        described = self.options.changed()
        described.pop("viewer", None)
        if not self.options.relations:
            described["relations"] = False
        if self.options.captions:
            described["captions"] = captions_hash(self._captions)
        return described | self._viewer_given()

    def _viewer_given(self) -> dict[str, Any]:
        scenes = self.scenes
        if not scenes.situated:
            return {}
        if (
            self.options.viewer == "none"
            or scenes.without_pose == len(scenes.questions)
            or not scenes.poses_trusted
        ):
            return {"viewer": "none"}
        return {"viewer": self.options.viewer} | (
            {"without_pose": scenes.without_pose} if scenes.without_pose else {}
        )
