"""Inspect's .eval archives as plain dictionaries."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from inspect_ai.log import EvalLog, read_eval_log, read_eval_log_sample

from spatial_evals.errors import InputError

_UNUSED_FIELDS = {"messages", "events", "store", "attachments"}


def read_header(path: Path) -> dict[str, Any]:
    return _read(path, header_only=True).model_dump(include={"eval", "status", "plan", "results"})


def read_samples(path: Path) -> Iterator[dict[str, Any]]:
    for sample in _read(path, exclude_fields=_UNUSED_FIELDS).samples or []:
        yield sample.model_dump(include={"id", "epoch", "scores", "output", "error", "metadata"})


def read_events(path: Path, sample: Mapping[str, Any]) -> list[dict[str, Any]]:
    whole = read_eval_log_sample(str(path.absolute()), sample["id"], sample["epoch"], format="eval")
    return [event.model_dump() for event in whole.events if event.event == "model"]


def _read(path: Path, **arguments: Any) -> EvalLog:
    try:
        return read_eval_log(str(path.absolute()), format="eval", **arguments)
    except Exception as error:  # whatever its archive, codec and validation libraries raise
        raise InputError(f"Inspect cannot read {path} ({str(error)[:200]}). Get it again.") from None
