"""A benchmark's scenes, each from the first source that has it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property

from spatial_evals.catalogue import Entry
from spatial_evals.errors import MissingDataError, examples
from spatial_evals.records import Pose, Question, Scene
from spatial_evals.scene.poses import place
from spatial_evals.scene.source import SceneSource


class Scenes:
    def __init__(
        self,
        sources: Mapping[str, SceneSource],
        entry: Entry | None = None,
        questions: Callable[[], Sequence[Question]] = tuple,
    ):
        self.sources = sources
        self.entry = entry
        self._questions = questions
        self._loaded: dict[str, Scene] = {}
        self._source_names: dict[str, str | None] = {}

    @cached_property
    def questions(self) -> Sequence[Question]:
        """The whole split's questions, whatever part of it is being run."""
        return self._questions()

    @cached_property
    def ids(self) -> list[str]:
        """The whole split's scene ids, sorted."""
        return sorted({question.scene_id for question in self.questions})

    def source_name(self, scene_id: str) -> str | None:
        if scene_id not in self._source_names:
            holders = (name for name, source in self.sources.items() if source.has(scene_id))
            self._source_names[scene_id] = next(holders, None)
        return self._source_names[scene_id]

    def has(self, scene_id: str) -> bool:
        return self.source_name(scene_id) is not None

    def source(self, scene_id: str) -> SceneSource:
        self.require([scene_id])
        return self.sources[self.source_name(scene_id) or ""]

    def get(self, scene_id: str) -> Scene:
        if scene_id not in self._loaded:
            self._loaded[scene_id] = self.source(scene_id).load(scene_id)
        return self._loaded[scene_id]

    def require(self, scene_ids: Iterable[str]) -> None:
        missing = sorted(scene_id for scene_id in set(scene_ids) if not self.has(scene_id))
        if not missing:
            return
        ways = [remedy for source in self.sources.values() if (remedy := source.remedy())]
        if self.entry and "blind" in self.entry.contexts:
            ways.append(f"Run without scenes: the task {self.entry.name}_blind, or the context blind.")
        listed = "".join(f"\n  {number}. {way}" for number, way in enumerate(ways, 1))
        scenes = "scene" if len(missing) == 1 else f"{len(missing)} scenes:"
        raise MissingDataError(
            f"No source has {scenes} {examples(missing)}.{' Ways on:' if ways else ''}{listed}"
        )

    def origin(self) -> str:
        """Where the split's objects come from, for the signature."""
        parts = []
        for name, source in self.sources.items():
            if held := [scene_id for scene_id in self.ids if self.source_name(scene_id) == name]:
                parts.append("-".join(filter(None, [name, source.fingerprint(held)])))
        return "+".join(parts) or "unknown"

    def pose(self, question: Question) -> Pose | None:
        """The viewer's pose in the frame of the boxes, or None if there is none to trust."""
        return question.pose and place(question.pose, self.get(question.scene_id))

    def notes(self) -> list[str]:
        """Findings for `check`, such as how well the poses agree with the situations."""
        return []
