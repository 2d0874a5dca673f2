"""A sheet as a LaTeX float that spans the page. It needs booktabs, and graphicx if it has to be shrunk."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence

from spatial_evals.analysis.tables.formats import latex_text, one_line
from spatial_evals.analysis.tables.sheet import Cell, Row, Sheet

# Widths are estimates, in points. They choose the type; LaTeX itself then measures the table.
_PAGE = 450  # the narrowest of the usual two-column styles
_SIZES = {"small": 4.9, "footnotesize": 4.5, "scriptsize": 4.2}  # the width of an average character
_PADDINGS = (5, 4, 3, 2)
_RAISED = 0.8  # a small character's share of the width
_STUB_LENGTHS = (36, 28, 22, 16)  # characters; longer names wrap
_LONGEST_WORD = 12
_SYMBOLS = {"`": r"\textasciigrave{}", '"': r"\textquotedbl{}", "Δ": r"$\Delta$", "±": r"$\pm$"}
_SET_UP = "ßæœøłÆŒØŁ–—‘’“”…×°·"  # what pdflatex knows without a package, besides most accents
_OGONEK = "\u0328"


def latex(sheet: Sheet, floating: bool = True) -> str:
    """Without ``floating``, only what goes inside a ``table`` or ``table*`` of the user's."""
    size, padding, longest = _layout(sheet)
    stubs = len(sheet.stubs)
    lines = [
        f"\\begingroup\\{size}\\setlength{{\\tabcolsep}}{{{padding}pt}}%",
        f"\\sbox0{{\\begin{{tabular}}{{@{{}}{'l' * stubs}{'c' * len(sheet.columns)}@{{}}}}",
        "\\toprule",
        *_headings(sheet),
    ]
    for block in sheet.blocks:
        lines.append("\\midrule")
        if block.title:
            titles = [f"\\textit{{{_text(text)}}}" for text in (block.title, *block.stubs[1:])]
            lines.append(_line(titles + [""] * (stubs + len(sheet.columns) - len(titles))))
        lines += [line for row in block.rows for line in _row(row, longest)]
    lines += [
        "\\bottomrule",
        "\\end{tabular}}%",
        "\\ifdim\\wd0>\\linewidth\\sbox0{\\resizebox{\\linewidth}{!}{\\usebox0}}\\fi",
        "\\centerline{\\usebox0}",
    ]
    notes = [*map(_wrapping, sheet.legend)]
    notes += [f"{_raised([mark])}{_wrapping(text)}" for mark, text in sheet.notes.items()]
    if notes:
        lines += ["\\smallskip\\noindent\\parbox{\\linewidth}{\\scriptsize\\raggedright", *notes, "}"]
    lines.append("\\par\\endgroup")
    if floating:
        caption = f"\\caption{{{_wrapping(sheet.caption)}}}"
        lines = ["\\begin{table*}[tp]", caption, "\\smallskip", *lines, "\\end{table*}"]
    comments = ["Needs the package booktabs, and graphicx if it is wider than the page.", *sheet.comments]
    # Tools that flatten a paper's sources follow commands even in comments.
    return "\n".join([*(f"% {one_line(text)}".replace("\\", "/") for text in comments), *lines]) + "\n"


def _headings(sheet: Sheet) -> Iterator[str]:
    if any(title for title, _ in sheet.groups):
        spans = [f"\\multicolumn{{{span}}}{{c}}{{{_text(title)}}}" for title, span in sheet.groups]
        yield _line([""] * len(sheet.stubs) + spans)
        rules, last = [], len(sheet.stubs)
        for title, span in sheet.groups:
            rules += [f"\\cmidrule(lr){{{last + 1}-{last + span}}}"] if title else []
            last += span
        yield "".join(rules)
    yield _line(
        _name(text, _STUB_LENGTHS[1], "b") for text in (*sheet.stubs, *(c.heading for c in sheet.columns))
    )


def _name(text: str, longest: int, anchor: str = "t", marks: str = "") -> str:
    if len(text) <= longest:
        return _text(text) + marks
    lines = f"\\raggedright\\hangindent1em {_wrapping(text)}{marks}\\strut"
    return f"\\parbox[{anchor}]{{{longest / 2:g}em}}{{{lines}}}"


def _row(row: Row, longest: int) -> Iterator[str]:
    stubs = [
        _name(text, longest, marks="" if at else _raised(row.marks)) for at, text in enumerate(row.stubs)
    ]
    yield _line([*stubs, *map(_cell, row.cells)])
    intervals = [cell.interval if cell else None for cell in row.cells]
    if any(intervals):  # on a line of their own, as beside the figures they would double the width
        below = [f"{{\\tiny[{', '.join(map(_figure, pair))}]}}" if pair else "" for pair in intervals]
        yield "\\noalign{\\vskip-0.6ex}"
        yield _line([""] * len(stubs) + below)


def _cell(cell: Cell | None) -> str:
    if cell is None:
        return "--"
    text = _figure(cell.text)
    text = f"\\textbf{{{text}}}" if cell.bold else f"\\underline{{{text}}}" if cell.underlined else text
    deviation = f"{{\\tiny$\\pm${cell.deviation}}}" if cell.deviation else ""
    return text + deviation + _raised(cell.marks)


def _figure(text: str) -> str:
    return re.sub("^[+-]", r"$\g<0>$", _text(text))


def _line(cells: Iterable[str]) -> str:
    return " & ".join(cells) + " \\\\"


def _raised(marks: Sequence[str]) -> str:
    return f"\\textsuperscript{{{_text(','.join(marks))}}}" if marks else ""


def _text(text: str) -> str:
    escaped = latex_text(unicodedata.normalize("NFC", text))
    return re.sub("-(?=-)", "-{}", "".join(map(_character, escaped)))


def _character(character: str) -> str:
    """One that would stop pdflatex is given by its number."""
    base, *accents = unicodedata.normalize("NFD", character)
    is_accented = base.isascii() and character < "\u0180" and _OGONEK not in accents
    known = character if is_accented or character in _SET_UP else f"(U+{ord(character):04X})"
    return _SYMBOLS.get(character, known)


def _wrapping(text: str) -> str:
    """Text that may break within its long words, such as a model's path."""

    def pieces(word: str) -> list[str]:
        is_long = len(word) > 2 * _LONGEST_WORD
        return (
            re.findall(rf"[^/_-]{{0,{_LONGEST_WORD}}}[/_-]|.{{1,{_LONGEST_WORD}}}", word)
            if is_long
            else [word]
        )

    words = unicodedata.normalize("NFC", one_line(text)).split()
    return " ".join("\\allowbreak{}".join(map(_text, pieces(word))) for word in words)


def _layout(sheet: Sheet) -> tuple[str, int, int]:
    """The size of the type, the padding of cells and the longest name that stays on one line."""
    figures = _figures_width(sheet)
    gaps = 2 * (len(sheet.stubs) + len(sheet.columns) - 1)
    for longest in _STUB_LENGTHS:
        names = sum(
            min(longest * 1.1, max([len(heading), *(len(row.stubs[at]) for row in sheet.rows)]))
            for at, heading in enumerate(sheet.stubs)
        )
        for size, character in _SIZES.items():
            for padding in _PADDINGS:
                if (names + 2 + figures) * character + gaps * padding <= _PAGE:
                    return size, padding, longest
    return "scriptsize", _PADDINGS[-1], _STUB_LENGTHS[-1]


def _figures_width(sheet: Sheet) -> float:
    """In characters."""
    widths = [
        max(
            [
                1.15 * min(len(column.heading), _STUB_LENGTHS[1]),
                *(_width(cell) for row in sheet.rows if (cell := row.cells[at])),
            ]
        )
        for at, column in enumerate(sheet.columns)
    ]
    total, start = 0.0, 0
    for title, span in sheet.groups:
        total += max(1.15 * len(title), sum(widths[start : start + span]))
        start += span
    return total


def _width(cell: Cell) -> float:
    small = len(",".join(cell.marks)) + (len(cell.deviation) + 1.5 if cell.deviation else 0)
    return max(len(cell.text) + _RAISED * small, _RAISED * (len("".join(cell.interval or ())) + 2.5))
