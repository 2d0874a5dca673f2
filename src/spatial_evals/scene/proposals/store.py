"""A benchmark's scenes with other objects than the true ones. One source gives them all."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from spatial_evals.errors import InputError, MissingDataError, OptionError, examples, warn_once
from spatial_evals.records import Pose, Question, Scene, SceneObject
from spatial_evals.scene.labels import FLOORS, WALLS, noun_of
from spatial_evals.scene.poses import moved, place
from spatial_evals.scene.proposals.options import columns
from spatial_evals.scene.proposals.source import OtherObjects
from spatial_evals.scene.store import Scenes
from spatial_evals.scorers.boxes.geometry import iou
from spatial_evals.signature import with_options

_NAME = "object_table"
_REACH = 0.5  # metres beyond the true boxes, within which an object still counts as in the room
_MOST_STRAYS = 0.25  # of the objects
_ENOUGH_STRAYS = 20  # to tell another frame from a detector's slips
_SAME_OBJECT_IOU = 0.1  # low, so that rounded or refitted boxes pass
_LEAST_SAME = 0.8  # of the objects whose ids the true scenes have too


class ReplacedScenes(Scenes):
    """Shows proposals or a user's table. Viewers are placed by the true scenes, as in a plain run."""

    replaced = True

    def __init__(self, other: OtherObjects, true: Scenes):
        super().__init__({_NAME: other, **true.sources}, true.entry, lambda: true.questions)
        self._other, self._true = other, true
        self.predicted = other.predicted
        self._is_truth = False
        self._in_true_frame: set[str] = set()
        self._rooms: dict[str, Scene | None] = {}

    @property
    def with_true_objects(self) -> Scenes:
        return self._true

    def for_making_questions(self) -> Scenes:
        self._is_truth = True
        return self

    def source_name(self, scene_id: str) -> str | None:
        return _NAME if self._other.has(scene_id) else None

    def _remedies(self) -> list[str]:
        return [self._other.remedy()]

    def get(self, scene_id: str) -> Scene:
        return super().as_loaded(scene_id)

    def as_loaded(self, scene_id: str) -> Scene:
        return self._labelled_room(scene_id) or self.get(scene_id)

    def _labelled_room(self, scene_id: str) -> Scene | None:
        """The true scene, if it is here with its objects, in the frame of those shown."""
        self._refuse_missing([scene_id])
        if scene_id not in self._rooms:
            room = self._other.room(scene_id)
            if room and (change := self._other.frame_change(scene_id)) is not None:
                boxes = tuple(_moved_box(thing, change) for thing in room.objects)
                room = replace(self.get(scene_id), objects=boxes)
            self._rooms[scene_id] = room if room and room.objects else None
        return self._rooms[scene_id]

    def require(self, scene_ids: Iterable[str]) -> None:
        wanted = sorted(set(scene_ids))
        super().require(wanted)
        if self.shows_viewer and not self._is_truth:  # or else the questions are yet to be made
            self._require_placing([key for key in wanted if key in self._centred_ids])
        strays = {key: outside for key in wanted if (outside := self._outside(key))}
        if not (astray := [key for key, outside in strays.items() if np.mean(outside) > _MOST_STRAYS]):
            return
        problem = (
            f"Many objects of {self._other.path} lie outside the true room in {examples(astray)}. They must "
            "be in the aligned frame, with z up. For another frame, give each scene's axis_alignment."
        )
        pooled = [found for outside in strays.values() for found in outside]
        if sum(pooled) >= _ENOUGH_STRAYS and np.mean(pooled) > _MOST_STRAYS:
            raise InputError(problem)
        warn_once(problem)

    @cached_property
    def _centred_ids(self) -> set[str]:
        return {q.scene_id for q in self.questions if q.pose and q.pose.frame == "scan"}

    def _require_placing(self, scene_ids: Sequence[str]) -> None:
        if lacking := [key for key in scene_ids if not self._can_place(key)]:
            cause = (
                "A detector's objects cannot stand in"
                if self._other.detected
                else f"{self._other.path} could stand in only with the walls and the floor, or a scan_center"
            )
            raise MissingDataError(
                "The viewer is placed by the true scene, whichever objects are shown, and no source has "
                f"{examples(lacking)}. {cause}. Run `spatial-evals fetch scenes --accept-scannet-terms`, "
                "give scannet_dir, or set viewer=none where the context has that option."
            )

    def _can_place(self, scene_id: str) -> bool:
        """A pose counts from the middle of the scan, and only a whole room's boxes tell where that is."""
        shown = self.get(scene_id)
        if self._labelled_room(scene_id) or shown.scan_center is not None:
            return True
        nouns = {noun_of(thing.label) for thing in shown.objects}
        return not (self._other.detected or nouns.isdisjoint(WALLS) or nouns.isdisjoint(FLOORS))

    def _outside(self, scene_id: str) -> list[bool]:
        """For each object shown, whether it lies beyond the true room."""
        room, shown = self._labelled_room(scene_id), self.get(scene_id).objects
        if room is None or not shown:
            return []
        true, centers = columns(room.objects), np.array([thing.center for thing in shown])
        outside = (centers < true[:3].min(axis=1) - _REACH) | (centers > true[3:].max(axis=1) + _REACH)
        return list(outside.any(axis=1))

    def pose(self, question: Question) -> Pose | None:
        if question.pose and question.pose.frame == "scan" and not self._can_place(question.scene_id):
            if self.shows_viewer:
                self._require_placing([question.scene_id])
            return None
        return super().pose(question)

    def _reframed(self, question: Question) -> Question:
        room, change = self._other.room(question.scene_id), self._other.frame_change(question.scene_id)
        if question.pose is None or room is None or change is None or self._is_truth:
            return question
        return replace(question, pose=moved(place(question.pose, room), change))

    def require_true_frame(self, scene_ids: Iterable[str]) -> None:
        wanted = sorted(set(scene_ids) - self._in_true_frame)
        self._refuse_missing(wanted)
        if others := [key for key in wanted if self._other.frame_change(key) is not None]:
            raise OptionError(
                f"{self._other.path} has another axis_alignment than the true scenes for {examples(others)}, "
                "and this benchmark's boxes are in the true frame. Give the objects in that frame."
            )
        self._in_true_frame.update(wanted)

    def require_true_ids(self, reason: str, scene_ids: Iterable[str] = ()) -> None:
        wanted, path = sorted(filter(self.has, set(scene_ids))), self._other.path
        if self.predicted or (wanted and self._other.detected):
            chosen = "object_table" if self._other.options.object_table else "objects=predicted"
            raise OptionError(f"{reason}, and predicted objects have ids of their own. Leave out {chosen}.")
        rooms = {key: room for key in wanted if (room := self._labelled_room(key))}
        same = [found for key, room in rooms.items() for found in _same_by_id(self.get(key), room)]
        if rooms and (not same or np.mean(same) < _LEAST_SAME):
            raise OptionError(
                f"{reason}, and only {sum(same):,} of the objects in {path} lie where the true objects of "
                "their ids do. Give them the true ids, or leave out object_table."
            )
        if len(rooms) < len(wanted):
            warn_once(f"{reason}. Without the true scenes, nothing confirms that {path} keeps those ids.")

    @property
    def object_origin(self) -> str:
        if not self._other.options.object_table:
            return "predicted"
        return "predicted-user" if self.predicted else "user"

    def origin(self) -> str:
        held = self.readable_ids
        details: dict[str, Any] = {}
        if (threshold := self._other.options.min_score) is not None:
            details["min_score"] = threshold
        if self._other.units:
            details["units"] = self._other.units
        # The true scenes are named where they shape the prompt: by placing a viewer, or by their meshes.
        rooms = [key for key in held if self._true.has(key)]
        posed = {question.scene_id for question in self._posed}
        if any(key in posed or self._other.geometry_key(key) for key in rooms):
            details["rooms"] = "+".join(self._true.fingerprints(rooms).values()) or "meshes"
        return with_options(
            f"{self.object_origin}-{self._other.fingerprint(held) if held else 'unknown'}", details
        )


def _moved_box(thing: SceneObject, change: np.ndarray) -> SceneObject:
    """The axis-aligned box around the moved one."""
    center, size = (change @ (*thing.center, 1))[:3], np.abs(change[:3, :3]) @ thing.size
    return SceneObject(thing.id, thing.label, tuple(center.tolist()), tuple(size.tolist()), thing.rgb)


def _same_by_id(shown: Scene, true: Scene) -> list[bool]:
    """For each shown object with a true object's id, whether it is that object."""
    by_id = {thing.id: thing for thing in true.objects}
    own = [thing for thing in shown.objects if thing.id in by_id]
    grown = np.repeat([[-0.01], [0.01]], 3, axis=0)  # so that flat boxes overlap
    overlaps = iou(columns(own) + grown, columns([by_id[thing.id] for thing in own]) + grown)
    return list(overlaps >= _SAME_OBJECT_IOU)
