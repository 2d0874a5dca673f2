"""The few lines with which a run ends in either host."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from spatial_evals.evaluation import Evaluation
from spatial_evals.files.writing import to_json, write_text
from spatial_evals.plugins.hosts import shared
from spatial_evals.report import Report
from spatial_evals.signature import short_hash


class Summary(NamedTuple):
    scores: Sequence[str]
    warnings: Sequence[str]
    signature: str

    def __str__(self) -> str:
        warnings = [f"Warning: {warning}" for warning in self.warnings]
        return "\n".join(["", *self.scores, *warnings, f"Signature: {self.signature}"])


def conclude(evaluation: Evaluation, reports: Sequence[Report], table: Mapping[str, float]) -> Summary:
    """``reports`` has one for each epoch, and ``table`` their means. Writes the submission, if one is due."""
    counts = [
        f"{round(table[name], 1):,.10g} {name.replace('_', ' ')}"
        for name in shared.count_names(evaluation)
        if table[name] or name in ("items", "missing", "unparsed")
    ]
    epochs = f", mean of {len(reports)} epochs" if len(reports) > 1 else ""
    model = f", {reports[0].model}" if reports[0].model else ""
    lines = [f"{evaluation.label}, {evaluation.settings.context}{model}{epochs}: {', '.join(counts)}"]
    names = shared.main_metrics(evaluation)
    for name in names:
        value, low, high = (table[name + part] for part in ("", "_low", "_high"))
        interval = "" if math.isnan(low) else f"   95% interval {low:.2f} to {high:.2f}"
        lines.append(
            f"  {name:{max(map(len, names))}} {'-' if math.isnan(value) else f'{value:.2f}':>7}{interval}"
        )
    if not evaluation.has_answers:
        path = _write_submission(evaluation, reports[0])
        lines.append(f"This split has no public answers. The submission file is {path}")
    warnings = dict.fromkeys(warning for report in reports for warning in report.warnings)
    return Summary(lines, list(warnings), reports[0].signature)


def _write_submission(evaluation: Evaluation, report: Report) -> Path:
    text = to_json(evaluation.submission(report)) + "\n"
    # The content's hash keeps one run from overwriting another's file.
    name = f"{evaluation.entry.name}_{evaluation.settings.split}_submission_{short_hash([text])}.json"
    path = evaluation.settings.submission or Path.cwd() / name
    write_text(path, text)
    return path
