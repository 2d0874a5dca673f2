"""The control that gives the objects as a faulty detector would."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any, ClassVar

from pydantic import Field

from spatial_evals.extend.control import Control
from spatial_evals.options import NO_SWITCH, Options
from spatial_evals.records import Scene, SceneObject
from spatial_evals.scene.labels import is_structure
from spatial_evals.scene.proposals.options import corners
from spatial_evals.scene.rooms.dice import Dice
from spatial_evals.scene.turned import resized
from spatial_evals.scorers.boxes.geometry import Box
from spatial_evals.signature import short_hash

# At a noise of 1. Half of each comes close to the ready-made proposals: see benchmarks/noise.py.
_DROPPED, _MISLABELLED = 0.45, 0.5  # shares
_SHIFT, _SHIFT_SHARE = 0.25, 0.3  # the most along an axis: in metres, and of the box's own length
_RESIZE = 0.3


class NoiseOptions(Options):
    noise: Annotated[float, NO_SWITCH] = Field(
        default=0.5, ge=0, le=1, description="How faulty the objects are. 0.5 is about a detector's."
    )


class Noisy(Control):
    """Shifts, resizes, drops and mislabels objects. The room, and so every right answer, stays."""

    options_model = NoiseOptions
    options: NoiseOptions
    neutral_options: ClassVar = {"noise": 0}

    def scene(self, scene: Scene) -> Scene:
        labels = sorted(thing.label for thing in scene.objects if not is_structure(thing.label))
        # Neither places nor the noise are in the key: twins get the same faults, and more noise adds to them.
        key, kinds = short_hash(labels), list(dict.fromkeys(labels))
        seen = (
            thing if is_structure(thing.label) else self._seen(thing, kinds, key) for thing in scene.objects
        )
        return replace(scene, objects=tuple(filter(None, seen)) or scene.objects[:1])

    def _seen(self, thing: SceneObject, kinds: Sequence[str], key: str) -> SceneObject | None:
        dice, noise = Dice("noisy", self.settings.seed, key, thing.id), self.options.noise
        if dice.chance(_DROPPED * noise):
            return None

        def error(most: float) -> float:
            return noise * most * dice.between(-1000, 1000) / 1000

        shift = [error(min(_SHIFT, _SHIFT_SHARE * length)) for length in thing.size]
        x, y, z = (at + by for at, by in zip(thing.center, shift, strict=True))
        width, depth, height = (length + error(_RESIZE * length) for length in thing.lengths)
        others = [kind for kind in kinds if kind != thing.label]
        label = dice.pick(others) if dice.chance(_MISLABELLED * noise) and others else thing.label
        return resized(replace(thing, label=label, center=(x, y, z)), (width, depth, height))

    def box(self, box: Box, scene_id: str) -> Box:
        return box

    def candidate(self, box: Box, object_id: int, scene_id: str) -> Box | None:
        true, seen = (
            next((thing for thing in scene.objects if thing.id == object_id), None)
            for scene in (self.scenes.get(scene_id), self.changed(scene_id))
        )
        return box if seen == true else corners(seen) if seen else None

    def describe(self) -> dict[str, Any]:
        return {"noise": self.options.noise} | super().describe()
