"""The boxes that VSI-Bench's questions were made from, of ARKitScenes, ScanNet and ScanNet++ rooms."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from spatial_evals.data.offline import is_offline
from spatial_evals.errors import InputError, MissingDataError
from spatial_evals.files.rows import Row
from spatial_evals.records import Scene
from spatial_evals.scene.formats.scene_json import content_hash, read_scene, read_table
from spatial_evals.scene.graph.nodes import distinct_objects
from spatial_evals.scene.scannet.ids import is_scannet_id
from spatial_evals.scene.source import SceneSource

_FILES = {
    name: f"vsibench/meta_info/{name}_meta_info_val.json" for name in ("arkitscenes", "scannet", "scannetpp")
}
_PREFIX = "vsi/"
_AS_ASKED = {"coat hanger": "coat rack"}  # the questions' name for it


class VSIBoxes(SceneSource):
    """Its ScanNet scenes have the names of the object table's, and other objects in another frame."""

    files = tuple(_FILES.values())
    has_proposals = False
    _failure: Exception | None = None

    @cached_property
    def _entries(self) -> dict[str, tuple[str, Path, Any]]:
        """Each scene's data set, file and record."""
        if self._failure:  # or else every scene would try the download again
            raise self._failure.with_traceback(None)
        entries: dict[str, tuple[str, Path, Any]] = {}
        try:
            with self.data.advising():
                for dataset, name in _FILES.items():
                    path = self.data.require(name)
                    entries |= {key: (dataset, path, record) for key, record in read_table(path).items()}
                    self.data.digest(name)  # warns of a file that is not the official one
        except (InputError, MissingDataError) as error:
            self._failure = None if is_offline() and isinstance(error, MissingDataError) else error
            raise
        return entries

    def has(self, scene_id: str) -> bool:
        if self.entry is None and is_scannet_id(scene_id):  # among all sources, that names ScanNet's own
            return False
        if not all(map(self.data.find, self.files)):
            return self.entry is not None  # whose run downloads them
        return scene_id.removeprefix(_PREFIX) in self._entries

    def listed(self) -> list[str]:
        return sorted(self._entries)

    def _entry(self, scene_id: str) -> tuple[str, Path, Any]:
        if found := self._entries.get(scene_id.removeprefix(_PREFIX)):
            return found
        raise MissingDataError(f"VSI-Bench's boxes have no scene {scene_id}.")

    def load(self, scene_id: str) -> Scene:
        _, path, record = self._entry(scene_id)
        # Nothing else of the record is read: room_size is the answer to a question.
        boxes = Row(record if isinstance(record, dict) else {}, path, f"scene {scene_id}").value(
            "object_bbox"
        )
        things, _ = distinct_objects(read_scene(scene_id, {"objects": boxes}, path).objects)
        return Scene(
            scene_id, tuple(replace(one, label=_AS_ASKED.get(one.label, one.label)) for one in things)
        )

    def tags(self, scene_id: str) -> dict[str, str]:
        return {"dataset": self._entry(scene_id)[0]}

    def fingerprint(self, scene_ids: Sequence[str]) -> str:
        return content_hash(map(self.load, scene_ids))

    def remedy(self) -> str:
        named = "" if self.entry else f" Name its scenes as in {_PREFIX}scene0011_00."
        return f"`spatial-evals fetch scenes --source vsi` downloads VSI-Bench's boxes.{named}"
