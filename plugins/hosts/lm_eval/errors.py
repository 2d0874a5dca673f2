"""Our errors without a traceback on lm-eval's command line."""

from __future__ import annotations

import sys
from functools import cache
from types import TracebackType

from spatial_evals.errors import SpatialEvalsError


@cache
def print_errors_plainly() -> None:
    """Programs that call lm-eval from Python keep their tracebacks, as do all other errors."""
    if "lm_eval._cli" not in sys.modules:
        return
    previous = sys.excepthook

    def report(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        if isinstance(error, SpatialEvalsError):
            print(f"Error: {error}", file=sys.stderr)
            raise SystemExit(2)
        previous(kind, error, trace)

    sys.excepthook = report
