"""CSV and TSV files as spreadsheets and scripts really write them. Every cell stays text."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path

from spatial_evals.errors import InputError, warn_once
from spatial_evals.files.reading import MAX_BYTES, read_text, unwrapped
from spatial_evals.files.rows import OnDamage, Row

MAX_TITLE_ROWS = 50  # above the header, blank rows aside

_DELIMITERS = ",\t;|"
_DECLARED_DELIMITER = re.compile(r'"?sep=([^\r\n])"?[,;\t]*(?=[\r\n])', re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class _Layout:
    delimiter: str
    padded: bool  # a space follows each delimiter
    header: list[str]
    header_line: int


@lru_cache(maxsize=1024)
def field_key(name: str) -> str:
    """One spelling for ``Question ID``, ``question-id``, ``questionId`` and ``question_id``."""
    return re.sub(r"[\s_\-\ufeff]+", "", name).lower()


def read_table(path: Path, columns: Collection[str] = ()) -> list[Row]:
    """The rows under the header. ``columns`` are names to find it by, and are spelt as given in the rows."""
    return parse_table(read_text(path), path, columns)


def parse_table(
    text: str, path: Path, columns: Collection[str] = (), on_damage: OnDamage | None = None
) -> list[Row]:
    """A row that is shorter than the header lacks its last fields; a longer one is damaged."""
    spellings = {field_key(name): name for name in columns}
    text = unwrapped(text) if text.startswith("```") else text
    with _long_cells():
        layout = _find_layout(text, spellings)
        if layout is None:
            wanted = f" with any of the columns {', '.join(islice(columns, 8))}" if columns else ""
            raise InputError(f"{path} has no header row{wanted}. Name the columns in the first row.")
        body = _body(text, layout, path)
    names = [spellings.get(field_key(cell), cell.strip()) for cell in layout.header]
    rows = []
    for line, cells in body:
        if fault := _fault(names, cells):
            if on_damage is None:
                raise InputError(f"{path}, line {line}: {fault}.")
            on_damage(f"line {line}", fault)
        elif [cell.lstrip("\ufeff") for cell in cells] != layout.header:  # joined files repeat their header
            fields = {name: cell for name, cell in zip(names, cells, strict=False) if name}
            rows.append(Row(fields, path, f"line {line}"))
    if not body:
        raise InputError(f"{path} has a header but no rows. Check that this is the right file.")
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


def _find_layout(text: str, known: Collection[str]) -> _Layout | None:
    """The header is the first row with the most known names or, with none to go by, the most names."""
    declared = _DECLARED_DELIMITER.match(text)
    best, best_rank = None, (0, 0)
    for delimiter in declared[1] if declared else _DELIMITERS:
        top = list(islice(_records(text, delimiter, after=bool(declared)), MAX_TITLE_ROWS + 1))
        widths = [len(cells) for _, cells in top]
        usual_width = max(widths, key=widths.count, default=0)
        for line, cells in top:
            names = [field_key(cell.strip(' "')) for cell in cells if cell.strip() and len(cell) < 200]
            if known:
                rank = (len(set(names).intersection(known)), -line)
            else:
                is_full = len(cells) == usual_width and 2 * len(names) > usual_width
                rank = (usual_width if is_full else 0, -line)
            if rank > best_rank:
                padded = len(cells) > 1 and all(cell.startswith(" ") for cell in cells[1:])
                header = next(_records(text, delimiter, padded, after=line - 1))[1]
                best, best_rank = _Layout(delimiter, padded, header, line), rank
    return best


def _body(text: str, layout: _Layout, path: Path) -> list[tuple[int, list[str]]]:
    start = (text, layout.delimiter, layout.padded, layout.header_line - 1)
    # Scripts often join cells with tabs and quote nothing.
    unquoted = list(_records(*start, quotes=False)) if layout.delimiter == "\t" and '"' in text else []
    if any(len(cells) != len(layout.header) for _, cells in unquoted):
        unquoted = []
    try:
        rows = list(_records(*start, strict=True))
    except csv.Error as error:
        if unquoted:
            return unquoted[1:]
        raise InputError(
            f"{path}, {error}. A quoted cell must be closed, and a quotation mark inside it doubled."
        ) from None
    if swallowed := dict(unquoted).keys() - dict(rows).keys():
        warn_once(
            f"{path}, line {min(swallowed)} looks like a row, but is read as part of a quoted cell above it. "
            "If it is a row, put that cell in quotation marks and double those inside it."
        )
    return rows[1:]
