"""NPZ archives of ground-truth boxes: two corners, shape (2, 3), under ``{scene_id}_{object_id}``."""

from __future__ import annotations

import io
import re
import zipfile
import zlib
from collections.abc import Collection
from pathlib import Path

import numpy as np

from spatial_evals.errors import InputError
from spatial_evals.files.reading import read_bytes
from spatial_evals.scorers.boxes.geometry import MAX_COORDINATE, Box

MAX_ENTRY_BYTES = 4096  # a box with its header takes under 200
_KEY = re.compile(r"(.+)_(\d{1,9})\.npy")


def read_box_archive(path: Path, scene_ids: Collection[str]) -> dict[str, dict[int, Box]]:
    """The boxes of those of these scenes that the archive has, by scene and object id."""
    scenes: dict[str, dict[int, Box]] = {}
    try:
        with zipfile.ZipFile(io.BytesIO(read_bytes(path))) as archive:
            for entry in archive.infolist():
                key = _KEY.fullmatch(entry.filename)
                if key and key[1] in scene_ids:
                    with archive.open(entry) as file:
                        box = _box(file.read(MAX_ENTRY_BYTES), f"{path}, key {key[1]}_{key[2]}")
                    scenes.setdefault(key[1], {})[int(key[2])] = box
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(f"{path} is not a readable NPZ archive ({error}). Get it again.") from None
    return scenes


def _box(content: bytes, where: str) -> Box:
    try:
        corners = np.lib.format.read_array(io.BytesIO(content), allow_pickle=False)
    except Exception:  # NumPy's parser lets several kinds through
        corners = np.empty(0)
    if corners.shape != (2, 3) or corners.dtype.kind not in "fiu":
        raise InputError(f"{where}: expected a (2, 3) array of numbers. Get the file again.")
    low, high = corners.tolist()
    # A flat box may stand: the published files are not the user's to mend, and it only cannot be hit.
    if not all(-MAX_COORDINATE < start <= end < MAX_COORDINATE for start, end in zip(low, high, strict=True)):
        raise InputError(
            f"{where}: {[low, high]} is not a minimum corner and then a maximum corner of finite numbers. "
            "Get the file again."
        )
    return tuple(low), tuple(high)
