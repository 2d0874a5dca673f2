"""Each scene's chosen frames, from the user's folders or from a list."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from PIL import Image, ImageOps

from spatial_evals.errors import SpatialEvalsError
from spatial_evals.records import Asset
from spatial_evals.scene.formats.identity import file_stamp
from spatial_evals.scene.frames.library import Library
from spatial_evals.scene.frames.lists import FrameList
from spatial_evals.scene.frames.marks import Marker
from spatial_evals.scene.frames.recording import Recording, read_photo
from spatial_evals.scene.frames.selection import Selection, evenly
from spatial_evals.scene.render.cache import cached_picture
from spatial_evals.scene.render.labels import Label, draw_labels
from spatial_evals.scene.render.overlay import tile
from spatial_evals.signature import short_hash


class FrameStore:
    """``count`` frames of each scene. With a list, None takes all that it names."""

    def __init__(self, roots: Sequence[Path], frame_list: Path | None, count: int | None):
        self._library, self._count = Library(roots), count
        self._list = FrameList(frame_list, self._library) if frame_list else None

    @property
    def premarked(self) -> bool:
        """Whether the list names pictures that carry someone else's marks."""
        with suppress(SpatialEvalsError):  # `require` is what reports a bad list
            return self._list is not None and self._list.premarked
        return False

    def require(self, scene_ids: Sequence[str]) -> None:
        """Raise unless each of these scenes has photographs."""
        (self._list or self._library).require(scene_ids)

    def select(self, scene_id: str) -> Selection:
        """The scene's frames, in the order in which they are shown."""
        if self._list:
            selection = self._list.select(scene_id, self._count)
        else:
            (recording,) = self._library.require([scene_id])
            selection = Selection(recording, evenly(len(recording.numbers), self._count or 1))
        selection.recording.check()
        return selection

    def held(self, scene_ids: Iterable[str]) -> dict[str, tuple[Recording, str]]:
        """Those of the scenes that can be read, each with its recording and a hash. No stream is walked."""
        held = {}
        for scene_id in scene_ids:
            with suppress(SpatialEvalsError, OSError):  # a run needs only its own scenes, and scoring none
                selection = self._list.select(scene_id, self._count) if self._list else None
                recording = selection.recording if selection else self._library.require([scene_id])[0]
                picks = selection and [selection.positions, selection.filmed, bool(selection.top_view)]
                held[scene_id] = recording, short_hash([scene_id, recording.identity(), repr(picks)])
        return held


# Chosen frames as lazy, cached pictures.


@dataclass(frozen=True)
class FramePictures:
    """Making an Asset is cheap. Frames are decoded only when a picture is missing from the cache."""

    selection: Selection
    size: int
    marker: Marker | None = None
    mirrored: bool = False

    @cached_property
    def separate(self) -> tuple[Asset, ...]:
        """A picture for each frame."""
        return tuple(
            cached_picture(self._key(position), partial(self._frame, position))
            for position in self.selection.positions
        )

    @cached_property
    def tiled(self) -> tuple[Asset, ...]:
        """One picture of all frames, row by row."""
        return (cached_picture(["grid", *(asset.key for asset in self.separate)], self._grid),)

    @cached_property
    def top_view(self) -> tuple[Asset, ...]:
        """The ready-made view from above, if the frames come with one."""
        if (path := self.selection.top_view) is None:
            return ()
        key = ["top view", file_stamp(path), self.size]
        return (cached_picture(key, partial(read_photo, path, self.size, path)),)

    def decode(self) -> None:
        """Raise if a chosen frame is damaged, at less cost than drawing it."""
        recording, positions = self.selection.recording, self.selection.positions
        for position in positions:
            recording.photo(position, 16, positions)
            if self.marker and recording.has_depth:
                recording.depth(position)
        if path := self.selection.top_view:
            read_photo(path, 16, path)

    def _key(self, position: int) -> list[Any]:
        stamp = file_stamp(*self.selection.recording.files(position, with_camera=self.marker is not None))
        return ["photo", stamp, position, self.size, self.marker and self.marker.key, self.mirrored]

    def _frame(self, position: int) -> Image.Image:
        photo = self.selection.recording.photo(position, self.size, self.selection.positions)
        if self.mirrored:
            photo = ImageOps.mirror(photo)
        if self.marker:
            width, height = photo.size
            labels = [
                Label(
                    str(key), width * (1 - x if self.mirrored else x), height * y, area=area * width * height
                )
                for key, x, y, area in self.marker.sightings(position)
            ]
            draw_labels(photo, labels, text_height=max(10, round(max(photo.size) / 28)))
        return photo

    def _grid(self) -> Image.Image:
        frames = list(map(self._frame, self.selection.positions))
        cell = max(frame.width for frame in frames), max(frame.height for frame in frames)
        return tile([ImageOps.pad(frame, cell, Image.Resampling.LANCZOS, "white") for frame in frames])
