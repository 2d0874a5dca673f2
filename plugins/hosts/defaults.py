"""Our default settings, and doing without those that a model rejects. A user's own are never changed."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from spatial_evals.records import Failure

_SHORTEST_LIMIT = 1024  # tokens
_UNSUPPORTED = re.compile(r"unsupported|not supported|unrecognized|not permitted", re.I)
Changes = Mapping[str, Any]  # to ``temperature`` and ``max_tokens``. None leaves one out


def eased(ours: Changes, failure: Failure | None) -> Changes | None:
    """The change to try next, where the failure may lie with one of the defaults that were sent."""
    kind, limit = failure and failure.kind, ours.get("max_tokens")
    if kind == "temperature" and ours.get("temperature") is not None:
        return {"temperature": None}
    if not failure or not limit or kind not in ("window", "token_limit"):
        return None
    if limit // 2 >= _SHORTEST_LIMIT and not _UNSUPPORTED.search(failure.words):
        return {"max_tokens": limit // 2}
    return {"max_tokens": None} if kind == "token_limit" else None


def changed(ours: Changes, changes: Changes) -> dict[str, Any]:
    """Our defaults as they are to be sent. A change only lowers one, or leaves it out."""
    pairs = {name: (value, changes.get(name, value)) for name, value in ours.items()}
    return {name: None if None in pair else min(pair) for name, pair in pairs.items()}


def with_changes(generation: Mapping[str, Any], changes: Changes) -> dict[str, Any]:
    """The settings that held. A limit that was not sent is absent, and such a temperature is None."""
    held = {**generation, **changes}
    return {name: value for name, value in held.items() if value is not None or name != "max_tokens"}


def notes_on(changes: Changes) -> list[str]:
    """What the changes mean for a score."""
    notes = []
    if "temperature" in changes:
        notes.append(
            "The model rejects our temperature, so it was asked without one. "
            "Replies may differ from run to run."
        )
    if "max_tokens" in changes:
        limit = changes["max_tokens"]
        how = f"lowered to {limit:,}" if limit else "left out"
        notes.append(f"The server rejects the default limit on replies, so it was {how}.")
    return notes
