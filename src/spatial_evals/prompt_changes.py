"""What a model was really sent, where a host added to our prompt or changed it.

A conversation is kept as text, with marks in place of our prompt's parts. So the items of a run
usually share one, whichever host wrote it.
"""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from spatial_evals.records import Prompt
from spatial_evals.signature import short_hash

FIELD = "sent"  # of the signature
_EVERY_ITEM = "*"
_TEXT, _SYSTEM = "<<prompt>>", "<<system>>"
_MOST_KEPT = 200  # conversations. More arise only where each item's prompt is rewritten


def conversation(prompt: Prompt, messages: Iterable[tuple[str, str]], tools: Sequence[Any] = ()) -> str:
    """``messages`` are pairs of a role and a text. The conversation is empty if they are just our prompt."""
    ours = [("system", _SYSTEM)] * bool(prompt.system) + [("user", _TEXT)]
    parts: list[tuple[str, str]] = []
    for role, text in messages:
        own, mark = (prompt.system, _SYSTEM) if role == "system" else (prompt.text, _TEXT)
        text = text.replace(own, mark) if own else text
        if parts and role == parts[-1][0] == "system":  # one host joins them and the other may not
            text = f"{parts.pop()[1]}\n\n{text}"
        parts.append((role, text))
    if tools:
        parts.append(("tools", json.dumps(tools, sort_keys=True, default=str)))
    return "" if parts == ours else "\n\n".join(f"[{role}]\n{text}" for role, text in parts)


def with_system(instruction: str | None, prompt: Prompt, tools: Sequence[Any] = ()) -> str:
    """The conversation of a prompt with a host's system message put before it."""
    system = [("system", text) for text in (instruction, prompt.system) if text]
    return conversation(prompt, [*system, ("user", prompt.text)], tools)


def signature_field(conversations: Iterable[str]) -> dict[str, str]:
    """Empty where every item was sent as we wrote it."""
    distinct = sorted(set(conversations))
    return {FIELD: short_hash(distinct)} if any(distinct) else {}


def for_all(shared: str) -> dict[str, str]:
    """A run's ``sent`` where all its items have this conversation."""
    return {_EVERY_ITEM: shared} if shared else {}


def kept(conversations: Mapping[str, str]) -> dict[str, str]:
    """A run's ``sent``, from each item's conversation."""
    counts = Counter(conversations.values())
    if len(counts) <= 1:
        return for_all(next(iter(counts), ""))
    common = dict(counts.most_common(_MOST_KEPT))
    return {item_id: text for item_id, text in conversations.items() if text in common}


def as_sent(sent: Mapping[str, str], item_id: str, prompt: Prompt) -> str | None:
    """The text that the model got for an item, from a report's ``sent``. None if that was not kept."""
    found = sent.get(item_id, sent.get(_EVERY_ITEM)) if sent else ""
    if not found:
        return None if found is None else prompt.full_text
    parts = {_TEXT: prompt.text, _SYSTEM: prompt.system}
    return re.sub("|".join(parts), lambda mark: parts[mark[0]], found)
