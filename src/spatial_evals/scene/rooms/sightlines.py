"""What hides what in a generated room. A box is its lowest corner and then its highest."""

from __future__ import annotations

from functools import cache, lru_cache
from itertools import product

import numpy as np

from spatial_evals.scene.rooms.model import Piece
from spatial_evals.scene.rooms.shapes import SHAPES

_GRID = np.array(list(product((-0.5, 0, 0.5), repeat=3)))


def points_in(piece: Piece, share: float) -> np.ndarray:
    """27 points over the middle of its box. With a share of 1 they include the corners."""
    return np.asarray(piece.center + share * _GRID * piece.size)


@cache
def _unit_boxes(label: str) -> np.ndarray:
    return np.array([(solid.x, solid.y, solid.z) for solid in SHAPES[label]()], float) - 0.5


@lru_cache(maxsize=128)
def solid_boxes(piece: Piece) -> np.ndarray:
    """The boxes of its parts, so that one can see between a table's legs."""
    x, y, z = (_unit_boxes(piece.label) * np.array(piece.dimensions)[:, None]).transpose(1, 0, 2)
    for _ in range((piece.yaw or 0) // 90):
        x, y = -y[:, ::-1], x
    return np.asarray((np.stack([x, y, z], axis=2) + piece.center).reshape(-1, 6))


def hidden(points: np.ndarray, eye: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """For each point, whether some box lies between it and the eye."""
    way = eye - points
    way = np.where(way == 0, 1e-12, way)[:, None]
    one, other = ((boxes[:, at : at + 3] - points[:, None]) / way for at in (0, 3))
    enters, leaves = np.minimum(one, other).max(axis=2), np.maximum(one, other).min(axis=2)
    return np.asarray((np.maximum(enters, 0) < np.minimum(leaves, 1)).any(axis=1))
