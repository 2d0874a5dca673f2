"""Reading a ``.npy`` file of dictionaries without running its pickle."""

from __future__ import annotations

import io
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np

from spatial_evals.errors import InputError
from spatial_evals.files.pickles import read_pickle
from spatial_evals.files.reading import read_bytes
from spatial_evals.scene.formats.scene_json import MAX_OBJECTS

MAX_BYTES = 8 << 20
_MAX_LENGTH = 256  # of one field's list or text


def read_records(path: Path, fields: Collection[str]) -> list[dict[str, Any]]:
    """These fields of each dictionary, as plain numbers, texts and flat lists."""
    stream = io.BytesIO(read_bytes(path, MAX_BYTES))
    try:
        np.lib.format.read_magic(stream)
        np.lib.format.read_array_header_1_0(stream)  # the pickle follows
    except Exception:  # NumPy lets its tokeniser's errors through
        raise InputError(f"{path} is not a NumPy file. Get it again.") from None
    records = read_pickle(stream, str(path))
    is_short_list = isinstance(records, list) and len(records) <= MAX_OBJECTS
    if not is_short_list or not all(isinstance(record, dict) for record in records):
        raise InputError(f"{path} is not an array of at most {MAX_OBJECTS:,} dictionaries. Get it again.")
    return [{name: _plain(record[name], path) for name in fields if name in record} for record in records]


def _plain(value: Any, path: Path, nested: bool = False) -> Any:
    if isinstance(value, np.ndarray) and value.ndim <= 1:
        value = value.tolist()
    if isinstance(value, list) and not nested and len(value) <= _MAX_LENGTH:
        return [_plain(part, path, nested=True) for part in value]
    if (
        value is None
        or isinstance(value, int | float)
        or (isinstance(value, str) and len(value) <= _MAX_LENGTH)
    ):
        return value
    raise InputError(f"{path} has a field that is not a number, a short text or a flat list. Get it again.")
