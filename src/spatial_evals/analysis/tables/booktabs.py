"""A sheet as a LaTeX float that spans the page. It needs only booktabs."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence

from spatial_evals.analysis.tables.sheet import Cell, Line, Sheet, one_line

# Only LaTeX knows the paper's font and page, so it tries ever tighter settings until the table fits.
_FOLD = r"""\def\foldname#1{\sbox2{\strut#1}\ifdim\wd2>\namewidth
  \parbox[b]{\namewidth}{\raggedright\strut#1\strut}\else\usebox2\fi}%"""
_FIT = r"""% The first that fits the page is used: the type, the padding of cells, the width of a name.
\def\settable#1#2#3{\def\namewidth{#3}\sbox0{#1\setlength\tabcolsep{#2}\resulttable}}%
\def\tighten#1#2#3{\ifdim\wd0>\linewidth\settable{#1}{#2}{#3}\else
  \ifdim\dimexpr\ht0+\dp0>0.7\textheight\settable{#1}{#2}{20em}\fi\fi}%
\settable{\small}{5pt}{20em}%
\tighten{\footnotesize}{4pt}{20em}%
\tighten{\footnotesize}{2.5pt}{20em}%
\tighten{\scriptsize}{3pt}{20em}%
\tighten{\scriptsize}{2pt}{20em}%
\tighten{\fontsize{6}{6.5}\selectfont}{2pt}{20em}%
\ifdefined\resizebox\ifdim\wd0>\linewidth\sbox0{\resizebox{\linewidth}{!}{\usebox0}}\fi\else
  \tighten{\fontsize{6}{6.5}\selectfont}{2pt}{13em}\tighten{\fontsize{6}{6.5}\selectfont}{1.5pt}{9em}\fi
\scriptsize\ifdim\dimexpr\ht0+\dp0>0.6\textheight\fontsize{6}{6.5}\selectfont\fi
\hbox to\linewidth{\hfil\usebox0\hfil}"""
_SHORT_NAME = 16  # characters; a longer one may fold
_UNBROKEN = re.compile(r"[^ -]{24,}")
_ESCAPES = str.maketrans(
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
_SYMBOLS = {"`": r"\textasciigrave{}", '"': "''", "Δ": r"$\Delta$", "±": r"$\pm$"}
_SET_UP = "ßæœøłÆŒØŁ–—‘’“”…×°·"  # what pdflatex knows without a package, besides most accents
_OGONEK = "\u0328"


def latex(sheet: Sheet, floating: bool = True, label: str | None = None) -> str:
    """Without ``floating``, only what goes inside a ``table`` or ``table*`` of the user's."""
    stubs = len(sheet.stubs)
    lines = [
        "\\par\\smallskip\\begingroup",
        _FOLD,
        "\\def\\resulttable{%",
        f"\\begin{{tabular}}{{@{{}}{'l' * stubs}{'c' * len(sheet.columns)}@{{}}}}",
        "\\toprule",
        *_headings(sheet),
    ]
    for block in sheet.blocks:
        lines.append("\\midrule")
        if block.title:
            titles = [f"\\textit{{{_text(text)}}}" for text in (block.title, *block.stubs[1:])]
            lines.append(_line(titles + [""] * (stubs + len(sheet.columns) - len(titles))))
        lines += [line for row in block.rows for line in _row(row)]
    lines += ["\\bottomrule", "\\end{tabular}}%", _FIT]
    notes = [*map(_wrapping, sheet.legend)]
    notes += [f"{_raised([mark])}{_wrapping(text)}" for mark, text in sheet.notes.items()]
    if notes:
        lines += ["\\smallskip\\noindent\\parbox{\\linewidth}{\\raggedright", *notes, "}"]
    lines.append("\\par\\endgroup")
    if floating:
        caption = f"\\caption{{{_wrapping(sheet.caption)}}}"
        caption += f"\\label{{tab:{re.sub('[^A-Za-z0-9_]', '-', label)}}}" if label else ""
        lines = ["\\begin{table*}[tp]", caption, *lines, "\\end{table*}"]
    comments = [
        "Needs booktabs. With graphicx, a table of very many columns is shrunk to fit.",
        *sheet.comments,
    ]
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
    yield _line(map(_name, [*sheet.stubs, *(column.heading for column in sheet.columns)]))


def _name(text: str, marks: str = "") -> str:
    return _text(text) + marks if len(text) <= _SHORT_NAME else f"\\foldname{{{_wrapping(text)}{marks}}}"


def _row(row: Line) -> Iterator[str]:
    stubs = [_name(text, "" if at else _raised(row.marks)) for at, text in enumerate(row.stubs)]
    yield _line([*stubs, *map(_cell, row.cells)])
    intervals = [cell.interval if cell else None for cell in row.cells]
    if any(intervals):  # on a line of their own, as beside the figures they would double the width
        below = [f"{{\\tiny[{', '.join(map(_figure, pair))}]}}" if pair else "" for pair in intervals]
        yield "\\noalign{\\vskip-0.6ex}"
        yield _line([""] * len(stubs) + below)


def _cell(cell: Cell | None) -> str:
    if cell is None:
        return "--"
    text = _figure(cell.text) if len(cell.text) <= _SHORT_NAME else _name(cell.text)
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
    escaped = one_line(unicodedata.normalize("NFC", text)).translate(_ESCAPES)
    return re.sub("-(?=-)", "-{}", "".join(map(_character, escaped)))


def _character(character: str) -> str:
    """One that would stop pdflatex is given by its number."""
    parts = unicodedata.normalize("NFD", character)
    is_accented = parts[0].isascii() and character < "\u0180" and _OGONEK not in parts
    known = character if is_accented or character in _SET_UP else f"(U+{ord(character):04X})"
    return _SYMBOLS.get(character, known)


def _wrapping(text: str) -> str:
    """Text that may break within its long words, such as a model's path."""
    text = unicodedata.normalize("NFC", one_line(text))
    cuts = [at for word in _UNBROKEN.finditer(text) for at in range(word.start() + 12, word.end(), 12)]
    pieces = (text[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True))
    return "\\allowbreak{}".join(map(_text, pieces))
