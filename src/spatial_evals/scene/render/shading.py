"""From a depth buffer to colours. The light moves with the camera, so no view is in the dark."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from PIL import Image, ImageChops

from spatial_evals.records import Geometry
from spatial_evals.scene.render.camera import Camera
from spatial_evals.scene.render.raster import FACE_BATCH, DepthBuffer, edge_functions

Color = tuple[int, int, int]

_UNCOLOURED = 200
_DIMMEST = 0.66
_TO_LIGHT = np.array([-0.33, -0.52, -0.79])  # right, down, ahead: from over the viewer's left shoulder
_STRIP_SAMPLES = 1 << 15


def _brightness(right: np.ndarray, down: np.ndarray, ahead: np.ndarray, camera: Camera) -> np.ndarray:
    """For normals in the camera's frame. Half the light comes from the sky, so tops stand out."""
    light = _TO_LIGHT + 0.8 * camera.axes[:, 2]
    light /= np.sqrt((light**2).sum())
    length = np.sqrt(right * right + down * down + ahead * ahead) + 1e-30
    facing = (float(light[0]) * right + float(light[1]) * down + float(light[2]) * ahead) / length
    return (0.76 + 0.28 * facing).clip(_DIMMEST, 1)


def _strips(buffer: DepthBuffer) -> Iterator[tuple[slice, slice]]:
    """Small windows that cover all that was drawn."""
    step = max(1, _STRIP_SAMPLES // buffer.width)
    for top in range(0, buffer.height, step):
        rows = slice(top, min(top + step, buffer.height))
        used = np.flatnonzero(buffer.numbers[rows].max(axis=0))
        if len(used):
            yield rows, slice(used[0], used[-1] + 1)


def shade_triangles(
    buffer: DepthBuffer, geometry: Geometry, background: Color, lit: bool
) -> list[Image.Image]:
    """The red, green and blue bands, with vertex colours interpolated in space."""
    assert geometry.faces is not None
    strips = list(_strips(buffer))
    seen = np.zeros(len(geometry.faces) + 1, bool)
    for window in strips:
        seen[buffer.numbers[window].astype(np.intp)] = True
    seen[0] = True
    slots = np.cumsum(seen)
    slots -= 1
    planes = _color_planes(buffer.camera, geometry, np.flatnonzero(seen[1:]), lit)
    planes[:, 2, 0] = background

    bands = [np.full((buffer.height, buffer.width), level, np.uint8) for level in background]
    for rows, columns in strips:
        slot = slots.take(buffer.numbers[rows, columns])
        x = np.arange(columns.start, columns.stop, dtype=np.float32)
        y = np.arange(rows.start, rows.stop, dtype=np.float32)[:, None]
        depth = 1 / (buffer.nearness[rows, columns] + (slot == 0))
        for band, (along, down, constant) in zip(bands, planes, strict=True):
            # No slot is out of range; "wrap" is just the fastest mode.
            level = along.take(slot, mode="wrap") * x
            level += down.take(slot, mode="wrap") * y
            level += constant.take(slot, mode="wrap")
            level *= depth
            level += 0.5
            band[rows, columns] = level.clip(0, 255, out=level)
    return [Image.fromarray(band) for band in bands]


def _color_planes(camera: Camera, geometry: Geometry, indices: np.ndarray, lit: bool) -> np.ndarray:
    """Colour / depth is ``a x + b y + c`` in the picture. Shape (band, a b or c, 1 + face)."""
    assert geometry.faces is not None
    projected, (middle_x, middle_y) = camera.homogeneous(geometry.vertices), camera.principal
    colors = np.ascontiguousarray(_colors(geometry).T)
    planes = np.zeros((3, 3, len(indices) + 1), np.float32)
    for start in range(0, len(indices), FACE_BATCH // 2):
        corners = geometry.faces.take(indices[start : start + FACE_BATCH // 2], axis=0).T.astype(np.intp, "C")
        points = projected.take(corners, axis=1)
        edges = edge_functions(points)
        volume = (edges[:, 0] * points[:, 0]).sum(axis=0)
        scale = 1 / np.where(volume == 0, np.inf, volume)
        if lit:  # the plane of 1 / depth gives the normal on the camera's side
            a, b, c = edges.sum(axis=1) * -scale
            scale *= _brightness(a * camera.focal, b * camera.focal, a * middle_x + b * middle_y + c, camera)
        for band, levels in zip(planes, colors, strict=True):
            band[:, 1 + start : 1 + start + len(scale)] = (edges * (levels.take(corners) * scale)).sum(axis=1)
    return planes


def _colors(geometry: Geometry) -> np.ndarray:
    if geometry.colors is None:
        return np.full((len(geometry.vertices), 3), _UNCOLOURED, np.uint8)
    return geometry.colors


def shade_points(buffer: DepthBuffer, geometry: Geometry, background: Color) -> list[Image.Image]:
    palette = np.concatenate([[background], _colors(geometry)]).astype(np.uint8)
    return [Image.fromarray(levels[buffer.numbers]) for levels in np.ascontiguousarray(palette.T)]


def light_by_slope(image: Image.Image, nearness: np.ndarray, camera: Camera, smoothing: int) -> Image.Image:
    """Light a surface that has no normals, such as a cloud's, by the slope of its smoothed depth."""
    drawn = nearness > 0
    smooth = _blur_drawn(_blur_drawn(nearness, smoothing) * drawn, smoothing)
    down, right = np.gradient(smooth)
    (x, y), (height, width) = camera.principal, nearness.shape
    ahead = smooth - right * (np.arange(width) - x) - down * (np.arange(height) - y)[:, None]
    brightness = _brightness(-right * camera.focal, -down * camera.focal, -ahead, camera)
    return _dimmed(image, np.where(drawn, brightness, 1))


def darken_recesses(image: Image.Image, nearness: np.ndarray, camera: Camera) -> Image.Image:
    """Darken what lies behind its surroundings (Luft, Colditz and Deussen, 2006). Planes stay as they are."""
    step, reach = max(1, round(min(image.size) / 200)), 3
    coarse = nearness[step // 2 :: step, step // 2 :: step]
    coarse = _blur_drawn(_blur_drawn(coarse, 2) * (coarse > 0), 2)
    around = np.asarray(Image.fromarray(coarse).resize(image.size, Image.Resampling.BILINEAR))
    drawn = nearness > 0
    # How far the surroundings stand out, in units of their own width.
    relief = (around - nearness) * drawn / (nearness + ~drawn) * np.float32(camera.focal / (reach * step))
    relief = (relief - 0.25).clip(0)
    return _dimmed(image, 1 - 0.36 * relief / (relief + 4))


def _dimmed(image: Image.Image, factors: np.ndarray) -> Image.Image:
    return ImageChops.multiply(image, Image.fromarray((factors * 255 + 0.5).astype(np.uint8)).convert("RGB"))


def _blur_drawn(nearness: np.ndarray, reach: int) -> np.ndarray:
    """The mean over a square, of the cells where something was drawn."""
    sums = np.stack([nearness, nearness > 0]).astype(np.float64)
    for _ in range(2):
        totals = np.pad(sums, [(0, 0), (0, 0), (reach + 1, reach)]).cumsum(axis=2)
        sums = (totals[..., 2 * reach + 1 :] - totals[..., : -2 * reach - 1]).swapaxes(1, 2)
    return (sums[0] / np.maximum(sums[1], 1)).astype(np.float32)
