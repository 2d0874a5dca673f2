"""IDEAL-Scenes in the data folder.

The first download saves the repository's listing beside the scenes. A folder with that listing stands
for the whole repository, however little of it has arrived. A folder with scenes and no listing is the
user's own set, and is complete as it is.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from spatial_evals.data.catalogue import DataFile, blob_id
from spatial_evals.data.folder import DataFolder
from spatial_evals.data.offline import NotFetchedError, how_to_download, is_offline
from spatial_evals.data.retrying import DownloadError, in_parallel
from spatial_evals.data.revisions import is_commit
from spatial_evals.errors import MissingDataError, OptionError, examples, on_unexpected_shape, warn_once
from spatial_evals.files.reading import read_bytes, read_json
from spatial_evals.files.writing import write_json
from spatial_evals.scorers.layout.records import ROOM_TYPES
from spatial_evals.signature import short_hash
from spatial_evals.tasks.ideal.data.annotations import (
    ANNOTATION_FILES,
    BLEND_FILE,
    PICTURE_FILE,
    TRUTH_FILE,
    find_file,
)
from spatial_evals.tasks.ideal.data.scene_set import SceneSet, StoredScene

if TYPE_CHECKING:
    from spatial_evals.data.hub import Repository

FOLDER = "IDEAL-Scenes"
LISTING_FILE = "hub_listing.json"
_WANTED = "|".join(map(re.escape, (*ANNOTATION_FILES, PICTURE_FILE, BLEND_FILE)))
_SCENE_FILE = re.compile(rf"(\w[\w-]*)/(\w[\w-]*)/({_WANTED})", re.ASCII)

# By path: the git ``blob`` id, and for a large file its ``sha256``. So a file counts before it arrives.
Listing = dict[str, dict[str, str]]


def _missing(files: Sequence[tuple[StoredScene, str]]) -> str:
    (scene, name), *others = files
    return f"{scene.folder / name} is missing" + (f" (and {len(others):,} more)." if others else ".")


class PublishedScenes(SceneSet):
    """A ``chosen`` repository is listed even if the folder has scenes, which completes a partial copy."""

    def __init__(self, data: DataFolder, official: str, chosen: str | None = None):
        self.root = data.root / FOLDER
        if not self.root.is_dir() and any((data.root / room_type).is_dir() for room_type in ROOM_TYPES):
            self.root = data.root
        self._data = data
        self._repository = chosen or official
        self._official, self._chosen = official, chosen
        self._is_compared = False
        self._departures: dict[str, Any] = {}  # found while the files are compared with the listing
        self._revision: str | None = None  # the saved listing's

    @cached_property
    def _hub(self) -> Repository:
        return self._data.repository(self._repository, self._revision)

    @cached_property
    def _on_disk(self) -> list[tuple[str, str]]:
        folders = (folder for folder in self.root.glob("[!._]*/[!.]*") if find_file(folder, TRUTH_FILE))
        return [(folder.parent.name, folder.name) for folder in folders]

    @cached_property
    def _listing(self) -> Listing | None:
        # Scenes first: another process writes its listing before its first scene.
        has_scenes, path = bool(self._on_disk), self.root / LISTING_FILE
        if path.is_file():
            return self._read_listing(path)
        if has_scenes and not self._chosen:
            return None
        files = self._list_repository()
        write_json(path, {"repository": self._repository, "revision": self._hub.revision, "files": files})
        self._hub.record(self.root)
        return files

    def _list_repository(self) -> Listing:
        remedy = (
            f"You may put <room_type>/<scene_id>/ folders in {self.root}, or use the generated split `rooms`."
        )
        if is_offline():
            raise NotFetchedError(
                f"The scenes of {self._repository} are missing. {how_to_download()} {remedy}"
            )
        try:
            files = {
                path: {"blob": file.blob_id, "sha256": file.lfs.sha256 if file.lfs else ""}
                for path, file in self._hub.files().items()
                if _SCENE_FILE.fullmatch(path)
            }
        except DownloadError as error:
            raise NotFetchedError(f"Could not list {self._repository}: {error}. {remedy}") from None
        if not any(path.endswith(TRUTH_FILE) and file["blob"] for path, file in files.items()):
            raise MissingDataError(f"{self._repository} has no <room_type>/<scene_id>/{TRUTH_FILE}. {remedy}")
        return files

    def _read_listing(self, path: Path) -> Listing:
        document = read_json(path)
        remedy = f"Delete it and run once with the option repository={self._repository}."
        with on_unexpected_shape(lambda _: f"{path} is damaged. {remedy}"):
            repository = document["repository"]
            files = {
                name: {key: f[key] for key in ("blob", "sha256")} for name, f in document["files"].items()
            }
            if any(name.count("/") != 2 or {"", ".."} & set(name.split("/")) for name in files):
                raise KeyError("files")
        if self._chosen not in (None, repository):
            raise OptionError(f"{self.root} holds {repository}, not {self._chosen}. Use another data folder.")
        self._repository = repository
        self._revision = document["revision"] if is_commit(document.get("revision")) else None
        return files

    def names(self) -> list[tuple[str, str]]:
        if self._listing is None:
            return self._on_disk
        parts = (path.split("/") for path in self._listing)
        listed = [(room_type, scene_id) for room_type, scene_id, name in parts if name == TRUTH_FILE]
        if others := sorted(scene_id for _, scene_id in set(self._on_disk) - set(listed)):
            warn_once(
                f"{self.root} has scenes that {self._repository} has not: {examples(others)}. They are left "
                "out. Keep your own scenes in a data folder of their own."
            )
        return listed

    def _listed(self, scene: StoredScene, name: str) -> dict[str, str] | None:
        return (self._listing or {}).get(f"{scene.room_type}/{scene.id}/{name}")

    def provide(self, scenes: Sequence[StoredScene], files: Sequence[str]) -> None:
        absent = [
            (scene, name)
            for scene in scenes
            for name in files
            if (name not in ANNOTATION_FILES or self._listed(scene, name))
            and not find_file(scene.folder, name)
        ]
        if foreign := [(scene, name) for scene, name in absent if not self._on_hub(scene, name)]:
            raise MissingDataError(f"{_missing(foreign)} Put it there, or leave its scene out with `subset`.")
        if not absent:
            return
        if is_offline():
            raise NotFetchedError(f"{_missing(absent)} {how_to_download()} Or put it there.")
        self._download(absent[0])  # alone, as it settles the revision of all
        self._hub.record(self.root)
        if failures := in_parallel(self._download, absent[1:], FOLDER):
            raise failures[0]

    def check_picture(self, scene: StoredScene) -> None:
        if is_offline() or not self._on_hub(scene, PICTURE_FILE):
            self.provide([scene], [PICTURE_FILE])

    def has_blend(self, scene: StoredScene) -> bool:
        return (scene.folder / BLEND_FILE).is_file() or self._on_hub(scene, BLEND_FILE)

    def _on_hub(self, scene: StoredScene, name: str) -> bool:
        if self._listing is not None:
            return self._listed(scene, name) is not None
        return scene.id.removeprefix(f"{scene.room_type}_s").isdigit()  # a published scene, copied by hand

    def _download(self, file: tuple[StoredScene, str]) -> None:
        from spatial_evals.data.download import first_of
        from spatial_evals.data.transfer import store

        scene, name = file
        path, target = f"{scene.room_type}/{scene.id}/{name}", scene.folder / name
        known = DataFile.model_construct(sha256=(self._listed(scene, name) or {}).get("sha256"))

        def from_hub() -> None:
            with self._hub.open(path, one_of_many=True) as source:
                store(source, target, known)

        first_of({f"{path} of the hub data set {self._repository}": from_hub}, target)
        if name in ANNOTATION_FILES:
            self._fingerprint(scene, name)  # warns if the repository has changed

    def _fingerprint(self, scene: StoredScene, name: str) -> str:
        listed, path = self._listed(scene, name), find_file(scene.folder, name)
        if path is None:
            return listed["blob"] if listed else ""
        found = blob_id(read_bytes(path))
        if listed and listed["blob"] != found:
            self._departures["edited"] = True
            warn_once(
                f"Annotations in {self.root} differ from {LISTING_FILE}: they were edited, or the repository "
                "has changed. They are used as they are, and from now on the signature shows that."
            )
        return found

    def data_hash(self) -> str:
        files = {
            f"{scene.id}/{name}": self._fingerprint(scene, name)
            for scene in self.scenes
            for name in ANNOTATION_FILES
        }
        self._is_compared = True
        if absent := [name for name, fingerprint in files.items() if not fingerprint]:
            self._departures |= {} if self._listing else {"lacking": len(absent)}
            warn_once(
                f"{self.root} lacks {examples(absent)}. As upstream, a scene without objects_in_view.json "
                "is scored on all its objects, and one without metadata.json in the world's frame."
            )
        return short_hash(f"{name}:{fingerprint}" for name, fingerprint in sorted(files.items()))

    def departures(self) -> dict[str, Any]:
        if not self._is_compared:
            self.data_hash()
        other = {"repository": self._repository} if self._repository != self._official else {}
        return other | self._departures

    def picture_key(self, scene: StoredScene) -> str:
        try:
            status = (scene.folder / PICTURE_FILE).stat()
        except OSError:
            return short_hash([self._repository, *(self._listed(scene, PICTURE_FILE) or {}).values()])
        return short_hash([str(scene.folder), str(status.st_size), str(status.st_mtime_ns)])
