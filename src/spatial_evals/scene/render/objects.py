"""The single view of one object, after Jin, He and Yang (arXiv:2502.08503)."""

from __future__ import annotations

import numpy as np
from PIL import Image

from spatial_evals.records import Asset, Geometry
from spatial_evals.scene.formats.geometry_files import read_geometry
from spatial_evals.scene.render.cache import cached_picture
from spatial_evals.scene.render.camera import Camera
from spatial_evals.scene.render.drawing import GREY, draw

OBJECT_SIZE = 768


def draw_object(geometry: Geometry, size: int = OBJECT_SIZE, paper: bool = False) -> Image.Image:
    """An upright object (z up) from the +x +y diagonal, 35 degrees above, filling the picture.

    ``paper`` replicates the study's stored pictures: a fixed frame, colours taken as linear, and x and
    y swapped, which makes them mirror images.
    """
    low, high = geometry.vertices.min(axis=0), geometry.vertices.max(axis=0)
    vertices = (geometry.vertices - (low + high) / 2) / (float((high - low).max()) or 1.0)
    camera = Camera.look_at((2.75, 2.75, 2.75), (0, 0, 0), (size, size), fov_deg=25)
    if paper:
        vertices = vertices[:, [1, 0, 2]] - np.array([0, 0, vertices[:, 2].min() + 0.25])
    else:
        camera = camera.fitted(vertices, margin=0.08)
    colors = geometry.colors
    if paper and colors is not None:
        colors = np.rint(255 * (colors / 255) ** (1 / 2.2)).astype(np.uint8)
    return draw(Geometry(vertices, colors, geometry.faces), camera, cull=False, background=GREY).image


def object_picture(file: Asset, size: int = OBJECT_SIZE, paper: bool = False) -> Asset:
    """The cached object view of a mesh or cloud file, which is read only if it has to be drawn."""
    return cached_picture(
        ["object", file.key, size, paper], lambda: draw_object(read_geometry(file.path()), size, paper)
    )
