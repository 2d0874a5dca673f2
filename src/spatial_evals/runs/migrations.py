"""Logs whose task did not record what was sent. The host's own header tells some of it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from spatial_evals import prompt_changes
from spatial_evals.records import Prompt


def with_sent(stored: Mapping[str, Any], system: str | None, solvers: Sequence[str] = ()) -> dict[str, Any]:
    """The task's description with ``sent``, also in its signature."""
    prompt = Prompt("\0")
    messages = [("system", system)] if system else []
    outline = prompt_changes.outline(
        prompt, [*messages, ("user", prompt.text), *(("solver", s) for s in solvers)]
    )
    fields = dict(stored["signature_fields"]) | prompt_changes.signature_field([outline])
    return {**stored, "signature_fields": fields, "sent": prompt_changes.for_all(outline)}
