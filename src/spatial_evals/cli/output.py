"""Tables for people and JSON for programs, both on standard output."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Mapping, Sequence
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

import click

from spatial_evals.files.writing import to_json

if TYPE_CHECKING:
    from spatial_evals.report import Report
    from spatial_evals.scorers.differences import Difference
    from spatial_evals.scorers.resampling import Estimate

_COMFORTABLE_WIDTH = 80


def print_json(document: Any) -> None:
    click.echo(to_json(document, indent=2))


def print_table(headers: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int = 1) -> None:
    """The first ``text_columns`` are aligned left and the rest right. Cells are never read as markup."""
    rows = list(rows)
    if not sys.stdout.isatty() and all(cell.isprintable() for row in rows for cell in row):
        _print_plainly([headers, *rows], text_columns)
        return
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, header in enumerate(headers):
        table.add_column(Text(header), justify="left" if index < text_columns else "right", overflow="fold")
    for row in rows:
        table.add_row(*map(Text, row))
    Console(width=None if sys.stdout.isatty() else 250).print(table)


def _print_plainly(table: Sequence[Sequence[str]], text_columns: int) -> None:
    """A file or a pipe needs no folding and no styles, and so not the time that importing rich takes."""
    widths = [max(map(len, column)) for column in zip_longest(*table, fillvalue="")]
    header, *lines = (
        "   ".join(
            cell.ljust(widths[index]) if index < text_columns else cell.rjust(widths[index])
            for index, cell in enumerate(row)
        )
        for row in table
    )
    click.echo("\n".join(map(str.rstrip, [header, "-" * len(header), *lines])))


def number(value: float | None, signed: bool = False) -> str:
    return "-" if value is None else f"{value:+.2f}" if signed else f"{value:.2f}"


def interval(score: Estimate | Difference, signed: bool = False) -> str:
    return "-" if score.low is None else f"{number(score.low, signed)} to {number(score.high, signed)}"


def p_value(value: float | None) -> str:
    return "-" if value is None else "<0.001" if value < 0.001 else f"{value:.3f}"


def print_report(report: Report) -> None:
    """Metrics over no items are left out."""
    scores = {name: score for name, score in report.metrics.items() if score.n}
    if scores:
        print_table(
            ["metric", "value", "stderr", "95% interval", "n"],
            [
                [name, number(s.value), number(s.stderr), interval(s), f"{s.n:,}"]
                for name, s in scores.items()
            ],
        )
    for tag, parts in report.breakdown.items():
        headers, *rows = _breakdown_table(tag, parts, list(scores))
        click.echo()
        print_table(headers, rows)
    click.echo(f"\n{counts(report.counts)}\nSignature: {report.signature}")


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
