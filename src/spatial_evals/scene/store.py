"""A benchmark's scenes, each from the first source that has it."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cached_property

from spatial_evals.data.catalogue import Entry
from spatial_evals.errors import InputError, MissingDataError, SpatialEvalsError, examples, warn_once
from spatial_evals.options import PRESENT
from spatial_evals.records import Geometry, Pose, Question, Scene
from spatial_evals.scene.labels import FLOORS, WALLS, noun_of
from spatial_evals.scene.poses import place
from spatial_evals.scene.scannet.ids import UNANNOTATED, is_unannotated
from spatial_evals.scene.source import SceneSource
from spatial_evals.scene.statements import MIN_AGREEMENT, Agreement, measure_agreement
from spatial_evals.scene.units import FAR
from spatial_evals.signature import short_hash

_ENOUGH_STATEMENTS = 20  # to tell misplaced viewers from loose wording
_WHOLE_ROOM = 10  # objects: fewer are an example, and no scan


class Scenes:
    """A split's scenes by id, and where each question's viewer stands in them."""

    replaced = False
    """Whether ``get`` gives proposals or a user's table in place of the sources' own objects."""
    predicted = False
    """Whether those are a detector's proposals."""
    shows_viewer = True
    """Whether the model is told where it stands. If so, a viewer who cannot be placed is an error."""
    holds_coordinates: bool | None = None
    """Whether the model needs the scene's axes to answer. With None, each question's words tell."""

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
        self._has_some = False  # of the scenes that were looked for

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
        is_here = self.source_name(scene_id) is not None
        self._has_some |= is_here
        return is_here

    def present(self, scene_ids: Collection[str]) -> set[str]:
        """Those of the scenes that are here. Raises if none is."""
        if not (held := set(filter(self.has, scene_ids))):
            self._refuse_missing(sorted(scene_ids))
        return held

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
        for key in scene_ids:
            if self.source_name(key) == "scannet" and self.get(key).alignment is None:
                raise MissingDataError(
                    f"The scan {key} has no axisAlignment in {key}.txt, and this benchmark's boxes are in "
                    "the aligned frame. Get that file from ScanNet v2."
                )

    def show(self, question: Question) -> Question:
        """The question as a context gets it. Only a control changes it."""
        return question

    def unaltered_id(self, scene_id: str) -> str:
        """The id under which files know the room that is shown as this scene."""
        return scene_id

    def needed_labels(self, scene_id: str) -> Collection[str]:
        """In a scene that was made for one question, those of the things that it cannot do without."""
        return ()

    def twin(self, question: Question) -> Question | None:
        """The same question in the other scene of its pair, if it is one of a pair."""
        return None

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
        if self.entry and self.entry.contexts and self._has_some:
            ways.append(f"Take only the items whose scenes are here, with the option subset={PRESENT}.")
        if self.entry and "blind" in self.entry.contexts:
            ways.append(f"Run without scenes: the task {self.entry.name}_blind, or the context blind.")
        listed = "".join(f"\n  {number}. {way}" for number, way in enumerate(ways, 1))
        raise MissingDataError(
            f"No source has {scenes} {examples(missing)}.{' To go on:' if ways else ''}{listed}"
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
        return self.origin_of(self.ids)

    def origin_of(self, scene_ids: Sequence[str]) -> str:
        parts = self.fingerprints(scene_ids)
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
        if question.pose.frame == "scan" and _is_furniture_alone(scene):
            if not self.shows_viewer:
                return None
            raise MissingDataError(
                f"The boxes of {scene.id} place the viewer, and have no walls or floor to show where the "
                "scan's middle is. Add them or a scan_center, give scannet_dir, or set viewer=none."
            )
        if warning := self._alignment_warning(question.pose, scene):
            if not self.shows_viewer:
                return None
            if self.replaced or self.agreement.total >= _ENOUGH_STATEMENTS:
                raise MissingDataError(warning)
            warn_once(warning)
        pose = place(self._reframed(question).pose or question.pose, scene)
        if max(abs(pose.x), abs(pose.y)) > FAR and _is_far(pose, scene):
            raise InputError(
                f"The viewer of {question.id} stands at ({pose.x:g}, {pose.y:g}), far from all objects of "
                f"{scene.id}. Give positions in metres, whatever the unit of the scene's files."
            )
        return pose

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
        if not self._unconfirmed or not self.readable_ids or (self._posed and not self._own_posed):
            return True
        return self.agreement.is_enough

    @cached_property
    def agreement(self) -> Agreement:
        """How well the whole split's poses fit its situations' statements, such as "a desk on my left"."""
        readable, posed = set(self.readable_ids), self._own_posed or self._posed
        return measure_agreement(
            (self._reframed(q), self.as_loaded(q.scene_id)) for q in posed if q.scene_id in readable
        )

    @cached_property
    def _own_posed(self) -> list[Question]:
        return [question for question in self.questions if question.pose and not question.pose.lender]

    def pose_origin(self) -> dict[str, str]:
        """For the signature, the poses that another benchmark's files gave."""
        lent = sorted(
            (q.pose.lender, repr((q.id, q.pose))) for q in self.questions if q.pose and q.pose.lender
        )
        return {"poses": f"{lent[0][0]}-{len(lent)}-{short_hash(text for _, text in lent)}"} if lent else {}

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


def _is_furniture_alone(scene: Scene) -> bool:
    is_estimated = scene.scan_center is None and len(scene.objects) >= _WHOLE_ROOM
    nouns = (noun_of(thing.label) for thing in scene.objects)
    return is_estimated and (WALLS | FLOORS).isdisjoint(nouns)  # scans hold only patches of a ceiling


def _is_far(pose: Pose, scene: Scene) -> bool:
    return min((math.dist((pose.x, pose.y), thing.center[:2]) for thing in scene.objects), default=0) > FAR
