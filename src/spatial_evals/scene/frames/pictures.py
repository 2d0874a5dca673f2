"""Chosen frames as lazy, cached pictures."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from PIL import Image, ImageOps

from spatial_evals.records import Asset
from spatial_evals.scene.formats.identity import file_stamp
from spatial_evals.scene.frames.marks import Marker
from spatial_evals.scene.frames.recording import read_photo
from spatial_evals.scene.frames.selection import Selection
from spatial_evals.scene.render.cache import cached_picture
from spatial_evals.scene.render.labels import Label, draw_labels
from spatial_evals.scene.render.overlay import tile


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
