"""The source of the objects that replace the true ones. Meshes and frames stay the true scene's."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from spatial_evals.data.folder import DataFolder
from spatial_evals.errors import InputError, MissingDataError, MissingFilesError, OptionError
from spatial_evals.files.tensors import read_tensors
from spatial_evals.records import Geometry, Pose, Scene, SceneObject
from spatial_evals.scene.formats.scene_json import (
    MAX_OBJECTS,
    PROPOSALS_NAME,
    content_hash,
    has_scores,
    read_scene,
    read_scores,
    read_table,
)
from spatial_evals.scene.poses import place
from spatial_evals.scene.proposals.options import ObjectOptions, columns
from spatial_evals.scene.proposals.submission import Submission
from spatial_evals.scene.source import SceneSource
from spatial_evals.scene.store import Scenes
from spatial_evals.scene.units import say_which, scene_in_metres
from spatial_evals.scorers.boxes.geometry import iou
from spatial_evals.signature import short_hash

# Chat-Scene's attributes file: for each scene, `objects` (labels) and `locs` (centre, then size).

SUFFIXES = (".pt", ".pth")


def read_attributes(path: Path) -> dict[str, Any]:
    """The file as an object table. An object's id is its row, from 0. Rows of zeros are empty masks."""
    document = read_tensors(path)
    if not isinstance(document, dict) or not document:
        raise InputError(
            f"{path} does not map scenes to objects and locs. Give Chat-Scene's attributes file."
        )
    return {str(scene_id): _entry(held, f"{path}, scene {scene_id}") for scene_id, held in document.items()}


def _entry(held: Any, place: str) -> dict[str, Any]:
    if not isinstance(held, dict) or not isinstance(held.get("objects"), list) or "locs" not in held:
        raise InputError(f"{place}: expected objects and locs. Give Chat-Scene's attributes file.")
    labels, locs = held["objects"], held["locs"]
    if isinstance(locs, list) and not locs:
        return {"objects": []}
    shape: tuple[int, ...] = getattr(getattr(locs, "bits", locs), "shape", ())
    if shape != (0,) and (len(shape) != 2 or shape[1] != 6 or shape[0] > MAX_OBJECTS):
        raise InputError(
            f"{place}: locs must be a tensor of at most {MAX_OBJECTS:,} rows of centre and size, "
            f"but its shape is {shape}. Give Chat-Scene's attributes file."
        )
    rows = [(index, row) for index, row in enumerate(np.asarray(locs).tolist()) if any(row)]
    # Upstream cuts locs to 100 rows and leaves the labels whole, so only too few labels are a fault.
    if not all(index < len(labels) and isinstance(labels[index], str) for index, _ in rows):
        raise InputError(
            f"{place}: objects must name each of the {shape[0]} rows of locs. Get the file again."
        )
    return {
        "objects": [
            {"id": index, "label": labels[index], "center_position": row[:3], "size": row[3:]}
            for index, row in rows
        ]
    }


# The source.

_FETCH = "`spatial-evals fetch scenes --objects predicted --accept-scannet-terms`"
_SAME_FRAME = 1e-3  # alignments are often saved with few decimals
_DUPLICATE_IOU = 0.9


class OtherObjects(SceneSource):
    """The ready-made proposals, or what ``object_table`` names."""

    options_model = ObjectOptions
    options: ObjectOptions

    def __init__(self, options: ObjectOptions, data: DataFolder, true: Scenes):
        super().__init__(true.entry, options, data)
        self._true = true
        self._read: dict[str, Scene] = {}
        own = options.object_table
        self.path: Path = own or data.find(PROPOSALS_NAME) or data.root / PROPOSALS_NAME
        masks = Submission(own, options.object_labels) if own and own.is_dir() else None
        self._masks = masks if masks and masks.scene_ids else None
        self.units = options.object_units if own and not self._masks else None  # masks mark a mesh in metres
        self._is_tensors = self.path.suffix.lower() in SUFFIXES
        # These two formats hold nothing but predictions.
        self.predicted = options.objects == "predicted" or self._is_tensors or self._masks is not None

    @cached_property
    def _entries(self) -> dict[str, Any] | InputError:
        own = self.options.object_table
        if not own and not self.path.is_file():
            return {}
        try:
            return read_attributes(self.path) if self._is_tensors else read_table(self.path)
        except InputError as error:  # kept, so that a damaged file is read once and not once a scene
            return error if own else InputError(f"{error} To rebuild it, delete it and run {_FETCH}.")

    def _table(self) -> dict[str, Any]:
        if isinstance(self._entries, InputError):
            raise InputError(str(self._entries))
        return self._entries

    @property
    def _ids(self) -> Collection[str]:
        return self._masks.scene_ids if self._masks else self._table()

    @cached_property
    def detected(self) -> bool:
        """Whether a detector made these objects, as the options say or their scores show."""
        return self.predicted or any(map(has_scores, self._table().values()))

    def has(self, scene_id: str) -> bool:
        return scene_id in self._ids

    def listed(self) -> list[str] | None:
        return None if self.detected else sorted(self._ids)

    def load(self, scene_id: str) -> Scene:
        own, room = self._own(scene_id), self.room(scene_id)
        if room is None:
            return own
        if self.frame_change(scene_id) is None:
            return replace(own, alignment=room.alignment or own.alignment, scan_center=room.scan_center)
        return replace(own, scan_center=room.scan_center or _estimated_center(room))

    def _own(self, scene_id: str) -> Scene:
        if scene_id not in self._read:
            masks = self._masks
            entry = masks.entry(scene_id, self._scan(scene_id)) if masks else self._table()[scene_id]
            scene = read_scene(scene_id, entry, self.path)
            scene = scene_in_metres(scene, self.units, self.path, say_which("object_units"))
            self._read[scene_id] = self._cleaned(scene, entry) if self.predicted else scene
        return self._read[scene_id]

    def _cleaned(self, scene: Scene, entry: Any) -> Scene:
        scores = read_scores(scene.id, entry, self.path)
        if self.options.min_score is not None and scene.objects and not scores:
            raise OptionError(f"{self.path} gives the objects of {scene.id} no scores. Leave out min_score.")
        return replace(scene, objects=cleaned(scene.objects, scores, self.options.min_score))

    def _scan(self, scene_id: str) -> SceneSource | None:
        return self._true.source(scene_id) if self._true.has(scene_id) else None

    def room(self, scene_id: str) -> Scene | None:
        """The true scene, which has no objects where only its mesh is here. None if no source has it."""
        if (source := self._scan(scene_id)) is None:
            return None
        try:
            return self._true.get(scene_id)
        except MissingFilesError:
            if bare := source.without_objects(scene_id):
                return bare
            raise

    def frame_change(self, scene_id: str) -> np.ndarray | None:
        """The matrix from the true scene's frame to the table's, where the table states another."""
        own, room = self._own(scene_id).alignment, self.room(scene_id)
        # Without an alignment or a mesh, the true boxes say nothing of the raw scan.
        if own is None or room is None or (room.alignment is None and room.scan_center is None):
            return None
        change = np.reshape(own, (4, 4)) @ _from_aligned(room)
        return None if np.allclose(change, np.eye(4), atol=_SAME_FRAME) else change

    def geometry_key(self, scene_id: str) -> str | None:
        source = self._scan(scene_id)
        key = source.geometry_key(scene_id) if source else None
        if key is None or self.frame_change(scene_id) is None:
            return key
        return f"{key}:{short_hash([repr(self._own(scene_id).alignment)], 16)}"

    def geometry(self, scene_id: str) -> Geometry | None:
        source = self._scan(scene_id)
        geometry = source.geometry(scene_id) if source else None
        if geometry is None or (change := self.frame_change(scene_id)) is None:
            return geometry
        return replace(geometry, vertices=geometry.vertices @ change[:3, :3].T + change[:3, 3])

    def fingerprint(self, scene_ids: Sequence[str]) -> str:
        return content_hash(map(self._own, scene_ids))

    def remedy(self) -> str:
        if self.options.object_table:
            return f"Add the scenes to {self.path}. With object_table, no other source stands in."
        return (
            f"Fetch the proposals, if you accept ScanNet's terms of use: {_FETCH} writes {self.path}. "
            "They exist for ScanNet's validation scans; for others, give your own as object_table."
        )


def cleaned(
    objects: Sequence[SceneObject], scores: Mapping[int, float], min_score: float | None
) -> tuple[SceneObject, ...]:
    """Of two boxes that nearly coincide, whatever their labels, the surer stays, or else the lower id.

    Ids stay as they are, so that a model's answer means the same under any threshold.
    """
    sure = [thing for thing in objects if min_score is None or scores[thing.id] >= min_score]
    ranked = sorted(sure, key=lambda thing: (-scores.get(thing.id, 0.0), thing.id))
    boxes = columns(ranked)
    kept: list[int] = []
    for index in range(len(ranked)):
        own, others = boxes[:, [index]], boxes[:, kept]
        # A flat box overlaps nothing, not even its own copy.
        if not ((iou(own, others) > _DUPLICATE_IOU) | (own == others).all(axis=0)).any():
            kept.append(index)
    return tuple(sorted((ranked[index] for index in kept), key=lambda thing: thing.id))


def _from_aligned(room: Scene) -> np.ndarray:
    try:
        return np.linalg.inv(np.reshape(room.alignment or np.eye(4), (4, 4)))
    except np.linalg.LinAlgError:
        raise MissingDataError(f"The true alignment of {room.id} has no inverse. Get it again.") from None


def _estimated_center(room: Scene) -> tuple[float, float, float]:
    """The point of the raw scan from which the true run's viewers are placed."""
    middle = place(Pose(0.0, 0.0, 0.0, "scan"), room)
    x, y, z, _ = (_from_aligned(room) @ (middle.x, middle.y, 0.0, 1.0)).tolist()
    return x, y, z
