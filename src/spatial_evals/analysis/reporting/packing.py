"""Fitting texts and pictures into their share of the page. A budget is in bytes of the page."""

from __future__ import annotations

import base64
import gzip
import io
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Any, Generic, TypeVar

from PIL import Image

from spatial_evals.errors import SpatialEvalsError, warn_once
from spatial_evals.files.writing import to_json
from spatial_evals.progress import progress
from spatial_evals.records import Asset

_LONGEST_TEXT, _SHORTEST_TEXT = 40_000, 200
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
    return text if len(text) <= limit else f"{text[: limit // 2]} […] {text[-(limit // 2) :]}"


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
        limit = max(_SHORTEST_TEXT, int(0.9 * max(map(len, kept)) / excess))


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
