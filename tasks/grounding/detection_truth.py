"""Ground truth for detection: a file of boxes by scene, or ScanNet's scans with its label table."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from spatial_evals.errors import InputError, examples, warn_once
from spatial_evals.files.opening import read_records
from spatial_evals.files.rows import read_rows
from spatial_evals.records import Scene
from spatial_evals.scorers.boxes.geometry import BOX_FORMAT, Box, as_box
from spatial_evals.tasks.columns import integer

# The usual 18 classes by NYU40 id, in the order in which VoteNet and its successors number them.
SCANNET_CLASSES = {
    **{3: "cabinet", 4: "bed", 5: "chair", 6: "sofa", 7: "table", 8: "door", 9: "window", 10: "bookshelf"},
    **{11: "picture", 12: "counter", 14: "desk", 16: "curtain", 24: "refrigerator", 28: "shower_curtain"},
    **{33: "toilet", 34: "sink", 36: "bathtub", 39: "other_furniture"},
}
MAX_BOXES = 20_000  # in one scene

_WHOLE_NUMBER = re.compile(r"(-?[0-9]{1,18})(?:\.0+)?")
_SPELLINGS = {
    "refridgerator": "refrigerator",
    "showercurtain": "shower_curtain",
    "showercurtrain": "shower_curtain",
    "otherfurniture": "other_furniture",
    "garbagebin": "other_furniture",
}

Truth = dict[str, list[tuple[str, Box]]]  # each scene's targets, with their labels


def label_name(label: Any) -> str:
    """One spelling for a label, whether it is a number or a name. Raises ValueError for anything else."""
    if type(label) is int or (type(label) is float and label.is_integer()):
        return str(int(label))
    if not isinstance(label, str) or not label.strip():
        raise ValueError(f"has the label {str(label)[:40]!r}, which is neither a whole number nor a name")
    if whole := _WHOLE_NUMBER.fullmatch(label.strip()):
        return str(int(whole[1]))
    name = "_".join(label.lower().split())
    return _SPELLINGS.get(name, name)


def truth_from_file(path: Path) -> Truth:
    truth: Truth = {}
    for row in read_rows(path):
        scene_id, targets = row.id("scene_id"), row.value("targets")
        if scene_id in truth:
            raise row.error(f"the scene {scene_id} occurs twice. Give each scene one record.")
        if not isinstance(targets, list) or len(targets) > MAX_BOXES:
            raise row.error(
                f"targets must be a list of at most {MAX_BOXES:,} objects with a label and a box."
            )
        truth[scene_id] = []
        for number, target in enumerate(targets, 1):
            try:
                if not isinstance(target, dict) or not {"label", "box"} <= target.keys():
                    raise ValueError("lacks a label or a box")
                truth[scene_id].append((label_name(target["label"]), as_box(target["box"])))
            except ValueError as error:
                raise row.error(
                    f"target {number} {error}: {str(target)[:120]}. A box is {BOX_FORMAT}."
                ) from None
    return truth


def read_label_table(path: Path) -> dict[str, int]:
    """ScanNet's raw labels with their NYU40 ids."""
    rows = read_records(path, ("raw_category", "nyu40id"))
    return {row.id("raw_category"): integer(row, "nyu40id") for row in rows}


def truth_from_scans(scenes: Sequence[Scene], nyu40_ids: Mapping[str, int], table: Path) -> Truth:
    labels = {thing.label for scene in scenes for thing in scene.objects}
    if unknown := sorted(labels - nyu40_ids.keys()):
        problem = f"{table} lacks the labels {examples(unknown)}, which the scans use."
        if len(unknown) == len(labels):
            raise InputError(f"{problem} Check that it is scannetv2-labels.combined.tsv.")
        warn_once(f"{problem} Those objects are not targets.")
    return {
        scene.id: [
            (SCANNET_CLASSES[nyu40_ids[thing.label]], _corners(thing.center, thing.size))
            for thing in scene.objects
            if nyu40_ids.get(thing.label) in SCANNET_CLASSES
        ]
        for scene in scenes
    }


def _corners(center: Sequence[float], size: Sequence[float]) -> Box:
    (x, y, z), (width, depth, height) = center, (side / 2 for side in size)
    return (x - width, y - depth, z - height), (x + width, y + depth, z + height)
