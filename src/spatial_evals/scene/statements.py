"""Checking poses against what the situations say, as in "there is a desk on my left".

A statement counts if it names a label that occurs once in the scene. It holds if the centre of that
object's box lies in the stated half of the floor plan.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from spatial_evals.records import Question, Scene, SceneObject
from spatial_evals.scene.graph.nodes import distinct_objects
from spatial_evals.scene.labels import is_structure
from spatial_evals.scene.poses import offset_from, place

MIN_AGREEMENT = 0.85

_ARTICLE = r"\b(?:a|an|the|some)"
_NAME = rf"{_ARTICLE} (?P<name>(?:(?!{_ARTICLE} )[a-z]+ ){{0,3}}?[a-z]+)"
_SIDE = r"(?:(?:on|to|at) my (?P<side>left|right)|(?P<end>behind|in front of) me)\b"
_CLAUSE_END = r"(?= ?[,.;]| ?$| (?:and|with|while|but|which|that|in|on|to|at)\b)"
_PATTERNS = (
    re.compile(
        rf"{_NAME} (?:(?:that |which )?(?:is|are) )?(?:directly |right |just )?{_SIDE}(?! (?:is|are)\b)"
    ),
    re.compile(rf"{_SIDE}(?: side)?,? (?:there )?(?:is|are) {_NAME}{_CLAUSE_END}"),
    re.compile(rf"\bfacing {_NAME}{_CLAUSE_END}"),
)
# Which of (ahead, left) a word speaks of, and its sign there.
_HALVES = {"in front of": (0, 1), "behind": (0, -1), "left": (1, 1), "right": (1, -1)}


@dataclass(frozen=True, slots=True)
class Agreement:
    holding: int
    total: int

    @property
    def is_enough(self) -> bool:
        return self.total > 0 and self.holding / self.total >= MIN_AGREEMENT

    def __str__(self) -> str:
        if not self.total:
            return 'no situation has a statement such as "a desk on my left" to check the poses against'
        return (
            f'{self.holding:,} of {self.total:,} statements such as "a desk on my left" '
            f"agree with the poses ({self.holding / self.total:.1%})"
        )


def measure_agreement(situated: Iterable[tuple[Question, Scene]]) -> Agreement:
    landmarks: dict[str, dict[str, SceneObject]] = {}
    verdicts = []
    # Many questions share one situation, which is one piece of evidence.
    distinct = {(q.scene_id, q.situation, q.pose): scene for q, scene in situated}
    for (scene_id, situation, pose), scene in distinct.items():
        if scene_id not in landmarks:
            landmarks[scene_id] = _landmarks(scene)
        for box, side in _statements(situation, landmarks[scene_id]):
            if pose:
                axis, sign = _HALVES[side]
                verdicts.append(offset_from(place(pose, scene), box.center)[axis] * sign > 0)
    return Agreement(sum(verdicts), len(verdicts))


def _landmarks(scene: Scene) -> dict[str, SceneObject]:
    objects, _ = distinct_objects(scene.objects)
    counts = Counter(box.label.lower() for box in objects)
    return {
        box.label.lower(): box
        for box in objects
        if counts[box.label.lower()] == 1 and not is_structure(box.label)
    }


def _statements(situation: str, landmarks: Mapping[str, SceneObject]) -> Iterator[tuple[SceneObject, str]]:
    text = " ".join(situation.lower().split())
    found: dict[tuple[str, str], None] = {}
    for pattern in _PATTERNS:
        for match in pattern.finditer(text):
            words = match.groupdict()
            found[words["name"], words.get("side") or words.get("end") or "in front of"] = None
    return ((landmarks[name], side) for name, side in found if name in landmarks)
