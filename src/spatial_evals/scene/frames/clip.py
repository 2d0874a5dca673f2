"""A scan as a video file, which has no cameras."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property, lru_cache

from PIL import Image

from spatial_evals.files.video import count_frames, read_frames
from spatial_evals.scene.frames.recording import Recording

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
