"""A scene as JSON: one entry of the object table, or one file of a scene folder."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from spatial_evals.errors import InputError, examples
from spatial_evals.files.reading import read_json, stem_of
from spatial_evals.files.rows import Row
from spatial_evals.records import Scene
from spatial_evals.scene.formats.object_json import id_field, numbers, read_objects, spelt, vector
from spatial_evals.signature import short_hash

TABLE_NAME = "scenes/scannet_objects.json.gz"  # under the data folder
PROPOSALS_NAME = "scenes/scannet_proposals.json.gz"
MAX_OBJECTS = 5_000  # in one scene
_OBJECTS = ("objects", "segGroups", "instances", "object_bbox")
_ALIGNMENT = ("axis_alignment", "axis_align_matrix")
_SCORE = ("score", "confidence", "conf", "pred_score")
_NUMBERED_KEY = re.compile(r"(object_)?[0-9]{1,18}")  # with the word, as ConceptGraphs writes a scene


def read_scene(scene_id: str, document: Any, path: Path) -> Scene:
    """From an object with ``objects`` and perhaps ``axis_alignment``, or from its objects alone."""
    scene = _scene_row(scene_id, document, path)
    alignment, center = (spelt(scene.fields, names) for names in (_ALIGNMENT, ["scan_center"]))
    return Scene(
        scene_id,
        read_objects(_object_rows(scene)),
        numbers(scene, alignment, 16) if alignment else None,
        vector(scene, center) if center else None,
    )


def read_scores(scene_id: str, document: Any, path: Path) -> dict[int, float]:
    """A detector's confidence by object id. Empty if it gives none."""
    rows = _object_rows(_scene_row(scene_id, document, path)) if has_scores(document) else {}
    return {key: row.number(spelt(row.fields, _SCORE) or "score") for key, row in rows.items()}


def has_scores(document: Any) -> bool:
    """Whether any of this scene's objects has a confidence, as only a detector's do."""
    records = _records(_scene_row("", document, Path()))
    return isinstance(records, list) and any(isinstance(one, dict) and spelt(one, _SCORE) for one in records)


def _scene_row(scene_id: str, document: Any, path: Path) -> Row:
    is_bare = not isinstance(document, dict) or (document and all(map(_NUMBERED_KEY.fullmatch, document)))
    return Row({"objects": document} if is_bare else document, path, f"scene {scene_id}")


def _records(scene: Row) -> Any:
    """The objects as a list, also where they stand under their ids or, in lists, under their classes."""
    held = scene.fields.get(spelt(scene.fields, _OBJECTS) or spelt(scene.fields, ["data"], list) or "")
    if not isinstance(held, dict):
        return held
    records = []
    for key in held if all(map(_NUMBERED_KEY.fullmatch, held)) else sorted(held):
        if isinstance(held[key], list):
            parts, told = held[key], {"class": key}
        else:
            parts, told = [held[key]], {"name": key}
        if _NUMBERED_KEY.fullmatch(key):
            told = {"bbox_id": key} if "name" in told else {}
        records += [told | part if isinstance(part, dict) else part for part in parts]
    return records


def _object_rows(scene: Row) -> dict[int, Row]:
    """Each record, by its own id or else its position."""
    if (records := _records(scene)) is None:
        scene.value("objects")  # raises, and lists the fields that are there
    if not isinstance(records, list) or not all(isinstance(record, dict) for record in records):
        raise scene.error("objects must be a list of objects with id, label, center_position and size.")
    if len(records) > MAX_OBJECTS:
        raise scene.error(
            f"{len(records):,} objects are more than the limit of {MAX_OBJECTS:,}. Split the scene."
        )
    # Ids may be left out, but only all of them: made-up ones could clash with the rest.
    numbered = any(map(id_field, records))
    rows: dict[int, Row] = {}
    for index, record in enumerate(records):
        row = Row(record, scene.path, f"{scene.place}, object {index + 1}")
        ids = row.integers(id_field(record) or "id") if numbered else (index,)
        if len(ids) != 1:
            raise row.error("id must be one whole number.")
        if rows.setdefault(ids[0], row) is not row:
            raise scene.error(f"the object ids {examples(ids)} occur twice. Give each object its own.")
    return rows


def scene_document(scene: Scene) -> dict[str, Any]:
    """The JSON that ``read_scene`` reads back as this scene."""
    objects = [
        {
            "id": box.id,
            "label": box.label,
            "center_position": box.center,
            "size": box.lengths,
            "avg_rgba": box.rgb,
            "facing_deg": box.facing_deg,
            **({"normalizedAxes": box.own_box.axes} if box.own_box else {}),
        }
        for box in scene.objects
    ]
    return {"axis_alignment": scene.alignment, "scan_center": scene.scan_center, "objects": objects}


def content_hash(scenes: Iterable[Scene]) -> str:
    """Names what these scenes hold, however and wherever they were saved."""
    return short_hash(json.dumps([scene.id, scene_document(scene)]) for scene in scenes)


def scene_file(folder: Path, scene_id: str, own_name: str, suffixes: Sequence[str]) -> Path | None:
    """``ID.json``, ``ID/ID.json`` or ``ID/objects.json``, and likewise for geometry."""
    stems = (scene_id, f"{scene_id}/{scene_id}", f"{scene_id}/{own_name}")
    names = (f"{stem}{suffix}{packed}" for stem in stems for suffix in suffixes for packed in ("", ".gz"))
    found = list(filter(os.path.isfile, (folder / name for name in names)))
    if len(found) > 1:
        raise InputError(f"Both {found[0]} and {found[1]} describe the scene {scene_id}. Keep one.")
    return found[0] if found else None


def scene_names(folder: Path) -> list[str]:
    """The ids that the folder's files and folders could stand for."""
    paths = folder.glob("[!.]*")
    return sorted({path.name if path.is_dir() else stem_of(path) for path in paths})


def read_table(path: Path) -> dict[str, Any]:
    """Entries by scene id, for ``read_scene``: from an object table, or a folder of one file for each."""
    if path.is_dir():
        files = {key: scene_file(path, key, "objects", [".json"]) for key in scene_names(path)}
        if table := {key: read_json(file) for key, file in files.items() if file}:
            return table
        raise InputError(
            f"{path} is a folder, but holds neither objects such as scene0011_00.json nor a list of masks "
            "such as scene0011_00.txt. Name the folder that holds them, or a table's file."
        )
    document = read_json(path)
    if not isinstance(document, dict) or "objects" in document:
        raise InputError(
            f"{path} is not an object table: it must map each scene id to that scene's objects. If it holds "
            "one scene, name its folder."
        )
    return document
