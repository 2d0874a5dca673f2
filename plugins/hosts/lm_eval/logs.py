"""lm-eval's output: results_DATE.json, and beside it samples_TASK_DATE.jsonl."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from spatial_evals.errors import InputError
from spatial_evals.files.reading import parse_json, read_json, read_text
from spatial_evals.files.rows import json_values
from spatial_evals.predictions.damage import Damage
from spatial_evals.predictions.logs import Run, reading_log, stored_run
from spatial_evals.predictions.merging import merge
from spatial_evals.records import Reply


def is_results(document: Mapping[str, Any]) -> bool:
    return "results" in document and isinstance(document.get("configs"), dict)


def is_sample(record: Mapping[str, Any]) -> bool:
    return "resps" in record and isinstance(record.get("doc"), dict) and "spatial_evals" in record["doc"]


def read_results(document: Mapping[str, Any], path: Path) -> list[Run]:
    runs = []
    with reading_log(path):
        for task, config in document["configs"].items():
            if stored := (config.get("metadata") or {}).get("spatial_evals"):
                damage = Damage(path.with_name(f"samples_{task}_{_date(path)}.jsonl"))
                run = stored_run(stored, path, _model(document), partial(_sibling_epochs, path, damage))
                runs.append(replace(run, damage=[damage]))
    return runs


def read_samples(lines: Sequence[tuple[str, Any]], damage: Damage) -> list[Run]:
    """Samples files that were joined into one give a run for each set of options."""
    path = damage.path
    results = path.with_name(f"results_{_date(path)}.json")
    with reading_log(path):
        model = _model(read_json(results)) if results.is_file() else None
        by_run: dict[str, list[tuple[str, Any]]] = {}
        for line in lines:
            by_run.setdefault(line[1]["doc"]["spatial_evals"], []).append(line)
        return [
            replace(
                stored_run(parse_json(stored), path, model, partial(_epochs, part, path)), damage=[damage]
            )
            for stored, part in by_run.items()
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
