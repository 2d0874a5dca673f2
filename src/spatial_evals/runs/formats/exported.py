"""Lines of `export` that come back with a prediction. They describe what was shown, not the true item."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from spatial_evals.controls import OPAQUE, opaque_id
from spatial_evals.evaluation import Evaluation
from spatial_evals.extend import extensions
from spatial_evals.runs.formats import fields
from spatial_evals.runs.formats.records import Record

_ALTERED_SCENE = re.compile(r"(.+)-[0-9a-f]{12}")


def restore_items(
    evaluation: Evaluation, records: Sequence[Record], id_field: str | None, notes: list[str]
) -> None:
    """Give each record its item's own id and, under a control, its item's own scene."""
    items, control = evaluation.items_by_id, evaluation.control
    hidden = cache(lambda: {opaque_id(item_id): item_id for item_id in items})
    names = [id_field] if id_field else [*evaluation.benchmark.id_fields, *fields.IDS]
    without_id = None
    for record in records:
        given = {name: str(record.row.fields[name]).strip() for name in names if name in record.row.fields}
        changes = {name: hidden().get(text, text) for name, text in given.items() if OPAQUE.fullmatch(text)}
        if control and record.scene_id:
            item = next((items[text] for text in (given | changes).values() if text in items), None)
            if item is None:
                without_id = without_id or record
            elif record.scene_id != item.scene_id:
                _refuse_other_control(record, control.name)
                changes |= {name: item.scene_id for name in fields.SCENES if name in record.row.fields}
        if changes:
            record.row = replace(record.row, fields={**record.row.fields, **changes})
    if without_id and control and not control.alters:
        notes.append(
            f"{without_id.where}: without an item's id, the scene is taken to be the item's own, "
            "whereas an export names the one shown. Keep the export's id."
        )


def _refuse_other_control(record: Record, control: str) -> None:
    shown = _ALTERED_SCENE.fullmatch(record.scene_id)
    if shown and shown[1] != control and shown[1] in extensions.component_names("controls"):
        raise record.row.error(
            f"the scene {record.scene_id} was exported with the control {shown[1]}, and the file is read as "
            f"{control}. Give it as {shown[1]}."
        )
