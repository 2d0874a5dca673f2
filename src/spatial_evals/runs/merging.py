"""Choosing among a file's logs, and joining shards into one."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from spatial_evals.errors import InputError, OptionError, examples
from spatial_evals.evaluation import Evaluation
from spatial_evals.files.writing import to_json
from spatial_evals.options import Shapes
from spatial_evals.records import Reply
from spatial_evals.runs.log import Log

# Merging replies by id.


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


# Choosing among a file's logs, and joining shards into one.


def one_log(logs: Sequence[Log], flags: Mapping[str, Any], model: str | None = None) -> Log:
    """Shards as one log. They may differ only in their items and in what the flags settle."""
    first = logs[0]
    if len(logs) == 1:
        return first
    options = {name: value for log in reversed(logs) for name, value in log.options.items()}
    shapes = Evaluation(first.benchmark, **first.options).shapes
    known = next((log for log in logs if log.generation), None)  # earlier result files record none
    for other in logs[1:]:
        differences = [
            f"{name} is {one} in one and {two} in the other"
            for name, (one, two) in _facts(first, other, model).items()
            if one != two
            and shapes(name) not in (Shapes.SELECTION, Shapes.NOTHING)
            and not (name in flags and shapes(name) is Shapes.SCORE)
        ]
        differences += _generation_differences(known, other) if known else []
        if differences:
            raise InputError(
                f"{first.path} and {other.path} are not shards of one run: {'; '.join(differences)}. "
                "Score them one at a time."
            )
    if len({len(log.epochs) for log in logs}) > 1:
        raise InputError(
            f"{examples(log.path for log in logs)} differ in their epochs. Score them one at a time."
        )
    epochs = [
        merge((str(log.path), reply) for log in logs for reply in log.epochs[index])
        for index in range(len(first.epochs))
    ]
    return replace(
        first,
        options={
            name: value
            for name, value in options.items()
            if shapes(name) is not Shapes.SELECTION or all(log.options.get(name) == value for log in logs)
        },
        model=next((log.model for log in logs if log.model), None),
        read_epochs=lambda: epochs,
        generation=(known or first).generation,
        sent={item_id: outline for log in logs for item_id, outline in log.sent.items()},
        unanswered=[item_id for log in logs for item_id in log.unanswered],
        notes=[note for log in logs for note in log.notes],
        damage=[damage for log in logs for damage in log.damage],
        report=None,
    )


def _generation_differences(first: Log, other: Log) -> list[str]:
    one, two = ({n: v for n, v in log.generation.items() if v is not None} for log in (first, other))
    return [
        f"{name} is {one.get(name, 'unset')} in one and {two.get(name, 'unset')} in the other"
        for name in one | two
        if other.generation and one.get(name) != two.get(name)
    ]


def _facts(first: Log, other: Log, model: str | None) -> dict[str, tuple[Any, Any]]:
    pairs = {
        name: (first.signature_fields.get(name), other.signature_fields.get(name))
        for name in {**first.signature_fields, **other.signature_fields}
    }
    for name in first.options.keys() & other.options.keys():
        values = (first.options[name], other.options[name])
        if not any(isinstance(value, str) and Path(value).is_absolute() for value in values):
            pairs.setdefault(name, values)  # paths may differ from machine to machine
    if model is None and first.model and other.model:
        pairs["model"] = (first.model, other.model)
    return pairs


def logs_for(logs: Sequence[Log], path: Path, benchmark: str | None, context: str | None) -> list[Log]:
    """Those of one file's or folder's logs that are meant: a host may keep several tasks together."""
    held = ", ".join(dict.fromkeys(f"{log.benchmark} ({log.options.get('context')})" for log in logs))
    wanted = [log for log in logs if benchmark in (None, log.benchmark)]
    if not wanted:
        raise OptionError(f"{path} is a run of {held}, not of {benchmark}. Name that benchmark.")
    wanted = [log for log in wanted if log.options.get("context") == context] or wanted
    if len({(log.benchmark, log.options.get("context")) for log in wanted}) > 1:
        raise InputError(
            f"{path} holds several runs: {held}. Give one log or samples file, or choose with --context."
        )
    return wanted
