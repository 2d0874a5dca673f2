"""Many benchmarks build an item's id from its scan's name, by which a model could load the true scan."""

from __future__ import annotations

import re

from spatial_evals.scene.scannet.ids import room_of
from spatial_evals.signature import short_hash

OPAQUE = re.compile(r"item-[0-9a-f]{16}")


def names_scene(text: str, scene_id: str) -> bool:
    """Whether the text holds the scene's id, or its room's as ScanQA's ids do, as a word of its own."""
    return bool(re.search(rf"(?<![^\W_]){re.escape(room_of(scene_id))}(?![^\W_])", text))


def opaque_id(item_id: str) -> str:
    """The same in every run, so that runs still pair."""
    return f"item-{short_hash([item_id], 16)}"
