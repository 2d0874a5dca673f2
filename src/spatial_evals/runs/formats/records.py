"""What a row of a prediction file says: its prediction, and what it echoes of the question."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from spatial_evals.files.reading import parse_json
from spatial_evals.files.rows import Row
from spatial_evals.records import Item, Reply
from spatial_evals.runs.formats import batches, fields
from spatial_evals.runs.formats.advice import FixableInputError, Flags

_CHAT_FRAME = re.compile(r"^.*?USER:|ASSISTANT:\s*$|<image>|<video>", re.DOTALL)
_REQUEST = re.compile(r"Answer the question using (?:a single|one) word or (?:one )?phrase\.?\s*$")
_QUOTED = r"""'[^'\\]*'|"[^"\\]*\""""
_PYTHON_LIST = re.compile(rf"\[(?:{_QUOTED})(?:, (?:{_QUOTED}))*\]")
_BARE = frozenset(("id", "prediction"))
_TELLING = re.compile(r"(?i)pred|answer|resp|reply|out|gen|text|content|box")  # in a prediction's name
_FEWEST_ECHOES = 10  # fewer answers may all be right
_ECHO_SHARE = 0.9  # a vague field that repeats the data set this often is not a model's


@dataclass(slots=True)
class Record:
    row: Row
    from_table: bool = False
    id: str | None = None
    content: Any = None
    served: Reply | None = None  # where the row holds a service's own answer
    texts: Mapping[str, str] = field(default_factory=dict)  # by field, what may repeat the question
    answer_names: Sequence[str] = ()

    @classmethod
    def of(cls, row: Row, from_table: bool, named: Sequence[str], answers: Sequence[str]) -> Record:
        """``named`` are the fields that the user has pointed out, and ``answers`` may hold the prediction."""
        if (
            not named
            and _BARE.issuperset(row.fields)
            and not batches.is_failure_text(row.fields.get("prediction"))
        ):
            return cls(row, from_table)  # the plain format, which has nothing more to find
        if served := batches.reply_in(row.fields, answers):
            row = replace(row, fields={**batches.asked_in(row.fields), **row.fields})
        row = fields.flattened(row, named)
        given = row.fields
        texts = {
            name: _REQUEST.sub("", text)
            for name in fields.QUESTIONS
            if isinstance(text := given.get(name), str) and text.strip() and name not in answers
        }
        is_beside_answer = (
            not given.keys().isdisjoint((*answers, *fields.PREDICTED)) and "text" not in answers
        )
        if not texts and is_beside_answer and isinstance(given.get("text"), str):
            texts = {"text": given["text"]}
        return cls(row, from_table, served=served, texts=texts, answer_names=answers)

    @property
    def unanswered(self) -> Row:
        """The row without its prediction, which must have no say in which item it is scored against."""
        given = self.row.fields
        if given.keys().isdisjoint(self.answer_names):
            return self.row
        return replace(self.row, fields={n: v for n, v in given.items() if n not in self.answer_names})

    @property
    def listed(self) -> str:
        """The first fields' names, for a message."""
        return ", ".join(map(str, list(self.row.fields)[:12]))

    @property
    def choices(self) -> tuple[Any, ...]:
        value = self.row.fields.get("options", self.row.fields.get("choices"))
        value = cell_value(value, textual=True) if isinstance(value, str) else value
        return tuple(value) if isinstance(value, list) else ()

    @property
    def where(self) -> str:
        return f"{self.row.path}, {self.row.place}"

    def _first_text(self, names: Sequence[str]) -> str:
        for name in names:
            if isinstance(value := self.row.fields.get(name), str):
                return value
        return ""

    @property
    def scene_id(self) -> str:
        return self._first_text(fields.SCENES).strip()

    @property
    def situation(self) -> str:
        return self._first_text(["situation"]).strip()

    @property
    def question(self) -> str:
        return _REQUEST.sub("", _CHAT_FRAME.sub("", next(iter(self.texts.values()), ""))).strip()

    @property
    def references(self) -> tuple[str, ...]:
        """The file's own references, or nothing if it has none that are text."""
        value: Any = next((self.row.fields[name] for name in fields.REFERENCES if self.row.has(name)), [])
        if isinstance(value, str):
            value = cell_value(value, textual=True) if value else []
        parts = value if isinstance(value, list | tuple) else [value]
        return tuple(map(str, parts)) if all(isinstance(part, str | int | float) for part in parts) else ()


def cell_value(cell: str, textual: bool) -> Any:
    """A table cell's JSON value. Where answers are text, only a list of texts is more than text."""
    text = cell.strip()
    if not text.startswith(("[", "{")) and (textual or text != "null"):
        return cell
    try:
        value = parse_json(text)
    except ValueError:
        if not _PYTHON_LIST.fullmatch(text):  # as pandas writes a list
            return cell
        value = [quoted[1:-1] for quoted in re.findall(_QUOTED, text)]
    is_ranked = isinstance(value, list) and all(isinstance(part, str) for part in value)
    return value if is_ranked or not textual else cell


def answer_fields(records: Sequence[Record], items: Mapping[str, Item], notes: list[str]) -> list[str]:
    """The fields of one file that may hold its predictions. None of them is a reference or the question."""
    present = {name for record in records for name in record.row.fields}
    found = [name for name in fields.ANSWERS if name in present]
    if present.intersection(fields.PREDICTED):
        # Files that were joined into one may use a vague name in some records and a clear one in others.
        layouts = {tuple(record.row.fields) for record in records}
        beside = set().union(*(names for names in layouts if fields.names_any(names, fields.PREDICTED)))
        return [
            name
            for name in found
            if name not in fields.VAGUE or not (name in beside or _echoes_data(name, records, items))
        ]
    if {"text", "prompt", "answer_id"} <= present:  # LLaVA's answer files
        return ["text"]
    if {"answer", "agent_pos"} <= present and len(found) == 1:  # SQA3D's script for language models
        return found
    echoes = [name for name in found if name in fields.VAGUE and _echoes_data(name, records, items)]
    if not echoes or len(echoes) < len(found):
        found = [name for name in found if name not in echoes]
        _refuse_references(found, present, records, items)
        return found
    path, name = records[0].row.path, echoes[0]
    if others := sorted(present.difference(fields.IDS, fields.SCENES, fields.REFERENCES, [name])):
        raise FixableInputError(
            f"{path}: the field {name} repeats the data set, so it does not look like a prediction. "
            f"The other fields are {', '.join(others[:12])}.",
            [*field_remedies(records, items), {"prediction_field": name}],
            "The usual name is prediction.",
            "Name the right one, as in {}.",
        )
    notes.append(f"{path}: the field {name} repeats the data set. Check that it holds a model's answers.")
    return found


def _refuse_references(
    found: Sequence[str], present: set[str], records: Sequence[Record], items: Mapping[str, Item]
) -> None:
    """Training formats keep the reference under a name such as output, and the model's answer beside it."""
    rivals = sorted(name for name in present.difference(fields.KNOWN) if _TELLING.search(str(name)))
    for name in found if rivals and len(records) >= _FEWEST_ECHOES else ():
        if _echoes_data(name, records, items):
            raise FixableInputError(
                f"{records[0].row.path}: the field {name} repeats the references, so the model's answers may "
                f"be in another, such as {rivals[0]}.",
                [*field_remedies(records, items), {"prediction_field": name}],
                "The usual name is prediction.",
                "Name the right one, as in {}.",
            )


def field_remedies(records: Sequence[Record], items: Mapping[str, Item]) -> list[Flags]:
    """The fields that are worth trying as the prediction, the likeliest first."""
    sample = [(fields.leaves(record.row.fields), items.get(record.id or "")) for record in records[:50]]
    taken = {*fields.IDS, *fields.QUESTIONS, *fields.SCENES, *fields.VIDEOS, "situation", "model_id"}

    def is_likely(name: str) -> bool:
        if name.rpartition(".")[2] in taken or fields.is_reference(name):
            return False
        given = [(flat.get(name), item) for flat, item in sample if item]
        firsts = [(str(v[0] if isinstance(v, list) and v else v), item) for v, item in given]
        return not all(
            value == item.id or loosely(value) in map(loosely, item.references) for value, item in firsts
        )

    names = [name for name in dict.fromkeys(name for flat, _ in sample for name in flat) if is_likely(name)]
    telling = list(filter(_TELLING.search, names))
    return [{"prediction_field": name} for name in (telling or names)[:4]]


def loosely(value: Any) -> str:
    """A value without what saving may change: case, outer spaces, a full stop or a number's last zeros."""
    text = str(value).strip().rstrip(".").lower()
    return text.rstrip("0").rstrip(".") if re.fullmatch(r"-?\d+\.\d+", text) else text


def _echoes_data(name: str, records: Sequence[Record], items: Mapping[str, Item]) -> bool:
    echoes = []
    form = loosely if len(records) >= _FEWEST_ECHOES else lambda value: str(value).strip().lower()
    for record in records:
        if record.id and record.id in items and record.row.has(name):
            item, value = items[record.id], record.row.fields[name]
            value = cell_value(value, textual=True) if isinstance(value, str) else value
            first = value[0] if isinstance(value, list) and value else value
            known = (item.question.text,) if name == "text" else item.references
            echoes.append(form(first) in map(form, known))
    return bool(echoes) and sum(echoes) >= _ECHO_SHARE * len(echoes)


def settle(row: Row, candidates: Mapping[str, Any], prefer_ranked: bool) -> Any:
    """The prediction that the fields agree on. An answer agrees with a ranked list that it heads."""
    if len(candidates) < 2:
        return next(iter(candidates.values()), None)
    ranked = [value for value in candidates.values() if isinstance(value, list)]
    single = [value for value in candidates.values() if not isinstance(value, list)]
    alike = all(value == group[0] for group in (ranked, single) for value in group)
    if alike and not (ranked and single and ranked[0][:1] != single[:1]):
        return (ranked or single)[0] if prefer_ranked else (single or ranked)[0]
    raise FixableInputError(
        f"{row.path}, {row.place}: the fields {' and '.join(candidates)} hold different answers.",
        [{"prediction_field": name} for name in candidates],
        "The file needs only one of them.",
        "Choose with {}.",
    )
