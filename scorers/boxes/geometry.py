"""Axis-aligned boxes: checking them, their overlap, and matching two sets of them.

A box is its minimum corner, then its maximum corner, in metres. Overlap is computed in float64 with
nothing added to the divisor, so an IoU of exactly a half is a half whatever the size of the boxes.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np

Box = tuple[tuple[float, float, float], tuple[float, float, float]]

THRESHOLDS = (0.25, 0.5)
BOX_FORMAT = "[[xmin, ymin, zmin], [xmax, ymax, zmax]]"
CORNERS, CENTER_SIZE = "corners", "center-size"  # what six numbers may be
MAX_COORDINATE = 1e9  # keeps every volume finite
_PAIRS_PER_BLOCK = 1 << 18  # bounds memory
_PLAIN_NUMBERS = frozenset((int, float))


def as_number(value: Any) -> float:
    """A number of any type, or one saved as text. Raises ValueError for anything else."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if type(value) in _PLAIN_NUMBERS:
        return value
    if isinstance(value, str) and "_" not in value:
        return float(value)
    raise ValueError("is not a number")


def as_box(value: Any) -> Box:
    """The box that two corners give. Raises ValueError with what is wrong, worded to follow "the box"."""
    try:
        low, high = value
        (x0, y0, z0), (x1, y1, z1) = low, high
        numbers: Any = (x0, y0, z0, x1, y1, z1)
        if not _PLAIN_NUMBERS.issuperset(map(type, numbers)):
            if isinstance(low, str | Mapping) or isinstance(high, str | Mapping):  # these unpack too
                raise TypeError
            x0, y0, z0, x1, y1, z1 = numbers = tuple(map(as_number, numbers))
    except (TypeError, ValueError):
        raise ValueError("is not two corners of three numbers each") from None
    limit = MAX_COORDINATE
    if -limit < x0 < x1 < limit and -limit < y0 < y1 < limit and -limit < z0 < z1 < limit:
        return numbers[:3], numbers[3:]
    raise ValueError(_fault(numbers))


def corners_of(six: Sequence[float], box_format: str) -> list[list[float]]:
    """Two corners, unchecked, from six numbers of a known format."""
    if box_format == CORNERS:
        return [list(six[:3]), list(six[3:])]
    return [[c + sign * s / 2 for c, s in zip(six[:3], six[3:], strict=True)] for sign in (-1, 1)]


def _fault(numbers: Sequence[float]) -> str:
    if not all(abs(number) < MAX_COORDINATE for number in numbers):
        return f"has a coordinate that is NaN, infinite or beyond {MAX_COORDINATE:.0e}"
    for axis, low, high in zip("xyz", numbers[:3], numbers[3:], strict=True):
        if low > high:
            return f"has swapped corners (its minimum {axis} is above its maximum)"
    return "is flat (it has no volume)"


def stack(box_lists: Sequence[Sequence[Box]]) -> tuple[np.ndarray, np.ndarray]:
    """All the boxes as one (6, N) array of coordinates, and how many each list gave."""
    counts = np.fromiter(map(len, box_lists), np.intp, len(box_lists))
    numbers = chain.from_iterable(chain.from_iterable(chain.from_iterable(box_lists)))
    return np.fromiter(numbers, float, 6 * int(counts.sum())).reshape(-1, 6).T.copy(), counts


def iou(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Intersection over union of boxes paired column by column. It is 0 where the union is empty."""
    shared = (np.minimum(first[3:], second[3:]) - np.maximum(first[:3], second[:3])).clip(min=0).prod(axis=0)
    union = (first[3:] - first[:3]).prod(axis=0) + (second[3:] - second[:3]).prod(axis=0) - shared
    return np.divide(shared, union, out=np.zeros_like(shared), where=union > 0)


def pairwise_ious(boxes: Sequence[Box], others: Sequence[Box]) -> np.ndarray:
    """The IoU of each box, in rows, with each of the others."""
    return iou(stack([boxes])[0][:, :, None], stack([others])[0][:, None, :])


def iou_with_runs(
    boxes: np.ndarray, others: np.ndarray, starts: np.ndarray, lengths: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Compare each box with its own run of ``others``, which may not be empty.

    Returns all the IoUs end to end, each box's best IoU, and the first of ``others`` to give that.
    """
    own, firsts = np.repeat(np.arange(len(lengths)), lengths), offsets(lengths)
    other = np.arange(len(own)) + np.repeat(starts - firsts, lengths)
    overlaps = np.empty(len(own))
    for start in range(0, len(own), _PAIRS_PER_BLOCK):
        block = slice(start, start + _PAIRS_PER_BLOCK)
        overlaps[block] = iou(boxes.take(own[block], axis=1), others.take(other[block], axis=1))
    best = np.maximum.reduceat(overlaps, firsts)
    first_best = np.minimum.reduceat(np.where(overlaps == best[own], other, others.shape[1]), firsts)
    return overlaps, best, first_best


def offsets(lengths: np.ndarray) -> np.ndarray:
    """Where each run starts when runs of these lengths lie end to end."""
    return np.cumsum(lengths) - lengths


def matched_ious(
    targets: Sequence[Sequence[Box]], predictions: Sequence[Sequence[Box]]
) -> tuple[np.ndarray, np.ndarray]:
    """Pair each item's targets and predictions one to one, for the largest sum of IoU.

    Returns the IoU of each target with its partner, 0 without one, and each target's item.
    """
    target_boxes, target_counts = stack(targets)
    predicted_boxes, predicted_counts = stack(predictions)
    item_of = np.repeat(np.arange(len(targets)), target_counts)
    lengths, starts = predicted_counts[item_of], offsets(predicted_counts)[item_of]
    answered = lengths > 0
    overlaps, best, favourite = iou_with_runs(
        target_boxes[:, answered], predicted_boxes, starts[answered], lengths[answered]
    )
    matched = np.zeros(len(item_of))
    matched[answered] = best

    # Each target keeps its best prediction, unless two targets of the item want the same one.
    wanted_twice = np.bincount(favourite[best > 0], minlength=predicted_boxes.shape[1]) > 1
    contested = np.unique(item_of[answered][wanted_twice[favourite]])
    firsts = offsets(target_counts)[contested]
    blocks = (firsts, offsets(lengths)[firsts], target_counts[contested], predicted_counts[contested])
    for first, start, rows, columns in zip(*(part.tolist() for part in blocks), strict=True):
        block = overlaps[start : start + rows * columns].reshape(rows, columns)
        matched[first : first + rows] = _assigned(block)
    return matched, item_of


def _assigned(overlaps: np.ndarray) -> np.ndarray:
    from scipy.optimize import linear_sum_assignment

    # Square, with targets as rows, as upstream has it: that decides between equal sums.
    rows, columns = overlaps.shape
    square = np.zeros((max(rows, columns),) * 2)
    square[:rows, :columns] = overlaps
    return square[linear_sum_assignment(square, maximize=True)][:rows]
