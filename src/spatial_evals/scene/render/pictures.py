"""A scene's named views as lazy, cached pictures."""

from __future__ import annotations

import base64
import hashlib
import io
import json
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image, ImageChops, ImageDraw

from spatial_evals.errors import MissingDataError
from spatial_evals.records import Asset, Geometry, Pose, Scene, SceneObject
from spatial_evals.scene.render.boxes import EDGES, Box, box_mesh, with_label_colors
from spatial_evals.scene.render.cache import NOTE, cached_picture
from spatial_evals.scene.render.camera import Camera
from spatial_evals.scene.render.drawing import WHITE
from spatial_evals.scene.render.objects import OBJECT_SIZE, draw_object
from spatial_evals.scene.render.overlay import (
    SMOOTHING,
    draw_viewer,
    grid_shape,
    lay_over,
    shows_viewer,
    tile,
)
from spatial_evals.scene.render.schematic import as_box
from spatial_evals.scene.render.stage import Stage, unaligned
from spatial_evals.scene.render.style import Style
from spatial_evals.scene.render.views import BIRD, side_towards

if TYPE_CHECKING:
    from spatial_evals.scene.source import SceneSource

CENTRAL_SHARE = 0.4
MAGENTA = (255, 0, 200)  # of an object's outline: rare in rooms, and not the viewer's red


def drawn_key(source: SceneSource, scene_id: str, style: Style) -> str:
    """``boxes:``, or the key of the mesh or cloud that is drawn."""
    return (style.geometry == "auto" and source.geometry_key(scene_id)) or "boxes:"


class ScenePictures:
    """Making an Asset is cheap. The geometry is read only when a picture is missing from the cache."""

    def __init__(
        self, scene: Scene, geometry_key: str, geometry: Callable[[], Geometry | None], style: Style
    ):
        scene = with_label_colors(scene) if style.label_colors else scene
        self.scene, self.style = scene, style
        self.kind = geometry_key.partition(":")[0]  # mesh, points or boxes
        self.geometry = (lambda: None) if self.kind == "boxes" else geometry
        if self.kind == "boxes" and not scene.objects:
            raise MissingDataError(f"Scene {scene.id} has no boxes to draw. Add its objects.")
        look = [style.pixels, style.preset, style.marks, self.has_names, style.cuts_away, style.cut_height]
        content = repr([geometry_key, scene.objects, scene.alignment, look + ["axes"] * bool(style.axes)])
        self._key = hashlib.sha256(content.encode()).hexdigest()

    @classmethod
    def of_source(cls, source: SceneSource, scene: Scene, style: Style) -> ScenePictures:
        return cls(scene, drawn_key(source, scene.id, style), lambda: source.geometry(scene.id), style)

    @classmethod
    def of_geometry(cls, name: str, geometry: Geometry, style: Style) -> ScenePictures:
        digest = hashlib.sha256()
        for array in (geometry.vertices, geometry.colors, geometry.faces):
            digest.update(b"-" if array is None else np.ascontiguousarray(array).data)
        key = f"{'points' if geometry.faces is None else 'mesh'}:{digest.hexdigest()}"
        return cls(Scene(name, ()), key, lambda: geometry, style)

    @property
    def has_names(self) -> bool:
        return self.style.names_objects(self.kind == "boxes")

    def overview(self, views: Sequence[str], viewer: Pose | None = None) -> Asset:
        """One view from outside, or several tiled in one picture, with an arrow at the viewer.

        Viewers share the scene's picture. One who would fall outside it gets a wider picture.
        """
        base = cached_picture([self._key, "overview", list(views)], lambda: self._draw_overview(views))
        if viewer is None:
            return base
        return cached_picture([base.key, _pose_key(viewer)], lambda: self._draw_viewer(base, views, viewer))

    def outlined(self, views: Sequence[str], thing: SceneObject) -> Asset:
        """The overview with this object's box outlined."""
        base = self.overview(views, None)
        key = [base.key, "outline", [float(number) for number in (*thing.center, *thing.size)]]
        return cached_picture(key, lambda: _with_outline(_decoded(base.path()), thing))

    def ego(self, viewer: Pose, lift: float = 0.0) -> Asset:
        """The viewer stands ``lift`` metres over the floor that is drawn."""
        return cached_picture(
            [self._key, "ego", _pose_key(viewer), lift],
            lambda: _stage(self).ego(viewer, self.style.pixels, lift),
        )

    def as_object(self) -> Asset:
        """The object view, in which nothing is cut away."""
        size, paper = self.style.size or OBJECT_SIZE, self.style.preset == "paper"

        def draw() -> Image.Image:
            geometry = self.geometry() or box_mesh([as_box(item) for item in self.scene.objects])
            return draw_object(geometry, size, paper)

        return cached_picture([self._key, "object", size], draw)

    def middle(self) -> tuple[float, float]:
        return _stage(self).middle

    def cached(self, view: object, draw: Callable[[], Image.Image]) -> Asset:
        """Any other picture of the scene in this style. ``view`` is JSON that tells it from the rest."""
        return cached_picture([self._key, view], draw)

    def stage(self) -> Stage:
        return _stage(self)

    def _draw_viewer(self, base: Asset, views: Sequence[str], viewer: Pose) -> Image.Image:
        sheet = _decoded(base.path()).copy()
        note = json.loads(sheet.info[NOTE])
        if not all(shows_viewer(camera, viewer, note["floor"]) for camera, *_ in _tiles(note)):
            sheet = self._draw_overview(views, viewer)
        return _with_viewer(sheet, viewer)

    def _draw_overview(self, views: Sequence[str], viewer: Pose | None = None) -> Image.Image:
        stage, (columns, _) = _stage(self), grid_shape(len(views))
        width, height = (length // columns for length in self.style.pixels)
        drawn = [stage.overview(view, (width, height), viewer) for view in views]
        sheet = tile([view.image for view in drawn])
        # Kept in the file, so that an arrow can be added without reading the scene again.
        tiles = [[view.camera.as_json(), view.tags, _mask_as_text(view.covered)] for view in drawn]
        sheet.info[NOTE] = json.dumps({"floor": stage.floor, "tiles": tiles})
        return sheet


def _mask_as_text(mask: np.ndarray) -> str:
    Image.fromarray(mask).save(stream := io.BytesIO(), "PNG")
    return base64.b64encode(stream.getvalue()).decode()


@lru_cache(maxsize=4)
def _stage(pictures: ScenePictures) -> Stage:
    return Stage(pictures.scene, pictures.geometry(), pictures.style)


@lru_cache(maxsize=8)
def _decoded(path: Path) -> Image.Image:
    with Image.open(path) as image:
        return image.convert("RGB")


def _pose_key(pose: Pose) -> list[float]:
    return [float(pose.x), float(pose.y), float(pose.heading_deg % 360)]


def _tiles(note: dict[str, Any]) -> Iterator[tuple[Camera, tuple[int, int, int, int], list[Any], str]]:
    """Each view of an overview: its camera, its rectangle, its tags' rectangles, and its mask as text."""
    columns, _ = grid_shape(len(note["tiles"]))
    for index, (lens, tags, mask) in enumerate(note["tiles"]):
        camera = Camera.from_json(lens)
        (width, height), (row, column) = camera.size, divmod(index, columns)
        yield camera, (column * width, row * height, (column + 1) * width, (row + 1) * height), tags, mask


def _with_outline(overview: Image.Image, thing: SceneObject) -> Image.Image:
    """A copy in which each view shows all the box's edges, hidden or not. Tags show through."""
    sheet = overview.copy()
    for camera, window, tags, _ in _tiles(json.loads(sheet.info.pop(NOTE))):
        plain, view = overview.crop(window), overview.crop(window)
        lay_over(view, _edges(camera, Box(thing.center, thing.size)))
        for tag in tags:
            view.paste(Image.blend(view.crop(tag), plain.crop(tag), 0.5), tag)
        sheet.paste(view, window)
    return sheet


def _edges(camera: Camera, box: Box) -> Image.Image:
    layer = Image.new("RGBa", (camera.size[0] * SMOOTHING, camera.size[1] * SMOOTHING))
    pen, pixels = ImageDraw.Draw(layer), camera.project(box.corners) * SMOOTHING
    lines = [ends.ravel().tolist() for ends in pixels[EDGES] if np.isfinite(ends).all()]
    thickness = SMOOTHING * max(2, round(min(camera.size) / 250))
    for color, wide in ((WHITE, thickness + 2 * SMOOTHING), (MAGENTA, thickness)):
        for line in lines:
            pen.line(line, (*color, 255), wide)
    return layer


def _with_viewer(sheet: Image.Image, viewer: Pose) -> Image.Image:
    note = json.loads(sheet.info.pop(NOTE))
    for camera, window, boxes, mask in _tiles(note):
        covered = Image.open(io.BytesIO(base64.b64decode(mask))).resize(camera.size)
        view = sheet.crop(window)
        tags = [(box, view.crop(box)) for box in boxes]
        draw_viewer(view, camera, viewer, note["floor"], covered)
        for box, tag in tags:  # their text stays readable on the arrow
            view.paste(ImageChops.darker(tag, view.crop(box)), box)
        sheet.paste(view, window)
    return sheet


def facing_view(scene: Scene, target_ids: Sequence[int], central: float, paper: bool) -> str:
    """The side opposite the targets' mean position; the view from above if that is central or unknown.

    The central region spans the share ``central`` of the room's width and of its depth.
    """
    targets = np.array([item.center for item in scene.objects if item.id in target_ids])
    if not len(targets):
        return BIRD
    corners = box_mesh([as_box(item) for item in scene.objects]).vertices
    if paper:
        targets, corners = unaligned(targets, scene), unaligned(corners, scene)
    low, high = corners.min(axis=0)[:2], corners.max(axis=0)[:2]
    offset = targets.mean(axis=0)[:2] - (low + high) / 2
    return BIRD if (np.abs(offset) < central * (high - low) / 2).all() else side_towards(*-offset)
