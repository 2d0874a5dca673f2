"""ScanNet numbers a scan by its room, then by the scan of that room: scene0011_00."""

from __future__ import annotations

import re

UNANNOTATED = (
    "ScanNet publishes no objects for its test scans, scene0707_00 to scene0806_00. "
    "For those, use the context blind, frames without marks and bev, or your own detections with the "
    "option object_table."
)


def is_scannet_id(scene_id: str) -> bool:
    return bool(re.fullmatch(r"scene[0-9]{4}_[0-9]{2}", scene_id))


def is_unannotated(scene_id: str) -> bool:
    return is_scannet_id(scene_id) and "scene0707" <= room_of(scene_id) <= "scene0806"


def room_of(scene_id: str) -> str:
    """The same for all scans of one room. Any other scene is a room of its own."""
    return scene_id[:-3] if is_scannet_id(scene_id) else scene_id
