"""A run from plain prediction files or Python values."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from spatial_evals.data.offline import without_downloads
from spatial_evals.errors import InputError, OptionError, collecting, examples
from spatial_evals.evaluation import Evaluation
from spatial_evals.extend.benchmark import Benchmark
from spatial_evals.files.rows import Row
from spatial_evals.identity import Identity
from spatial_evals.records import Item, Question, Reply
from spatial_evals.run import Run
from spatial_evals.runs.formats import batches, fields, plain
from spatial_evals.runs.formats.advice import FixableInputError, Flags, with_advice
from spatial_evals.runs.formats.answers import read_answers
from spatial_evals.runs.formats.exported import FIELD, Origin
from spatial_evals.runs.formats.joining import identify
from spatial_evals.runs.formats.records import Record, cell_value
from spatial_evals.runs.formats.unknown_ids import count_unknown_ids, mismatches
from spatial_evals.runs.inputs import Input, Reading
from spatial_evals.runs.log import Damage
from spatial_evals.runs.merging import merge

# Items made from the references that prediction files carry, for scoring without the data set.


def own_items(
    evaluation: Evaluation, records: Sequence[Record], is_asked: bool, notes: list[str]
) -> Sequence[Item]:
    """The records' items, to take the place of the split. Records without an id are numbered.

    ``is_asked`` says that the user has asked for upstream's scorer as it is.
    """
    entry, unchecked = evaluation.entry, evaluation.benchmark.has_lax_scorer
    if entry.extractor in ("layout", "boxes") or not evaluation.has_answers:
        raise OptionError(
            f"{entry.name} {evaluation.settings.split} is not scored against text references. "
            "Leave out --inline-references."
        )
    _check_references(records, unchecked, is_asked, notes)
    by_id: dict[str, Item] = {}
    for number, record in enumerate(records, 1):
        record.id = record.id or f"record{number}"
        item = _item(record, unchecked)
        if by_id.setdefault(item.id, item).references != item.references:
            raise record.row.error(f"{item.id} occurred before with other references. Give each id once.")
    return evaluation.benchmark.adopt(list(by_id.values()))


def _is_bare(record: Record) -> bool:
    """Whether response_gt is one text in a JSON record, where a lax scorer expects a list."""
    value = record.row.fields.get("response_gt")
    return not record.from_table and isinstance(value, str) and cell_value(value, textual=True) == value


def _check_references(records: Sequence[Record], unchecked: bool, is_asked: bool, notes: list[str]) -> None:
    if lacking := [record for record in records if not record.references]:
        problem = f"{lacking[0].where}: there is no {fields.REFERENCES[0]} ({len(lacking):,} such records)."
        if not unchecked or not all("response_pred" in record.row.fields for record in lacking):
            raise InputError(f"{problem} Leave out --inline-references to score against the data set.")
        notes.append(f"{problem} They count as wrong, as in this protocol's scorer.")
    if unchecked and (bare := list(filter(_is_bare, records))):
        problem = (
            f"{bare[0].where}: response_gt is a text and not a list ({len(bare):,} such records). "
            "This protocol's scorer takes each letter for a reference, so these scores are meaningless. "
            "Make it a list, or use another --protocol."
        )
        if not is_asked:
            raise InputError(f"{problem} Naming this protocol gives upstream's number all the same.")
        notes.append(problem)


def _item(record: Record, unchecked: bool) -> Item:
    item_id = record.id or ""
    # Intervals resample scenes. An item that names none stands for a scene of its own.
    named = re.search(r"scene\d{4}", item_id)
    scene_id = record.scene_id or (f"{named[0]}_00" if named else item_id)
    references = tuple("".join(record.references)) if unchecked and _is_bare(record) else record.references
    return Item(Question(item_id, scene_id, record.question, record.situation), references)


# Reading the files.


def run_from_files(
    name: str, sources: Sequence[Input], reading: Reading, flags: Mapping[str, Any]
) -> tuple[Evaluation, Run]:
    if reading.epoch not in (None, 1):
        raise OptionError("Only a host's log has epochs. Leave out --epoch.")
    warnings: dict[str, None] = {}
    try:
        with collecting(warnings):
            evaluation, run = _read(name, sources, reading, flags)
        return evaluation, replace(run, notes=[*run.notes, *warnings])
    except FixableInputError as error:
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
    if reading.inline_references and FIELD in flags:
        raise OptionError("An export's items are those of the data set. Leave out --inline-references.")
    origin = Origin(name, flags)
    notes: list[str] = []
    located: list[tuple[str, Reply]] = []
    tables: list[list[Row]] = []
    telling: list[Row] = []
    for source in sources:
        is_usual = source.value is not None or reading.inline_references or reading.named_fields
        own = None if is_usual else origin.evaluation.benchmark.read_predictions(source.path)
        if own is None:
            tables.append(_rows(source, reading, origin.evaluation.benchmark, notes))
            text = source.content and source.content.text
            telling += tables[-1] if not text or "item-" in text or "signature" in text else []
        else:
            located += [(str(source.path), reply) for reply in own]
    if not reading.inline_references:
        origin.settle(telling, [(where, reply.id) for where, reply in located])
    if origin.is_known:
        tables = [list(map(origin.restored_row, rows)) for rows in tables]
        located = [(where, replace(reply, id=origin.restored(reply.id))) for where, reply in located]
    evaluation = origin.evaluation
    files = [_records(rows, reading, evaluation.benchmark, notes) for rows in tables]
    records = [record for file in files for record in file]

    if not reading.inline_references:
        origin.restore_scenes(records, reading.id_field)
    identify(evaluation, files, reading, notes)
    unknown = 0
    if reading.inline_references:
        is_asked = "protocol" in flags or evaluation.settings.credit_blanks
        evaluation = evaluation.with_items(own_items(evaluation, records, is_asked, notes))
    else:
        unknown = count_unknown_ids(evaluation, located, records, reading, notes)
        notes += mismatches(records, evaluation, reading)
    for file in files:
        read_answers(evaluation, file, reading, notes)
    if "protocol" not in flags:
        notes += _other_protocols(evaluation, files)
    located += [(record.where, _reply(record)) for record in records]

    replies = merge(pair for pair in located if pair[1].id in evaluation.items_by_id)
    given = {reply.id for reply in replies}
    if given.isdisjoint(item.id for item in evaluation.selection):
        raise InputError(
            f"No prediction in {examples(source.path for source in sources)} is for an item being scored. "
            "Check the benchmark, and any subset or shard."
        )
    model, places = reading.model or _model(records), {reply.id: where for where, reply in located}
    asked = [item.id for item in evaluation.selection if item.id in given or not reading.partial]
    identity = Identity(model or "", is_named=bool(reading.model))
    facts: dict[str, Any] = {"notes": notes, "places": places, "unknown": unknown, "identity": identity}
    run = Run(evaluation.options, asked, replies, model, **facts)
    paths = [source.path for source in sources if source.value is None]
    return evaluation, run if reading.inline_references else origin.confirmed(run, paths, reading.partial)


def _named(reading: Reading, benchmark: Benchmark) -> list[str]:
    return [*reading.named_fields, *benchmark.id_fields, *benchmark.prediction_fields]


def _rows(source: Input, reading: Reading, benchmark: Benchmark, notes: list[str]) -> list[Row]:
    path, named = source.path, _named(reading, benchmark)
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
            raise FixableInputError(
                damage.problem, remedies, "Mend the file.", "Such lines can be skipped with {}."
            )
        notes += damage.notes(skip=True)
    if not rows:
        raise InputError(f"There are no records in {path}. Check that this is the right file.")
    return rows


def _records(rows: list[Row], reading: Reading, benchmark: Benchmark, notes: list[str]) -> list[Record]:
    from_table, named = rows[0].from_table, _named(reading, benchmark)
    rows = plain.without_summary(
        benchmark.translate(rows, benchmark.settings.box_format, notes), named, notes
    )
    answers = [*filter(None, [reading.prediction_field]), *benchmark.prediction_fields]
    return [Record.of(row, from_table, reading.named_fields, answers) for row in rows]


def _reply(record: Record) -> Reply:
    if record.served:
        return replace(record.served, id=record.id or "", content=record.content)
    return Reply(record.id or "", record.content)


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
    """The one model that the records name."""
    named = {str(record.row.fields["model_id"]): record for record in records if record.row.has("model_id")}
    served = ((batches.model_in(record.row.fields), record) for record in records if record.served)
    named = named or {name: record for name, record in served if name}
    if len(named) > 1:
        raise InputError(
            "The predictions are of several models: "
            f"{examples(f'{n} ({r.where})' for n, r in named.items())}. "
            "Score them one at a time or, if they are one model, name it with --model."
        )
    return next(iter(named), None)
