"""A table as Markdown, CSV or LaTeX. Whatever a cell's text holds, it stays text."""

from __future__ import annotations

import csv
import io
import re

from spatial_evals.analysis.tables.listings import Cell, Table
from spatial_evals.scorers.resampling import Estimate

_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\ud800-\udfff]")
_MARKDOWN = re.compile(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])")
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r\n]")
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "[": "{[}",  # after \\ it would open an argument, as would *
        "*": "{*}",
    }
)


def one_line(text: str) -> str:
    return " ".join(_CONTROL.sub(" ", text).split())


def markdown_text(text: str) -> str:
    escaped = _MARKDOWN.sub(r"\\\g<0>", one_line(text))
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def latex_text(text: str) -> str:
    return one_line(text).translate(_LATEX)


def _figure(cell: Cell) -> str:
    if isinstance(cell, Estimate):
        return _figure(cell.value) + ("" if cell.low is None else f" ({cell.low:.2f} to {cell.high:.2f})")
    return "" if cell is None else f"{cell:.2f}" if isinstance(cell, float) else str(cell)


def _is_text(table: Table, column: int) -> bool:
    return any(isinstance(row[column], str) for row in table.rows)


def markdown(table: Table) -> str:
    def line(cells: list[Cell] | list[str]) -> str:
        return f"| {' | '.join(markdown_text(_figure(cell)) for cell in cells)} |\n"

    rule = "|" + "|".join("---" if _is_text(table, at) else "--:" for at in range(len(table.headers))) + "|\n"
    return line(table.headers) + rule + "".join(map(line, table.rows))


def latex(table: Table) -> str:
    def line(cells: list[Cell] | list[str]) -> str:
        return " & ".join(latex_text(_figure(cell)) for cell in cells) + " \\\\\n"

    columns = "".join("l" if _is_text(table, at) else "r" for at in range(len(table.headers)))
    body = f"\\hline\n{line(table.headers)}\\hline\n{''.join(map(line, table.rows))}\\hline\n"
    return f"\\begin{{tabular}}{{{columns}}}\n{body}\\end{{tabular}}\n"


def comma_separated(table: Table) -> str:
    """Unrounded, with a score's standard error and interval in columns of their own."""
    spread = [any(isinstance(row[at], Estimate) for row in table.rows) for at in range(len(table.headers))]
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(
        inert(name + suffix)
        for name, is_score in zip(table.headers, spread, strict=True)
        for suffix in (("", "_stderr", "_low", "_high") if is_score else ("",))
    )
    for row in table.rows:
        writer.writerow(
            part for cell, is_score in zip(row, spread, strict=True) for part in _parts(cell, is_score)
        )
    return text.getvalue()


def _parts(cell: Cell, is_score: bool) -> list[Cell]:
    if isinstance(cell, Estimate):
        return [cell.value, cell.stderr, cell.low, cell.high]
    return [None] * 4 if is_score else [inert(cell) if isinstance(cell, str) else cell]


def inert(text: str) -> str:
    """A spreadsheet runs a cell that starts like a formula; an apostrophe in front stops that."""
    text = _CONTROL.sub("\ufffd", text)
    return f"'{text}" if _FORMULA.match(text) else text


WRITERS = {"md": markdown, "csv": comma_separated, "tex": latex}
