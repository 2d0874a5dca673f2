"""A mirror also moves the viewer, so their pose alone has some lift: most things lie towards the middle."""

from __future__ import annotations

import math
from collections import defaultdict
from statistics import fmean

from spatial_evals.analysis.audit.ladder.runs import Runs
from spatial_evals.analysis.audit.roles import SCRAMBLED
from spatial_evals.data.offline import without_downloads
from spatial_evals.errors import SpatialEvalsError
from spatial_evals.evaluation import Evaluation
from spatial_evals.predictions.from_logs import evaluation_of
from spatial_evals.records import Pose, Question, SceneObject
from spatial_evals.scene.handedness import mirror_item
from spatial_evals.scene.labels import is_structure

_ENOUGH_SCENES = 4  # in which an answer would be expected to change; that none does is then under 2% likely


def ignores_moved_objects(runs: Runs) -> bool:
    """Whether scrambling changed no answer, though it took many things to the viewer's other side."""
    if SCRAMBLED not in runs.reports or not runs.truth:
        return False
    pairs = runs.answered(runs.main, SCRAMBLED)
    if any(one.prediction.answer != other.prediction.answer for one, other in pairs):
        return False
    crossing = defaultdict(list)
    try:
        with without_downloads():
            scrambled = evaluation_of(runs.reports[SCRAMBLED], runs.evaluation.settings.data_dir)
            for one, _ in pairs:
                if mirror_item(item := runs.truth[one.id]):
                    crossing[item.scene_id].append(_share_that_crosses(scrambled, item.question))
    except SpatialEvalsError:  # without the scenes, there is no telling
        return False
    return sum(map(fmean, crossing.values())) >= _ENOUGH_SCENES


def _share_that_crosses(scrambled: Evaluation, question: Question) -> float:
    if (pose := scrambled.scenes.pose(question)) is None:
        return 0.0
    before = scrambled.scenes.get(question.scene_id).objects
    after = scrambled.shown.get(scrambled.shown.show(question).scene_id).objects
    loose = [pair for pair in zip(before, after, strict=True) if not is_structure(pair[0].label)]
    return sum(_is_left(old, pose) != _is_left(new, pose) for old, new in loose) / max(1, len(loose))


def _is_left(thing: SceneObject, pose: Pose) -> bool:
    heading = math.radians(pose.heading_deg)
    return math.cos(heading) * (thing.center[1] - pose.y) > math.sin(heading) * (thing.center[0] - pose.x)
