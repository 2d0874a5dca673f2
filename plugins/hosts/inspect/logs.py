"""Inspect's logs, in the .eval format and as JSON."""

from __future__ import annotations

import zipfile
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from spatial_evals.errors import InputError
from spatial_evals.extend.extensions import host_part
from spatial_evals.predictions.logs import Run, reading_log, stored_run
from spatial_evals.records import Reply


def is_eval_file(path: Path) -> bool:
    try:
        if not path.is_file():  # a pipe can be read only once
            return False
        with zipfile.ZipFile(path) as archive:
            return not {"header.json", "_journal/start.json"}.isdisjoint(archive.namelist())
    except (OSError, zipfile.BadZipFile):
        if path.suffix == ".eval":
            raise InputError(f"{path} is a damaged or truncated Inspect log. Get it again.") from None
        return False


def is_log(document: Mapping[str, Any]) -> bool:
    return isinstance(document.get("eval"), dict) and "task" in document["eval"]


def read_log(document: Mapping[str, Any], path: Path) -> list[Run]:
    return _runs(document, path, lambda: document.get("samples") or [])


def read_eval_file(path: Path) -> list[Run]:
    header = host_part("inspect.archive:read_header")(path)
    return _runs(header, path, lambda: host_part("inspect.archive:read_samples")(path))


def _runs(
    header: Mapping[str, Any], path: Path, samples: Callable[[], Iterable[Mapping[str, Any]]]
) -> list[Run]:
    with reading_log(path):
        stored = (header["eval"].get("metadata") or {}).get("spatial_evals")
        if not stored:
            return []
        status = header.get("status")
        notes = [] if status == "success" else [f"{path} is the log of an unfinished run ({status})."]
        return [
            stored_run(stored, path, header["eval"].get("model"), lambda: _epochs(samples(), path), notes)
        ]


def _epochs(samples: Iterable[Mapping[str, Any]], path: Path) -> list[list[Reply]]:
    epochs: dict[int, list[Reply]] = {}
    for sample in samples:
        epochs.setdefault(sample["epoch"], []).append(_reply(sample))
    if not epochs:
        raise InputError(f"{path} holds no samples. Run Inspect again, without --no-log-samples.")
    return [epochs[number] for number in sorted(epochs)]


def _reply(sample: Mapping[str, Any]) -> Reply:
    item_id = str(sample["id"])
    for score in (sample.get("scores") or {}).values():
        kept = score.get("metadata") or {}
        if {"id", "truncated"} <= kept.keys():
            return Reply(item_id, kept.get("content"), bool(kept["truncated"]), kept.get("judgement"))
    output = sample.get("output") or {}
    if sample.get("error") or output.get("error") or not output.get("choices"):
        return Reply(item_id, None)
    truncated = output["choices"][0].get("stop_reason") in ("max_tokens", "model_length")
    return Reply(item_id, output.get("completion", ""), truncated)
