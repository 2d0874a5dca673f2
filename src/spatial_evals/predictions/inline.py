"""Items made from the references that prediction files carry, for scoring without the data set."""

from __future__ import annotations

import re
from collections.abc import Sequence

from spatial_evals.errors import InputError, OptionError
from spatial_evals.evaluation import Evaluation
from spatial_evals.predictions import fields
from spatial_evals.predictions.records import Record, cell_value
from spatial_evals.records import Item, Question


def own_items(evaluation: Evaluation, records: Sequence[Record], notes: list[str]) -> Sequence[Item]:
    """The records' items, to take the place of the split. Records without an id are numbered."""
    entry, unchecked = evaluation.entry, evaluation.benchmark.has_lax_scorer
    if entry.extractor in ("layout", "boxes") or not evaluation.has_answers:
        raise OptionError(
            f"{entry.name} {evaluation.settings.split} is not scored against text references. "
            "Leave out --inline-references."
        )
    _check_references(records, unchecked, notes)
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


def _check_references(records: Sequence[Record], unchecked: bool, notes: list[str]) -> None:
    if lacking := [record for record in records if not record.references]:
        problem = f"{lacking[0].where}: there is no {fields.REFERENCES[0]} ({len(lacking):,} such records)."
        if not unchecked or not all("response_pred" in record.row.fields for record in lacking):
            raise InputError(f"{problem} Leave out --inline-references to score against the data set.")
        notes.append(f"{problem} They count as wrong, as in this protocol's scorer.")
    if unchecked and (bare := list(filter(_is_bare, records))):
        notes.append(
            f"{bare[0].where}: response_gt is a text and not a list ({len(bare):,} such records). "
            "This protocol's scorer takes each letter for a reference, so these scores are meaningless. "
            "Make it a list, or use another --protocol."
        )


def _item(record: Record, unchecked: bool) -> Item:
    item_id = record.id or ""
    # Intervals resample scenes. An item that names none stands for a scene of its own.
    named = re.search(r"scene\d{4}", item_id)
    scene_id = record.scene_id or (f"{named[0]}_00" if named else item_id)
    references = tuple("".join(record.references)) if unchecked and _is_bare(record) else record.references
    return Item(Question(item_id, scene_id, record.question, record.situation), references)
