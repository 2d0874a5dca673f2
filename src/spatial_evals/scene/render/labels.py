"""Tags on objects, placed so that none covers another."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw, ImageFont

from spatial_evals.scene.render.drawing import WHITE
from spatial_evals.scene.render.overlay import INK, SMOOTHING, lay_over, premultiplied

_MAX_LABEL_LENGTH = 32
_LABEL_STEPS = 0.85 * np.array(list(product(range(-14, 15), repeat=2)))  # in half heights of a label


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
    area: float = math.inf  # pixels of the object that show: a label keeps off a small object


_font = lru_cache(maxsize=16)(ImageFont.load_default)  # Pillow's own, so no system font changes the pixels


def merge_crowded(labels: Sequence[Label], size: tuple[int, int]) -> list[Label]:
    """Where labels would bury the picture, neighbours with one text become one, as in ``book x12``."""
    room = round(min(size) / 16)
    groups = [[label] for label in labels]
    for reach in (0.03, 0.06, 0.1, 0.15):
        if len(groups) <= room:
            break
        by_text: dict[str, list[list[Label]]] = {}
        for label in labels:
            alike = by_text.setdefault(label.text, [])
            near = (g for g in alike if math.hypot(g[0].x - label.x, g[0].y - label.y) < reach * min(size))
            if group := next(near, None):
                group.append(label)
            else:
                alike.append([label])
        groups = [group for alike in by_text.values() for group in alike]
    merged = [g[0] if len(g) == 1 else replace(g[0], text=f"{g[0].text} x{len(g)}") for g in groups]
    return sorted(merged, key=lambda label: -label.area)


def draw_labels(
    image: Image.Image, labels: Sequence[Label], text_height: int | None = None, clear: ArrayLike = ()
) -> list[list[int]]:
    """Each label on or near its spot, never over another. Earlier ones get the better places.

    Returns their rectangles, after those to keep ``clear``. A label with no free place is left out.
    """
    height = text_height or max(9, round(6 + min(image.size) / 85))
    font, pen = _font(height), ImageDraw.Draw(image)
    spots = np.array([(label.x, label.y) for label in labels]).reshape(-1, 2)
    taken, placed = np.reshape(clear, (-1, 4)), []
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

    lines = Image.new("RGBa", (image.width * SMOOTHING, image.height * SMOOTHING))
    line_pen, dot = ImageDraw.Draw(lines), height * SMOOTHING / 5
    for label, _, _, (left, top, right, bottom) in placed:
        end = (min(max(label.x, left), right) * SMOOTHING, min(max(label.y, top), bottom) * SMOOTHING)
        x, y = label.x * SMOOTHING, label.y * SMOOTHING
        if end != (x, y):
            line_pen.line([(x, y), end], premultiplied(WHITE, 170), 5)
            line_pen.line([(x, y), end], (*INK, 255), 3)
            line_pen.ellipse([x - dot, y - dot, x + dot, y + dot], (*INK, 255), (*WHITE, 255), 1)
    lay_over(image, lines)
    for _, text, middle, box in placed:
        pen.rounded_rectangle(box, 3, WHITE, INK)
        pen.text((middle[0] + 0.5, middle[1]), text, (0, 0, 0), font, anchor="mm")
    return taken.astype(int).tolist()


def _free_place(
    spot: np.ndarray, half: np.ndarray, taken: np.ndarray, spots: np.ndarray, size: tuple[int, int]
) -> np.ndarray | None:
    """The middle of the nearest free rectangle, best one that covers none of the spots."""
    middles = np.rint(spot + _LABEL_STEPS * half[1]).clip(half, np.array(size) - half - 1)
    first, last = middles.min(axis=0) - half - 4, middles.max(axis=0) + half + 4
    taken = taken[((taken[:, 2:] >= first) & (taken[:, :2] <= last)).all(axis=1)]
    spots = spots[((spots >= first) & (spots <= last)).all(axis=1)]
    (left, top), (right, bottom) = (middles - half).T, (middles + half).T

    def overlaps(boxes: np.ndarray, margin: int) -> np.ndarray:
        x0, y0, x1, y1 = (boxes + np.array([-margin, -margin, margin, margin])).T[..., None]
        return ((left <= x1) & (right >= x0) & (top <= y1) & (bottom >= y0)).sum(axis=0)

    blocked = overlaps(taken, 1) > 0
    if blocked.all():
        return None
    covered = overlaps(np.tile(spots, 2), 4)
    gap = np.maximum(np.abs(middles - spot) - half, 0)
    cost = np.hypot(*gap.T) + 0.3 * np.hypot(*(middles - spot).T) + 6 * half[1] * covered
    return middles[np.argmin(np.where(blocked, np.inf, cost))]
