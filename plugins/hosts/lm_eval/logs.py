"""lm-eval's output: results_DATE.json, and beside it samples_TASK_DATE.jsonl."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from spatial_evals.errors import InputError
from spatial_evals.extend.log_reader import LogReader
from spatial_evals.files.reading import parse_json, read_json, read_text
from spatial_evals.files.rows import json_values
from spatial_evals.log import Damage, Log
from spatial_evals.predictions.merging import merge
from spatial_evals.records import Reply


class LmEvalLogs(LogReader):
    patterns = ("results_*.json", "*/results_*.json")  # lm-eval makes a subfolder for the model

    def read_json(self, values: Sequence[tuple[str, Any]], damage: Damage) -> list[Log]:
        first = values[0][1]
        if "resps" in first and isinstance(first.get("doc"), dict) and "spatial_evals" in first["doc"]:
            return _of_samples(values, damage)
        is_results = len(values) == 1 and "results" in first and isinstance(first.get("configs"), dict)
        return _of_results(first, damage.path) if is_results else []


def _of_results(document: Mapping[str, Any], path: Path) -> list[Log]:
    logs = []
    for task, config in document["configs"].items():
        if stored := (config.get("metadata") or {}).get("spatial_evals"):
            damage = Damage(path.with_name(f"samples_{task}_{_date(path)}.jsonl"))
            read = partial(_sibling_epochs, path, damage)
            logs.append(Log.of_task(path, stored, model=_model(document), read_epochs=read, damage=[damage]))
    return logs


def _of_samples(lines: Sequence[tuple[str, Any]], damage: Damage) -> list[Log]:
    """Samples files that were joined into one give a log for each set of options."""
    path = damage.path
    results = path.with_name(f"results_{_date(path)}.json")
    model = _model(read_json(results)) if results.is_file() else None
    by_task: dict[str, list[tuple[str, Any]]] = {}
    for line in lines:
        by_task.setdefault(line[1]["doc"]["spatial_evals"], []).append(line)
    return [
        Log.of_task(
            path, parse_json(task), model=model, read_epochs=partial(_epochs, part, path), damage=[damage]
        )
        for task, part in by_task.items()
    ]


def _date(path: Path) -> str:
    return path.name.rpartition("_")[2].partition(".json")[0]


def _model(results: Mapping[str, Any]) -> str | None:
    """Where its arguments name no model, lm-eval makes up a model_name that differs from run to run."""
    name, config = results.get("model_name"), results.get("config", {})
    arguments = config.get("model_args") or ""
    values = arguments.values() if isinstance(arguments, Mapping) else [arguments]
    return name if name and any(name in str(value) for value in values) else config.get("model")


def _sibling_epochs(results: Path, damage: Damage) -> list[list[Reply]]:
    for path in (damage.path, damage.path.with_suffix(".jsonl.gz")):
        if path.is_file():
            return _epochs(json_values(read_text(path), path, damage), path)
    raise InputError(
        f"{results} holds no replies, and {damage.path.name} is not beside it. "
        "Run lm-eval with --log_samples, or give the samples file itself."
    )


def _epochs(lines: Sequence[tuple[str, Any]], path: Path) -> list[list[Reply]]:
    epochs: dict[int, list[tuple[str, Reply]]] = {}
    for place, sample in lines:
        (repeats,) = sample["resps"]
        for index, content in enumerate(repeats):
            reply = Reply(str(sample["doc"]["id"]), content or "")  # as the adapter does for null content
            epochs.setdefault(index, []).append((f"{path}, {place}", reply))
    return [merge(replies) for replies in epochs.values()]
