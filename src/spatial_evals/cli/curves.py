"""`--along`, which `report` and `compare` share."""

from __future__ import annotations

from pathlib import Path

import click

from spatial_evals.analysis.curves.lines import Curves
from spatial_evals.analysis.curves.table import METHOD, SEEDS, curve_table
from spatial_evals.analysis.naming import spelt
from spatial_evals.cli.output import interval, number, p_value, print_table, with_interval
from spatial_evals.cli.result_flags import deliver, typeset
from spatial_evals.errors import OptionError
from spatial_evals.files.writing import atomic

FIGURE_FORMATS = {"pdf": "pdf", "png": "png", "svg": "svg"}

along_flag = click.option(
    "--along",
    metavar="NAME",
    help="Give scores against step, an option, a generation setting or a model's argument. "
    "With -o NAME.pdf, .png or .svg, as a figure.",
)


def check_figure(kind: str | None, along: str | None, output: Path | None) -> None:
    if kind in FIGURE_FORMATS and not (along and output):
        raise OptionError(f"A figure needs --along NAME and -o FILE, as in --along step -o curve.{kind}.")


def give_curves(curves: Curves, kind: str | None, output: Path | None, bare: bool) -> None:
    """As a figure, as a table in that format, or without one for the terminal."""
    if output and kind in FIGURE_FORMATS:
        from spatial_evals.analysis.curves.figure import drawn  # slow to load

        with atomic(output) as file:
            file.write(drawn(curves, kind))
        click.echo(f"Wrote {output}.", err=True)
    elif kind:
        deliver(typeset(curve_table(curves), kind, bare), output)
    else:
        _print(curves)


def _print(curves: Curves) -> None:
    for panel, line in curves.lines:
        click.echo(f"{panel.title}: {line.name}\n")
        rows = [
            [spelt(point.value), f"{point.score.n:,}", *with_interval(point.score)]
            + [str(len(point.runs)), number(point.deviation)] * curves.has_repeats
            + (
                [number(point.change.value, True), interval(point.change, True), p_value(point.p_corrected)]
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
