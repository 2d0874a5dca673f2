"""Result files and logs as the analysis commands take them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import click

from spatial_evals.report import Report
from spatial_evals.scoring import load_report

intersect_flag = click.option(
    "--intersect", is_flag=True, help="Use only the items that all the results share."
)
data_dir_flag = click.option("--data-dir", help="The data folder, which logs need in order to be scored.")


def labelled_reports(paths: Sequence[Path], data_dir: str | None) -> dict[str, Report]:
    """Each file's report under its path. A file that is given again gets a number."""
    seen: Counter[Path] = Counter()
    reports = {}
    for path in paths:
        seen[path] += 1
        reports[str(path) if seen[path] == 1 else f"{path} ({seen[path]})"] = load_report(
            path, data_dir=data_dir
        )
    return reports
