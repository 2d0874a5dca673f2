"""Boxes that do not lie along the scene's axes."""

from __future__ import annotations

from dataclasses import replace
from itertools import combinations, permutations, product

import numpy as np

from spatial_evals.records import OwnBox, SceneObject, Vector

SAME = 1e-4  # how far rounding may move a size
_CORNERS = np.array(list(product((-0.5, 0.5), repeat=3)))
_PAIRS = np.array(list(combinations(range(8), 2))).T


def with_box(thing: SceneObject, lengths: Vector, axes: np.ndarray) -> SceneObject:
    """The object with a box whose sides run along the rows of ``axes``.

    Tools list a box's sides in any order and direction. One box gets one description here: its third side is
    the most upright, its first the nearest to +x, and the three are right-handed.
    """
    order = max(permutations(range(3)), key=lambda at: (abs(axes[at[2], 2]), abs(axes[at[0], 0])))
    sides, axes = np.take(lengths, order).round(6), axes[list(order)]
    axes = axes * np.where(axes.diagonal() < 0, -1, 1)[:, None]
    axes[1] *= np.sign(np.linalg.det(axes))
    axes = axes.round(6) + 0.0
    size = (sides @ np.abs(axes)).round(6)
    x, y, z = map(_vector, axes)
    own = OwnBox(_vector(sides), (x, y, z)) if np.abs(size - sides).max() > SAME else None
    return replace(thing, size=_vector(size), own_box=own)


def resized(thing: SceneObject, lengths: Vector) -> SceneObject:
    """The object with other lengths of its own sides, turned as it was."""
    own = thing.own_box
    return with_box(thing, lengths, np.array(own.axes)) if own else replace(thing, size=lengths)


def slack(thing: SceneObject) -> float:
    """At most how far the box around the object stands off its own, which is most at a corner."""
    if thing.own_box is None:
        return 0.0
    beyond = np.abs(_CORNERS * thing.size @ np.transpose(thing.own_box.axes)) - np.divide(
        thing.own_box.lengths, 2
    )
    return float(np.linalg.norm(beyond.clip(0), axis=1).max())


def nearest_on_floor(thing: SceneObject, x: float, y: float) -> tuple[float, float]:
    """The way from a point outside a turned box's outline, seen from above, to the nearest point of it."""
    assert thing.own_box
    corners = (_CORNERS * thing.lengths @ thing.own_box.axes + thing.center)[:, :2] - (x, y)
    starts, ends = corners[_PAIRS]
    steps = ends - starts
    shares = -(starts * steps).sum(axis=1) / (steps * steps).sum(axis=1).clip(1e-12)
    points = starts + shares.clip(0, 1)[:, None] * steps
    dx, dy = points[np.hypot(*points.T).argmin()].round(6).tolist()
    return dx, dy


def _vector(values: np.ndarray) -> Vector:
    x, y, z = values.tolist()
    return x, y, z
