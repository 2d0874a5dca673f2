import math
import random

import pytest
from scipy import stats

from spatial_evals.report import measure
from spatial_evals.scorers.metric import Metric
from spatial_evals.scorers.qa.protocols import qa_scorers
from spatial_evals.scorers.qa.rotation import RotationScorer
from spatial_evals.scorers.resampling import Estimate, estimate, student_975
from support.answers import item, prediction

MEAN = [Metric.mean("right")]
WORDS = [f"{first}{second}" for first in "bdfgkz" for second in ("ax", "ox", "ux", "ix")]


def mean_of(values, scenes):
    return estimate(MEAN, [{"right": value} for value in values], [str(scene) for scene in scenes])["right"]


def population(scorers, generator, size):
    """The statistics of many scenes, each with its own difficulty and number of questions."""
    items, predictions = [], []
    for scene in range(size):
        skill = generator.betavariate(3, 3)
        for group in range(generator.randint(1, 5)):
            for _ in range(4):
                truth = generator.sample(WORDS, generator.randint(1, 5))
                said = truth if generator.random() < skill else truth[:1] + generator.sample(WORDS, 2)
                items.append(item(len(items), [" ".join(truth)], scene=str(scene), group=f"{scene}-{group}"))
                predictions.append(prediction(items[-1].id, " ".join(said)))
    scenes = {}
    for one, row in zip(items, measure(scorers, items, predictions), strict=True):
        scenes.setdefault(one.scene_id, []).append(row.statistics)
    return list(scenes.values())


def estimate_scenes(metrics, scenes):
    rows = [row for scene in scenes for row in scene]
    return estimate(metrics, rows, [str(index) for index, scene in enumerate(scenes) for _ in scene])


def test_intervals_cover_the_truth_95_times_in_100():
    scene_count = 67  # as in SQA3D test
    generator, trials = random.Random(0), 800
    scorers = [*qa_scorers("leo", "sqa3d"), RotationScorer()]
    names = ("em", "bleu4", "meteor", "cider", "vrs")
    metrics = [metric for scorer in scorers for metric in scorer.metrics if metric.name in names]
    scenes = population(scorers, generator, 300)
    truth = estimate_scenes(metrics, scenes)
    covered = dict.fromkeys(names, 0)
    for _ in range(trials):
        for name, score in estimate_scenes(metrics, generator.choices(scenes, k=scene_count)).items():
            covered[name] += score.low <= truth[name].value <= score.high
    assert all(0.93 <= count / trials <= 0.97 for count in covered.values()), covered


def test_with_one_item_a_scene_the_error_is_the_textbook_one():
    values = [1] * 120 + [0] * 280
    assert mean_of(values, range(400)).stderr == pytest.approx(100 * stats.sem(values), rel=0.05)


def test_copies_within_a_scene_add_no_certainty():
    values, scenes = [1, 0, 0, 1, 1, 0, 1], list(range(7))
    assert mean_of(values * 9, scenes * 9).stderr == pytest.approx(mean_of(values, scenes).stderr)


def test_the_order_of_items_does_not_matter():
    values, scenes = [1, 0, 0, 1, 1, 1], list("aabbcd")
    assert mean_of(values, scenes) == mean_of(values[::-1], scenes[::-1])


def test_one_scene_has_no_interval_and_no_items_no_value():
    assert mean_of([1, 0], "aa") == Estimate(50.0, n=2)
    assert mean_of([], []) == Estimate(None)


@pytest.mark.parametrize("degrees", [1, 2, 3, 5, 20, 500])
def test_students_quantile(degrees):
    assert math.isclose(student_975(degrees), stats.t.ppf(0.975, degrees), rel_tol=2e-3)
