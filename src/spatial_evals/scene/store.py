"""A benchmark's scenes, each from the first source that has it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property

from spatial_evals.data.catalogue import Entry
from spatial_evals.errors import MissingDataError, SpatialEvalsError, examples, warn_once
from spatial_evals.records import Geometry, Pose, Question, Scene
from spatial_evals.scene.poses import place
from spatial_evals.scene.scannet.ids import UNANNOTATED, is_unannotated
from spatial_evals.scene.source import SceneSource
from spatial_evals.scene.statements import MIN_AGREEMENT, Agreement, measure_agreement


class Scenes:
    """A split's scenes by id, and where each question's viewer stands in them."""

    replaced = False
    """Whether ``get`` gives proposals or a user's table in place of the sources' own objects."""
    predicted = False
    """Whether those are a detector's proposals."""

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
        self._refuse_missing([scene_id])
        return self.sources[self.source_name(scene_id) or ""]

    def get(self, scene_id: str) -> Scene:
        """The scene with the objects that a model is given."""
        return self.as_loaded(scene_id)

    def as_loaded(self, scene_id: str) -> Scene:
        """The scene as its source has it. Viewers are placed by this, whichever objects are shown."""
        if scene_id not in self._loaded:
            self._loaded[scene_id] = self.source(scene_id).load(scene_id)
        return self._loaded[scene_id]

    @property
    def with_true_objects(self) -> Scenes:
        """The scenes with their true objects, from which questions and right answers are made."""
        return self

    def for_making_questions(self) -> Scenes:
        """These scenes, for a benchmark that makes its questions and poses from the objects shown."""
        return self

    @property
    def object_origin(self) -> str:
        """``true``, or for replaced objects ``predicted``, ``predicted-user`` or ``user``."""
        return "true"

    def require_true_ids(self, reason: str, scene_ids: Iterable[str] = ()) -> None:
        """Raise, starting with the reason, if the objects shown are not numbered as the true ones are."""

    def require_true_frame(self, scene_ids: Iterable[str]) -> None:
        """Raise if the objects shown are in another frame than the true ones."""

    def show(self, question: Question) -> Question:
        """The question as a context gets it. Only a control changes it."""
        return question

    def unaltered_id(self, scene_id: str) -> str:
        """The id under which files know the room that is shown as this scene."""
        return scene_id

    def modelled(self, scene_id: str, model: Callable[[Scene], Geometry]) -> Geometry:
        """Geometry that ``model`` builds from the scene's boxes."""
        return model(self.get(scene_id))

    def require(self, scene_ids: Iterable[str]) -> None:
        """Raise unless each of these scenes is there and can be read."""
        wanted = sorted(set(scene_ids))
        self._refuse_missing(wanted)
        damaged = [scene_id for scene_id in wanted if not self._readable(scene_id)]
        try:
            for scene_id in damaged:
                self.get(scene_id)
        except SpatialEvalsError as error:
            others = f" Also unreadable: {examples(damaged[1:])}." if damaged[1:] else ""
            error.args = (f"{error}{others}",)
            raise

    def _refuse_missing(self, scene_ids: Sequence[str]) -> None:
        missing = [scene_id for scene_id in scene_ids if not self.has(scene_id)]
        if not missing:
            return
        scenes = "scene" if len(missing) == 1 else f"{len(missing)} scenes:"
        if "table" in self.sources and not self.replaced and all(map(is_unannotated, missing)):
            raise MissingDataError(f"No source has {scenes} {examples(missing)}. {UNANNOTATED}")
        ways = self._remedies()
        if self.entry and not self.entry.scene_sources:
            ways.append("Name a source in the benchmark's catalogue entry, as in `scene_sources: [folder]`.")
        if self.entry and "blind" in self.entry.contexts:
            ways.append(f"Run without scenes: the task {self.entry.name}_blind, or the context blind.")
        listed = "".join(f"\n  {number}. {way}" for number, way in enumerate(ways, 1))
        raise MissingDataError(
            f"No source has {scenes} {examples(missing)}.{' Ways on:' if ways else ''}{listed}"
        )

    def _remedies(self) -> list[str]:
        return [remedy for source in self.sources.values() if (remedy := source.remedy())]

    def _readable(self, scene_id: str) -> bool:
        # Scoring needs no scenes, and a run needs only its own: `require` is what reports the damage.
        try:
            self.get(scene_id)
        except SpatialEvalsError:
            return False
        return True

    @cached_property
    def readable_ids(self) -> list[str]:
        """Those of the split's scenes that are here and undamaged."""
        return list(filter(self._readable, self.ids))

    def origin(self) -> str:
        """Where the split's objects come from and whose they are, for the signature."""
        parts = self.fingerprints(self.ids)
        whose = "+".join(dict.fromkeys(self.sources[name].whose for name in parts))
        return f"{'+'.join(parts.values())}({whose})" if parts else "unknown"

    def fingerprints(self, scene_ids: Sequence[str]) -> dict[str, str]:
        """For each source that gives any of these scenes, its name with its hash of them."""
        readable, parts = list(filter(self._readable, scene_ids)), {}
        for name, source in self.sources.items():
            if held := [scene_id for scene_id in readable if self.source_name(scene_id) == name]:
                parts[name] = "-".join(filter(None, [name, source.fingerprint(held)]))
        return parts

    def pose(self, question: Question) -> Pose | None:
        """The viewer's pose in the frame of the boxes, or None if there is none to trust."""
        if self._pose_warning:
            warn_once(self._pose_warning)
        if question.pose is None or not self.poses_trusted:
            return None
        scene = self.as_loaded(question.scene_id)
        if warning := self._alignment_warning(question.pose, scene):
            warn_once(warning)
        return place(self._reframed(question).pose or question.pose, scene)

    def _reframed(self, question: Question) -> Question:
        """The question with its pose moved, if the objects shown are in another frame than the true ones."""
        return question

    @cached_property
    def situated(self) -> bool:
        """Whether the questions are asked from a place in the scene."""
        return (self.entry is not None and self.entry.poses != "none") or bool(self._posed)

    @cached_property
    def without_pose(self) -> int:
        """How many of the split's questions come without a pose."""
        return len(self.questions) - len(self._posed)

    @cached_property
    def poses_trusted(self) -> bool:
        """False where poses are unconfirmed and the situations do not bear them out."""
        if not self._unconfirmed or not self.readable_ids:
            return True
        return self.agreement.is_enough

    @cached_property
    def agreement(self) -> Agreement:
        """How well the whole split's poses fit its situations' statements, such as "a desk on my left"."""
        readable = set(self.readable_ids)
        return measure_agreement(
            (self._reframed(q), self.as_loaded(q.scene_id)) for q in self._posed if q.scene_id in readable
        )

    @cached_property
    def _posed(self) -> list[Question]:
        return [question for question in self.questions if question.pose]

    @property
    def _unconfirmed(self) -> bool:
        return self.entry is not None and self.entry.poses == "unconfirmed"

    @cached_property
    def _pose_warning(self) -> str:
        if not self.situated or not self.questions:
            return ""
        name = self.entry.name if self.entry else "the benchmark"
        fallback = "so prompts give only the situation text (viewer=none)."
        if not self._posed:
            return f"The questions of {name} have no poses, {fallback}"
        if not self.poses_trusted:
            return (
                f"The poses of {name} are unconfirmed: {self.agreement}. "
                f"They need {MIN_AGREEMENT:.0%}, {fallback}"
            )
        if self.without_pose:
            return f"Some questions of {name} ({self.without_pose:,}) have no pose, {fallback}"
        return ""

    def _alignment_warning(self, pose: Pose | None, scene: Scene) -> str:
        if pose is None or pose.frame != "scan" or scene.alignment is not None:
            return ""
        if self.agreement.is_enough or not self.agreement.total:
            return ""
        return (
            f"Some scenes have no axis_alignment, and only {self.agreement}, so the viewer is probably "
            "misplaced. Add each scan's axis_alignment, or set viewer=none."
        )

    def notes(self) -> list[str]:
        """Findings for `check`, such as how well the poses agree with the situations."""
        notes = [self._pose_warning]
        if self._posed and self.poses_trusted and self.agreement.total:
            notes.append(f"Poses: {self.agreement}.")
        readable = set(self.readable_ids) if self._posed else set()
        notes += [
            self._alignment_warning(question.pose, self.as_loaded(question.scene_id))
            for question in self._posed
            if question.scene_id in readable
        ]
        return list(dict.fromkeys(filter(None, notes)))
