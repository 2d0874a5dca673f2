"""Items made from the references that prediction files carry, for scoring without the data set."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from dataclasses import replace

from spatial_evals.data.catalogue import Split
from spatial_evals.errors import InputError, OptionError
from spatial_evals.evaluation import Evaluation
from spatial_evals.predictions import fields
from spatial_evals.predictions.records import Record, cell_value
from spatial_evals.records import Item, Question
from spatial_evals.signature import short_hash
from spatial_evals.tasks.qa import rotation_files as rotation

# This scorer validates nothing, and its quirks are kept, each with a warning.
UNCHECKED_PROTOCOL = "real3dqa"


def use_own_references(evaluation: Evaluation, records: Sequence[Record], notes: list[str]) -> str:
    """Put the records' items in the place of the split. Returns the signature's ``data`` field."""
    entry, benchmark = evaluation.entry, evaluation.benchmark
    if entry.extractor in ("layout", "boxes") or not evaluation.has_answers:
        raise OptionError(
            f"{entry.name} {evaluation.settings.split} is not scored against text references. "
            "Leave out --inline-references."
        )
    unchecked = evaluation.settings.protocol == UNCHECKED_PROTOCOL
    _check_references(records, unchecked, notes)
    for number, record in enumerate(records, 1):
        if record.id is None and entry.name == rotation.BENCHMARK:
            raise record.row.error("there is no question_id, which is what joins the four headings.")
        record.id = record.id or f"record{number}"

    groups = rotation.groups_of({r.id or "" for r in records}) if entry.name == rotation.BENCHMARK else {}
    by_id: dict[str, Item] = {}
    for record in records:
        item = _item(record, groups.get(record.id or ""), unchecked)
        if by_id.setdefault(item.id, item).references != item.references:
            raise record.row.error(f"{item.id} occurred before with other references. Give each id once.")
    items = list(by_id.values())
    if groups:
        items.sort(key=lambda item: (item.group, item.id))
        scenes = {item.group: item.scene_id for item in reversed(items)}
        items = [replace(i, question=replace(i.question, scene_id=scenes[i.group])) for i in items]

    benchmark.items = tuple(benchmark.adopt(items))
    benchmark.entry = entry.model_copy(update={"splits": {evaluation.settings.split: Split()}})
    return "inline-" + short_hash(sorted(json.dumps([item.id, item.references]) for item in benchmark.items))


def _is_bare(record: Record) -> bool:
    """Whether response_gt is one text in a JSON record, where Real-3DQA's scorer expects a list."""
    value = record.row.fields.get("response_gt")
    return not record.from_table and isinstance(value, str) and cell_value(value, textual=True) == value


def _check_references(records: Sequence[Record], unchecked: bool, notes: list[str]) -> None:
    if lacking := [record for record in records if not record.references]:
        problem = f"{lacking[0].where}: there is no {fields.REFERENCES[0]} ({len(lacking):,} such records)."
        if not unchecked or not all("response_pred" in record.row.fields for record in lacking):
            raise InputError(f"{problem} Leave out --inline-references to score against the data set.")
        notes.append(f"{problem} They count as wrong, as in Real-3DQA's scorer.")
    if unchecked and (bare := list(filter(_is_bare, records))):
        notes.append(
            f"{bare[0].where}: response_gt is a text and not a list ({len(bare):,} such records). "
            "Real-3DQA's scorer takes each letter for a reference, so these scores are meaningless. "
            "Make it a list, or use --protocol leo."
        )


def _item(record: Record, group: str | None, unchecked: bool) -> Item:
    item_id = record.id or ""
    # Intervals resample scenes. An item that names none stands for a scene of its own.
    named = re.search(r"scene\d{4}", item_id)
    scene_id = record.scene_id or (f"{named[0]}_00" if named else group or item_id)
    references = tuple("".join(record.references)) if unchecked and _is_bare(record) else record.references
    return Item(Question(item_id, scene_id, record.question, record.situation), references, group=group)
