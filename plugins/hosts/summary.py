"""A report as either host gives it: a flat table of numbers, and the few lines with which a run ends."""

from __future__ import annotations

import math
import re
import sys
from collections.abc import Mapping, Sequence
from itertools import chain, count
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from spatial_evals.errors import logger
from spatial_evals.evaluation import Evaluation
from spatial_evals.extend.context import boxes_shown
from spatial_evals.files.writing import to_json, write_text
from spatial_evals.item_scores import by_item
from spatial_evals.options import NO_CONTROL
from spatial_evals.records import Item, Prediction
from spatial_evals.report import WALK_COUNTS, Report, exploring_line, measure
from spatial_evals.scorers.resampling import Estimate
from spatial_evals.scoring import main_metrics
from spatial_evals.signature import short_hash
from spatial_evals.usage import usage_line, usage_of

_COUNTS = ("items", "missing", "unparsed", "truncated", "from_prose")
_READER_COUNTS = ("from_reader", "reader_rejected", "reader_failures")
_LEFT_OUT = "left_out"  # a count that is given only where there are some
_WITHOUT = "_without_reader"


def item_scores(evaluation: Evaluation, item: Item, prediction: Prediction) -> dict[str, float]:
    """What one reply earns by itself, on the metrics' scale, for the host's log of that sample."""
    scorers = [scorer for scorer in evaluation.scorers if scorer.standalone]
    metrics = [metric for scorer in scorers for metric in scorer.metrics if metric.scale is not None]
    return by_item(metrics, measure(scorers, [item], [prediction]))[0]


def table_names(evaluation: Evaluation, items: Sequence[Item]) -> list[str]:
    """The names that the host's results will have for a report on these items."""
    empty = Report(evaluation.entry.name, {}, {}, {}, {}, {})
    return list(shown(evaluation, table(evaluation, items, empty)))


def table(evaluation: Evaluation, items: Sequence[Item], report: Report) -> dict[str, float]:
    """Each metric with its standard error and interval, the headline metric by part, and the counts."""
    undefined = Estimate(None)
    values: dict[str, float | None] = {}
    for name in (metric.name for metric in evaluation.metrics):
        score = report.metrics.get(name, undefined)
        # lm-eval overwrites NAME_stderr unless it comes after NAME.
        values |= {name: score.value, f"{name}_stderr": score.stderr}
        values |= {f"{name}_low": score.low, f"{name}_high": score.high}
    headline = evaluation.headline or ""
    # A guarded headline comes with the metric that papers report.
    for metric in filter(values.__contains__, dict.fromkeys([headline, headline.removesuffix("_guarded")])):
        for tag, part in sorted({pair for item in items for pair in item.tags.items()}):
            score = report.breakdown.get(tag, {}).get(part, {}).get(metric, undefined)
            plain = re.sub(r"\W+", "_", f"{metric}_{tag}_{part}".lower())
            # A user's own parts, such as <2m and >2m, may be spelled alike here.
            numbered = chain([plain], (f"{plain}_{number}" for number in count(2)))
            name = next(name for name in numbered if name not in values)
            values |= {name: score.value, f"{name}_stderr": score.stderr}
    for name in main_metrics(evaluation) if evaluation.reader else ():
        values[name + _WITHOUT] = report.without_reader.get(name, undefined).value
    for name in count_names(evaluation):
        values[name] = report.counts.get(name, 0)
    if left_out := len(evaluation.left_out) + len(evaluation.selection) - len(evaluation.items):
        values[_LEFT_OUT] = left_out
    return {name: math.nan if value is None else value for name, value in values.items()}


def mean_table(evaluation: Evaluation, reports: Sequence[Report]) -> dict[str, float]:
    """The mean of the epochs' tables."""
    tables = [
        table(evaluation, [evaluation.items_by_id[item.id] for item in one.items], one) for one in reports
    ]
    names = dict.fromkeys(name for one in tables for name in one)
    return {name: fmean(one.get(name, math.nan) for one in tables) for name in names}


def count_names(evaluation: Evaluation) -> list[str]:
    own: tuple[str, ...] = _COUNTS + _READER_COUNTS if evaluation.reader else _COUNTS
    own += WALK_COUNTS if evaluation.context and evaluation.context.explores else ()
    return [*own, *(name for scorer in evaluation.scorers for name in scorer.count_names)]


def shown(evaluation: Evaluation, values: Mapping[str, float]) -> dict[str, float]:
    """The part of a table that goes into the host's results."""
    if not evaluation.settings.brief:
        return dict(values)
    parts = ("", "_stderr", _WITHOUT) if evaluation.reader else ("", "_stderr")
    main = [name + part for name in main_metrics(evaluation) for part in parts]
    return {name: values[name] for name in (*main, *count_names(evaluation), _LEFT_OUT) if name in values}


class Summary(NamedTuple):
    scores: Sequence[str]
    warnings: Sequence[str]
    signature: str

    def __str__(self) -> str:
        warnings = [f"Warning: {warning}" for warning in self.warnings]
        return "\n".join(["", *self.scores, *warnings, f"Signature: {self.signature}"])

    def tell(self) -> None:
        """For a program that calls a host, which gets the warnings through ``logging``."""
        for warning in self.warnings:
            logger.warning(warning)
        print(*self.scores, f"Signature: {self.signature}", sep="\n", file=sys.stderr)


def conclude(
    evaluation: Evaluation, reports: Sequence[Report], table: Mapping[str, float], rerun: str
) -> Summary:
    """``reports`` has one for each epoch, and ``table`` their means. Writes the submission, if one is due."""
    counts = [
        f"{round(table[name], 1):,.10g} {name.replace('_', ' ')}"
        for name in dict.fromkeys([*count_names(evaluation), _LEFT_OUT])
        if table.get(name) or name in ("items", "missing", "unparsed")
    ]
    epochs = f", mean of {len(reports)} epochs" if len(reports) > 1 else ""
    model = f", {reports[0].model}" if reports[0].model else ""
    geometry = f", geometry={boxes}" if (boxes := boxes_shown(reports[0].signature_fields)) else ""
    settings = evaluation.settings
    given = settings.context + ("" if settings.control == NO_CONTROL else f", {settings.control}")
    lines = [f"{evaluation.label}, {given}{geometry}{model}{epochs}: {', '.join(counts)}"]
    names = main_metrics(evaluation)
    for name in names:
        value, low, high = (table[name + part] for part in ("", "_low", "_high"))
        interval = "" if math.isnan(low) else f"   95% interval {low:.2f} to {high:.2f}"
        if not math.isnan(without := table.get(name + _WITHOUT, math.nan)):
            interval += f"   without the reader {without:.2f}"
        lines.append(
            f"  {name:{max(map(len, names))}} {'-' if math.isnan(value) else f'{value:.2f}':>7}{interval}"
        )
    if used := usage_line(usage_of(item.prediction for report in reports for item in report.items)):
        lines.append(used)
    if means := [report.exploring for report in reports if report.exploring]:
        lines.append(exploring_line({name: fmean(one[name] for one in means) for name in WALK_COUNTS}))
    if not evaluation.has_answers:
        path = _write_submission(evaluation, reports[0])
        lines.append(f"This split has no public answers. The submission file is {path}")
    warnings = dict.fromkeys(warning for report in reports for warning in report.warnings_beside(names))
    advice = [rerun] * any(
        report.counts.get("failed", 0) > report.counts.get("refused", 0) for report in reports
    )
    return Summary(lines, [*warnings, *advice], reports[0].signature)


def _write_submission(evaluation: Evaluation, report: Report) -> Path:
    text = to_json(evaluation.submission(report)) + "\n"
    # The content's hash keeps one run from overwriting another's file.
    name = f"{evaluation.entry.name}_{evaluation.settings.split}_submission_{short_hash([text])}.json"
    path = evaluation.settings.submission or Path.cwd() / name
    write_text(path, text)
    return path
