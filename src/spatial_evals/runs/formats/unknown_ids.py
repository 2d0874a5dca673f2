"""Records that are of no item of the split, or that describe their item otherwise."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from spatial_evals.errors import examples
from spatial_evals.evaluation import Evaluation
from spatial_evals.records import Item, Reply
from spatial_evals.runs.formats import fields
from spatial_evals.runs.formats.advice import FixableInputError, Flags
from spatial_evals.runs.formats.joining import id_remedies
from spatial_evals.runs.formats.records import Record, loosely
from spatial_evals.runs.formats.texts import shares_words
from spatial_evals.runs.inputs import Reading

_DESCRIBING = frozenset((*fields.SCENES, *fields.VERBATIM, *fields.REFERENCES))
_TRUTHS = ("ground_truth", "gt_answer", "gt")  # as tools copy them from the data set
_FEWEST_COMPARED = 10


def count_unknown_ids(
    evaluation: Evaluation,
    located: Sequence[tuple[str, Reply]],
    records: Sequence[Record],
    reading: Reading,
    notes: list[str],
) -> int:
    """How many records are of no item. Raises if there are any and they may not be skipped."""
    items, ignores, label = evaluation.items_by_id, evaluation.benchmark.ignores, evaluation.label
    given = [(where, reply.id) for where, reply in located]
    given += [(record.where, record.id) for record in records if record.id and record.id not in items]
    unknown = [(where, item_id) for where, item_id in given if item_id not in items and not ignores(item_id)]
    lost = [record for record in records if not record.id]
    count, total = len(unknown) + len(lost), len(located) + len(records)
    if not count:
        return 0
    if unknown:
        problem = f"{unknown[0][0]}: {label} has no item {examples(item_id for _, item_id in unknown)}"
        problem += f" (its ids look like {next(iter(items))})"
    else:
        about = f" about {lost[0].scene_id}" if lost[0].scene_id else ""
        problem = f"{lost[0].where}: {label} has no question {lost[0].question[:80]!r}{about}"
    if reading.skip_unknown and count < total:
        notes.append(f"Left out {count:,} of {total:,} records as unknown. {problem}.")
        return count

    others = [split for split in evaluation.entry.splits if split != evaluation.settings.split]
    remedies: list[Flags] = [{"skip_unknown": True}] if count < total else [{"split": s} for s in others]
    remedies += [{"id_field": None}] if reading.id_field else []
    remedies += id_remedies(records, items) if records else []
    remedies += [{"inline_references": True}] if lost else []
    check = f" and the split (others: {', '.join(others)})" if others else ""
    raise FixableInputError(
        f"{problem}. {count:,} of {total:,} records are unknown.",
        remedies,
        f"Check the benchmark{check}.",
        "It can be scored with {}.",
    )


def mismatches(records: Sequence[Record], evaluation: Evaluation, reading: Reading) -> list[str]:
    """Ids recur across benchmarks and splits, so see whether the records describe these items."""

    def is_reworded(record: Record, item: Item) -> bool:
        asked = [text for name, text in record.texts.items() if name in fields.VERBATIM]
        return bool(asked) and not any(
            item.question.text in text or shares_words(text, item) for text in asked
        )

    def differs(record: Record, item: Item) -> bool:
        if (scene_id := record.scene_id) and item.scene_id not in scene_id:
            return True
        if record.row.fields.get("response_gt") == list(item.references):
            return False
        own, official = (
            {text.strip().lower() for text in side} for side in (record.references, item.references)
        )
        return bool(own and official) and own.isdisjoint(official)

    items = evaluation.items_by_id
    telling = [record for record in records if not record.row.fields.keys().isdisjoint(_DESCRIBING)]
    pairs = [(record, items[record.id]) for record in telling if record.id in items]
    odd = max(
        [record for record, item in pairs if differs(record, item)],
        _with_other_truths(records, items),
        key=len,
    )
    if 2 * len(odd) > len(records) >= _FEWEST_COMPARED and not reading.id_field:
        names = dict.fromkeys((*evaluation.benchmark.id_fields, *fields.IDS))
        raise FixableInputError(
            f"{len(odd):,} of {len(records):,} records name another scene or reference than "
            f"{evaluation.label} has for their id, first {odd[0].where}.",
            [{"id_field": name} for name in names if odd[0].row.has(name)],
            "Check the benchmark and split, and that the ids are not row numbers.",
            "If the ids are right all the same, confirm them with {}.",
        )
    if not (odd := odd or [record for record, item in pairs if is_reworded(record, item)]):
        return []
    return [
        f"{len(odd):,} of {len(records):,} records name another scene or reference, or ask another question, "
        f"than {evaluation.label} has for their id, first {odd[0].where}. The data set's are used. "
        "Check the benchmark and split."
    ]


def _with_other_truths(records: Sequence[Record], items: Mapping[str, Item]) -> list[Record]:
    """The records whose copy of the right answer is not their item's, if most are, as with row numbers."""
    compared, odd = 0, []
    for record in records:
        if record.row.fields.keys().isdisjoint((*_TRUTHS, "answer")):
            continue
        given, item = record.unanswered.fields, items.get(record.id or "")
        truth = next((given[name] for name in _TRUTHS if name in given), None)
        if truth is None and not given.keys().isdisjoint(fields.PREDICTED):
            truth = given.get("answer")
        if item and item.references and isinstance(truth, str | int | float) and "[" not in str(truth):
            compared += 1
            choices = item.question.choices
            texts = (*item.references, *choices, *(choice.partition(" ")[2] for choice in choices))
            if loosely(truth) not in map(loosely, texts):
                odd.append(record)
    return odd if 2 * len(odd) > compared >= _FEWEST_COMPARED else []
