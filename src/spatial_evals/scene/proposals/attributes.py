"""Chat-Scene's attributes file: for each scene, ``objects`` (labels) and ``locs`` (centre, then size)."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from spatial_evals.errors import InputError
from spatial_evals.files.tensors import read_tensors
from spatial_evals.scene.formats.scene_json import MAX_OBJECTS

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
