"""A scene made ready to draw: its geometry or boxes, its floor and walls, and its cameras."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from spatial_evals.records import Eye, Geometry, Pose, Scene
from spatial_evals.scene.render.axes import Axes
from spatial_evals.scene.render.boxes import Box, draw_wireframes, visible_spots
from spatial_evals.scene.render.camera import Camera, weighted_columns
from spatial_evals.scene.render.cutaway import Plane, Shell, find_shell, surface_samples, without_hangings
from spatial_evals.scene.render.drawing import GREY, WHITE, Frame, closing_radius, draw
from spatial_evals.scene.render.labels import Label, Spot, draw_labels, merge_crowded
from spatial_evals.scene.render.overlay import arrow_pixels
from spatial_evals.scene.render.schematic import Schematic, is_structure, spot_at
from spatial_evals.scene.render.shading import Color
from spatial_evals.scene.render.style import Style
from spatial_evals.scene.render.views import BIRD, ego_camera, eye_camera, fitted_camera, paper_camera

_FRAMING_POINTS = 20_000
_WHITISH = 240  # geometry that is mostly paler than this would vanish against white
_ROOM_FOR_ALL_LABELS = 700  # pixels; a smaller side view names only what shows


class Overview(NamedTuple):
    image: Image.Image
    camera: Camera
    tags: list[list[int]]  # the labels' rectangles
    covered: np.ndarray  # a coarse grid of where something stands in front of the floor


class Stage:
    """Without geometry, the scene's boxes are drawn."""

    def __init__(self, scene: Scene, geometry: Geometry | None, style: Style):
        self.scene, self._geometry, self._style = scene, geometry, style
        self._things = [item for item in scene.objects if not is_structure(item)]

    @cached_property
    def _schematic(self) -> Schematic:
        return Schematic(self.scene.objects)

    @cached_property
    def _shell(self) -> Shell:
        if self._geometry is None:
            return Shell(self._schematic.floor)
        return find_shell(self._geometry, any_units=not self.scene.objects)  # boxes are always in metres

    @cached_property
    def _point_radius(self) -> float | None:
        geometry = self._geometry
        return closing_radius(geometry.vertices) if geometry and geometry.faces is None else None

    @property
    def floor(self) -> float:
        return self._shell.floor * self._shell.metre

    @property
    def _points(self) -> np.ndarray:
        return self._schematic.points if self._geometry is None else self._geometry.vertices

    @cached_property
    def _framing(self) -> np.ndarray:
        points = self._points
        if len(points) <= _FRAMING_POINTS:
            return points
        sample = points[:: len(points) // _FRAMING_POINTS]
        # A few strays far from a scan, as seen through a window, must not shrink the room.
        low, high = np.percentile(sample, [0.1, 99.9], axis=0)
        slack = 0.25 * (high - low).max()
        points = np.concatenate([sample, points[points.argmin(axis=0)], points[points.argmax(axis=0)]])
        return points[((points >= low - slack) & (points <= high + slack)).all(axis=1)]

    @property
    def middle(self) -> tuple[float, float]:
        x, y, _ = (self._framing.min(axis=0) + self._framing.max(axis=0)) / 2
        return float(x), float(y)

    def camera(self, view: str, size: tuple[int, int], viewer: Pose | None = None) -> Camera:
        """With a viewer, the frame also holds that place and an arrow from it."""
        framing = self._framing if viewer is None else self._framing_with(viewer, size)
        if self._style.axes:
            framing = np.vstack([framing, self._axes.corners])
        if self._style.preset != "paper":
            camera = fitted_camera(view, framing, size)
            return self._axes.framed(camera, framing) if self._style.axes else camera
        alignment = np.reshape(self.scene.alignment or np.eye(4), (4, 4))
        raw = unaligned(self._points if viewer is None else framing, self.scene)
        camera = paper_camera(view, raw.min(axis=0), raw.max(axis=0), size).moved(alignment)
        if self._style.axes:
            return self._axes.framed(camera, framing)
        return camera if viewer is None else camera.fitted(framing)

    @cached_property
    def _axes(self) -> Axes:
        return Axes(self._framing, self.floor)

    def _framing_with(self, viewer: Pose, size: tuple[int, int]) -> np.ndarray:
        place = np.array([viewer.x, viewer.y, self.floor])
        span = np.linalg.norm(np.ptp(np.vstack([self._framing, place]), axis=0))
        share = min(1.1 * arrow_pixels(size) / min(size), 0.45)
        corners = np.array([(1, 1, 0), (1, -1, 0), (-1, 1, 0), (-1, -1, 0)])
        return np.vstack([self._framing, place + span * share / (1 - share) * corners])

    def overview(self, view: str, size: tuple[int, int], viewer: Pose | None = None) -> Overview:
        camera, style = self.camera(view, size, viewer), self._style
        top = None if style.cut_height is None else self.floor + style.cut_height * self._shell.metre
        cuts: list[Plane] = [] if top is None else [(0, 0, -1, top)]
        if style.cuts_away:
            cuts += self._shell.ceiling_cuts() + (
                [] if view == BIRD else self._shell.wall_cuts(camera.position)
            )
        if self._geometry is None:
            frame, spots = self._schematic.draw(camera, inside=False, top=top)
        else:
            walls = self._shell.near_walls(camera.position) if style.cuts_away else []
            geometry = without_hangings(self._geometry, self._things, walls) if walls else self._geometry
            frame, spots = self._draw_geometry(geometry, camera, cuts, style.cuts_away)
        if view == BIRD or min(size) >= _ROOM_FOR_ALL_LABELS:
            spots = [
                spot or (spot_at(item.center, camera) if top is None or item.center[2] < top else None)
                for item, spot in zip(self._things, spots, strict=True)
            ]
        numbers = self._axes.draw(frame) if style.axes else ()
        # From above, what covers a spot stands on it. From a side it may stand well in front.
        covered = _surface(frame)[2] > self.floor + 0.15 * self._shell.metre
        return Overview(
            frame.image, camera, self._label(frame.image, spots, numbers), covered & (view != BIRD)
        )

    def ego(self, pose: Pose, size: tuple[int, int], lift: float = 0.0) -> Image.Image:
        return self._inside(ego_camera(pose, self.floor + lift, size, self._shell.metre))

    def through(self, eye: Eye, size: tuple[int, int], lift: float, outline: Box | None) -> Image.Image:
        return self._inside(eye_camera(eye, self.floor + lift, size, self._shell.metre), outline)

    def surface(self) -> np.ndarray | None:
        """Points spread over the mesh or cloud."""
        return surface_samples(self._geometry)[0] if self._geometry else None

    def _inside(self, camera: Camera, outline: Box | None = None) -> Image.Image:
        if self._geometry is None:
            frame, spots = self._schematic.draw(camera, inside=True, top=None)
        else:
            frame, spots = self._draw_geometry(self._geometry, camera, [], True)
        if outline:
            draw_wireframes(frame, [outline])
        self._label(frame.image, spots)
        return frame.image

    def _draw_geometry(
        self, geometry: Geometry, camera: Camera, cuts: list[Plane], cull: bool
    ) -> tuple[Frame, list[Spot | None]]:
        cull = cull and self._shell.can_cull
        frame = draw(
            geometry, camera, cull=cull, cuts=cuts, point_radius=self._point_radius, background=self._backdrop
        )
        is_tagged = self._style.marks or self._names
        return frame, self._spots_in(frame) if is_tagged else [None] * len(self._things)

    @cached_property
    def _backdrop(self) -> Color:
        colors = self._geometry.colors if self._geometry else None
        if colors is None:
            return WHITE
        return GREY if np.median(colors[:: 1 + len(colors) // 5000].min(axis=1)) > _WHITISH else WHITE

    def _spots_in(self, frame: Frame) -> list[Spot | None]:
        """A pixel belongs to the smallest box that holds the surface it shows."""
        points, step = _surface(frame), _coarse_step(frame)
        owners, above_floor = np.full(points.shape[1:], -1), points[2] > self.floor + 0.04
        for index in np.argsort([-np.prod(item.size) for item in self._things], kind="stable"):
            center, size = np.array([self._things[index].center, self._things[index].size])[..., None, None]
            held = (np.abs(points - center) <= size / 2 + 0.015).all(axis=0) & (above_floor | (size[2] < 0.1))
            owners[held] = index
        spots = visible_spots(owners, len(self._things))
        return [spot and Spot(spot.x * step, spot.y * step, spot.area * step**2) for spot in spots]

    @property
    def _names(self) -> bool:
        return self._style.names_objects(self._geometry is None)

    def _label(self, image: Image.Image, spots: list[Spot | None], clear: ArrayLike = ()) -> list[list[int]]:
        labels = []
        for item, spot in zip(self._things, spots, strict=True):
            words = [str(item.id)] * self._style.marks + [item.label] * self._names
            if spot and words:
                labels.append(Label(" ".join(words), spot.x, spot.y, area=spot.area))
        labels.sort(key=lambda label: -label.area)
        return draw_labels(image, merge_crowded(labels, image.size), clear=clear) if labels else []


def _coarse_step(frame: Frame) -> int:
    return max(1, min(frame.camera.size) // 256)


def _surface(frame: Frame) -> np.ndarray:
    """The x, y and z of what a coarse grid of pixels shows, or NaN. Shape (3, rows, columns)."""
    camera, step = frame.camera, _coarse_step(frame)
    nearness = frame.nearness[::step, ::step]
    rows, columns = np.indices(nearness.shape) * step
    x, y = (columns - camera.principal[0]) / camera.focal, (rows - camera.principal[1]) / camera.focal
    depth = 1 / np.where(nearness > 0, nearness, np.nan)
    along_axes = zip(camera.position, camera.axes.T, strict=True)
    return np.array([start + (a * x + b * y + c) * depth for start, (a, b, c) in along_axes])


def unaligned(points: np.ndarray, scene: Scene) -> np.ndarray:
    """Points of the scene's frame in the frame of the scan as it is stored."""
    if scene.alignment is None:
        return points
    inverse = np.linalg.inv(np.reshape(scene.alignment, (4, 4)))
    return weighted_columns(inverse[:3, :3], points).T + inverse[:3, 3]
