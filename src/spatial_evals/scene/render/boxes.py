"""Boxes as solids, wireframes and labels."""

from __future__ import annotations

import colorsys
import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, product

import numpy as np

from spatial_evals.records import Geometry, Scene, Vector
from spatial_evals.scene.render.camera import Camera, weighted_columns
from spatial_evals.scene.render.drawing import Frame, draw
from spatial_evals.scene.render.labels import Label, Spot, draw_labels
from spatial_evals.scene.render.overlay import INK, draw_lines
from spatial_evals.scene.render.shading import Color

FACES_PER_BOX = 12

_SIGNS = np.array(list(product((-0.5, 0.5), repeat=3)))
_SIDES = np.array([(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)])
_FACES = _SIDES[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
EDGES = np.array([(a, a | bit) for bit in (1, 2, 4) for a in range(8) if not a & bit])


@dataclass(frozen=True)
class Box:
    """``size`` runs along ``axes``, if given. ``yaw_deg`` then turns it anticlockwise about z."""

    center: Vector
    size: Vector
    color: Color = (170, 170, 170)
    label: str = ""
    yaw_deg: float = 0.0
    axes: tuple[Vector, Vector, Vector] | None = None

    @property
    def corners(self) -> np.ndarray:
        """The eight corners, turned by the yaw."""
        offsets = _SIGNS * self.size
        x, y, z = weighted_columns(np.transpose(self.axes), offsets) if self.axes else offsets.T
        cos, sin = math.cos(math.radians(self.yaw_deg)), math.sin(math.radians(self.yaw_deg))
        return np.stack([cos * x - sin * y, sin * x + cos * y, z], axis=1) + self.center


def label_color(label: str) -> Color:
    """A steady colour for a class of objects. Never red, which is the viewer's."""
    hue = 0.08 + 0.78 * (zlib.crc32(label.encode("utf-8", "replace")) % 997) / 997
    red, green, blue = (round(255 * level) for level in colorsys.hsv_to_rgb(hue, 0.45, 0.88))
    return red, green, blue


def with_label_colors(scene: Scene) -> Scene:
    """Its labels get hues that lie far apart, never red. Neighbours differ in shade too."""
    labels, shades = sorted({thing.label for thing in scene.objects}), ((0.3, 255), (0.9, 245), (0.75, 120))
    colors = {}
    for at, label in enumerate(labels):
        red, green, blue = colorsys.hsv_to_rgb(0.08 + 0.8 * at / len(labels), *shades[at % 3])
        colors[label] = round(red), round(green), round(blue)
    return replace(scene, objects=tuple(replace(one, rgb=colors[one.label]) for one in scene.objects))


def box_mesh(boxes: Sequence[Box]) -> Geometry:
    """The boxes as one mesh. Face ``i`` belongs to box ``i // FACES_PER_BOX``."""
    return Geometry(
        np.array([box.corners for box in boxes]).reshape(-1, 3),
        np.array([box.color for box in boxes], np.uint8).reshape(-1, 3).repeat(8, axis=0),
        (_FACES + 8 * np.arange(len(boxes))[:, None, None]).reshape(-1, 3),
    )


def draw_wireframes(
    frame: Frame,
    boxes: Sequence[Box],
    hidden_opacity: float | Sequence[float] = 1.0,
    color: Color | None = None,
) -> None:
    """Draw the boxes' edges onto the frame's image, each in its own colour unless one is given."""
    segments = np.array([box.corners[EDGES] for box in boxes]).reshape(-1, 2, 3)
    colors = [color or box.color for box in boxes for _ in EDGES]
    draw_lines(
        frame, segments, colors, np.broadcast_to(hidden_opacity, len(boxes)).repeat(len(EDGES)).tolist()
    )


def draw_boxes(boxes: Sequence[Box], camera: Camera) -> Frame:
    """Solid boxes with edges, and the labels of those that show. The frame's ids index the boxes."""
    solid = draw(box_mesh(boxes), camera)
    frame = Frame(solid.image, camera, solid.nearness, solid.ids // FACES_PER_BOX)
    draw_wireframes(frame, boxes, hidden_opacity=0, color=INK)
    spots = visible_spots(frame.ids, len(boxes))
    labels = [
        Label(box.label, spot.x, spot.y, area=spot.area)
        for box, spot in zip(boxes, spots, strict=True)
        if spot
    ]
    draw_labels(frame.image, [label for label in labels if label.text])
    return frame


def visible_spots(owners: np.ndarray, count: int) -> list[Spot | None]:
    """Where each of ``count`` owners of pixels shows, if it does."""
    step = 2 if min(owners.shape) >= 400 else 1
    coarse = owners[::step, ::step]
    # How many of three ever larger crosses about a pixel fit within its owner.
    (height, width), padded = coarse.shape, np.pad(coarse, 12, constant_values=-1)
    inwardness = np.zeros(coarse.shape, np.uint8)
    for reach in (2, 6, 12):
        arms = ((12 - reach, 12), (12 + reach, 12), (12, 12 - reach), (12, 12 + reach))
        inwardness += np.all([padded[y : y + height, x : x + width] == coarse for y, x in arms], axis=0)
    order = np.argsort(coarse, axis=None, kind="stable")
    bounds = np.searchsorted(coarse.ravel()[order], np.arange(count + 1))
    spots: list[Spot | None] = []
    for start, end in pairwise(bounds):
        y, x = np.divmod(order[start:end], coarse.shape[1])
        if start == end:
            spots.append(None)
            continue
        distance = np.abs(x - x.mean()) + np.abs(y - y.mean())
        best = np.argmin(distance - (height + width) * inwardness[y, x].astype(float))
        spots.append(Spot(float(x[best] * step), float(y[best] * step), len(x) * step**2))
    return spots
