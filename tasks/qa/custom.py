"""A user's own questions, from a JSON, JSON Lines, CSV or .xlsx file. The catalogue's default loader."""

from __future__ import annotations

import ast
import json
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import Any

from spatial_evals.errors import InputError, MissingDataError, examples
from spatial_evals.files.opening import read_records
from spatial_evals.files.reading import parse_json
from spatial_evals.files.rows import Row
from spatial_evals.files.tables import field_key
from spatial_evals.records import Hints, Item, Pose, Prediction, Question
from spatial_evals.scorers.answers.kinds.letters import LETTERS, read_letter
from spatial_evals.scorers.metric import Scorer
from spatial_evals.scorers.qa.protocols import PROTOCOLS
from spatial_evals.scorers.qa.rotation import RotationScorer
from spatial_evals.signature import short_hash
from spatial_evals.tasks.qa.base import QuestionAnswering
from spatial_evals.tasks.qa.sqa3d import read_pose

_LISTS = ("answers", "choices", "object_ids")
_STRUCTURES = ("pose", "position", "rotation")
_POSE = ("x", "y", "heading_deg")
_ALIASES = {
    "index": "id",
    "question_id": "id",
    "scene_name": "scene_id",
    "scene": "scene_id",
    "question_type": "type",
    "options": "choices",
}
_FIELDS = (
    "id",
    "scene_id",
    "question",
    "answer",
    "situation",
    "type",
    "group",
    *_LISTS,
    *_STRUCTURES,
    *_POSE,
)
_SPELLINGS = {field_key(name): name for name in (*_FIELDS, *_ALIASES)}


class CustomQuestions(QuestionAnswering):
    def _beside_catalogue(self, name: str) -> Path | None:
        path = (self.entry.folder or self.data.root) / Path(name).expanduser()
        return path if os.path.isfile(path) else None  # noqa: PTH113 - Path.is_file can raise

    @property
    def missing_files(self) -> list[str]:
        names = self.entry.splits[self.settings.split].files
        return [name for name in names if not (self._beside_catalogue(name) or self.data.find(name))]

    def files(self) -> list[Path]:
        """Each file beside the catalogue fragment, or else in the data folder."""
        names = self.entry.splits[self.settings.split].files
        if not names:
            raise InputError(
                f"The catalogue entry {self.entry.name} names no question file. "
                f"Add `splits: {{{self.settings.split}: {{files: [questions.jsonl]}}}}`."
            )
        if lacking := [name for name in self.missing_files if name not in self.data.files]:
            raise MissingDataError(
                f"{examples(lacking)} is neither in {self.entry.folder} nor in {self.data.root}. Add it."
            )
        return [self._beside_catalogue(name) or self.data.require(name) for name in names]

    def load(self) -> list[Item]:
        has_answers = self.entry.splits[self.settings.split].answers
        places: dict[str, Row] = {}
        groups: dict[tuple[str | None, str], list[Item]] = {}
        for row in (row for path in self.files() for row in _rows(path)):
            item = _item(row, has_answers)
            if (first := places.setdefault(item.id, row)) is not row:
                raise row.error(f"the id {item.id} is taken by {first.place}. Give each question its own.")
            groups.setdefault((item.group, "" if item.group else item.id), []).append(item)
        return [item for members in groups.values() for item in members]

    def data_hash(self) -> str:
        """Of the questions themselves, so that saving the file another way changes nothing."""
        return short_hash(
            json.dumps([repr(item.question), item.references, item.group, item.hints.target_ids])
            for item in sorted(self.items, key=lambda item: item.id)
        )

    def as_asked(self, question: Question) -> Question:
        lines = tuple(f"{letter}. {text}" for letter, text in zip(LETTERS, question.choices, strict=False))
        return replace(question, choices=lines)

    def instruction_for(self, question: Question) -> str:
        return "Reply with the letter of the right choice alone." if question.choices else self.instruction

    def parse(self, content: Any, item: Item) -> Any:
        """With choices, the answer is a letter, whether the reply gives that or the choice's text."""
        choices = item.question.choices
        if not choices or not isinstance(content, str):
            return super().parse(content, item)
        if self.settings.extract == "answer":
            return read_letter(content, choices)
        return next(iter(_letters_meant(content, choices)), content)

    def scorers(self) -> Sequence[Scorer]:
        scorers = super().scorers()
        if not self.entry.settings.get("rotation"):
            return scorers
        return [RotationScorer(PROTOCOLS[self.family][self.settings.protocol].matcher.exact), *scorers]

    def submission(self, items: Sequence[Item], predictions: Sequence[Prediction]) -> list[dict[str, Any]]:
        return [{"id": prediction.id, "prediction": prediction.answer} for prediction in predictions]


def _rows(path: Path) -> list[Row]:
    rows = read_records(path, [*_FIELDS, *_ALIASES])
    if not rows:
        raise InputError(f"{path} holds no records. Check that this is the right file.")
    return [_tidied(row, cells=row.from_table) for row in rows]


def _tidied(row: Row, cells: bool) -> Row:
    """The row with our spelling of each name, without blanks, and with a table's lists unpacked."""
    fields: dict[str, Any] = {}
    for key, given in row.fields.items():
        name = _SPELLINGS.get(field_key(key), key)
        value = given.replace("\xa0", " ").strip() if isinstance(given, str) else given
        if value in ("", None, []) or value != value:  # pandas writes a blank as NaN
            continue
        if cells and _ALIASES.get(name, name) in _LISTS + _STRUCTURES:
            value = _unpacked(row, name, value)
        if cells and name in _POSE:  # a decimal comma, unless it could separate thousands
            value = re.sub(r"^(-?\d+),(?!\d{3}$)(\d+)$", r"\1.\2", value.replace("−", "-"))
        if fields.setdefault(name, value) != value:
            raise row.error(f"{name} is given twice with different values. Keep one.")
    aliased = {usual: fields[name] for name, usual in _ALIASES.items() if name in fields}  # the later wins
    fields = aliased | fields
    if isinstance(fields.get("choices"), dict):
        fields["choices"] = _lettered(row, fields["choices"]) or fields["choices"]
    if (lettered := _lettered(row, row.fields)) and fields.setdefault("choices", lettered) != lettered:
        raise row.error("the choices are given both as a list and under their letters, and differ. Keep one.")
    return Row(fields, row.path, row.place)


def _lettered(row: Row, fields: Mapping[str, Any]) -> list[Any]:
    """The choices under A, B, C and so on, or under names such as option_a. The last may be blank."""
    named = {re.sub("^(?:option|choice)", "", field_key(key)).upper(): value for key, value in fields.items()}
    texts = {
        letter: value.strip() if isinstance(value, str) else value
        for letter in LETTERS
        if (value := named.get(letter)) is not None and value == value and str(value).strip()  # not NaN
    }
    if "A" not in named or "B" not in named:
        return []
    given = list(takewhile(texts.__contains__, LETTERS))
    if stray := [
        letter for letter in takewhile(named.__contains__, LETTERS) if letter in texts.keys() - given
    ]:
        raise row.error(f"choice {LETTERS[len(given)]} is blank but {stray[0]} is not. Leave no gap.")
    return [texts[letter] for letter in given]


def _unpacked(row: Row, name: str, cell: str) -> Any:
    if not cell.startswith(("[", "{")):
        return [part.strip() for part in cell.split("|") if part.strip()]
    # pandas writes lists as Python does.
    for parse in (parse_json, ast.literal_eval) if len(cell) < 10_000 else (parse_json,):
        try:
            return parse(cell)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
    raise row.error(f"{name} is not valid JSON: {cell[:60]}. Write a JSON list, or put | between the parts.")


def _item(row: Row, has_answers: bool) -> Item:
    choices = tuple(" ".join(text.split()) for text in row.texts("choices")) if row.has("choices") else ()
    if choices and not 2 <= len(choices) <= len(LETTERS):
        raise row.error(f"choices must list 2 to {len(LETTERS)} texts (in a table, with | between them).")
    if all(re.match(rf"\(?{letter}[.):] ", text) for letter, text in zip(LETTERS, choices, strict=False)):
        choices = tuple(text.partition(" ")[2] for text in choices)
    situation = row.text("situation") if row.has("situation") else ""
    return Item(
        Question(row.id("id"), row.id("scene_id"), row.text("question"), situation, _pose(row), choices),
        _references(row, choices) if has_answers else (),
        hints=Hints(row.integers("object_ids") if row.has("object_ids") else ()),
        group=row.id("group") if row.has("group") else None,
        tags={"type": row.text("type")} if row.has("type") else {},
    )


def _references(row: Row, choices: Sequence[str]) -> tuple[str, ...]:
    answers = tuple(text.strip() for text in row.texts("answers" if row.has("answers") else "answer"))
    if not answers or not all(answers):
        raise row.error("an answer is blank. Remove it, or mark the split with `answers: false`.")
    if not choices:
        return answers
    meanings = [_letters_meant(answer, choices) for answer in answers]
    for answer, letters in zip(answers, meanings, strict=True):
        if len(letters) != 1:
            problem = f"could mean {' or '.join(letters)}" if letters else "is none of the choices"
            raise row.error(
                f"the answer {answer[:60]!r} {problem}. Give one choice's letter or its exact text."
            )
    return tuple(letters[0] for letters in meanings)


def _letters_meant(answer: str, choices: Sequence[str]) -> list[str]:
    """The choice that has this letter, then those that have this text."""

    def plain(text: str) -> str:
        return " ".join(text.casefold().split()).rstrip(".")

    lettered = dict(zip(LETTERS, choices, strict=False))
    by_letter = [letter for letter in lettered if plain(answer) == plain(letter)]
    by_text = [
        letter
        for letter, text in lettered.items()
        if plain(answer) in (plain(text), plain(f"{letter}. {text}"))
    ]
    return list(dict.fromkeys(by_letter + by_text))


def _pose(row: Row) -> Pose | None:
    if row.has("pose"):
        value = row.value("pose")
        if isinstance(value, list) and len(value) == len(_POSE):
            value = dict(zip(_POSE, value, strict=True))
        if not isinstance(value, dict):
            raise row.error(f"pose must give x, y and heading_deg, but is {str(value)[:60]}.")
        row = Row(value, row.path, f"{row.place}, pose")
    elif not any(map(row.has, _POSE)):
        if row.has("position") != row.has("rotation"):
            raise row.error(
                "position and rotation go together. Give both, or pose with x, y and heading_deg."
            )
        return read_pose(row)
    return Pose(row.number("x"), row.number("y"), row.number("heading_deg") % 360)
