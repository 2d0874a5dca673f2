"""Result files and logs as the analysis commands take them."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import click

from spatial_evals.analysis.result import with_current_intervals
from spatial_evals.cli.arguments import json_flag, together
from spatial_evals.errors import OptionError, ServiceError, examples
from spatial_evals.report import Report
from spatial_evals.runs.inputs import Reading, open_inputs
from spatial_evals.runs.merging import task_of
from spatial_evals.runs.suites import StoredRun, grouped, runs_in, with_numbers_in_order
from spatial_evals.scoring import each_scored, of_benchmark, report_of, require_logs

intersect_flag = click.option(
    "--intersect", is_flag=True, help="Use only the items that all the results share."
)
data_dir_flag = click.option("--data-dir", help="The data folder, which logs need in order to be scored.")
result_flags = together(
    click.option("--benchmark", metavar="NAME", help="Take only the results on this benchmark."),
    click.option(
        "--label",
        "labels",
        metavar="FILE=NAME",
        multiple=True,
        help="Call the result in this file or folder NAME, in place of its model and input. Repeatable.",
    ),
    intersect_flag,
    data_dir_flag,
    json_flag,
)


@dataclass(frozen=True)
class Found:
    """The results under some paths. Each goes by the path given or, if that holds many, by its file."""

    results: Sequence[tuple[str, Report]]
    labels: Mapping[str, str]  # the user's, by that path
    unscored: Sequence[Mapping[str, Any]]  # the runs and files that have no score, for --json


def found_in(
    paths: Sequence[Path],
    data_dir: str | None,
    labels: Sequence[str],
    benchmark: str | None,
    keep_order: bool = False,
) -> Found:
    """Unless ``keep_order``, checkpoints that a shell sorted as text are sorted by their numbers."""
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
        is_one_model = len({(one.model, label_of.get(one)) for one in peers}) == 1
        has_each_task_once = len({task_of(one.first) for one in peers}) == len(peers)
        return str(run.given if is_one_model and has_each_task_once else run.first.path)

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
