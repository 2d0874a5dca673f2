"""The ids of blind and controlled requests, by which no model can look its true scan up.

Such an id also carries a stamp of the run's options, so that a bare reply is never scored under others.
"""

from __future__ import annotations

import json
import re
from itertools import product
from pathlib import Path
from typing import Any

from spatial_evals.evaluation import Evaluation
from spatial_evals.extend import extensions
from spatial_evals.options import NO_CONTROL, Shapes
from spatial_evals.scene.proposals.options import ObjectOptions
from spatial_evals.signature import short_hash

# The item and the stamp. Batch APIs take up to 64 such characters as a request's id.
HIDDEN = re.compile(r"(item-[0-9a-f]{16})(?:-([0-9a-f]{18}(?:s[0-9]{1,23})?))?(?![0-9a-f])")
_MAIN = ("split", "context", "control")


def is_blind(evaluation: Evaluation) -> bool:
    context = evaluation.context
    return context is not None and not (context.uses_scenes or context.sends_images or context.sends_points)


def hides_ids(evaluation: Evaluation) -> bool:
    chosen = evaluation.settings.opaque_ids
    return bool(evaluation.control or is_blind(evaluation)) if chosen is None else chosen


def opaque_id(item_id: str) -> str:
    """The same in every run."""
    return f"item-{short_hash([item_id], 16)}"


def shown_id(evaluation: Evaluation, item_id: str) -> str:
    """The id that a request or an export gives the item."""
    if not hides_ids(evaluation):
        return item_id
    if evaluation.settings.opaque_ids:  # asked for, to be the same in every run
        return opaque_id(item_id)
    seed = evaluation.settings.seed
    main = _digest([evaluation.values[name] for name in _MAIN])
    stamp = main + _digest(asking(evaluation, True)) + _digest(asking(evaluation)) + f"s{seed}" * bool(seed)
    return f"{opaque_id(item_id)}-{stamp}"


def asking(evaluation: Evaluation, deciding: bool = False) -> dict[str, Any]:
    """The options, not at their defaults, that shape the prompts. A file counts only as given: it may move.

    With ``deciding``, only those that the right answers, or the meaning of a reply, depend on.
    """
    found = {}
    for part in evaluation.option_sets:
        is_objects = isinstance(part, ObjectOptions)
        for name, value in part.changed().items():
            shapes = evaluation.shapes(name)
            decides = Shapes.SCORE in shapes and name != "context"
            counts = Shapes.PROMPT in shapes and (decides or not deciding)
            if not is_blind(evaluation) if is_objects else counts:
                found[name] = "a file" if isinstance(getattr(part, name), Path) else value
    return found


def stamped_options(stamp: str, evaluation: Evaluation) -> dict[str, Any] | None:
    """The split, context, control and seed of a stamp. None if this benchmark has no such."""
    entry, controls = evaluation.entry, [NO_CONTROL, *extensions.component_names("controls")]
    for main in product(entry.splits, [*entry.contexts, *entry.context_names], controls):
        if _digest(main) == stamp[:6]:
            return dict(zip(_MAIN, main, strict=True)) | {"seed": int(stamp[19:] or 0)}
    return None


def has_stamp(evaluation: Evaluation, stamp: str) -> bool:
    """Whether these are the stamp's options. Without a context, nothing is claimed of the prompts."""
    is_asked_alike = evaluation.context is None or _digest(asking(evaluation)) == stamp[12:18]
    return is_asked_alike and _digest(asking(evaluation, True)) == stamp[6:12]


def _digest(value: Any) -> str:
    return short_hash([json.dumps(value, sort_keys=True)], 6)
