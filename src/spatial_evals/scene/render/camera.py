"""Pinhole cameras. Pixels count from the top left corner of the picture: x to the right, y down."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True, eq=False)
class Camera:
    """A pinhole camera. ``look_at`` and ``from_pose`` make one."""

    position: np.ndarray  # (3,)
    axes: np.ndarray  # (3, 3): the rows are the picture's right, its down, and the line of sight
    focal: float  # in pixels
    size: tuple[int, int]  # width, height
    near: float = 0.05  # anything closer is cut off
    shift: tuple[float, float] = (0.0, 0.0)  # of the line of sight from the picture's middle, in pixels

    @classmethod
    def look_at(
        cls,
        position: ArrayLike,
        target: ArrayLike,
        size: tuple[int, int],
        fov_deg: float = 60.0,
        up: ArrayLike = (0, 0, 1),
        near: float = 0.05,
    ) -> Camera:
        """A camera aimed at ``target``. ``fov_deg`` is the field of view across the width."""
        eye = np.asarray(position, float)
        forward = np.asarray(target, float) - eye
        right = np.cross(forward, np.asarray(up, float))
        if not right.any():
            raise ValueError("The line of sight must have a length and differ from `up`.")
        axes = np.array([right, np.cross(forward, right), forward])
        focal = size[0] / 2 / math.tan(math.radians(fov_deg) / 2)
        return cls(eye, axes / np.linalg.norm(axes, axis=1, keepdims=True), focal, size, near)

    @classmethod
    def from_pose(
        cls, position: ArrayLike, rotation: ArrayLike, focal: float, size: tuple[int, int]
    ) -> Camera:
        """A camera as in Blender and OpenGL: it looks along its own -z, with its +y up.

        ``rotation`` is 3 x 3, camera to world. ``focal`` is in pixels: width x lens / sensor width.
        """
        axes = np.asarray(rotation, float).T * [[1], [-1], [-1]]
        return cls(np.asarray(position, float), axes, focal, size)

    def as_json(self) -> list[Any]:
        """Plain values that ``from_json`` takes."""
        return [self.position.tolist(), self.axes.tolist(), self.focal, self.size, self.near, self.shift]

    @classmethod
    def from_json(cls, values: list[Any]) -> Camera:
        """The camera that ``as_json`` described."""
        position, axes, focal, size, near, shift = values
        return cls(np.array(position), np.array(axes), focal, tuple(size), near, tuple(shift))

    @property
    def principal(self) -> tuple[float, float]:
        """The pixel on the line of sight."""
        return self.size[0] / 2 + self.shift[0], self.size[1] / 2 + self.shift[1]

    def homogeneous(self, points: ArrayLike) -> np.ndarray:
        """Rows of x times depth, y times depth, and depth along the line of sight: shape (3, N)."""
        (x, y), focal = self.principal, self.focal
        matrix = np.array([[focal, 0, x], [0, focal, y], [0, 0, 1]]) @ self.axes
        return weighted_columns(matrix, np.asarray(points).reshape(-1, 3), self.position)

    def project(self, points: ArrayLike) -> np.ndarray:
        """Each point's pixel, shape (N, 2). NaN for a point that is not in front of the camera."""
        x, y, depth = self.homogeneous(points)
        return np.stack([x, y], axis=1) / np.where(depth > 0, depth, np.nan)[:, None]

    def fitted(self, points: ArrayLike, margin: float = 0.04) -> Camera:
        """Zoomed and shifted so that the points fill the picture, less a margin on each side."""
        pixels = self.project(points) - self.principal
        low, high = np.nanmin(pixels, axis=0), np.nanmax(pixels, axis=0)
        filled = float(((high - low) / self.size).max())
        zoom = (1 - 2 * margin) / filled if filled > 1e-9 else 1.0
        x, y = -zoom * (low + high) / 2
        return replace(self, focal=self.focal * zoom, shift=(float(x), float(y)))

    def enlarged(self, factor: int) -> Camera:
        """The same view with more pixels."""
        (width, height), (x, y) = self.size, self.shift
        size, shift = (width * factor, height * factor), (x * factor, y * factor)
        return replace(self, focal=self.focal * factor, size=size, shift=shift)

    def moved(self, matrix: np.ndarray) -> Camera:
        """The same view of a world that a rigid 4 x 4 transform has moved."""
        turn = matrix[:3, :3]
        return replace(self, position=turn @ self.position + matrix[:3, 3], axes=self.axes @ turn.T)


def weighted_columns(weights: np.ndarray, points: np.ndarray, origin: ArrayLike = (0, 0, 0)) -> np.ndarray:
    """``weights @ (points - origin).T`` without BLAS, whose threads spin and whose rounding varies."""
    rows, step = np.empty((len(weights), len(points))), 1 << 14
    for start in range(0, len(points), step):
        x, y, z = points[start : start + step].T.astype(float, order="C") - np.reshape(origin, (3, 1))
        for row, (a, b, c) in zip(rows, weights, strict=True):
            row[start : start + step] = a * x + b * y + c * z
    return rows
