"""Generated rooms. An id such as ``room-0-17`` holds the seed and the index, so it needs no file."""

from __future__ import annotations

from spatial_evals.errors import MissingDataError
from spatial_evals.records import Geometry, Scene
from spatial_evals.scene.rooms import Room, generate_room, parse_room_id
from spatial_evals.scene.rooms.mesh import MESH_VERSION, room_mesh
from spatial_evals.scene.source import SceneSource
from spatial_evals.signature import short_hash


class GeneratedRooms(SceneSource):
    def has(self, scene_id: str) -> bool:
        return parse_room_id(scene_id) is not None

    def load(self, scene_id: str) -> Scene:
        return self._room(scene_id).scene()

    def geometry_key(self, scene_id: str) -> str:
        return f"mesh:rooms-v{MESH_VERSION}:{scene_id}:{short_hash([repr(self._room(scene_id))])}"

    def geometry(self, scene_id: str) -> Geometry:
        return room_mesh(self._room(scene_id))

    def remedy(self) -> str:
        return "Name a generated room as room-SEED-INDEX, such as room-0-17."

    def _room(self, scene_id: str) -> Room:
        key = parse_room_id(scene_id)
        if key is None:
            raise MissingDataError(f"{scene_id!r} is not a generated room. {self.remedy()}")
        return generate_room(*key)
