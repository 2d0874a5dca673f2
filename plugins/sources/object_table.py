"""Scenes from an object table: one JSON file of labelled boxes for many scenes."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import Field

from spatial_evals.errors import InputError
from spatial_evals.extend.scene_source import SceneSource
from spatial_evals.options import Options, UserPath
from spatial_evals.records import Scene
from spatial_evals.scene.formats.scene_json import TABLE_NAME, content_hash, read_scene, read_table


class TableOptions(Options):
    object_table: UserPath | None = Field(
        default=None, description="An object table of your own, in place of the data folder's."
    )


class ObjectTable(SceneSource):
    options_model = TableOptions
    options: TableOptions

    @cached_property
    def _path(self) -> Path:
        return self.options.object_table or self.data.find(TABLE_NAME) or self.data.root / TABLE_NAME

    @cached_property
    def _entries(self) -> dict[str, Any] | InputError:
        if not self.options.object_table and not self._path.is_file():
            return {}
        try:
            return read_table(self._path)
        except InputError as error:  # kept, so that a damaged file is read once and not once a scene
            again = (
                ""
                if self.options.object_table
                else " To rebuild it, delete it and run `spatial-evals fetch scenes`."
            )
            return InputError(f"{error}{again}")

    def _table(self) -> dict[str, Any]:
        if isinstance(self._entries, InputError):
            raise InputError(str(self._entries))
        return self._entries

    def has(self, scene_id: str) -> bool:
        return scene_id in self._table()

    def listed(self) -> list[str] | None:
        return sorted(self._table()) if self.options.object_table else None

    def load(self, scene_id: str) -> Scene:
        return read_scene(scene_id, self._table()[scene_id], self._path)

    def fingerprint(self, scene_ids: Sequence[str]) -> str:
        return content_hash(map(self.load, scene_ids))

    def remedy(self) -> str:
        if self.options.object_table:
            return f"Add the scenes to your object table {self._path}."
        return (
            "Fetch the object boxes, if you accept ScanNet's terms of use: "
            f"`spatial-evals fetch scenes --accept-scannet-terms` writes {self._path}."
        )
