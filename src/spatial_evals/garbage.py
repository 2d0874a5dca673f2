"""Keeping the garbage collector out of work that makes many small objects and few cycles."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_RARE = 3_000_000  # new objects between collections


@contextmanager
def rare_collections() -> Iterator[None]:
    thresholds = gc.get_threshold()
    gc.set_threshold(_RARE)
    try:
        yield
    finally:
        if thresholds[0] != _RARE:  # else an earlier caller, perhaps in another thread, has the real ones
            gc.set_threshold(*thresholds)
