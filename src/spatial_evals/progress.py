"""Progress bars, on standard error and only where a person is watching."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager
from typing import TypeVar

_Step = TypeVar("_Step")


@contextmanager
def progress(description: str, total: int | None, quiet: bool = False) -> Iterator[Callable[[int], None]]:
    """Yields a function that advances the bar by a number of steps."""
    if quiet or not sys.stderr.isatty():
        yield lambda steps: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bars:
        bar = bars.add_task(escape(description), total=total)
        yield lambda steps: bars.advance(bar, steps)


def tracked(steps: Iterable[_Step], description: str, quiet: bool = False) -> Iterator[_Step]:
    """The steps of a loop, under a bar that advances as each is done."""
    with progress(description, len(steps) if isinstance(steps, Sized) else None, quiet) as advance:
        for step in steps:
            yield step
            advance(1)
