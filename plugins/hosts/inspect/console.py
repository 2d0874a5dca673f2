"""The end of an Inspect command: our summary below its tables, and a failing status after an error."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NoReturn

import click
from inspect_ai.util import display_type
from rich.markup import escape

from spatial_evals.errors import SpatialEvalsError

if TYPE_CHECKING:
    from spatial_evals.plugins.hosts.summary import Summary


try:  # Inspect has no public way to stop with a message alone
    from inspect_ai._util.error import PrerequisiteError
except ImportError:  # the message then comes under a traceback

    class PrerequisiteError(Exception):  # type: ignore[no-redef]
        pass


class _PlainError(PrerequisiteError, SpatialEvalsError):
    def __init__(self, text: str):
        super().__init__(escape(text))
        self.args = (text,)


@contextmanager
def plain_errors() -> Iterator[None]:
    try:
        yield
    except SpatialEvalsError as error:
        raise _PlainError(str(error)) from None


_KEY = "spatial_evals.endings"


def command_line() -> click.Context | None:
    """Inspect's own command, if that is what runs."""
    context = click.get_current_context(silent=True)
    if context and getattr(context.command.callback, "__module__", "").startswith("inspect_ai."):
        return context
    return None


class Closing:
    """A task's last words. On Inspect's command line they wait for its end."""

    def __init__(self, task_id: str, quiet: bool):
        self._task_id, self._quiet = task_id, quiet
        self._endings: dict[str, Any] | None = None
        self.error: SpatialEvalsError | None = None
        if context := command_line():
            if _KEY not in context.meta:
                context.meta[_KEY] = {}
                context.call_on_close(lambda: _end(context.meta))
            self._endings = context.meta[_KEY]

    def summarise(self, summary: Summary) -> None:
        if self._endings is not None:
            self._endings[self._task_id] = summary  # a later attempt's replaces this
        elif self._quiet:
            summary._replace(scores=(), warnings=()).tell()
        else:
            summary.tell()

    def fail(self, error: SpatialEvalsError) -> NoReturn:
        """End the task with this error, and the command with status 2."""
        _rich_traceback_guard = True  # Inspect shows errors through rich, which drops all frames up to here
        self.error = error
        if self._endings is not None:
            self._endings[self._task_id] = error
        raise error.with_traceback(None) from None


def _end(meta: dict[str, Any]) -> None:
    endings, meta[_KEY] = meta[_KEY], None  # after an exit from here, click leaves the context current
    sys.stdout.flush()
    errors = [ending for ending in endings.values() if isinstance(ending, Exception)]
    for ending in endings.values():
        if ending not in errors:
            print(ending, file=sys.stderr)
        elif display_type() in ("none", "log") or len(endings) > 1:  # otherwise Inspect has just shown it
            print(f"\nError: {ending}", file=sys.stderr)
    if errors:
        raise SystemExit(2)  # `inspect eval` itself ends with 0 whatever became of its tasks
