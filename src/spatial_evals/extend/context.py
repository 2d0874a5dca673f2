"""The base of every context."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar

from spatial_evals.data.catalogue import Entry
from spatial_evals.options import Options, Settings
from spatial_evals.records import Asset, Hints, Look, Presentation, Question
from spatial_evals.scene.store import Scenes

if TYPE_CHECKING:
    import numpy as np

    from spatial_evals.extend.control import Control
    from spatial_evals.scene.walking.camera import WalkingCamera


class Context(ABC):
    """Presents a question's scene to the model. It never sees an answer.

    Under a control, ``scenes`` holds the changed scenes, and each question comes with their id and pose.
    """

    options_model: ClassVar[type[Options]] = Options
    """Its fields are this component's options. They arrive as ``self.options``: annotate that alike."""
    uses_scenes: bool = True  # an instance may find that its options need none
    sends_images: ClassVar[bool] = False
    sends_points: ClassVar[bool] = False
    """Whether ``points`` gives a cloud, which only Python models and ``export`` can take."""
    explores: ClassVar[bool] = False
    """Whether ``camera`` gives one for the model to move, which only Inspect and Python models can."""

    def __init__(self, entry: Entry, settings: Settings, options: Options, scenes: Scenes):
        self.entry = entry
        self.settings = settings
        self.options = options
        self.scenes = scenes

    @classmethod
    def for_benchmark(cls, entry: Entry) -> type[Context]:
        """The class that stands behind this context's name for a benchmark."""
        return cls

    @property
    def privileged(self) -> bool:
        """Whether this context gets the item's hints. The signature says so."""
        return False

    @property
    def needs_true_ids(self) -> str | None:
        """Why the objects must be numbered as the true ones, worded to follow the context's name."""
        return "is told each question's targets by their true ids" if self.privileged else None

    @property
    def wording_version(self) -> int:
        """Raise it when the same scene and options give other text. The signature's ``prompt`` rises too."""
        return 1

    @property
    def steps(self) -> int:
        """Where ``explores`` is set, how many moves a model may make. Each adds a request and a picture."""
        return 0

    @abstractmethod
    def present(self, question: Question, hints: Hints) -> Presentation:
        """Cheap to call: images are drawn only when their path is asked for."""

    def sendable(self, question: Question, hints: Hints) -> Presentation:
        """What ``present`` gives, with pictures that are within the model services' limits of size."""
        shown = self.present(question, hints)
        if not shown.images:
            return shown
        from spatial_evals.scene.render.fitting import fitted  # slow to load

        return replace(shown, images=fitted(shown.images))

    def points(self, question: Question) -> np.ndarray | None:
        """Where ``sends_points`` is set, the N x 6 cloud that goes with the prompt."""
        return None

    def camera(self, question: Question) -> WalkingCamera:
        """Where ``explores`` is set, a new camera at the question's start."""
        raise NotImplementedError

    def looks(self, question: Question) -> Sequence[Look]:
        """Where the viewer moves about, the places from which the prompt's pictures are taken."""
        return ()

    def seen(self, question: Question, looks: Sequence[Look]) -> tuple[Asset, ...]:
        """The pictures from such places."""
        return ()

    def refuses(self, control: Control) -> str | None:
        """Why this context could not show the control's scene truly, or None if it can."""
        return None if self.uses_scenes else "it shows no scene that a control could change"

    def check(self, questions: Sequence[Question]) -> None:
        """Raise if a run on these questions would lack something. Runs before any model call."""
        if self.uses_scenes:
            self.scenes.require(question.scene_id for question in questions)

    def examine(self, questions: Sequence[Question]) -> None:  # noqa: B027
        """Raise for damage that is too slow to look for before every run. Only `check` calls it."""

    def prepare(self, questions: Sequence[tuple[Question, Hints]]) -> None:  # noqa: B027
        """Do slow work, such as rendering, in bulk."""

    def describe(self) -> dict[str, Any]:
        """The options for the signature. Like ``signature``, it must work without the scenes."""
        return self.options.changed()

    def signature(self) -> dict[str, str]:
        """Further signature fields: where what the model saw came from."""
        return {"objects": self.scenes.origin(), **self.scenes.pose_origin()} if self.uses_scenes else {}


def boxes_shown(signature_fields: Mapping[str, str]) -> str | None:
    """``boxes`` if a run's pictures or points are of boxes. ``boxes+mesh`` if only some are."""
    kinds = signature_fields.get("drawn") or signature_fields.get("points") or ""
    return kinds if "boxes" in kinds.split("+") else None
