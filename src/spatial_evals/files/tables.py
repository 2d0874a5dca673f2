"""CSV files, TSV files and sheets as spreadsheets and scripts really write them. Every cell stays text."""

from __future__ import annotations

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import closing, contextmanager
from decimal import Decimal
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

from spatial_evals.errors import InputError
from spatial_evals.files.reading import MAX_BYTES, read_text, unwrapped
from spatial_evals.files.rows import OnDamage, Row

# The sheets of an .xlsx workbook as rows of text, within stated limits.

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
        is_share = type(cell.value) in (int, float) and (cell.number_format or "").endswith("%")
        if text := f"{100 * cell.value:.13g}%" if is_share else _text(cell.value):  # as it was typed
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


# Tables as text.

MAX_TITLE_ROWS = 50  # above the header, blank rows aside

_DELIMITERS = ",\t;|"
_DECLARED_DELIMITER = re.compile(r'"?sep=([^\r\n])"?[,;\t]*(?=[\r\n])', re.IGNORECASE)
_DOTTED = re.compile(r"(?:[a-z]\w*\.)+([a-z]+)")
_SCIENTIFIC = re.compile(r"\d(?:[.,](\d{1,30}))?[eE]\+?(\d\d)")
_DRESSED_NUMBER = re.compile(r"""'(\d+)|="(\d+)"|(\d+)[.,]0{1,2}|(\d{1,3}(?:[,.' \xa0\u202f]\d{3}){2,})""")


class NoTableError(InputError):
    """There is no header with rows under it."""


@lru_cache(maxsize=1024)
def field_key(name: str) -> str:
    """One spelling for ``Question ID``, ``question-id``, ``questionId`` and ``question_id``."""
    return re.sub(r"[\s_\-\ufeff]+", "", name).lower()


def undressed_id(row: Row, text: str) -> str:
    """An id without what a spreadsheet does to a long number. Raises if digits are lost."""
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


def read_table(path: Path, columns: Collection[str]) -> list[Row]:
    """A data set's own CSV or TSV file. A user's goes through ``opening.read_records``."""
    return parse_table(read_text(path), path, columns)


def parse_table(
    text: str, path: Path, columns: Collection[str], on_damage: OnDamage | None = None
) -> list[Row]:
    """The rows under the header. ``columns`` are names to find it by, and are spelt as given in the rows.

    A row that is shorter than the header lacks its last fields; a longer one is damaged.
    """
    text = unwrapped(text) if text.startswith("```") else text
    with _long_cells():
        (_, header), *body = _from_header(text, *_find_header(text, path, columns), path)
    return _rows(header, body, path, "line", columns, on_damage)


def sheet_table(
    sheets: Mapping[str, Sheet], path: Path, columns: Collection[str], on_damage: OnDamage | None = None
) -> list[Row]:
    """Like ``parse_table``, for the sheet whose header has the most of the ``columns``."""
    known = set(map(field_key, columns))
    found = {
        name: max((len(known & _keys(cells)), -n) for n, (_, cells) in enumerate(sheet[: MAX_TITLE_ROWS + 1]))
        for name, sheet in sheets.items()
    }
    if not (most := max(count for count, _ in found.values())):
        raise _no_header(path, columns)
    # Two known columns make a table. One alone may be a word in a sheet of notes.
    tables = {name: sheets[name][-at:] for name, (count, at) in found.items() if count >= min(most, 2)}
    name, ((_, header), *body) = next(iter(tables.items()))
    if any([row for _, row in table] != [row for _, row in tables[name]] for table in tables.values()):
        raise InputError(
            f"{path} has tables on the sheets {' and '.join(tables)}. Hide or delete all but the one to read."
        )
    # Cells beside the table are notes: no separator can have split a cell here.
    body = [(number, (cells + [""] * len(header))[: len(header)]) for number, cells in body]
    body = [(number, cells) for number, cells in body if any(map(str.strip, cells))]
    return _rows(header, body, path, f"sheet {name}, row", columns, on_damage)


def _keys(cells: list[str]) -> set[str]:
    names = [field_key(cell.strip(' "')) for cell in cells if cell.strip() and len(cell) < 200]
    # Nested records give columns such as doc.id.
    return {*names, *(found[1] for name in names if (found := _DOTTED.fullmatch(name)))}


def _no_header(path: Path, columns: Collection[str]) -> InputError:
    wanted = ", ".join(islice(dict.fromkeys(columns), 8))
    return NoTableError(
        f"{path} has no header row with any of the columns {wanted}. Name them in the first row."
    )


def _rows(
    header: list[str],
    body: Sheet,
    path: Path,
    unit: str,
    columns: Collection[str],
    on_damage: OnDamage | None,
) -> list[Row]:
    if not body:
        raise NoTableError(f"{path} has a header but no rows. Check that this is the right file.")
    spellings = {field_key(name): name for name in columns}
    names = [spellings.get(field_key(cell), cell.strip()) for cell in header]
    rows = []
    for number, cells in body:
        if fault := _fault(names, cells):
            if on_damage is None:
                raise InputError(f"{path}, {unit} {number}: {fault}.")
            on_damage(f"{unit} {number}", fault)
        elif [cell.lstrip("\ufeff") for cell in cells] != header:  # joined files repeat their header
            fields = {name: cell for name, cell in zip(names, cells, strict=False) if name}
            rows.append(Row(fields, path, f"{unit} {number}", from_table=True))
    return rows


def _fault(names: list[str], cells: list[str]) -> str | None:
    width = max(index for index, name in enumerate(names, 1) if name)
    if any(cell.strip() for cell in cells[width:]):
        return f"{len(cells)} cells under {width} column names; a cell that holds the separator needs quotes"
    seen: dict[str, str] = {}
    for name, cell in zip(names, cells, strict=False):
        if name and seen.setdefault(name, cell) != cell:
            return f"two columns are named {name} and differ; rename one"
    return None


@contextmanager
def _long_cells() -> Iterator[None]:
    previous = csv.field_size_limit(MAX_BYTES)
    try:
        yield
    finally:
        csv.field_size_limit(previous)


def _records(
    text: str, delimiter: str, padded: bool = False, after: int = 0, strict: bool = False, quotes: bool = True
) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not blank, each with the line on which it starts."""
    reader = csv.reader(
        islice(io.StringIO(text, newline=""), after, None),
        delimiter=delimiter,
        skipinitialspace=padded,
        strict=strict,
        quoting=csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE,
    )
    line = after + 1
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                yield line, cells
            line = after + reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise csv.Error(f"line {line}: {error}") from None


def _find_header(text: str, path: Path, columns: Collection[str]) -> tuple[str, int, list[str]]:
    """The delimiter, line and cells of the first row with the most known names."""
    declared, known = _DECLARED_DELIMITER.match(text), set(map(field_key, columns))
    rows = [
        (delimiter, line, cells)
        for delimiter in (declared[1] if declared else _DELIMITERS)
        for line, cells in islice(_records(text, delimiter, after=bool(declared)), MAX_TITLE_ROWS + 1)
        if _keys(cells) & known
    ]
    if not rows:
        raise _no_header(path, columns)
    return max(rows, key=lambda row: (len(_keys(row[2]) & known), -row[1]))


def _from_header(text: str, delimiter: str, line: int, header: list[str], path: Path) -> Sheet:
    padded = len(header) > 1 and all(cell.startswith(" ") for cell in header[1:])
    start = (text, delimiter, padded, line - 1)
    header = next(_records(*start))[1]
    # Scripts often join cells with tabs and quote nothing.
    unquoted = list(_records(*start, quotes=False)) if delimiter == "\t" and '"' in text else []
    if any(len(cells) != len(header) for _, cells in unquoted):
        unquoted = []
    try:
        rows = list(_records(*start, strict=True))
    except csv.Error as error:
        if unquoted:
            return [(line, header), *unquoted[1:]]
        raise InputError(
            f"{path}, {error}. A quoted cell must be closed, and a quotation mark inside it doubled."
        ) from None
    if swallowed := dict(unquoted).keys() - dict(rows).keys():
        raise InputError(
            f"{path}, line {min(swallowed)} looks like a row, but also like part of a quoted cell above it. "
            "Save the table as CSV or JSON Lines."
        )
    return rows
