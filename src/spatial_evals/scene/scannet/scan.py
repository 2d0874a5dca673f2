"""One raw ScanNet scan: its mesh, segments, aggregation and alignment."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from spatial_evals.data.cache import cache_folder
from spatial_evals.errors import InputError, MissingFilesError, SpatialEvalsError
from spatial_evals.files.reading import read_json, read_text
from spatial_evals.files.rows import Row
from spatial_evals.files.writing import write_json
from spatial_evals.records import Geometry, Scene
from spatial_evals.scene.formats.geometry_files import read_geometry
from spatial_evals.scene.formats.identity import file_stamp, geometry_hash
from spatial_evals.scene.formats.scene_json import read_scene, scene_document
from spatial_evals.scene.scannet.ids import is_unannotated

_MESH = "_vh_clean_2.ply"
_SEGMENTS = "_vh_clean_2.0.010000.segs.json"
_AGGREGATION = ".aggregation.json"
_INFO = ".txt"
_PARTS = (_MESH, _SEGMENTS, _AGGREGATION, _INFO)
_TEST_FOLDER = "scans_test"
_CACHE_VERSION = "1"


def is_file_name(scene_id: str) -> bool:
    """Whether a scene id can name a file within a folder, and nothing outside it."""
    return bool(re.fullmatch(r"[^/\\:\0]{1,200}", scene_id)) and scene_id not in (".", "..")


def read_scan_info(path: Path) -> tuple[str | None, tuple[float, ...] | None]:
    """The scene type and the alignment in a scan's ``key = value`` file. Either may be absent."""
    lines = (line.partition("=") for line in read_text(path, 1 << 20).splitlines())
    fields = {key.strip(): value.strip() for key, equals, value in lines if equals}
    if not fields:
        raise InputError(f"{path} has no lines of the form key = value. Get it again.")
    if "axisAlignment" not in fields:
        return fields.get("sceneType"), None
    with suppress(ValueError):
        matrix = tuple(map(float, fields["axisAlignment"].split()))
        if len(matrix) == 16 and np.isfinite(matrix).all():
            return fields.get("sceneType"), matrix
    raise InputError(f"{path}: axisAlignment must be 16 numbers. Get the file again.")


@dataclass(frozen=True)
class Scan:
    folder: Path
    id: str

    @classmethod
    def find(cls, root: Path, scene_id: str) -> Scan | None:
        """The scan under ``root`` or its ``scans`` or ``scans_test`` folder, even if incomplete.

        A folder with the text file alone, as beside a download of video frames, is no scan.
        """
        if not is_file_name(scene_id):
            return None
        scans = (cls(root / parent / scene_id, scene_id) for parent in ("scans", _TEST_FOLDER, "."))
        return next((scan for scan in scans if any(map(scan._has, (_MESH, _SEGMENTS, _AGGREGATION)))), None)

    @property
    def is_test_scan(self) -> bool:
        """Whether this is a mesh for which ScanNet publishes neither objects nor an alignment."""
        withheld = is_unannotated(self.id) or self.folder.parent.name == _TEST_FOLDER
        return withheld and not self._has(_AGGREGATION)

    def _path(self, part: str) -> Path:
        return self.folder / f"{self.id}{part}"

    def _has(self, part: str) -> bool:
        return os.path.isfile(self._path(part))  # noqa: PTH113 - Path.is_file raises on a closed folder

    def _stamp(self, *parts: str) -> str:
        if self.is_test_scan:
            parts = (_MESH, *filter(self._has, [_INFO]))
        if missing := [self._path(part).name for part in parts if not self._has(part)]:
            raise MissingFilesError(
                f"The scan {self.folder} lacks {', '.join(missing)}. "
                "Download that from ScanNet, or move the folder away to use another source of scenes.",
                [self.folder / name for name in missing],
            )
        return file_stamp(*map(self._path, parts))

    def scene(self, labelled: bool = True) -> Scene:
        """The aligned boxes, of which a test scan has none. They are derived once and then cached."""
        stamp = self._stamp(*_PARTS) if labelled else self._stamp(_MESH, _INFO)
        cached = cache_folder("scans") / f"{stamp}-{_CACHE_VERSION}.json"
        with suppress(SpatialEvalsError):
            return read_scene(self.id, read_json(cached), cached)
        scene = read_scene(self.id, self._derive(labelled), self._path(_AGGREGATION))
        with suppress(SpatialEvalsError):  # a full disk costs only time
            write_json(cached, scene_document(scene))
        return scene

    def geometry_key(self) -> str:
        return f"mesh:{self._stamp(_MESH, _INFO)}"

    def mesh_hash(self) -> str:
        """Names the mesh by its content."""
        return geometry_hash(self._path(_MESH))

    def geometry(self) -> Geometry:
        """The mesh in the aligned frame."""
        mesh = read_geometry(self._path(_MESH))
        return replace(mesh, vertices=_aligned(mesh.vertices, self._alignment()))

    def _alignment(self) -> tuple[float, ...] | None:
        if self.is_test_scan and not self._has(_INFO):
            return None
        return read_scan_info(self._path(_INFO))[1]

    def _derive(self, labelled: bool) -> dict[str, Any]:
        mesh, alignment = read_geometry(self._path(_MESH)), self._alignment()
        raw = np.asarray(mesh.vertices, float)
        labelled = labelled and not self.is_test_scan
        objects = self._objects(_aligned(raw, alignment), mesh.colors) if labelled else []
        center = _rounded((raw.min(axis=0) + raw.max(axis=0)) / 2)
        return {"axis_alignment": alignment and list(alignment), "scan_center": center, "objects": objects}

    def _objects(self, vertices: np.ndarray, colors: np.ndarray | None) -> list[dict[str, Any]]:
        segments = self._segments(len(vertices))
        order = np.argsort(segments, kind="stable")
        names, starts = np.unique(segments[order], return_index=True)
        members = dict(zip(names.tolist(), np.split(order, starts[1:]), strict=True))
        objects = []
        for group in self._groups():
            listed = dict.fromkeys(group.integers("segments"))
            if unknown := [segment for segment in listed if segment not in members]:
                raise group.error(
                    f"segment {unknown[0]} is not in {self._path(_SEGMENTS).name}. Use the files of one scan."
                )
            if not listed:
                continue
            chosen = np.concatenate([members[segment] for segment in listed])
            low, high = vertices[chosen].min(axis=0), vertices[chosen].max(axis=0)
            objects.append(
                {
                    "id": group.value("objectId"),
                    "label": group.text("label"),
                    "center_position": _rounded((low + high) / 2),
                    "size": _rounded(high - low),
                    "avg_rgba": None if colors is None else colors[chosen].mean(0).round().tolist(),
                }
            )
        return objects

    def _listed(self, part: str, key: str) -> list[Any]:
        document = read_json(self._path(part))
        if not isinstance(document, dict) or not isinstance(document.get(key), list):
            raise InputError(f"{self._path(part)} has no list {key}. Get the file again from ScanNet.")
        return document[key]

    def _segments(self, vertex_count: int) -> np.ndarray:
        indices, path = self._listed(_SEGMENTS, "segIndices"), self._path(_SEGMENTS)
        if len(indices) != vertex_count:
            raise InputError(
                f"{path} covers {len(indices):,} vertices, but {self._path(_MESH).name} has "
                f"{vertex_count:,}. Use the unchanged files of one scan."
            )
        if not all(type(index) is int and abs(index) < 1 << 62 for index in indices):
            raise InputError(f"{path}: segIndices must be whole numbers. Get the file again from ScanNet.")
        return np.array(indices)

    def _groups(self) -> list[Row]:
        path, groups = self._path(_AGGREGATION), self._listed(_AGGREGATION, "segGroups")
        if not all(isinstance(group, dict) for group in groups):
            raise InputError(f"{path}: segGroups must hold objects. Get the file again from ScanNet.")
        return [Row(group, path, f"group {number}") for number, group in enumerate(groups, 1)]


def _aligned(vertices: np.ndarray, alignment: tuple[float, ...] | None) -> np.ndarray:
    if alignment is None:
        return vertices
    matrix = np.reshape(alignment, (4, 4))
    return vertices @ matrix[:3, :3].T + matrix[:3, 3]


def _rounded(vector: np.ndarray) -> list[float]:
    # To a micrometre, so that the signature does not depend on a machine's last bits.
    return (vector.round(6) + 0.0).tolist()
