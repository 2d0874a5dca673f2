"""Scenes from the user's own ScanNet download."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from pydantic import Field

from spatial_evals.errors import MissingDataError, warn_once
from spatial_evals.options import Options, UserPath
from spatial_evals.records import Geometry, Scene
from spatial_evals.scene.formats.scene_json import content_hash
from spatial_evals.scene.scannet.scan import Scan
from spatial_evals.scene.source import SceneSource
from spatial_evals.signature import short_hash


class ScanNetOptions(Options):
    scannet_dir: UserPath | None = Field(
        default=None, description="Your ScanNet download, if it is not scannet/ in the data folder."
    )


class ScanNetFolder(SceneSource):
    options_model = ScanNetOptions
    options: ScanNetOptions
    _warned = False

    @property
    def _root(self) -> Path:
        chosen = self.options.scannet_dir
        if chosen and not chosen.is_dir():
            raise MissingDataError(f"scannet_dir {chosen} is not a folder. Check the path.")
        return chosen or self.data.root / "scannet"

    def _scan(self, scene_id: str) -> Scan:
        scan = Scan.find(self._root, scene_id)
        if scan is None:
            raise MissingDataError(f"There is no scan {scene_id}. {self.remedy()}")
        return scan

    def has(self, scene_id: str) -> bool:
        return Scan.find(self._root, scene_id) is not None

    def load(self, scene_id: str) -> Scene:
        scan = self._scan(scene_id)
        scene = scan.scene()
        if scene.alignment is None and not self._warned:  # once, as a whole download may lack it
            self._warned = True
            warn_once(_unaligned(scan))
        return scene

    def without_objects(self, scene_id: str) -> Scene:
        return self._scan(scene_id).scene(labelled=False)

    def geometry_key(self, scene_id: str) -> str:
        return self._scan(scene_id).geometry_key()

    def geometry(self, scene_id: str) -> Geometry:
        return self._scan(scene_id).geometry()

    def fingerprint(self, scene_ids: Sequence[str]) -> str:
        objects = content_hash(map(self.load, scene_ids))
        # Boxes show a change in their mesh, and test scans have none.
        meshes = [scan.mesh_hash() for scan in map(self._scan, scene_ids) if scan.is_test_scan]
        return short_hash([objects, *meshes]) if meshes else objects

    def remedy(self) -> str:
        return (
            f"Use your own ScanNet folder: put or link its scans at {self._root / 'scans'}, "
            "or name it with the option scannet_dir."
        )


def _unaligned(scan: Scan) -> str:
    remedy = (
        "ScanNet publishes none for its test scans."
        if scan.is_test_scan
        else "Its boxes will not match published ones. Get its text file from ScanNet v2."
    )
    return (
        f"The scan {scan.folder}, and perhaps others, has no axisAlignment in {scan.id}.txt. "
        f"It is used as it was scanned, so its walls may lie askew to the axes. {remedy}"
    )
