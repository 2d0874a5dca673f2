"""An item from above, as the report draws it. Metres, in the frame of the item's scene."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from spatial_evals.records import Pose, SceneObject

Kind = Literal["floor", "wall", "object", "unseen", "target", "moved", "true", "predicted", "outside"]


@dataclass(frozen=True, slots=True)
class Outline:
    """A box from above. With ``yaw_deg`` it is turned anticlockwise, and its front is +y before that."""

    kind: Kind
    """``floor``, ``wall``, ``object``, ``target``, ``moved``, ``true``, ``predicted``, ``unseen`` (true but
    out of view) or ``outside`` (predicted beyond a wall)."""
    x: float
    y: float
    width: float
    depth: float
    label: str = ""
    yaw_deg: float | None = None
    has_front: bool = True
    """Whether to mark the front of a box with a ``yaw_deg``."""

    @classmethod
    def of(cls, kind: Kind, thing: SceneObject, label: str, front_deg: float | None = None) -> Outline:
        """The outline of an object, turned as its own box is, or to face the heading ``front_deg``."""
        own, yaw = thing.own_box, None if front_deg is None else front_deg - 90
        if own and yaw is None:
            yaw = round(math.degrees(math.atan2(own.axes[0][1], own.axes[0][0])), 1)
        cos, sin = math.cos(math.radians(yaw or 0)), math.sin(math.radians(yaw or 0))
        sides = list(zip(thing.lengths, own.axes if own else ((1, 0, 0), (0, 1, 0), (0, 0, 1)), strict=True))
        width = sum(length * abs(x * cos + y * sin) for length, (x, y, _) in sides)
        depth = sum(length * abs(y * cos - x * sin) for length, (x, y, _) in sides)
        return cls(kind, *thing.center[:2], width, depth, label, yaw, front_deg is not None)

    @classmethod
    def between(
        cls, kind: Literal["object", "true", "predicted"], corners: Sequence[Sequence[float]], label: str = ""
    ) -> Outline:
        """The outline of an axis-aligned box, from its lowest and its highest corner."""
        (left, near, _), (right, far, _) = corners
        return cls(kind, (left + right) / 2, (near + far) / 2, right - left, far - near, label)


@dataclass(frozen=True, slots=True)
class Plan:
    """What a benchmark draws over an item's scene."""

    outlines: Sequence[Outline] = ()
    """The truth and the answer."""
    chosen_ids: Sequence[int] = ()
    """The scene's objects that the answer names, where the benchmark does not know their boxes."""
    room: Iterable[Outline] = ()
    """Stands in for a scene that no source has. It is read once for each scene, so it may be lazy."""
    camera: Pose | None = None
    """Drawn in place of the question's viewer."""
    view_deg: float | None = None
    """How wide the camera sees."""
    note: str = ""
    """A sentence to put under the drawing."""
    draws_answer: bool = False
    """Whether the answer is boxes or objects, so that a drawing without any says so."""
