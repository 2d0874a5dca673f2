"""An item from above, as the report draws it. Metres, in the frame of the item's scene."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from spatial_evals.records import Pose


@dataclass(frozen=True, slots=True)
class Outline:
    """A box from above. With ``yaw_deg`` it is turned anticlockwise, and its front is +y before that."""

    kind: Literal["floor", "wall", "object", "unseen", "target", "moved", "true", "predicted", "outside"]
    """How it is drawn. ``unseen`` is true but out of view, and ``outside`` predicted beyond a wall."""
    x: float
    y: float
    width: float
    depth: float
    label: str = ""
    yaw_deg: float | None = None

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
