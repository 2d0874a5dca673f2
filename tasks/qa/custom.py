"""A user's own questions, from a JSON, JSON Lines, CSV or .xlsx file. The catalogue's default loader."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, field_validator

from spatial_evals.errors import InputError, MissingDataError, examples
from spatial_evals.files.cells import is_date, looks_listed, structure
from spatial_evals.files.opening import read_records
from spatial_evals.files.rows import Row
from spatial_evals.files.tables import field_key, undressed_id
from spatial_evals.options import NO_SWITCH, Shapes
from spatial_evals.records import Hints, Item, Pose, Prediction, Question
from spatial_evals.scorers.answers.kinds.letters import read_letter
from spatial_evals.scorers.answers.words import LETTERS, without_own_letter
from spatial_evals.scorers.metric import Scorer
from spatial_evals.scorers.qa.protocols import matcher_of
from spatial_evals.scorers.qa.quantities import FORMS, Target, Tolerance, Tolerant, quantity, target_of
from spatial_evals.scorers.qa.rotation import RotationScorer
from spatial_evals.signature import short_hash
from spatial_evals.tasks.qa.base import QAOptions, QuestionAnswering
from spatial_evals.tasks.qa.sqa3d import read_pose

_ANSWERS = ("answer", "answers")
_LISTS = (*_ANSWERS, "choices", "object_ids", "pose", "position", "rotation")
_POSE = ("x", "y", "heading_deg")
_ALIASES = {
    "index": "id",
    "question_id": "id",
    "scene_name": "scene_id",
    "scene": "scene_id",
    "question_type": "type",
    "options": "choices",
}
_FIELDS = ("id", "scene_id", "question", "situation", "type", "group", "tolerance", *_LISTS, *_POSE)
_SPELLINGS = {field_key(name): name for name in (*_FIELDS, *_ALIASES)}
# A further column is a breakdown by itself if it looks like a category.
_MOST_PARTS = 20
_LONGEST_PART = 60
_FIRST_INDEX = {"text": None, "index_from_0": 0, "index_from_1": 1}  # by settings.answers_by


class CustomOptions(QAOptions):
    tolerance: Annotated[str | None, Shapes.SCORE, NO_SWITCH] = Field(
        default=None, description="How far off a numeric answer may be, as in 0.1, 5cm or 5%."
    )

    @field_validator("tolerance")
    @classmethod
    def _readable(cls, value: str | None) -> str | None:
        if value is not None and Tolerance.read(value) is None:
            raise ValueError(f"give {FORMS}")
        return value


class CustomQuestions(QuestionAnswering):
    options_model = CustomOptions
    options: CustomOptions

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
        rows = [row for path in self.files() for row in _rows(path)]
        columns = self._breakdowns(rows)
        first_index = self._first_index(rows) if has_answers else None
        for row in rows:
            item = _item(row, _references(row, first_index) if has_answers else (), columns)
            if (first := places.setdefault(item.id, row)) is not row:
                raise row.error(f"the id {item.id} is taken by {first.place}. Give each question its own.")
            groups.setdefault((item.group, "" if item.group else item.id), []).append(item)
        return [item for members in groups.values() for item in members]

    def _first_index(self, rows: Sequence[Row]) -> int | None:
        """The first choice's number, if answers are indexes. Where they could be, the entry must say."""
        remedy = f"Give letters, or set settings.answers_by to one of {', '.join(_FIRST_INDEX)}."
        if (told := self.entry.settings.get("answers_by")) is not None:
            if str(told) not in _FIRST_INDEX:
                raise InputError(f"{self.entry.name} has settings.answers_by {told!r}. {remedy}")
            return _FIRST_INDEX[told]
        given = [(row, text, _choices(row)) for row in rows if row.has("choices") for text in _answers(row)]
        given = [(row, text, choices) for row, text, choices in given if text.upper() not in list(LETTERS)]
        for first in (0, 1):
            if all(_letter_at(text, choices, first) for _, text, choices in given):
                for row, text, choices in given:
                    if (letters := _letter_at(text, choices, first)) != _letters_meant(text, choices):
                        raise row.error(
                            f"the answer {text} may be an index from {first}, and so mean {letters[0]}, "
                            f"rather than a choice's text. {remedy}"
                        )
        return None

    def _breakdowns(self, rows: Sequence[Row]) -> list[str]:
        """The columns that the catalogue names, or else those that look like categories."""
        names = {field_key(name): name for row in rows for name in row.fields}
        listed = self.entry.settings.get("breakdown")
        if listed is None:
            taken = {name for row in rows if row.has("choices") for name in row.fields if _letter_of(name)}
            others = (name for name in names.values() if name not in (*_FIELDS, *_ALIASES, *taken))
            return ["type", *(name for name in others if _is_category(name, rows))]
        listed = list(map(str, listed if isinstance(listed, list) else [listed]))
        if unknown := [name for name in listed if field_key(name) not in names]:
            raise InputError(
                f"{self.entry.name} has {examples(unknown)} under settings.breakdown, but no question in "
                f"{rows[0].path} has such a field. Choose from: {', '.join(names.values())}."
            )
        chosen = (names[field_key(name)] for name in listed)
        return ["type", *(_ALIASES.get(name, name) for name in chosen)]

    @cached_property
    def _tolerance(self) -> Tolerance | None:
        """For the questions without their own."""
        text = self.options.tolerance or self.entry.settings.get("tolerance")
        if text is None:
            return None
        if (tolerance := Tolerance.read(str(text))) is None:
            raise InputError(f"{self.entry.name} has settings.tolerance {text!r}. Give {FORMS}.")
        return tolerance

    def data_hash(self) -> str:
        """Of the questions themselves, so that saving the file another way changes nothing."""
        return short_hash(
            json.dumps([repr(item.question), item.references, item.group, item.hints.target_ids])
            + (item.truth or "")
            for item in sorted(self.items, key=lambda item: item.id)
        )

    def as_asked(self, question: Question) -> Question:
        lines = tuple(f"{letter}. {text}" for letter, text in zip(LETTERS, question.choices, strict=False))
        return replace(question, choices=lines)

    def instruction_for(self, question: Question) -> str:
        return "Reply with the letter of the right choice alone." if question.choices else self.instruction

    def parse(self, content: Any, item: Item) -> Any:
        """With choices, the answer is a letter, whether the reply gives that or the choice's text."""
        choices, in_prose = item.question.choices, self.settings.extract == "answer"
        if not isinstance(content, str):
            return super().parse(content, item)
        if choices and in_prose:
            return read_letter(content, choices, item.question.text)
        if choices:
            bare = "".join(filter(str.isalnum, content)).upper()  # as of "(b)"
            is_letter = bare in list(LETTERS[: len(choices)])
            return next(iter(_letters_meant(content, choices)), bare if is_letter else None)
        if target := target_of(item, self._tolerance):
            return target.read(content, in_prose)
        return super().parse(content, item)

    def scorers(self) -> Sequence[Scorer]:
        scorers, credit = super().scorers(), self.settings.credit_blanks
        if self.entry.settings.get("rotation"):
            is_right = matcher_of(self.settings.protocol, self.family, credit).exact
            scorers = [RotationScorer(is_right, credit), *scorers]
        if self.missing_files:  # a stored result opens without its questions
            return scorers
        numeric = [item for item in self.items if Target.of(item, Tolerance(0))]
        usual = self._tolerance
        if not numeric:
            return scorers
        if unfit := [item.id for item in numeric if usual and not target_of(item, usual)]:
            raise InputError(
                f"The tolerance {usual} of {self.entry.name} has a unit that does not fit the answers to "
                f"{examples(unfit)}. Write their unit in the answers, give those questions a tolerance of "
                "their own, or leave the unit out."
            )
        by_question = any(item.truth for item in numeric)
        return [Tolerant(scorer, usual, by_question) for scorer in scorers]

    def submission(self, items: Sequence[Item], predictions: Sequence[Prediction]) -> list[dict[str, Any]]:
        return [{"id": prediction.id, "prediction": prediction.answer} for prediction in predictions]


def _rows(path: Path) -> list[Row]:
    rows = read_records(path, [*_FIELDS, *_ALIASES])
    if not rows:
        raise InputError(f"{path} holds no records. Check that this is the right file.")
    return list(map(_tidied, rows))


def _tidied(row: Row) -> Row:
    """The row with our spelling of each name, without blanks, and with its lists unpacked."""
    fields: dict[str, Any] = {}
    for key, given in row.fields.items():
        name = _SPELLINGS.get(field_key(key), key)
        value = given.replace("\xa0", " ").strip() if isinstance(given, str) else given
        usual = "choices" if _letter_of(name) and row.from_table else _ALIASES.get(name, name)
        if isinstance(value, str) and usual in (*_ANSWERS, "choices"):
            _refuse_date(row, name, value)
        if isinstance(value, str) and _ALIASES.get(name, name) in _LISTS:
            value = _unpacked(row, name, value)
        if value in ("", None, []) or value != value:  # pandas writes a blank as NaN
            continue
        if row.from_table and _ALIASES.get(name, name) in ("id", "scene_id", "group"):
            value = undressed_id(row, value)
        if row.from_table and name in _POSE:  # a decimal comma, unless it could separate thousands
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


def _letter_of(name: str) -> str | None:
    letter = re.sub("^(?:option|choice)", "", field_key(name)).upper()
    return letter if letter in list(LETTERS) else None


def _lettered(row: Row, fields: Mapping[str, Any]) -> list[Any]:
    """The choices under A, B, C and so on, or under names such as option_a. The last may be blank."""
    named = {_letter_of(key): value for key, value in fields.items()}
    texts = {
        letter: value.strip() if isinstance(value, str) else value
        for letter in LETTERS
        if (value := named.get(letter)) is not None and value == value and str(value).strip()  # not NaN
    }
    if "A" not in named or "B" not in named:
        return []
    given = list(takewhile(texts.__contains__, LETTERS))
    columns = takewhile(named.__contains__, LETTERS)
    if stray := [letter for letter in columns if letter in texts and letter not in given]:
        raise row.error(f"choice {LETTERS[len(given)]} is blank but {stray[0]} is not. Leave no gap.")
    return [texts[letter] for letter in given]


def _refuse_date(row: Row, name: str, text: str) -> None:
    if is_date(text) and (row.from_table or "00:00:00" in text):
        raise row.error(
            f"{name} is {text}, as when a spreadsheet turns 1/2, 3-4 or 1:30 into a date or a time. Format "
            f'the column as text and type it again. If it is meant, put it in a list, as in ["{text}"].'
        )


def _unpacked(row: Row, name: str, text: str) -> Any:
    """The list that a text holds. An answer such as (1, 2) is a point, and so is [1, 2] under ``answer``."""
    parts = structure(text)
    if name in _ANSWERS and parts and not any(isinstance(part, str) for part in parts):
        return parts if name == "answers" and row.from_table and text[0] != "(" else text
    if parts is not None or not row.from_table:
        return text if parts is None else parts
    if looks_listed(text):
        raise row.error(
            f"{name} is no list that can be read: {text[:60]}. Write a JSON list, or put | between the parts."
        )
    return [part.strip() for part in text.split("|") if part.strip()]


def _is_category(name: str, rows: Sequence[Row]) -> bool:
    values = [row.fields[name] for row in rows if name in row.fields]
    if not all(isinstance(value, str | int | float) and len(str(value)) <= _LONGEST_PART for value in values):
        return False
    count = len(set(values))
    is_named = name.strip() and not name.startswith("Unnamed")  # pandas' name for its index
    return bool(is_named) and 1 < count <= _MOST_PARTS and (count < len(values) or len(rows) <= 3)


def _part(row: Row, name: str) -> str:
    """The same whether the file is JSON, or a table that spells true or 2 in its own way."""
    value = row.fields[name]
    if str(value).lower() in ("true", "false"):
        return str(value).lower()
    text = re.sub(r"\d", lambda digit: str(int(digit[0])), row.text(name))  # of any width
    return re.sub(r"^(-?\d+)\.0$", r"\1", text)


def _choices(row: Row) -> tuple[str, ...]:
    choices = tuple(" ".join(text.split()) for text in row.texts("choices")) if row.has("choices") else ()
    if choices and not 2 <= len(choices) <= len(LETTERS):
        raise row.error(f"choices must list 2 to {len(LETTERS)} texts (in a table, with | between them).")
    bare = tuple(map(without_own_letter, LETTERS, choices))
    are_labelled = all(text != choice for text, choice in zip(bare, choices, strict=True))
    return bare if are_labelled else choices


def _item(row: Row, references: tuple[str, ...], breakdowns: Sequence[str]) -> Item:
    situation = row.text("situation") if row.has("situation") else ""
    item = Item(
        Question(
            row.id("id"), row.id("scene_id"), row.text("question"), situation, _pose(row), _choices(row)
        ),
        references,
        hints=Hints(row.integers("object_ids") if row.has("object_ids") else ()),
        group=row.id("group") if row.has("group") else None,
        tags={n: row.text(n) if n == "type" else _part(row, n) for n in breakdowns if row.has(n)},
    )
    return _with_tolerance(item, row) if references and row.has("tolerance") else item


def _with_tolerance(item: Item, row: Row) -> Item:
    text = row.text("tolerance")
    if (tolerance := Tolerance.read(text)) is None:
        raise row.error(f"tolerance is {text[:60]!r}. Give {FORMS}.")
    if Target.of(item, tolerance):
        return replace(item, truth=str(tolerance))
    if not tolerance.size:  # as tables fill the column for answers in words
        return item
    if all(map(quantity, item.references)):
        raise row.error(
            f"the tolerance {text} has a unit that the answer lacks. Write it in both or neither."
        )
    raise row.error(
        f"it has a tolerance, but the answer {item.references[0][:60]!r} is no number. Give a number, with "
        "at most its unit, or leave the tolerance blank."
    )


def _answers(row: Row) -> tuple[str, ...]:
    answers = tuple(text.strip() for text in row.texts("answers" if row.has("answers") else "answer"))
    if not answers or not all(answers):
        raise row.error("an answer is blank. Remove it, or mark the split with `answers: false`.")
    return answers


def _references(row: Row, first_index: int | None) -> tuple[str, ...]:
    answers, choices = _answers(row), _choices(row)
    if not choices:
        return answers
    meanings = [
        _letter_at(answer, choices, first_index)
        if first_index is not None and answer[0].isdecimal()
        else _letters_meant(answer, choices)
        for answer in answers
    ]
    for answer, letters in zip(answers, meanings, strict=True):
        if len(letters) != 1:
            problem = f"could mean {' or '.join(letters)}" if letters else "is none of the choices"
            raise row.error(
                f"the answer {answer[:60]!r} {problem}. Give one choice's letter or its exact text."
            )
    return tuple(letters[0] for letters in meanings)


def _letter_at(answer: str, choices: Sequence[str], first_index: int) -> list[str]:
    numbered = enumerate(LETTERS[: len(choices)], first_index)
    return [letter for number, letter in numbered if answer in (f"{number}", f"{number}.0")]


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
