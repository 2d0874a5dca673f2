"""Fitting texts and pictures into their share of the page. A budget is in bytes of the page."""

from __future__ import annotations

import base64
import gzip
import io
from bisect import bisect_right
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Any, Generic, TypeVar

from PIL import Image

from spatial_evals.errors import SpatialEvalsError, warn_once
from spatial_evals.files.writing import to_json
from spatial_evals.progress import progress
from spatial_evals.records import Asset

_LONGEST_TEXT, _SHORTEST_TEXT = 200_000, 200
_GAP = " […] "
_MOST_PACKING = 12  # times; trying more text than this would only cost time

_Value = TypeVar("_Value", bound=Hashable)


class Numbering(Generic[_Value]):
    """Values that many items share. The page holds each once, and the items hold their numbers."""

    def __init__(self) -> None:
        self.numbers: dict[_Value, int] = {}

    def add(self, value: _Value) -> int:
        return self.numbers.setdefault(value, len(self.numbers))

    @property
    def values(self) -> list[_Value]:
        return list(self.numbers)


def cut(text: str, limit: int) -> str:
    side = (limit - len(_GAP)) // 2
    return text if len(text) <= limit else f"{text[:side]}{_GAP}{text[-side:]}"


def packed(document: Any) -> str:
    return base64.b64encode(gzip.compress(to_json(document).encode(), 6, mtime=0)).decode()


def fitted(texts: Sequence[str], budget: int) -> list[str]:
    """The texts, with the middles of the longest cut out until they pack into the budget."""
    limit = _LONGEST_TEXT
    while True:
        kept = [cut(text, limit) for text in texts]
        excess = sum(map(len, kept)) / (_MOST_PACKING * budget)
        if excess <= 1:
            excess = len(packed(kept)) / budget
        if excess <= 1 or limit == _SHORTEST_TEXT:
            return kept
        limit = _limit_for(list(map(len, kept)), 0.95 / excess)


def _limit_for(lengths: Sequence[int], share: float) -> int:
    """The length to cut texts to, so that this share of their characters is left."""
    limits, wanted = range(_SHORTEST_TEXT, max(lengths)), share * sum(lengths)
    fitting = bisect_right(limits, wanted, key=lambda limit: sum(min(limit, length) for length in lengths))
    return _SHORTEST_TEXT + max(0, fitting - 1)


def thumbnails(assets: Sequence[Asset], budget: int) -> list[str | None]:
    pictures: list[str | None] = []
    errors = []
    with progress("Pictures", len(assets)) as advance:
        for asset in assets:
            try:
                pictures.append(_thumbnail(asset.path(), budget // len(assets)))
            except (SpatialEvalsError, OSError) as error:
                pictures.append(None)
                errors.append(error)
            advance(1)
    if errors:
        warn_once(f"The report lacks {len(errors):,} pictures: {errors[0]}")
    return pictures


def _thumbnail(path: Path, budget: int) -> str:
    with Image.open(path) as original:
        image = original.convert("RGB")
    for side in (768, 576, 432, 320, 240, 180):
        image.thumbnail((side, side))
        content = io.BytesIO()
        image.save(content, "WEBP", quality=60, method=2)
        address = "data:image/webp;base64," + base64.b64encode(content.getvalue()).decode()
        if len(address) <= budget:
            break
    return address
