"""Inspect's logs, in the .eval format and as JSON."""

from __future__ import annotations

import zipfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from spatial_evals.errors import InputError
from spatial_evals.extend.log_reader import LogReader
from spatial_evals.log import Damage, Log, reading_log
from spatial_evals.records import Reply


class InspectLogs(LogReader):
    patterns = ("*.eval", "????-??-??T*.json")

    def read_file(self, path: Path) -> list[Log]:
        if not _is_eval_file(path):
            return []
        from spatial_evals.plugins.hosts.inspect import archive  # imports Inspect

        return _logs(archive.read_header(path), path, lambda: archive.read_samples(path))

    def read_json(self, values: Sequence[tuple[str, Any]], damage: Damage) -> list[Log]:
        document = values[0][1]
        if len(values) > 1 or not isinstance(document.get("eval"), dict) or "task" not in document["eval"]:
            return []
        return _logs(document, damage.path, lambda: document.get("samples") or [])


def _is_eval_file(path: Path) -> bool:
    try:
        if not path.is_file():  # a pipe can be read only once
            return False
        with zipfile.ZipFile(path) as archive:
            return not {"header.json", "_journal/start.json"}.isdisjoint(archive.namelist())
    except (OSError, zipfile.BadZipFile):
        if path.suffix == ".eval":
            raise InputError(f"{path} is a damaged or truncated Inspect log. Get it again.") from None
        return False


def _logs(
    header: Mapping[str, Any], path: Path, samples: Callable[[], Iterable[Mapping[str, Any]]]
) -> list[Log]:
    with reading_log(path):
        stored = (header["eval"].get("metadata") or {}).get("spatial_evals")
        if not stored:
            return []
        status = header.get("status")
        notes = [] if status == "success" else [f"{path} is the log of an unfinished run ({status})."]
        return [
            Log.of_task(
                path,
                stored,
                model=header["eval"].get("model"),
                read_epochs=lambda: _epochs(samples(), path),
                notes=notes,
            )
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
