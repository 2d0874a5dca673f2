"""What both hosts record about a run, and how a report becomes their flat table of numbers."""

from __future__ import annotations

import math
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from spatial_evals.errors import OptionError, logger
from spatial_evals.evaluation import Evaluation
from spatial_evals.files.writing import require_writable, to_json, write_text
from spatial_evals.item_scores import by_item
from spatial_evals.records import Item, Prediction
from spatial_evals.report import Report, measure
from spatial_evals.scorers.resampling import Estimate
from spatial_evals.signature import format_signature, short_hash

_COUNTS = ("items", "missing", "unparsed", "truncated")
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


def describe_run(evaluation: Evaluation, items: Sequence[Item] | None = None) -> dict[str, Any]:
    """What `spatial-evals score` needs to know about a log."""
    fields = evaluation.signature_fields(items)
    return {
        "benchmark": evaluation.entry.name,
        "options": evaluation.options,
        "signature": format_signature(fields),
        "signature_fields": fields,
    }


def loggable(reply: str) -> str:
    """The reply without lone surrogates, which the hosts cannot write to their logs."""
    return _LONE_SURROGATE.sub("\ufffd", reply)


def item_scores(evaluation: Evaluation, item: Item, prediction: Prediction) -> dict[str, float]:
    """What one reply earns by itself, on the metrics' scale, for the host's log of that sample."""
    scorers = [scorer for scorer in evaluation.scorers if scorer.standalone]
    metrics = [metric for scorer in scorers for metric in scorer.metrics if metric.scale is not None]
    return by_item(metrics, measure(scorers, [item], [prediction]))[0]


def table_names(evaluation: Evaluation, items: Sequence[Item]) -> list[str]:
    """The names that ``table`` gives for a report on these items."""
    empty = Report(evaluation.entry.name, {}, {}, {}, {}, {})
    return list(table(evaluation, items, empty))


def table(evaluation: Evaluation, items: Sequence[Item], report: Report) -> dict[str, float]:
    """Each metric with its standard error and interval, the headline metric by part, and the counts."""
    undefined = Estimate(None)
    values: dict[str, float | None] = {}
    for name in (metric.name for metric in evaluation.metrics):
        score = report.metrics.get(name, undefined)
        # lm-eval overwrites NAME_stderr unless it comes after NAME.
        values |= {name: score.value, f"{name}_stderr": score.stderr}
        values |= {f"{name}_low": score.low, f"{name}_high": score.high}
    if headline := evaluation.headline:
        for tag, part in sorted({pair for item in items for pair in item.tags.items()}):
            score = report.breakdown.get(tag, {}).get(part, {}).get(headline, undefined)
            name = re.sub(r"\W+", "_", f"{headline}_{tag}_{part}".lower())
            values |= {name: score.value, f"{name}_stderr": score.stderr}
    for name in (*_COUNTS, *(name for scorer in evaluation.scorers for name in scorer.count_names)):
        values[name] = report.counts.get(name, 0)
    if evaluation.left_out:
        values["left_out"] = len(evaluation.left_out)
    return {name: math.nan if value is None else value for name, value in values.items()}


def refuse_points(evaluation: Evaluation) -> None:
    """A host's messages hold text and pictures only."""
    if evaluation.asking_context.sends_points:
        raise OptionError(
            f"A host cannot send a point cloud, so it cannot run the context {evaluation.settings.context}. "
            "Use `spatial_evals.evaluate` with a Python function, or `spatial-evals export`."
        )


def check_submission(evaluation: Evaluation) -> None:
    """The file is written last, when a failure would waste every model call."""
    if not evaluation.has_answers:
        require_writable(evaluation.settings.submission or Path.cwd() / "submission.json")


def conclude(evaluation: Evaluation, report: Report) -> None:
    """Tell the user what the host's table has no place for."""
    for warning in report.warnings:
        logger.warning(f"{evaluation.entry.name}: {warning}")
    if not evaluation.has_answers:
        path = _write_submission(evaluation, report)
        print(f"This split has no public answers. The submission file is {path}", file=sys.stderr)
    print(f"Signature: {report.signature}", file=sys.stderr)


def _write_submission(evaluation: Evaluation, report: Report) -> Path:
    text = to_json(evaluation.submission(report)) + "\n"
    # The content's hash keeps one run from overwriting another's file.
    name = f"{evaluation.entry.name}_{evaluation.settings.split}_submission_{short_hash([text])}.json"
    path = evaluation.settings.submission or Path.cwd() / name
    write_text(path, text)
    return path
