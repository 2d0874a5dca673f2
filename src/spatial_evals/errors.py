"""Errors and warnings addressed to the user."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

logger = logging.getLogger("spatial_evals")


class SpatialEvalsError(ValueError):
    """A problem that the user can mend. The message says what was found and what to do."""


class OptionError(SpatialEvalsError):
    """An unknown benchmark, option or value."""


class ControlError(OptionError):
    """A control that cannot work with this benchmark, context or scene."""


class InputError(SpatialEvalsError):
    """A file or prediction that cannot be read without guessing."""


class UnreadError(InputError):
    """Replies that are of the right items, but can be read only with other options."""


class MissingDataError(SpatialEvalsError):
    """Something a run needs is absent and could not be fetched."""


class MissingFilesError(MissingDataError):
    """Files are absent. The message names a few, and ``files`` has every one, for `check --json`."""

    def __init__(self, message: str, files: Iterable[Path] = ()):
        super().__init__(message)
        self.files = tuple(files)


class ServiceError(SpatialEvalsError):
    """Calls failed, so that a score would describe the failures and not the model."""


_said: set[str] = set()
_in_call = ContextVar("in_call", default=False)
_notes: ContextVar[dict[str, None] | None] = ContextVar("notes", default=None)


def warn_once(*messages: str) -> None:
    """Warn of something that may qualify a score. The evaluation at work stores it with its report."""
    if (notes := _notes.get()) is not None:
        notes.update(dict.fromkeys(messages))
    inform(*messages)


def inform(*messages: str) -> None:
    """Print each as a warning, unless the user's current call already has. None is stored."""
    for message in messages:
        if message not in _said:
            _said.add(message)
            logger.warning(message)


@contextmanager
def collecting(notes: dict[str, None]) -> Iterator[None]:
    """Adds the warnings within to the keys of ``notes``, whether or not they were printed before."""
    token = _notes.set(notes)
    try:
        yield
    finally:
        _notes.reset(token)


@contextmanager
def own_warnings() -> Iterator[None]:
    """Marks a call of the user's, which gets every warning afresh. Calls within it share its warnings."""
    if not _in_call.get():
        _said.clear()
    token = _in_call.set(True)
    try:
        yield
    finally:
        _in_call.reset(token)


@contextmanager
def on_unexpected_shape(message: Callable[[Exception], str]) -> Iterator[None]:
    """Turns whatever a file's content of an unexpected shape raises into an InputError."""
    try:
        yield
    except SpatialEvalsError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise InputError(message(error)) from None


def in_words(parts: Sequence[str], last: str = "and") -> str:
    """All of them for a sentence, as in ``a, b and c``."""
    return f" {last} ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def examples(values: Iterable[object], limit: int = 3, whole: bool = False) -> str:
    """The first few values for a message, as in ``a, b, c and 7 more``. ``whole`` keeps long ones uncut."""
    texts = [str(value) for value in values]
    shown = ", ".join(text if whole or len(text) <= 60 else text[:57] + "..." for text in texts[:limit])
    return shown if len(texts) <= limit else f"{shown} and {len(texts) - limit:,} more"
