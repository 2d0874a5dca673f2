"""What earlier releases stored, in today's form. Each function leaves today's form as it is."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from spatial_evals import prompt_changes
from spatial_evals.identity import Identity
from spatial_evals.options import EXTERNAL
from spatial_evals.records import Prompt


def options(stored: Mapping[str, Any]) -> dict[str, Any]:
    """Until 0.2.0, ``swapped`` was a context of its own."""
    swapped = {"context": "graph", "control": "swapped"} if stored.get("context") == "swapped" else {}
    return {**stored, **swapped}


def signature_fields(stored: Mapping[str, str], seed: int) -> dict[str, str]:
    """That context was signed with the seed that is now its control's."""
    fields = {}
    for name, text in stored.items():
        fields[name] = text
        if name == "context" and text.startswith("swapped("):
            for old in (f"(seed={seed})", f"seed={seed},", f",seed={seed}", "swapped"):
                text = text.replace(old, "", 1)
            fields |= {name: f"graph{text}", "control": f"swapped(seed={seed})"}
    return fields


def result(document: Mapping[str, Any]) -> dict[str, Any]:
    """A result file of 0.2.0 or earlier has only the model's name, and an accumulator's lacks replies."""
    if "identity" in document:
        return dict(document)
    is_named = bool(document.get("model")) and document["options"].get("context", EXTERNAL) == EXTERNAL
    items = [
        item | {"reply": item.get("ranked", item["answer"])}
        if item["status"] == "ok" and item["reply"] is None
        else item
        for item in document["items"]
    ]
    identity = asdict(Identity(document.get("model") or "", is_named=is_named))
    changes = {"identity": identity, "options": options(document["options"]), "items": items}
    return {**document, **changes, "old_intervals": True}


def task(stored: Mapping[str, Any], system: str | None, solvers: Sequence[str] = ()) -> dict[str, Any]:
    """A task of 0.1.0, or one that was killed, did not record what was sent. Its host's header tells."""
    if "sent" in stored:
        return dict(stored)
    prompt = Prompt("\0")
    messages = [("system", system)] if system else []
    messages += [("user", prompt.text), *(("solver", solver) for solver in solvers)]
    sent = prompt_changes.conversation(prompt, messages)
    fields = dict(stored["signature_fields"]) | prompt_changes.signature_field([sent])
    return {**stored, "signature_fields": fields, "sent": prompt_changes.for_all(sent)}
