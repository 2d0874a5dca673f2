"""Telling a suite's logs apart into runs: shards are joined, and logs that add nothing are passed over."""

from __future__ import annotations

import json
import os
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from spatial_evals import prompt_changes
from spatial_evals.errors import InputError, examples, inform
from spatial_evals.files.writing import to_json
from spatial_evals.options import Settings, Shapes, declared_shapes
from spatial_evals.runs.inputs import Input
from spatial_evals.runs.log import Log
from spatial_evals.runs.merging import task_of

_Member = TypeVar("_Member")
_NUMBER = re.compile(r"([0-9]+(?:\.[0-9]+)?(?:[kmb](?![a-z]))?)", re.I)
_POWERS = str.maketrans({"k": "e3", "m": "e6", "b": "e9"})
_DATE = re.compile(r"\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d(\.\d+)?")  # as both hosts name their files


@dataclass(frozen=True, eq=False)
class StoredRun:
    """The logs of one run of one model on one task."""

    logs: Sequence[Log]
    given: Path  # the user's path that led to the first

    @property
    def first(self) -> Log:
        return self.logs[0]

    @property
    def is_named(self) -> bool:
        """Whether the user gave this very file, and not a folder with it."""
        return self.given == self.first.path

    @property
    def is_finished(self) -> bool:
        return all(log.is_finished for log in self.logs)

    @property
    def files(self) -> list[str]:
        return list(dict.fromkeys(str(log.path) for log in self.logs))

    @property
    def model(self) -> str:
        """Its name, and the arguments that may name a checkpoint."""
        identity = self.first.identity
        arguments = ", ".join(f"{name}={value}" for name, value in sorted(identity.arguments.items()))
        return f"{identity.name} ({arguments})" if arguments else identity.name

    @property
    def title(self) -> str:
        return f"{self.model or 'a model'} on {self.first.benchmark} ({self.first.path})"

    @cached_property
    def replies(self) -> dict[tuple[int, str], str | None]:
        """By epoch and id. None where the call failed."""
        try:
            return {
                (epoch, reply.id): None if reply.failure else to_json(reply.content)
                for log in self.logs
                for epoch, some in enumerate(log.epochs)
                for reply in some
            }
        except InputError:  # scoring it says why
            return {}

    @cached_property
    def is_attempt(self) -> bool:
        """Whether it ended without a score."""
        if self.first.report:
            return False
        if not self.is_finished or not self.replies:
            return True
        strict = (log for log in self.logs if not log.options.get("keep_going"))
        failures = (reply.failure for log in strict for epoch in log.epochs for reply in epoch)
        return any(failure and failure.is_mendable for failure in failures)

    @cached_property
    def date(self) -> str:
        return max(found[0] if (found := _DATE.search(log.path.name)) else "" for log in self.logs)


def runs_in(inputs: Sequence[Input]) -> list[StoredRun]:
    """In the order of the inputs, and within a folder by model."""
    logs = current(inputs)
    runs = [run for run in logs if run.is_named and run.first.report]  # a result file stands as it is
    logs = [run for run in logs if not (run.is_named and run.first.report)]
    for family in grouped((run for run in logs if not run.is_attempt), _family):
        own = [run for some in grouped(family, lambda run: run.given) for run in _runs_of_folder(some)]
        for pool in grouped(own, _shard_count):
            runs += [as_one(pool)] if _shard_count(pool[0]) and _are_disjoint(pool) else pool
    for attempts in grouped((run for run in logs if run.is_attempt), _sharding):
        # A shard that failed holds up its run, or the others would pass for all of it.
        key = _sharding(attempts[0])
        rest = next((run for run in runs if _shard_count(run) and _sharding(run) == key), None)
        runs = [run for run in runs if run is not rest] + [as_one([rest, *attempts] if rest else attempts)]
    places = {given.path: at for at, given in reversed(list(enumerate(inputs)))}
    found = {id(log): at for at, log in enumerate(log for given in inputs for log in given.logs)}
    return sorted(runs, key=lambda run: (places[run.given], by_model(run), found[id(run.first)]))


def current(inputs: Sequence[Input]) -> list[StoredRun]:
    """Each log once, but for attempts whose items a finished log of that model and task has."""
    stored: dict[Hashable, StoredRun] = {}
    for given in inputs:
        for log in given.logs:
            stored.setdefault(_storage(log), StoredRun([log], given.path))
    outdone: list[StoredRun] = []
    for tries in grouped(stored.values(), lambda run: (_task(run), run.first.options.get("shard"))):
        finished = [run for run in tries if not run.is_attempt] if tries[1:] else []
        answered = {key for run in finished for key in run.replies}
        outdone += [run for run in tries if finished and run.is_attempt and run.replies.keys() <= answered]
    if outdone:
        files = examples(dict.fromkeys(run.first.path for run in outdone), whole=True)  # their ends differ
        inform(f"Passed over as failed or unfinished, since a finished run has their items: {files}.")
    passed = set(outdone)
    return [run for run in stored.values() if run not in passed]


def look_like_shards(runs: Sequence[StoredRun]) -> bool:
    """Whether they can only be meant as the parts of one run, which scoring then checks."""
    tasks = {(task_of(run.first), run.first.options.get("split")) for run in runs}
    are_given_apart = len({run.given for run in runs}) == len(runs)
    are_cut = len(tasks) == 1 and (are_given_apart or all(map(_shard_count, runs)))
    return are_cut and all(run.replies for run in runs) and _are_disjoint(runs)


def _are_disjoint(runs: Sequence[StoredRun]) -> bool:
    return len({key for run in runs for key in run.replies}) == sum(len(run.replies) for run in runs)


def by_model(run: StoredRun) -> tuple[list[Any], str, list[Any]]:
    """Checkpoints that were served under one name have only their folders to tell them apart."""
    path = run.first.path
    return natural(run.model or path.name), run.first.benchmark, natural(str(path.parent))


def natural(text: str) -> list[Any]:
    """A key that sorts 500 before 1000, and 410m before 1b."""
    parts = _NUMBER.split(text.casefold())
    return [float(part.translate(_POWERS)) if at % 2 else part for at, part in enumerate(parts)]


def own_folder(file: str, files: Sequence[str]) -> str:
    """The folders that tell a log from the others, where a host chose its name."""
    folders = [Path(other).parent.parts for other in files]
    own = [part for part in Path(file).parent.parts if not all(part in other for other in folders)]
    return "/".join(own) if _DATE.search(Path(file).name) else ""


def with_numbers_in_order(runs: Sequence[StoredRun]) -> list[StoredRun]:
    """Models that differ only in numbers change places, if their paths came in a shell's order."""
    ordered = list(runs)
    for places in grouped(
        range(len(runs)), lambda at: _NUMBER.sub("0", runs[at].model or runs[at].first.path.name)
    ):
        paths = [str(runs[at].given) for at in places]
        letters = [re.sub(r"[\W_]", "", path).casefold() for path in paths]  # as most locales sort
        if paths == sorted(paths) or letters == sorted(letters):
            for at, run in zip(places, sorted((runs[at] for at in places), key=by_model), strict=True):
                ordered[at] = run
    return ordered


def grouped(members: Iterable[_Member], key: Callable[[_Member], Hashable]) -> list[list[_Member]]:
    groups = defaultdict(list)
    for member in members:
        groups[key(member)].append(member)
    return list(groups.values())


def _runs_of_folder(logs: Sequence[StoredRun]) -> list[StoredRun]:
    """From finished logs that differ only in their items."""
    pools = grouped(_not_outdone(logs), _shard_count)
    return _not_outdone([run for pool in pools for run in _assembled(pool)])


def _assembled(pool: Sequence[StoredRun]) -> list[StoredRun]:
    if _are_disjoint(pool):
        return [as_one(pool)]
    if not _shard_count(pool[0]):
        return list(pool)
    # Only folders can say which of two replies belongs with the other shards. Otherwise scoring refuses.
    depth = len(Path(os.path.commonpath([run.first.path for run in pool])).parts)
    parts = grouped(pool, lambda run: run.first.path.parent.parts[: depth + 1])
    shards = {frozenset(run.first.options["shard"] for run in part) for part in parts}
    is_rerun = len(parts) > 1 and len(shards) == 1
    return [run for part in parts for run in _assembled(part)] if is_rerun else [as_one(pool)]


def _not_outdone(runs: Sequence[StoredRun]) -> list[StoredRun]:
    def rank(run: StoredRun) -> tuple[int, int]:
        return len(run.replies), sum(reply is not None for reply in run.replies.values())

    kept: list[StoredRun] = []
    for run in sorted(runs, key=rank, reverse=True):
        if better := next((other for other in kept if _outdoes(other, run)), None):
            cause = "the same replies" if rank(run) == rank(better) else "its items, and more replies"
            inform(f"Passed over {run.title}: {better.first.path} has {cause}.")
        else:
            kept.append(run)
    return [run for run in runs if run in kept]


def _outdoes(one: StoredRun, other: StoredRun) -> bool:
    """Whether the other says nothing new, or was a pilot. A rerun with other replies is a result too."""
    here, there = (str(run.first.path.parent) for run in (one, other))
    are_steps = here != there and _NUMBER.sub("0", here) == _NUMBER.sub("0", there)  # step500 and step1000
    if not other.replies.keys() <= one.replies.keys() or (are_steps and not _shard_count(other)):
        return False
    agrees = all(reply in (None, one.replies[key]) for key, reply in other.replies.items())
    if len(other.replies) == len(one.replies):
        return agrees
    is_chosen_part = any(one.first.options.get(name) != value for name, value in _choices(other.first))
    return not is_chosen_part and (agrees or "" < other.date < one.date)


def _choices(log: Log) -> list[tuple[str, Any]]:
    """The options that may pick a part of the items for its own sake, as a subset does."""
    fields = Settings.model_fields
    idle = [name for name, field in fields.items() if declared_shapes(field, Shapes.SCORE) is Shapes.NOTHING]
    return [(name, value) for name, value in log.options.items() if name not in (*idle, "shard", "sample")]


def as_one(runs: Sequence[StoredRun]) -> StoredRun:
    return StoredRun([log for run in runs for log in run.logs], runs[0].given) if runs[1:] else runs[0]


def _storage(log: Log) -> Hashable:
    """Equal for one log that is reached by two paths, such as lm-eval's results and its samples."""
    file = log.damage[0].path if log.damage else log.path
    return os.path.realpath(file).removesuffix(".gz"), _text(log.signature_fields)


def _task(run: StoredRun) -> str:
    """The model and what it was asked, as far as a log says that was written before any reply came."""
    log = run.first
    fields = {
        n: text for n, text in log.signature_fields.items() if n not in ("subset", prompt_changes.FIELD)
    }
    return _text([log.benchmark, fields, log.identity.name, log.identity.arguments])


def _family(run: StoredRun) -> str:
    log = run.first
    return _text(
        [_task(run), log.signature_fields.get(prompt_changes.FIELD), log.identity.key, log.generation]
    )


def _shard_count(run: StoredRun) -> str:
    return str(run.first.options.get("shard") or "").partition("/")[2]


def _sharding(run: StoredRun) -> Hashable:
    return _task(run), _shard_count(run)


def _text(value: Any) -> str:
    return json.dumps(value, sort_keys=True, default=str)
