"""What the user gave, opened once and told apart by content."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from spatial_evals.errors import InputError
from spatial_evals.files.reading import read_bytes
from spatial_evals.files.rows import json_values
from spatial_evals.plugins.hosts.inspect import logs as inspect_logs
from spatial_evals.plugins.hosts.lm_eval import logs as lm_eval_logs
from spatial_evals.predictions.damage import Damage
from spatial_evals.predictions.logs import Run, run_of_result
from spatial_evals.predictions.plain import is_json, text_of
from spatial_evals.results import is_result, parse_result


@dataclass(frozen=True, slots=True)
class Source:
    """A log or result file has runs, a plain file has content, and a Python value has neither."""

    path: Path
    runs: Sequence[Run] = ()
    content: str | None = None
    value: Any = None


def open_sources(predictions: Any) -> list[Source]:
    if isinstance(predictions, str | os.PathLike):
        predictions = [predictions]
    if isinstance(predictions, Iterator | set):
        predictions = list(predictions)
    is_list = isinstance(predictions, list | tuple) and predictions
    if is_list and all(isinstance(part, str | os.PathLike) for part in predictions):
        return [open_path(Path(part).expanduser()) for part in predictions]
    if predictions is None:
        raise InputError("There are no predictions. Give a mapping from id to answer, records, or paths.")
    return [Source(Path("predictions"), value=predictions)]


def open_path(path: Path) -> Source:
    if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises for a name that is too long)
        return Source(path, _runs_in_folder(path))
    if inspect_logs.is_eval_file(path):
        return Source(path, inspect_logs.read_eval_file(path))
    content = text_of(read_bytes(path), path)
    runs = _runs_in_json(content, path) if is_json(content) else []
    return Source(path, runs) if runs else Source(path, content=content)


def _runs_in_folder(folder: Path) -> list[Run]:
    """Logs lie in the folder itself, or in lm-eval's subfolder for the model."""
    patterns = ("results_*.json", "*/results_*.json", "*.eval", "????-??-??T*.json")
    paths = sorted({path for pattern in patterns for path in folder.glob(pattern) if path.is_file()})
    return [run for path in paths for run in open_path(path).runs]


def _runs_in_json(text: str, path: Path) -> list[Run]:
    if '"spatial_evals"' not in text and '"format_version"' not in text:
        return []
    damage = Damage(path)
    values = json_values(text, path, damage)
    first = values[0][1] if values else None
    if not isinstance(first, Mapping):
        return []
    if lm_eval_logs.is_sample(first):
        return lm_eval_logs.read_samples(values, damage)
    if len(values) > 1:
        return []
    if is_result(first):
        return [run_of_result(parse_result(first, path), path)]
    if inspect_logs.is_log(first):
        return inspect_logs.read_log(first, path)
    return lm_eval_logs.read_results(first, path) if lm_eval_logs.is_results(first) else []
