"""Inspect's logs, in the .eval format and as JSON."""

from __future__ import annotations

import json
import re
import zipfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from spatial_evals import migrations
from spatial_evals.errors import InputError
from spatial_evals.plugins.hosts.inspect.outputs import (
    NO_OUTPUT,
    RECORD,
    generation_of,
    identity_in,
    recorded_reply,
    reply_of,
)
from spatial_evals.records import Failure, Reply
from spatial_evals.runs.log import Damage, Log, LogReader, reading_log
from spatial_evals.runs.responses import failed, of_error

_Sample = Mapping[str, Any]
_Events = Callable[[_Sample], Iterable[Mapping[str, Any]]]  # read only where a reply is empty
_JSON_LOG = re.compile(rb'\{\s*"version":\s*\d+,\s*"status":\s*"\w+",\s*"eval":')


class InspectLogs(LogReader):
    patterns = ("*.eval", "????-??-??T*.json", "????-??-??T*.json.gz")

    def wrote(self, path: Path, head: bytes) -> bool:
        return bool(_JSON_LOG.match(head)) or (head.startswith(b"PK") and _is_eval_file(path))

    def is_index(self, path: Path, head: bytes) -> bool:
        return path.name in ("logs.json", "listing.json", "eval-set.json") and b'"task_id"' in head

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
        stored = migrations.task(stored, config.get("system_message"), _other_solvers(plan))
        status = header.get("status")
        only_calls_failed = status == "error" and bool(header.get("results"))
        is_finished = status == "success" or only_calls_failed
        unfinished = [] if is_finished else [f"{path} is the log of an unfinished run ({status})."]
        cut = {(item_id, epoch): words for item_id, epoch, words in stored.get("cut", ())}
        facts = {
            "identity": identity_in(spec),
            "is_finished": is_finished,
            "generation": stored.get("generation") or generation_of(config, spec.get("model_args") or {}),
            "notes": [*stored.get("notes", ()), *unfinished],
            "read_epochs": lambda: _epochs(samples(), path, events, is_finished, cut),
        }
        return [Log.of_task(path, stored, **facts)]


def _other_solvers(plan: Mapping[str, Any]) -> list[str]:
    return [
        f"{step['solver']} {json.dumps(step.get('params'), sort_keys=True, default=str)}"
        for step in plan.get("steps") or ()
        if step["solver"].rpartition("/")[2] not in ("generate", "present_scene", "ask", "explore")
    ]


def _kept(sample: _Sample) -> Mapping[str, Any] | None:
    """What our scorer kept, unless the sample was not scored."""
    kept = (score.get("metadata") or {} for score in (sample.get("scores") or {}).values())
    return next((metadata for metadata in kept if {"id", "truncated"} <= metadata.keys()), None)


def _epochs(
    samples: Iterable[_Sample], path: Path, events: _Events, is_finished: bool, cut: Mapping[Any, str]
) -> list[list[Reply]]:
    epochs: dict[int, list[Reply]] = {}
    for sample in samples:
        reply = _reply(sample, events)
        if words := cut.get((reply.id, sample["epoch"])):
            reply = replace(reply, failure=Failure("window", words))
        was_not_asked = (found := reply.failure) and (
            found.kind == "other" or found.words == NO_OUTPUT or "cancelled" in found.words
        )
        if is_finished or not was_not_asked:  # a run that ends early cancels the samples under way
            epochs.setdefault(sample["epoch"], []).append(reply)
    if not epochs:
        raise InputError(f"{path} holds no samples. Run Inspect again, without --no-log-samples.")
    return [epochs[number] for number in sorted(epochs)]


def _reply(sample: _Sample, events: _Events) -> Reply:
    item_id, output, kept = str(sample["id"]), sample.get("output") or {}, _kept(sample) or {}
    if RECORD in (sample.get("metadata") or {}):
        reply = recorded_reply(item_id, sample["metadata"], output)
    elif output.get("choices"):  # release 0.1.0 scored a service's error as the reply
        logged = () if output.get("completion") else events(sample)
        calls = [event.get("call") for event in logged if event.get("event") == "model"]
        reply = reply_of(item_id, output, (calls[-1] or {}).get("response") if calls else None)
    elif kept.get("content") is not None:
        reply = Reply(item_id, None, kept["truncated"])
    elif sample.get("error"):
        reply = failed(item_id, of_error(str(sample["error"].get("message"))[-300:], otherwise="other"))
    else:
        reply = reply_of(item_id, output)
    later: dict[str, Any] = {name: kept.get(name) for name in ("judgement", "reading")}
    return replace(reply, content=kept.get("content", reply.content), **later)
