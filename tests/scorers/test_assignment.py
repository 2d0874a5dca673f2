import subprocess
import sys
from importlib.machinery import PathFinder
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from spatial_evals.scorers import assignment


@pytest.fixture(params=["as installed", "moved"])
def assign(request, monkeypatch):
    finder = PathFinder if request.param == "as installed" else SimpleNamespace(find_spec=lambda *_: None)
    monkeypatch.setattr(assignment, "PathFinder", finder)
    assignment._solver.cache_clear()
    yield assignment.assign
    assignment._solver.cache_clear()


@pytest.mark.parametrize("maximize", [False, True])
def test_ties_fall_as_in_scipy(assign, maximize):
    random = np.random.default_rng(0)
    for _ in range(200):
        costs = random.integers(0, 3, size=random.integers(1, 7, size=2)).tolist()
        assert np.array_equal(assign(costs, maximize), linear_sum_assignment(costs, maximize=maximize))


def test_scipy_optimize_still_imports_afterwards():
    program = (
        "from spatial_evals.scorers.assignment import assign; print(*assign([[1, 2], [0, 3]])[1]);"
        "from scipy.optimize import linear_sum_assignment as solve; print(*solve([[1, 2], [0, 3]])[1])"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).splitlines() == ["1 0", "1 0"]
