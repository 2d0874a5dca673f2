"""A run from plain prediction files or Python values."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from spatial_evals.errors import InputError, OptionError, examples
from spatial_evals.evaluation import Evaluation
from spatial_evals.extend.benchmark import Benchmark
from spatial_evals.log import Damage
from spatial_evals.options import EXTERNAL
from spatial_evals.predictions import fields, inline
from spatial_evals.predictions.layouts import plain
from spatial_evals.predictions.joining.identify import assign_ids, join_on_text
from spatial_evals.predictions.merging import merge
from spatial_evals.predictions.records import Record, answer_fields, cell_value, settle
from spatial_evals.predictions.sources import Input, Reading
from spatial_evals.records import Item, Reply
from spatial_evals.run import Run


def run_from_files(
    name: str, sources: Sequence[Input], reading: Reading, flags: Mapping[str, Any]
) -> tuple[Evaluation, Run]:
    if reading.epoch not in (None, 1):
        raise OptionError("Only a host's log has epochs. Leave out --epoch.")
    evaluation = Evaluation(name, **{"context": EXTERNAL, "extract": "none", **flags})
    notes: list[str] = []
    located: list[tuple[str, Reply]] = []
    files: list[list[Record]] = []
    for source in sources:
        is_usual = source.value is not None or reading.inline_references or _named_fields(reading)
        own = None if is_usual else evaluation.benchmark.read_predictions(source.path)
        if own is None:
            files.append(_records(source, reading, evaluation.benchmark, notes))
        else:
            located += [(str(source.path), reply) for reply in own]
    records = [record for file in files for record in file]

    _identify(evaluation, files, reading)
    if reading.inline_references:
        evaluation = evaluation.with_items(inline.own_items(evaluation, records, notes))
    else:
        _refuse_strangers(evaluation, located, records)
        notes += _mismatches(records, evaluation)
    for file in files:
        _read_answers(evaluation, file, reading, notes)
    located += [(record.where, Reply(record.id or "", record.content)) for record in records]

    replies = [reply for reply in merge(located) if reply.id in evaluation.items_by_id]
    given = {reply.id for reply in replies}
    if given.isdisjoint(item.id for item in evaluation.selection):
        raise InputError(
            f"No prediction in {examples(source.path for source in sources)} is for an item being scored. "
            "Check the benchmark, and any subset or shard."
        )
    model, places = reading.model or _model(records), {reply.id: where for where, reply in located}
    asked = [item.id for item in evaluation.selection if item.id in given or not reading.partial]
    return evaluation, Run(evaluation.options, asked, replies, model, notes=notes, places=places)


def _named_fields(reading: Reading) -> list[str]:
    return [name for name in (reading.id_field, reading.prediction_field) if name]


def _records(source: Input, reading: Reading, benchmark: Benchmark, notes: list[str]) -> list[Record]:
    path, named = source.path, [*_named_fields(reading), *benchmark.id_fields]
    if source.value is not None:
        rows, from_table = plain.value_rows(source.value, path, named), False
    elif source.content is None:
        kind = "a folder with no log of a spatial-evals task" if path.is_dir() else "the log of another task"
        raise InputError(f"{path} is {kind}. Name the prediction files.")
    else:
        damage, from_table = Damage(path), not plain.is_json(source.content)
        rows = plain.file_rows(source.content, path, named, damage)
        notes += damage.notes(reading.skip_damaged)
    if not rows:
        raise InputError(f"There are no records in {path}. Check that this is the right file.")
    return [Record(row, from_table) for row in benchmark.translate(rows, notes)]


def _identify(evaluation: Evaluation, files: Sequence[Sequence[Record]], reading: Reading) -> None:
    """Give every record its id."""
    known = {} if reading.inline_references else evaluation.items_by_id
    names = (*evaluation.benchmark.id_fields, *fields.IDS)
    nameless = [r for file in files if not assign_ids(file, known, names, reading.id_field) for r in file]
    if not nameless:
        given = [(file[0].row.path, [record.id or "" for record in file]) for file in files]
        for file, ids in zip(files, evaluation.benchmark.official_ids(given), strict=True):
            for record, item_id in zip(file, ids, strict=True):
                record.id = item_id
    elif not reading.inline_references:
        join_on_text(nameless, list(known.values()), evaluation.label, names[0])


def _read_answers(evaluation: Evaluation, file: Sequence[Record], reading: Reading, notes: list[str]) -> None:
    chosen, lax = reading.prediction_field, evaluation.benchmark.has_lax_scorer
    for record in file:
        if item := evaluation.items_by_id.get(record.id or ""):
            record.row = evaluation.benchmark.restate(record.row, item)
    names = [chosen] if chosen else answer_fields(file, evaluation.items_by_id, notes)
    present = list(dict.fromkeys(name for record in file for name in record.row.fields))
    unchecked = reading.inline_references and lax
    if set(present).isdisjoint(names) and (chosen or not unchecked or set(present) - set(fields.KNOWN)):
        raise InputError(
            f"{file[0].row.path} has no field {chosen or 'with a prediction'} (its fields: "
            f"{', '.join(present[:12])}). Name the right one with --prediction-field."
        )
    textual = evaluation.entry.extractor not in ("layout", "boxes")
    for record in file:
        values = {name: record.row.fields[name] for name in names if record.row.has(name)}
        if record.from_table:
            filled = {name: cell for name, cell in values.items() if cell} or values
            values = {name: cell_value(cell, textual) for name, cell in filled.items()}
        # A lax scorer would take a ranked list for candidates, any of which may be right.
        record.content = settle(record.row, values, prefer_ranked=not lax)
    if textual and evaluation.settings.extract == "none":
        notes += _doubtful_texts(file)
    for record in file:
        record.content = evaluation.benchmark.with_record(record.content, record.row)


def _doubtful_texts(file: Sequence[Record]) -> list[str]:
    """What may have come from an editor or a spreadsheet and not from the model, and changes a score."""
    texts = [record for record in file if isinstance(record.content, str)]
    cells = [record for record in texts if record.from_table]
    doubts = {
        "Empty cells are scored as blank replies, so delete rows that have no prediction": [
            record for record in cells if not record.content
        ],
        "In cells, white space around an answer is scored as part of it": [
            record for record in cells if record.content != record.content.strip()
        ],
        "Answers with a no-break space, which upstream's scorers do not take for a space": [
            record for record in texts if "\xa0" in record.content or "\u202f" in record.content
        ],
    }
    return [f"{doubt}: {len(found):,}, first {found[0].where}." for doubt, found in doubts.items() if found]


def _refuse_strangers(
    evaluation: Evaluation, located: Sequence[tuple[str, Reply]], records: Sequence[Record]
) -> None:
    items, ignores = evaluation.items_by_id, evaluation.benchmark.ignores
    unknown = [(where, reply.id) for where, reply in located if reply.id not in items]
    unknown += [(record.where, record.id or "") for record in records if record.id not in items]
    if strangers := [(where, item_id) for where, item_id in unknown if not ignores(item_id)]:
        others = [split for split in evaluation.entry.splits if split != evaluation.settings.split]
        remedy = (
            f"Check the benchmark and --split (others: {', '.join(others)})"
            if others
            else "Check the benchmark"
        )
        raise InputError(
            f"{strangers[0][0]}: {evaluation.label} has no item {examples(i for _, i in strangers)}. "
            f"Its ids look like {next(iter(items))}. {remedy}."
        )


def _mismatches(records: Sequence[Record], evaluation: Evaluation) -> list[str]:
    """Ids recur across benchmarks and splits, so see whether the records describe these items."""

    def differs(record: Record, item: Item) -> bool:
        if record.scene_id not in ("", item.scene_id):
            return True
        if record.row.fields.get("response_gt") == list(item.references):
            return False
        own, official = (
            {text.strip().lower() for text in side} for side in (record.references, item.references)
        )
        return bool(own and official) and own.isdisjoint(official)

    items = evaluation.items_by_id
    odd = [record for record in records if record.id in items and differs(record, items[record.id])]
    if not odd:
        return []
    return [
        f"{len(odd):,} of {len(records):,} records name another scene or reference for their id than "
        f"{evaluation.label}, first {odd[0].where}. The data set's are used. Check the benchmark and split."
    ]


def _model(records: Sequence[Record]) -> str | None:
    names = {str(record.row.fields["model_id"]) for record in records if record.row.has("model_id")}
    return names.pop() if len(names) == 1 else None
