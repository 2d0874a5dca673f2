import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays

from spatial_evals.plugins.studies.oracle import best_view


def oracle(scores):
    scores = 100 * np.asarray(scores, dtype=float)
    return best_view(scores, list("abcde")[: scores.shape[1]], [f"s{n // 10}" for n in range(len(scores))])


def coin_flips(chances):
    return np.random.default_rng(0).random((600, 5, 20)) < np.asarray(chances)[..., None]


def test_samples_are_averaged_before_the_best_view_is_taken():
    found = oracle([[[1, 0], [0, 1]], [[0, 0], [1, 1]], [[0, 0], [0, 0]]])
    assert found.best_of_n.value == pytest.approx((50 + 100 + 0) / 3)
    assert found.k1.value == pytest.approx((50 + 50 + 0) / 3)
    assert found.split_half.value == pytest.approx((0 + 100 + 0) / 3)
    assert found.chosen == {"a": 2, "b": 1}


def test_on_noise_only_the_plain_oracle_gains():
    found = oracle(coin_flips([0.3] * 5))
    assert found.best_of_n_gain.low > 10
    assert found.split_half_gain.low < 0 < found.split_half_gain.high < 2


def test_both_find_a_better_view():
    found = oracle(coin_flips([0.2, 0.2, 0.8, 0.2, 0.2]))
    assert [found.best_of_n.value, found.split_half.value] == pytest.approx([80, 80], abs=2)
    assert found.split_half_gain.low > 45
    assert found.chosen["c"] > 590


def test_both_find_each_question_s_own_better_view():
    found = oracle(coin_flips(0.2 + 0.6 * np.eye(5)[np.arange(600) % 5]))
    assert [found.best_of_n.value, found.split_half.value] == pytest.approx([80, 80], abs=2)
    assert [view.value for view in found.views.values()] == pytest.approx([32] * 5, abs=2)


def test_one_sample_has_no_halves():
    assert oracle([[[1], [0]]]).split_half.value is None


@pytest.mark.slow
@given(arrays(bool, array_shapes(min_dims=3, max_dims=3, min_side=2, max_side=5)))
def test_the_order_of_views_does_not_matter(scores):
    found, mirrored = oracle(scores), oracle(scores[:, ::-1])
    assert found.split_half.value == pytest.approx(mirrored.split_half.value)
    assert found.best_of_n.value >= max(view.value for view in found.views.values()) - 1e-9
