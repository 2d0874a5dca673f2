"""Pairing predictions with visible objects: by category, then by least total distance in plan."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence

from spatial_evals.scorers.layout.records import GRID_GROUPS, WITHOUT_FRONT, Placed, Truth

Pair = tuple[int, int]  # the index of a visible object and that of a prediction

_HALF_TURN = ("simple_desk", "simple_desk_base", "blackboard", "library_block", "cell_shelf", "coffee_table")
_YAW_PERIODS = {"side_table": 90} | dict.fromkeys(_HALF_TURN, 180)


def plan_distance(a: Placed, b: Placed) -> float:
    return math.hypot(a.position[0] - b.position[0], a.position[1] - b.position[1])


def match_categories(
    visible: Sequence[Placed], predicted: Sequence[Placed], merged: Mapping[str, str] | None = None
) -> list[Pair]:
    """There is no distance limit. ``merged`` renames categories that are to be matched as one.

    Raises ValueError if the distances allow no assignment, as when one is NaN.
    """
    from scipy.optimize import linear_sum_assignment  # its order among ties decides upstream's scores

    columns_of = _by_category(predicted, merged or {})
    pairs = []
    for category, rows in _by_category(visible, merged or {}).items():
        if columns := columns_of.get(category):
            costs = [[plan_distance(visible[row], predicted[column]) for column in columns] for row in rows]
            chosen_rows, chosen_columns = linear_sum_assignment(costs)
            pairs += [
                (rows[row], columns[column])
                for row, column in zip(chosen_rows.tolist(), chosen_columns.tolist(), strict=True)
            ]
    return sorted(pairs)


def match_for_drawing(truth: Truth, predicted: Sequence[Placed]) -> list[Pair]:
    """The perceptual protocol's pairs. It matches in grid rooms too, each group as one category."""
    groups = GRID_GROUPS.get(truth.room_type, {}).values()
    return match_categories(truth.visible, predicted, {name: group[0] for group in groups for name in group})


def _by_category(objects: Sequence[Placed], merged: Mapping[str, str]) -> dict[str, list[int]]:
    indices = defaultdict(list)
    for index, placed in enumerate(objects):
        indices[merged.get(placed.category, placed.category)].append(index)
    return indices


def has_front(true: Placed) -> bool:
    return true.yaw is not None and true.category not in WITHOUT_FRONT


def yaw_period(true: Placed) -> int:
    return _YAW_PERIODS.get(true.category, 360)


def yaw_error(true: Placed, predicted: Placed) -> float | None:
    """Degrees, allowing for the category's symmetry. None if either object has no front."""
    if true.yaw is None or predicted.yaw is None or not has_front(true):
        return None
    period = yaw_period(true)
    error = (true.yaw - predicted.yaw) % period
    return min(error, period - error)
