"""Spatial relations between boxes: few, and only those that the boxes bear out.

A box cannot tell a seat from a backrest or a cupboard from a table, so the last word of a label
settles what lying within a box means. Lengths are in metres.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import numpy as np

from spatial_evals.records import SceneObject
from spatial_evals.scene import labels
from spatial_evals.scene.turned import slack

KINDS = ("on", "inside", "under", "above", "next_to", "against")
Relations = dict[str, tuple[int, ...]]  # kind to the ids of the other objects

_CONTACT = 0.1  # scanned boxes that touch may be this far apart
_SINKING = 0.2  # or overlap this much, where a rim or backsplash raises the lower box
_NEAR = 0.3
_MAX_TABLE_DEPTH = 2.0
_TABLE_HEIGHT = 0.6  # at least
_WORKTOP_HEIGHTS = (0.7, 1.4)  # from the lowest worktop to the top of the highest backsplash
_BACKSPLASH = 0.35  # or tap: how far the box of a cupboard may reach over its worktop
_MAX_CLEARANCE = 1.5  # between an object and what it is above
_MAX_WALL_THICKNESS = 0.6  # a thicker box holds a slanted or bent wall, which may be anywhere in it
_MIN_WALL_HEIGHT = 1.2
_NEIGHBOURS = 2
_MAX_CANDIDATES = 128  # compared with one object; in a denser heap, the largest boxes


class _Box:
    def __init__(self, source: SceneObject):
        self.id, self.size, self.noun = source.id, source.size, labels.noun_of(source.label)
        self.low = [middle - side / 2 for middle, side in zip(source.center, source.size, strict=True)]
        self.high = [middle + side / 2 for middle, side in zip(source.center, source.size, strict=True)]
        self.bottom, self.top = self.low[2], self.high[2]
        self.area = self.size[0] * self.size[1]

    def overlap(self, other: _Box, axis: int) -> float:
        """The length that both share along an axis, or minus the gap between them."""
        return min(self.high[axis], other.high[axis]) - max(self.low[axis], other.low[axis])

    def share(self, other: _Box, axis: int, margin: float = 0.0) -> float:
        """The part of this box's extent that the other, grown by a margin, covers."""
        shared = min(self.high[axis], other.high[axis] + margin) - max(
            self.low[axis], other.low[axis] - margin
        )
        return float(shared >= 0) if self.size[axis] < 1e-6 else max(shared, 0) / self.size[axis]

    def cover(self, other: _Box, margin: float = 0.0) -> float:
        return self.share(other, 0, margin) * self.share(other, 1, margin)

    def gap(self, other: _Box) -> float:
        """The distance between the two footprints."""
        return (min(self.overlap(other, 0), 0) ** 2 + min(self.overlap(other, 1), 0) ** 2) ** 0.5


def find_relations(objects: Sequence[SceneObject]) -> dict[int, Relations]:
    """Each object's relations, by its id. Walls, floors and ceilings have none of their own."""
    boxes = [_Box(source) for source in objects]
    floors = [(box.bottom + box.top) / 2 for box in boxes if box.noun == "floor"]
    ground = min(floors or [box.bottom for box in boxes], default=0.0)
    nearby = dict(_nearby(boxes))
    things = {box: _in_same_room(box, near) for box, near in nearby.items()}
    places = {box: _place(box, others, ground) for box, others in things.items()}
    found: dict[int, Relations] = {box.id: {} for box in boxes}
    # All is worked out on the boxes along the axes, which bear out nothing about a thing that lies askew.
    askew = {source.id for source in objects if slack(source) > _CONTACT}
    for box, place in places.items():
        related = {kind: [other] for kind, other in place.items()}
        related["next_to"] = _next_to(box, things[box], places)
        related["against"] = [] if _holder(place) else _walls_touched(box, nearby[box])
        for kind, others in related.items():
            if ids := tuple(other.id for other in others if askew.isdisjoint((box.id, other.id))):
                found[box.id][kind] = ids
    return found


def _nearby(boxes: list[_Box]) -> Iterator[tuple[_Box, list[_Box]]]:
    boxes = sorted(boxes, key=lambda box: (-box.area, box.id))
    low, high = np.array([box.low[:2] for box in boxes]), np.array([box.high[:2] for box in boxes])
    for index, box in enumerate(boxes):
        if box.noun not in labels.STRUCTURE:
            close = ((low <= high[index] + _NEAR) & (high >= low[index] - _NEAR)).all(axis=1)
            yield box, [boxes[other] for other in np.flatnonzero(close)[:_MAX_CANDIDATES] if other != index]


def _in_same_room(box: _Box, near: list[_Box]) -> list[_Box]:
    """The things near a box, less those behind a wall."""
    things = [other for other in near if other.noun not in labels.STRUCTURE]
    for wall in near:
        for across in (0, 1):
            if _is_straight_wall(wall, across) and (side := _side_of(wall, across, box)):
                things = [
                    other
                    for other in things
                    if _side_of(wall, across, other) != -side or not _spans(wall, across, box, other)
                ]
    return things


def _is_straight_wall(box: _Box, across: int) -> bool:
    return box.noun in labels.WALLS and box.size[across] < min(_MAX_WALL_THICKNESS, box.size[1 - across])


def _side_of(wall: _Box, across: int, box: _Box) -> int:
    """1 or -1, or 0 for what is set into the wall or reaches past it, and so may belong to both sides."""
    lies_along = box.size[1 - across] > box.size[across]
    if box.noun in labels.OPENINGS and lies_along and box.overlap(wall, across) > -_CONTACT:
        return 0
    middle = (box.low[across] + box.high[across]) / 2
    if middle > wall.high[across] and box.low[across] > wall.low[across] - _CONTACT:
        return 1
    return -(middle < wall.low[across] and box.high[across] < wall.high[across] + _CONTACT)


def _spans(wall: _Box, across: int, box: _Box, other: _Box) -> bool:
    """Whether the wall is there, along its length and in height, where the two boxes are nearest."""
    meeting = {
        axis: (max(box.low[axis], other.low[axis]) + min(box.high[axis], other.high[axis])) / 2
        for axis in (1 - across, 2)
    }
    # Furniture hides the foot of a wall from the scanner. A box that starts higher is a lintel.
    foot = -math.inf if wall.size[2] > _MIN_WALL_HEIGHT else wall.bottom
    along = 1 - across
    return wall.low[along] <= meeting[along] <= wall.high[along] and foot <= meeting[2] <= wall.top


def _place(box: _Box, others: list[_Box], ground: float) -> dict[str, _Box]:
    """At most one of on, inside, under and above, in that order of preference."""
    raised = box.bottom > ground + _SINKING
    if box.noun not in labels.FIXTURES:
        larger = [
            other for other in others if other.noun not in labels.FIXTURES and other.area > 0.8 * box.area
        ]
        if raised and (supports := [other for other in larger if _rests_on(box, other, ground)]):
            return {"on": min(supports, key=lambda other: _misfit(box, other))}
        if holders := [other for other in larger if _is_inside(box, other, raised)]:
            return {"inside": min(holders, key=lambda other: (other.area, other.id))}
        low = box.bottom < ground + 2 * _SINKING
        if low and (covers := [other for other in larger if _is_under(box, other)]):
            return {"under": min(covers, key=lambda other: (other.top, other.id))}
    if raised and (below := [other for other in others if _is_above(box, other)]):
        return {"above": max(below, key=lambda other: (other.area * other.cover(box, _NEAR), -other.id))}
    return {}


def _misfit(box: _Box, support: _Box) -> tuple[bool, float, int]:
    # Books that stand side by side overlap, so furniture comes before whatever fits best.
    distance = abs(box.bottom - support.top) + (1 - box.cover(support)) * _NEAR
    return support.noun not in labels.FURNITURE, distance, support.id


def _rests_on(box: _Box, other: _Box, ground: float) -> bool:
    cover, rise = box.cover(other), box.bottom - other.top
    if cover < 0.5 or rise > _CONTACT or box.bottom <= other.bottom or other.noun in labels.FLAT:
        return False
    if box.noun in labels.FLAT and other.noun not in labels.TABLES | labels.SHELVES | labels.CUPBOARDS:
        return False
    if box.noun in labels.CABINETS and other.noun in labels.COUNTERS | labels.APPLIANCES:
        return False  # the cabinet hangs on the wall behind it
    if box.noun in labels.SHELVES and other.noun in labels.CLOTHS:  # the towel hangs from the rack
        return False
    if other.noun in labels.SHELVES:
        return box.noun not in labels.SEATS
    if other.noun in labels.SEATS:  # the backrest or headboard sets the top of the box
        on_seat = cover > 0.7 and box.bottom > other.bottom + 0.3 * other.size[2]
        return on_seat and box.noun not in labels.TABLES | labels.SEATS
    if box.noun in labels.SEATS and rise < -_CONTACT / 2:
        return False  # a chair that is pushed in, scanned without its legs
    if box.noun == "sink" and box.top < other.top + _SINKING:
        return False
    if other.noun in labels.TABLES and box.bottom > ground + _TABLE_HEIGHT and cover > 0.7:
        return True  # a hutch or a backsplash sets the top of the box
    if cover > 0.7 and _is_on_worktop(box, other, ground):
        return True
    lowest_top = other.top - (_CONTACT if other.noun in labels.TABLES | labels.CUPBOARDS else 0)
    return rise > -min(_SINKING, 0.6 * other.size[2]) and box.top > lowest_top


def _is_on_worktop(box: _Box, other: _Box, ground: float) -> bool:
    low, high = (ground + height for height in _WORKTOP_HEIGHTS)
    has_worktop = other.noun in labels.SIDEBOARDS and other.bottom < low and other.top < high
    if other.noun not in labels.CABINETS:  # no open shelves, and a dresser may be lower than a worktop
        low = (ground + other.top) / 2
    return has_worktop and box.noun != "drawer" and box.bottom > max(low, other.top - _BACKSPLASH)


def _is_inside(box: _Box, other: _Box, raised: bool) -> bool:
    if box.noun == "sink" and other.noun in labels.TABLES | labels.CONTAINERS:
        return box.cover(other) > 0.7 and abs(box.top - other.top) < _SINKING
    if other.noun not in labels.CONTAINERS or box.area > 0.7 * other.area:
        return False
    # The box of an L-shaped run of cabinets also holds the floor in front of them.
    if min(other.size[:2]) > 1.2 and not raised:
        return False
    return box.cover(other) * box.share(other, 2) > 0.85


def _is_bent(box: _Box) -> bool:
    """Whether this is an L- or U-shaped counter or desk, whose box is mostly empty floor."""
    return box.noun in labels.TABLES and min(box.size[:2]) > _MAX_TABLE_DEPTH


def _is_under(box: _Box, other: _Box) -> bool:
    has_room_below = other.noun in labels.TABLES or other.noun in ("bed", "sink")
    if _is_bent(other) and box.noun not in labels.CABINETS:
        return False
    return has_room_below and box.cover(other) > 0.7 and box.top < other.top - _CONTACT / 2


def _is_above(box: _Box, other: _Box) -> bool:
    if _is_bent(box):
        return False
    if not -_CONTACT / 2 <= box.bottom - other.top <= _MAX_CLEARANCE or box.top <= other.top:
        return False
    # The margin lets a picture hang above a couch that stands a little off the wall.
    return max(box.cover(other, _CONTACT), other.cover(box, _CONTACT)) > 0.5


def _holder(place: dict[str, _Box]) -> _Box | None:
    return place.get("on") or place.get("inside")


def _next_to(box: _Box, others: list[_Box], places: dict[_Box, dict[str, _Box]]) -> list[_Box]:
    """The nearest objects at the same height that stand on the same thing."""
    beside = [
        other
        for other in others
        if _holder(places[other]) is _holder(places[box])
        and box.gap(other) <= _NEAR
        and max(box.share(other, 2), other.share(box, 2)) > 0.5
        and other not in places[box].values()
        and (
            max(box.cover(other), other.cover(box)) < 0.7
            or (box.noun in labels.SEATS and other.noun in labels.TABLES)
        )
    ]
    return sorted(beside, key=lambda other: (round(box.gap(other), 2), -other.area, other.id))[:_NEIGHBOURS]


def _walls_touched(box: _Box, others: list[_Box]) -> list[_Box]:
    """One wall, or two in a corner."""
    touched = []
    for across, along in ((0, 1), (1, 0)):
        if box.size[along] < _NEAR and box.size[across] > 3 * box.size[along]:
            continue  # a flat object meets this wall only with its edge
        walls = [
            wall
            for wall in others
            if _is_straight_wall(wall, across)
            and box.overlap(wall, across) > -_CONTACT
            and box.share(wall, along) > 0.5
            and box.overlap(wall, 2) > -_NEAR
        ]
        if walls:
            touched.append(max(walls, key=lambda wall: (box.overlap(wall, across), -wall.id)))
    return touched
