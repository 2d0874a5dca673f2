"""Real-3DQA's four prediction files, one for each heading."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence

from spatial_evals.predictions.records import Record

BENCHMARK = "real3dqa_rotation"

_SUFFIXES = ("", "01", "02", "03")
_ANGLES = ["0", "90", "180", "270"]


def name_turns(files: Sequence[Sequence[Record]]) -> None:
    """Give turned records the ids of the released files, where only their file tells the heading."""
    if len(files) != len(_SUFFIXES) or any(record.id is None for file in files for record in file):
        return
    base, *turned = _by_angle(files)
    base_ids = {record.id or "" for record in base}
    if any(item_id[:-2] in base_ids for item_id in base_ids):  # shards, each with all four headings
        return
    for suffix, file in zip(_SUFFIXES[1:], turned, strict=True):
        ids = [record.id or "" for record in file]
        if _mostly_in(ids, base_ids):
            stems = ids
        elif _mostly_in([item_id[:-2] for item_id in ids], base_ids) and ids[0][-2:] not in _SUFFIXES:
            stems = [item_id[:-2] for item_id in ids]  # upstream never looks at the suffix
        else:
            continue
        for record, stem in zip(file, stems, strict=True):
            record.id = stem + suffix


def _mostly_in(ids: Sequence[str], others: Collection[str]) -> bool:
    return 2 * sum(item_id in others for item_id in ids) > min(len(ids), len(others))


def _by_angle(files: Sequence[Sequence[Record]]) -> Sequence[Sequence[Record]]:
    """In the order of the angles in their names, if they have them: a shell sorts 180 before 90."""
    numbers = [re.findall(r"\d+", str(file[0].row.path)) for file in files]
    for column in zip(*map(reversed, numbers), strict=False):
        angles = [number.lstrip("0") or "0" for number in column]
        if sorted(angles) == sorted(_ANGLES):
            return [files[angles.index(angle)] for angle in _ANGLES]
    return files


def groups_of(ids: Collection[str]) -> dict[str, str]:
    """Each id's group, which is its base id. A base id may itself end in 01."""
    stems = {item_id: item_id[:-2] for item_id in ids if item_id[-2:] in _SUFFIXES[1:]}
    base_lengths = {len(stem) for stem in stems.values() if stem in ids}
    return {
        item_id: stems[item_id] if item_id in stems and len(item_id) - 2 in base_lengths else item_id
        for item_id in ids
    }
