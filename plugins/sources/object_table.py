"""Scenes from an object table: one JSON file of labelled boxes for many scenes."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from spatial_evals.data.catalogue import Entry
from spatial_evals.data.folder import DataFolder
from spatial_evals.errors import InputError
from spatial_evals.options import Options
from spatial_evals.records import Scene
from spatial_evals.scene.formats.scene_json import (
    TABLE_NAME,
    content_hash,
    has_scores,
    read_scene,
    read_table,
)
from spatial_evals.scene.source import SceneSource
from spatial_evals.scene.units import scene_in_metres

_REBUILD = "To rebuild it, delete it and run `spatial-evals fetch scenes`."
_NOT_METRES = "This table must be in metres. Or move it, and give the options object_table and object_units."


class ObjectTable(SceneSource):
    """The data folder's table of true objects, or the one at ``own_path``."""

    def __init__(self, entry: Entry | None, options: Options, data: DataFolder, own_path: Path | None = None):
        super().__init__(entry, options, data)
        self._own_path, self._is_own = own_path, own_path is not None

    @cached_property
    def _path(self) -> Path:
        return self._own_path or self.data.find(TABLE_NAME) or self.data.root / TABLE_NAME

    @cached_property
    def _entries(self) -> dict[str, Any] | InputError:
        if not self._path.is_file():
            return {}
        try:
            return read_table(self._path)
        except InputError as error:  # kept, so that a damaged file is read once and not once a scene
            return error if self._is_own else InputError(f"{error} {_REBUILD}")

    def _table(self) -> dict[str, Any]:
        if isinstance(self._entries, InputError):
            raise InputError(str(self._entries))
        return self._entries

    def has(self, scene_id: str) -> bool:
        return scene_id in self._table()

    def listed(self) -> list[str] | None:
        return sorted(self._table()) if self._is_own else None

    def load(self, scene_id: str) -> Scene:
        entry = self._table()[scene_id]
        if not self._is_own and has_scores(entry):
            raise InputError(
                f"{self._path} is the place of the true objects, but those of {scene_id} have a detector's "
                "scores. Move the file, name it with the option object_table, and fetch the scenes again."
            )
        scene = read_scene(scene_id, entry, self._path)
        return scene if self._is_own else scene_in_metres(scene, None, self._path, _NOT_METRES)

    def fingerprint(self, scene_ids: Sequence[str]) -> str:
        return content_hash(map(self.load, scene_ids))

    def remedy(self) -> str:
        return (
            "Fetch the object boxes, if you accept ScanNet's terms of use: "
            f"`spatial-evals fetch scenes --accept-scannet-terms` writes {self._path}."
        )
