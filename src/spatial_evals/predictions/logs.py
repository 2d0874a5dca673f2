"""A run: the replies in a host's log or a result file, with the options that made them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from spatial_evals.errors import InputError, OptionError, SpatialEvalsError, examples
from spatial_evals.predictions.damage import Damage
from spatial_evals.predictions.merging import merge
from spatial_evals.records import Reply
from spatial_evals.report import Report

SELECTION = ("shard", "subset")


@dataclass(frozen=True)
class Run:
    path: Path
    benchmark: str
    options: Mapping[str, Any]
    signature_fields: Mapping[str, str]
    model: str | None
    # Called on first use: a log may hold other tasks, whose samples nobody wants.
    read_epochs: Callable[[], Sequence[Sequence[Reply]]] = field(repr=False)
    unanswered: Sequence[str] = ()  # ids that were scored without a reply
    notes: Sequence[str] = ()
    damage: Sequence[Damage] = ()  # complete once the epochs are read
    report: Report | None = field(default=None, repr=False)  # a result file's own scores

    @cached_property
    def epochs(self) -> Sequence[Sequence[Reply]]:
        """The replies of each epoch or repeat, in order."""
        with reading_log(self.path):
            return self.read_epochs()

    def warnings(self, skip_damaged: bool = False) -> list[str]:
        """Reads the replies, and raises if some are damaged and may not be skipped."""
        epochs = self.epochs
        skipped = [note for damage in self.damage for note in damage.notes(skip_damaged)]
        if not epochs:
            raise InputError(f"{self.path} holds no replies. Check that this is the right file.")
        return list(dict.fromkeys([*self.notes, *skipped]))


@contextmanager
def reading_log(path: Path) -> Iterator[None]:
    """Turns a log of an unexpected shape into a message."""
    try:
        yield
    except SpatialEvalsError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise InputError(
            f"{path} is a damaged log ({type(error).__name__}: {error}). Get it again."
        ) from None


def stored_run(
    stored: Mapping[str, Any],
    path: Path,
    model: str | None,
    read_epochs: Callable[[], Sequence[Sequence[Reply]]],
    notes: Sequence[str] = (),
) -> Run:
    """``stored`` is what both host adapters keep under ``spatial_evals``."""
    fields = dict(stored["signature_fields"])
    return Run(path, str(stored["benchmark"]), dict(stored["options"]), fields, model, read_epochs, (), notes)


def run_of_result(report: Report, path: Path) -> Run:
    predictions = [item.prediction for item in report.items]
    replies = [
        Reply(p.id, p.reply, p.status == "truncated", p.judgement)
        for p in predictions
        if p.status != "missing"
    ]
    unanswered = [prediction.id for prediction in predictions if prediction.status == "missing"]
    facts = (report.benchmark, report.options, report.signature_fields, report.model)
    return Run(path, *facts, lambda: [replies], unanswered, report=report)


def one_run(runs: Sequence[Run], flags: Mapping[str, Any], model: str | None = None) -> Run:
    """Shards as one run. They may differ only in their items and in what the flags settle."""
    first = runs[0]
    if len(runs) == 1:
        return first
    for other in runs[1:]:
        if differences := _differences(first, other, flags, model):
            raise InputError(
                f"{first.path} and {other.path} are not shards of one run: {'; '.join(differences)}. "
                "Score them one at a time."
            )
    options = {name: value for run in reversed(runs) for name, value in run.options.items()}
    for name in SELECTION:
        if any(run.options.get(name) != options.get(name) for run in runs):
            del options[name]
    counts = {len(run.epochs) for run in runs}
    if len(counts) > 1:
        raise InputError(
            f"{examples(run.path for run in runs)} differ in their epochs. Score them one at a time."
        )
    epochs = [
        merge((str(run.path), reply) for run in runs for reply in run.epochs[index])
        for index in range(counts.pop())
    ]
    return Run(
        first.path,
        first.benchmark,
        options,
        {name: value for name, value in first.signature_fields.items() if name != "subset"},
        next((run.model for run in runs if run.model), None),
        lambda: epochs,
        [item_id for run in runs for item_id in run.unanswered],
        [note for run in runs for note in run.notes],
        [damage for run in runs for damage in run.damage],
    )


def _differences(first: Run, other: Run, flags: Mapping[str, Any], model: str | None) -> list[str]:
    pairs = {
        name: (first.signature_fields.get(name), other.signature_fields.get(name))
        for name in {**first.signature_fields, **other.signature_fields}
    }
    for name in first.options.keys() & other.options.keys():
        values = (first.options[name], other.options[name])
        if not any(isinstance(value, str) and Path(value).is_absolute() for value in values):
            pairs.setdefault(name, values)  # paths may differ from machine to machine
    if model is None and first.model and other.model:
        pairs["model"] = (first.model, other.model)
    settled = {*SELECTION, "data_dir", "submission", *flags.keys() & {"protocol", "extract"}}
    return [
        f"{name} is {one} in one and {two} in the other"
        for name, (one, two) in pairs.items()
        if one != two and name not in settled
    ]


def runs_for(runs: Sequence[Run], path: Path, benchmark: str | None, context: str | None) -> list[Run]:
    """Those of one file's or folder's runs that are meant: lm-eval keeps several tasks together."""
    held = ", ".join(dict.fromkeys(f"{run.benchmark} ({run.options.get('context')})" for run in runs))
    wanted = [run for run in runs if benchmark in (None, run.benchmark)]
    if not wanted:
        raise OptionError(f"{path} is a run of {held}, not of {benchmark}. Name that benchmark.")
    wanted = [run for run in wanted if run.options.get("context") == context] or wanted
    if len({(run.benchmark, run.options.get("context")) for run in wanted}) > 1:
        raise InputError(
            f"{path} holds several runs: {held}. Give one log or samples file, or choose with --context."
        )
    return wanted
