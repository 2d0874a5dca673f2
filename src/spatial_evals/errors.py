"""Errors and warnings addressed to the user."""

from __future__ import annotations

import logging
from collections.abc import Iterable
from functools import cache

logger = logging.getLogger("spatial_evals")


class SpatialEvalsError(ValueError):
    """A problem that the user can mend. The message says what was found and what to do."""


class OptionError(SpatialEvalsError):
    """An unknown benchmark, option or value."""


class InputError(SpatialEvalsError):
    """A file or prediction that cannot be read without guessing."""


class MissingDataError(SpatialEvalsError):
    """Something a run needs is absent and could not be fetched."""


@cache
def warn_once(message: str) -> None:
    logger.warning(message)


def examples(values: Iterable[object], limit: int = 3) -> str:
    """The first few values for a message, as in ``a, b, c and 7 more``."""
    texts = [str(value) for value in values]
    shown = ", ".join(text if len(text) <= 60 else text[:57] + "..." for text in texts[:limit])
    return shown if len(texts) <= limit else f"{shown} and {len(texts) - limit:,} more"
