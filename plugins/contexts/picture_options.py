"""The options of the rendered contexts."""

from __future__ import annotations

from typing import Annotated

from pydantic import BeforeValidator, Field, model_validator

from spatial_evals.options import UserPath
from spatial_evals.plugins.contexts.graph import SceneGraphOptions
from spatial_evals.scene.render.pictures import CENTRAL_SHARE
from spatial_evals.scene.render.style import Style
from spatial_evals.scene.render.views import SIDES, view_names

_Views = Annotated[tuple[str, ...], BeforeValidator(view_names)]


class PictureOptions(Style, SceneGraphOptions):
    graph: bool = Field(default=False, description="Give the scene graph as text too, with its options.")
    pictures: UserPath | None = Field(
        default=None, description="A folder of ready-made pictures, such as SCENE_bird.png, to send instead."
    )

    @model_validator(mode="after")
    def _nothing_drawn_on_ready_made(self) -> PictureOptions:
        asked = [name for name in ("marks", "labels", "arrow") if getattr(self, name, False)]
        if self.pictures and (asked := [name for name in asked if name in self.model_fields_set]):
            raise ValueError(f"{asked[0]} cannot be drawn on ready-made pictures, whose cameras are unknown")
        return self


class OverviewOptions(PictureOptions):
    arrow: bool = Field(default=True, description="Draw the viewer as an arrow, where there is a pose.")


class MultiViewOptions(OverviewOptions):
    views: _Views = Field(default=SIDES, description="Which of 00, 01, 10, 11 and bird to show, in order.")
    view: _Views = Field(default=(), description="The same as views, for a single one.")
    separate: bool = Field(default=False, description="Send one image for each view, not one tiled image.")

    @model_validator(mode="after")
    def _one_choice(self) -> MultiViewOptions:
        if self.view and self.views not in (SIDES, self.view):
            raise ValueError("give view or views, not both")
        return self


class ChosenSideOptions(OverviewOptions):
    central: float = Field(
        default=CENTRAL_SHARE,
        ge=0,
        le=1,
        description="Targets within this middle share of the room's width and depth are seen from above.",
    )
    view_file: UserPath | None = Field(
        default=None, description="The study's file of one view for each question, in place of the rule."
    )
