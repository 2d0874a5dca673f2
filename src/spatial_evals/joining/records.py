"""What a row says of its item, read by its format."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from spatial_evals.extend import fields
from spatial_evals.extend.format import Format
from spatial_evals.files.cells import structure
from spatial_evals.files.rows import Row
from spatial_evals.records import Item, Reply

_CHAT_FRAME = re.compile(r"^.*?USER:|ASSISTANT:\s*$|<image>|<video>", re.DOTALL)
_REQUEST = re.compile(r"Answer the question using (?:a single|one) word or (?:one )?phrase\.?\s*$")
# Fields whose names suggest a right answer, and a model's.
TRUE = re.compile(r"(?i)(?<![a-z])(?:gt|ref)(?![a-z])|truth|target|gold|reference|label|solution|expected")
ANSWERING = re.compile(
    r"(?i)pred|generat|hypo|box|(?:ans|answer|resp|response|reply|out|output|text|content)s?(?:$|\.)"
)


@dataclass(slots=True)
class Record:
    row: Row
    format: Format
    served: Reply | None = None  # where the row holds a service's own answer
    id: str | None = None
    content: Any = None
    texts: Mapping[str, str] = field(init=False)  # by field, what may repeat the question

    def __post_init__(self) -> None:
        given, answers = self.row.fields, self.format.answer
        names = [name for name in self.format.question if name in given and name not in answers]
        if not names and "text" in given and self.format.question and "text" not in answers[:1]:
            is_answered = any(n in given for n in answers if n not in (*fields.VAGUE, *fields.REPLIES))
            names = ["text"] * is_answered
        self.texts = {n: _REQUEST.sub("", t) for n in names if isinstance(t := given[n], str) and t.strip()}

    @property
    def unanswered(self) -> Row:
        """The row without its prediction, which must have no say in which item it is scored against."""
        if self.format.answer[1:]:  # none of the usual names is a target's
            return self.row
        return replace(
            self.row, fields={n: v for n, v in self.row.fields.items() if n not in self.format.answer}
        )

    @property
    def where(self) -> str:
        return f"{self.row.path}, {self.row.place}"

    @property
    def listed(self) -> str:
        """The first fields' names, for a message."""
        return ", ".join(list(fields.leaves(self.row.fields))[:12])

    def first_text(self, names: Iterable[str]) -> str:
        for name in names:
            if isinstance(value := self.row.fields.get(name), str):
                return value.strip()
        return ""

    @property
    def scene_id(self) -> str:
        return self.first_text(self.format.scene)

    @property
    def situation(self) -> str:
        return self.first_text(["situation"])

    @property
    def question(self) -> str:
        return _REQUEST.sub("", _CHAT_FRAME.sub("", next(iter(self.texts.values()), ""))).strip()

    def listed_texts(self, names: Iterable[str] = fields.REFERENCES) -> tuple[str, ...]:
        """The file's own references or another such list, or nothing if it has none that is text."""
        value: Any = next((self.row.fields[name] for name in names if self.row.has(name)), [])
        if isinstance(value, str):
            value = cell_value(value, textual=True) if value else []
        parts = value if isinstance(value, list | tuple) else [value]
        return tuple(map(str, parts)) if all(isinstance(part, str | int | float) for part in parts) else ()


def cell_value(cell: str, textual: bool) -> Any:
    """A cell's list or mapping. Where answers are text, only a list of texts is more than text."""
    text = cell.strip()
    if text == "null" and not textual:
        return None
    value = structure(text)
    if isinstance(value, list) and _holds_texts(value):
        return value if value or text == "[]" else cell
    return cell if textual or value is None or text[0] not in "[{" else value


def _holds_texts(parts: list[Any]) -> bool:
    return all(isinstance(part, str) or (isinstance(part, list) and _holds_texts(part)) for part in parts)


def loosely(value: Any) -> str:
    """A value without what saving may change: case, outer spaces, a full stop or a number's last zeros."""
    value = cell_value(value, textual=True) if isinstance(value, str) else value
    text = str(value[0] if isinstance(value, list) and value else value).strip().rstrip(".").lower()
    return text.rstrip("0").rstrip(".") if re.fullmatch(r"-?\d+\.\d+", text) else text


def likely_answers(file: Sequence[Record], items: Mapping[str, Item]) -> list[str]:
    """The fields to suggest as the prediction: none that names the item or copies its reference."""
    sample = [(fields.leaves(record.row.fields), items.get(record.id or "")) for record in file[:50]]
    taken = {*fields.KNOWN, *fields.VIDEOS, *file[0].format.id, "options"} - {*fields.ANSWERS}
    names = [n for n in dict.fromkeys(n for flat, _ in sample for n in flat) if not TRUE.search(n)]
    names = [name for name in names if name.rpartition(".")[2] not in taken]
    own = [
        name
        for name in names
        if not all(i and loosely(flat.get(name)) in map(loosely, (i.id, *i.references)) for flat, i in sample)
    ]
    return (list(filter(ANSWERING.search, own)) or own or list(filter(ANSWERING.search, names)))[:4]
