"""The scene as a coloured point cloud, for Python models and `export`."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any, Literal, cast

import numpy as np
from pydantic import Field

from spatial_evals.data.catalogue import Entry
from spatial_evals.errors import MissingDataError, examples
from spatial_evals.extend.context import Context
from spatial_evals.options import Options, Settings, with_defaults
from spatial_evals.records import Geometry, Hints, Presentation, Question, Scene
from spatial_evals.scene.render.boxes import box_mesh, with_label_colors
from spatial_evals.scene.render.schematic import as_box
from spatial_evals.scene.store import Scenes

MAX_POINTS = 5_000_000
_GREY = 128  # where no colour is known
_KEPT_POINTS = 12_000_000  # 288 MB: a split's questions need not come scene by scene


class PointOptions(Options):
    n_points: int = Field(default=40_000, ge=1, le=MAX_POINTS, description="How many points each cloud has.")
    geometry: Literal["auto", "boxes"] = Field(
        default="auto", description="Sample the scene's mesh or cloud, or the faces of its boxes."
    )
    label_colors: bool = Field(default=False, description="Color boxes by name, with a key in the prompt.")


class Points(Context):
    """``n_points`` rows of x, y, z in the frame of the scene's boxes, and red, green and blue from 0 to 1."""

    options_model = PointOptions
    options: PointOptions
    sends_points = True

    def __init__(self, entry: Entry, settings: Settings, options: Options, scenes: Scenes):
        super().__init__(entry, settings, with_defaults(options, entry.settings), scenes)

    @property
    def _colors_labels(self) -> bool:
        return self.options.label_colors and self.options.geometry == "boxes"

    def present(self, question: Question, hints: Hints) -> Presentation:
        text = "The scene is given as a colored point cloud, in metres and with z up."
        if self._colors_labels:
            scene = with_label_colors(self.scenes.get(self.scenes.show(question).scene_id))
            colors = sorted({(one.label, one.rgb or ()) for one in scene.objects})
            listed = (f"{label} ({', '.join(f'{c / 255:.2f}' for c in rgb)})" for label, rgb in colors)
            text += f" A point's red, green and blue say what it lies on: {', '.join(listed)}."
        if pose := self.scenes.pose(question):
            x, y, heading = round(pose.x, 2) + 0.0, round(pose.y, 2) + 0.0, round(pose.heading_deg, 1) % 360
            text += f" You are at ({x:.2f}, {y:.2f}) and face {heading:g} degrees anticlockwise from +x."
        return Presentation(text)

    def points(self, question: Question) -> np.ndarray:
        # A copy, as models often normalise a cloud in place.
        return self._clouds(self.scenes.show(question).scene_id).copy()

    @cached_property
    def _clouds(self) -> Any:
        return lru_cache(_KEPT_POINTS // self.options.n_points)(self._cloud)

    def _cloud(self, scene_id: str) -> np.ndarray:
        self._require_surfaces([scene_id])
        if self.options.geometry == "boxes":
            surface = self.scenes.modelled(scene_id, self._box_surfaces)
        else:
            surface = cast(Geometry, self.scenes.source(scene_id).geometry(scene_id))
        return sample_points(surface, self.options.n_points, self.settings.seed)

    def _box_surfaces(self, scene: Scene) -> Geometry:
        things = (with_label_colors(scene) if self._colors_labels else scene).objects
        mesh, own = box_mesh(list(map(as_box, things))), [one.rgb or (_GREY,) * 3 for one in things]
        return Geometry(
            mesh.vertices, np.round(own).clip(0, 255).astype(np.uint8).repeat(8, axis=0), mesh.faces
        )

    def _kind(self, scene_id: str) -> str | None:
        """What the points lie on. Boxes never stand in for a scan unasked: they are the answers' own."""
        if self.options.geometry == "boxes":
            return "boxes"
        key = self.scenes.source(scene_id).geometry_key(scene_id)
        return key and key.partition(":")[0]

    def _require_surfaces(self, scene_ids: Sequence[str]) -> None:
        name = self.scenes.unaltered_id
        if bare := [name(key) for key in scene_ids if not self._kind(key)]:
            raise MissingDataError(
                f"The context points needs a mesh or cloud, and there is none for {examples(bare)}. For "
                "ScanNet, scannet_dir must hold a folder for each scan, with its SCENE_vh_clean_2.ply. Or "
                "set geometry=boxes to sample the faces of the objects' boxes, which is not comparable with "
                "scores on scans."
            )
        if self.options.geometry == "boxes" and (
            empty := [name(key) for key in scene_ids if not self.scenes.get(key).objects]
        ):
            raise MissingDataError(
                f"There are no boxes to put points on in {examples(empty)}. "
                "Add the objects, or leave out geometry=boxes."
            )

    def check(self, questions: Sequence[Question]) -> None:
        super().check(questions)
        self._require_surfaces(sorted({question.scene_id for question in questions}))
        if questions:
            self.scenes.pose(questions[0])  # any warning about poses comes before the run

    def describe(self) -> dict[str, Any]:
        described = {"n_points": self.options.n_points, "seed": self.settings.seed}
        described |= {"label_colors": True} if self._colors_labels else {}
        return described | ({} if self.scenes.poses_trusted else {"viewer": "none"})

    def signature(self) -> dict[str, str]:
        kinds = set(filter(None, map(self._kind, filter(self.scenes.has, self.scenes.ids))))
        return super().signature() | {"points": "+".join(sorted(kinds)) or "unknown"}


def sample_points(geometry: Geometry, count: int, seed: int) -> np.ndarray:
    """A mesh is sampled evenly by area. A cloud gives each of its points before it repeats one.

    The draws depend on the seed alone, so a mirrored or turned scene gets the true scene's points, moved.
    """
    random = np.random.RandomState(np.random.PCG64(seed))  # NumPy promises never to change this stream
    colours = np.full_like(geometry.vertices, _GREY) if geometry.colors is None else geometry.colors
    rows = np.column_stack([geometry.vertices, colours / 255])
    faces = np.empty((0, 3), int) if geometry.faces is None else np.sort(geometry.faces, axis=1)
    a, b, c = rows[faces.T, :3]
    areas = np.linalg.norm(np.cross(b - a, c - a), axis=1)
    if not areas.any():
        return rows[np.resize(random.permutation(len(rows)), count)].astype(np.float32)
    a, b, c = rows[faces[random.choice(len(faces), count, p=areas / areas.sum())].T]
    root, share = np.sqrt(random.random_sample((count, 1))), random.random_sample((count, 1))
    return (a + root * (b - a + share * (c - b))).astype(np.float32)
