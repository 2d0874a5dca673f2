"""Taking the predictions out of one file's records, once their items are known."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import starmap
from typing import Any

from spatial_evals.errors import InputError, warn_once
from spatial_evals.evaluation import Evaluation
from spatial_evals.extend import fields
from spatial_evals.files.cells import is_date
from spatial_evals.joining.ids import File, either
from spatial_evals.joining.records import ANSWERING, TRUE, Record, cell_value, likely_answers, loosely
from spatial_evals.records import Item
from spatial_evals.runs.formats import batches
from spatial_evals.runs.formats.checks import FEWEST_COMPARED

NEARLY_ALL = 0.9  # no model repeats the data set so often. It refuses a field, and never chooses one
OFTEN = 0.1  # a model is right at least so often
_FAR_FEWER = 0.2
_TAGS = re.compile("</?answer>")  # as training sets wrap their references
_USUAL = "The usual name is prediction."


def read_answers(evaluation: Evaluation, file: File) -> None:
    """Give each record its ``content``."""
    format, items = file[0].format, evaluation.items_by_id
    chosen, names = format.flags.get("prediction_field"), _answer_fields(file, items)
    textual = evaluation.entry.extractor not in ("layout", "boxes")
    inner = (*fields.ANSWERS, "content") if textual else set(format.answer).difference(fields.ANSWERS)
    is_whole = not chosen or chosen in batches.WRAPPERS  # the field named is the envelope itself
    for record in file:
        values = {name: record.row.fields[name] for name in names if record.row.has(name)}
        if record.row.from_table:
            filled = {n: cell for n, cell in values.items() if not isinstance(cell, str) or cell} or values
            values = {n: cell_value(c, textual) if isinstance(c, str) else c for n, c in filled.items()}
        for name, value in values.items():
            if isinstance(value, dict):  # such as {"answer": "sofa", "reason": ...}
                parts = [part for key, part in value.items() if fields.spelling(key) in inner]
                values[name] = parts[0] if len(parts) == 1 else value
        served = record.served
        if served and (served.content is None or is_whole or isinstance(values.get(chosen or ""), Mapping)):
            record.content = served.content
        else:
            record.content = _agreed(record, values) if len(values) > 1 else next(iter(values.values()), None)
    known = [record for record in file if record.id in items]
    if dates := [record for record in known if _was_a_number(record, items[record.id or ""])]:
        raise dates[0].row.error(
            f"the prediction is {dates[0].content}, as when a spreadsheet turns 1.5, 1/2 or 3-4 into a date "
            f"({len(dates):,} such cells). Score the model's own file, or import that column as text."
        )
    if textual and evaluation.settings.extract == "none":
        _warn_of_doubtful_texts(file)
    contents = format.convert([(record.row, items[record.id or ""], record.content) for record in known])
    for record, content in zip(known, contents, strict=True):
        record.content = content


def _answer_fields(file: File, items: Mapping[str, Item]) -> list[str]:
    """Those of the format's that the file has, less any that copy the references or the questions."""
    format, path = file[0].format, file[0].row.path
    chosen = format.flags.get("prediction_field")
    unserved = [record for record in file if not record.served or (chosen and record.served.content)]
    shapes = list({tuple(record.row.fields) for record in unserved})
    present = {name for shape in shapes for name in shape}
    found = [name for name in format.answer if name in present]

    def refusal(problem: str, *last: str) -> InputError:
        names = [*(name for name in likely_answers(file, items) if name not in last), *last]
        advice = f"Name the right one, as in {either('prediction-field', names)}." if names else _USUAL
        return InputError(f"{path}{problem} (its fields: {file[0].listed}). {advice}")

    if unserved and not found:
        raise refusal(f" has no field {chosen or 'with a prediction'}")
    if len(format.answer) == 1:
        return found
    own, is_clear = [n for n in found if n not in fields.ANSWERS], not present.isdisjoint(fields.PREDICTED)
    if own and not is_clear:  # a name such as pred_bbox beats a raw reply, and one such as bbox yields to it
        return [name for name in own if "pred" in name] or [n for n in found if n in fields.REPLIES] or own
    # Files that were joined into one may use a vague name in some records and a clear one in others.
    beside = {name for shape in shapes if not set(shape).isdisjoint(fields.PREDICTED) for name in shape}
    found = [name for name in found if name not in own and not (name in fields.VAGUE and name in beside)]
    shares = {n: _copied(n, unserved, items) for n in found if n not in fields.PREDICTED and n not in beside}
    found = [name for name in found if name not in fields.VAGUE or shares[name] < 1] or found
    unknown = {name for name in present.difference(fields.KNOWN, format.answer) if not TRUE.search(name)}
    answering = set(filter(ANSWERING.search, unknown))
    for name in (name for name in found if shares.get(name, 0) >= NEARLY_ALL):
        others = present.difference(fields.IDS, format.scene, fields.REFERENCES, [name])
        if name in fields.REPLIES:  # training formats keep the reference here, and the model's beside it
            others = answering or set(_often_right(unknown, unserved, items))
        if others:
            raise refusal(f": the field {name} repeats the data set, and so may be no prediction", name)
        if name in fields.VAGUE:
            warn_once(f"{path}: the field {name} repeats the data set. Check that it is a model's.")
    # A raw reply is seldom right as it stands, which is no harm if its answer is taken out.
    is_raw = format.benchmark.settings.extract == "answer" and not {*found} <= {*fields.VAGUE}
    for other, share in _often_right(() if is_raw else answering, unserved, items).items():
        if found and all(_copied(name, unserved, items) < share * _FAR_FEWER for name in found):
            problem = f": the field {other} fits the references, and {found[0]} hardly ever"
            raise InputError(f"{refusal(problem, found[0])} A raw reply needs --extract answer.")
    return found


def _often_right(names: Iterable[str], file: File, items: Mapping[str, Item]) -> dict[str, float]:
    """Those of these fields that hold text, and are right as often as a model, with that share."""
    texts = [name for name in sorted(names) if isinstance(file[0].row.fields.get(name), str)]
    shares = {name: _copied(name, file, items) for name in texts if len(file) >= FEWEST_COMPARED}
    return {name: share for name, share in shares.items() if OFTEN <= share < NEARLY_ALL}


def _copied(name: str, file: File, items: Mapping[str, Item]) -> float:
    """The share of this field's values that are the data set's own: references, or under `text` questions."""

    def is_copy(value: Any, item: Item) -> bool:
        if name == "text":
            return bool(item.question.text) and loosely(item.question.text) in str(value).lower()
        bare = _TAGS.sub("", value) if isinstance(value, str) else value
        return loosely(bare) in map(loosely, item.references)

    pairs = [(r.row.fields[name], items[r.id or ""]) for r in file if r.id in items and r.row.has(name)]
    return sum(starmap(is_copy, pairs)) / (len(pairs) or 1)


def _agreed(record: Record, values: Mapping[str, Any]) -> Any:
    """The prediction that several fields agree on. An answer agrees with a ranked list that it heads."""
    ranked = [value for value in values.values() if isinstance(value, list)]
    single = [value for value in values.values() if not isinstance(value, list)]
    alike = all(value == group[0] for group in (ranked, single) for value in group)
    if alike and not (ranked and single and ranked[0][:1] != single[:1]):
        return (ranked or single)[0] if record.format.prefers_ranked else (single or ranked)[0]
    flags = either("prediction-field", values)
    raise record.row.error(f"the fields {' and '.join(values)} hold different answers. Choose with {flags}.")


def _was_a_number(record: Record, item: Item) -> bool:
    """Whether a cell holds a date where a number is wanted, and so may have been right."""
    if not (record.row.from_table and isinstance(record.content, str) and is_date(record.content)):
        return False
    return any(re.search(r"\d", text) and not is_date(text) for text in item.references)


def _warn_of_doubtful_texts(file: Sequence[Record]) -> None:
    """What may not be the model's whole answer as it gave it, and changes a score."""
    texts = [record for record in file if isinstance(record.content, str)]
    cells = [record for record in texts if record.row.from_table]
    doubts = {
        "Empty cells are scored as blank replies, so delete rows that have no prediction": [
            record for record in cells if not record.content
        ],
        "In cells, white space around an answer is scored as part of it": [
            record for record in cells if record.content != record.content.strip()
        ],
        "Cells that a spreadsheet has made into dates": [r for r in cells if is_date(r.content)],
        "Answers with a no-break space, which upstream's scorers do not take for a space": [
            record for record in texts if "\xa0" in record.content or "\u202f" in record.content
        ],
    }
    warn_once(*(f"{doubt}: {len(odd):,}, first {odd[0].where}." for doubt, odd in doubts.items() if odd))
