"""One scene's official rates."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from spatial_evals.scorers.layout import grid
from spatial_evals.scorers.layout.boxes import box_of, colliding, iou, is_outside
from spatial_evals.scorers.layout.matching import match_categories, plan_distance, yaw_error
from spatial_evals.scorers.layout.records import ON_WALLS, Layout, Placed, Truth

Rates = dict[str, float | None]

POSITION_LIMIT = 0.3  # metres
YAW_LIMIT = 30  # degrees
BOX_IOU = 0.15


@dataclass(frozen=True, slots=True)
class Comparison:
    """What the rates are counted from."""

    objects: Sequence[Placed]
    colliding: int
    outside: int
    distances: list[float]  # of the matched pairs, like the next two
    yaw_errors: list[float]
    ious: list[float]
    coverage: dict[str, float | None]  # by grid group, like the next
    consistency: dict[str, float | None]

    @property
    def hits(self) -> tuple[int, int, int]:
        """The pairs that are right in position, in rotation and in their box."""
        return (
            sum(distance <= POSITION_LIMIT for distance in self.distances),
            sum(error <= YAW_LIMIT for error in self.yaw_errors),
            sum(overlap >= BOX_IOU for overlap in self.ious),
        )


def compare(truth: Truth, objects: Sequence[Placed]) -> Comparison:
    indices = match_categories(truth.visible, objects) if objects and not truth.is_grid else []
    pairs = [(truth.visible[row], column) for row, column in indices]
    # A matched object takes its partner's height above the floor, unless it hangs on a wall.
    heights = {column: true.position[2] for true, column in pairs if true.category not in ON_WALLS}
    boxes = [box_of(placed, heights.get(index)) for index, placed in enumerate(objects)]
    errors = (yaw_error(true, objects[column]) for true, column in pairs)
    groups = [(word, true, grid.points_named(word, objects)) for word, true in grid.true_grids(truth)]
    return Comparison(
        objects,
        colliding=len(colliding(boxes)),
        outside=sum(is_outside(box, truth.room_size) for box in boxes),
        distances=[plan_distance(true, objects[column]) for true, column in pairs],
        yaw_errors=[error for error in errors if error is not None],
        ious=[iou(box_of(true), boxes[column]) for true, column in pairs],
        coverage={word: grid.coverage(true, points) for word, true, points in groups},
        consistency={word: grid.self_consistency(points) for word, _, points in groups},
    )


def mean_defined(values: Iterable[float | None]) -> float | None:
    defined = [value for value in values if value is not None]
    return share(sum(defined), len(defined))


def share(part: float, whole: int) -> float | None:
    return part / whole if whole else None


def pooled(groups: Iterable[float | None]) -> float | None:
    mean = mean_defined(groups)
    return None if mean is None else round(mean, 6)


def official_rates(truth: Truth, layout: Layout, found: Comparison) -> Rates:
    """A parsed scene's rates. Whatever the prediction leaves undefined drops out of the means."""
    predicted, matched = len(layout.objects), len(found.distances)
    rates: Rates = {
        "psr": 1,
        "rta": int(layout.room_type == truth.room_type),
        "nor": share(predicted - found.colliding, predicted),
        "ibr": share(predicted - found.outside, predicted),
    }
    if truth.is_grid:
        return rates | {"gcr": pooled(found.coverage.values()), "gsr": pooled(found.consistency.values())}
    placed, turned, boxed = found.hits
    return rates | {
        "pa": share(placed, matched),
        "ra": share(turned, len(found.yaw_errors)),
        "ba": share(boxed, matched),
        "rr": share(matched, len(truth.visible)),
        "nhr": share(matched, predicted),
    }
