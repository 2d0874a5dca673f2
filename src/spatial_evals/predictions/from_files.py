"""A run from plain prediction files or Python values."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from spatial_evals.data.offline import without_downloads
from spatial_evals.errors import InputError, OptionError, examples
from spatial_evals.evaluation import Evaluation
from spatial_evals.extend.benchmark import Benchmark
from spatial_evals.log import Damage
from spatial_evals.options import EXTERNAL
from spatial_evals.predictions import inline
from spatial_evals.predictions.advice import Flags, MendableError, with_advice
from spatial_evals.predictions.answers import read_answers
from spatial_evals.predictions.joining.exported import restore_items
from spatial_evals.predictions.joining.identify import identify
from spatial_evals.predictions.joining.strangers import count_strangers, mismatches
from spatial_evals.predictions.layouts import plain
from spatial_evals.predictions.merging import merge
from spatial_evals.predictions.records import Record
from spatial_evals.predictions.sources import Input, Reading
from spatial_evals.records import Reply
from spatial_evals.run import Run


def run_from_files(
    name: str, sources: Sequence[Input], reading: Reading, flags: Mapping[str, Any]
) -> tuple[Evaluation, Run]:
    if reading.epoch not in (None, 1):
        raise OptionError("Only a host's log has epochs. Leave out --epoch.")
    try:
        return _read(name, sources, reading, flags)
    except MendableError as error:
        with without_downloads():
            raise with_advice(error, partial(_attempt, name, sources, reading, flags)) from None


def _attempt(
    name: str, sources: Sequence[Input], reading: Reading, flags: Mapping[str, Any], changes: Flags
) -> None:
    """Raise unless, with these changes, the files give answers that can be scored."""
    own = {flag: value for flag, value in changes.items() if hasattr(reading, flag)}
    others = {flag: value for flag, value in changes.items() if flag not in own}
    evaluation, run = _read(name, sources, replace(reading, **own), {**flags, **others})
    predictions = [evaluation.predict(reply) for reply in run.replies if isinstance(reply, Reply)]
    if changes.keys() & {"prediction_field", "box_format"} and not any(
        prediction.ok for prediction in predictions
    ):
        raise InputError("Nothing is read as an answer.")


def _read(
    name: str, sources: Sequence[Input], reading: Reading, flags: Mapping[str, Any]
) -> tuple[Evaluation, Run]:
    evaluation = Evaluation(name, **{"context": EXTERNAL, "extract": "none", **flags})
    notes: list[str] = []
    located: list[tuple[str, Reply]] = []
    files: list[list[Record]] = []
    for source in sources:
        is_usual = source.value is not None or reading.inline_references or reading.named_fields
        own = None if is_usual else evaluation.benchmark.read_predictions(source.path)
        if own is None:
            files.append(_records(source, reading, evaluation.benchmark, notes))
        else:
            located += [(str(source.path), reply) for reply in own]
    records = [record for file in files for record in file]

    if not reading.inline_references:
        restore_items(evaluation, records, reading.id_field, notes)
    identify(evaluation, files, reading, notes)
    unknown = 0
    if reading.inline_references:
        evaluation = evaluation.with_items(inline.own_items(evaluation, records, notes))
    else:
        unknown = count_strangers(evaluation, located, records, reading, notes)
        notes += mismatches(records, evaluation)
    for file in files:
        read_answers(evaluation, file, reading, notes)
    if "protocol" not in flags:
        notes += _other_protocols(evaluation, files)
    located += _replies(records)

    replies = merge(pair for pair in located if pair[1].id in evaluation.items_by_id)
    given = {reply.id for reply in replies}
    if given.isdisjoint(item.id for item in evaluation.selection):
        raise InputError(
            f"No prediction in {examples(source.path for source in sources)} is for an item being scored. "
            "Check the benchmark, and any subset or shard."
        )
    model, places = reading.model or _model(records), {reply.id: where for where, reply in located}
    asked = [item.id for item in evaluation.selection if item.id in given or not reading.partial]
    run = Run(evaluation.options, asked, replies, model, notes=notes, places=places, unknown=unknown)
    return evaluation, run


def _records(source: Input, reading: Reading, benchmark: Benchmark, notes: list[str]) -> list[Record]:
    path, named = source.path, [*reading.named_fields, *benchmark.id_fields, *benchmark.prediction_fields]
    if source.value is not None:
        rows = plain.value_rows(source.value, path, named)
    elif source.content is None:
        kind = "a folder with no log of a spatial-evals task" if path.is_dir() else "the log of another task"
        raise InputError(f"{path} is {kind}. Name the prediction files.")
    else:
        damage = Damage(path)
        rows = plain.file_rows(source.content, named, damage)
        if damage.places and not reading.skip_damaged:
            remedies = [{"skip_damaged": True}]
            raise MendableError(
                damage.problem, remedies, "Mend the file.", "Such lines can be skipped with {}."
            )
        notes += damage.notes(skip=True)
    if not rows:
        raise InputError(f"There are no records in {path}. Check that this is the right file.")
    from_table = rows[0].from_table
    rows = plain.without_summary(benchmark.translate(rows, reading.box_format, notes), named, notes)
    answers = [*filter(None, [reading.prediction_field]), *benchmark.prediction_fields]
    return [Record.of(row, from_table, reading.named_fields, answers) for row in rows]


def _replies(records: Sequence[Record]) -> list[tuple[str, Reply]]:
    """A failed request gives way to the reply that a retry got."""
    answered = {record.id for record in records if record.content is not None}
    return [
        (
            record.where,
            Reply(record.id or "", record.content, bool(record.outcome and record.outcome.truncated)),
        )
        for record in records
        if not (record.outcome and record.content is None and record.id in answered)
    ]


def _other_protocols(evaluation: Evaluation, files: Sequence[Sequence[Record]]) -> list[str]:
    used, notes = evaluation.settings.protocol, {}
    for row in (file[0].row for file in files if evaluation.has_answers):
        for tool, protocol, names in evaluation.benchmark.tool_layouts:
            if (
                row.fields.keys() >= set(names)
                and protocol != used
                and protocol in evaluation.entry.protocols
            ):
                notes[tool] = (
                    f"{row.path} has the layout of {tool}, whose own scores follow the protocol {protocol}. "
                    f"These follow {used}. To compare with its published figures, use --protocol {protocol}."
                )
                break
    return list(notes.values())


def _model(records: Sequence[Record]) -> str | None:
    names = {str(record.row.fields["model_id"]) for record in records if record.row.has("model_id")}
    names = names or {record.outcome.model for record in records if record.outcome and record.outcome.model}
    return names.pop() if len(names) == 1 else None
