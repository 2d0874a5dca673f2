import numpy as np
import pytest
from scipy import stats

from spatial_evals.scorers.differences import difference, resampled
from spatial_evals.scorers.metric import Metric


def paired(first, second, scenes):
    scene_ids = [f"scene{scene:03d}" for scene in scenes]
    one, other = (
        resampled([Metric.mean("em")], [{"em": float(v)} for v in run], scene_ids)["em"]
        for run in (first, second)
    )
    return difference(one, other)


def test_under_the_null_about_five_in_a_hundred_are_significant():
    chance = np.random.default_rng(0)
    scenes = np.repeat(np.arange(60), chance.integers(3, 20, 60))
    rejected = agreed = 0
    for _ in range(600):
        # Scenes differ in difficulty, and each model has scenes that suit it.
        shared = chance.normal(0, 0.8, 60)
        first, second = (
            chance.random(len(scenes)) < stats.logistic.cdf(shared + chance.normal(0, 0.7, 60))[scenes]
            for _ in "ab"
        )
        found = paired(first, second, scenes)
        rejected += found.p_value < 0.05
        agreed += (found.p_value < 0.05) == (found.low > 0 or found.high < 0)
    assert 0.03 <= rejected / 600 <= 0.07
    assert agreed / 600 > 0.99


def test_it_agrees_with_the_paired_t_test_on_one_item_a_scene():
    chance = np.random.default_rng(1)
    first = chance.random(80)
    second = first + chance.normal(0.01, 0.1, 80)
    found, reference = paired(first, second, range(80)), stats.ttest_rel(100 * first, 100 * second)
    assert found.p_value == pytest.approx(reference.pvalue, abs=0.04)
    assert (found.low, found.high) == pytest.approx(tuple(reference.confidence_interval()), abs=0.25)


def test_few_scenes_prove_little():
    assert paired([1, 1], [0, 0], [0, 1]).p_value == 0.5
    assert paired([1, 1], [0, 0], [0, 0]).p_value is None
