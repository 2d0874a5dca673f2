"""A run from a host's log, a result file or the shards of one, with the evaluation that scores it here."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from spatial_evals.errors import InputError, OptionError, examples
from spatial_evals.evaluation import Evaluation, evaluation_of
from spatial_evals.options import EXTERNAL, Shapes
from spatial_evals.run import Run
from spatial_evals.runs.inputs import Reading
from spatial_evals.runs.log import Log
from spatial_evals.runs.merging import joined, options_of
from spatial_evals.scene.formats.scene_json import content_hash, read_scene, read_table
from spatial_evals.scene.proposals.options import ObjectOptions
from spatial_evals.scorers.boxes.geometry import CENTER_SIZE

_CANDIDATES, _TRUE = "candidates", "ground-truth"


def run_from_logs(logs: Sequence[Log], reading: Reading, flags: Mapping[str, Any]) -> tuple[Evaluation, Run]:
    first, stored = logs[0], options_of(logs)
    if reading.inline_references:
        raise OptionError(f"{first.path} carries no references of its own. Leave out --inline-references.")
    if len({log.options.get("box_format") for log in logs}) > 1 and "box_format" not in flags:
        raise InputError(f"{examples(log.path for log in logs)} differ in box_format. Score each alone.")
    if flags.get("box_format") == CENTER_SIZE and any(map(_has_converted_boxes, logs)):
        raise OptionError(f"{first.path} has its boxes as corners. Leave out --box-format.")
    present = {name: value for name, value in stored.items() if not _is_lost_file(name, value)}
    if first.signature_fields.get("answer") == "boxes":  # a lost template, too, may have asked for any form
        present |= {name: value for name, value in stored.items() if name == "prompt_file"}
    evaluation = evaluation_of(first.benchmark, present, **flags)
    changes = _changes(first.path, stored, evaluation, flags)
    log = joined(logs, evaluation, flags, reading.model)
    notes = log.warnings(reading.skip_damaged)
    recorded = evaluation.scored_otherwise(log.signature_fields) if changes else dict(log.signature_fields)
    if _predates_own_candidates(log) and "object_table" not in flags:
        evaluation = _as_it_was_asked(log, evaluation, notes)
    recorded |= _checked_candidates(log, evaluation, flags)

    replies = log.epochs[_epoch_index(log, reading.epoch, notes)]
    answered = {reply.id for reply in replies}
    ids = answered.union(log.unanswered)
    if unknown := sorted(ids - evaluation.items_by_id.keys()):
        raise InputError(
            f"{log.path} has items that {evaluation.label} under {evaluation.data.root} lacks: "
            f"{examples(unknown)}. Give the run's data folder with --data-dir."
        )
    asked = [item.id for item in evaluation.selection if item.id in (answered if reading.partial else ids)]
    if not asked:
        raise InputError(f"{log.path} has none of the items being scored. Check the subset and the shard.")
    if "extract" in changes:  # a verdict that names no case may be of another answer
        replies = [r if "case" in (r.judgement or {}) else replace(r, judgement=None) for r in replies]

    then, now = log.signature_fields, evaluation.signature_fields([], recorded)
    notes += [
        f"{log.path} was made with {name} {then[name]}, and is scored here with {now[name]}."
        for name in ("benchmark", "data", "extract")
        if then.get(name, now[name]) != now[name] and name not in changes
    ]
    options = {name: value for name, value in log.options.items() if name != "data_dir"} | evaluation.options
    asking: dict[str, Any] = {"malformed": "wrong", "sent": log.sent, "identity": log.identity}
    return evaluation, Run(options, asked, replies, log.model, log.generation, recorded, notes, **asking)


def _has_converted_boxes(log: Log) -> bool:
    """Up to 0.2.0, a result kept a file's boxes as corners, whatever they had been."""
    report = log.report
    return bool(report and report.has_old_intervals and any(item.prediction.ok for item in report.items))


def _is_lost_file(name: str, value: Any) -> bool:
    is_path = isinstance(value, str) and name != "data_dir" and Path(value).is_absolute()
    return is_path and not Path(value).exists()


def _changes(
    path: Path, stored: Mapping[str, Any], evaluation: Evaluation, flags: Mapping[str, Any]
) -> set[str]:
    """The options that the flags change, which must leave the prompts as they were."""
    # A result of plain files may be told later how its model was asked, but not about other items.
    fixed = Shapes.ALL if stored.get("context", EXTERNAL) == EXTERNAL else Shapes.PROMPT
    changes = set()
    for name, field in evaluation.option_fields.items():
        before = stored.get(name, None if field.is_required() else to_jsonable_python(field.get_default()))
        after, shapes = evaluation.values[name] if name in flags else before, evaluation.shapes(name)
        if before != after and fixed in shapes:
            raise OptionError(
                f"{path} was made with {name} {before}, which scoring cannot change to {after}. "
                "Leave that option out."
            )
        if before != after and shapes not in (Shapes.NOTHING, Shapes.SELECTION):
            changes.add(name)
    return changes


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


def _checked_candidates(log: Log, evaluation: Evaluation, flags: Mapping[str, Any]) -> dict[str, str]:
    """An id in a stored reply means an object that the model was shown, so scoring needs the same ones.

    A result of plain files may be told now what its ids meant.
    """
    then, benchmark = log.signature_fields.get(_CANDIDATES), evaluation.benchmark
    if not benchmark.scores_candidates and (then in (None, _TRUE) or benchmark.needs_true_ids):
        return {}
    now = benchmark.signature().get(_CANDIDATES)
    retold = evaluation.context is None and not ObjectOptions.model_fields.keys().isdisjoint(flags)
    corrected = _predates_own_candidates(log) and _is_the_runs_table(log, evaluation)
    if then and now and then != now and not (retold or corrected):
        raise InputError(
            f"{log.path} was made with the candidates {then}, but those here are {now}, so its ids would "
            "name other boxes. Give the run's own objects with --object-table or --data-dir."
        )
    return {_CANDIDATES: now} if now else {}


def _predates_own_candidates(log: Log) -> bool:
    """Release 0.1.0 preferred a ScanNet folder to ``object_table``, and signed either as ground truth."""
    return bool(log.options.get("object_table")) and log.signature_fields.get(_CANDIDATES) == _TRUE


def _as_it_was_asked(log: Log, evaluation: Evaluation, notes: list[str]) -> Evaluation:
    """Without a table that the run's model may never have seen."""
    if _is_the_runs_table(log, evaluation):
        return evaluation
    if "table" in log.signature_fields.get("objects", ""):
        notes.append(
            f"{log.path} was made with the table {log.options['object_table']}, which is gone, has changed "
            "or gave only some scenes. Ids are read as true ones, which is wrong if it held detections."
        )
    return Evaluation(log.benchmark, **evaluation.options | {"object_table": None})


def _is_the_runs_table(log: Log, evaluation: Evaluation) -> bool:
    if not evaluation.scenes.replaced or evaluation.scenes.predicted:
        return False
    path = Path(evaluation.values["object_table"])
    table = read_table(path)
    scenes = [read_scene(key, table[key], path) for key in evaluation.scenes.readable_ids]
    # That release knew fewer names for a colour, and not the one in the ready-made proposals.
    plain = [replace(one, objects=tuple(replace(thing, rgb=None) for thing in one.objects)) for one in scenes]
    return log.signature_fields.get("objects") in {f"table-{content_hash(read)}" for read in (scenes, plain)}
