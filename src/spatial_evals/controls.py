"""What a control does to an evaluation: which pairs it refuses, and what becomes of the items."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import fields, replace
from functools import cache, cached_property, partial
from typing import Any

from spatial_evals.errors import ControlError, MissingDataError, SpatialEvalsError
from spatial_evals.extend.benchmark import Benchmark
from spatial_evals.extend.context import Context
from spatial_evals.extend.control import Control
from spatial_evals.records import Geometry, Item, Pose, Question, Scene
from spatial_evals.scene.handedness import names_axes
from spatial_evals.scene.scannet.ids import room_of
from spatial_evals.scene.source import SceneSource
from spatial_evals.scene.statements import Agreement
from spatial_evals.scene.store import Scenes
from spatial_evals.scorers.boxes.geometry import Box
from spatial_evals.signature import short_hash


def names_scene(text: str, scene_id: str) -> bool:
    """Whether the text holds the scene's id, or its room's as ScanQA's ids do, as a word of its own."""
    room = room_of(scene_id)
    return room in text and bool(re.search(rf"(?<![^\W_]){re.escape(room)}(?![^\W_])", text))


def renamed(question: Question, scene_id: str, pose: Pose | None) -> Question:
    """In another scene, without the files and the details that lead back to the true one."""
    details = {n: v for n, v in question.details.items() if not names_scene(f"{n} {v}", question.scene_id)}
    return replace(question, scene_id=scene_id, pose=pose, assets={}, details=details)


class _ShownQuestion(Question):
    """Already in the shown scene's terms, so it must not be changed a second time."""

    __slots__ = ()


class ControlledScenes(Scenes):
    """The scenes that contexts get under a control. Facts about the split and its poses are the true ones'.

    An unaltered scene keeps its id, so that its photographs and files are found. An altered one gets an id
    that no file has, so that nothing can fetch the true scan by mistake.
    """

    def __init__(self, control: Control):
        self.control, self.true = control, control.scenes
        self._true_ids: dict[str, str] = {}
        super().__init__(
            self.true.sources, self.true.entry, lambda: list(map(self._listed, self.true.questions))
        )
        self.replaced, self.predicted = self.true.replaced, self.true.predicted

    @property
    def object_origin(self) -> str:
        return self.true.object_origin

    def show(self, question: Question) -> Question:
        if isinstance(question, _ShownQuestion):
            return question
        own, pose = question.scene_id, self.true.pose(question)
        scene = self.true.get(own)
        shown_id = self._alias(own) if self.control.alters else self.control.scene(scene).id
        return _as_shown(question, shown_id, pose and self.control.viewer(pose, scene))

    def _listed(self, question: Question) -> Question:
        # A signature lists the whole split, and must not need its scenes.
        try:
            return self.show(question)
        except SpatialEvalsError:
            return _as_shown(question, self._alias(question.scene_id), None)

    def _alias(self, scene_id: str) -> str:
        alias = f"{self.control.name}-{short_hash([self._salt, scene_id], 12)}"
        self._true_ids[alias] = scene_id
        return alias

    @cached_property
    def _salt(self) -> str:
        return self.control.signature

    def unaltered_id(self, scene_id: str) -> str:
        return self._true_ids.get(scene_id, scene_id)

    def needed_labels(self, scene_id: str) -> Collection[str]:
        return self.true.needed_labels(self.unaltered_id(scene_id))

    def twin(self, question: Question) -> Question | None:
        other = self.true.twin(question)
        return other and self.show(other)

    def source_name(self, scene_id: str) -> str | None:
        return self.true.source_name(self.unaltered_id(scene_id))

    def source(self, scene_id: str) -> SceneSource:
        true = self.true.source(self.unaltered_id(scene_id))  # which may be a benchmark's own
        return _AlteredSource(true, self.control, self) if self.control.alters else true

    def get(self, scene_id: str) -> Scene:
        return self.as_loaded(scene_id) if self.control.alters else self.true.get(scene_id)

    def modelled(self, scene_id: str, model: Callable[[Scene], Geometry]) -> Geometry:
        if self.control.rigid:
            # Built first and moved after, so that points on it are the true run's points, moved.
            scene = self.true.get(self.unaltered_id(scene_id))
            with suppress(ControlError):  # a control that changes boxes only
                return self.control.geometry(model(scene), scene)
        return super().modelled(scene_id, model)

    def require(self, scene_ids: Iterable[str]) -> None:
        self.true.require(map(self.unaltered_id, scene_ids))

    def pose(self, question: Question) -> Pose | None:
        return self.show(question).pose

    def origin(self) -> str:
        return self.true.origin()

    def pose_origin(self) -> dict[str, str]:
        return self.true.pose_origin()

    def notes(self) -> list[str]:
        return self.true.notes()

    @cached_property
    def situated(self) -> bool:
        return self.true.situated

    @cached_property
    def without_pose(self) -> int:
        return self.true.without_pose

    @cached_property
    def poses_trusted(self) -> bool:
        return self.true.poses_trusted

    @cached_property
    def agreement(self) -> Agreement:
        return self.true.agreement


def _as_shown(question: Question, scene_id: str, pose: Pose | None) -> Question:
    same = _ShownQuestion(*(getattr(question, field.name) for field in fields(Question)))
    return renamed(same, scene_id, pose)


class _AlteredSource(SceneSource):
    """A source's scenes as the control alters them, under their shown ids."""

    def __init__(self, source: SceneSource, control: Control, scenes: ControlledScenes):
        super().__init__(source.entry, source.options, source.data)
        self._source, self._control, self._scenes = source, control, scenes

    def _true(self, scene_id: str) -> Scene:
        return self._control.scenes.get(self._scenes.unaltered_id(scene_id))

    def has(self, scene_id: str) -> bool:
        return self._source.has(self._scenes.unaltered_id(scene_id))

    def load(self, scene_id: str) -> Scene:
        return replace(self._control.changed(self._scenes.unaltered_id(scene_id)), id=scene_id)

    def geometry_key(self, scene_id: str) -> str | None:
        key = self._source.geometry_key(self._scenes.unaltered_id(scene_id))
        if key is None:
            return None
        # The boxes decide which parts of a mesh move, and the scene's id where to.
        recipe = [key, self._control.signature, repr(self._true(scene_id))]
        return f"{key.partition(':')[0]}:{short_hash(recipe, 32)}"

    def geometry(self, scene_id: str) -> Geometry | None:
        geometry = self._source.geometry(self._scenes.unaltered_id(scene_id))
        return geometry and self._control.geometry(geometry, self._true(scene_id))

    def fingerprint(self, scene_ids: Sequence[str]) -> str:
        return self._source.fingerprint(list(map(self._scenes.unaltered_id, scene_ids)))

    def remedy(self) -> str:
        return self._source.remedy()


def refuse_misfit(control: Control, benchmark: Benchmark, context: Context | None) -> None:
    """Raise if the model could not be shown the control's scenes, or its answers not be scored in them."""
    name = benchmark.entry.name
    if not benchmark.entry.scene_sources:
        raise ControlError(
            f"{name} cannot take the control {control.name}: it has no 3D scenes to change. "
            "Use the context blind as the control."
        )
    if context and (reason := context.refuses(control)):
        raise ControlError(
            f"The context {benchmark.settings.context} cannot take the control {control.name}: {reason}."
        )
    if control.rigid and benchmark.holds_coordinates not in (None, False, "answers"):
        raise ControlError(
            f"{name} cannot take the control {control.name}: its questions or answers hold coordinates of "
            "the true room. Use the control scrambled or swapped."
        )


def controlled_items(
    control: Control, benchmark: Benchmark, unmoved: dict[str, MissingDataError]
) -> dict[str, Item]:
    """By id, the items that qualify, with their references and true boxes as they are under the control.

    ``unmoved`` gets the id of each that cannot be scored, as its scene is absent, with that error.
    """
    kept: dict[str, Item] = {}

    @cache  # a scene's items share their candidates
    def move(box: Box, object_id: int | None = None, *, scene_id: str) -> Any:
        return (
            control.box(box, scene_id) if object_id is None else control.candidate(box, object_id, scene_id)
        )

    for true_item in benchmark.items:
        if control.rigid and benchmark.holds_coordinates in (None, "answers") and names_axes(true_item):
            continue
        if (item := control.item(true_item)) is None:
            continue
        if control.alters and item.truth is not None:
            try:
                item = replace(item, truth=benchmark.moved_truth(item, partial(move, scene_id=item.scene_id)))
            except MissingDataError as error:  # without the scene, there is no telling where its boxes go
                unmoved[item.id] = error.with_traceback(None)
        kept[item.id] = item
    if not kept:
        raise none_qualify(control, f"{benchmark.entry.name} {benchmark.settings.split}")
    return kept


def none_qualify(control: Control, among: str) -> ControlError:
    """The error for a split, or a part of it, of which the control keeps nothing."""
    return ControlError(
        f"The control {control.name} takes only {control.takes}, and {among} has none. "
        "Choose another control, or other items."
    )
