"""A caption with what is said of its box.

A reply is a text, or a JSON object with ``caption`` and either ``box`` or ``hit``. A null or flat box means
that the object was not found. ``hit`` is another tool's verdict on a box that it did not keep.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from spatial_evals.files.reading import parse_json
from spatial_evals.files.rows import Row
from spatial_evals.files.tables import field_key
from spatial_evals.scorers.boxes.geometry import BOX_FORMAT, Box
from spatial_evals.scorers.captions.dense import HIT
from spatial_evals.tasks.grounding.box_layouts import AMBIGUOUS, SAY_WHICH, AmbiguousError, box_in

CAPTIONS = ("caption", "prediction")
BOXES = ("box", "bbox", "pred_box", "pred_bbox")

_MARKED = re.compile(r"sos(?: (.*))? eos", re.DOTALL)
_VERDICTS = {"true": True, "1": True, "1.0": True, "false": False, "0": False, "0.0": False}
_key = lru_cache(maxsize=256)(field_key)


def fields_named(fields: Mapping[Any, Any], names: Sequence[str]) -> list[Any]:
    """The values of those fields that have one of these names, however it is spelt."""
    keys = set(map(_key, names))
    return [value for name, value in fields.items() if _key(str(name)) in keys]


def caption_in(value: Any) -> str:
    """The text without the marker words, which scoring adds. Raises ValueError for what is no caption."""
    if isinstance(value, Mapping):
        value = next(iter(fields_named(value, CAPTIONS)), value)
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, list | tuple) and len(value) == 1:
        value = value[0]
    if not isinstance(value, str):
        raise ValueError(f"is {str(value)[:60]}, which is not one caption")
    marked = _MARKED.fullmatch(value.strip())
    return marked[1] or "" if marked else value


def place_in(fields: Mapping[Any, Any], box_format: str | None = None) -> dict[str, Any]:
    """A reply's checked ``box`` or ``hit``, or nothing. Raises ValueError with what is wrong."""
    if given := fields_named(fields, BOXES):
        boxes = {read_box(value, box_format) for value in given}
        if len(boxes) > 1:
            raise ValueError(f"has different boxes under two of the names {', '.join(BOXES)}")
        return {"box": boxes.pop()}
    if HIT not in fields:
        return {}
    if (hit := _VERDICTS.get(str(fields[HIT]).strip().lower())) is None:
        raise ValueError(f"has {str(fields[HIT])[:40]!r} for a hit, which is neither true nor false")
    return {HIT: hit}


def place_of(row: Row, box_format: str | None) -> dict[str, Any]:
    """The same for a file's record, with errors that name its place."""
    try:
        return place_in(row.fields, box_format)
    except AmbiguousError:
        raise row.error(f"the record {AMBIGUOUS} {SAY_WHICH}") from None
    except ValueError as error:
        raise row.error(f"the record {error}. A box is {BOX_FORMAT}, or null for none.") from None


def read_box(value: Any, box_format: str | None) -> Box | None:
    """From any of the usual layouts, or from a table's cell that holds one."""
    try:
        value = parse_json(value.strip() or "null") if isinstance(value, str) else value
    except ValueError:
        raise ValueError(f"has a box that is not JSON: {value[:120]}") from None
    value = value.tolist() if hasattr(value, "tolist") else value
    if (
        value is None
        or (isinstance(value, list) and not value)
        or (isinstance(value, float) and value != value)
    ):
        return None  # a data frame's empty cell is NaN
    try:
        return box_in(value, box_format)
    except AmbiguousError:
        raise
    except ValueError as error:
        if str(error).startswith("is flat"):  # it overlaps nothing, and tools pad their lists with such
            return None
        raise ValueError(f"has a box that {error}: {str(value)[:120]}") from None


def spelt_out(box: Box | None) -> dict[str, Any] | None:
    """A box that has been read, in the form that no ``box_format`` reads otherwise."""
    return box and {"min": box[0], "max": box[1]}
