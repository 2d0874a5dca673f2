import math
import random
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from spatial_evals import score
from spatial_evals.report import measure
from spatial_evals.scorers.captions.scorer import CaptionScorer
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


@pytest.mark.slow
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
        for name, found in estimate_scenes(metrics, generator.choices(scenes, k=scene_count)).items():
            covered[name] += found.low <= truth[name].value <= found.high
    assert all(0.93 <= count / trials <= 0.97 for count in covered.values()), covered


SIZES = [[50] * 2, [50] * 3, [50] * 8, [1] * 4, [2] * 10, [4] * 25, [1] * 100, [100] * 3 + [2] * 5]


def assert_covered(samples, truth):
    found = [mean_of(np.concatenate(s), np.repeat(range(len(s)), list(map(len, s)))) for s in samples]
    assert all(0 <= one.low < one.high <= 100 for one in found)
    assert np.mean([one.low <= truth <= one.high for one in found]) >= 0.9


@pytest.mark.slow
@pytest.mark.parametrize("sizes", SIZES)
@pytest.mark.parametrize("truth", [1, 50, 95])
def test_small_samples_of_unlike_scenes_are_covered(sizes, truth):
    chance, shape = np.random.RandomState(0), (truth / 25, 4 - truth / 25)
    assert_covered([[chance.rand(size) < chance.beta(*shape) for size in sizes] for _ in range(200)], truth)


@pytest.mark.slow
def test_small_samples_of_a_real_models_scores_are_covered(reference_data):
    report = score(
        "sqa3d", reference_data / "predictions/llava3d_7b_sqa3d_test.jsonl", data_dir=reference_data
    )
    by_scene, chance = {}, random.Random(0)
    for one in report.items:
        by_scene.setdefault(one.scene_id, []).append(one.statistics["em"])
    scenes = list(by_scene.values())
    for count in (2, 3, 5, 8):
        assert_covered([chance.choices(scenes, k=count) for _ in range(200)], report["em"])


def test_a_true_99_on_100_items_is_covered():
    found = [mean_of([0] * wrong + [1] * (100 - wrong), range(100)) for wrong in range(10)]
    assert (
        sum(stats.binom.pmf(k, 100, 0.01) for k, one in enumerate(found) if one.low <= 99 <= one.high) > 0.95
    )


@pytest.mark.parametrize("right", [0, 100])
def test_with_all_alike_the_interval_is_about_wilsons(right):
    found = mean_of([right / 100] * 100, list(range(25)) * 4)
    wilson = stats.binomtest(right, 100).proportion_ci(method="wilson")
    assert (found.low, found.high) == pytest.approx((100 * wilson.low, 100 * wilson.high), abs=0.5)
    assert found.stderr == 0


def test_an_interval_keeps_to_the_metrics_own_scale():
    def interval(metric, values):
        found = estimate([metric], [{"x": value} for value in values], list("abcdefgh"))["x"]
        return found.low, found.high

    plain = Metric.mean("x")
    assert interval(plain, [1] * 7 + [0])[1] == 100
    assert interval(plain, [1] * 6 + [0, 1.5])[1] > 100  # a plugin that does not say so
    assert interval(plain, [0] * 6 + [1, -0.5])[0] < 0
    assert interval(Metric.mean("x", scale=1, bounds=(1, 5)), [1] * 7 + [2])[0] == 1
    error = replace(Metric.mean("x", scale=1), higher_is_better=False, grades=False)
    assert interval(error, [0.9] * 8)[1] > 1
    assert interval(error, [0] * 8) == (None, None)  # nothing tells how large an error could be


def test_bleu_without_a_match_has_no_interval_and_cider_may_pass_100():
    items = [item(index, [f"{word} on the desk"]) for index, word in enumerate(WORDS[:8])]
    scorer = CaptionScorer()
    rows = scorer.statistics(items, [prediction(one.id, "desk") for one in items])
    found = estimate(scorer.metrics, rows, [one.scene_id for one in items])
    assert found["bleu1"].low is not None
    assert found["bleu2"].low is found["bleu2"].high is None
    assert found["cider"].value < 100 < found["cider"].high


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
