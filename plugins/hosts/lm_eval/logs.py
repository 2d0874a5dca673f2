"""lm-eval's output: results_DATE.json, and beside it samples_TASK_DATE.jsonl."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import chain, repeat
from pathlib import Path
from typing import Any

from spatial_evals import migrations
from spatial_evals.errors import InputError
from spatial_evals.files.reading import parse_json, read_json, read_json_text
from spatial_evals.files.rows import json_values
from spatial_evals.identity import Identity
from spatial_evals.plugins.hosts.lm_eval.payloads import TOKEN_LIMITS, generation_of
from spatial_evals.records import Reply
from spatial_evals.runs.log import Damage, Log, LogReader
from spatial_evals.runs.merging import merge

_NAMING = ("peft", "delta", "pretrained", "model", "path", "engine")
_OWN_FILE = re.compile(rb'\{"doc_id": \d+, "doc": |\{\s*"results":\s*\{.*"alias":', re.S)
_Lines = Callable[[], Sequence[tuple[str, Any]]]


class LmEvalLogs(LogReader):
    # With --output_path NAME.json, the results are in NAME_DATE.json.
    patterns = ("results_*.json", "results_*.json.gz", "*_????-??-??T*.json")

    def logs_among(self, files: Sequence[Path]) -> list[Path]:
        """Samples are reached through their results, unless those are gone."""
        results = super().logs_among(files)
        dates = set(map(_date, results))
        samples = (file for file in files if file.match("samples_*_????-??-??T*.jsonl*"))
        return results + [file for file in samples if _date(file) not in dates]

    def wrote(self, path: Path, head: bytes) -> bool:
        return bool(_OWN_FILE.match(head))

    def read_json(self, values: Sequence[tuple[str, Any]], damage: Damage) -> list[Log]:
        first = values[0][1]
        if "resps" in first and isinstance(first.get("doc"), dict) and "spatial_evals" in first["doc"]:
            return _of_samples(values, damage)
        is_results = len(values) == 1 and "results" in first and isinstance(first.get("configs"), dict)
        return _of_results(first, damage.path) if is_results else []


def reply_in(record: Mapping[str, Any]) -> Reply:
    """From what the task keeps of a sample."""
    return Reply.stored(record["id"], record["reply"], record)


def identity_from(backend: str, arguments: Mapping[str, Any]) -> Identity:
    """From ``--model`` and ``--model_args``. The name is the one that lm-eval's own results give."""
    key = next((key for key in _NAMING if isinstance(arguments.get(key), str)), None)
    if not all(isinstance(arguments.get(key, ""), str | None) for key in _NAMING):
        return Identity(backend)  # weights in memory
    rest = {name: value for name, value in arguments.items() if name not in (key, "base_url", "seed")}
    return Identity.served("lm-eval", arguments[key] if key else backend, rest, arguments.get("base_url"))


def _log(
    path: Path, stored: Mapping[str, Any], results: Mapping[str, Any], lines: _Lines, damage: Damage
) -> Log:
    """``results`` is empty for a samples file that stands alone."""
    stored = migrations.task(stored, results.get("system_instruction"))
    generation = stored.get("generation") or _earlier_generation(stored, results)
    facts = {"generation": generation, "identity": _earlier_identity(results)}
    return Log.of_task(
        path, stored, read_epochs=lambda: _epochs(lines(), damage.path), damage=[damage], **facts
    )


def _earlier_generation(stored: Mapping[str, Any], results: Mapping[str, Any]) -> dict[str, Any]:
    """Without the token limit unless it is the user's: the task lowered its own to suit each shard."""
    given = results.get("config", {}).get("gen_kwargs") or {}
    for config in results.get("configs", {}).values():
        if _stored_in(config).get("options") == stored["options"]:
            settings = config.get("generation_kwargs") or {}
            has_limit = any(name in given for name in TOKEN_LIMITS)
            return generation_of({n: v for n, v in settings.items() if has_limit or n not in TOKEN_LIMITS})
    return {}


def _stored_in(config: Mapping[str, Any]) -> Mapping[str, Any]:
    """Empty for another's task, whose metadata may be anything."""
    metadata = config.get("metadata")
    return metadata.get("spatial_evals", {}) if isinstance(metadata, Mapping) else {}


def _of_results(document: Mapping[str, Any], path: Path) -> list[Log]:
    logs = []
    for task, config in document["configs"].items():
        if stored := _stored_in(config):
            damage = Damage(path.with_name(f"samples_{task}_{_date(path)}.jsonl"))
            logs.append(_log(path, stored, document, partial(_sibling_lines, path, damage), damage))
    return logs


def _of_samples(lines: Sequence[tuple[str, Any]], damage: Damage) -> list[Log]:
    """Samples files that were joined into one give a log for each set of options."""
    path = damage.path
    results = path.with_name(f"results_{_date(path)}.json")
    document = read_json(results) if results.is_file() else {}
    by_task: dict[str, list[tuple[str, Any]]] = {}
    for line in lines:
        by_task.setdefault(line[1]["doc"]["spatial_evals"], []).append(line)
    return [_log(path, parse_json(task), document, part.copy, damage) for task, part in by_task.items()]


def _date(path: Path) -> str:
    return path.name.rpartition("_")[2].partition(".json")[0]


def _earlier_identity(results: Mapping[str, Any]) -> Identity | None:
    config = results.get("config", {})
    arguments = config.get("model_args") or {}
    if isinstance(arguments, str):
        arguments = dict(pair.partition("=")[::2] for pair in arguments.split(","))
    return identity_from(config["model"], arguments) if config.get("model") else None


def _sibling_lines(results: Path, damage: Damage) -> Sequence[tuple[str, Any]]:
    for path in (damage.path, damage.path.with_suffix(".jsonl.gz")):
        if path.is_file():
            return json_values(read_json_text(path), path, damage)
    raise InputError(
        f"{results} holds no replies, and {damage.path.name} is not beside it. "
        "Run lm-eval with --log_samples, or give the samples file itself."
    )


def _epochs(lines: Sequence[tuple[str, Any]], path: Path) -> list[list[Reply]]:
    epochs: dict[int, list[tuple[str, Reply]]] = {}
    for place, sample in lines:
        (repeats,) = sample["resps"]
        record = sample["items"] if isinstance(sample.get("items"), Mapping) else {}
        for index, (content, facts) in enumerate(
            zip(repeats, chain([record], record.get("repeats", ()), repeat({})), strict=False)
        ):
            reply = Reply.stored(str(sample["doc"]["id"]), content or "", facts)
            epochs.setdefault(index, []).append((f"{path}, {place}", reply))
    return [merge(replies) for replies in epochs.values()]
