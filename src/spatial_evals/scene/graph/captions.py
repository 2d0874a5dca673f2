"""A user's descriptions of objects."""

from __future__ import annotations

import json
import re
from pathlib import Path

from spatial_evals.errors import InputError
from spatial_evals.files.reading import read_json
from spatial_evals.files.rows import Row
from spatial_evals.signature import short_hash

Captions = dict[str, dict[int, tuple[str, ...]]]  # by scene id, then object id


def read_captions(path: Path) -> Captions:
    """JSON that maps a scene id, then an object id, to a text or a list of texts."""
    document = read_json(path)
    if not isinstance(document, dict) or not all(isinstance(scene, dict) for scene in document.values()):
        raise InputError(f'{path} must hold captions as {{"SCENE ID": {{"OBJECT ID": ["a caption"]}}}}.')
    captions: Captions = {}
    for scene_id, objects in document.items():
        row = Row(objects, path, f"scene {scene_id}")
        by_id = captions[scene_id] = {}
        for key in filter(row.has, objects):
            if not re.fullmatch(r"\s*-?[0-9]{1,18}\s*", key):
                raise row.error(f"the key {key[:40]!r} must be an object's id, which is a whole number.")
            by_id[int(key)] = by_id.get(int(key), ()) + row.texts(key)
    return captions


def captions_hash(captions: Captions) -> str:
    return short_hash([json.dumps(captions, sort_keys=True)])
