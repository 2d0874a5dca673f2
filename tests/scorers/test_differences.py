import numpy as np
import pytest
from scipy import stats

from spatial_evals.scorers.differences import difference, exchange_test, resampled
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


def test_a_few_scenes_that_differ_prove_little_among_many():
    assert paired([1] * 4 + [0] * 96, [0] * 100, range(100)).p_value == 0.125


@pytest.mark.parametrize(("scenes", "tolerance"), [(9, 1e-12), (15, 0.02)])
def test_the_exchange_test_agrees_with_scipy(scenes, tolerance):
    first, second = np.random.default_rng(2).random((2, scenes, 3))
    rows = [[{"em": value} for value in run.ravel()] for run in (first, second)]
    scene_ids = [f"s{scene:02d}" for scene in np.repeat(range(scenes), 3)]
    mean = Metric.mean("em")
    for metric, combine in (
        (mean, np.positive),
        (Metric("cube", lambda t: t.mean("em") ** 3, "em"), lambda m: m**3),
    ):
        reference = stats.permutation_test(
            (first.mean(axis=1), second.mean(axis=1)),
            lambda one, other, axis, combine=combine: combine(one.mean(axis)) - combine(other.mean(axis)),
            permutation_type="samples",
            n_resamples=np.inf,
        )
        assert exchange_test(metric, *rows, scene_ids) == pytest.approx(reference.pvalue, abs=tolerance)
