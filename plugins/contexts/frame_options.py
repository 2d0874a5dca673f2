"""The options of the context ``frames``."""

from __future__ import annotations

from typing import Annotated, Literal

from pydantic import Field

from spatial_evals.options import Options, Shapes, UserPath
from spatial_evals.scene.render.style import MAX_SIZE, MIN_SIZE

MAX_COUNT = 256
TOP_VIEW_OPTIONS = ("size", "labels", "geometry", "arrow")


class FrameOptions(Options):
    """Of any video."""

    frames: int = Field(
        default=16, ge=1, le=MAX_COUNT, description="How many frames to take from each video."
    )
    frame_layout: Literal["tiled", "separate"] = Field(
        default="tiled", description="One image with the frames in a grid, or an image for each frame."
    )
    frame_size: int = Field(
        default=384, ge=16, le=2048, description="The longest side of a frame, in pixels."
    )


class ScanFrameOptions(FrameOptions):
    """Of a scan's own photographs."""

    frames_dir: Annotated[UserPath | None, Shapes.NOTHING] = Field(
        default=None,
        description="The scans' .sens files, frame folders or videos, if not in ScanNet's folder.",
    )
    frame_list: UserPath | None = Field(
        default=None, description="A JSON file of each scene's pictures, in place of even sampling."
    )
    marks: bool = Field(default=False, description="Write each object's id on it.")
    bev: bool = Field(default=False, description="Add the view from above, before the frames.")
    size: int | None = Field(
        default=None, ge=MIN_SIZE, le=MAX_SIZE, description="Width of the view from above, in pixels."
    )
    labels: bool | None = Field(
        default=None, description="Write names on the view from above. By default only boxes get names."
    )
    geometry: Literal["auto", "boxes"] = Field(
        default="auto", description="Draw the mesh or cloud where there is one, or always the boxes."
    )
    arrow: bool = Field(default=True, description="Draw the viewer on the view from above.")
