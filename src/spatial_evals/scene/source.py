"""The base of every scene source."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar

from spatial_evals.data.catalogue import Entry
from spatial_evals.data.folder import DataFolder
from spatial_evals.options import Options
from spatial_evals.records import Geometry, Scene


class SceneSource(ABC):
    """Reads scenes and converts them, once, to metres with z up."""

    options_model: ClassVar[type[Options]] = Options
    """Its fields are this component's options. They arrive as ``self.options``: annotate that alike."""
    whose: ClassVar[str] = "true"
    """What the signature calls its objects: ``true``, or ``user`` for those that the user supplies."""
    files: ClassVar[tuple[str, ...]] = ()
    """The catalogue's files that it reads."""
    has_proposals: ClassVar[bool] = True
    """False where a scene has a ScanNet scan's name but not its frame, so that its proposals do not fit."""

    def __init__(self, entry: Entry | None, options: Options, data: DataFolder):
        self.entry = entry  # None outside a benchmark, as in `render`
        self.options = options
        self.data = data

    @abstractmethod
    def has(self, scene_id: str) -> bool:
        """Whether this source has the scene. It must be cheap."""

    @abstractmethod
    def load(self, scene_id: str) -> Scene:
        """The scene's labelled boxes."""

    def without_objects(self, scene_id: str) -> Scene | None:
        """The scene's alignment and centre alone, where those can be had though its objects are missing."""
        return None

    def listed(self) -> list[str] | None:
        """The ids, sorted, of all scenes in a place that the user named. None if they named none."""
        return None

    def geometry_key(self, scene_id: str) -> str | None:
        """Cheap text that changes whenever the scene's geometry does, or None where only boxes exist.

        It starts with ``mesh:`` or ``points:``.
        """
        return None

    def geometry(self, scene_id: str) -> Geometry | None:
        """The mesh or point cloud, in the frame of the scene's boxes."""
        return None

    def tags(self, scene_id: str) -> Mapping[str, str]:
        """What the scores of questions that are generated in this scene are broken down by."""
        return {}

    def fingerprint(self, scene_ids: Sequence[str]) -> str:
        """What the signature adds to the source's name, such as a hash of these scenes."""
        return ""

    def remedy(self) -> str:
        """How a user who lacks scenes can get them from this source."""
        return ""
