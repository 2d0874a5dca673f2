"""Where `report` and `compare` write their tables, curves and pages, and in which format."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import click

from spatial_evals.analysis.curves.lines import Curves
from spatial_evals.analysis.curves.table import METHOD, SEEDS, curve_table
from spatial_evals.analysis.naming import spelt
from spatial_evals.analysis.tables.booktabs import latex
from spatial_evals.analysis.tables.sheet import Sheet
from spatial_evals.analysis.tables.typesetting import SHEET_WRITERS
from spatial_evals.cli.arguments import PATH, together
from spatial_evals.cli.output import number, p_value, print_table, with_interval
from spatial_evals.errors import OptionError
from spatial_evals.files.writing import atomic, write_text

_FIGURES = {"pdf": "pdf", "png": "png", "svg": "svg"}
FORMATS = {"md": "md", "markdown": "md", "csv": "csv", "tex": "tex", "latex": "tex", **_FIGURES}


def destination_flags(formats: Mapping[str, str]) -> Callable[[Any], Any]:
    """``formats`` gives each format's main name, by every name that the user may give."""
    return together(
        click.option("-o", "--output", type=PATH, help="The file to write. By default, standard output."),
        click.option("--format", "kind", type=click.Choice(list(formats)), help="By default, -o's ending."),
        click.option("--bare", is_flag=True, help="Write LaTeX without a float and caption, for \\input."),
        click.option(
            "--along",
            metavar="NAME",
            help="Give the scores as curves along the training step (`step`), an option, a generation "
            "setting or an argument of the model. With -o FILE.pdf, .png or .svg, draw them.",
        ),
    )


def format_of(
    kind: str | None, output: Path | None, along: str | None, formats: Mapping[str, str]
) -> str | None:
    """The format's main name, or None without --format and -o."""
    name = kind or (output.suffix[1:].lower() if output else None)
    if name is not None and name not in formats:
        endings = ", ".join(f".{ending}" for ending in dict.fromkeys(formats.values()))
        raise OptionError(
            f"Cannot tell the format of {output}. End it in one of {endings}, or give --format."
        )
    if name in _FIGURES and not (along and output):
        raise OptionError(f"A figure needs --along NAME and -o FILE, as in --along step -o curve.{name}.")
    return name and formats[name]


def typeset(sheets: Sequence[Sheet], kind: str, bare: bool, output: Path | None) -> str:
    """LaTeX floats are labelled by their file, as in tab:main, and then tab:main-2."""
    if kind != "tex":
        return "\n".join(map(SHEET_WRITERS[kind], sheets))
    labels = [output.stem + f"-{at + 1}" * bool(at) if output else None for at in range(len(sheets))]
    return "\n".join(latex(sheet, not bare, label) for sheet, label in zip(sheets, labels, strict=True))


def deliver(text: str, output: Path | None) -> None:
    if output:
        write_text(output, text)
        size = f" ({len(text) / 1e6:.1f} MB)" if len(text) >= 1e5 else ""
        click.echo(f"Wrote {output}{size}.", err=True)
    else:
        click.echo(text, nl=False)


def give_curves(curves: Curves, kind: str | None, output: Path | None, bare: bool) -> None:
    """As a figure, as a table in that format, or without one for the terminal."""
    if output and kind in _FIGURES:
        from spatial_evals.analysis.curves.figure import drawn  # slow to load

        with atomic(output) as file:
            file.write(drawn(curves, kind))
        click.echo(f"Wrote {output}.", err=True)
    elif kind:
        deliver(typeset([curve_table(curves)], kind, bare, output), output)
    else:
        _print(curves)


def _print(curves: Curves) -> None:
    for panel, line in curves.lines:
        click.echo(f"{panel.title}: {line.name}\n")
        rows = [
            [spelt(point.value), f"{point.score.n:,}", *with_interval(point.score)]
            + [str(len(point.runs)), number(point.deviation)] * curves.has_repeats
            + (
                [*with_interval(point.change, True), p_value(point.p_corrected)]
                if point.change
                else ["-"] * 3
            )
            for point in line.points
        ]
        headers = [curves.along, "n", panel.metric, "95% interval", *["runs", "sd"] * curves.has_repeats]
        print_table([*headers, "change", "95% interval", "p (Holm)"], rows)
        for note in dict.fromkeys(note for point in line.points for note in point.notes):
            values = ", ".join(spelt(point.value) for point in line.points if note in point.notes)
            click.echo(f"At {values}: {note}")
        click.echo()
    click.echo("\n".join([METHOD] + [SEEDS] * curves.has_repeats))
