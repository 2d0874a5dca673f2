"""JSON files that list each scene's pictures, such as Video-3D LLM's and GPT4Scene's own picks."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

from PIL import Image

from spatial_evals.errors import InputError, MissingDataError, MissingFilesError, examples
from spatial_evals.files.reading import read_json
from spatial_evals.scene.frames.folders import FrameFolder
from spatial_evals.scene.frames.library import Library
from spatial_evals.scene.frames.recording import MAX_FRAMES, Recording, read_photo
from spatial_evals.scene.frames.selection import Selection, evenly

_FORMS = (
    'Write {"scene0011_00": ["a.jpg", "b.jpg"]} with paths or frame numbers, or use Video-3D LLM\'s list of '
    "video_id and frame_files."
)
# GPT4Scene's names for its top views and for its folders of marked frames.
_TOP_VIEW, _MARKED = re.compile(r"_3D_with_text\.\w+$"), re.compile(r"_3D_with_text\.|2D_image_mark")
_FRAME_NUMBER = re.compile(r"(?:frame-)?([0-9]{1,18})(?:\.color)?\.\w+")


class LoosePictures(Recording):
    """Listed files of which nothing else is known."""

    kind = "pictures"

    def __init__(self, path: Path, pictures: Sequence[Path]):
        super().__init__(path)
        self._pictures = pictures

    @property
    def numbers(self) -> Sequence[int]:
        return range(len(self._pictures))

    def files(self, position: int, with_camera: bool = False) -> list[Path]:
        return [self._pictures[position]]

    def identity(self) -> str:
        return repr([path.stat().st_size for path in self._pictures])

    def photo(self, position: int, size: int, among: Sequence[int] = ()) -> Image.Image:
        return read_photo(self._pictures[position], size, self._pictures[position])


class FrameList:
    """Relative paths are tried from the list's folder, then from the library's."""

    def __init__(self, path: Path, library: Library):
        self.path, self._library = path, library

    @cached_property
    def _document(self) -> tuple[dict[str, list[Any]], bool]:
        """Each scene's entries, and whether they come best first."""
        document = read_json(self.path)
        by_merit = isinstance(document, list)
        if by_merit and all(isinstance(row, dict) for row in document):
            pairs = [(row.get("video_id"), row.get("frame_files")) for row in document]
        elif isinstance(document, dict):
            pairs = list(document.items())
        else:
            raise InputError(f"{self.path} is no list of pictures for each scene. {_FORMS}")
        scenes: dict[str, list[Any]] = {}
        for number, (name, entries) in enumerate(pairs, 1):
            entries = list(map(_entry, entries)) if isinstance(entries, list) else entries
            kinds = set(map(type, entries)) if isinstance(entries, list) else set()
            if not isinstance(name, str) or kinds not in ({str}, {int}) or len(entries) > MAX_FRAMES:
                raise InputError(
                    f"{self.path}, entry {number} ({str(name)[:60]}): expected a scene with 1 to "
                    f"{MAX_FRAMES:,} pictures, but found {str(entries)[:60]}. {_FORMS}"
                )
            if scenes.setdefault(name.strip().rpartition("/")[2], entries) != entries:
                raise InputError(f"{self.path} lists {name} twice, with different pictures. Keep one.")
        return scenes, by_merit

    @cached_property
    def premarked(self) -> bool:
        """Whether it names GPT4Scene's pictures, whose marks were chosen with the ground truth."""
        return any(_MARKED.search(str(entry)) for entries in self._document[0].values() for entry in entries)

    def require(self, scene_ids: Sequence[str]) -> None:
        """Raise unless the list names all these scenes."""
        if missing := [scene_id for scene_id in scene_ids if scene_id not in self._document[0]]:
            raise MissingDataError(
                f"{self.path} lists no pictures for {examples(missing)}. Use the list for this split."
            )

    def select(self, scene_id: str, count: int | None) -> Selection:
        """All the scene's pictures, or ``count``: the best, or else evenly spaced ones."""
        self.require([scene_id])
        scenes, by_merit = self._document
        top_views = [entry for entry in scenes[scene_id] if _TOP_VIEW.search(str(entry))]
        entries = [entry for entry in scenes[scene_id] if not _TOP_VIEW.search(str(entry))]
        if not entries or len(top_views) > 1:
            raise InputError(f"{self.path} must list frames of {scene_id}, and one top view at most.")
        if count:
            entries = entries[:count] if by_merit else [entries[at] for at in evenly(len(entries), count)]
        numbers = [number for number in map(_number, entries) if number is not None]
        if by_merit and len(numbers) == len(entries):
            entries, numbers = sorted(entries, key=lambda entry: _number(entry) or 0), sorted(numbers)
        if isinstance(entries[0], int):
            return self._by_number(self._library.require([scene_id])[0], numbers)

        paths = [self._locate(entry, scene_id) for entry in (*entries, *top_views)]
        if missing := [path for path in paths if not os.path.isfile(path)]:  # noqa: PTH113 - never raises
            # Video-3D LLM names a file after its frame's number in the stream.
            recording = self._library.find(scene_id) if by_merit and len(numbers) == len(entries) else None
            if recording and recording.kind == "sens":
                return self._by_number(recording, numbers)
            raise MissingFilesError(
                f"{self.path} names pictures of {scene_id} that are not there, such as {missing[0]}. "
                "Add them, or name the folder that holds them with frames_dir.",
                missing,
            )
        frames, top_view = paths[: len(entries)], paths[-1] if top_views else None
        if not self.premarked and (selection := self._within_folder(frames, numbers, by_merit)):
            return selection
        pictures = LoosePictures(self.path, frames)
        filmed = (by_merit or self.premarked) and len(numbers) == len(frames) and _rising(numbers)
        return Selection(pictures, tuple(pictures.numbers), filmed, self.premarked, top_view)

    def _by_number(self, recording: Recording, numbers: Sequence[int]) -> Selection:
        positions = {number: position for position, number in enumerate(recording.numbers)}
        if absent := [number for number in numbers if number not in positions]:
            raise MissingDataError(
                f"{self.path} names frames that {recording.path} lacks: {examples(absent)}. "
                "Use the scan's whole .sens file."
            )
        return Selection(recording, tuple(positions[number] for number in numbers), _rising(numbers))

    def _within_folder(self, paths: Sequence[Path], numbers: Sequence[int], filmed: bool) -> Selection | None:
        """The pictures as frames of an extracted folder, which has their cameras."""
        parent = paths[0].parent
        folder = FrameFolder.find(parent.parent if parent.name == "color" else parent)
        if folder is None or len(numbers) < len(paths) or not set(numbers) <= set(folder.numbers):
            return None
        selection = self._by_number(folder, numbers)
        if [folder.files(position)[0] for position in selection.positions] != list(paths):
            return None
        posed = all(map(Path.is_file, folder.files(selection.positions[0], with_camera=True)))
        return replace(selection, filmed=selection.filmed and (filmed or posed))

    def _locate(self, entry: str, scene_id: str) -> Path:
        """Lists hold their authors' paths, so leading folders may be dropped, but never the scene's name."""
        parts = PurePosixPath(entry).parts
        named = max((index for index, part in enumerate(parts) if scene_id in part), default=0)
        # Nor what tells marked frames from plain ones of the same name.
        kept = next((index for index, part in enumerate(parts) if _MARKED.search(part)), named)
        roots = [self.path.parent, *self._library.roots]
        if scene_id not in entry and (recording := self._library.find(scene_id)):
            roots.append(recording.path)
        places = (root.joinpath(*parts[start:]) for start in range(min(kept, 32) + 1) for root in roots)
        return next(filter(os.path.isfile, places), self.path.parent / entry)


def _entry(value: Any) -> Any:
    """A frame's number, also from "0012" or 12.0, or a path with forward slashes."""
    if found := re.fullmatch(r"\s*([0-9]{1,18})(?:\.0+)?\s*", str(value)):
        return int(found[1])
    return value.strip().replace("\\", "/") if isinstance(value, str) else value


def _number(entry: str | int) -> int | None:
    if isinstance(entry, int):
        return entry
    found = _FRAME_NUMBER.fullmatch(entry.rpartition("/")[2])
    return int(found[1]) if found else None


def _rising(numbers: Sequence[int]) -> bool:
    return list(numbers) == sorted(numbers)
