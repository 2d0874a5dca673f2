"""Our errors in the form that Inspect prints without a traceback."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from rich.markup import escape

from spatial_evals.errors import SpatialEvalsError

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
