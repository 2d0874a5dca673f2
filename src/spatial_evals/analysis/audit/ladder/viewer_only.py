"""A mirror also moves the viewer, so their pose alone has some lift: most things lie towards the middle."""

from __future__ import annotations

import math

from spatial_evals.analysis.audit.ladder.runs import Runs
from spatial_evals.analysis.audit.roles import SCRAMBLED
from spatial_evals.data.offline import without_downloads
from spatial_evals.errors import SpatialEvalsError
from spatial_evals.evaluation import Evaluation
from spatial_evals.predictions.from_logs import evaluation_of
from spatial_evals.records import Pose, Question, SceneObject
from spatial_evals.scene.handedness import mirror_item

_ENOUGH_SCENES = 4
_CLEARLY_ASIDE = 0.3  # metres


def ignores_moved_objects(runs: Runs) -> bool:
    """Whether no answer changed when scrambling took what was asked about to the viewer's other side."""
    if SCRAMBLED not in runs.reports or not runs.truth:
        return False
    pairs = runs.answered(runs.main, SCRAMBLED)
    if any(one.prediction.answer != other.prediction.answer for one, other in pairs):
        return False
    items = [runs.truth[one.id] for one, _ in pairs]
    try:
        with without_downloads():
            scrambled = evaluation_of(runs.reports[SCRAMBLED], runs.evaluation.settings.data_dir)
            scenes = {i.scene_id for i in items if mirror_item(i) and _crosses(scrambled, i.question)}
    except SpatialEvalsError:  # without the scenes, there is no telling
        return False
    return len(scenes) >= _ENOUGH_SCENES


def _crosses(scrambled: Evaluation, question: Question) -> bool:
    """Whether the question names one object, and that went from one side of the viewer to the other."""
    before = scrambled.scenes.get(question.scene_id).objects
    named = [at for at, thing in enumerate(before) if thing.label.lower() in question.text.lower()]
    if len(named) != 1 or (pose := scrambled.scenes.pose(question)) is None:
        return False
    after = scrambled.shown.get(scrambled.shown.show(question).scene_id).objects
    low, high = sorted(_leftward(things[named[0]], pose) for things in (before, after))
    return low < -_CLEARLY_ASIDE and high > _CLEARLY_ASIDE


def _leftward(thing: SceneObject, pose: Pose) -> float:
    heading = math.radians(pose.heading_deg)
    return math.cos(heading) * (thing.center[1] - pose.y) - math.sin(heading) * (thing.center[0] - pose.x)
