"""ScanNet's submission format: ``SCENE.txt`` lists masks over the vertices of the scan's mesh."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from spatial_evals.data.cache import cache_folder
from spatial_evals.errors import (
    InputError,
    MissingDataError,
    MissingFilesError,
    SpatialEvalsError,
    examples,
    warn_once,
)
from spatial_evals.files.reading import read_json, read_text
from spatial_evals.files.tables import read_table
from spatial_evals.files.writing import write_json
from spatial_evals.records import Geometry
from spatial_evals.scene.formats.identity import file_stamp
from spatial_evals.scene.formats.scene_json import MAX_OBJECTS
from spatial_evals.scene.scannet.ids import is_scannet_id
from spatial_evals.scene.source import SceneSource
from spatial_evals.signature import short_hash

MAX_LIST_BYTES = 4 << 20
MAX_MASK_BYTES = 256 << 20
_CACHE_VERSION = "1"
_LINE = re.compile(r"(.*[^\s,;])[\s,;]+([^\s,;]+)[\s,;]+([^\s,;]+)")
_LONGEST_LINE = 1000
# The benchmark's 18 classes, with wall and floor.
_NYU40 = {
    **{1: "wall", 2: "floor", 3: "cabinet", 4: "bed", 5: "chair", 6: "sofa", 7: "table", 8: "door"},
    **{9: "window", 10: "bookshelf", 11: "picture", 12: "counter", 14: "desk", 16: "curtain"},
    **{24: "refrigerator", 28: "shower curtain", 33: "toilet", 34: "sink", 36: "bathtub"},
    39: "other furniture",
}
# ScanNet200's names for the ids whose first row in the label table has another, such as "books".
_LATER_NAMES = {"book", "cushion", "shoe", "wardrobe", "shower wall", "closet door", "mailbox"}
_LABEL_TABLE = "For ScanNet200's ids, give the path of scannetv2-labels.combined.tsv as object_labels."


@dataclass(frozen=True, slots=True)
class _Instance:
    mask: str  # relative to the folder
    label_id: int
    score: float


class Submission:
    """A folder of predicted masks. An object's id is its place in its scene's list, from 0."""

    def __init__(self, folder: Path, labels: Path | str | None):
        self._folder, self._labels = folder, labels
        self.scene_ids = frozenset(path.stem for path in folder.glob("*.txt") if is_scannet_id(path.stem))

    def entry(self, scene_id: str, scan: SceneSource | None) -> dict[str, Any]:
        """The scene as in an object table. Its boxes are derived once and then cached."""
        instances = self._instances(scene_id)
        if unknown := sorted({instance.label_id for instance in instances} - self._names.keys()):
            remedy = "Check that table." if isinstance(self._labels, Path) else _LABEL_TABLE
            raise InputError(
                f"{self._list(scene_id)} has the label ids {examples(unknown)}, which are not in "
                f"{self._labels or 'nyu40'}'s classes. {remedy}"
            )
        boxes = self._boxes(scene_id, [self._folder / instance.mask for instance in instances], scan)
        return {
            "objects": [
                box | {"id": index, "label": self._names[instance.label_id], "score": instance.score}
                for index, (instance, box) in enumerate(zip(instances, boxes, strict=True))
                if box
            ]
        }

    def _list(self, scene_id: str) -> Path:
        return self._folder / f"{scene_id}.txt"

    def _instances(self, scene_id: str) -> list[_Instance]:
        path = self._list(scene_id)
        lines = enumerate(read_text(path, MAX_LIST_BYTES).splitlines(), 1)
        filled = [(number, line.strip()) for number, line in lines if line.strip()]
        if len(filled) > MAX_OBJECTS:
            raise InputError(f"{path} lists more than the limit of {MAX_OBJECTS:,} masks. Keep the best.")
        return [_instance(line, f"{path}, line {number}") for number, line in filled]

    @cached_property
    def _names(self) -> Mapping[int, str]:
        if isinstance(self._labels, Path):
            rows = read_table(self._labels, ("id", "raw_category"))[::-1]  # an id's first row names it
            rows.sort(key=lambda row: row.id("raw_category") in _LATER_NAMES)
            return {label_id: row.id("raw_category") for row in rows for label_id in row.integers("id")}
        if self._labels is not None:
            return _NYU40
        # The two numberings share their low ids, so one scene alone cannot tell them apart.
        used = {instance.label_id for key in sorted(self.scene_ids) for instance in self._instances(key)}
        if others := sorted(used - _NYU40.keys()):
            raise InputError(
                f"{self._folder} has the label ids {examples(others)}, which are not the NYU40 ids of "
                f"ScanNet's 18 classes. {_LABEL_TABLE}"
            )
        warn_once(
            f"The label ids in {self._folder} are read as NYU40's, in which 5 is chair. To confirm that, "
            f"set object_labels=nyu40. {_LABEL_TABLE}"
        )
        return _NYU40

    def _boxes(self, scene_id: str, masks: list[Path], scan: SceneSource | None) -> list[Any]:
        if missing := [path for path in masks if not os.path.isfile(path)]:  # noqa: PTH113 - never raises
            raise MissingFilesError(
                f"{self._list(scene_id)} names masks that are missing, such as {missing[0]}. Put them there.",
                missing,
            )
        mesh_key = scan.geometry_key(scene_id) if scan else None
        if scan is None or mesh_key is None:
            raise MissingDataError(
                f"The masks in {self._folder} need the mesh of {scene_id}, whose vertices they mark. "
                "Name your ScanNet download with the option scannet_dir."
            )
        key = short_hash([_CACHE_VERSION, mesh_key, file_stamp(*masks)], 32)
        cached = cache_folder("proposals") / f"{key}.json"
        with suppress(SpatialEvalsError):
            return list(read_json(cached))
        mesh = scan.geometry(scene_id)
        assert mesh is not None
        boxes = [_box(mesh, _read_mask(path, len(mesh.vertices))) for path in masks]
        with suppress(SpatialEvalsError):  # a full disk costs only time
            write_json(cached, boxes)
        return boxes


def _instance(line: str, place: str) -> _Instance:
    parts = _LINE.fullmatch(line) if len(line) <= _LONGEST_LINE else None
    label, score = math.nan, math.nan
    if parts:
        with suppress(ValueError):
            label, score = float(parts[2]), float(parts[3])
    if not parts or not label.is_integer() or not math.isfinite(score):
        raise InputError(
            f"{place}: expected a mask's path, a label id and a confidence, but found {line[:80]!r}. "
            "Write it as in `pred_mask/scene0011_00_0.txt 5 0.93`."
        )
    mask = PureWindowsPath(parts[1])  # which takes either kind of slash
    if mask.anchor or ".." in mask.parts:
        raise InputError(f"{place}: the mask {parts[1]} lies outside the folder. Give a path within it.")
    return _Instance(mask.as_posix(), int(label), score)


def _read_mask(path: Path, vertex_count: int) -> np.ndarray:
    text = read_text(path, MAX_MASK_BYTES)
    digits = text[::2]
    # A scene has up to 750 masks of some 150,000 lines, nearly always of one digit each.
    if text.isascii() and digits.isdigit() and text[1::2].isspace():
        values = np.frombuffer(digits.encode(), np.uint8) - float(ord("0"))
    else:
        try:
            values = np.array(text.split(), float)
        except ValueError:
            values = np.array([math.nan])
    if not (np.isfinite(values).all() and (values == values.round()).all()):
        raise InputError(f"{path} must hold one whole number a line. Write 1 inside the object, 0 outside.")
    if len(values) != vertex_count:
        raise InputError(
            f"{path} has {len(values):,} lines, but the scan's mesh has {vertex_count:,} vertices. "
            "Give masks over the unchanged _vh_clean_2.ply."
        )
    return values != 0


def _box(mesh: Geometry, mask: np.ndarray) -> dict[str, Any] | None:
    if not mask.any():
        return None
    vertices = mesh.vertices[mask].astype(float)
    low, high = vertices.min(axis=0), vertices.max(axis=0)
    return {
        # To a micrometre, so that the signature does not depend on a machine's last bits.
        "center_position": (((low + high) / 2).round(6) + 0.0).tolist(),
        "size": (high - low).round(6).tolist(),
        "avg_rgba": None if mesh.colors is None else mesh.colors[mask].mean(axis=0).round().tolist(),
    }
