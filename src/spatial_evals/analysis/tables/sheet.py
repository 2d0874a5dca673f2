"""A finished table, in no file format yet. All of its text is plain."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from decimal import ROUND_HALF_UP, Decimal
from itertools import groupby
from string import ascii_lowercase

CONTROL_CODES = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\ud800-\udfff]")


@dataclass(frozen=True)
class Column:
    heading: str
    group: str = ""

    @property
    def name(self) -> str:
        """For formats with one line of headings."""
        return f"{self.group} {self.heading}".strip()


@dataclass(frozen=True)
class Cell:
    text: str  # a figure
    bold: bool = False
    underlined: bool = False
    marks: Sequence[str] = ()  # of footnotes
    deviation: str = ""
    interval: tuple[str, str] | None = None
    further: Mapping[str, str] = field(default_factory=dict)  # figures that only CSV has room for

    @property
    def detail(self) -> str:
        """The deviation and the interval as text."""
        interval = f"[{', '.join(self.interval)}]" if self.interval else ""
        return f"{'±' * bool(self.deviation)}{self.deviation} {interval}".strip()


@dataclass(frozen=True)
class Line:
    stubs: Sequence[str]
    cells: Sequence[Cell | None]
    marks: Sequence[str] = ()
    facts: Mapping[str, str] = field(default_factory=dict)  # CSV's columns, for what others keep in comments


@dataclass(frozen=True)
class Block:
    rows: Sequence[Line]
    title: str = ""
    stubs: Sequence[str] = ()  # the headings of its text columns, if they are not the sheet's


@dataclass(frozen=True)
class Sheet:
    caption: str
    stubs: Sequence[str]  # the headings of the text columns
    columns: Sequence[Column]
    blocks: Sequence[Block]
    legend: Sequence[str] = ()
    notes: Mapping[str, str] = field(default_factory=dict)  # by mark
    comments: Sequence[str] = ()

    @property
    def groups(self) -> list[tuple[str, int]]:
        """Each heading above several columns, and how many it spans."""
        return [(title, len(list(run))) for title, run in groupby(column.group for column in self.columns)]

    @property
    def rows(self) -> list[Line]:
        """Those of all blocks."""
        return [row for block in self.blocks for row in block.rows]


class Footnotes:
    """Gives each distinct note a letter, in the order of first use."""

    def __init__(self) -> None:
        self._marks: dict[str, str] = {}
        self._others: dict[str, str] = {}

    def marks(self, texts: Sequence[str]) -> list[str]:
        """The letters of these notes."""
        for text in texts:
            rounds, letter = divmod(len(self._marks), len(ascii_lowercase))
            self._marks.setdefault(text, f"{ascii_lowercase[letter]}{rounds or ''}")
        return [mark for text, mark in self._marks.items() if text in texts]

    def add(self, mark: str, text: str) -> None:
        """A note with a mark of its own, such as a source's number."""
        self._others[mark] = text

    @property
    def by_mark(self) -> dict[str, str]:
        """The notes so far."""
        return {mark: text for text, mark in self._marks.items()} | self._others


def one_line(text: str) -> str:
    return " ".join(CONTROL_CODES.sub(" ", text).split())


def figure(value: float, signed: bool = False) -> str:
    """One decimal. Halves go up, as on paper, whatever their nearest float is."""
    rounded = Decimal(repr(round(float(value), 9))).quantize(Decimal("0.1"), ROUND_HALF_UP)
    return f"{rounded:+}" if signed and rounded else str(rounded or abs(rounded))


def bounds(low: float | None, high: float | None, signed: bool = False) -> tuple[str, str] | None:
    """An interval for a cell."""
    return None if low is None or high is None else (figure(low, signed), figure(high, signed))
