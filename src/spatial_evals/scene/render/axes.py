"""Numbered axes around a room, from which a reader can take coordinates."""

from __future__ import annotations

import math
from dataclasses import replace
from itertools import product

import numpy as np
from PIL import ImageDraw, ImageFont

from spatial_evals.scene.render.camera import Camera
from spatial_evals.scene.render.drawing import WHITE, Frame
from spatial_evals.scene.render.overlay import INK, draw_lines

_COLORS = ((20, 80, 220), (0, 135, 60), INK)
_MOST_STEPS = 11  # along the floor's longer side
_MARGIN = 0.07  # of the picture, for the numbers
_FARTHER = 4  # from above, so that a high thing lies over its place on the floor


def legend(from_side: bool) -> str:
    """What a prompt says of the axes."""
    height = "A black post gives z, the height." if from_side else "The height z points towards you."
    return (
        "Coordinates are (x, y, z) in metres. On the floor, each blue line has one value of x and each green "
        f"line one value of y, which is written at its end. {height}"
    )


class Axes:
    """A grid on the floor under these points, and a post as high as they are."""

    def __init__(self, points: np.ndarray, floor: float):
        self._low, self._high = points.min(axis=0), points.max(axis=0)
        self._low[2] = floor
        width, depth, height = (self._high - self._low).tolist()
        # Even a corridor's short side gets two lines, which give its scale.
        least = [min(max(width, depth) / _MOST_STEPS, side / 5) for side in (width, depth)]
        self._steps = [*map(_step, least), _step(height / 4)]

    @property
    def corners(self) -> np.ndarray:
        return np.array(list(product(*zip(self._low, self._high, strict=True))))

    def framed(self, camera: Camera, points: np.ndarray) -> Camera:
        """The camera with room for the numbers around the points."""
        if _is_above(camera):
            back = (_FARTHER - 1) * (camera.position[2] - self._low[2])
            camera = replace(camera, position=camera.position + np.array([0, 0, back]))
        return camera.fitted(points, _MARGIN)

    def draw(self, frame: Frame) -> np.ndarray:
        """Returns the rectangles of the numbers."""
        camera, above = frame.camera, _is_above(frame.camera)
        # The numbers stand along the two edges that are nearest the camera, which nothing hides.
        is_high = (camera.position > (self._low + self._high) / 2) & np.array([not above, not above, False])
        near, far = np.where(is_high, self._high, self._low), np.where(is_high, self._low, self._high)
        far[2] = near[2] = self._low[2] + 0.02
        lines, colors, numbers = [], [], []
        for axis in (0, 1):
            for value in self._ticks(axis):
                start, end = near.copy(), far.copy()
                start[axis] = end[axis] = value
                lines.append((start, end))
                colors.append(_COLORS[axis])
                numbers.append((axis, start, end))
        if not above:
            foot = np.array([far[0], near[1], near[2]])
            lines.append((foot, np.array([*foot[:2], self._high[2]])))
            inwards = np.sign([near[0] - far[0], far[1] - near[1], 0])
            for value in self._ticks(2):
                start = np.array([*foot[:2], value])
                lines.append((start, start + 0.08 * self._steps[2] * inwards))
                numbers.append((2, start, start + inwards))
            colors += [INK] * (len(lines) - len(colors))
        # From above the lines stay plain over furniture. From a side they would seem to lie on it.
        hidden = [0.8 if color == INK else 0.45 if above else 0.12 for color in colors]
        draw_lines(frame, np.array(lines).reshape(-1, 2, 3), colors, hidden)
        return _write(frame, numbers)

    def _ticks(self, axis: int) -> list[float]:
        step = self._steps[axis]
        first, last = math.ceil(self._low[axis] / step), math.floor(self._high[axis] / step)
        return [count * step for count in range(first, last + 1)]


def _is_above(camera: Camera) -> bool:
    return bool(camera.axes[2, 2] < -0.99)


def _step(least: float) -> float:
    """The first of 0.1, 0.2, 0.5, 1, 2 and so on that is at least this."""
    power = 10.0 ** math.floor(math.log10(max(least, 0.1)))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)


def _write(frame: Frame, numbers: list[tuple[int, np.ndarray, np.ndarray]]) -> np.ndarray:
    """Each line's value just beyond its start, unless that would cover another."""
    height = max(9, round(6 + min(frame.camera.size) / 70))
    font, pen, taken = ImageFont.load_default(height), ImageDraw.Draw(frame.image), np.empty((0, 4))
    for axis, start, end in numbers:
        text = f"{'xyz'[axis]}={start[axis]:g}"
        at, towards = frame.camera.project([start, end])
        half = np.array([pen.textlength(text, font), height]) / 2
        away = (at - towards) / (math.dist(at, towards) or 1)
        middle = at + away * (3 + 1 / max(*np.abs(away) / half, 1e-9))
        middle = middle.clip(half, np.array(frame.camera.size) - half)
        if not ((taken[:, :2] < middle + half) & (taken[:, 2:] > middle - half)).all(axis=1).any():
            taken = np.vstack([taken, [*middle - half, *middle + half]])
            pen.text(middle.tolist(), text, _COLORS[axis], font, "mm", stroke_width=2, stroke_fill=WHITE)
    return taken
