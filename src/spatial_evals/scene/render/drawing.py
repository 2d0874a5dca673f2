"""Drawing a mesh or a point cloud."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from spatial_evals.records import Geometry
from spatial_evals.scene.render import shading
from spatial_evals.scene.render.camera import Camera
from spatial_evals.scene.render.raster import DepthBuffer

WHITE = (255, 255, 255)
GREY = (226, 229, 234)  # a background against which white things show
_MAX_SAMPLES = 1 << 24  # bounds the depth buffer: larger pictures get one sample to a pixel


@dataclass(frozen=True, eq=False)
class Frame:
    """A picture with what lies behind each pixel. The arrays are indexed [y, x]."""

    image: Image.Image
    camera: Camera
    nearness: np.ndarray  # 1 / depth; 0 where nothing was drawn
    ids: np.ndarray  # the index of the face or point; -1 where nothing was drawn

    @property
    def depth(self) -> np.ndarray:
        """Distance along the line of sight; infinite where nothing was drawn."""
        with np.errstate(divide="ignore"):
            return 1 / self.nearness


def draw(
    geometry: Geometry,
    camera: Camera,
    *,
    cull: bool = True,
    cuts: ArrayLike = (),
    lit: bool = True,
    antialias: bool = True,
    point_radius: float | None = None,
    background: shading.Color = WHITE,
) -> Frame:
    """Draw a mesh, or a cloud as small spheres. The same input always gives the same pixels.

    ``cull`` hides faces that are seen from behind. Each of ``cuts`` is a plane ``(a, b, c, d)`` that
    keeps what has ``a x + b y + c z + d >= 0``. Without ``lit``, colours are drawn as they are.
    ``antialias`` takes four samples to a pixel. ``point_radius`` is by default just enough to close
    the gaps between points.
    """
    factor = 2 if antialias and 4 * camera.size[0] * camera.size[1] <= _MAX_SAMPLES else 1
    buffer = DepthBuffer(camera.enlarged(factor))
    planes = np.asarray(cuts, float).reshape(-1, 4)
    radius = 0.0
    if geometry.faces is not None and len(geometry.faces):
        buffer.add_triangles(geometry.vertices, geometry.faces, planes, cull)
        bands = shading.shade_triangles(buffer, geometry, background, lit)
    else:
        radius = point_radius or closing_radius(geometry.vertices)
        buffer.add_spheres(geometry.vertices, radius, planes)
        buffer.close_gaps(radius)
        bands = shading.shade_points(buffer, geometry, background)

    image = Image.merge("RGB", [band.reduce(factor) for band in bands])
    nearness, ids = buffer.nearness[::factor, ::factor].copy(), buffer.numbers[::factor, ::factor] - 1
    del buffer, bands
    if lit and min(camera.size) > 1 and nearness.any():
        if radius:
            reach = radius * camera.focal * float(np.median(nearness[nearness > 0]))
            image = shading.light_by_slope(image, nearness, camera, min(max(round(reach * 0.8), 1), 16))
        image = shading.darken_recesses(image, nearness, camera)
    return Frame(image, camera, nearness, ids)


def closing_radius(points: np.ndarray) -> float:
    """The radius at which points that were sampled from surfaces close up into those surfaces."""
    if len(points) < 2:
        return 0.02
    sample = points[:: max(1, len(points) // 50_000)]
    low, high = np.percentile(sample, [0.5, 99.5], axis=0)
    extent = float((high - low).max()) or float(np.ptp(sample, axis=0).max()) or 1.0
    # Shrink a grid until its occupied cells hold a few points each: they then measure the area.
    cell = extent / 4
    for _ in range(16):
        x, y, z = np.floor((sample - low) / cell).clip(-(1 << 19), 1 << 19).astype(np.int64).T
        occupied = len(np.unique((x << 42) + (y << 21) + z))
        if occupied * 12 > len(sample):
            break
        cell /= 1.5
    spacing = cell * (occupied / len(points)) ** 0.5
    return min(max(1.2 * spacing, extent / 2000), extent * max(1 / 90, min(2 / len(points) ** 0.5, 1 / 40)))
