"""The end of lm-eval's command line: our errors without a traceback, and our summary below its table."""

from __future__ import annotations

import atexit
import sys
from functools import cache
from types import TracebackType
from typing import TYPE_CHECKING

from spatial_evals.errors import SpatialEvalsError

if TYPE_CHECKING:
    from spatial_evals.plugins.hosts.summary import Summary

_summaries: list[Summary] = []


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


def summarise(summary: Summary) -> None:
    """In a program that calls lm-eval, at once."""
    if not hasattr(sys.modules["__main__"], "cli_evaluate"):
        summary.tell()
        return
    if not _summaries:
        atexit.register(_print_summaries)
    _summaries.append(summary)


def _print_summaries() -> None:
    sys.stdout.flush()
    print(*_summaries, sep="\n", file=sys.stderr)
