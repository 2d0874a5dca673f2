"""Taking the predictions out of one file's records, once their items are known."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

from spatial_evals.evaluation import Evaluation
from spatial_evals.runs.formats import batches, fields
from spatial_evals.runs.formats.advice import FixableInputError
from spatial_evals.runs.formats.fields import leaves
from spatial_evals.runs.formats.records import Record, answer_fields, cell_value, field_remedies, settle
from spatial_evals.runs.inputs import Reading

_DATE = re.compile(r"\d{4}-\d\d-\d\d 00:00:00")


def read_answers(evaluation: Evaluation, file: Sequence[Record], reading: Reading, notes: list[str]) -> None:
    """Give each record its ``content``."""
    benchmark, items, chosen = evaluation.benchmark, evaluation.items_by_id, reading.prediction_field
    for record in file:
        if item := items.get(record.id or ""):
            record.row = benchmark.restate(record.row, item)
    names = _answer_names(evaluation, file, reading, notes)
    textual = evaluation.entry.extractor not in ("layout", "boxes")
    inner_names = (*fields.ANSWERS, "content") if textual else benchmark.prediction_fields
    for record in file:
        values = {name: record.row.fields[name] for name in names if record.row.has(name)}
        if record.from_table:
            filled = {name: cell for name, cell in values.items() if _is_filled(cell)} or values
            values = {n: cell_value(c, textual) if isinstance(c, str) else c for n, c in filled.items()}
        if dict in map(type, values.values()):
            values = {name: _inner(value, inner_names) for name, value in values.items()}
        served = record.served
        is_whole = not chosen or chosen in batches.WRAPPERS  # the field named is the envelope itself
        if served and (served.content is None or is_whole or isinstance(values.get(chosen or ""), Mapping)):
            record.content = served.content
        else:
            # A lax scorer would take a ranked list for candidates, any of which may be right.
            record.content = settle(record.row, values, prefer_ranked=not benchmark.has_lax_scorer)
    if textual and evaluation.settings.extract == "none":
        notes += _doubtful_texts(file)
    known = [record for record in file if record.id in items]
    answers = [(record.row, items[record.id or ""], record.content) for record in known]
    contents = benchmark.convert(answers, evaluation.settings.box_format, notes)
    for record, content in zip(known, contents, strict=True):
        record.content = content


def _is_filled(cell: Any) -> bool:
    return not isinstance(cell, str) or bool(cell)


def _answer_names(
    evaluation: Evaluation, file: Sequence[Record], reading: Reading, notes: list[str]
) -> list[str]:
    benchmark, chosen = evaluation.benchmark, reading.prediction_field
    present = list(dict.fromkeys(name for record in file for name in record.row.fields))
    own = [name for name in benchmark.prediction_fields if name in present]
    if chosen:
        names = [chosen]
    elif own and set(present).isdisjoint(fields.PREDICTED):
        # A name such as pred_bbox beats a raw reply, and one such as bbox yields to it.
        replies = [name for name in fields.REPLIES if name in present]
        names = [name for name in own if "pred" in name] or replies or own
    else:
        names = answer_fields([record for record in file if not record.served], evaluation.items_by_id, notes)
    unchecked = reading.inline_references and benchmark.has_lax_scorer
    is_needed = chosen or not unchecked or set(present) - set(fields.KNOWN)
    # A service's replies need no field, unless the user has named one.
    is_served = all(record.served and not (chosen and record.served.content) for record in file)
    if set(present).isdisjoint(names) and is_needed and not is_served:
        raise FixableInputError(
            f"{file[0].row.path} has no field {chosen or 'with a prediction'} (its fields: "
            f"{', '.join(list(leaves(file[0].row.fields))[:12])}).",
            field_remedies(file, evaluation.items_by_id),
            "The usual name is prediction.",
            "Name the right one, as in {}.",
        )
    return names


def _inner(value: Any, names: Sequence[str]) -> Any:
    """The answer in an object such as {"answer": "sofa", "reason": ...}, if it has only one."""
    if not isinstance(value, Mapping):
        return value
    inner = [part for name, part in value.items() if fields.spelling(name) in names]
    return inner[0] if len(inner) == 1 else value


def _doubtful_texts(file: Sequence[Record]) -> list[str]:
    """What may not be the model's whole answer as it gave it, and changes a score."""
    texts = [record for record in file if isinstance(record.content, str)]
    cells = [record for record in texts if record.from_table]
    doubts = {
        "Empty cells are scored as blank replies, so delete rows that have no prediction": [
            record for record in cells if not record.content
        ],
        "In cells, white space around an answer is scored as part of it": [
            record for record in cells if record.content != record.content.strip()
        ],
        "Cells that a spreadsheet has made into dates": [
            record for record in cells if _DATE.fullmatch(record.content)
        ],
        "Answers with a no-break space, which upstream's scorers do not take for a space": [
            record for record in texts if "\xa0" in record.content or "\u202f" in record.content
        ],
    }
    return [f"{doubt}: {len(found):,}, first {found[0].where}." for doubt, found in doubts.items() if found]
