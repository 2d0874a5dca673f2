"""The objects that a model chooses among, where they are not the true ones."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from functools import cached_property

from spatial_evals.scene.proposals.options import corners
from spatial_evals.scene.store import Scenes
from spatial_evals.scorers.boxes.geometry import Box
from spatial_evals.signature import short_hash


class ShownBoxes(Mapping[int, Box]):
    """A scene's shown boxes by id. They are read when first needed, so that items load without them."""

    def __init__(self, scenes: Scenes, scene_id: str):
        self._scenes, self._scene_id = scenes, scene_id

    @cached_property
    def _boxes(self) -> dict[int, Box]:
        return {thing.id: corners(thing) for thing in self._scenes.get(self._scene_id).objects}

    def __getitem__(self, object_id: int) -> Box:
        return self._boxes[object_id]

    def __iter__(self) -> Iterator[int]:
        return iter(self._boxes)

    def __len__(self) -> int:
        return len(self._boxes)


def candidates_field(scenes: Scenes) -> str:
    """The signature's ``candidates``: whose they are and, unless true, a hash of their ids and boxes."""
    if not scenes.replaced:
        return "ground-truth"
    boxes = [json.dumps([key, dict(ShownBoxes(scenes, key))]) for key in scenes.readable_ids]
    return f"{scenes.object_origin}-{short_hash(boxes) if boxes else 'unknown'}"
