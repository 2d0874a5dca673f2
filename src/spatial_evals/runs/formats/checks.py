"""Records that are of no item of the split, or that describe their item otherwise. These only refuse."""

from __future__ import annotations

import re

from spatial_evals.errors import InputError, examples, warn_once
from spatial_evals.evaluation import Evaluation
from spatial_evals.extend import fields
from spatial_evals.joining.ids import File, either, id_advice
from spatial_evals.joining.records import Record, loosely
from spatial_evals.joining.texts import Finder, shares_words
from spatial_evals.records import Item

_VERBATIM = ("question", "problem", "query", "utterance")  # never a tool's own wording alone
_TRUTHS = (*fields.REFERENCES, "ground_truth", "gt_answer", "gt")  # as tools copy them from the data set
FEWEST_COMPARED = 10
_LETTER = re.compile(r"^\(?[A-Z][.):] +")
_ROW_NUMBER = re.compile(r"\d{1,6}")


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
    is_counted = any(all(r.id == str(n) for n, r in enumerate(records, start)) for start in (0, 1))
    if is_counted and total >= FEWEST_COMPARED:
        skip = "The ids look like row numbers: give the benchmark's, or each record's scene and question."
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
    known = [(record, items[record.id]) for record in file if record.id in items]
    if shuffled := [record for record, item in known if _is_shuffled(record, item)]:
        raise shuffled[0].row.error(
            f"the options are in another order than {evaluation.label} has them ({len(shuffled):,} such "
            "records), so a letter means another option. Give the data set's order and letters."
        )
    # A video's name tells the scene too, but under a control that may be another's.
    finder = Finder({} if evaluation.control else items)
    told = [(r, r.scene_id or finder.scene_of(r), item) for r, item in known if len(r.row.fields) > 2]
    odd = [record for record, scene_id, item in told if _differs(record, scene_id, item)]
    reworded = [record for record, _, item in told if _is_reworded(record, item)]

    def most(records: File) -> File:
        return records if 2 * len(records) > len(known) >= FEWEST_COMPARED else []

    def problem(records: File) -> str:
        return (
            f"{len(records):,} of {len(known):,} records name another scene or reference, or ask another "
            f"question, than {evaluation.label} has for their id, first {records[0].where}."
        )

    wrong = most(odd)
    if len(known) < len(file) or all(_ROW_NUMBER.fullmatch(item.id) for _, item in known):
        # Such ids may fit by chance. One place off, they lead to another scene only where the scene changes.
        astray = [
            r for r, scene_id, item in told if scene_id != item.scene_id and scene_id in finder.by_scene
        ]
        wrong = wrong or astray or most(reworded)
    if wrong and not format.flags.get("id_field"):
        if flags := either("id-field", filter(wrong[0].row.has, format.id)):
            flags = f" If the ids are right all the same, confirm them with {flags}."
        raise InputError(
            f"{problem(wrong)}{flags} Check the benchmark and split, and that the ids are not row numbers."
        )
    if odd := odd or reworded:
        warn_once(f"{problem(odd)} The data set's are used. Check the benchmark and split.")


def _is_shuffled(record: Record, item: Item) -> bool:
    if (
        not item.question.choices
        or (given := record.listed_texts(("options", "choices"))) == item.question.choices
    ):
        return False
    own, true = ([_LETTER.sub("", text) for text in texts] for texts in (given, item.question.choices))
    return own != true and sorted(own) == sorted(true)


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
