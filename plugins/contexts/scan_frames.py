"""A scan's own photographs, with a view from above and object ids if asked."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from spatial_evals.controls import ControlledScenes
from spatial_evals.data.catalogue import Entry
from spatial_evals.data.folder import DataFolder
from spatial_evals.errors import MissingDataError, OptionError, SpatialEvalsError, examples, warn_once
from spatial_evals.extend.context import Context
from spatial_evals.extend.control import Control
from spatial_evals.options import Settings, Shapes, UserPath, take, with_defaults
from spatial_evals.plugins.contexts.frames import MAX_COUNT, FrameOptions, VideoFrames
from spatial_evals.plugins.contexts.rendered import BirdsEye, no_frame
from spatial_evals.records import Hints, Presentation, Question
from spatial_evals.scene.frames.marks import MARKS_VERSION, Marker, occlusion
from spatial_evals.scene.frames.selection import Selection, with_cameras
from spatial_evals.scene.frames.store import FramePictures, FrameStore
from spatial_evals.scene.render.cache import draw_all
from spatial_evals.scene.render.fitting import FIT_FIELD, frame_side
from spatial_evals.scene.render.overlay import grid_shape
from spatial_evals.scene.render.style import MAX_SIZE, MIN_SIZE
from spatial_evals.scene.scannet.ids import is_unannotated
from spatial_evals.scene.store import Scenes
from spatial_evals.signature import short_hash

_SCANNET, _MIRRORED = "scannet", "mirrored"
_TOP_VIEW_OPTIONS = ("size", "labels", "geometry", "arrow")


class ScanFrameOptions(FrameOptions):
    frames_dir: Annotated[UserPath | None, Shapes.NOTHING] = Field(
        default=None,
        description="The scans' .sens files, frame folders or videos, if not in ScanNet's folder.",
    )
    frame_list: UserPath | None = Field(
        default=None, description="A JSON file of each scene's pictures, in place of even sampling."
    )
    marks: bool = Field(default=False, description="Write each object's id on it.")
    bev: bool = Field(default=False, description="Add the view from above, before the frames.")
    size: int | None = Field(
        default=None, ge=MIN_SIZE, le=MAX_SIZE, description="Width of the view from above, in pixels."
    )
    labels: bool | None = Field(
        default=None, description="Write names on the view from above. By default only boxes get names."
    )
    geometry: Literal["auto", "boxes"] = Field(
        default="auto", description="Draw the mesh or cloud where there is one, or always the boxes."
    )
    arrow: bool = Field(default=True, description="Draw the viewer on the view from above.")


def describe_frames(
    selection: Selection, *, tiled: bool, marked: bool, situated: bool, top_view: Sequence[str] | None
) -> str:
    """``top_view`` is the legend of a view from above that comes first, or None if there is none."""
    sentences, count = [], len(selection.positions)
    noun = "frame" if selection.filmed else "picture"
    if top_view is not None:
        sentences += ["The first image shows the room from directly above.", *top_view]
    sentences.append(_what_they_are(count, selection.filmed, tiled, after_top_view=top_view is not None))
    if tiled and count > 1:
        sentences.append(f"Read the grid row by row, {grid_shape(count)[0]} {noun}s to a row.")
    if situated and selection.filmed:
        sentences.append("The camera's place and direction need not be yours.")
    if selection.premarked:
        sentences.append("Numbers mark some of the objects; an object has the same number wherever it shows.")
    if marked:
        sentences.append(
            f"In the {noun}{'s' * (count > 1)}, white tags give the ids of objects in view; not every object "
            "has one. An object has the same id wherever it shows."
        )
        bare = [
            str(n) for n, position in enumerate(selection.positions, 1) if position in selection.untracked
        ]
        if bare:
            sentences.append(f"There are no tags in {noun}{'s' * (len(bare) > 1)} {', '.join(bare)}.")
    return " ".join(sentences)


def _what_they_are(count: int, filmed: bool, tiled: bool, after_top_view: bool) -> str:
    video = "a video that was filmed while walking through the room"
    if count == 1:
        shown = f"one frame of {video}" if filmed else "a picture of the room"
    else:
        shown = f"{count} frames, in order, of {video}" if filmed else f"{count} pictures of the room"
    if count > 1 and not tiled:
        return f"The {'other ' * after_top_view}images are {shown}."
    return f"The {'second ' * after_top_view}image is {'a grid of ' * (count > 1)}{shown}."


class _TopView(BirdsEye):
    def legend(self, question: Question) -> list[str]:
        return self._legend(question, self._sheets(question, Hints()))


class ScanFrames(Context):
    """The context ``frames``. Without ``marks`` and ``bev`` it needs neither objects nor a mesh."""

    options_model = ScanFrameOptions
    options: ScanFrameOptions
    sends_images = True

    @classmethod
    def for_benchmark(cls, entry: Entry) -> type[Context]:
        return cls if _SCANNET in entry.scene_sources else VideoFrames

    def __init__(self, entry: Entry, settings: Settings, options: Any, scenes: Scenes):
        given = options.model_fields_set
        options = with_defaults(options, entry.settings)
        super().__init__(entry, settings, options, scenes)
        self.uses_scenes = options.marks or options.bev
        self._pictures_by_scene: dict[str, FramePictures] = {}
        self._top_view = None
        if options.bev:
            drawing = {name: getattr(options, name) for name in ("marks", *_TOP_VIEW_OPTIONS)}
            self._top_view = _TopView(entry, settings, take(_TopView.options_model, drawing), scenes)
        elif idle := [name for name in _TOP_VIEW_OPTIONS if name in given]:
            warn_once(f"With the context frames, {idle[0]} shapes only the view from above, and bev is off.")

    @property
    def _count(self) -> int | None:
        whole_list = self.options.frame_list and "frames" not in self.options.model_fields_set
        return None if whole_list else self.options.frames

    @cached_property
    def _store(self) -> FrameStore:
        return FrameStore(self._roots(), self.options.frame_list, self._count)

    def _roots(self) -> list[Path]:
        if self.options.frames_dir:
            return [self.options.frames_dir]
        data, source = DataFolder(self.settings.data_dir).root, self.scenes.sources.get(_SCANNET)
        named = getattr(source.options, "scannet_dir", None) if source else None
        return [named or data / _SCANNET, data / "frames"]

    @property
    def privileged(self) -> bool:
        return self._store.premarked

    def refuses(self, control: Control) -> str | None:
        if control.alters and control.name != _MIRRORED:
            return (
                "photographs show the room as it was, and only a swap or a mirror can be made of them. "
                "Use the control swapped or mirrored, or a context that is drawn, such as multiview"
            )
        if control.alters and self._store.premarked:
            return "the numbers on the listed pictures would read backwards. Leave out frame_list"
        return None

    @property
    def _mirrored(self) -> bool:
        return isinstance(self.scenes, ControlledScenes) and self.scenes.control.name == _MIRRORED

    def present(self, question: Question, hints: Hints) -> Presentation:
        pictures, tiled = self._pictures(question.scene_id), self.options.frame_layout == "tiled"
        above = pictures.top_view
        legend: list[str] | None = [] if above else None
        if self._top_view:
            above, legend = self._top_view.present(question, Hints()).images, self._top_view.legend(question)
        situated = bool(question.situation or question.pose)
        text = describe_frames(
            pictures.selection, tiled=tiled, marked=self.options.marks, situated=situated, top_view=legend
        )
        return Presentation(text, above + (pictures.tiled if tiled else pictures.separate))

    def _pictures(self, scene_id: str) -> FramePictures:
        if scene_id not in self._pictures_by_scene:
            self._refuse_altering_marked()
            selection = self._store.select(self.scenes.unaltered_id(scene_id))
            self._refuse_too_many(selection)
            marker = self._marker(scene_id, with_cameras(selection)) if self.options.marks else None
            size = self.options.frame_size
            if self.options.frame_layout == "tiled":
                size = frame_side(size, len(selection.positions))
            self._pictures_by_scene[scene_id] = FramePictures(
                marker.selection if marker else selection, size, marker, self._mirrored
            )
        return self._pictures_by_scene[scene_id]

    def _refuse_altering_marked(self) -> None:
        if not self._store.premarked:
            return
        problem = f"{self.options.frame_list} names GPT4Scene's pictures, which have its own object numbers"
        if self.entry.settings.get("marks"):
            raise OptionError(f"{problem}, not the ids that {self.entry.name} scores. Drop frame_list.")
        if self.options.marks or self.options.bev:
            raise OptionError(f"{problem} and view from above. Drop marks and bev, or frame_list.")

    def _refuse_too_many(self, selection: Selection) -> None:
        if (count := len(selection.positions)) > MAX_COUNT:
            raise OptionError(
                f"{self.options.frame_list} lists {count:,} pictures of one scene, and the limit is "
                f"{MAX_COUNT}. Say how many to take, as in frames=32."
            )

    def _marker(self, scene_id: str, selection: Selection) -> Marker:
        objects, scan_id = self.scenes.get(scene_id).objects, self.scenes.unaltered_id(scene_id)
        if not objects:
            raise MissingDataError(f"marks needs objects, and {scan_id} has none. Add them, or drop marks.")
        to_scene = np.diag([-1 if self._mirrored else 1, 1, 1, 1]) @ self._alignment(scan_id)
        geometry = partial(self.scenes.source(scene_id).geometry, scene_id)
        marker = Marker(selection, objects, to_scene, self._geometry_key(scene_id), geometry)
        marker.check()
        return marker

    def _alignment(self, scene_id: str) -> np.ndarray:
        scene = (self.scenes.true if isinstance(self.scenes, ControlledScenes) else self.scenes).get(scene_id)
        # Boxes from an unaligned mesh are in the cameras' frame, and ScanNet aligns none of its test scans.
        if scene.alignment is None and scene.scan_center is None and not is_unannotated(scene_id):
            raise MissingDataError(
                f"marks needs to know how the objects of {scene_id} lie in the raw scan. Add its "
                "axis_alignment to the object table: the identity, if the boxes are in the raw scan's frame."
            )
        return np.reshape(scene.alignment or np.eye(4), (4, 4))

    def _geometry_key(self, scene_id: str) -> str | None:
        return self.scenes.source(scene_id).geometry_key(scene_id)

    def check(self, questions: Sequence[Question]) -> None:
        if self.scenes.holds_coordinates and not self._top_view:
            raise no_frame(self.entry, "Set bev=true, which adds a view from above with axes")
        if self.options.frames_dir and not self.options.frames_dir.is_dir():
            raise MissingDataError(f"frames_dir {self.options.frames_dir} is not a folder. Check the path.")
        scene_ids = sorted({question.scene_id for question in questions})
        scans = {self.scenes.unaltered_id(scene_id): scene_id for scene_id in scene_ids}
        self._store.require(sorted(scans))
        super().check(questions)
        for warning in self._findings({scan: self._pictures(scans[scan]) for scan in sorted(scans)}):
            warn_once(warning)
        if self._top_view:
            self._top_view.check(questions)

    def examine(self, questions: Sequence[Question]) -> None:
        super().check(questions)  # objects first here, so that a scene that lacks both is told of both
        for scene_id in sorted({question.scene_id for question in questions}):
            self._pictures(scene_id).decode()

    def _findings(self, scenes: dict[str, FramePictures]) -> list[str]:
        findings = []
        if few := [key for key, held in scenes.items() if len(held.selection.positions) < (self._count or 0)]:
            findings.append(
                f"These scenes have under {self._count} frames, and all are sent: {examples(few)}."
            )
        if rough := [key for key, held in scenes.items() if held.marker and held.marker.occlusion == "boxes"]:
            findings.append(
                f"There is neither depth nor a mesh for {examples(rough)}, so only the objects' boxes say "
                "what is hidden. Some marks will be missing or beside their objects."
            )
        if self.entry.settings.get("marks") and not self.options.marks:
            findings.append(f"Without marks, the pictures show none of the ids that {self.entry.name} uses.")
        has_arrow = self.options.arrow or not self.scenes.situated
        if self.entry.settings.get("bev") and not (self.options.bev and has_arrow):
            findings.append(
                f"Without bev and its arrow, nothing tells where {self.entry.name}'s viewer is."
                if self.scenes.situated
                else f"Without bev, no picture points out the object that {self.entry.name} asks about."
            )
        return findings

    def prepare(self, questions: Sequence[tuple[Question, Hints]]) -> None:
        if self._top_view:
            self._top_view.prepare(questions)
        by_scene = {question.scene_id: question for question, _ in questions}
        draw_all((self.sendable(asked, Hints()).images for asked in by_scene.values()), "Reading frames")

    def describe(self) -> dict[str, Any]:
        unsigned = ("frames_dir", "frame_list", *_TOP_VIEW_OPTIONS)
        described = {name: value for name, value in self.options.changed().items() if name not in unsigned}
        described |= {"frames": self._count or "all", "frame_layout": self.options.frame_layout}
        if self.options.frame_list:
            described["listed"] = True
        return described | (self._top_view.describe() if self._top_view else {})

    def signature(self) -> dict[str, str]:
        fields = self._top_view.signature() if self._top_view else super().signature()
        scans = {self.scenes.unaltered_id(scene_id): scene_id for scene_id in self.scenes.ids}
        held = self._store.held(sorted(scans))
        kinds = "+".join(sorted({recording.kind for recording, _ in held.values()}))
        fields["photos"] = f"{kinds}-{short_hash(key for _, key in held.values())}" if held else "unknown"
        if self.options.marks:
            tests = set()
            for scan, (recording, _) in held.items():
                with suppress(SpatialEvalsError):
                    tests.add(occlusion(recording, self._geometry_key(scans[scan])))
            fields["marks"] = f"v{MARKS_VERSION}-{'+'.join(sorted(tests)) or 'unknown'}"
        return fields | FIT_FIELD
