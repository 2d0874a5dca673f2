"""What is drawn over a picture: box edges, labels, and the viewer's arrow."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from spatial_evals.records import Pose
from spatial_evals.scene.render.camera import Camera
from spatial_evals.scene.render.drawing import WHITE, Frame
from spatial_evals.scene.render.shading import Color

INK = (25, 25, 30)
ARROW_RED = (235, 20, 20)

_SMOOTHING = 2  # lines are drawn this much larger and scaled down
_MAX_LABEL_LENGTH = 32


class Spot(NamedTuple):
    """A pixel in the middle of what shows of an object, and how many pixels show."""

    x: float
    y: float
    area: int


@dataclass(frozen=True)
class Label:
    text: str
    x: float
    y: float
    color: Color = INK  # of the border and of the line to its object
    area: float = math.inf  # pixels of the object that show: a label keeps off a small object


@lru_cache(maxsize=16)
def _font(height: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(height)  # Pillow's own, so no system font changes the pixels


def text_height(image: Image.Image) -> int:
    return max(9, round(7.5 + min(image.size) / 115))


def draw_lines(
    frame: Frame, segments: np.ndarray, colors: Sequence[Color], hidden_opacity: Sequence[float]
) -> None:
    """Lines in space, shape (N, 2, 3). The parts that the frame's surfaces hide are fainter."""
    camera, (width, height) = frame.camera, frame.camera.size
    layer = Image.new("RGBA", (width * _SMOOTHING, height * _SMOOTHING))
    pen = ImageDraw.Draw(layer)
    thickness = max(2, round(min(width, height) / 380))
    # The farthest surface among a pixel's neighbours, so that a face does not hide its own edges.
    padded = np.pad(frame.nearness, 1, mode="edge")
    behind = np.minimum.reduce([padded[y : y + height, x : x + width] for y in range(3) for x in range(3)])
    ends = camera.homogeneous(segments).T.reshape(-1, 2, 3)
    strokes = []
    for (start, end), color, opacity in zip(ends, colors, hidden_opacity, strict=True):
        if (inside := _within_picture(start, end, camera)) is None:
            continue
        first, last = (np.array([x / depth, y / depth, 1 / depth]) for x, y, depth in inside)
        steps = np.linspace(0, 1, int(np.abs(last - first)[:2].max() / 2) + 2)
        x, y, nearness = first[:, None] + (last - first)[:, None] * steps
        surface = behind[y.astype(int).clip(0, height - 1), x.astype(int).clip(0, width - 1)]
        shows = nearness * 1.001 >= surface
        breaks = [0, *(np.flatnonzero(shows[1:] != shows[:-1]) + 1), len(steps)]
        for a, b in pairwise(breaks):
            line = [float(value) * _SMOOTHING for value in (x[a], y[a], x[b - 1], y[b - 1])]
            if b - a > 1 and (alpha := 255 if shows[a] else round(255 * opacity)):
                strokes.append((alpha, line, color))
    for alpha, line, color in sorted(strokes, key=lambda stroke: stroke[0]):
        pen.line(line, (*color, alpha), thickness)
    layer = layer.reduce(_SMOOTHING)
    frame.image.paste(layer, mask=layer)


def _within_picture(
    start: np.ndarray, end: np.ndarray, camera: Camera
) -> tuple[np.ndarray, np.ndarray] | None:
    """The part of a line, in homogeneous coordinates, that the camera sees."""
    low, high = 0.0, 1.0
    clearances = [
        (x, camera.size[0] * depth - x, y, camera.size[1] * depth - y, depth - camera.near)
        for x, y, depth in (start.tolist(), end.tolist())
    ]
    for a, b in zip(*clearances, strict=True):
        if a < 0 and b < 0:
            return None
        if a < 0:
            low = max(low, a / (a - b))
        elif b < 0:
            high = min(high, a / (a - b))
    return (start + low * (end - start), start + high * (end - start)) if low < high else None


def draw_labels(image: Image.Image, labels: Sequence[Label]) -> list[list[int]]:
    """Each label on or near its spot, never over another. Earlier ones get the better places.

    Returns their rectangles. A label with no free place near its spot is left out.
    """
    height = text_height(image)
    font, pen = _font(height), ImageDraw.Draw(image)
    spots = np.array([(label.x, label.y) for label in labels]).reshape(-1, 2)
    taken, placed = np.empty((0, 4)), []
    for index, label in enumerate(labels):
        text = " ".join(label.text.split())[:_MAX_LABEL_LENGTH]
        half = np.array([math.ceil(pen.textlength(text, font) / 2) + 3, height // 2 + 2])
        small = label.area < 6 * half[0] * half[1]
        others = spots if small else np.delete(spots, index, axis=0)
        middle = _free_place(spots[index], half, taken, others, image.size)
        if middle is not None:
            box = np.concatenate([middle - half, middle + half])
            taken = np.vstack([taken, box])
            placed.append((label, text, middle.tolist(), box.tolist()))

    lines = Image.new("RGBA", (image.width * _SMOOTHING, image.height * _SMOOTHING))
    line_pen, dot = ImageDraw.Draw(lines), height * _SMOOTHING / 5
    for label, _, _, (left, top, right, bottom) in placed:
        end = (min(max(label.x, left), right) * _SMOOTHING, min(max(label.y, top), bottom) * _SMOOTHING)
        x, y = label.x * _SMOOTHING, label.y * _SMOOTHING
        if end != (x, y):
            line_pen.line([(x, y), end], (*WHITE, 170), 5)
            line_pen.line([(x, y), end], label.color, 3)
            line_pen.ellipse([x - dot, y - dot, x + dot, y + dot], label.color, WHITE, 1)
    lines = lines.reduce(_SMOOTHING)
    image.paste(lines, mask=lines)
    for label, text, middle, box in placed:
        pen.rounded_rectangle(box, 3, WHITE, label.color)
        pen.text((middle[0] + 0.5, middle[1]), text, (0, 0, 0), font, anchor="mm")
    return taken.astype(int).tolist()


def _free_place(
    spot: np.ndarray, half: np.ndarray, taken: np.ndarray, spots: np.ndarray, size: tuple[int, int]
) -> np.ndarray | None:
    """The middle of the nearest free rectangle, best one that covers none of the spots."""
    steps = np.array(list(product(range(-16, 17), repeat=2)))
    middles = np.rint(spot + steps * half[1] * 0.85).clip(half, np.array(size) - half - 1)
    low, high = (middles - half)[:, None], (middles + half)[:, None]
    blocked = ((low <= taken[:, 2:] + 1) & (high >= taken[:, :2] - 1)).all(axis=2).any(axis=1)
    if blocked.all():
        return None
    covered = ((low <= spots + 4) & (high >= spots - 4)).all(axis=2).sum(axis=1)
    gap = np.maximum(np.abs(middles - spot) - half, 0)
    cost = np.hypot(*gap.T) + 0.3 * np.hypot(*(middles - spot).T) + 6 * half[1] * covered
    return middles[np.argmin(np.where(blocked, np.inf, cost))]


def draw_viewer(image: Image.Image, camera: Camera, pose: Pose, floor: float) -> None:
    """A red disc on the floor where the viewer stands, and an arrow the way they face."""
    place = np.array([pose.x, pose.y, floor])
    depth = float(camera.homogeneous(place)[2, 0])
    if depth <= camera.near:
        return
    length = depth / camera.focal * max(22, 18 + min(camera.size) * 0.06)
    cos, sin = math.cos(math.radians(pose.heading_deg)), math.sin(math.radians(pose.heading_deg))
    rim = [(0.2 * math.cos(turn), 0.2 * math.sin(turn)) for turn in np.linspace(0.35, math.tau - 0.35, 20)]
    shape = np.array([*rim, (0.6, -0.07), (0.6, -0.24), (1.1, 0), (0.6, 0.24), (0.6, 0.07)]) * length
    pixels = camera.project(place + shape[:, :1] * (cos, sin, 0) + shape[:, 1:] * (-sin, cos, 0))
    if not np.isfinite(pixels).all() or np.abs(pixels).max() > 4 * max(camera.size):
        return
    corner, scale = np.floor(pixels.min(axis=0)).astype(int) - 4, 4
    width, height = (np.ceil(pixels.max(axis=0)).astype(int) + 4 - corner) * scale
    patch = Image.new("RGBA", (int(width), int(height)))
    outline = [tuple(point) for point in ((pixels - corner) * scale).tolist()]
    pen = ImageDraw.Draw(patch)
    pen.line([*outline, *outline[:2]], WHITE, 4 * scale, joint="curve")
    pen.polygon(outline, ARROW_RED)
    patch = patch.reduce(scale)
    image.paste(patch, (int(corner[0]), int(corner[1])), patch)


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
