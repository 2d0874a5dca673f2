"""Inspect's logs, in the .eval format and as JSON."""

from __future__ import annotations

import json
import zipfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from spatial_evals.errors import InputError
from spatial_evals.plugins.hosts.inspect.outputs import (
    RECORD,
    generation_of,
    output_failure,
    recorded_failure,
)
from spatial_evals.records import Reply
from spatial_evals.runs import migrations
from spatial_evals.runs.log import Damage, Log, LogReader, reading_log
from spatial_evals.runs.responses import Failure, explained, of_error

_Sample = Mapping[str, Any]
_Events = Callable[[_Sample], Iterable[Mapping[str, Any]]]  # read only where a reply is empty


class InspectLogs(LogReader):
    patterns = ("*.eval", "????-??-??T*.json")

    def read_file(self, path: Path) -> list[Log]:
        if not _is_eval_file(path):
            return []
        from spatial_evals.plugins.hosts.inspect import archive  # imports Inspect

        samples, events = partial(archive.read_samples, path), partial(archive.read_events, path)
        return _logs(archive.read_header(path), path, samples, events)

    def read_json(self, values: Sequence[tuple[str, Any]], damage: Damage) -> list[Log]:
        document = values[0][1]
        if len(values) > 1 or not isinstance(document.get("eval"), dict) or "task" not in document["eval"]:
            return []
        return _logs(document, damage.path, lambda: document.get("samples") or [], _own_events)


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


def _own_events(sample: _Sample) -> Iterable[Mapping[str, Any]]:
    return sample.get("events") or []


def _logs(
    header: Mapping[str, Any], path: Path, samples: Callable[[], Iterable[_Sample]], events: _Events
) -> list[Log]:
    with reading_log(path):
        spec, plan = header["eval"], header.get("plan") or {}
        stored = (spec.get("metadata") or {}).get("spatial_evals")
        if not stored:
            return []
        config = {
            name: value
            for part in (spec.get("model_generate_config"), plan.get("config"))
            for name, value in (part or {}).items()
            if value is not None
        }
        if "sent" not in stored:  # an earlier release's log, or one whose process was killed
            stored = migrations.with_sent(stored, config.get("system_message"), _other_solvers(plan))
        notes = list(stored.get("notes", ()))
        status = header.get("status")
        if status != "success" and not (status == "error" and header.get("results")):  # or only calls failed
            notes.append(f"{path} is the log of an unfinished run ({status}).")

        def read_epochs() -> list[list[Reply]]:
            epochs, failures = _epochs(samples(), path, events)
            notes.extend(explained(failures))
            return epochs

        generation = stored.get("generation") or generation_of(config, spec.get("model_args") or {})
        facts = {"model": spec.get("model"), "generation": generation, "sent": stored["sent"]}
        return [Log.of_task(path, stored, read_epochs=read_epochs, notes=notes, **facts)]


def _other_solvers(plan: Mapping[str, Any]) -> list[str]:
    return [
        f"{step['solver']} {json.dumps(step.get('params'), sort_keys=True, default=str)}"
        for step in plan.get("steps") or ()
        if step["solver"].rpartition("/")[2] not in ("generate", "present_scene", "ask")
    ]


def _epochs(
    samples: Iterable[_Sample], path: Path, events: _Events
) -> tuple[list[list[Reply]], list[Failure]]:
    epochs: dict[int, list[Reply]] = {}
    failures = []
    for sample in samples:
        if failure := _failure(sample, events):
            failures.append(failure)
        epochs.setdefault(sample["epoch"], []).append(
            Reply(str(sample["id"]), None) if failure else _reply(sample)
        )
    if not epochs:
        raise InputError(f"{path} holds no samples. Run Inspect again, without --no-log-samples.")
    return [epochs[number] for number in sorted(epochs)], failures


def _failure(sample: _Sample, events: _Events) -> Failure | None:
    if RECORD in (sample.get("metadata") or {}):
        return recorded_failure(sample["metadata"])
    # An earlier release scored a service's error as the reply.
    output = sample.get("output") or {}
    if not output.get("choices"):
        if (kept := _kept(sample)) and kept.get("content") is not None:
            return None
        return (
            of_error(str(sample["error"].get("message"))[-300:])
            if sample.get("error")
            else output_failure(output)
        )
    calls = (
        []
        if output.get("completion")
        else [e.get("call") for e in events(sample) if e.get("event") == "model"]
    )
    return output_failure(output, (calls[-1] or {}).get("response") if calls else None)


def _kept(sample: _Sample) -> Mapping[str, Any] | None:
    """What our scorer kept, unless the sample was not scored."""
    kept = (score.get("metadata") or {} for score in (sample.get("scores") or {}).values())
    return next((metadata for metadata in kept if {"id", "truncated"} <= metadata.keys()), None)


def _reply(sample: _Sample) -> Reply:
    item_id = str(sample["id"])
    if kept := _kept(sample):
        return Reply(item_id, kept.get("content"), bool(kept["truncated"]), kept.get("judgement"))
    if sample.get("error"):
        return Reply(item_id, None)
    output = sample["output"]
    return Reply(
        item_id, output.get("completion", ""), output["choices"][0].get("stop_reason") == "max_tokens"
    )
