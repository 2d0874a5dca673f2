"""Each item's scene from above, with whatever its benchmark draws over it, as data for the page.

An outline is [kind, x, y, width, depth, label, yaw, whether its front has a tick]. Lower things come first.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from spatial_evals.analysis.page.packing import Numbering
from spatial_evals.evaluation import Evaluation
from spatial_evals.extend.plan import Outline, Plan
from spatial_evals.records import Item, Pose, Scene, SceneObject

_MOST_OUTLINES = 300
_LONGEST_LABEL = 40
_FARTHEST = 1e6  # metres; a model's box may lie anywhere

Outlines = tuple[tuple[Any, ...], ...]


class Drawing(NamedTuple):
    title: str
    room: int  # among the shared rooms
    outlines: Outlines
    viewer: tuple[float, ...] | None  # x, y, the heading and, for a camera, how wide it sees
    note: str
    lacks_boxes: bool  # the answer should have been drawn, and there is nothing to draw


class Draughtsman:
    """Draws one run's items. ``as_shown`` says that its control would still change the scenes alike."""

    def __init__(
        self, evaluation: Evaluation, rooms: Numbering[Outlines], drawings: Numbering[Drawing], as_shown: bool
    ):
        self._evaluation, self._as_shown = evaluation, as_shown
        self._all_rooms, self._drawings = rooms, drawings  # of the whole page
        self._rooms: dict[str, int] = {}
        self._true_items = {item.id: item for item in evaluation.benchmark.items}

    def draw(self, item: Item, answer: Any) -> list[int]:
        """The true scene and then, under a control, the scene that the model got. Empty without either."""
        evaluation, control = self._evaluation, self._evaluation.control
        scenes, plan_of = evaluation.scenes, evaluation.benchmark.plan
        scene = scenes.get(item.scene_id) if scenes.has(item.scene_id) else None
        # An answer is drawn where it was scored: in an altered scene, or else in the true one.
        altered = control is not None and control.alters
        true = self._true_items[item.id]
        plan = plan_of(true, None if altered else answer)
        plan = replace(plan, draws_answer=False) if plan and altered else plan
        if scene is None and plan is None:
            return []
        targets = () if scenes.replaced else item.hints.target_ids  # which are the true objects' ids
        title = f"{item.scene_id}, the true scene" if control else item.scene_id
        title += f", with the {scenes.object_origin} objects" if scenes.replaced else ""
        pose = scenes.pose(true.question) if scene else None
        found = [self._drawing(title, scene, item.scene_id, plan or Plan(), pose, targets)]
        if control and scene and self._as_shown:
            question = evaluation.shown.show(item.question)
            shown = evaluation.shown.get(question.scene_id)
            title = f"The {control.name} scene" if altered else f"{shown.id}, shown in its place"
            plan = plan_of(item, answer) if altered else None
            targets = targets if altered else ()
            found.append(self._drawing(title, shown, shown.id, plan or Plan(), question.pose, targets))
        return found

    def _drawing(
        self, title: str, scene: Scene | None, key: str, plan: Plan, pose: Pose | None, targets: Sequence[int]
    ) -> int:
        if key not in self._rooms:
            self._rooms[key] = self._all_rooms.add(_packed(_room(scene) if scene else plan.room))
        objects = scene.objects if scene else ()
        marked = [] if plan.outlines else [_outline(box, "target") for box in objects if box.id in targets]
        chosen = [
            replace(_outline(box, "predicted"), label="") for box in objects if box.id in plan.chosen_ids
        ]
        wanted = [*marked, *plan.outlines, *chosen]
        outlines, note = _packed(wanted), plan.note
        if lost := len(wanted) - len(outlines):
            note = f"{note} Boxes that are not drawn, being too many or not finite: {lost:,}.".strip()
        pose = plan.camera or pose
        view = [plan.view_deg] if plan.view_deg else []
        viewer = _rounded(pose.x, pose.y, pose.heading_deg, *view) if pose else None
        lacks_boxes = plan.draws_answer and not any(one.kind in ("predicted", "outside") for one in wanted)
        return self._drawings.add(Drawing(title, self._rooms[key], outlines, viewer, note, lacks_boxes))


def _room(scene: Scene) -> list[Outline]:
    lowest_first = sorted(scene.objects, key=lambda box: box.center[2] + box.size[2] / 2)
    return [
        _outline(box, box.label if box.label in ("wall", "floor") else "object")
        for box in lowest_first
        if box.label != "ceiling"
    ]


def _outline(box: SceneObject, kind: Any) -> Outline:
    return Outline.of(kind, box, f"#{box.id} {box.label}")


def _packed(outlines: Iterable[Outline]) -> Outlines:
    return tuple(
        (one.kind, *_rounded(*numbers), one.label[:_LONGEST_LABEL], one.yaw_deg, has_tick)
        for one in outlines
        for numbers in [(one.x, one.y, one.width, one.depth)]
        for has_tick in [int(one.has_front and one.yaw_deg is not None)]
        if all(abs(number) < _FARTHEST for number in numbers)
    )[:_MOST_OUTLINES]


def _rounded(*numbers: float) -> tuple[float, ...]:
    return tuple(round(float(number), 2) for number in numbers)
