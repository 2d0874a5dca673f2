"""Finding a scan's photographs in the user's folders."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from itertools import chain
from pathlib import Path

from PIL import Image

from spatial_evals.errors import InputError, MissingFilesError, examples
from spatial_evals.files.video import count_frames, read_frames
from spatial_evals.scene.frames.folders import FrameFolder, names_in
from spatial_evals.scene.frames.recording import Recording
from spatial_evals.scene.frames.sens import SensFile
from spatial_evals.scene.scannet.ids import is_scannet_id, is_unannotated
from spatial_evals.scene.scannet.scan import is_file_name

# A scan as a video file, which has no cameras.

# Not AVI: it stores no presentation times, so seeking lands on other frames than were asked for.
VIDEO_SUFFIXES = (".mp4", ".mkv", ".mov", ".webm", ".m4v")


class Clip(Recording):
    """One video for one scene."""

    kind = "video"

    @cached_property
    def numbers(self) -> Sequence[int]:
        return range(count_frames(self.path))

    def photo(self, position: int, size: int, among: Sequence[int] = ()) -> Image.Image:
        return _decoded(self, tuple(sorted({position, *among})), size)[position].copy()


@lru_cache(maxsize=4)  # frames are asked for one by one, but are far quicker to decode together
def _decoded(clip: Clip, positions: tuple[int, ...], size: int) -> dict[int, Image.Image]:
    return dict(zip(positions, read_frames(clip.path, lambda _: positions, size), strict=True))


# The folders.

# Within a root, the fuller forms first.
_PLACES = (
    "",
    "scans",
    "scans_test",
    "posed_images",
    "scannet_frames_25k",
    "tasks/scannet_frames_25k",
    "scannet_frames_test",
    "videos",
)
_MOST_OTHER_PLACES = 20  # that are searched for the sake of a message


class Library:
    """Of a scene's forms, a ``.sens`` file is taken first, then a folder of frames, then a video."""

    def __init__(self, roots: Sequence[Path]):
        self.roots = roots
        self._found: dict[str, Recording | None] = {}

    @cached_property
    def _entries(self) -> dict[str, list[Path]]:
        """Files and folders by their name up to the first dot."""
        entries: dict[str, list[Path]] = {}
        for place in (root / name for root in self.roots for name in _PLACES):
            for name in sorted(names_in(place)):
                entries.setdefault(name.partition(".")[0], []).append(place / name)
        return entries

    def find(self, scene_id: str) -> Recording | None:
        """The scene's recording, if there is one."""
        if scene_id not in self._found:
            self._found[scene_id] = next(self._recordings(scene_id), None)
        return self._found[scene_id]

    def _recordings(self, scene_id: str) -> Iterator[Recording]:
        entries = self._entries.get(scene_id, [])
        folders = [path for path in entries if path.name == scene_id]
        inner = [
            folder / name
            for folder in folders
            for name in names_in(folder)
            if name.startswith(f"{scene_id}.")
        ]
        yield from map(SensFile, _one_file(entries + inner, scene_id, [".sens"]))
        yield from filter(None, map(FrameFolder.find, folders))
        yield from map(Clip, _one_file(entries + inner, scene_id, VIDEO_SUFFIXES))

    def require(self, scene_ids: Sequence[str]) -> list[Recording]:
        """These scenes' recordings. Raises unless all are there."""
        if missing := [scene_id for scene_id in scene_ids if self.find(scene_id) is None]:
            scenes = "the scene" if len(missing) == 1 else f"{len(missing):,} scenes:"
            raise MissingFilesError(
                f"There are no photographs of {scenes} {examples(missing)}. Looked in "
                f"{' and '.join(map(str, self.roots))} for SCENE.sens, a folder SCENE of extracted frames "
                f"and a video SCENE.mp4. {self._near_miss(missing[0])}Download the .sens files from ScanNet, "
                "or name another folder with frames_dir. `spatial-evals check --json` lists all that is "
                "missing.",
                [self._usual_place(scene_id) for scene_id in filter(is_file_name, missing)],
            )
        return list(filter(None, map(self.find, scene_ids)))

    def _near_miss(self, scene_id: str) -> str:
        """Advice where the scene's pictures are there, but not as they are looked for."""
        if any(root.name == scene_id for root in self.roots):
            return "That is one scene's folder: name the folder that holds it. "
        for folder in self._entries.get(scene_id, []):
            if picture := next(chain(folder.glob("*.jpg"), folder.glob("*/*.jpg")), None):
                return f"Pictures that are named like {picture} can be listed in a frame_list. "
        for place in self._other_places if is_file_name(scene_id) else ():
            with suppress(InputError):  # a closed folder, or rival files
                if place.find(scene_id):
                    return f"They seem to be in {place.roots[0]}: name that with frames_dir. "
        return ""

    @cached_property
    def _other_places(self) -> list[Library]:
        inner = (root / name for root in self.roots for name in sorted(names_in(root)))
        others = [path for path in inner if not is_scannet_id(path.name.partition(".")[0])]
        return [Library([path]) for path in others[:_MOST_OTHER_PLACES]]

    def _usual_place(self, scene_id: str) -> Path:
        root, scans = self.roots[0], "scans_test" if is_unannotated(scene_id) else "scans"
        return (root if root.name == scans else root / scans) / scene_id / f"{scene_id}.sens"


def _one_file(paths: Sequence[Path], scene_id: str, suffixes: Sequence[str]) -> list[Path]:
    fitting = [path for path in paths if path.suffix.lower() in suffixes and path.is_file()]
    fitting = [path for path in fitting if path.stem == scene_id] or fitting
    if len(rivals := [path for path in fitting if path.parent == fitting[0].parent]) > 1:
        names = " and ".join(sorted(path.name for path in rivals))
        raise InputError(f"{rivals[0].parent} has {names} for one scene. Keep one there.")
    return fitting[:1]
