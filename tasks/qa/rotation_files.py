"""Real-3DQA's four prediction files, one for each heading."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from spatial_evals.errors import InputError
from spatial_evals.records import Item

_SUFFIXES = ("", "01", "02", "03")
_ANGLES = ["0", "90", "180", "270"]


def name_turns(files: Sequence[tuple[Path, Sequence[str]]]) -> list[Sequence[str]]:
    """Give turned records the ids of the released files, where only their file tells the heading."""
    named = [ids for _, ids in files]
    if len(files) != len(_SUFFIXES):
        return named
    base, *turned = _by_angle([path for path, _ in files])
    base_ids = set(named[base])
    if any(item_id[:-2] in base_ids for item_id in base_ids):  # shards, each with all four headings
        return named
    for suffix, index in zip(_SUFFIXES[1:], turned, strict=True):
        ids = named[index]
        if _mostly_in(ids, base_ids):
            named[index] = [item_id + suffix for item_id in ids]
        elif _mostly_in([item_id[:-2] for item_id in ids], base_ids) and ids[0][-2:] not in _SUFFIXES:
            named[index] = [item_id[:-2] + suffix for item_id in ids]  # upstream never looks at the suffix
    return named


def _mostly_in(ids: Sequence[str], others: Collection[str]) -> bool:
    return 2 * sum(item_id in others for item_id in ids) > min(len(ids), len(others))


def _by_angle(paths: Sequence[Path]) -> Sequence[int]:
    """In the order of the angles in their names, if they have them: a shell sorts 180 before 90."""
    numbers = [re.findall(r"\d+", str(path)) for path in paths]
    for column in zip(*map(reversed, numbers), strict=False):
        angles = [number.lstrip("0") or "0" for number in column]
        if sorted(angles) == sorted(_ANGLES):
            return [angles.index(angle) for angle in _ANGLES]
    return range(len(paths))


def grouped(items: Sequence[Item]) -> list[Item]:
    """Items from a file's own references in their groups, each of which is about one scene."""
    if any(item.id.startswith("record") for item in items):
        raise InputError("Some records have no question_id, which is what joins the four headings.")
    groups = _groups_of({item.id for item in items})
    ordered = sorted(items, key=lambda item: (groups[item.id], item.id))
    scenes = {groups[item.id]: item.scene_id for item in reversed(ordered)}
    return [
        replace(item, group=group, question=replace(item.question, scene_id=scenes[group]))
        for item in ordered
        for group in [groups[item.id]]
    ]


def _groups_of(ids: Collection[str]) -> dict[str, str]:
    """Each id's group, which is its base id. A base id may itself end in 01."""
    stems = {item_id: item_id[:-2] for item_id in ids if item_id[-2:] in _SUFFIXES[1:]}
    base_lengths = {len(stem) for stem in stems.values() if stem in ids}
    return {
        item_id: stems[item_id] if item_id in stems and len(item_id) - 2 in base_lengths else item_id
        for item_id in ids
    }
