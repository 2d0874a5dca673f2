"""Tables for people and JSON for programs, both on standard output."""

from __future__ import annotations

import sys
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

import click

from spatial_evals.extend.context import boxes_shown
from spatial_evals.files.writing import to_json
from spatial_evals.report import exploring_line
from spatial_evals.usage import usage_line

if TYPE_CHECKING:
    from spatial_evals.report import Report
    from spatial_evals.scorers.differences import Difference
    from spatial_evals.scorers.resampling import Estimate

_COMFORTABLE_WIDTH = 80
_NARROWEST_TEXT = 14
_UNLIMITED_WIDTH = 1_000_000
_RULE_UNDER_HEADER = "    \n" * 2 + " -- \n" + "    \n" * 5
_CONTROL_CODES = {code: repr(chr(code))[1:-1] for code in (*range(32), *range(127, 160), 0x2028, 0x2029)}


def print_json(document: Any) -> None:
    click.echo(to_json(document, indent=2))


def print_either(as_json: bool, document: Any, text: str) -> None:
    """A command's outcome: the document under ``--json``, and otherwise the text."""
    click.echo(to_json(document, indent=2) if as_json else text)


def print_table(headers: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int = 1) -> None:
    """The first ``text_columns`` are aligned left and the rest right. Cells are never read as markup.

    In a narrow terminal text folds, but no number does, and nothing is cut.
    """
    from rich.box import Box
    from rich.cells import cell_len
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    lines = [[cell.translate(_CONTROL_CODES) for cell in row] for row in (headers, *rows)]
    table = Table(box=Box(_RULE_UNDER_HEADER, ascii=True), show_edge=False, pad_edge=False)
    for index, cells in enumerate(zip_longest(*lines, fillvalue="")):
        widest = max(map(cell_len, cells))
        if index < text_columns:
            table.add_column(Text(cells[0]), min_width=min(widest, _NARROWEST_TEXT), overflow="fold")
        else:
            table.add_column(Text(cells[0]), min_width=widest, justify="right", no_wrap=True)
    for row in lines[1:]:
        table.add_row(*map(Text, row))
    # Below the columns' least widths and the gaps between them, rich would cut cells.
    least = sum((column.min_width or 1) + 3 for column in table.columns) - 3
    width = max(Console().width, least) if sys.stdout.isatty() else _UNLIMITED_WIDTH
    console = Console(width=width, height=1, force_terminal=sys.stdout.isatty(), force_jupyter=False)
    with console.capture() as captured:
        console.print(table, crop=False)
    click.echo("\n".join(map(str.rstrip, captured.get().splitlines())))


def number(value: float | None, signed: bool = False) -> str:
    return "-" if value is None else f"{value:+.2f}" if signed else f"{value:.2f}"


def interval(score: Estimate | Difference, signed: bool = False) -> str:
    return "-" if score.low is None else f"{number(score.low, signed)} to {number(score.high, signed)}"


def with_interval(score: Estimate | Difference, signed: bool = False) -> list[str]:
    return [number(score.value, signed), interval(score, signed)]


def p_value(value: float | None) -> str:
    return "-" if value is None else "<0.001" if value < 0.001 else f"{value:.3f}"


def print_report(report: Report, shown: Collection[str] | None = None) -> None:
    """Metrics over no items are left out, and so are those not ``shown``, if that is given."""
    scores = {n: score for n, score in report.metrics.items() if score.n and (shown is None or n in shown)}
    if scores:
        without = {name: number(score.value) for name, score in report.without_reader.items()}
        print_table(
            ["metric", "value", "stderr", "95% interval", "n", *["without reader"] * bool(without)],
            [
                [name, number(s.value), number(s.stderr), interval(s), f"{s.n:,}"]
                + [without.get(name, "-")] * bool(without)
                for name, s in scores.items()
            ],
        )
    for tag, parts in report.breakdown.items():
        headers, *rows = _breakdown_table(tag, parts, list(scores))
        click.echo()
        print_table(headers, rows)
    if means := report.exploring:
        click.echo(f"\n{exploring_line(means)}")
    boxes = boxes_shown(report.signature_fields)
    shown = f"{report.options['context']}, geometry={boxes}: " if boxes else ""
    lines = [f"\n{shown}{counts(report.counts)}", usage_line(report.usage), f"Signature: {report.signature}"]
    click.echo("\n".join(filter(None, lines)))


def counts(by_name: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in by_name.items())


def _breakdown_table(
    tag: str, parts: Mapping[str, Mapping[str, Estimate]], metrics: Sequence[str]
) -> Sequence[Sequence[str]]:
    """A column for each part or, where that is too wide, a row. The first row holds the headers."""
    rows = [
        [name, *(number(part[name].value if name in part else None) for part in parts.values())]
        for name in metrics
        if any(name in part for part in parts.values())
    ]
    sizes = [f"{max((score.n for score in part.values()), default=0):,}" for part in parts.values()]
    table = [[f"by {tag}", *parts], *rows, ["n", *sizes]]
    if _width(table) <= _COMFORTABLE_WIDTH:
        return table
    return min(table, [list(column) for column in zip(*table, strict=True)], key=_width)


def _width(table: Sequence[Sequence[str]]) -> int:
    return sum(max(map(len, column)) + 3 for column in zip(*table, strict=True)) - 3
