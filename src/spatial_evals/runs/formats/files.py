"""A run from prediction files or Python values: rows, their format, the join, and then the answers."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from spatial_evals.errors import InputError, OptionError, collecting, examples, warn_once
from spatial_evals.evaluation import Evaluation
from spatial_evals.extend.format import PLAIN, Format, formats_of, refuse_removed_hooks
from spatial_evals.files.opening import Content
from spatial_evals.files.reading import stem_of
from spatial_evals.files.rows import Row
from spatial_evals.identity import Identity
from spatial_evals.joining.ids import File, join
from spatial_evals.joining.records import Record
from spatial_evals.records import Item, Question, Reply
from spatial_evals.run import Run
from spatial_evals.runs.formats import batches
from spatial_evals.runs.formats.answers import read_answers
from spatial_evals.runs.formats.checks import check_descriptions, count_unknown
from spatial_evals.runs.formats.containers import Containers, in_scene
from spatial_evals.runs.formats.exported import FIELD, Provenance
from spatial_evals.runs.formats.general import GENERAL, format_of, records_of
from spatial_evals.runs.inputs import Input, Reading
from spatial_evals.runs.log import Damage
from spatial_evals.runs.merging import merge

# A file's rows, the format that opened it, if one did, and whether they may tell of an export.
_Table = tuple[list[Row], str, bool]


def run_from_files(
    name: str, sources: Sequence[Input], reading: Reading, flags: Mapping[str, Any]
) -> tuple[Evaluation, Run]:
    if reading.epoch not in (None, 1):
        raise OptionError("Only a host's log has epochs. Leave out --epoch.")
    if reading.inline_references and FIELD in flags:
        raise OptionError("An export's items are those of the data set. Leave out --inline-references.")
    notes: dict[str, None] = {}
    with collecting(notes):
        origin = Provenance(name, flags)
        files = _files(origin, sources, reading, {**flags, **asdict(reading)})
        evaluation, records, unknown = origin.evaluation, [record for file in files for record in file], 0
        if reading.inline_references:
            join(files, {}, evaluation.label)
            evaluation = evaluation.with_items(_own_items(evaluation, records))
            for file in files:
                file[0].format.benchmark = evaluation.benchmark
        else:
            origin.restore_scenes(records)
            join(files, evaluation.items_by_id, evaluation.label, {item.id for item in evaluation.selection})
            unknown = count_unknown(evaluation, records)
            check_descriptions(evaluation, records)
        for file in files:
            read_answers(evaluation, file)
        if "protocol" not in flags and evaluation.has_answers:
            _name_protocols(evaluation, files)

    located = [(record.where, _reply(record)) for record in records if record.id in evaluation.items_by_id]
    replies, places = merge(located), {reply.id: where for where, reply in located}
    if places.keys().isdisjoint(item.id for item in evaluation.selection):
        raise InputError(
            f"No prediction in {examples(source.path for source in sources)} is for an item being scored. "
            "Check the benchmark, and any subset or shard."
        )
    asked = [item.id for item in evaluation.selection if item.id in places or not reading.partial]
    model = reading.model or _model(records)
    facts: dict[str, Any] = {"notes": list(notes), "places": places, "unknown": unknown}
    facts["identity"] = Identity(model or "", is_named=bool(reading.model))
    facts["format"] = ", ".join(sorted({file[0].format.name for file in files}))
    run = Run(evaluation.options, asked, replies, model, **facts)
    paths = [source.path for source in sources if source.value is None]
    return evaluation, run if reading.inline_references else origin.confirmed(run, paths, reading.partial)


def _files(
    origin: Provenance, sources: Sequence[Input], reading: Reading, flags: dict[str, Any]
) -> list[File]:
    refuse_removed_hooks(origin.evaluation.benchmark)
    formats = formats_of(origin.evaluation.benchmark, flags, GENERAL)
    tables = [table for source in sources for table in _tables(source, formats, reading)]
    scenes = set[str]()
    if not reading.inline_references:
        origin.settle([row for rows, _, may_tell in tables if may_tell for row in rows])
        formats = formats_of(origin.evaluation.benchmark, flags, GENERAL)  # an export's options may differ
        scenes = {item.scene_id for item in origin.evaluation.benchmark.items}
    files: list[File] = []
    for rows, name, _ in tables:
        plain, path = formats[PLAIN], rows[0].path
        rows = [origin.restored_row(row, plain.id) for row in rows] if origin.is_known else rows
        rows = in_scene(rows, stem_of(path), plain.scene) if stem_of(path) in scenes else rows
        files.append(records_of(rows, formats[name] if name else format_of(rows, formats)))
        if not files[-1]:
            raise InputError(f"There are no predictions in {path}. Check that this is the right file.")
    return files


def _tables(source: Input, formats: Mapping[str, Format], reading: Reading) -> Iterator[_Table]:
    if source.value is not None:
        yield Containers(source.path, formats, reading.named_fields).of_value(source.value), "", True
        return
    for name, format in formats.items():
        if reading.prediction_format in (None, name) and (rows := format.open(source.path)):
            yield rows, name, True
            return
    paths = [] if source.content else _scene_files(source.path, formats[PLAIN])
    for content in [source.content] if source.content else map(Content.of, paths):
        damage = Damage(content.path)
        try:
            rows = Containers(content.path, formats, reading.named_fields).of_file(content, damage)
        finally:  # damage is the first cause of whatever else is wrong
            warn_once(*damage.notes(reading.skip_damaged))
        yield rows, "", not content.text or "item-" in content.text or "signature" in content.text


def _scene_files(folder: Path, plain: Format) -> list[Path]:
    """The files of a folder that has one for each scene, and is named after it."""
    if not folder.is_dir():
        raise InputError(f"{folder} is the log of another task. Name the prediction files.")
    files = sorted(path for path in folder.iterdir() if path.is_file() and not path.name.startswith("."))
    scenes = {item.scene_id for item in plain.benchmark.items} if files and not plain.is_inline else ()
    if not (own := [path for path in files if stem_of(path) in scenes]):
        raise InputError(
            f"{folder} is a folder with no log of a spatial-evals task, and no file named after a scene of "
            "this split. Name the prediction files."
        )
    if others := [path.name for path in files if stem_of(path) not in scenes]:
        warn_once(f"In {folder}, files that name no scene of this split are not read: {examples(others)}.")
    return own


def _own_items(evaluation: Evaluation, records: File) -> Sequence[Item]:
    """Items made of the references that the records carry. Records without an id are numbered."""
    if evaluation.entry.extractor in ("layout", "boxes") or not evaluation.has_answers:
        raise OptionError(
            f"{evaluation.label} is not scored against text references. Leave out --inline-references."
        )
    found: dict[str, tuple[Row, Item]] = {}
    for number, record in enumerate(records, 1):
        record.id = record.id or f"record{number}"
        # Intervals resample scenes. An item that names none stands for a scene of its own.
        named = re.search(r"scene\d{4}", record.id)
        scene_id = record.scene_id or (f"{named[0]}_00" if named else record.id)
        item = Item(Question(record.id, scene_id, record.question, record.situation), record.listed_texts())
        if found.setdefault(item.id, (record.row, item))[1].references != item.references:
            raise record.row.error(f"{item.id} occurred before with other references. Give each id once.")
    return records[0].format.own_items(list(found.values()))


def _reply(record: Record) -> Reply:
    if isinstance(record.content, Reply):  # its format has found more than the answer
        return record.content
    if record.served:
        return replace(record.served, id=record.id or "", content=record.content)
    return Reply(record.id or "", record.content)


def _name_protocols(evaluation: Evaluation, files: Sequence[File]) -> None:
    used = evaluation.settings.protocol
    for name, first in {file[0].format.name: file[0] for file in reversed(files)}.items():
        if (own := first.format.protocol) != used and own in evaluation.entry.protocols:
            warn_once(
                f"{first.row.path} has the layout of {first.format.tool or name}, whose own scores follow "
                f"{own}. These follow {used}. To compare with its published figures, use --protocol {own}."
            )


def _model(records: File) -> str | None:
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
