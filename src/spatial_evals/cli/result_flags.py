"""The flags that the analysis commands share: which results to read, and where their table goes."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import click

from spatial_evals.analysis.result import with_current_intervals
from spatial_evals.analysis.tables.booktabs import latex
from spatial_evals.analysis.tables.sheet import Sheet
from spatial_evals.analysis.tables.typesetting import SHEET_WRITERS
from spatial_evals.cli.arguments import PATH
from spatial_evals.errors import OptionError, ServiceError, examples
from spatial_evals.files.writing import write_text
from spatial_evals.report import Report
from spatial_evals.runs.inputs import Reading, open_inputs
from spatial_evals.runs.merging import task_of
from spatial_evals.runs.suites import StoredRun, grouped, runs_in, with_numbers_in_order
from spatial_evals.scoring import each_scored, of_benchmark, report_of, require_logs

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
    help="Call the result in this file or folder NAME, in place of its model and input. May be repeated.",
)


benchmark_flag = click.option("--benchmark", metavar="NAME", help="Take only the results on this benchmark.")


@dataclass(frozen=True)
class Found:
    """The results under some paths. Each goes by the path given or, if that holds many, by its file."""

    results: Sequence[tuple[str, Report]]
    labels: Mapping[str, str]  # the user's, by that path
    unscored: Sequence[Mapping[str, Any]]  # the runs and files that have no score, for --json


def found_in(
    paths: Sequence[Path],
    data_dir: str | None,
    labels: Sequence[str] = (),
    benchmark: str | None = None,
    keep_order: bool = False,
) -> Found:
    """Unless ``keep_order``, paths in a shell's order have their checkpoints put in that of their numbers."""
    paths = [path.expanduser() for path in paths]
    inputs = open_inputs(list(dict.fromkeys(paths)), tolerant=True)
    require_logs(inputs)
    runs = runs_in(of_benchmark(inputs, benchmark))
    by_path = {some[0].given: some for some in grouped(runs, lambda run: run.given)}
    runs = [run for path in paths for run in by_path.get(path, ())]  # a path that is repeated counts again
    if not keep_order:
        runs = with_numbers_in_order(runs)
    label_of = _labels_by_run(labels, runs, paths)
    scored, unscored = each_scored(runs, partial(_report, data_dir=data_dir), inputs)

    def source(run: StoredRun) -> str:
        peers = by_path[run.given]
        is_all = len({(one.model, label_of.get(one)) for one in peers}) == 1
        return str(
            run.given
            if is_all and len({task_of(one.first) for one in peers}) == len(peers)
            else run.first.path
        )

    results = [(source(run), report) for run, report in scored]
    return Found(results, {source(run): name for run, name in label_of.items()}, unscored)


def is_within(path: Path | str, place: Path | str) -> bool:
    """Whether the path is that file or folder, or lies in it."""
    return any(is_same_file(part, place) for part in (Path(path), *Path(path).absolute().parents))


def is_same_file(one: Path | str, other: Path | str) -> bool:
    """Whether two paths lead to one place. Neither need exist."""
    return os.path.realpath(os.path.expanduser(one)) == os.path.realpath(os.path.expanduser(other))  # noqa: PTH111


def _labels_by_run(
    labels: Sequence[str], runs: Sequence[StoredRun], paths: Sequence[Path]
) -> dict[StoredRun, str]:
    by_run: dict[StoredRun, str] = {}
    for label in labels:
        # Both a path and a name may hold the sign.
        readings = [(label[:at], label[at + 1 :].strip()) for at, sign in enumerate(label) if sign == "="]
        meant = {
            run: name
            for file, name in readings
            for run in runs
            if file and any(is_within(own, file) for own in run.files)
        }
        if not meant or not all(meant.values()):
            raise OptionError(
                f"Cannot use --label {label!r}. Write FILE=NAME, where FILE is one of {examples(paths)}, "
                "or lies in one."
            )
        if len(models := dict.fromkeys(run.model for run in meant)) > 1:
            raise OptionError(
                f"--label {label!r} would give one name to several models: {examples(models)}. "
                "Label the folder or the file of each."
            )
        for run, name in meant.items():
            if by_run.setdefault(run, name) != name:
                raise OptionError(
                    f"{run.first.path} is labelled both {by_run[run]!r} and {name!r}. Give one label."
                )
    return by_run


def _report(run: StoredRun, data_dir: str | None) -> Report:
    try:
        report = report_of(run.logs, Reading(), {"data_dir": data_dir} if data_dir else {})
    except ServiceError as error:
        path = run.first.path
        remedy = f"For that, make a result file first: spatial-evals score NAME {path} --keep-going -o RESULT"
        raise ServiceError(f"{path}: {error} {remedy}") from None
    return with_current_intervals(report, data_dir)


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
