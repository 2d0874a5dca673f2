"""Evenly spaced frames of the question's video."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, Literal

from PIL import Image
from pydantic import Field

from spatial_evals.errors import ControlError
from spatial_evals.extend.context import Context
from spatial_evals.files.video import check_video, require_decoder, sample_frames
from spatial_evals.options import Options
from spatial_evals.records import Asset, Hints, Presentation, Question
from spatial_evals.scene.formats.identity import file_stamp
from spatial_evals.scene.render.cache import cached_picture, draw_all
from spatial_evals.scene.render.fitting import FIT_FIELD, frame_side
from spatial_evals.scene.render.overlay import grid_shape, tile

MAX_COUNT = 256


class FrameOptions(Options):
    frames: int = Field(
        default=16, ge=1, le=MAX_COUNT, description="How many frames to take from each video."
    )
    frame_layout: Literal["tiled", "separate"] = Field(
        default="tiled", description="One image with the frames in a grid, or an image for each frame."
    )
    frame_size: int = Field(
        default=384, ge=16, le=2048, description="The longest side of a frame, in pixels."
    )


@lru_cache(maxsize=4)  # separate frames are stored one by one, but decoded together
def _frames(path: Path, stamp: str, count: int, size: int) -> list[Image.Image]:
    return sample_frames(path, count, size)


class VideoFrames(Context):
    options_model = FrameOptions
    options: FrameOptions
    uses_scenes = False
    sends_images = True

    def _video(self, question: Question) -> Asset:
        if "video" not in question.assets:
            raise ControlError(f"These scenes of {self.entry.name} have no frames. Choose another context.")
        return question.assets["video"]

    def present(self, question: Question, hints: Hints) -> Presentation:
        count, video = self.options.frames, self._video(question)
        if count == 1:
            return Presentation("The image is the middle frame of the video.", (self._asset(video, 0),))
        frames = f"{count} frames, evenly spaced from the start of the video to its end"
        if self.options.frame_layout == "separate":
            images = tuple(self._asset(video, index) for index in range(count))
            return Presentation(f"The images are {frames}, in order.", images)
        columns, _ = grid_shape(count)
        text = f"The image is a grid of {frames}. Read it row by row, {columns} frames to a row."
        return Presentation(text, (self._asset(video, None),))

    def _asset(self, video: Asset, index: int | None) -> Asset:
        key = f"{video.key}:{self.options.frames}:{self.options.frame_size}:{index}"
        return Asset(key, partial(self._picture, video, index))

    def _picture(self, video: Asset, index: int | None) -> Path:
        """One frame's file or, without an index, the grid's."""
        path = video.path()
        count, size = self.options.frames, self.options.frame_size
        recipe = (file_stamp(path), count, frame_side(size, count) if index is None else size)

        def draw() -> Image.Image:
            return tile(_frames(path, *recipe)) if index is None else _frames(path, *recipe)[index]

        return cached_picture(["frames", *recipe, index], draw).path()

    def check(self, questions: Sequence[Question]) -> None:
        videos = dict.fromkeys(map(self._video, questions))
        require_decoder()
        for video in videos:
            check_video(video.path())

    def prepare(self, questions: Sequence[tuple[Question, Hints]]) -> None:
        by_video = {question.assets["video"]: (question, hints) for question, hints in questions}
        draw_all((self.sendable(*asked).images for asked in by_video.values()), "Sampling frames")

    def describe(self) -> dict[str, Any]:
        return {
            "frames": self.options.frames,
            "frame_layout": self.options.frame_layout,
        } | self.options.changed()

    def signature(self) -> dict[str, str]:
        return dict(FIT_FIELD)
