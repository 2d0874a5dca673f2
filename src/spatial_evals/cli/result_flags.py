"""The flags that the analysis commands share: which results to read, and where their table goes."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import click

from spatial_evals.analysis.naming import named
from spatial_evals.analysis.result import with_current_intervals
from spatial_evals.analysis.tables.booktabs import latex
from spatial_evals.analysis.tables.sheet import Sheet
from spatial_evals.analysis.tables.typesetting import SHEET_WRITERS
from spatial_evals.cli.arguments import PATH
from spatial_evals.errors import OptionError, ServiceError, examples
from spatial_evals.files.writing import write_text
from spatial_evals.report import Report
from spatial_evals.runs.inputs import Reading, open_path
from spatial_evals.runs.merging import task_of
from spatial_evals.scoring import load_report, report_of

# Result files and logs as the analysis commands take them.

intersect_flag = click.option(
    "--intersect", is_flag=True, help="Use only the items that all the results share."
)
data_dir_flag = click.option("--data-dir", help="The data folder, which logs need in order to be scored.")
label_flag = click.option(
    "--label",
    "labels",
    metavar="FILE=NAME",
    multiple=True,
    help="Call this file's result NAME, in place of its model and input. May be repeated.",
)


def labelled_reports(
    paths: Sequence[Path], data_dir: str | None, labels: Sequence[str] = ()
) -> dict[str, Report]:
    """The reports in these files, in order, each under a ``Name`` of its own."""
    by_file = _labels_by_file(labels, paths)
    found = [(str(path), report) for path in paths for report in reports_in(path, data_dir)]
    return named(found, by_file)


def is_same_file(one: Path | str, other: Path | str) -> bool:
    """Whether two paths lead to one place. Neither need exist."""
    return os.path.realpath(os.path.expanduser(one)) == os.path.realpath(os.path.expanduser(other))  # noqa: PTH111


def _labels_by_file(labels: Sequence[str], paths: Sequence[Path]) -> dict[str, str]:
    by_file: dict[str, str] = {}
    for label in labels:
        # Both a path and a name may hold the sign.
        readings = [(label[:at], label[at + 1 :].strip()) for at, sign in enumerate(label) if sign == "="]
        meant = {str(path): name for file, name in readings for path in paths if is_same_file(file, path)}
        if not meant or not all(meant.values()):
            raise OptionError(
                f"Cannot use --label {label!r}. Write FILE=NAME, where FILE is one of {examples(paths)}."
            )
        for file, name in meant.items():
            if by_file.setdefault(file, name) != name:
                raise OptionError(f"{file} is labelled both {by_file[file]!r} and {name!r}. Give one label.")
    return by_file


def reports_in(path: Path, data_dir: str | None) -> list[Report]:
    """One report, or one for each task where lm-eval or a folder keeps several together."""
    tasks = defaultdict(list)
    for log in open_path(path.expanduser()).logs:
        tasks[task_of(log)].append(log)
    flags = {"data_dir": data_dir} if data_dir else {}
    try:
        reports = [report_of(shards, Reading(), flags) for shards in tasks.values()] or [load_report(path)]
    except ServiceError as error:
        remedy = f"For that, make a result file first: spatial-evals score NAME {path} --keep-going -o RESULT"
        raise ServiceError(f"{path}: {error} {remedy}") from None
    return [with_current_intervals(report, data_dir) for report in reports]


# Writing the table.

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
