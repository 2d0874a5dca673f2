"""Finding the item that each record answers: by its id or, without one, by its scene and text."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Container, Sequence
from decimal import Decimal
from typing import Any

from spatial_evals.errors import InputError, examples
from spatial_evals.files.rows import Row
from spatial_evals.predictions import fields
from spatial_evals.predictions.records import Record
from spatial_evals.records import Item

_WRAPPED_ID = re.compile(r"[a-z]+_(\w+-.+)_0")  # Video-3D LLM puts a data set's name and a turn around it
_SCIENTIFIC = re.compile(r"\d(?:[.,](\d{1,30}))?[eE]\+?(\d\d)")
_DRESSED_NUMBER = re.compile(r"""'(\d+)|="(\d+)"|(\d+)[.,]0{1,2}|(\d{1,3}(?:[,.' \xa0\u202f]\d{3}){2,})""")
# LEO rewrites SQA3D to the second person, so both sides are compared in it.
_SECOND_PERSON = {
    **{"i": "you", "me": "you", "my": "your", "mine": "yours", "myself": "yourself"},
    **{"am": "are", "m": "are", "re": "are", "was": "were"},
}


def assign_ids(
    records: Sequence[Record], known: Container[str], usual: Sequence[str], chosen: str | None
) -> bool:
    """Give one file's records their ids. False if the file has none."""
    rows = [record.row for record in records]
    names = [chosen] if chosen else [name for name in usual if _holds_ids(name, rows, known)]
    if not names:
        return False
    columns = {name: [_read_id(row, name, known) for row in rows] for name in names}
    # A row number or a data set's name may stand beside the id: the split tells them apart.
    fitting = [name for name in names if any(item_id in known for item_id in columns[name])]
    names = fitting or [name for name in names if name != "source"] or names
    for index, record in enumerate(records):
        ids = {name: columns[name][index] for name in names if columns[name][index]}
        if not ids:
            found = ", ".join(list(record.row.fields)[:12])
            raise record.row.error(f"{names[0]} is empty or missing (its fields: {found}). Give it its id.")
        if len(set(ids.values())) > 1:
            flags = " or ".join(f"--id-field {name}" for name in ids)
            raise record.row.error(f"the fields {' and '.join(ids)} hold different ids. Choose with {flags}.")
        record.id = next(iter(ids.values()))
    return True


def _holds_ids(name: str, rows: Sequence[Row], known: Container[str]) -> bool:
    values = {str(row.fields[name]) for row in rows if row.has(name)} - {""}
    if name == "source":  # LEO's is the name of a data set, and ScanReQA's the id
        return any(value in known or re.search(r"\d$", value) for value in values)
    # Chat-Scene writes 0 where it has no id.
    return bool(values) and not (name == "qid" and values == {"0"} and "0" not in known)


def _read_id(row: Row, name: str, known: Container[str]) -> str | None:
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
    if found := _DRESSED_NUMBER.fullmatch(text):
        return re.sub(r"\D", "", found[found.lastindex or 0])
    if found := _SCIENTIFIC.fullmatch(text):
        if len(found[1] or "") != int(found[2]):
            raise row.error(
                f"the id {text} has lost digits, as happens when a spreadsheet shows a long number in "
                "scientific notation. Export the file again with the id column formatted as text."
            )
        return str(int(Decimal(text.replace(",", "."))))
    return text


def _gist(text: str) -> str:
    return "".join(_SECOND_PERSON.get(word, word) for word in re.findall(r"[^\W_]+", text.lower()))


def join_on_text(records: Sequence[Record], items: Sequence[Item], label: str, id_field: str) -> None:
    """Give ids to records that have none, as LEO's have not."""
    index: dict[tuple[str, str], list[Item]] = defaultdict(list)
    for item in items:
        text, situation = _gist(item.question.text), _gist(item.question.situation)
        for key in {text, situation + text}:
            index[item.scene_id, key].append(item)

    claims: dict[tuple[str, ...], list[Record]] = defaultdict(list)
    for record in records:
        if not record.scene_id or not record.question:
            raise record.row.error(
                f"there is no id, and no scene_id and question to find it by (its fields: "
                f"{', '.join(list(record.row.fields)[:12])}). Add the field {id_field}, or name the id's "
                "field with --id-field."
            )
        candidates = _narrowed(record, index.get((record.scene_id, _gist(record.question)), []))
        claims[tuple(item.id for item in candidates)].append(record)

    if lost := claims.get(()):
        raise InputError(
            f"{lost[0].where}: there is no id, and {label} has no question {lost[0].question[:80]!r} about "
            f"{lost[0].scene_id} ({len(lost):,} such records). Check the benchmark and the split, or score "
            "against the file's own references with --inline-references."
        )
    by_id = {item.id: item for item in items}
    for ids, claimants in claims.items():
        if len(ids) > 1 and not _interchangeable([by_id[item_id] for item_id in ids], claimants):
            raise claimants[0].row.error(
                f"there is no id, and its scene and text are ambiguous: they fit {examples(ids)}. Add "
                "question_id to the records, or score against their own references with --inline-references."
            )
        for position, record in enumerate(claimants):
            record.id = ids[position % len(ids)]


def _narrowed(record: Record, candidates: list[Item]) -> list[Item]:
    tests: list[Callable[[Item], bool]] = [
        lambda item: _gist(item.question.situation) == _gist(record.situation),
        lambda item: _gist(record.situation).endswith(_gist(item.question.situation)),  # after a role prompt
        lambda item: item.question.text.strip() == record.question,
        lambda item: item.references == record.references,
        lambda item: set(item.references) == set(record.references),
    ]
    for test in tests:
        if len(candidates) > 1:
            candidates = list(filter(test, candidates)) or candidates
    return candidates


def _interchangeable(items: Sequence[Item], records: Sequence[Record]) -> bool:
    """Whether every way of pairing these records with these items gives the same scores."""
    if len(items) != len(records):
        return False
    answers = [[record.row.fields.get(name) for name in fields.ANSWERS] for record in records]
    same_answers = any(answers[0]) and all(answer == answers[0] for answer in answers)
    truths = {(item.references, item.group) for item in items}
    return same_answers or (len(truths) == 1 and all(item.references for item in items))
