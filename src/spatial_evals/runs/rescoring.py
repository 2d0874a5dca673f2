"""A run from a host's log or a result file, with the evaluation that scores it here."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from spatial_evals.errors import InputError, OptionError, examples
from spatial_evals.evaluation import Evaluation
from spatial_evals.options import EXTERNAL, Shapes
from spatial_evals.records import Reply
from spatial_evals.report import Report
from spatial_evals.run import Run
from spatial_evals.runs.inputs import Reading
from spatial_evals.runs.log import Log
from spatial_evals.scene.formats.scene_json import content_hash, read_scene, read_table
from spatial_evals.scene.proposals.options import ObjectOptions

# An id in a stored reply means an object that the model was shown, so scoring needs the same ones.

_FIELD, _TRUE = "candidates", "ground-truth"


def as_it_was_asked(log: Log, options: dict[str, Any], notes: list[str]) -> dict[str, Any]:
    """The options, less a table that the run's model may never have seen.

    Release 0.1.0 preferred a ScanNet folder to ``object_table``, and signed either as ground truth.
    """
    if not _predates_own_candidates(log):
        return options
    if "object_table" in options and _is_the_runs_table(log, Evaluation(log.benchmark, **options)):
        return options
    if "table" in log.signature_fields.get("objects", ""):
        notes.append(
            f"{log.path} was made with the table {log.options['object_table']}, which is gone, has changed "
            "or gave only some scenes. Ids are read as true ones, which is wrong if it held detections."
        )
    return {name: value for name, value in options.items() if name != "object_table"}


def _predates_own_candidates(log: Log) -> bool:
    return bool(log.options.get("object_table")) and log.signature_fields.get(_FIELD) == _TRUE


def _is_the_runs_table(log: Log, evaluation: Evaluation) -> bool:
    if not evaluation.scenes.replaced or evaluation.scenes.predicted:
        return False
    path = Path(evaluation.values["object_table"])
    table = read_table(path)
    scenes = [read_scene(key, table[key], path) for key in evaluation.scenes.readable_ids]
    # That release knew fewer names for a colour, and not the one in the ready-made proposals.
    plain = [replace(one, objects=tuple(replace(thing, rgb=None) for thing in one.objects)) for one in scenes]
    return log.signature_fields.get("objects") in {f"table-{content_hash(read)}" for read in (scenes, plain)}


def checked_candidates(log: Log, evaluation: Evaluation, changes: Collection[str]) -> dict[str, str]:
    """The signature's field, if the score depends on it. Raises unless the candidates are the run's.

    A result of plain files may be told now, by ``changes`` to its options, what its ids meant.
    """
    if not evaluation.benchmark.scores_candidates and not _had_other_candidates(log, evaluation):
        return {}
    then, now = log.signature_fields.get(_FIELD), evaluation.fixed_fields.get(_FIELD)
    retold = evaluation.context is None and not ObjectOptions.model_fields.keys().isdisjoint(changes)
    corrected = _predates_own_candidates(log) and _is_the_runs_table(log, evaluation)
    if then and now and then != now and not (retold or corrected):
        raise InputError(
            f"{log.path} was made with the candidates {then}, but those here are {now}, so its ids would "
            "name other boxes. Give the run's own objects with --object-table or --data-dir."
        )
    return {_FIELD: now} if now else {}


def _had_other_candidates(log: Log, evaluation: Evaluation) -> bool:
    """Whether the run's table is lost, where that matters to the score."""
    return log.signature_fields.get(_FIELD, _TRUE) != _TRUE and not evaluation.benchmark.needs_true_ids


# A run from a host's log or a result file, with the evaluation that scores it here.


def run_from_log(log: Log, reading: Reading, flags: Mapping[str, Any]) -> tuple[Evaluation, Run]:
    if reading.inline_references:
        raise OptionError(f"{log.path} carries no references of its own. Leave out --inline-references.")
    if reading.box_format:
        raise OptionError(f"{log.path} is a stored run, whose boxes are corners. Leave out --box-format.")
    asked_with = evaluation_of(log, flags.get("data_dir"))
    shapes = asked_with.shapes
    changes = {name: value for name, value in flags.items() if name != "data_dir"}
    _refuse_other_prompts(log, asked_with, changes)
    # What shaped only the prompts is not applied again: it would read files that only they needed.
    is_signed = log.signature_fields.get("context", EXTERNAL) != EXTERNAL
    idle = {name for name in asked_with.options | changes if is_signed and shapes(name) is Shapes.PROMPT}
    applied = {n: v for n, v in asked_with.options.items() if n not in idle and not _is_lost_file(n, v)}
    notes = log.warnings(reading.skip_damaged)
    if "object_table" not in changes:
        applied = as_it_was_asked(log, applied, notes)
    original = Evaluation(log.benchmark, **applied)
    changes = {name: value for name, value in changes.items() if name not in idle}
    evaluation = Evaluation(log.benchmark, **applied | changes) if changes else original
    candidates = checked_candidates(log, evaluation, changes)

    replies = log.epochs[_epoch_index(log, reading.epoch, notes)]
    answered = {reply.id for reply in replies}
    ids = answered.union(log.unanswered)
    if unknown := sorted(ids - evaluation.items_by_id.keys()):
        raise InputError(
            f"{log.path} has items that {evaluation.label} under {evaluation.data.root} lacks: "
            f"{examples(unknown)}. Give the run's data folder with --data-dir."
        )
    asked = [item.id for item in evaluation.selection if item.id in ids]
    if not asked:
        raise InputError(f"{log.path} has none of the items being scored. Check the subset and the shard.")
    if len(asked) < (selected := len(evaluation.selection)):
        notes.append(f"Scored over the {len(asked):,} items that were asked, of {selected:,}.")

    if evaluation.settings.extract != original.settings.extract:
        replies = [_without_stale_verdict(reply, original, evaluation) for reply in replies]
    before, now = original.fixed_fields, evaluation.fixed_fields
    notes += [
        f"{log.path} was made with {name} {log.signature_fields[name]}, and is scored here with {now[name]}."
        for name in ("benchmark", "data", "extract")
        if log.signature_fields.get(name, before[name]) != before[name]
    ]
    # A result that is told its context only now has no record of its prompts: the evaluation signs those.
    changed = {name: now.get(name) for name in before if name != "context" and before[name] != now.get(name)}
    recorded = {
        name: value for name, value in (dict(log.signature_fields) | changed | candidates).items() if value
    }
    stored = {name: value for name, value in log.options.items() if name != "data_dir"}
    return evaluation, Run(
        stored | evaluation.options,
        [item_id for item_id in asked if item_id in answered or not reading.partial],
        replies,
        reading.model or log.model,
        log.generation,
        recorded,
        notes,
        malformed="wrong",
        sent=log.sent,
    )


def _is_lost_file(name: str, value: Any) -> bool:
    is_path = isinstance(value, str) and name != "data_dir" and Path(value).is_absolute()
    return is_path and not Path(value).exists()


def evaluation_of(stored: Log | Report, data_dir: Path | str | None = None) -> Evaluation:
    """The run's evaluation on this machine, over the whole split: the run's own ids say what was asked."""
    whole = Evaluation(stored.benchmark, **stored.options)
    options = {n: value for n, value in stored.options.items() if whole.shapes(n) is not Shapes.SELECTION}
    if data_dir or not whole.data.root.is_dir() or whole.missing_files:
        options["data_dir"] = data_dir
    return Evaluation(stored.benchmark, **options)


def _refuse_other_prompts(log: Log, asked_with: Evaluation, changes: Mapping[str, Any]) -> None:
    wanted = Evaluation(log.benchmark, **{**asked_with.options, **changes}) if changes else asked_with
    # A result of plain files may be told later how its model was asked, but not about other items.
    fixed = Shapes.PROMPT if asked_with.context else Shapes.ALL
    for name in changes:
        before, after = asked_with.values.get(name), wanted.values.get(name)
        if fixed in wanted.shapes(name) and before != after:
            raise OptionError(
                f"{log.path} was made with {name} {before}, which scoring cannot change to {after}. "
                "Leave that option out."
            )


def _without_stale_verdict(reply: Reply, original: Evaluation, evaluation: Evaluation) -> Reply:
    if reply.judgement and original.predict(reply).answer != evaluation.predict(reply).answer:
        return replace(reply, judgement=None)
    return reply


def _epoch_index(log: Log, epoch: int | None, notes: list[str]) -> int:
    count = len(log.epochs)
    if epoch is not None and not 1 <= epoch <= count:
        raise OptionError(f"{log.path} has no epoch {epoch}. Choose from 1 to {count}.")
    if epoch is None and count > 1:
        notes.insert(
            0,
            f"{log.path} has {count} epochs, and only the first is scored here; its host reports their mean. "
            "Choose another with --epoch.",
        )
    return (epoch or 1) - 1
