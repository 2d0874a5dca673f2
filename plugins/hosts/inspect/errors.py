"""Our errors in the form that Inspect prints without a traceback."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from inspect_ai._util.error import PrerequisiteError
from rich.markup import escape

from spatial_evals.errors import SpatialEvalsError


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
