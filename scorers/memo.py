"""Memoising per-text work. Hosts score the same answers again and again, and answers repeat."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import TypeVar

_F = TypeVar("_F", bound=Callable[..., object])
_T = TypeVar("_T")
_SHORT = 200  # characters
_SIZE = 1 << 16  # several times any benchmark's distinct answers


def memoised(function: _F) -> _F:
    return lru_cache(maxsize=_SIZE)(function)  # type: ignore[return-value]


def memoised_by_length(function: Callable[[str], _T]) -> Callable[[str], _T]:
    """For results many times the size of their text: of the long texts only the latest are kept."""
    short, long = memoised(function), lru_cache(maxsize=16)(function)
    return lambda text: short(text) if len(text) <= _SHORT else long(text)
