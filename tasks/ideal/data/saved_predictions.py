"""The authors' folder of predictions: ``<room_type>/<scene_id>/<model>.json``."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from spatial_evals.errors import InputError
from spatial_evals.extend.format import Answers, Format
from spatial_evals.files.reading import read_json
from spatial_evals.files.rows import Row
from spatial_evals.options import choose
from spatial_evals.scorers.layout.records import ROOM_TYPES
from spatial_evals.scorers.layout.reply import find_document, normalised, read_layout
from spatial_evals.tasks.ideal.data.annotations import ANNOTATION_FILES

# Marks a reply as a saved file, which upstream scores without the repairs that a reply gets.
_SAVED = "saved_prediction"
_PATTERNS = ("*.json", "*.json.gz")


def saved_files(path: Path) -> dict[str, dict[str, Path]]:
    """By model and scene. ``path`` is the folder, one room type's or scene's part of it, or one file."""
    path = path.absolute()
    depths = ("", "*/", "*/*/")
    found = [f for d in depths for p in _PATTERNS for f in path.glob(d + p)] if path.is_dir() else [path]
    files: dict[str, dict[str, Path]] = defaultdict(dict)
    for file in sorted(found):
        name, scene = file.name.removesuffix(".gz"), file.parent
        in_scene = scene.parent.name in ROOM_TYPES or scene.name.rpartition("_s")[0] in ROOM_TYPES
        if not in_scene or not name.endswith(".json") or name.startswith(".") or name in ANNOTATION_FILES:
            continue
        other = files[name.removesuffix(".json")].setdefault(scene.name, file)
        if other != file:
            raise InputError(f"{other} and {file} are both predictions for {scene.name}. Remove one.")
    return dict(sorted(files.items()))


class SavedFiles(Format):
    answer = _SAVED

    def open(self, path: Path) -> list[Row] | None:
        models, chosen = saved_files(path), self.benchmark.options.predictions_of
        if not models or self.flags.get("id_field") or self.flags.get("prediction_field"):
            return None
        if chosen is None and len(models) > 1:
            raise InputError(
                f"{path} holds the predictions of {', '.join(models)}. Choose one with --predictions-of NAME."
            )
        choose("predictions of", name := chosen or next(iter(models)), models, str(path))
        # As text, or a result file would turn a NaN into null and score differently the next time.
        saved = {scene_id: (file, json.dumps(read_json(file))) for scene_id, file in models[name].items()}
        return [Row({"id": key, _SAVED: text}, file, "the layout") for key, (file, text) in saved.items()]

    def matches(self, rows: Sequence[Row]) -> bool:
        return False  # it is known by where it lies

    def convert(self, answers: Answers) -> list[Any]:
        return [{_SAVED: text} for text in super().convert(answers)]


def document_in(content: Any, extract: str) -> Any:
    """The prediction document in a reply's text, in a JSON object or in a saved file; else None."""
    if isinstance(content, str):
        return normalised(read_layout(content) if extract == "answer" else find_document(content))
    if isinstance(content, dict) and content.keys() == {_SAVED}:
        return find_document(str(content[_SAVED]))
    return normalised(content)
