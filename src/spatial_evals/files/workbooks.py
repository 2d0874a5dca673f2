"""The sheets of an .xlsx workbook as rows of text, within stated limits."""

from __future__ import annotations

import io
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from spatial_evals.errors import InputError

MAX_UNPACKED_BYTES = 128 << 20
MAX_CELLS = 1_000_000  # blank ones before a filled one included

Sheet = list[tuple[int, list[str]]]  # the rows that are not blank, with their numbers

_MAX_ROWS = 1 << 22  # four sheets that are formatted down to their last row
_TAGS_PER_CELL = 4  # the cell, its value, and the two of a shared text
_REMEDY = "Save the sheet as CSV."


def read_sheets(content: bytes, path: Path) -> dict[str, Sheet]:
    """The visible sheets that hold anything, by name. A formula gives its stored result."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            _check_archive(archive, path)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles and extensions, which hold no values
            cells = list(_cells(content, path, results=False))
            if any(cell.data_type == "f" for _, cell in cells):
                cells = _with_results(cells, content, path)
    except InputError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML parsers raise
        cause = str(error).partition("\n")[0][:80]
        raise InputError(f"{path} is a damaged workbook or zip archive ({cause}). Get it again.") from None
    rows: dict[tuple[str, int], list[str]] = {}
    for name, cell in cells:
        if text := _text(cell.value):
            row = rows.setdefault((name, cell.row), [])
            row += [*[""] * (cell.column - 1 - len(row)), text]
    sheets: dict[str, Sheet] = {}
    for (name, number), row in rows.items():
        if any(map(str.strip, row)):
            sheets.setdefault(name, []).append((number, row))
    return sheets


def _check_archive(archive: zipfile.ZipFile, path: Path) -> None:
    members = archive.infolist()
    if not any(member.filename.startswith("xl/") for member in members):
        raise InputError(
            f"{path} is a zip archive, such as a PyTorch or OpenDocument file, and no .xlsx workbook. "
            "Save it as JSON, JSON Lines, CSV or .xlsx."
        )
    # zipfile never yields more than a member's stated size.
    if sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
        raise InputError(
            f"{path} unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 20} MiB. {_REMEDY}"
        )
    # Counting tags is far quicker than parsing them.
    parts = map(archive.read, members)
    if sum(part.count(b"<") - part.count(b"</") for part in parts) > _TAGS_PER_CELL * MAX_CELLS:
        raise _too_many_cells(path)


def _too_many_cells(path: Path) -> InputError:
    return InputError(f"{path} spans more than the limit of {MAX_CELLS:,} cells. {_REMEDY}")


def _cells(content: bytes, path: Path, results: bool) -> Iterator[tuple[str, Any]]:
    from openpyxl import load_workbook

    count = rows = 0
    with closing(load_workbook(io.BytesIO(content), True, data_only=results, keep_links=False)) as book:
        for sheet in book.worksheets:
            if sheet.sheet_state != "visible":
                continue
            sheet.reset_dimensions()  # the stated size may be too small, or vast
            for row in sheet.iter_rows():
                if (count := count + len(row)) > MAX_CELLS or (rows := rows + 1) > _MAX_ROWS:
                    raise _too_many_cells(path)
                yield from ((sheet.title, c) for c in row if c.value is not None or c.data_type != "n")


def _with_results(cells: list[tuple[str, Any]], content: bytes, path: Path) -> list[tuple[str, Any]]:
    stored = {(name, cell.coordinate): cell for name, cell in _cells(content, path, results=True)}
    # Without a result, the formula's own text stands: pandas makes one of any reply that begins with "=".
    return [(name, stored.get((name, cell.coordinate), cell)) for name, cell in cells]


def _text(value: Any) -> str:
    from openpyxl.utils.escape import unescape

    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float) and abs(value) < 1e15:
        return f"{value:.15g}"  # as many digits as a spreadsheet shows
    return "" if value is None else unescape(str(value))
