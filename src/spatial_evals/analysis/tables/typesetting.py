"""A sheet as Markdown, CSV or LaTeX. Whatever a cell's text holds, it stays text."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Callable, Iterable, Sequence

from spatial_evals.analysis.tables.booktabs import latex
from spatial_evals.analysis.tables.sheet import CONTROL_CODES, Cell, Line, Sheet, one_line

_MARKDOWN = re.compile(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])")
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r\n]")


def markdown(sheet: Sheet) -> str:
    """A table as GitHub reads it, its notes, and the signatures in HTML comments."""
    lines = [
        _line(map(_markdown_text, [*sheet.stubs, *(column.name for column in sheet.columns)])),
        "|" + "---|" * len(sheet.stubs) + "--:|" * len(sheet.columns),
    ]
    for block in sheet.blocks:
        if block.title:
            titles = [f"*{_markdown_text(text)}*" for text in (block.title, *block.stubs[1:])]
            lines.append(_line(titles + [""] * (len(sheet.stubs) + len(sheet.columns) - len(titles))))
        for row in block.rows:
            first, *others = map(_markdown_text, row.stubs)
            lines.append(_line([first + _raised(row.marks), *others, *map(_markdown_cell, row.cells)]))
    notes = [f"- {_raised([mark])} {_markdown_text(text)}" for mark, text in sheet.notes.items()]
    comments = [f"<!-- {_comment(text)} -->" for text in sheet.comments]
    paragraphs = [lines, [_markdown_text(" ".join(sheet.legend))], notes, comments]
    return "\n\n".join(filter(None, map("\n".join, paragraphs))) + "\n"


def _markdown_text(text: str) -> str:
    escaped = _MARKDOWN.sub(r"\\\g<0>", one_line(text))
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _raised(marks: Sequence[str]) -> str:
    return f"<sup>{_markdown_text(','.join(marks))}</sup>" if marks else ""


def _markdown_cell(cell: Cell | None) -> str:
    if cell is None:
        return "–"
    text = _markdown_text(cell.text)
    text = f"**{text}**" if cell.bold else f"<ins>{text}</ins>" if cell.underlined else text
    return f"{text} {_markdown_text(cell.detail)}".strip() + _raised(cell.marks)


def _comment(text: str) -> str:
    return one_line(text).replace("<", "&lt;").replace(">", "&gt;").replace("--", "-&#45;")


def comma_separated(sheet: Sheet) -> str:
    """One record a row. What the other formats show by type, footnotes and comments has columns here."""
    records = []
    for block in sheet.blocks:
        for row in block.rows:
            stubs = dict(zip(map(str.lower, block.stubs or sheet.stubs), row.stubs, strict=True))
            stubs |= {"block": block.title} if block.title else {}
            remarks = {name: text for name, text in _remarks(sheet, row).items() if text}
            records.append((stubs, remarks, row))
    stub_names = list(dict.fromkeys(name for stubs, _, _ in records for name in stubs) or sheet.stubs)
    remark_names = list(dict.fromkeys(name for _, remarks, _ in records for name in remarks))
    figures = [
        (at, part)
        for at in range(len(sheet.columns))
        for part in dict.fromkeys(["", *(part for row in sheet.rows for part in _figures(row.cells[at]))])
    ]
    text = io.StringIO()
    writer = csv.writer(text)
    headings = [f"{sheet.columns[at].name} {part}".strip() for at, part in figures]
    about = {"legend": " ".join(sheet.legend)} if sheet.legend else {}
    if sheet.comments and not any(row.facts for row in sheet.rows):
        about["signatures"] = " ; ".join(sheet.comments)
    writer.writerow(map(_inert, [*stub_names, *headings, *remark_names, *about]))
    for stubs, remarks, row in records:
        writer.writerow(
            [_inert(stubs.get(name, "")) for name in stub_names]
            + [_figures(row.cells[at]).get(part, "").removeprefix("+") for at, part in figures]
            + [_inert(one_line(remarks.get(name, ""))) for name in remark_names]
            + [_inert(one_line(value)) for value in about.values()]
        )
        about = dict.fromkeys(about, "")  # it concerns the whole table, and stands with the first row
    return text.getvalue()


def _inert(text: str) -> str:
    """A spreadsheet runs a cell that starts like a formula; an apostrophe in front stops that."""
    text = CONTROL_CODES.sub("\ufffd", text)
    return f"'{text}" if _FORMULA.match(text) else text


def _figures(cell: Cell | None) -> dict[str, str]:
    if cell is None:
        return {}
    low, high = cell.interval or ("", "")
    parts = {"": cell.text, "sd": cell.deviation, "low": low, "high": high, **cell.further}
    return {part: text for part, text in parts.items() if text}


def _remarks(sheet: Sheet, row: Line) -> dict[str, str]:
    cells = [(column.name, cell) for column, cell in zip(sheet.columns, row.cells, strict=True) if cell]
    notes = [sheet.notes[mark] for mark in row.marks]
    for mark, note in sheet.notes.items():
        if names := [name for name, cell in cells if mark in cell.marks]:
            notes.append(f"{', '.join(names)}: {note}")
    return {
        "best in": "; ".join(name for name, cell in cells if cell.bold),
        "within noise of best in": "; ".join(name for name, cell in cells if cell.underlined),
        "notes": " ".join(notes),
        **row.facts,
    }


SHEET_WRITERS: dict[str, Callable[[Sheet], str]] = {"md": markdown, "csv": comma_separated, "tex": latex}
