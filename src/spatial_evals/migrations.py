"""What earlier releases stored, in today's form. Each function leaves today's form as it is."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from spatial_evals import prompt_changes
from spatial_evals.identity import Identity
from spatial_evals.options import EXTERNAL
from spatial_evals.records import Prompt

# Headlines that 0.2.0 lacked: the metric that each guards, and its value from a group's em_guarded.
_GUARDED: dict[str, tuple[str, Callable[[list[int]], float]]] = {
    "real3dqa_rotation": ("vrs", lambda right: sum(right) / len(right)),
    "scanreqa_rel": ("accuracy", min),
}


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


def with_later_fields(stored: Mapping[str, str], implied: Iterable[Mapping[str, str]]) -> dict[str, str]:
    """With the fields that were not yet signed, at the values that the scorers give for such a run."""
    later: dict[str, str] = {}
    for name, value in (pair for fields in implied for pair in fields.items()):
        if later.get(name) != "credit_blanks":  # it is enough that one scorer gave the credit
            later[name] = value
    return {**stored, **{name: value for name, value in later.items() if name not in stored}}


def with_guarded_headline(
    document: Mapping[str, Any], estimate: Callable[[str, list[Any], list[str]], dict[str, Any]]
) -> Mapping[str, Any]:
    """Its items tell it, so an old result is ranked like a new one. ``estimate`` takes rows and scenes."""
    lax, combine = _GUARDED.get(document["benchmark"], ("", min))
    name = f"{lax}_guarded"
    if lax not in document["metrics"] or name in document["metrics"]:
        return document
    groups = defaultdict(list)
    for item in document["items"]:
        if "em_guarded" in item["statistics"]:
            groups[item.get("group")].append(item)
    items = []
    for item in document["items"]:
        row = item["statistics"]
        right = [one["statistics"]["em_guarded"] for one in groups[item.get("group")]]
        items.append(item if row.get(lax) is None else item | {"statistics": row | {name: combine(right)}})

    def scores(stored: Mapping[str, Any], tags: Mapping[str, str]) -> dict[str, Any]:
        def is_in_part(item: Mapping[str, Any]) -> bool:
            return tags.items() <= item.get("tags", {}).items()

        part = list(filter(is_in_part, items))
        rows: list[Any] = [
            item["statistics"] if all(map(is_in_part, groups[item.get("group")])) else {} for item in part
        ]
        added = {name: estimate(name, rows, [item["scene_id"] for item in part])} if lax in stored else {}
        return {**added, **stored}

    breakdown = {
        tag: {value: scores(stored, {tag: value}) for value, stored in parts.items()}
        for tag, parts in document["breakdown"].items()
    }
    return {**document, "items": items, "metrics": scores(document["metrics"], {}), "breakdown": breakdown}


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
