"""A scoring job from a host's log or a result file."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from spatial_evals.errors import InputError, OptionError, examples
from spatial_evals.evaluation import Evaluation
from spatial_evals.predictions.job import Job, Reading
from spatial_evals.predictions.logs import SELECTION, Run
from spatial_evals.records import Reply

# Signature fields that describe the scoring. The rest describe what the model saw, which only the run knows.
_SCORING_FIELDS = {"benchmark", "split", "data", "extract", "protocol", "subset"}
# Applying these would read files that only the prompts needed.
_PROMPT_OPTIONS = ("shots", "examples")


def job_from_run(run: Run, reading: Reading, flags: Mapping[str, Any]) -> Job:
    if reading.inline_references:
        raise OptionError(f"{run.path} carries no references of its own. Leave out --inline-references.")
    stored = {name: value for name, value in run.options.items() if _is_set_aside(name, value)}
    applied = {name: value for name, value in run.options.items() if name not in stored}
    original = evaluation_of(replace(run, options=applied), flags.get("data_dir"))
    changes = {name: value for name, value in flags.items() if name != "data_dir"}
    for name in changes.keys() & _PROMPT_OPTIONS if original.context else ():
        if str(changes.pop(name)) != str(stored.get(name)):
            raise OptionError(f"Scoring cannot change the {name} of {run.path}. Leave that option out.")
    evaluation = Evaluation(run.benchmark, **original.options | changes) if changes else original
    _refuse_other_prompts(run, original, evaluation)

    notes = run.warnings(reading.skip_damaged)
    replies = run.epochs[_epoch_index(run, reading.epoch, notes)]
    asked = {reply.id for reply in replies}.union(run.unanswered)
    if strangers := sorted(asked - evaluation.items_by_id.keys()):
        raise InputError(
            f"{run.path} has items that {evaluation.label} under {evaluation.data.root} lacks: "
            f"{examples(strangers)}. Give the run's data folder with --data-dir."
        )
    selected = evaluation.selection
    evaluation.items = [item for item in selected if item.id in asked]
    if not evaluation.items:
        raise InputError(f"{run.path} has none of the items being scored. Check the subset and the shard.")
    if len(evaluation.items) < len(selected):
        notes.append(
            f"Scored over the {len(evaluation.items):,} items that were asked, of {len(selected):,}."
        )

    if evaluation.settings.extract != original.settings.extract:
        replies = [_without_stale_verdict(reply, original, evaluation) for reply in replies]
    now = evaluation.signature_fields()
    notes += [
        f"{run.path} was made with {name} {run.signature_fields[name]}, and is scored here with {now[name]}."
        for name in ("benchmark", "data")
        if run.signature_fields.get(name, now[name]) != now[name]
    ]
    recorded = _recorded(run, original, evaluation)
    model, order = reading.model or run.model, list(run.signature_fields)
    return Job(evaluation, replies, reading.partial, model, recorded, stored, notes, field_order=order)


def _is_set_aside(name: str, value: Any) -> bool:
    """Whether a stored option is only passed on to the report."""
    is_path = isinstance(value, str) and name != "data_dir" and Path(value).is_absolute()
    return name in (*SELECTION, *_PROMPT_OPTIONS) or (is_path and not Path(value).exists())


def evaluation_of(run: Run, data_dir: Path | str | None = None) -> Evaluation:
    """The run's evaluation on this machine, over the whole split: the run's own ids say what was asked."""
    options = {name: value for name, value in run.options.items() if name not in SELECTION}
    if data_dir or not options.get("data_dir"):
        return Evaluation(run.benchmark, **options | {"data_dir": data_dir})
    stored = Evaluation(run.benchmark, **options)
    is_usable = stored.data.root.is_dir() and not stored.missing_files
    return stored if is_usable else Evaluation(run.benchmark, **options | {"data_dir": None})


def _refuse_other_prompts(run: Run, original: Evaluation, evaluation: Evaluation) -> None:
    def facts(of: Evaluation) -> dict[str, Any]:
        main = of.settings.model_dump(include={"context", "split", "seed"})
        return main | (of.context.options.model_dump() if of.context else {})

    before, after = facts(original), facts(evaluation)
    if original.context is None:  # a result of plain files may be told its context later
        before["context"] = after["context"]
    for name, value in before.items():
        if after.get(name) != value:
            raise OptionError(
                f"{run.path} was made with {name} {value}, which scoring cannot change to {after.get(name)}. "
                "Leave that option out."
            )


def _without_stale_verdict(reply: Reply, original: Evaluation, evaluation: Evaluation) -> Reply:
    if reply.judgement and original.predict(reply).answer != evaluation.predict(reply).answer:
        return replace(reply, judgement=None)
    return reply


def _epoch_index(run: Run, epoch: int | None, notes: list[str]) -> int:
    count = len(run.epochs)
    if epoch is not None and not 1 <= epoch <= count:
        raise OptionError(f"{run.path} has no epoch {epoch}. Choose from 1 to {count}.")
    if epoch is None and count > 1:
        notes.append(
            f"{run.path} has {count} epochs, and only the first is scored here; Inspect reports their mean. "
            "Choose another with --epoch."
        )
    return (epoch or 1) - 1


def _recorded(run: Run, original: Evaluation, evaluation: Evaluation) -> dict[str, str]:
    """The run's word on what the model saw, which holds even where its scenes are absent."""
    before, after = (of.signature_fields(of.benchmark.items) for of in (original, evaluation))
    ours = _SCORING_FIELDS.union(*(scorer.signature() for scorer in evaluation.scorers))
    return {
        name: value
        for name, value in run.signature_fields.items()
        if name not in ours and before.get(name) == after.get(name)
    }
