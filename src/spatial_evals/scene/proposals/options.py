"""The options that say whose objects a model gets."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, field_validator, model_validator

from spatial_evals.options import NO_SWITCH, Options, Shapes, UserPath
from spatial_evals.records import SceneObject
from spatial_evals.scene.units import Units
from spatial_evals.scorers.boxes.geometry import Box, stack


class ObjectOptions(Options):
    objects: Annotated[Literal["true", "predicted"], Shapes.PROMPT | Shapes.SCORE] = Field(
        default="true", description="Give the model the true objects, or a detector's proposals."
    )
    min_score: Annotated[float | None, Shapes.PROMPT | Shapes.SCORE, NO_SWITCH] = Field(
        default=None, allow_inf_nan=False, description="Drop the proposals that score less than this."
    )
    # These may move before a run is scored again: the signature holds a hash of what they give.
    object_table: Annotated[UserPath | None, Shapes.NOTHING] = Field(
        default=None,
        description="Your own objects, in place of all others: a table, a folder or a .pt file.",
    )
    object_labels: Annotated[Literal["nyu40"] | UserPath | None, Shapes.NOTHING] = Field(
        default=None,
        union_mode="left_to_right",
        description="What a submission's label ids are: nyu40, or the path of ScanNet's label table.",
    )
    object_units: Annotated[Units | None, Shapes.NOTHING] = Field(
        default=None, description="The unit of the boxes in object_table: m, cm or mm."
    )

    @field_validator("objects", mode="before")
    @classmethod
    def _as_typed(cls, value: Any) -> str:
        return str(value).lower()  # both hosts turn the word true into a boolean

    @model_validator(mode="after")
    def _threshold_needs_proposals(self) -> ObjectOptions:
        if self.min_score is not None and self.objects != "predicted":
            raise ValueError("min_score drops proposals, so it goes with objects=predicted")
        return self


def corners(thing: SceneObject) -> Box:
    """The object's minimum and maximum corners."""
    (x, y, z), (width, depth, height) = thing.center, (side / 2 for side in thing.size)
    return (x - width, y - depth, z - height), (x + width, y + depth, z + height)


def columns(objects: Sequence[SceneObject]) -> np.ndarray:
    """The objects' corners as a (6, N) array."""
    return stack([list(map(corners, objects))])[0]
