"""Result files and logs as the analysis commands take them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from spatial_evals.errors import InputError
from spatial_evals.predictions.sources import open_path
from spatial_evals.report import Report
from spatial_evals.scoring import load_report

intersect_flag = click.option(
    "--intersect", is_flag=True, help="Use only the items that all the results share."
)
data_dir_flag = click.option("--data-dir", help="The data folder, which logs need in order to be scored.")


def labelled_reports(paths: Sequence[Path], data_dir: str | None) -> dict[str, Report]:
    """The reports in these files. A file that is given again gets a number."""
    seen: Counter[str] = Counter()
    reports = {}
    for path in paths:
        for label, report in reports_in(path, data_dir=data_dir).items():
            seen[label] += 1
            reports[label if seen[label] == 1 else f"{label} ({seen[label]})"] = report
    return reports


def reports_in(path: Path, benchmark: str | None = None, **options: Any) -> dict[str, Report]:
    """One report under the path, or one for each task where lm-eval or a folder keeps several together."""
    try:
        return {str(path): load_report(path, benchmark=benchmark, **options)}
    except InputError:
        runs = [run for run in open_path(path).logs if benchmark in (None, run.benchmark)]
        tasks = dict.fromkeys((run.benchmark, run.options.get("context")) for run in runs)
        if len(tasks) < 2:
            raise
    return {
        f"{path} ({name} {context})": load_report(path, benchmark=name, **options | {"context": context})
        for name, context in tasks
    }
