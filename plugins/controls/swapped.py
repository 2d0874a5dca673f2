"""The control that shows another room."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

from spatial_evals.errors import ControlError, examples, warn_once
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
            scene = self.scenes.as_loaded(scene_id)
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

    def check(self, scene_ids: Sequence[str]) -> None:
        if others := [key for key in scene_ids if self._partners[key] != self._true_partners[key]]:
            warn_once(
                f"The objects shown lack the rooms that a swap of the true scenes gives {examples(others)}. "
                "Those get other rooms, and so other viewers. Add the split's other scenes."
            )

    @cached_property
    def _true_partners(self) -> dict[str, str]:
        scenes = self.scenes
        return self._ring([key for key in scenes.ids if scenes.has(key) or scenes.with_true_objects.has(key)])

    @cached_property
    def _partners(self) -> dict[str, str]:
        """The same rooms whichever objects are shown, as far as these cover them."""
        true, own = self._true_partners, self._ring(list(filter(self.scenes.has, self.scenes.ids)))
        return {key: true[key] if self.scenes.has(true[key]) else other for key, other in own.items()}

    def _ring(self, held: Sequence[str]) -> dict[str, str]:
        def shuffled(name: str) -> tuple[str, str]:
            return short_hash([str(self.settings.seed), name]), name

        scans: dict[str, list[str]] = {}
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
