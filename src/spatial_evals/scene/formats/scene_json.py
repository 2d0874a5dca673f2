"""A scene as JSON: one entry of the object table, or one file of a scene folder."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from spatial_evals.errors import InputError, examples
from spatial_evals.files.reading import read_json
from spatial_evals.files.rows import Row
from spatial_evals.records import Scene
from spatial_evals.scene.formats.object_fields import (
    SCORE,
    id_field,
    numbers,
    read_id,
    read_object,
    spelt,
    vector,
)
from spatial_evals.signature import short_hash

TABLE_NAME = "scenes/scannet_objects.json.gz"  # under the data folder
PROPOSALS_NAME = "scenes/scannet_proposals.json.gz"
MAX_OBJECTS = 5_000  # in one scene
_OBJECTS = ("objects", "segGroups", "instances")
_ALIGNMENT = ("axis_alignment", "axis_align_matrix")
_NUMBERED_KEY = re.compile(r"object_\d+")  # as ConceptGraphs writes a scene


def read_scene(scene_id: str, document: Any, path: Path) -> Scene:
    """From an object with ``objects`` and perhaps ``axis_alignment``, or from its objects alone."""
    scene = _scene_row(scene_id, document, path)
    objects = [read_object(row, position) for row, position in _object_rows(scene)]
    alignment, center = (spelt(scene.fields, names) for names in (_ALIGNMENT, ["scan_center"]))
    if repeated := [key for key, count in Counter(box.id for box in objects).items() if count > 1]:
        raise scene.error(f"the object ids {examples(repeated)} occur twice. Give each object its own.")
    return Scene(
        scene_id,
        tuple(sorted(objects, key=lambda box: box.id)),
        numbers(scene, alignment, 16) if alignment else None,
        vector(scene, center) if center else None,
    )


def read_scores(scene_id: str, document: Any, path: Path) -> dict[int, float]:
    """A detector's confidence by object id. Empty if it gives none."""
    if not has_scores(document):
        return {}
    rows = _object_rows(_scene_row(scene_id, document, path))
    return {read_id(row, position): row.number(spelt(row.fields, SCORE) or "score") for row, position in rows}


def has_scores(document: Any) -> bool:
    """Whether any of this scene's objects has a confidence, as only a detector's do."""
    fields = _scene_fields(document)
    records = fields.get(spelt(fields, _OBJECTS) or "objects")
    return isinstance(records, list) and any(isinstance(one, dict) and spelt(one, SCORE) for one in records)


def _scene_fields(document: Any) -> dict[str, Any]:
    if not isinstance(document, dict):
        return {"objects": document}
    is_numbered = document and all(map(_NUMBERED_KEY.fullmatch, document))
    return {"objects": list(document.values())} if is_numbered else document


def _scene_row(scene_id: str, document: Any, path: Path) -> Row:
    return Row(_scene_fields(document), path, f"scene {scene_id}")


def _object_rows(scene: Row) -> list[tuple[Row, int | None]]:
    """Each record, with its position if that is to be its id."""
    records = scene.value(spelt(scene.fields, _OBJECTS) or "objects")
    if not isinstance(records, list) or not all(isinstance(record, dict) for record in records):
        raise scene.error("objects must be a list of objects with id, label, center_position and size.")
    if len(records) > MAX_OBJECTS:
        raise scene.error(
            f"{len(records):,} objects are more than the limit of {MAX_OBJECTS:,}. Split the scene."
        )
    # Ids may be left out, but only all of them: made-up ones could clash with the rest.
    numbered = any(map(id_field, records))
    return [
        (Row(record, scene.path, f"{scene.place}, object {index + 1}"), None if numbered else index)
        for index, record in enumerate(records)
    ]


def scene_document(scene: Scene) -> dict[str, Any]:
    """The JSON that ``read_scene`` reads back as this scene."""
    objects = [
        {
            "id": box.id,
            "label": box.label,
            "center_position": box.center,
            "size": box.size,
            "avg_rgba": box.rgb,
            "facing_deg": box.facing_deg,
        }
        for box in scene.objects
    ]
    return {"axis_alignment": scene.alignment, "scan_center": scene.scan_center, "objects": objects}


def content_hash(scenes: Iterable[Scene]) -> str:
    """Names what these scenes hold, however and wherever they were saved."""
    return short_hash(json.dumps([scene.id, scene_document(scene)]) for scene in scenes)


def read_table(path: Path) -> dict[str, Any]:
    """An object table's entries by scene id, for ``read_scene``."""
    document = read_json(path)
    if not isinstance(document, dict) or "objects" in document:
        raise InputError(f"{path} is not an object table: it must map each scene id to that scene's objects.")
    return document
