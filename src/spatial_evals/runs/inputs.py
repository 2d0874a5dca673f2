"""What the user gave, opened once and told apart by content."""

from __future__ import annotations

import codecs
import gzip
import os
import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from spatial_evals.errors import InputError, SpatialEvalsError, examples, inform
from spatial_evals.extend import extensions
from spatial_evals.files.opening import Content
from spatial_evals.files.rows import json_values
from spatial_evals.results import is_result, parse_result
from spatial_evals.runs.journal import PATTERN, Journals
from spatial_evals.runs.log import Damage, Log, LogReader, reading_log

BOX_FORMATS = ("corners", "center-size")
_MARK = b'"spatial_evals"'  # every log of our tasks has it
_RESULT = re.compile(rb'\{\s*"format_version":\s*\d+,\s*"spatial_evals_version"')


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
    prediction_format: str | None = None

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
    is_foreign: bool = False  # a host wrote it, for other people's tasks alone
    unread: Sequence[InputError] = ()  # a folder's logs that cannot be opened

    @property
    def is_folder(self) -> bool:
        return bool(self.logs) and self.logs[0].path != self.path


def open_inputs(predictions: Any, tolerant: bool = False) -> list[Input]:
    """Beside our own logs, those of other tasks are left out. Unless ``tolerant``, all must open."""
    if isinstance(predictions, str | os.PathLike):
        predictions = [predictions]
    if isinstance(predictions, Iterator | set):
        predictions = list(predictions)
    if predictions is None:
        raise InputError("There are no predictions. Give a mapping from id to answer, records, or paths.")
    is_list = isinstance(predictions, list | tuple) and predictions
    if not is_list or not all(isinstance(part, str | os.PathLike) for part in predictions):
        return [Input(Path("predictions"), value=predictions)]
    inputs = [_open(Path(part).expanduser()) for part in predictions]
    has_logs = any(given.logs for given in inputs)
    if (unread := [error for given in inputs for error in given.unread]) and not (tolerant and has_logs):
        raise unread[0]
    if has_logs:
        return [given for given in inputs if not given.is_foreign]
    # Another harness's samples may be predictions.
    return [
        Input(given.path, content=Content.of(given.path))
        if given.is_foreign and _head(given.path).startswith(b"{") and not _is_index(given.path)
        else given
        for given in inputs
    ]


def _open(path: Path) -> Input:
    if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises for a name that is too long)
        return _open_folder(path)
    if logs := _logs_in_file(path):
        return Input(path, logs)
    if _is_index(path) or _is_foreign(path):
        return Input(path, is_foreign=True)
    content = Content.of(path)
    logs = _logs_in_json(content.text, path) if content.is_json else []
    return Input(path, logs) if logs else Input(path, content=content)


def _open_folder(path: Path) -> Input:
    readers, folders = _readers(), list(_files_by_folder(path))
    hosted = [file for files in folders for reader in readers for file in reader.logs_among(files)]
    journals = [f for files in folders for f in files if f.match(PATTERN) and b'"state"' in _head(f)]
    results = [f for files in folders for f in files if f.suffix == ".json" and _RESULT.match(_head(f))]
    logs: list[Log] = []
    unread, has_foreign = [], False
    # Beside logs, result files are most often made from them.
    for files in (sorted({*hosted, *journals} - {*results}), results):
        if logs and files:
            inform(f"Result files in a folder of logs are read only if they are named: {examples(files)}.")
            break
        for file in files:
            try:
                found = _open(file)
            except InputError as error:
                unread.append(error)
                continue
            logs += found.logs
            has_foreign |= found.is_foreign
            if found.content and (_MARK.decode() in found.content.text or not found.content.text):
                unread.append(InputError(f"{file} is a damaged or truncated log. Get it again."))
    return Input(path, logs, is_foreign=has_foreign and not (logs or unread), unread=unread)


def _files_by_folder(root: Path) -> Iterator[list[Path]]:
    """Links are followed once, and hidden files and folders are not."""
    seen = set()
    for folder, children, names in os.walk(root, followlinks=True):
        if (real := os.path.realpath(folder)) in seen:
            children.clear()
            continue
        seen.add(real)
        children[:] = sorted(name for name in children if not name.startswith("."))
        yield [Path(folder, name) for name in sorted(names) if not name.startswith(".")]


def _is_index(path: Path) -> bool:
    return any(reader.is_index(path, _head(path)) for reader in _readers())


def _is_foreign(path: Path) -> bool:
    """Told without parsing, since another task's samples may be of any size."""
    head, readers = _head(path), _readers()
    if not any(reader.wrote(path, head) for reader in readers):
        return False
    if not head.startswith(b"{"):  # its reader has looked into it
        return True
    before = b""
    for block in _blocks(path, 1 << 20):
        if _MARK in before + block:
            return False
        before = block[-len(_MARK) :]
    return True


def _head(path: Path) -> bytes:
    return next(_blocks(path, 4096), b"").removeprefix(codecs.BOM_UTF8).lstrip()


def _blocks(path: Path, size: int) -> Iterator[bytes]:
    """None of a pipe, which can be read only once. Whoever reads the file in full reports its faults."""
    with suppress(OSError, EOFError, zlib.error):
        if path.is_file():
            with path.open("rb") as file:
                stream = gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
                while block := stream.read(size):
                    yield block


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
