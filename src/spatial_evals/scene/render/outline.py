"""The outline of one object's box, drawn over a finished overview."""

from __future__ import annotations

import json
from itertools import combinations, product

import numpy as np
from PIL import Image, ImageDraw

from spatial_evals.records import SceneObject
from spatial_evals.scene.render.cache import NOTE
from spatial_evals.scene.render.camera import Camera
from spatial_evals.scene.render.drawing import WHITE
from spatial_evals.scene.render.overlay import SMOOTHING, grid_shape, lay_over

MAGENTA = (255, 0, 200)  # rare in rooms, and not the viewer's red

_SIGNS = np.array(list(product((-1, 1), repeat=3)))
_EDGES = [pair for pair in combinations(range(8), 2) if (pair[0] ^ pair[1]).bit_count() == 1]


def with_outline(overview: Image.Image, thing: SceneObject) -> Image.Image:
    """A copy in which each view shows all the box's edges, hidden or not. Tags show through."""
    sheet = overview.copy()
    tiles = json.loads(sheet.info.pop(NOTE))["tiles"]
    corners = np.array(thing.center) + _SIGNS * np.array(thing.size) / 2
    for index, (lens, tags, _) in enumerate(tiles):
        camera = Camera.from_json(lens)
        (width, height), (row, column) = camera.size, divmod(index, grid_shape(len(tiles))[0])
        window = (column * width, row * height, (column + 1) * width, (row + 1) * height)
        plain, view = overview.crop(window), overview.crop(window)
        lay_over(view, _edges(camera, corners))
        for tag in tags:
            outlined = view.crop(tag)
            view.paste(Image.blend(outlined, plain.crop(tag), 0.5), tag)
        sheet.paste(view, window)
    return sheet


def _edges(camera: Camera, corners: np.ndarray) -> Image.Image:
    layer = Image.new("RGBa", (camera.size[0] * SMOOTHING, camera.size[1] * SMOOTHING))
    pen, pixels = ImageDraw.Draw(layer), camera.project(corners) * SMOOTHING
    lines = [pixels[list(edge)].ravel().tolist() for edge in _EDGES if np.isfinite(pixels[list(edge)]).all()]
    thickness = SMOOTHING * max(2, round(min(camera.size) / 250))
    for color, wide in ((WHITE, thickness + 2 * SMOOTHING), (MAGENTA, thickness)):
        for line in lines:
            pen.line(line, (*color, 255), wide)
    return layer
