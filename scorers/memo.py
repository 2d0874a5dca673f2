"""Memoising per-text work. Hosts score the same answers again and again, and answers repeat."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import TypeVar

_F = TypeVar("_F", bound=Callable[..., object])
MEMO_SIZE = 1 << 16  # several times any benchmark's distinct answers


def memoised(function: _F) -> _F:
    return lru_cache(maxsize=MEMO_SIZE)(function)  # type: ignore[return-value]
