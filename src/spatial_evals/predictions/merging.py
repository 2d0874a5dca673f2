"""Merging replies by id."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from spatial_evals.errors import InputError, examples
from spatial_evals.files.writing import to_json
from spatial_evals.records import Reply


def merge(replies: Iterable[tuple[str, Reply]]) -> list[Reply]:
    """One reply for each id, from pairs of a place and a reply. Exact repeats are harmless."""
    merged: dict[str, tuple[str, Reply]] = {}
    conflicts: dict[str, str] = {}
    for where, reply in replies:
        first_where, first = merged.setdefault(reply.id, (where, reply))
        if first is not reply and not _same(first.content, reply.content):
            conflicts.setdefault(
                reply.id, f"{_shown(first.content)} ({first_where}) and {_shown(reply.content)} ({where})"
            )
    if conflicts:
        item_id, both = next(iter(conflicts.items()))
        raise InputError(
            f"Conflicting duplicate predictions for {examples(conflicts)}. {item_id} has {both}. "
            "Keep one prediction for each id."
        )
    return [reply for _, reply in merged.values()]


def _same(one: Any, other: Any) -> bool:
    try:
        return bool(one == other) or to_json(one) == to_json(other)
    except (ValueError, RuntimeError):  # arrays and tensors have no single truth value
        return to_json(one) == to_json(other)


def _shown(content: Any) -> str:
    return examples([repr(content)])
