"""The control that puts the same objects in other places."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from spatial_evals.errors import ControlError, examples, warn_once
from spatial_evals.extend.control import Control
from spatial_evals.plugins.controls.carving import with_moved_objects
from spatial_evals.plugins.controls.motion import Motion
from spatial_evals.plugins.controls.placing import is_shell, new_places
from spatial_evals.records import Geometry, Scene
from spatial_evals.scene.rooms.dice import Dice

MAX_OBJECTS = 1000  # each is tried against all others


class Scrambled(Control):
    """The shell and the viewer stay. Objects keep their ids, labels, colours, sizes and heights."""

    takes = "items whose true boxes it can move, which needs their scenes"

    def scene(self, scene: Scene) -> Scene:
        moved = [
            thing if motion is None else motion.object(thing)
            for thing, motion in zip(scene.objects, self._motions(scene), strict=True)
        ]
        return replace(scene, objects=tuple(moved))

    def geometry(self, geometry: Geometry, scene: Scene) -> Geometry:
        pairs = zip(scene.objects, self._motions(scene), strict=True)
        return with_moved_objects(geometry, [(thing, motion) for thing, motion in pairs if motion])

    def _motions(self, scene: Scene) -> list[Motion | None]:
        if scene not in self._found:
            self._refuse_unfit(scene)
            self._found[scene] = new_places(scene.objects, Dice("scrambled", self.settings.seed, scene.id))
        return self._found[scene]

    @cached_property
    def _found(self) -> dict[Scene, list[Motion | None]]:
        return {}

    def _refuse_unfit(self, scene: Scene) -> None:
        if all(map(is_shell, scene.objects)):
            raise ControlError(
                f"The control scrambled moves labelled boxes, and {scene.id} has none. "
                "Add its objects, or use the control mirrored."
            )
        if len(scene.objects) > MAX_OBJECTS:
            raise ControlError(
                f"The control scrambled takes at most {MAX_OBJECTS:,} objects a scene, and {scene.id} has "
                f"{len(scene.objects):,}. Use the control mirrored."
            )

    def check(self, scene_ids: Sequence[str]) -> None:
        if stuck := [key for key in scene_ids if self.changed(key) == self.scenes.get(key)]:
            warn_once(f"The control scrambled finds no other place for anything in {examples(stuck)}.")
