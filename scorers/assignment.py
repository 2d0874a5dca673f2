"""SciPy's assignment solver, whose order among ties upstream's scores depend on."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

Assignment = tuple[np.ndarray, np.ndarray]  # the chosen rows, and the column of each


def assign(costs: ArrayLike, maximize: bool = False) -> Assignment:
    """As ``scipy.optimize.linear_sum_assignment``."""
    return _solver()(costs, maximize)


@cache
def _solver() -> Callable[[ArrayLike, bool], Assignment]:
    import scipy

    # Importing all of scipy.optimize would be a quarter of a scoring run. The solver's own module needs
    # none of it, but is private, so a SciPy that has moved it gets the public import.
    try:
        spec = PathFinder.find_spec("scipy.optimize._lsap", [str(Path(scipy.__path__[0], "optimize"))])
        if spec and spec.loader:
            module = module_from_spec(spec)
            spec.loader.exec_module(module)
            return module.linear_sum_assignment
    except (ImportError, AttributeError):
        pass
    from scipy.optimize import linear_sum_assignment

    return linear_sum_assignment
