"""The flags of commands that write a table to a file or to standard output."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import click

from spatial_evals.analysis.tables.booktabs import latex
from spatial_evals.analysis.tables.sheet import Sheet
from spatial_evals.analysis.tables.typesetting import SHEET_WRITERS
from spatial_evals.cli.arguments import PATH
from spatial_evals.errors import OptionError
from spatial_evals.files.writing import write_text

TABLE_FORMATS = {"md": "md", "markdown": "md", "csv": "csv", "tex": "tex", "latex": "tex"}

output_flag = click.option(
    "-o", "--output", type=PATH, help="The file to write. Without it, a table goes to standard output."
)
bare_flag = click.option(
    "--bare", is_flag=True, help="LaTeX without its float and caption, for \\input in yours."
)


def format_flag(formats: Mapping[str, str]) -> Callable[[Any], Any]:
    return click.option(
        "--format", "kind", type=click.Choice(list(formats)), help="By default, the ending of -o."
    )


def format_of(kind: str | None, output: Path | None, formats: Mapping[str, str]) -> str | None:
    """The format's main name, or None if neither flag is given."""
    name = kind or (output.suffix[1:].lower() if output else None)
    if name is not None and name not in formats:
        endings = ", ".join(f".{ending}" for ending in dict.fromkeys(formats.values()))
        raise OptionError(
            f"Cannot tell the format of {output}. End it in one of {endings}, or give --format."
        )
    return name and formats[name]


def typeset(sheet: Sheet, kind: str, bare: bool) -> str:
    return latex(sheet, floating=False) if bare and kind == "tex" else SHEET_WRITERS[kind](sheet)


def deliver(text: str, output: Path | None) -> None:
    if output:
        write_text(output, text)
        size = f" ({len(text) / 1e6:.1f} MB)" if len(text) >= 1e5 else ""
        click.echo(f"Wrote {output}{size}.", err=True)
    else:
        click.echo(text, nl=False)
