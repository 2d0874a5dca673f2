"""The depth buffer: which triangle or point is nearest at each sample.

Triangles are rasterised in homogeneous coordinates (Olano and Greer, 1997). Each edge is a half-plane
of the picture, and so is each cut, the near plane included, so no triangle is ever split. Neighbours
compute their shared edge with opposite signs and the same rounding, which leaves no cracks. Work is
done in batches of bounded size, small enough to stay in the processor's cache.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from spatial_evals.scene.render.camera import Camera, weighted_columns

FACE_BATCH = 1 << 14
_SPAN_BATCH = 1 << 14
_SAMPLE_BATCH = 1 << 15
_GAP_ROWS = 128
_LOW, _HIGH = (0, 1) if sys.byteorder == "little" else (1, 0)


class DepthBuffer:
    """Each cell packs 1 / depth above an index, so one maximum settles depth and then ties."""

    def __init__(self, camera: Camera):
        # Shifted so that samples lie at whole coordinates, and by a hair more: a sample exactly on a
        # vertex, as in a regular grid, could be rounded out of every triangle that meets there.
        self.camera = replace(camera, shift=(camera.shift[0] - 0.5000013, camera.shift[1] - 0.5000007))
        self.width, self.height = camera.size
        self._cells = np.full(self.width * self.height, 0, np.int64)  # `zeros` would fault each page twice
        halves = self._cells.view(np.int32).reshape(self.height, self.width, 2)
        self.nearness = halves[..., _HIGH].view(np.float32)  # 1 / depth; 0 where nothing is
        self.numbers = halves[..., _LOW]  # index + 1; 0 where nothing is

    def _write(self, cells: np.ndarray, nearness: np.ndarray, numbers: np.ndarray) -> None:
        packed = np.empty((len(cells), 2), np.int32)
        packed[:, _HIGH], packed[:, _LOW] = nearness.view(np.int32), numbers
        np.maximum.at(self._cells, cells, packed.view(np.int64).ravel())

    def add_triangles(self, vertices: np.ndarray, faces: np.ndarray, cuts: np.ndarray, cull: bool) -> None:
        projected, near = self.camera.homogeneous(vertices), self.camera.near
        # A vertex's bits tell which limits it is beyond: the picture's four sides, then the cuts.
        beyond = np.zeros(len(vertices), np.uint32)
        for start in range(0, len(vertices), _SAMPLE_BATCH):
            part = slice(start, start + _SAMPLE_BATCH)
            x, y, depth = projected[:, part]
            sides = [x + depth, self.width * depth - x, y + depth, self.height * depth - y]
            for bit, clearance in enumerate([*sides, depth - near, *_clearances(cuts, vertices[part])]):
                beyond[part] |= (clearance < 0).astype(np.uint32) << bit

        crossing = []
        for start in range(0, len(faces), FACE_BATCH):
            corners = faces[start : start + FACE_BATCH].T.astype(np.intp, order="C")
            a, b, c = beyond.take(corners)
            in_view, is_cut = (a & b & c) == 0, (a | b | c) >= 1 << len(sides)
            crossing.append(start + np.flatnonzero(in_view & is_cut))
            whole = np.flatnonzero(in_view & ~is_cut)
            self._add_batch(projected, corners.take(whole, axis=1), start + whole, [], cull)
        cut_faces = np.concatenate(crossing)
        for start in range(0, len(cut_faces), FACE_BATCH):
            indices = cut_faces[start : start + FACE_BATCH]
            corners = faces[indices].T
            from_cuts = _clearances(cuts, vertices[corners.ravel()]).reshape(len(cuts), *corners.shape)
            self._add_batch(projected, corners, indices, [projected[2][corners] - near, *from_cuts], cull)

    def _add_batch(
        self,
        projected: np.ndarray,
        corners: np.ndarray,
        indices: np.ndarray,
        clearances: list[np.ndarray],
        cull: bool,
    ) -> None:
        x, y, depth = points = projected.take(corners, axis=1)
        volume = (
            x[0] * (y[1] * depth[2] - depth[1] * y[2])
            + y[0] * (depth[1] * x[2] - x[1] * depth[2])
            + depth[0] * (x[1] * y[2] - y[1] * x[2])
        )
        with np.errstate(divide="ignore", invalid="ignore"):
            rows = y / depth
        in_front = depth.min(axis=0) > 0
        top = np.where(in_front, np.ceil(rows.min(axis=0) - 1e-6), 0).clip(0, self.height)
        bottom = np.where(in_front, np.floor(rows.max(axis=0) + 1e-6) + 1, self.height).clip(0, self.height)
        # With y down, a triangle that faces the camera has a negative volume.
        kept = np.flatnonzero((volume < 0 if cull else volume != 0) & (bottom > top))
        if not len(kept):
            return
        volume = volume.take(kept)
        edges = edge_functions(points.take(kept, axis=2)) * np.sign(volume)
        nearness = edges.sum(axis=1) / np.abs(volume)
        if clearances:
            cut_edges = [(edges * values[:, kept]).sum(axis=1) for values in clearances]
            edges = np.concatenate([edges, np.stack(cut_edges, axis=1)], axis=1)
        heights = (bottom - top).take(kept).astype(np.intp)
        self._scan(edges, nearness, top.take(kept), heights, (indices.take(kept) + 1).astype(np.int32))

    def _scan(
        self,
        edges: np.ndarray,
        nearness: np.ndarray,
        top: np.ndarray,
        heights: np.ndarray,
        numbers: np.ndarray,
    ) -> None:
        """Fill the samples where every ``a x + b y + c`` of ``edges`` is positive, row by row."""
        a, b, c = edges
        # A level edge is tilted by a hair, so that it meets each row far outside the picture.
        across = a + (a == 0) * np.copysign(1e-100, b)
        slopes, offsets = -b / across, -c / across
        # A left edge starts a span and a right edge ends it. The cap takes each out of the other's contest.
        caps = (across > 0) * float(self.width)
        for part in _batches(heights, _SPAN_BATCH):
            counts = heights[part]
            owners = np.arange(part.start, part.stop).repeat(counts)
            y = top[part].repeat(counts) + run_steps(counts)
            first, end = np.zeros(len(y)), np.full(len(y), float(self.width))
            for slope, offset, cap in zip(slopes, offsets, caps, strict=True):
                x = slope[part].repeat(counts) * y + offset[part].repeat(counts)
                cap = cap[part].repeat(counts)
                np.maximum(first, np.minimum(x, cap), out=first)
                np.minimum(end, np.maximum(x, cap), out=end)
            first = np.ceil(first)
            lengths = np.ceil(end) - first
            filled = np.flatnonzero(lengths > 0)
            owners, first, y = owners.take(filled), first.take(filled), y.take(filled)
            along, down, constant = nearness.take(owners, axis=1)
            self._fill(
                (y * self.width + first).astype(np.intp),
                lengths.take(filled).astype(np.intp),
                (along * first + down * y + constant).astype(np.float32),
                along.astype(np.float32),
                numbers.take(owners),
            )

    def _fill(
        self,
        cells: np.ndarray,
        lengths: np.ndarray,
        start: np.ndarray,
        slope: np.ndarray,
        numbers: np.ndarray,
    ) -> None:
        for part in _batches(lengths, _SAMPLE_BATCH):
            counts = lengths[part]
            steps = run_steps(counts)
            nearness = start[part].repeat(counts) + slope[part].repeat(counts) * steps.astype(np.float32)
            self._write(cells[part].repeat(counts) + steps, nearness, numbers[part].repeat(counts))

    def add_spheres(self, centers: np.ndarray, radius: float, cuts: np.ndarray) -> None:
        largest = max(self.width, self.height) / 45  # in samples: bounds the cost of points near the camera
        for start in range(0, len(centers), _SAMPLE_BATCH):
            points = centers[start : start + _SAMPLE_BATCH]
            x, y, depth = self.camera.homogeneous(points)
            kept = (depth > self.camera.near + radius) & (_clearances(cuts, points) >= 0).all(axis=0)
            x, y, depth = np.rint(x[kept] / depth[kept]), np.rint(y[kept] / depth[kept]), depth[kept]
            numbers = (start + 1 + np.flatnonzero(kept)).astype(np.int32)
            reach = np.rint(2 * (radius * self.camera.focal / depth).clip(1, max(largest, 1))) / 2
            in_view = (x >= -reach) & (x < self.width + reach) & (y >= -reach) & (y < self.height + reach)
            for size in np.unique(reach[in_view]):
                same = np.flatnonzero(in_view & (reach == size))
                self._stamp(x[same], y[same], depth[same], numbers[same], size, radius)

    def close_gaps(self, radius: float) -> None:
        """Fill the pinholes between spheres from their rims. Lit, they would pass for dents and dots."""
        sampled = self.nearness[::4, ::4]
        if not sampled.any():
            return
        reach = min(round(0.85 * radius * self.camera.focal * float(np.median(sampled[sampled > 0]))), 24)
        cells, margin = self._cells.reshape(self.height, self.width), 2 * reach
        for top in range(0, self.height, _GAP_ROWS):
            rows = slice(top, min(top + _GAP_ROWS, self.height))
            above, below = min(margin, top), min(margin, self.height - rows.stop)
            around = cells[top - above : rows.stop + below]
            closed = np.pad(around, [(margin - above, margin - below), (margin, margin)])
            for extreme in (np.maximum, np.minimum):
                closed = _over_squares(extreme, closed, 2 * reach + 1)
            rim, seen = closed.view(np.float32)[:, _HIGH::2], self.nearness[rows]
            # Only where what shows lies more than a diameter behind the rim.
            np.copyto(cells[rows], closed, where=rim - seen > np.float32(2 * radius) * rim * seen)

    def _stamp(
        self,
        x: np.ndarray,
        y: np.ndarray,
        depth: np.ndarray,
        numbers: np.ndarray,
        reach: float,
        radius: float,
    ) -> None:
        """Spheres that all reach equally far in the picture."""
        down, across = np.mgrid[-int(reach) : int(reach) + 1, -int(reach) : int(reach) + 1]
        inside = across**2 + down**2 <= reach**2
        down, across = down[inside], across[inside]
        bulge = (radius * np.sqrt(1 - (across**2 + down**2) / reach**2)).astype(np.float32)
        step = max(1, _SAMPLE_BATCH // len(bulge))
        for start in range(0, len(x), step):
            part = slice(start, start + step)
            columns, rows = x[part, None].astype(np.intp) + across, y[part, None].astype(np.intp) + down
            valid = (columns >= 0) & (columns < self.width) & (rows >= 0) & (rows < self.height)
            nearness = 1 / (depth[part, None].astype(np.float32) - bulge)
            owners = np.broadcast_to(numbers[part, None], valid.shape)
            self._write((rows * self.width + columns)[valid], nearness[valid], owners[valid])


def edge_functions(points: np.ndarray) -> np.ndarray:
    """From (coordinate, corner, face) to (a b or c, opposite corner, face).

    At a pixel, the three ``a x + b y + c`` are in the ratio of the corners' weights in space.
    """
    edges = np.empty_like(points)
    for corner in range(3):
        (x1, y1, w1), (x2, y2, w2) = points[:, corner - 2], points[:, corner - 1]
        edges[0, corner] = y1 * w2 - w1 * y2
        edges[1, corner] = w1 * x2 - x1 * w2
        edges[2, corner] = x1 * y2 - y1 * x2
    return edges


def _over_squares(extreme: np.ufunc, values: np.ndarray, side: int) -> np.ndarray:
    """The maximum or minimum of each square of this side that fits in the grid."""
    done = 1
    while done < side:
        step = min(done, side - done)
        values = extreme(values[step:], values[:-step])
        values = extreme(values[:, step:], values[:, :-step])
        done += step
    return values


def _clearances(cuts: np.ndarray, points: np.ndarray) -> np.ndarray:
    return weighted_columns(cuts[:, :3], points) + cuts[:, 3:]


def _batches(counts: np.ndarray, limit: int) -> Iterator[slice]:
    """Slices whose counts add up to about the limit."""
    totals, start = np.cumsum(counts), 0
    while start < len(counts):
        end = int(np.searchsorted(totals, totals[start] + limit, side="right"))
        yield slice(start, end)
        start = end


def run_steps(counts: np.ndarray) -> np.ndarray:
    """For runs of these lengths laid end to end, each element's place in its run."""
    ends = np.cumsum(counts)
    return np.arange(ends[-1]) - (ends - counts).repeat(counts)
