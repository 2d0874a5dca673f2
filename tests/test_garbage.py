import gc
from contextlib import ExitStack

import pytest

from spatial_evals.garbage import rare_collections


@pytest.mark.parametrize("order", [(1, 0), (0, 1)], ids=["nested", "overlapping"])
def test_the_callers_thresholds_come_back(order):
    before = gc.get_threshold()
    callers = [ExitStack(), ExitStack()]
    for caller in callers:
        caller.enter_context(rare_collections())
    assert gc.get_threshold()[0] > before[0]
    for index in order:
        callers[index].close()
    assert gc.get_threshold() == before
