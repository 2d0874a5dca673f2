"""A folder of renders: ``<room_type>/<scene_id>/`` holds color.png and a ``<model>.png`` for each model."""

from __future__ import annotations

import json
import random
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from PIL import Image

from spatial_evals.errors import InputError
from spatial_evals.scene.render.cache import NOTE, save_png
from spatial_evals.scorers.layout.records import ROOM_TYPES
from spatial_evals.tasks.ideal.data.annotations import PICTURE_FILE

SCENES_PER_TYPE = 20
_SAMPLING_SEED = 2026
_NOT_MODELS = (Path(PICTURE_FILE).stem, "instance_segmentation")

Place = tuple[str, str]  # a room type and a scene id


def file_stem(model: str) -> str:
    stem = re.sub(r"[^\w.+-]+", "_", model, flags=re.ASCII).strip("._")[:120] or "model"
    return f"{stem}_model" if stem.lower() in _NOT_MODELS else stem


def save_render(image: Image.Image, path: Path, **note: str) -> None:
    """How a render was made is kept inside its file, so the two cannot part."""
    image.info = {NOTE: json.dumps(note)}
    save_png(image, path)


def read_note(path: Path) -> dict[str, str]:
    """What ``save_render`` noted: nothing, for a picture from elsewhere."""
    try:
        with Image.open(path) as image:
            note = json.loads(image.info.get(NOTE, "{}"))
            image.verify()
    except (OSError, ValueError, SyntaxError, RecursionError, Image.DecompressionBombError):
        raise InputError(f"{path} is missing or is not a whole picture. Run `ideal render` again.") from None
    return {key: str(value) for key, value in note.items()} if isinstance(note, dict) else {}


def find_renders(folder: Path) -> dict[str, dict[Place, Path]]:
    """By model and scene."""
    renders: dict[str, dict[Place, Path]] = defaultdict(dict)
    for path in sorted(folder.glob("*/*/[!.]*.png")):
        if path.stem not in _NOT_MODELS:
            renders[path.stem][path.parent.parent.name, path.parent.name] = path
    return dict(sorted(renders.items()))


def sample_scenes(places: Iterable[Place], per_type: int) -> list[Place]:
    """The authors' draw: one generator, run through the room types in their official order."""
    ids: dict[str, list[str]] = {room_type: [] for room_type in ROOM_TYPES}
    for room_type, scene_id in sorted(places):
        ids.setdefault(room_type, []).append(scene_id)
    generator = random.Random(_SAMPLING_SEED)
    return [
        (room_type, scene_id)
        for room_type, candidates in ids.items()
        for scene_id in sorted(generator.sample(candidates, min(per_type, len(candidates))))
    ]
