"""Giving ids to records by their scene and text."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

from spatial_evals.errors import examples
from spatial_evals.predictions import fields
from spatial_evals.predictions.joining.texts import Finder, Match, gist
from spatial_evals.predictions.records import Record
from spatial_evals.records import Item

_ORDER_EVIDENCE = 10  # records in the split's order, after which chance is ruled out


class AmbiguousError(Exception):
    """A record that fits several items."""

    def __init__(self, record: Record, ids: Sequence[str]):
        super().__init__(f"its scene and text are ambiguous: they fit {examples(ids)}")
        self.record = record


def pair(
    records: Sequence[Record], finder: Finder, answers: Sequence[str], wary: bool, notes: list[str]
) -> list[str | None]:
    """Each record's item, or None. ``answers`` are the fields that may hold predictions.

    ``wary`` says that some records are known to be of other splits, so a likeness is not enough.
    """
    matches = [finder.match(record) for record in records]
    taken = {match.items[0].id for match in matches if match.sure and len(match.items) == 1}
    claims: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for index, (record, match) in enumerate(zip(records, matches, strict=True)):
        free = [item for item in match.items if item.id not in taken]
        items = free or (match.items if match.sure else [])
        if wary and not _is_safe(record, match, finder):
            items = []
        claims[tuple(item.id for item in items)].append(index)

    ids: list[str | None] = [None] * len(records)
    ties = {}
    for candidates, claimants in claims.items():
        for position, index in enumerate(claimants if candidates else ()):
            ids[index] = candidates[position % len(candidates)]
        items = [finder.items[item_id] for item_id in candidates]
        if len(items) > 1 and not _interchangeable(items, [records[index] for index in claimants], answers):
            ties[candidates] = claimants
    if ties:
        by_order = _keeps_order(ids, finder, sum(map(len, ties.values())))
        for candidates, claimants in ties.items():
            if not by_order or len(candidates) != len(claimants):
                raise AmbiguousError(records[claimants[0]], candidates)
        notes.append(
            f"{sum(map(len, ties.values())):,} records each fit several items by scene and text. They are "
            "paired in order, as all the others stand in the data set's order."
        )
    if unsure := [r for r, m, item_id in zip(records, matches, ids, strict=True) if item_id and not m.sure]:
        notes.append(
            f"{len(unsure):,} records are joined on their question, though they do not give its situation or "
            f"target as the data set does, first {unsure[0].where}. Add their ids to be certain."
        )
    return ids


def _is_safe(record: Record, match: Match, finder: Finder) -> bool:
    if not finder.scene_of(record):
        return False
    own = set(map(gist, record.references))
    return match.sure or any(own.intersection(map(gist, item.references)) for item in match.items)


def _keeps_order(ids: Sequence[str | None], finder: Finder, tied: int) -> bool:
    place = {item_id: number for number, item_id in enumerate(finder.items)}
    places = [place[item_id] for item_id in ids if item_id]
    return len(places) - tied >= _ORDER_EVIDENCE and all(one < two for one, two in pairwise(places))


def _interchangeable(items: Sequence[Item], records: Sequence[Record], answers: Sequence[str]) -> bool:
    """Whether every way of pairing these records with these items gives the same scores."""
    if len(items) != len(records):
        return False
    names = (*answers, *fields.ANSWERS)
    given = {repr([r.row.fields[name] for name in names if r.row.has(name)]) for r in records}
    truths = {repr((item.references, item.truth, item.group, item.question.choices)) for item in items}
    has_truth = bool(items[0].references) or items[0].truth is not None
    return (len(given) == 1 and given != {"[]"}) or (len(truths) == 1 and has_truth)
