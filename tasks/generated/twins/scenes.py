"""The twins' scenes. Each has an id of its own, by which no file of the true scene can be found."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import NamedTuple

from spatial_evals.options import Options
from spatial_evals.records import Geometry, Question, Scene, SceneObject
from spatial_evals.scene.labels import is_structure
from spatial_evals.scene.motion import Motion, with_moved_objects
from spatial_evals.scene.rooms import Room, generate_room, parse_room_id
from spatial_evals.scene.rooms.mesh import MESH_VERSION, room_mesh
from spatial_evals.scene.source import SceneSource
from spatial_evals.scene.store import Scenes
from spatial_evals.signature import short_hash
from spatial_evals.tasks.generated.twins.setting import Change


class Twin(NamedTuple):
    room: str
    change: Change
    labels: tuple[str, ...]  # of the things that its question cannot do without
    needs_viewer: bool
    note: str


class TwinScenes(Scenes):
    def __init__(
        self,
        rooms: Scenes,
        twins: Callable[[], Mapping[str, Twin]],
        questions: Callable[[], Sequence[Question]],
    ):
        super().__init__(rooms.sources, rooms.entry, questions)
        self.rooms, self._twins = rooms, twins
        self.replaced, self.predicted = rooms.replaced, rooms.predicted

    @property
    def object_origin(self) -> str:
        return self.rooms.object_origin

    @cached_property
    def twins(self) -> Mapping[str, Twin]:
        return self._twins()

    @cached_property
    def _source(self) -> _TwinSource:
        return _TwinSource(self)

    def source_name(self, scene_id: str) -> str | None:
        return self.rooms.source_name(self.twins[scene_id].room if scene_id in self.twins else scene_id)

    def source(self, scene_id: str) -> SceneSource:
        return self._source if scene_id in self.twins else self.rooms.source(scene_id)

    def needed_labels(self, scene_id: str) -> Collection[str]:
        return self.twins[scene_id].labels if scene_id in self.twins else ()

    def twin(self, question: Question) -> Question | None:
        return self._by_id.get(question.id[:-1] + ("b" if question.id.endswith("a") else "a"))

    @cached_property
    def _by_id(self) -> Mapping[str, Question]:
        return {question.id: question for question in self.questions}

    def origin(self) -> str:
        rooms = sorted({twin.room for twin in self.twins.values()})
        if all(map(parse_room_id, rooms)):  # which need not be built again to be named
            rooms = rooms[:1]
        if self.replaced:
            return f"{self.object_origin}-{self.rooms.source(rooms[0]).fingerprint(rooms)}"
        return self.rooms.origin_of(rooms)


class _TwinSource(SceneSource):
    def __init__(self, scenes: TwinScenes):
        super().__init__(scenes.entry, Options(), next(iter(scenes.sources.values())).data)
        self._rooms, self._twins = scenes.rooms, scenes.twins
        self._true_geometry = lru_cache(2)(lambda room_id: self._rooms.source(room_id).geometry(room_id))

    def has(self, scene_id: str) -> bool:
        return scene_id in self._twins

    def _generated(self, scene_id: str) -> Room | None:
        room_id, change, *_ = self._twins[scene_id]
        if not (change.added and (key := parse_room_id(room_id))):
            return None
        room = generate_room(*key)
        return replace(room, id=scene_id, pieces=room.pieces + change.added)

    def _motions(self, scene_id: str) -> list[tuple[SceneObject, Motion]]:
        """An object that the scene lists twice moves twice."""
        room_id, change, *_ = self._twins[scene_id]
        things = self._rooms.get(room_id).objects
        by_id = {thing.id: thing for thing in things}
        found = {}
        for key, center in change.moved:
            x, y, z = (new - old for new, old in zip(center, by_id[key].center, strict=True))
            found[_box(by_id[key])] = Motion(shift=(x, y), rise=z)
        return [(thing, found.get(_box(thing), Motion())) for thing in things]

    def load(self, scene_id: str) -> Scene:
        if room := self._generated(scene_id):
            return room.scene()
        things = tuple(
            thing if motion == Motion() else replace(thing, center=motion.point(thing.center))
            for thing, motion in self._motions(scene_id)
        )
        return replace(self._rooms.get(self._twins[scene_id].room), id=scene_id, objects=things)

    def geometry_key(self, scene_id: str) -> str | None:
        room_id, change, *_ = self._twins[scene_id]
        if change.added:
            return f"mesh:rooms-v{MESH_VERSION}:{short_hash([room_id, repr(change)], 32)}"
        key = self._rooms.source(room_id).geometry_key(room_id)
        return key and f"{key.partition(':')[0]}:{short_hash([key, repr(self._motions(scene_id))], 32)}"

    def geometry(self, scene_id: str) -> Geometry | None:
        if room := self._generated(scene_id):
            return room_mesh(room)
        true = self._true_geometry(self._twins[scene_id].room)
        # The others stay, and so keep what of them lies within the box of the thing that moves.
        moves = [move for move in self._motions(scene_id) if not is_structure(move[0].label)]
        return true and with_moved_objects(true, moves)


def _box(thing: SceneObject) -> tuple[object, ...]:
    return thing.label, thing.center, thing.size
