"""The control that puts the same objects in other places. Lengths are in metres.

Objects that rest on or in one another move as a group. Groups are placed largest first, each at the first
of a number of random places that is free. What backed onto a wall gets a parallel wall, with a half turn
if that faces the other way. There are no quarter turns, as they would exchange a box's width and depth.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components

from spatial_evals.errors import ControlError, examples, warn_once
from spatial_evals.extend.control import Control
from spatial_evals.records import Geometry, Scene, SceneObject
from spatial_evals.scene.labels import THICKEST_WALL, is_structure
from spatial_evals.scene.motion import Motion, with_moved_objects
from spatial_evals.scene.rooms.dice import Dice

MAX_OBJECTS = 1000  # each is tried against all others
_TRIES = 96
_FIRST_TRIES = 8  # most often enough, which spares weighing the rest
_CONTACT = 0.1  # scanned boxes that touch may be this far apart
_AT_WALL = 0.2
_THINNEST = 0.24  # flat things are given this depth, so that nothing comes to stand flush in front of them
_FAR = 1.0  # a shorter move is taken only for want of room
_SLACK = 0.01  # a place whose cost is below this is free
_OPEN_GROUND = 2.0  # how far a lone group without a shell may go


class _Face(NamedTuple):
    """The side of a wall that looks into the room."""

    wall: int  # its index, or -1 for the room's edge where no wall is annotated
    axis: int
    inward: int  # 1 or -1, along the axis
    level: float  # of the wall's middle, on the axis
    reach: float  # half its thickness
    start: float  # on the other axis
    end: float


def new_places(objects: Sequence[SceneObject], dice: Dice) -> list[Motion | None]:
    """Each object's motion; None for the shell, which is the walls, the floor and the ceiling."""
    center, size = np.array([[thing.center, thing.size] for thing in objects], float).transpose(1, 0, 2)
    boxes = np.stack([center - size / 2, center + size / 2], axis=1)  # object, low or high, axis
    in_shell = np.array([is_structure(thing.label) for thing in objects])
    loose = np.flatnonzero(~in_shell)
    groups = [loose[members] for members in _groups(boxes[loose])]
    groups.sort(key=lambda members: -round(float(np.ptp(_around(boxes[members]), axis=0)[:2].prod()), 6))
    room = _Room(boxes, in_shell, lone=len(groups) == 1)
    motions: list[Motion | None] = [None] * len(objects)
    for members in groups:
        motion = room.place(boxes[members], dice)
        for index in members:
            motions[index] = motion
    return motions


def _around(boxes: np.ndarray) -> np.ndarray:
    return np.array([boxes[:, 0].min(axis=0), boxes[:, 1].max(axis=0)])


def _thickened(boxes: np.ndarray, least: Sequence[float]) -> np.ndarray:
    lacking = np.maximum(np.subtract(least, boxes[..., 1, :] - boxes[..., 0, :]), 0) / 2
    return boxes + np.stack([-lacking, lacking], axis=-2)


def _shared(boxes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """For each box and each other one, the length that both share on each axis, or minus the gap."""
    return np.minimum(boxes[..., None, 1, :], others[:, 1]) - np.maximum(boxes[..., None, 0, :], others[:, 0])


def _groups(boxes: np.ndarray) -> list[np.ndarray]:
    """Two boxes are tied where they touch and one covers half of the other's footprint."""
    boxes = _thickened(boxes, (0.02, 0.02, 0))
    shared, area = _shared(boxes, boxes), (boxes[:, 1, :2] - boxes[:, 0, :2]).prod(axis=1)
    covers = shared[..., :2].clip(0).prod(axis=-1) >= 0.499 * np.minimum(area, area[:, None])
    count, labels = connected_components(covers & (shared[..., 2] >= -_CONTACT - 1e-9), directed=False)
    return [np.flatnonzero(labels == label) for label in range(count)]


class _Room:
    """The shell, and what has been placed in it so far."""

    def __init__(self, boxes: np.ndarray, in_shell: np.ndarray, lone: bool):
        size = boxes[:, 1] - boxes[:, 0]
        breadth = size[:, :2].min(axis=1)
        level = in_shell & (size[:, 2] < breadth)  # floors and ceilings
        self._walls = boxes[in_shell & ~level & (breadth <= THICKEST_WALL)]
        # With few walls, the furniture would be taken for the outline.
        self._outline = boxes[~level] if (in_shell & ~level).sum() >= 3 else boxes[:0]
        self._bounds = _around(boxes[level | ~in_shell] if level.any() else boxes)[:, :2]
        if lone and not in_shell.any():
            self._bounds += [[-_OPEN_GROUND], [_OPEN_GROUND]]
        self._faces = self._find_faces()
        self._placed = boxes[:0]

    def _is_indoors(self, points: np.ndarray) -> np.ndarray:
        """Whether something lies in each of the four directions, which rules out the notch of an L."""
        within = ((points >= self._bounds[0] - 1e-6) & (points <= self._bounds[1] + 1e-6)).all(axis=-1)
        if not len(self._outline):
            return within
        past_low = points[..., None, :] >= self._outline[:, 0, :2] - _CONTACT
        short_of_high = points[..., None, :] <= self._outline[:, 1, :2] + _CONTACT
        abreast = (past_low & short_of_high)[..., ::-1]
        on_both_sides = (abreast & past_low).any(axis=-2) & (abreast & short_of_high).any(axis=-2)
        return within & on_both_sides.all(axis=-1)

    def _find_faces(self) -> list[_Face]:
        faces = []
        for index, (low, high) in enumerate(self._walls):
            axis = int(np.argmin((high - low)[:2]))
            level, reach = (low[axis] + high[axis]) / 2, (high[axis] - low[axis]) / 2
            for inward in (1, -1):
                probes = np.linspace(low[:2], high[:2], 7)[1:-1]
                probes[:, axis] = level + inward * (reach + 0.35)
                if self._is_indoors(probes).mean() > 0.5:
                    faces.append(_Face(index, axis, inward, level, reach, low[1 - axis], high[1 - axis]))
        for axis in (0, 1):
            for inward, level in zip((1, -1), self._bounds[:, axis], strict=True):
                walled = (face[1:3] == (axis, inward) for face in faces)
                if len(self._walls) and not any(walled):
                    faces.append(_Face(-1, axis, inward, level, 0.0, *self._bounds[:, 1 - axis]))
        return faces

    def _backing(self, box: np.ndarray) -> _Face | None:
        """The face along which most of a box lies."""
        best, longest = None, 0.0
        for face in self._faces:
            along = 1 - face.axis
            back, front = sorted(face.inward * (box[:, face.axis] - face.level))
            contact = min(box[1, along], face.end) - max(box[0, along], face.start)
            touches = back <= face.reach + _AT_WALL and -face.reach - _AT_WALL <= (back + front) / 2
            if touches and contact > longest + 1e-6:
                best, longest = face, contact
        return best

    def place(self, group: np.ndarray, dice: Dice) -> Motion:
        """Choose a place for a group of boxes, and mark it as taken."""
        box = _around(group)[:, :2]
        middle, half = box.mean(axis=0), (box[1] - box[0]) / 2
        backing = self._backing(box)
        tries = [self._try(middle, half, backing, dice) for _ in range(_TRIES)]
        targets, signs, hosts = (np.array(column) for column in zip(*tries, strict=True))
        shifts = (targets - signs[:, None] * middle).round(3)
        moved = np.tile(group, (_TRIES, 1, 1, 1))
        moved[..., :2] = np.sort(signs[:, None, None, None] * group[..., :2] + shifts[:, None, None], axis=2)

        nearness = np.maximum(1 - np.hypot(*(targets - middle).T) / _FAR, 0)
        for count in (_FIRST_TRIES, _TRIES):
            costs = self._crowding(moved[:count]) + self._trespass(moved[:count], hosts[:count])
            costs = np.maximum((costs + 0.1 * nearness[:count]).round(6), _SLACK)
            if costs.min() == _SLACK:
                break
        best = int(np.argmin(costs))
        self._placed = np.concatenate([self._placed, _padded(moved[best])])
        x, y = (shifts[best] + 0.0).tolist()
        return Motion(quarter_turns=1 - int(signs[best]), shift=(x, y))

    def _try(
        self, middle: np.ndarray, half: np.ndarray, backing: _Face | None, dice: Dice
    ) -> tuple[list[float], int, int]:
        """A random place for a group's middle, -1 for a half turn, and the wall that it then backs onto."""
        (left, near), (right, far) = self._bounds[0] + half, self._bounds[1] - half
        spans = [(left, right), (near, far)]
        if backing is None:
            return [_between(*span, dice) for span in spans], 1, -1
        axis, along = backing.axis, 1 - backing.axis
        parallel = [face for face in self._faces if face.axis == axis]
        face = dice.pick([f for f in parallel if f.end - f.start >= 1.6 * half[along]] or parallel)
        sign = face.inward * backing.inward
        across = face.level + sign * (middle[axis] - backing.level)
        ends = np.clip([face.start + half[along], face.end - half[along]], *sorted(spans[along]))
        target = [float(np.clip(across, *sorted(spans[axis]))), _between(ends[0], ends[1], dice)]
        return target[:: 1 - 2 * axis], sign, face.wall

    def _crowding(self, moved: np.ndarray) -> np.ndarray:
        """For each try, how much of the smaller box is shared, summed over all pairs."""
        costs = np.zeros(len(moved))
        volumes = (self._placed[:, 1] - self._placed[:, 0]).prod(axis=-1)
        for boxes in _padded(moved).swapaxes(0, 1):
            smaller = np.minimum((boxes[0, 1] - boxes[0, 0]).prod(), volumes)
            costs += (_shared(boxes, self._placed).clip(0).prod(axis=-1) / smaller).sum(axis=-1)
        return costs

    def _trespass(self, moved: np.ndarray, hosts: np.ndarray) -> np.ndarray:
        """For each try, how far it cuts into walls other than its own, and how much lies outdoors."""
        boxes = np.stack([moved[:, :, 0].min(axis=1), moved[:, :, 1].max(axis=1)], axis=1)
        cuts = _shared(_thickened(boxes, (0.02, 0.02, 0.02)), self._walls).clip(0).min(axis=-1)
        cuts[np.arange(len(self._walls)) == hosts[:, None]] = 0
        fractions = np.array([(0.15, 0.15), (0.15, 0.85), (0.85, 0.15), (0.85, 0.85)])
        points = boxes[:, None, 0, :2] + fractions * (boxes[:, None, 1, :2] - boxes[:, None, 0, :2])
        return cuts.sum(axis=1) + 2 * (1 - self._is_indoors(points).mean(axis=1))


def _padded(boxes: np.ndarray) -> np.ndarray:
    return _thickened(boxes, (_THINNEST, _THINNEST, 0.05))


def _between(low: float, high: float, dice: Dice) -> float:
    return float(low + (high - low) * dice.between(0, 1000) / 1000)


class Scrambled(Control):
    """The shell and the viewer stay. Objects keep their ids, labels, colours, sizes and heights."""

    takes = "items whose true boxes it can move, which needs their scenes"

    def scene(self, scene: Scene) -> Scene:
        moved = [
            thing if motion is None else motion.object(thing)
            for thing, motion in zip(scene.objects, self._motions(scene), strict=True)
        ]
        return replace(scene, objects=tuple(moved))

    def geometry(self, geometry: Geometry, scene: Scene) -> Geometry:
        pairs = zip(scene.objects, self._motions(scene), strict=True)
        return with_moved_objects(geometry, [(thing, motion) for thing, motion in pairs if motion])

    def _motions(self, scene: Scene) -> list[Motion | None]:
        if scene not in self._found:
            self._refuse_unfit(scene)
            self._found[scene] = new_places(scene.objects, Dice("scrambled", self.settings.seed, scene.id))
        return self._found[scene]

    @cached_property
    def _found(self) -> dict[Scene, list[Motion | None]]:
        return {}

    def _refuse_unfit(self, scene: Scene) -> None:
        if all(is_structure(thing.label) for thing in scene.objects):
            raise ControlError(
                f"The control scrambled moves labelled boxes, and {scene.id} has none. "
                "Add its objects, or use the control mirrored."
            )
        if len(scene.objects) > MAX_OBJECTS:
            raise ControlError(
                f"The control scrambled takes at most {MAX_OBJECTS:,} objects a scene, and {scene.id} has "
                f"{len(scene.objects):,}. Use the control mirrored."
            )

    def check(self, scene_ids: Sequence[str]) -> None:
        if stuck := [key for key in scene_ids if self.changed(key) == self.scenes.get(key)]:
            problem = f"The control scrambled finds no other place for anything in {examples(stuck)}."
            if 2 * len(stuck) > len(scene_ids):  # an unchanged score would pass for a finding
                raise ControlError(f"{problem} That is most of the scenes. Use the control mirrored.")
            warn_once(problem)
