"""What the user gave, opened once and told apart by content."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from spatial_evals.errors import InputError, SpatialEvalsError, inform
from spatial_evals.extend import extensions
from spatial_evals.files.opening import Content
from spatial_evals.files.rows import json_values
from spatial_evals.results import is_result, parse_result
from spatial_evals.runs.journal import PATTERN, Journals
from spatial_evals.runs.log import Damage, Log, LogReader, reading_log

BOX_FORMATS = ("corners", "center-size")


@dataclass(frozen=True, slots=True)
class Reading:
    """How to read the predictions, as opposed to the options of the evaluation."""

    partial: bool = False
    inline_references: bool = False
    skip_damaged: bool = False
    id_field: str | None = None
    prediction_field: str | None = None
    epoch: int | None = None
    model: str | None = None
    skip_unknown: bool = False

    @property
    def named_fields(self) -> list[str]:
        return [name for name in (self.id_field, self.prediction_field) if name]


@dataclass(frozen=True, slots=True)
class Input:
    """A log or result file has logs, a plain file has content, and a Python value has neither."""

    path: Path
    logs: Sequence[Log] = ()
    content: Content | None = None
    value: Any = None


def open_inputs(predictions: Any) -> list[Input]:
    if isinstance(predictions, str | os.PathLike):
        predictions = [predictions]
    if isinstance(predictions, Iterator | set):
        predictions = list(predictions)
    is_list = isinstance(predictions, list | tuple) and predictions
    if is_list and all(isinstance(part, str | os.PathLike) for part in predictions):
        return [open_path(Path(part).expanduser()) for part in predictions]
    if predictions is None:
        raise InputError("There are no predictions. Give a mapping from id to answer, records, or paths.")
    return [Input(Path("predictions"), value=predictions)]


def open_path(path: Path) -> Input:
    if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises for a name that is too long)
        patterns = [pattern for reader in _readers() for pattern in reader.patterns]
        files = sorted({file for pattern in patterns for file in path.glob(pattern) if file.is_file()})
        hosted = [log for file in files for log in open_path(file).logs]
        return Input(
            path, hosted or [log for file in sorted(path.glob(PATTERN)) for log in open_path(file).logs]
        )
    if logs := _logs_in_file(path):
        return Input(path, logs)
    content = Content.of(path)
    logs = _logs_in_json(content.text, path) if content.is_json else []
    return Input(path, logs) if logs else Input(path, content=content)


def _readers() -> list[LogReader]:
    return [Journals(), *(reader() for reader in extensions.working("log_readers").values())]


def _logs_in_file(path: Path) -> Sequence[Log]:
    for reader in _readers():
        try:
            if logs := reader.read_file(path):
                return logs
        except SpatialEvalsError:
            raise
        except Exception as error:  # every file is offered, so a plugin's fault must not stop the others
            inform(f"{type(reader).__name__} is skipped for {path}: {type(error).__name__}: {error}")
    return ()


def _logs_in_json(text: str, path: Path) -> list[Log]:
    if '"spatial_evals"' not in text and '"format_version"' not in text:
        return []
    damage = Damage(path)
    values = json_values(text, path, damage)
    first = values[0][1] if values else None
    if not isinstance(first, Mapping):
        return []
    if len(values) == 1 and is_result(first):
        return [Log.of_report(path, parse_result(first, path))]
    with reading_log(path):
        return list(next(filter(None, (reader.read_json(values, damage) for reader in _readers())), ()))
