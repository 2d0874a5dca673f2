"""A set of scenes whose files are fetched or made only when they are needed."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from spatial_evals.errors import warn_once
from spatial_evals.records import Asset
from spatial_evals.scorers.layout.records import ROOM_TYPES
from spatial_evals.tasks.ideal.data.annotations import (
    ANNOTATION_FILES,
    PICTURE_FILE,
    Annotations,
    read_annotations,
)


class StoredScene:
    """One scene's folder, ``<room_type>/<scene_id>``. It is the ``truth`` of an ``ideal_bench`` item."""

    def __init__(self, owner: SceneSet, room_type: str, scene_id: str):
        self.owner = owner
        self.room_type = room_type
        self.id = scene_id
        self.folder = owner.root / room_type / scene_id

    @cached_property
    def annotations(self) -> Annotations:
        self.owner.provide([self], ANNOTATION_FILES)
        annotations = read_annotations(self.folder)
        if annotations.truth.room_type != self.room_type:
            warn_once(
                f"{self.folder.parent} holds a scene of the type {annotations.truth.room_type!r}. It is "
                f"scored as that, but listed under {self.room_type}. Move it to the folder of its type."
            )
        return annotations

    def path(self, name: str) -> Path:
        self.owner.provide([self], [name])
        return self.folder / name

    @property
    def picture(self) -> Asset:
        return Asset(f"ideal-{self.id}-{self.owner.picture_key(self)}", partial(self.path, PICTURE_FILE))


class SceneSet(ABC):
    root: Path

    @abstractmethod
    def names(self) -> Iterable[tuple[str, str]]:
        """Every scene's room type and id."""

    @abstractmethod
    def provide(self, scenes: Sequence[StoredScene], files: Sequence[str]) -> None:
        """Put these files in the scenes' folders, or raise. An annotation that a scene lacks is no error."""

    @abstractmethod
    def data_hash(self) -> str:
        """Names the whole set's ground truth, however much of it is on disk."""

    @abstractmethod
    def picture_key(self, scene: StoredScene) -> str:
        """Changes whenever the scene's picture does."""

    def departures(self) -> dict[str, Any]:
        """How it differs from the published set in ways that its ids and their number do not show."""
        return {}

    def check_picture(self, scene: StoredScene) -> None:  # noqa: B027
        """Raise if the picture is absent and cannot be had."""

    def has_blend(self, scene: StoredScene) -> bool:
        """Whether the scene's Blender file is here or can be fetched."""
        return False

    @cached_property
    def scenes(self) -> list[StoredScene]:
        """One scene of each room type in turn, so that the first N cover the types evenly."""
        rank = {room_type: index for index, room_type in enumerate(ROOM_TYPES)}
        taken: Counter[str] = Counter()
        turns = []
        for room_type, scene_id in sorted(self.names()):
            taken[room_type] += 1
            turns.append((taken[room_type], rank.get(room_type, len(rank)), room_type, scene_id))
        return [StoredScene(self, room_type, scene_id) for *_, room_type, scene_id in sorted(turns)]
