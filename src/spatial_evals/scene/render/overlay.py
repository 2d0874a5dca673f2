"""What is drawn over a picture: lines in space, the viewer's arrow, and the borders of tiles."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from spatial_evals.records import Pose
from spatial_evals.scene.render.camera import Camera
from spatial_evals.scene.render.drawing import WHITE, Frame
from spatial_evals.scene.render.raster import run_steps
from spatial_evals.scene.render.shading import Color

INK = (25, 25, 30)
ARROW_RED = (235, 20, 20)

SMOOTHING = 2  # lines are drawn this much larger and scaled down


def draw_lines(
    frame: Frame, segments: np.ndarray, colors: Sequence[Color], hidden_opacity: Sequence[float]
) -> None:
    """Lines in space, shape (N, 2, 3). The parts that the frame's surfaces hide are fainter."""
    camera, (width, height) = frame.camera, frame.camera.size
    layer = Image.new("RGBa", (width * SMOOTHING, height * SMOOTHING))
    pen = ImageDraw.Draw(layer)
    thickness = max(2, round(min(width, height) / 380))
    # The farthest surface among a pixel's neighbours, so that a face does not hide its own edges.
    padded = np.pad(frame.nearness, 1, mode="edge")
    behind = np.minimum(np.minimum(padded[:-2], padded[1:-1]), padded[2:])
    behind = np.minimum(np.minimum(behind[:, :-2], behind[:, 1:-1]), behind[:, 2:])
    kept, first, last = _within_picture(segments, camera)
    if not len(kept):
        return
    # Walk along all lines at once, two pixels a step, and draw each stretch that shows or is hidden.
    counts = (np.abs(last - first)[:2].max(axis=0) / 2).astype(np.intp) + 2
    share = run_steps(counts) / (counts - 1).repeat(counts)
    x, y, nearness = first.repeat(counts, axis=1) + (last - first).repeat(counts, axis=1) * share
    owners = kept.repeat(counts)
    shows = nearness * 1.001 >= behind[y.astype(int).clip(0, height - 1), x.astype(int).clip(0, width - 1)]
    starts = np.flatnonzero(np.diff(2 * owners + shows, prepend=-1))
    ends = np.append(starts[1:], len(owners)) - 1
    alphas = np.where(shows[starts], 255, 255 * np.take(hidden_opacity, owners[starts])).astype(int)
    lines = (np.stack([x[starts], y[starts], x[ends], y[ends]], axis=1) * SMOOTHING).tolist()
    for index in np.argsort(alphas, kind="stable").tolist():
        if alphas[index] and ends[index] > starts[index]:
            pen.line(
                lines[index], premultiplied(colors[owners[starts[index]]], int(alphas[index])), thickness
            )
    lay_over(frame.image, layer)


def lay_over(image: Image.Image, layer: Image.Image) -> None:
    """The layer is larger by the smoothing, and its colours are already multiplied by their opacity."""
    if drawn := layer.getbbox():
        left, top = drawn[0] // SMOOTHING, drawn[1] // SMOOTHING
        right, bottom = -(-drawn[2] // SMOOTHING), -(-drawn[3] // SMOOTHING)
        box = (left * SMOOTHING, top * SMOOTHING, right * SMOOTHING, bottom * SMOOTHING)
        patch = layer.reduce(SMOOTHING, box)
        image.paste(patch, (left, top), patch)


def premultiplied(color: Color, alpha: int) -> tuple[int, ...]:
    return (*(level * alpha // 255 for level in color), alpha)


def _within_picture(segments: np.ndarray, camera: Camera) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Which lines the camera sees, and x, y and 1 / depth at both ends of the parts that it sees."""
    x, y, depth = points = camera.homogeneous(segments)
    clearances = np.stack([x, camera.size[0] * depth - x, y, camera.size[1] * depth - y, depth - camera.near])
    a, b = clearances[:, 0::2], clearances[:, 1::2]
    crossing = a / np.where(a == b, 1, a - b)
    low, high = np.where(a < 0, crossing, 0).max(axis=0), np.where(b < 0, crossing, 1).min(axis=0)
    kept = np.flatnonzero((low < high) & ~((a < 0) & (b < 0)).any(axis=0))
    start, end = points[:, 2 * kept], points[:, 2 * kept + 1]
    first, last = (start + share[kept] * (end - start) for share in (low, high))
    ones = np.ones(len(kept))
    return kept, np.vstack([first[:2], ones]) / first[2], np.vstack([last[:2], ones]) / last[2]


def arrow_pixels(size: tuple[int, int]) -> float:
    """About how long the viewer's arrow is in a picture of this size."""
    return max(22, 18 + min(size) * 0.06)


def shows_viewer(camera: Camera, pose: Pose, floor: float) -> bool:
    """Whether the viewer's dot, and enough of the arrow's head to read it, lie in the picture."""
    place, heading = np.array([pose.x, pose.y, floor]), math.radians(pose.heading_deg)
    length = float(camera.homogeneous(place)[2, 0]) / camera.focal * arrow_pixels(camera.size)
    pixels = camera.project(place + np.outer([0, 0.8 * length], (math.cos(heading), math.sin(heading), 0)))
    return bool(((pixels >= 0) & (pixels < camera.size)).all())


def draw_viewer(image: Image.Image, camera: Camera, pose: Pose, floor: float, covered: Image.Image) -> None:
    """A red disc on the floor where the viewer stands, and an arrow the way they face.

    It is hollow where the mask ``covered``, of the image's size, has something in front of the floor.
    """
    place = np.array([pose.x, pose.y, floor])
    depth = float(camera.homogeneous(place)[2, 0])
    if depth <= camera.near:
        return
    length = depth / camera.focal * arrow_pixels(camera.size)
    cos, sin = math.cos(math.radians(pose.heading_deg)), math.sin(math.radians(pose.heading_deg))
    rim = [(0.2 * math.cos(turn), 0.2 * math.sin(turn)) for turn in np.linspace(0.35, math.tau - 0.35, 20)]
    shape = np.array([*rim, (0.6, -0.07), (0.6, -0.24), (1.1, 0), (0.6, 0.24), (0.6, 0.07)]) * length
    pixels = camera.project(place + shape[:, :1] * (cos, sin, 0) + shape[:, 1:] * (-sin, cos, 0))
    if not np.isfinite(pixels).all() or np.abs(pixels).max() > 4 * max(camera.size):
        return
    corner, scale = np.floor(pixels.min(axis=0)).astype(int) - 4, 4
    width, height = (np.ceil(pixels.max(axis=0)).astype(int) + 4 - corner) * scale
    solid = Image.new("RGBA", (int(width), int(height)))
    outline = [tuple(point) for point in ((pixels - corner) * scale).tolist()]
    around = [*outline, *outline[:2]]
    ImageDraw.Draw(solid).line(around, WHITE, 4 * scale, joint="curve")
    hollow = solid.copy()
    ImageDraw.Draw(solid).polygon(outline, ARROW_RED)
    ImageDraw.Draw(hollow).polygon(outline, (*WHITE, 110))
    ImageDraw.Draw(hollow).line(around, ARROW_RED, 2 * scale, joint="curve")
    solid, hollow, (left, top) = solid.reduce(scale), hollow.reduce(scale), corner.tolist()
    patch = Image.composite(hollow, solid, covered.crop((left, top, left + solid.width, top + solid.height)))
    image.paste(patch, (left, top), patch)


def grid_shape(count: int) -> tuple[int, int]:
    """Columns and rows for this many tiles."""
    columns = math.ceil(math.sqrt(count))
    return columns, math.ceil(count / columns)


def tile(images: Sequence[Image.Image]) -> Image.Image:
    """Pictures of one size in a grid, row by row, with thin lines between them."""
    (columns, rows), (width, height) = grid_shape(len(images)), images[0].size
    sheet = Image.new("RGB", (columns * width, rows * height), WHITE)
    for index, image in enumerate(images):
        sheet.paste(image, (index % columns * width, index // columns * height))
    pen = ImageDraw.Draw(sheet)
    for x in range(width, sheet.width, width):
        pen.rectangle([x - 1, 0, x, sheet.height], (120, 120, 120))
    for y in range(height, sheet.height, height):
        pen.rectangle([0, y - 1, sheet.width, y], (120, 120, 120))
    return sheet
