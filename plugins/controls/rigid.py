"""The controls that move the room as one: mirrored and turned."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import replace
from typing import Any

from spatial_evals.extend.control import Control
from spatial_evals.records import Geometry, Item, Pose, Scene
from spatial_evals.scene.handedness import mirror_item, reads_the_same
from spatial_evals.scene.motion import Motion
from spatial_evals.scene.rooms.dice import Dice
from spatial_evals.scorers.boxes.geometry import Box


class _Rigid(Control):
    rigid = True

    @abstractmethod
    def _motion(self, scene_id: str) -> Motion: ...

    def scene(self, scene: Scene) -> Scene:
        return self._motion(scene.id).scene(scene)

    def viewer(self, pose: Pose, scene: Scene) -> Pose:
        return self._motion(scene.id).pose(pose)

    def geometry(self, geometry: Geometry, scene: Scene) -> Geometry:
        return self._motion(scene.id).geometry(geometry)

    def box(self, box: Box, scene_id: str) -> Box:
        return self._motion(scene_id).box(box)


class Mirrored(_Rigid):
    """Reflects x to -x. Left and right change places, and nothing else changes."""

    takes = (
        "questions whose answer is left or right, and descriptions of objects, "
        "where the text names no side, clock position, compass point or coordinate"
    )

    def _motion(self, scene_id: str) -> Motion:
        return Motion(mirror=True)

    def item(self, item: Item) -> Item | None:
        if not item.references and item.truth is not None:  # an object to find, which stays the same one
            return item if reads_the_same(item.question) else None
        if (mirrored := mirror_item(item)) or item.truth is None or isinstance(item.truth, int | str):
            return mirrored
        # An object to describe, whose references must stay true as they are.
        texts = (replace(item.question, text=text) for text in (item.question.text, *item.references))
        return item if all(map(reads_the_same, texts)) else None

    def describe(self) -> dict[str, Any]:
        return {}


class Turned(_Rigid):
    """Rotates each room about z by one to three quarter turns. No answer changes."""

    keeps_relations = True
    takes = "items that name no compass point or coordinate"

    def _motion(self, scene_id: str) -> Motion:
        return Motion(quarter_turns=Dice("turned", self.settings.seed, scene_id).between(1, 3))
