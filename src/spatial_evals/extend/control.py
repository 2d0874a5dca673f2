"""The base of every control."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from spatial_evals.errors import ControlError
from spatial_evals.options import Options, Settings
from spatial_evals.records import Geometry, Item, Pose, Scene
from spatial_evals.signature import with_options

if TYPE_CHECKING:
    from spatial_evals.data.catalogue import Entry
    from spatial_evals.scene.store import Scenes
    from spatial_evals.scorers.boxes.geometry import Box


class Control(ABC):
    """Changes a scene, and the viewer with it, before any context presents it.

    The change is fixed by the seed and the scene: the methods that make it never see a question or an
    answer. Each gets the true scene, or its id.
    """

    options_model: ClassVar[type[Options]] = Options
    """Its fields are this component's options. They arrive as ``self.options``: annotate that alike."""
    version: ClassVar[int] = 1
    """Raise it whenever the same scene and seed give another result."""
    alters: ClassVar[bool] = True
    """False where ``scene`` returns another of the split's scenes as it is, so that its files stay true."""
    rigid: ClassVar[bool] = False
    """The room moves as one and the answers are to stay right, so items that name its axes are left out."""
    keeps_relations: ClassVar[bool] = False
    """Whatever words said of the objects still holds, left and right included."""
    neutral_options: ClassVar[Mapping[str, Any]] = {}
    """The values at which its options change nothing. Curves put a run without a control there."""
    takes: ClassVar[str] = "the items that it can score"
    """Which items ``item`` keeps, worded to follow "takes only"."""

    def __init__(self, name: str, entry: Entry, settings: Settings, options: Options, scenes: Scenes):
        self.name = name
        self.entry = entry
        self.settings = settings
        self.options = options
        self.scenes = scenes  # the true ones
        self._changed: dict[str, Scene] = {}

    @abstractmethod
    def scene(self, scene: Scene) -> Scene:
        """The scene to show in place of this one. An object that stays in it keeps its id."""

    def viewer(self, pose: Pose, scene: Scene) -> Pose:
        """The viewer in the changed scene. Both poses are in the frame of the boxes."""
        return pose

    def geometry(self, geometry: Geometry, scene: Scene) -> Geometry:
        """The mesh or cloud, changed as the boxes are. Without this, runs that show one are refused."""
        raise ControlError(
            f"The control {self.name} changes boxes only, and this run shows a mesh or cloud. "
            "Set geometry=boxes, here and in the run that you compare it with."
        )

    def box(self, box: Box, scene_id: str) -> Box:
        """Where a true box of the scene is now. By default it follows the object that fits it best."""
        return _followed(box, self.scenes.get(scene_id), self.changed(scene_id))

    def candidate(self, box: Box, object_id: int, scene_id: str) -> Box | None:
        """The box that an object's id stands for in an answer, or None if the model is not shown it."""
        return box and self.box(box, scene_id)  # it is () where answers are scored by id alone

    def item(self, item: Item) -> Item | None:
        """The item with the references to score it by, or None to leave it out. Its question must stay."""
        return item

    def check(self, scene_ids: Sequence[str]) -> None:  # noqa: B027
        """Raise or warn if these scenes cannot be changed. Runs before any model call."""

    def describe(self) -> dict[str, Any]:
        """The options for the signature, by default with the seed. It must work without the scenes."""
        return self.options.changed() | {"seed": self.settings.seed}

    @property
    def signature(self) -> str:
        """The signature's ``control`` field. Cached pictures are keyed on it too."""
        return with_options(self.name + (f"-v{self.version}" if self.version > 1 else ""), self.describe())

    def changed(self, scene_id: str) -> Scene:
        """``scene`` for the scene of this id, worked out once."""
        if scene_id not in self._changed:
            self._changed[scene_id] = self.scene(self.scenes.get(scene_id))
        return self._changed[scene_id]


def _followed(box: Box, before: Scene, after: Scene) -> Box:
    # Matched by place, as a benchmark's true boxes need not be numbered as the objects shown are.
    center = [(low + high) / 2 for low, high in zip(*box, strict=True)]
    size = [high - low for low, high in zip(*box, strict=True)]
    near = [
        thing
        for thing in before.objects
        if all(
            abs(thing.center[axis] - center[axis]) <= (thing.size[axis] + size[axis]) / 2 for axis in range(3)
        )
    ]
    old = min(near, key=lambda thing: math.dist((*thing.center, *thing.size), (*center, *size)), default=None)
    new = old and next((thing for thing in after.objects if thing.id == old.id), None)
    if old is None or new is None:
        return box
    low, high = (
        [
            corner[axis] + new.center[axis] - old.center[axis] + side * (new.size[axis] - old.size[axis]) / 2
            for axis in range(3)
        ]
        for corner, side in zip(box, (-1, 1), strict=True)
    )
    return (low[0], low[1], low[2]), (high[0], high[1], high[2])
