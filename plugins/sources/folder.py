"""A user's own scenes, named by ``settings.scenes`` of a catalogue entry."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from pydantic import Field

from spatial_evals.errors import InputError
from spatial_evals.files.reading import read_json
from spatial_evals.options import Options, UserPath, take
from spatial_evals.plugins.sources.object_table import ObjectTable
from spatial_evals.plugins.sources.scannet import ScanNetFolder, ScanNetOptions
from spatial_evals.records import Geometry, Scene
from spatial_evals.scene.formats.geometry_files import SUFFIXES, GlbColors, MeshOptions, read_geometry
from spatial_evals.scene.formats.identity import geometry_hash
from spatial_evals.scene.formats.scene_json import content_hash, read_scene, scene_file, scene_names
from spatial_evals.scene.scannet.scan import is_file_name
from spatial_evals.scene.source import SceneSource
from spatial_evals.scene.units import Units, geometry_in_metres, say_which, scene_in_metres
from spatial_evals.signature import short_hash

_WHICH_UNIT = f"{say_which('scene_units')} It may stand among the catalogue entry's settings too."


class FolderOptions(MeshOptions):
    scenes_dir: UserPath | None = Field(
        default=None, description="The folder of scenes, in place of the one that the catalogue names."
    )
    scene_units: Units | None = Field(
        default=None, description="The unit of your scenes' boxes and meshes: m, cm or mm."
    )


class SceneFolder(SceneSource):
    """Per scene, a JSON file of objects, a mesh or cloud, or both. Or ScanNet scans, or an object table."""

    options_model = FolderOptions
    options: FolderOptions
    whose = "user"

    @cached_property
    def _root(self) -> Path:
        if self.options.scenes_dir:
            return Path(self.options.scenes_dir)
        name = Path(str(self.entry.settings.get("scenes", "scenes") if self.entry else "scenes")).expanduser()
        bases = filter(None, [self.entry.folder if self.entry else None, self.data.root])
        places = [base / name for base in bases]
        return next(filter(os.path.exists, places), places[0])

    @cached_property
    def _glb_colors(self) -> GlbColors:
        """The option if it is given, or else the catalogue entry's setting."""
        given = self.options.model_dump(exclude_unset=True)
        return take(MeshOptions, (self.entry.settings if self.entry else {}) | given).glb_colors

    @cached_property
    def _units(self) -> Units | None:
        """Likewise."""
        stated = self.options.scene_units or (self.entry and self.entry.settings.get("scene_units"))
        return take(FolderOptions, {"scene_units": stated}).scene_units

    @cached_property
    def _standard(self) -> SceneSource | None:
        """The source for a layout that is not the folder's own."""
        if self._root.is_file():
            return ObjectTable(self.entry, Options(), self.data, self._root)
        if self._root.is_dir():
            return ScanNetFolder(self.entry, ScanNetOptions(scannet_dir=self._root), self.data)
        return None

    def _delegate(self, scene_id: str) -> SceneSource | None:
        if self._objects_file(scene_id):
            return None
        return self._standard if self._standard and self._standard.has(scene_id) else None

    def _file(self, scene_id: str, own_name: str, suffixes: Sequence[str]) -> Path | None:
        return scene_file(self._root, scene_id, own_name, suffixes) if is_file_name(scene_id) else None

    def _objects_file(self, scene_id: str) -> Path | None:
        return self._file(scene_id, "objects", [".json"])

    def _geometry_file(self, scene_id: str) -> Path | None:
        return self._file(scene_id, "mesh", SUFFIXES)

    def has(self, scene_id: str) -> bool:
        return bool(self._objects_file(scene_id) or self._delegate(scene_id) or self._geometry_file(scene_id))

    def listed(self) -> list[str] | None:
        if not (self.options.scenes_dir or (self.entry and "scenes" in self.entry.settings)):
            return None
        if self._standard is None:
            raise InputError(f"{self._root} is neither a folder of scenes nor a table. Check the path.")
        if self._root.is_file():
            return self._standard.listed()
        return sorted(filter(self.has, {*scene_names(self._root), *scene_names(self._root / "scans")}))

    def load(self, scene_id: str) -> Scene:
        if path := self._objects_file(scene_id):
            scene = read_scene(scene_id, read_json(path), path)
        elif source := self._delegate(scene_id):
            scene = source.load(scene_id)
            if isinstance(source, ScanNetFolder):  # whose format is in metres
                return scene
        else:
            return Scene(scene_id, ())
        return scene_in_metres(scene, self._units, path or self._root, _WHICH_UNIT)

    def without_objects(self, scene_id: str) -> Scene | None:
        source = self._delegate(scene_id)
        return source.without_objects(scene_id) if source else None

    def geometry_key(self, scene_id: str) -> str | None:
        if source := self._delegate(scene_id):
            return source.geometry_key(scene_id)
        path = self._geometry_file(scene_id)
        if path is None:
            return None
        digest = geometry_hash(path, self._glb_colors)
        if digest not in self._kinds:
            # Only the content tells a mesh from a cloud. Reading it also finds damage before a run starts.
            self._kinds[digest] = "points" if self._read(path).faces is None else "mesh"
        return f"{self._kinds[digest]}:{digest[:16]}{self._units or ''}"

    @cached_property
    def _kinds(self) -> dict[str, str]:
        return {}

    def _read(self, path: Path) -> Geometry:
        geometry = read_geometry(path, glb_colors=self._glb_colors)
        return geometry_in_metres(geometry, self._units, path, _WHICH_UNIT)

    def geometry(self, scene_id: str) -> Geometry | None:
        if source := self._delegate(scene_id):
            return source.geometry(scene_id)
        path = self._geometry_file(scene_id)
        return self._read(path) if path else None

    def fingerprint(self, scene_ids: Sequence[str]) -> str:
        objects = content_hash(map(self.load, scene_ids))
        # Unlike a scan's boxes, these are not derived from the mesh, so they would not show a change in it.
        files = [path for key in scene_ids if not self._delegate(key) and (path := self._geometry_file(key))]
        meshes = [geometry_hash(path, self._glb_colors) for path in files]
        content = short_hash([objects, *meshes]) if meshes else objects
        return f"{content}-{self._units}" if self._units else content

    def remedy(self) -> str:
        if self._root.is_file():
            return f"Add the scenes to the object table {self._root}."
        return (
            f"Put each scene in {self._root} as SCENE_ID.json (its objects) or SCENE_ID.ply (its mesh), "
            "or name another folder with `settings: {scenes: FOLDER}` in the catalogue entry."
        )
