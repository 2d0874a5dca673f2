import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.stats import spearmanr

from spatial_evals.plugins.studies.correlate import _rho, spearman


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 9), st.integers(0, 3)), min_size=3, max_size=30))
def test_weighted_rho_is_scipy_s_on_the_repeated_items(rows):
    first, second, weights = np.array(rows, dtype=float).T
    repeated = [np.repeat(values, weights.astype(int)) for values in (first, second)]
    assume(all(len(set(values)) > 1 for values in repeated))
    assert _rho(first, second, weights[None])[0] == pytest.approx(100 * spearmanr(*repeated)[0], abs=1e-9)


def test_copies_within_a_scene_do_not_lessen_the_error():
    first, noise = np.random.default_rng(0).normal(size=(2, 40))
    scenes = [f"s{n}" for n in range(40)]
    once = spearman(first, first + noise, scenes)
    fourfold = spearman(np.tile(first, 4), np.tile(first + noise, 4), scenes * 4)
    assert -100 < once.low < once.value < once.high < 100
    assert fourfold.stderr == pytest.approx(once.stderr)
