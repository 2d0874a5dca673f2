"""Choosing among stored runs, and joining the shards of one."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from typing import Any

from spatial_evals.errors import InputError, OptionError, examples
from spatial_evals.evaluation import Evaluation
from spatial_evals.files.writing import to_json
from spatial_evals.options import NO_CONTROL, Shapes
from spatial_evals.recipe import model_differences
from spatial_evals.records import Reply
from spatial_evals.report import Report
from spatial_evals.runs.log import Log


def merge(replies: Iterable[tuple[str, Reply]]) -> list[Reply]:
    """One reply for each id, from pairs of a place and a reply. A failed call gives way to its retry."""
    merged: dict[str, tuple[str, Reply]] = {}
    conflicts: dict[str, str] = {}
    for where, reply in replies:
        first_where, first = merged.setdefault(reply.id, (where, reply))
        if first.failure and not reply.failure:
            merged[reply.id] = where, reply
        elif first is not reply and not reply.failure and not _same(first.content, reply.content):
            one, other = (examples([repr(given.content)]) for given in (first, reply))
            conflicts.setdefault(reply.id, f"{one} ({first_where}) and {other} ({where})")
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


def task_of(stored: Log | Report) -> tuple[str, str]:
    """The benchmark, and the context with any control."""
    return stored.benchmark, _input(stored.options)


def _input(options: Mapping[str, Any]) -> str:
    return " ".join(
        str(options[name]) for name in ("context", "control") if options.get(name) not in (None, NO_CONTROL)
    )


def logs_for(logs: Sequence[Log], path: Path, benchmark: str | None) -> list[Log]:
    """Those of the benchmark, which must be some: a host may keep several tasks together."""
    if wanted := [log for log in logs if benchmark in (None, log.benchmark)]:
        return wanted
    held = ", ".join(dict.fromkeys(f"{log.benchmark} ({task_of(log)[1]})" for log in logs))
    raise OptionError(f"{path} is a run of {held}, not of {benchmark}. Name that benchmark.")


def logs_with(logs: Sequence[Log], options: Mapping[str, Any]) -> Sequence[Log]:
    """Those of the split and the input that the options name, if there are any."""
    logs = [log for log in logs if log.options.get("split") == options.get("split")] or logs
    return [log for log in logs if task_of(log)[1] == _input(options)] or logs


def joined(
    logs: Sequence[Log], evaluation: Evaluation, rescored: Collection[str] = (), model: str | None = None
) -> Log:
    """Shards as one log. They may differ only in their items, and in scoring that is ``rescored``."""
    if model:
        logs = [replace(log, model=model, identity=log.identity.called(model)) for log in logs]
    if len(logs) == 1:
        return logs[0]
    # What one log leaves unknown, two others may disagree on.
    kinds = {
        repr([log.identity, log.generation, {**log.signature_fields, "subset": ""}]): log for log in logs
    }
    for first, other in combinations(kinds.values(), 2):
        one, two = (evaluation.recipe(log.signature_fields) for log in (first, other))
        changes = [
            c
            for c in one.differences(two)
            if c.side != "selection" and not (c.side == "scoring" and c.name in rescored)
        ]
        if changes := changes + model_differences(first, other):
            is_nominal = all(change.name in ("model", "model's address") for change in changes)
            remedy = " or, if they are one model, name it with --model" if is_nominal else ""
            raise InputError(
                f"{first.path} and {other.path} are not shards of one run: {'; '.join(map(str, changes))}. "
                f"Score them one at a time{remedy}. Their folder gives a row to each run in it."
            )
    first = logs[0]
    if len({len(log.epochs) for log in logs}) > 1:
        raise InputError(
            f"{examples(log.path for log in logs)} differ in their epochs. Score them one at a time."
        )
    epochs = [
        merge((str(log.path), reply) for log in logs for reply in log.epochs[index])
        for index in range(len(first.epochs))
    ]
    named = next((log for log in logs if log.model), first)
    is_assumed = named.model and any(log.identity.key is None for log in logs)
    doubts = [f"Only their name, {named.model}, says that these shards are of one model."] * bool(is_assumed)
    return replace(
        first,
        options={
            name: value
            for name, value in options_of(logs).items()
            if evaluation.shapes(name) is not Shapes.SELECTION
            or all(log.options.get(name) == value for log in logs)
        },
        model=named.model,
        identity=named.identity,
        read_epochs=lambda: epochs,
        generation=next((log.generation for log in logs if log.generation), {}),
        sent={item_id: sent for log in logs for item_id, sent in log.sent.items()},
        unanswered=[item_id for log in logs for item_id in log.unanswered],
        notes=[note for log in logs for note in log.notes] + doubts,
        damage=[damage for log in logs for damage in log.damage],
        report=None,
    )


def options_of(logs: Sequence[Log]) -> dict[str, Any]:
    """Those of all the shards, and the first's where they differ. One shard's ``keep_going`` is not all's."""
    options = {name: value for log in reversed(logs) for name, value in log.options.items()}
    if not all(log.options.get("keep_going") for log in logs):
        options.pop("keep_going", None)
    return options
