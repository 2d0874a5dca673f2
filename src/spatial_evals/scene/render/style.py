"""The options that decide how a scene is drawn."""

from __future__ import annotations

from typing import Literal

from pydantic import Field

from spatial_evals.options import Options

MIN_SIZE, MAX_SIZE = 32, 4096


class Style(Options):
    size: int | None = Field(
        default=None,
        ge=MIN_SIZE,
        le=MAX_SIZE,
        description="Width of each image in pixels: 1024, or 1920 with the paper's preset.",
    )
    preset: Literal["fitted", "paper"] = Field(
        default="fitted", description="Cameras that fit the scene, or those of Jin, He and Yang."
    )
    marks: bool = Field(default=False, description="Write each object's id on it.")
    labels: bool | None = Field(
        default=None, description="Write each object's name on it. By default only boxes get names."
    )
    label_colors: bool = Field(
        default=False, description="Color boxes by name, each as unlike the scene's others as it can be."
    )
    axes: bool | None = Field(
        default=None, description="Draw numbered axes. By default only questions about coordinates get them."
    )
    geometry: Literal["auto", "boxes"] = Field(
        default="auto", description="Draw the mesh or cloud where there is one, or always the boxes."
    )
    cutaway: bool | None = Field(
        default=None, description="Remove the ceiling and near walls. On, except with the paper's preset."
    )
    cut_height: float | None = Field(
        default=None,
        gt=0,
        le=1e6,
        description="Remove all that is more than this many metres above the floor.",
    )

    @property
    def pixels(self) -> tuple[int, int]:
        if self.preset == "paper":
            return self.size or 1920, round((self.size or 1920) * 9 / 16)
        return self.size or 1024, self.size or 1024

    @property
    def cuts_away(self) -> bool:
        return self.preset != "paper" if self.cutaway is None else self.cutaway

    def names_objects(self, as_boxes: bool) -> bool:
        return as_boxes if self.labels is None else self.labels
