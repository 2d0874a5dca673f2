import numpy as np
import pytest
from scipy import stats

from spatial_evals.scorers.boxes.detection import MeanAveragePrecision
from spatial_evals.scorers.differences import NEGLIGIBLE, Difference, averaged, difference, resampled
from spatial_evals.scorers.metric import Metric
from spatial_evals.scorers.resampling import Estimate, estimate

MEAN = Metric.mean("em")
CUBE = Metric("em", lambda totals: 100 * totals.mean("em") ** 3, "em")


def run_of(values, scenes, metric=MEAN):
    return resampled([metric], [{"em": float(v)} for v in values], [f"s{s:03d}" for s in scenes])["em"]


def paired(first, second, scenes, metric=MEAN):
    return difference(run_of(first, scenes, metric), run_of(second, scenes, metric))


@pytest.mark.slow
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
    assert agreed / 600 > 0.97


def test_it_agrees_with_the_paired_t_test_on_one_item_a_scene():
    chance = np.random.default_rng(1)
    first = chance.random(80)
    second = first + chance.normal(0.01, 0.1, 80)
    found, reference = paired(first, second, range(80)), stats.ttest_rel(100 * first, 100 * second)
    assert found.p_value == pytest.approx(reference.pvalue, abs=0.04)
    assert found.stderr == pytest.approx(100 * stats.sem(first - second), rel=0.05)
    low, high = reference.confidence_interval()
    assert found.low < low < high < found.high


def test_few_scenes_prove_little():
    assert paired([1, 1], [0, 0], [0, 1]).p_value == 0.5
    assert paired([1, 1], [0, 0], [0, 0]).p_value is None


def test_a_few_scenes_that_differ_prove_little_among_many():
    assert paired([1] * 4 + [0] * 96, [0] * 100, range(100)).p_value == 0.125


@pytest.mark.slow
@pytest.mark.parametrize(("scenes", "tolerance"), [(9, 1e-12), (15, 0.02)])
def test_the_exchange_test_agrees_with_scipy(scenes, tolerance):
    first, second = np.random.default_rng(2).random((2, scenes, 3))
    for metric, combine in ((MEAN, np.positive), (CUBE, lambda mean: mean**3)):
        reference = stats.permutation_test(
            (first.mean(axis=1), second.mean(axis=1)),
            lambda one, other, axis, combine=combine: combine(one.mean(axis)) - combine(other.mean(axis)),
            permutation_type="samples",
            n_resamples=np.inf,
        )
        found = paired(first.ravel(), second.ravel(), np.repeat(range(scenes), 3), metric)
        assert found.p_value == pytest.approx(reference.pvalue, abs=tolerance)


def test_the_exchange_test_ranks_detections_again():
    def run(hits):
        metrics = MeanAveragePrecision(["a"]).metrics
        common = {"targets": 1, "targets_a": 1, "classes": [0], "scores": [1.0]}
        rows = [common | {"hits_0.25": [hit], "hits_0.5": [hit]} for hit in hits]
        return resampled(metrics, rows, list("abcdefgh"))["mean_ap_a_0.5"]

    def precision(hits):
        at_rank = np.cumsum(hits) / np.arange(1, 9)
        return sum(at_rank[rank:].max() for rank in np.flatnonzero(hits))

    hits = [1, 1, 0, 1, 1, 1, 0, 1], [0, 0, 1, 0, 1, 0, 0, 0]
    reference = stats.permutation_test(
        hits, lambda a, b: precision(a) - precision(b), permutation_type="samples"
    )
    assert difference(*map(run, hits)).p_value == pytest.approx(reference.pvalue)


@pytest.mark.parametrize("differing", [0, 1])
def test_runs_that_agree_leave_room_for_unseen_items(differing):
    found = paired([1] * 100, [0] * differing + [1] * (100 - differing), list(range(25)) * 4)
    exact = stats.binomtest(differing, 100).proportion_ci()
    assert found.low < 0
    assert found.high == pytest.approx(100 * exact.high, abs=0.6)
    assert found.p_value == 1


def test_a_difference_that_prints_as_zero_is_noise():
    assert paired([0.9 * NEGLIGIBLE / 100] * 20, [0] * 20, range(20)).p_value == 1
    assert paired([1.1 * NEGLIGIBLE / 100] * 20, [0] * 20, range(20)).beyond_noise()


def test_the_p_value_needs_no_interval():
    metric = Metric("em", MEAN.combine, "em", trials=lambda totals: 0 * totals.count("em"))
    found = paired([1] * 8, [0] * 8, range(8), metric)
    assert (found.low, found.p_value) == (None, 2 / 2**8)


def test_an_undefined_value_has_no_difference():
    pairs = Metric("em", lambda totals: totals.sum("em")[:, 0], "em")
    some, none = (resampled([pairs], [row] * 3, "abc")["em"] for row in ({"em": [1, 2]}, {}))
    assert (none.estimate, none.scenes) == (Estimate(None), 0)
    assert difference(some, none) == difference(run_of([], []), run_of([], [])) == Difference(None)


def test_one_run_is_its_own_mean_with_the_reports_estimate():
    values, scenes = [1, 0, 0.5, 1, 1], [0, 0, 1, 2, 3]
    run = run_of(values, scenes)
    assert averaged([run]) is run
    assert run.estimate == estimate([MEAN], [{"em": v} for v in values], list(map(str, scenes)))["em"]
    assert averaged([run, run]).estimate == run.estimate
    assert run.scenes == 4


def test_seeds_in_other_rooms_add_scenes():
    values = np.random.default_rng(3).random((2, 100))
    mean = averaged([run_of(values[0], range(100)), run_of(values[1], range(100, 200))])
    assert (mean.value, mean.scenes) == (pytest.approx(100 * values.mean()), 200)
    assert mean.estimate.stderr == pytest.approx(100 * stats.sem(values.ravel()), rel=0.05)


@pytest.mark.slow
@pytest.mark.parametrize("metric", [MEAN, CUBE])
@pytest.mark.parametrize("starts", [(0, 0), (0, 15)])
def test_experiments_with_more_and_fewer_runs(metric, starts):
    chance = np.random.default_rng(4)

    def experiment(starts, level):
        runs = [run_of(chance.normal(level, 0.1, 15), range(at, at + 15), metric) for at in starts]
        return averaged(runs)

    def differ(level):
        return difference(experiment(starts, level), experiment((*starts, 0), 0.5)).beyond_noise()

    assert differ(0.8)
    assert sum(differ(0.5) for _ in range(40)) <= 4


def test_the_spread_between_seeds_counts():
    levels = [0.5, 0.6, 0.9], [0.4, 0.5]
    found = difference(*(averaged([run_of([level] * 20, range(20)) for level in own]) for own in levels))
    assert found.p_value == pytest.approx(stats.ttest_ind(*levels, equal_var=False).pvalue)
