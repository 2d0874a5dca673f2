"""Finding each record's item, by its id or by its scene and text."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import pairwise, takewhile
from typing import Any

from spatial_evals.errors import InputError, examples
from spatial_evals.evaluation import Evaluation
from spatial_evals.extend.benchmark import Benchmark
from spatial_evals.files.rows import Row
from spatial_evals.files.tables import undressed_id
from spatial_evals.records import Item
from spatial_evals.runs.formats import fields
from spatial_evals.runs.formats.advice import FixableInputError, Flags
from spatial_evals.runs.formats.fields import leaves
from spatial_evals.runs.formats.records import Record
from spatial_evals.runs.formats.texts import Finder, Match, gist
from spatial_evals.runs.inputs import Reading

# The ids that a file's records give, in whichever fields and dress.

Column = Sequence[str | None]
COMPOSED = "its id's parts"  # the column that a benchmark makes of several fields

_WRAPPED_ID = re.compile(r"[a-z]+_(\w+-.+)_0")  # Video-3D LLM puts a data set's name and a turn around it


def id_columns(
    records: Sequence[Record], benchmark: Benchmark, known: Mapping[str, Item], chosen: str | None
) -> dict[str, Column]:
    """The columns that hold ids. Those of inner objects have dotted names."""
    rows, prefix = [record.row for record in records], benchmark.entry.name

    def read(names: Sequence[str]) -> dict[str, Column]:
        return {name: [_read_id(row, name, known, prefix) for row in rows] for name in names}

    if chosen:
        return read([chosen])
    present = dict.fromkeys(name for row in rows for name in row.fields)
    usual = dict.fromkeys((*benchmark.id_fields, *fields.IDS))
    columns = read([name for name in usual if name in present and _holds_ids(name, rows, known)])
    composed = list(takewhile(bool, (benchmark.record_id(record.unanswered) for record in records)))
    if len(composed) == len(records):
        columns[COMPOSED] = composed
    inner = [n for n in present if "." in str(n) and fields.spelling(n.rpartition(".")[2]) in fields.IDS]
    plain = [
        name for name in inner if all(isinstance(row.fields.get(name), str | int | None) for row in rows)
    ]
    return columns | {name: column for name, column in read(plain).items() if any(column)}


def agreed_ids(records: Sequence[Record], columns: Mapping[str, Column]) -> list[str]:
    """One id for each record. Raises where the columns give none, or several."""
    agreed = []
    for index, record in enumerate(records):
        ids = {name: item_id for name, column in columns.items() if (item_id := column[index])}
        if not ids:
            raise record.row.error(
                f"{next(iter(columns))} is empty or missing (its fields: {record.listed}). Give it its id."
            )
        if len(set(ids.values())) > 1:
            raise FixableInputError(
                f"{record.where}: the fields {' and '.join(ids)} hold different ids.",
                [{"id_field": name} for name in ids],
                "The file needs only one of them.",
                "Choose with {}.",
            )
        agreed.append(next(iter(ids.values())))
    return agreed


def other_columns(records: Sequence[Record], known: Mapping[str, object]) -> dict[str, Column]:
    """Columns of any name whose values all happen to be ids, and mostly differ."""
    flat = [leaves(record.row.fields) for record in records]
    names = [name for name in flat[0] if not fields.is_reference(name) and name not in fields.ANSWERS]
    columns: dict[str, Column] = {name: [str(row.get(name)).strip() for row in flat] for name in names}
    return {
        name: column
        for name, column in columns.items()
        if all(map(known.__contains__, column))
        and 2 * len(set(column)) > len(column)
        and not re.search(r"(?i)pred|obj|ann_|type|score|correct", name)
    }


def _holds_ids(name: str, rows: Sequence[Row], known: Mapping[str, Item]) -> bool:
    values = {str(row.fields[name]) for row in rows if row.has(name)} - {""}
    if name == "source":  # LEO's is the name of a data set, and ScanReQA's the id
        return any(value in known or re.search(r"\d$", value) for value in values)
    # Chat-Scene writes 0 where it has no id.
    return bool(values) and not (name == "qid" and values == {"0"} and "0" not in known)


def _read_id(row: Row, name: str, known: Mapping[str, Item], prefix: str) -> str | None:
    value: Any = row.fields.get(name)
    if value is None or (isinstance(value, str) and value in known):
        return value
    if hasattr(value, "item") and not getattr(value, "ndim", 0):  # a NumPy or torch scalar
        row = Row({name: value.item()}, row.path, row.place)
    text = row.id(name)
    if text in known:
        return text
    if found := _WRAPPED_ID.fullmatch(text):
        return found[1]
    if text.lower().startswith(prefix) and (bare := text[len(prefix) + 1 :]) in known:
        return bare
    for mark in re.finditer(r"[-_:|/\s]", text[:100]):  # an id and then its question
        item = known.get(text[: mark.start()])
        if item and gist(text[mark.end() :]) == gist(item.question.text):
            return item.id
    return undressed_id(row, text)


# Giving ids to records by their scene and text.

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


# Whether to go by a file's ids or by its texts. Ids that the texts contradict are never used unsaid.

_TOLERATED = 0.02  # the share of records that may contradict the ids which the user has named


def identify(
    evaluation: Evaluation, files: Sequence[Sequence[Record]], reading: Reading, notes: list[str]
) -> None:
    """Give the records their ids. One that has none and describes no item is left without."""
    benchmark = evaluation.benchmark
    finder = Finder(benchmark, {} if reading.inline_references else evaluation.items_by_id)
    by_text: list[Record] = []
    causes: list[str] = []
    for file in files:
        columns = id_columns(file, benchmark, finder.items, reading.id_field)
        if reading.id_field:
            _check_chosen(file, columns[reading.id_field], finder, reading.id_field, evaluation.label, notes)
        elif trusted := _trusted(file, columns, finder):
            columns = trusted
        else:
            by_text += file
            if named := [name for name in columns if name != "source"]:
                causes.append(f"{file[0].row.path}: {named[0]} does not hold the ids of {evaluation.label}")
            continue
        for record, item_id in zip(file, agreed_ids(file, columns), strict=True):
            record.id = item_id
    if not by_text:
        given = [(file[0].row.path, [record.id or "" for record in file]) for file in files]
        for file, ids in zip(files, benchmark.official_ids(given), strict=True):
            for record, item_id in zip(file, ids, strict=True):
                record.id = item_id
    elif not reading.inline_references:
        _join(evaluation, by_text, finder, reading, causes, notes)


def _trusted(file: Sequence[Record], columns: Mapping[str, Column], finder: Finder) -> dict[str, Column]:
    """The columns to go by. With none, the records are found by their texts."""
    # A row number or a data set's name may stand beside the id: the split tells them apart.
    fitting = {name: ids for name, ids in columns.items() if any(map(finder.items.__contains__, ids))}
    if fitting:
        # Columns often repeat each other, as LEO's source does its question_id.
        is_sound = cache(
            lambda ids: not _contradicted(file, ids, finder) and not _misplaced(file, ids, finder)
        )
        sound = {name: ids for name, ids in fitting.items() if is_sound(tuple(ids))}
        whole = {name: ids for name, ids in sound.items() if all(map(finder.items.__contains__, ids))}
        return {name: ids for name, ids in whole.items() if name != COMPOSED} or whole or sound
    if finder.items and all(record.texts for record in file):
        for name, ids in other_columns(file, finder.items).items():
            if all(_confirms(record, item_id, finder) for record, item_id in zip(file, ids, strict=True)):
                return {name: ids}
        is_ignored = any(finder.benchmark.ignores(ids[0] or "") for ids in columns.values())
        found = [record for record in file if finder.match(record).items]
        if not is_ignored and (len(found) == len(file) or any(map(finder.scene_of, found))):
            return {}
    outer = {
        name: ids for name, ids in columns.items() if name not in ("source", COMPOSED) and "." not in name
    }
    if "custom_id" in outer:  # the id beside it is the service's
        return {"custom_id": outer["custom_id"]}
    # Where none fits, one is enough to say so.
    return outer if outer and not finder.items else dict(list((outer or columns).items())[:1])


def _confirms(record: Record, item_id: str | None, finder: Finder) -> bool:
    item = finder.items[item_id or ""]
    is_placed = finder.scene_of(record) in ("", item.scene_id) and finder.benchmark.fits(
        record.unanswered, item
    )
    return is_placed and bool(item.question.text) and finder.agrees(record, item)


def _contradicted(file: Sequence[Record], ids: Column, finder: Finder) -> list[Record]:
    """The records whose text shows that they answer another item than their id names."""
    claimed = set(ids)

    def contradicts(record: Record, item_id: str) -> bool:
        item = finder.items.get(item_id)
        if finder.benchmark.ignores(item_id) or (item and finder.agrees(record, item)):
            return False
        match, scene_id = finder.match(record), finder.scene_of(record)
        if item:
            return bool(match.items) or (scene_id not in item.scene_id and item.scene_id not in scene_id)
        return bool(scene_id) and match.sure and claimed.isdisjoint(found.id for found in match.items)

    return [
        r for r, item_id in zip(file, ids, strict=True) if item_id and r.texts and contradicts(r, item_id)
    ]


def _misplaced(file: Sequence[Record], ids: Column, finder: Finder) -> bool:
    """Whether the same question in another scene was meant. Only a file that fits throughout shows it."""
    pairs = [(record, finder.items.get(item_id or "")) for record, item_id in zip(file, ids, strict=True)]
    is_elsewhere = any(
        item and r.texts and finder.scene_of(r) not in ("", item.scene_id) for r, item in pairs
    )
    return is_elsewhere and all(finder.match(record).sure for record in file)


def _check_chosen(
    file: Sequence[Record], ids: Column, finder: Finder, name: str, label: str, notes: list[str]
) -> None:
    if not any(ids):
        raise FixableInputError(
            f"{file[0].where}: {name} is empty or missing (its fields: {file[0].listed}).",
            [{"id_field": None}, *id_remedies(file, finder.items)],
            "Every record needs an id.",
        )
    if odd := _contradicted(file, ids, finder) if finder.items else []:
        problem = (
            f"{odd[0].where}: the question is not the one that {label} has for this {name} "
            f"({len(odd):,} of {len(file):,} records)."
        )
        if len(odd) > _TOLERATED * len(file):
            raise FixableInputError(
                problem, [{"id_field": None}], "Check that these are the benchmark's own ids."
            )
        notes.append(f"{problem} They are scored by their ids.")


def id_remedies(records: Sequence[Record], known: Mapping[str, Item]) -> list[Flags]:
    """The columns that may hold the ids. Row numbers may look like them, but lead to other scenes."""

    def keeps_scenes(ids: Column) -> bool:
        pairs = zip(records, ids, strict=True)
        return all(known[item_id or ""].scene_id in r.scene_id for r, item_id in pairs if r.scene_id)

    return [{"id_field": name} for name, ids in other_columns(records, known).items() if keeps_scenes(ids)]


def _join(
    evaluation: Evaluation,
    records: Sequence[Record],
    finder: Finder,
    reading: Reading,
    causes: Sequence[str],
    notes: list[str],
) -> None:
    answers = [*filter(None, [reading.prediction_field]), *evaluation.benchmark.prediction_fields]
    id_name = (*evaluation.benchmark.id_fields, "id")[0]

    def refusal(record: Record, problem: str) -> InputError:
        remedies = [*id_remedies(records, finder.items), {"inline_references": True}]
        lack = "the ids are not the benchmark's" if causes else "there is no id"
        return FixableInputError(
            f"{record.where}: {lack}, and {problem}.", remedies, f"Add the field {id_name}."
        )

    if mute := next((record for record in records if not record.texts), None):
        raise refusal(mute, f"no question to find it by (its fields: {mute.listed})")
    try:
        ids = pair(records, finder, answers, reading.skip_unknown, notes)
    except AmbiguousError as error:
        raise refusal(error.record, str(error)) from None
    for record, item_id in zip(records, ids, strict=True):
        record.id = item_id
    notes += [f"{cause}, so its records are joined on scene and text." for cause in causes[:1]]
