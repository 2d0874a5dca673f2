"""Random choices that are the same on every machine."""

from __future__ import annotations

import random
from collections.abc import Iterable, Sequence
from typing import TypeVar

_T = TypeVar("_T")


class Dice:
    """Built on ``random()`` alone: Python promises to keep that stream, but not ``choice`` or ``shuffle``."""

    def __init__(self, *key: object):
        self._next = random.Random("/".join(map(str, key))).random

    def between(self, low: int, high: int, step: int = 1) -> int:
        """One of low, low + step, ... up to and including high."""
        return low + step * int(self._next() * ((high - low) // step + 1))

    def chance(self, probability: float) -> bool:
        return self._next() < probability

    def pick(self, values: Sequence[_T]) -> _T:
        return values[int(self._next() * len(values))]

    def shuffled(self, values: Iterable[_T]) -> list[_T]:
        return sorted(values, key=lambda _: self._next())
