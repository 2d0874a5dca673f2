"""The control that shows another room."""

from __future__ import annotations

from functools import cached_property

from spatial_evals.errors import ControlError, examples
from spatial_evals.extend.control import Control
from spatial_evals.records import Pose, Scene, SceneObject
from spatial_evals.scene.poses import transplant
from spatial_evals.scene.scannet.ids import room_of
from spatial_evals.signature import short_hash


class Swapped(Control):
    """Each room gives way to the next in a seeded ring of all the split's rooms that are here."""

    alters = False

    def scene(self, scene: Scene) -> Scene:
        return self.scenes.get(self._partners[scene.id])

    def viewer(self, pose: Pose, scene: Scene) -> Pose:
        return transplant(pose, self._outline(scene.id), self._outline(self._partners[scene.id]))

    def _outline(self, scene_id: str) -> Scene:
        """Boxes that span the room: its own, or else one around its mesh."""
        if scene_id not in self._outlines:
            scene = self.scenes.annotated(scene_id)
            if not scene.objects and (geometry := self.scenes.source(scene_id).geometry(scene_id)):
                low, high = geometry.vertices.min(axis=0), geometry.vertices.max(axis=0)
                room = SceneObject(
                    0, "room", tuple(((low + high) / 2).tolist()), tuple((high - low).tolist())
                )
                scene = Scene(scene_id, (room,))
            self._outlines[scene_id] = scene
        return self._outlines[scene_id]

    @cached_property
    def _outlines(self) -> dict[str, Scene]:
        return {}

    @cached_property
    def _partners(self) -> dict[str, str]:
        def shuffled(name: str) -> tuple[str, str]:
            return short_hash([str(self.settings.seed), name]), name

        scans: dict[str, list[str]] = {}
        held = list(filter(self.scenes.has, self.scenes.ids))
        for scene_id in sorted(held, key=shuffled):
            scans.setdefault(room_of(scene_id), []).append(scene_id)
        if len(scans) < 2:
            raise ControlError(
                f"The control swapped needs another room, but {self.entry.name} {self.settings.split} "
                f"has just one room here ({examples(held)}). Use the context blind as the control."
            )
        ring = [scans[room] for room in sorted(scans, key=shuffled)]
        return {
            scene_id: others[index % len(others)]
            for own, others in zip(ring, ring[1:] + ring[:1], strict=True)
            for index, scene_id in enumerate(own)
        }
