"""Choosing part of a split: a subset of ids, or a shard of whole scenes."""

from __future__ import annotations

import heapq
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from spatial_evals.errors import OptionError, examples
from spatial_evals.files.ids import read_ids
from spatial_evals.records import Item


def subset_of(items: Sequence[Item], subset: Sequence[str], owner: str) -> list[Item]:
    """The items that ``subset`` names: it holds their ids, or the path of one file that does."""
    from_file = len(subset) == 1 and Path(subset[0]).is_absolute()
    wanted = dict.fromkeys(read_ids(Path(subset[0])) if from_file else subset)
    known = {item.id for item in items}
    if unknown := [item_id for item_id in wanted if item_id not in known]:
        cause = f"{subset[0]} names" if from_file else "The subset is not a file, and names"
        raise OptionError(
            f"{cause} ids that {owner} does not have: {examples(unknown)}. Its ids look like {items[0].id}."
        )
    return [item for item in items if item.id in wanted]


def shard_of(items: Sequence[Item], shard: str) -> list[Item]:
    """One of several near-equal parts. Scenes and groups stay whole."""
    index, count = map(int, shard.split("/"))
    unit_of = _units(items)
    sizes = Counter(unit_of[item.scene_id] for item in items)
    if count > len(sizes):
        raise OptionError(
            f"Cannot cut {count} shards without splitting a scene or a group. Use at most {len(sizes)}."
        )
    loads = [(0, part) for part in range(count)]
    mine = set()
    for unit in sorted(sizes, key=lambda unit: (-sizes[unit], unit)):
        load, part = heapq.heappop(loads)
        heapq.heappush(loads, (load + sizes[unit], part))
        if part == index:
            mine.add(unit)
    return [item for item in items if unit_of[item.scene_id] in mine]


def _units(items: Sequence[Item]) -> dict[str, str]:
    """For each scene, the first of the scenes that shared groups tie to it."""
    leader = {item.scene_id: item.scene_id for item in items}

    def first(scene_id: str) -> str:
        while leader[scene_id] != scene_id:
            leader[scene_id] = leader[leader[scene_id]]
            scene_id = leader[scene_id]
        return scene_id

    scene_of_group: dict[str, str] = {}
    for item in items:
        if item.group is not None:
            tied = first(item.scene_id), first(scene_of_group.setdefault(item.group, item.scene_id))
            leader[max(tied)] = min(tied)
    return {scene_id: first(scene_id) for scene_id in leader}
