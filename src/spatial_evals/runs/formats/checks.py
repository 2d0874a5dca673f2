"""Records that are of no item of the split, or that describe their item otherwise. These only refuse."""

from __future__ import annotations

from spatial_evals.errors import InputError, examples, warn_once
from spatial_evals.evaluation import Evaluation
from spatial_evals.extend import fields
from spatial_evals.joining.ids import File, either, id_advice
from spatial_evals.joining.records import Record, loosely
from spatial_evals.joining.texts import Finder, shares_words
from spatial_evals.records import Item

_VERBATIM = ("question", "problem", "query", "utterance")  # never a tool's own wording alone
_TRUTHS = (*fields.REFERENCES, "ground_truth", "gt_answer", "gt")  # as tools copy them from the data set
_FEWEST_COMPARED = 10


def count_unknown(evaluation: Evaluation, records: File) -> int:
    """How many records are of no item. Raises if there are any and they may not be skipped."""
    items, label, total = evaluation.items_by_id, evaluation.label, len(records)
    unknown = [r for r in records if r.id not in items and not (r.id and r.format.ignores(r.id))]
    if not unknown:
        return 0
    first, count = unknown[0], len(unknown)
    if first.id:
        problem = f"no item {examples(r.id for r in unknown if r.id)} (its ids look like {next(iter(items))})"
    else:
        problem = f"no question {first.question[:80]!r}" + f" about {first.scene_id}" * bool(first.scene_id)
    if first.format.flags.get("skip_unknown") and count < total:
        warn_once(
            f"Left out {count:,} of {total:,} records as unknown. {first.where}: {label} has {problem}."
        )
        return count
    others = ", ".join(split for split in evaluation.entry.splits if split != evaluation.settings.split)
    skip = "If they are of other splits, use --skip-unknown." * (count < total)
    own = "Their own references are used with --inline-references." * (
        not first.id and bool(first.listed_texts())
    )
    advice = id_advice(records, items) or skip or own
    raise first.row.error(
        f"{label} has {problem}. {count:,} of {total:,} records are unknown. {advice}{' ' * bool(advice)}"
        f"Check the benchmark{f' and the split (others: {others})' * bool(others)}."
    )


def check_descriptions(evaluation: Evaluation, file: File) -> None:
    """Ids recur across benchmarks and splits, and row numbers look like them: are these the items meant?"""
    items, format = evaluation.items_by_id, file[0].format
    pairs = [
        (record, items[record.id]) for record in file if record.id in items and len(record.row.fields) > 2
    ]
    # A video's name tells the scene too, but under a control that may be another's.
    scene_of = Finder({} if evaluation.control else items).scene_of
    odd = [record for record, item in pairs if _differs(record, record.scene_id or scene_of(record), item)]
    problem = f"of {len(file):,} records name another scene or reference"
    if 2 * len(odd) > len(file) >= _FEWEST_COMPARED and not format.flags.get("id_field"):
        if flags := either("id-field", filter(odd[0].row.has, format.id)):
            flags = f" If the ids are right all the same, confirm them with {flags}."
        raise InputError(
            f"{len(odd):,} {problem} than {evaluation.label} has for their id, first {odd[0].where}.{flags} "
            "Check the benchmark and split, and that the ids are not row numbers."
        )
    if odd := odd or [record for record, item in pairs if _is_reworded(record, item)]:
        warn_once(
            f"{len(odd):,} {problem}, or ask another question, than {evaluation.label} has for their id, "
            f"first {odd[0].where}. The data set's are used. Check the benchmark and split."
        )


def _is_reworded(record: Record, item: Item) -> bool:
    asked = [text for name, text in record.texts.items() if name in _VERBATIM]
    return bool(asked) and not any(item.question.text in text or shares_words(text, item) for text in asked)


def _differs(record: Record, scene_id: str, item: Item) -> bool:
    """Whether its scene, its target or its copy of the right answer is not the item's."""
    row = record.unanswered
    if item.scene_id not in (scene_id or item.scene_id) or not record.format.fits(row, item):
        return True
    is_beside = row.has("answer") and not row.fields.keys().isdisjoint(fields.PREDICTED)
    names = [name for name in _TRUTHS if name in row.fields] + ["answer"] * is_beside
    if not (names and item.references and (own := record.listed_texts(names))):
        return False
    choices = item.question.choices
    true = (*item.references, *choices, *(choice.partition(" ")[2] for choice in choices))
    return {*own}.isdisjoint(true) and {*map(loosely, own)}.isdisjoint(map(loosely, true))
