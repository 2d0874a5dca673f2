"""Results as tables, before any file format."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from spatial_evals.evaluation import Evaluation
from spatial_evals.files.reading import read_yaml
from spatial_evals.files.writing import to_json
from spatial_evals.item_scores import by_item, by_preference
from spatial_evals.report import Report
from spatial_evals.scorers.resampling import Estimate

Cell = str | float | Estimate | None
_ABOUT = ["result", "model", "benchmark", "context"]


@dataclass(frozen=True)
class Table:
    headers: list[str]
    rows: list[list[Cell]]


def _about(label: str, report: Report) -> list[Cell]:
    return [
        label,
        report.model or "",
        f"{report.benchmark} {report.options['split']}",
        report.options.get("context", ""),
    ]


def metric_names(reports: Mapping[str, Report]) -> list[str]:
    return list(dict.fromkeys(name for report in reports.values() for name in report.metrics))


def scores(reports: Mapping[str, Report]) -> Table:
    names = metric_names(reports)
    rows = [
        [*_about(label, report), report.counts["items"], *map(report.metrics.get, names), report.signature]
        for label, report in reports.items()
    ]
    return Table([*_ABOUT, "items", *names, "signature"], rows)


def breakdown(reports: Mapping[str, Report]) -> Table:
    names = metric_names(reports)
    rows = [
        [
            *_about(label, report),
            f"{tag}: {part}",
            max((s.n for s in metrics.values()), default=0),
            *map(metrics.get, names),
        ]
        for label, report in reports.items()
        for tag, parts in report.breakdown.items()
        for part, metrics in parts.items()
    ]
    return Table([*_ABOUT, "part", "n", *names], rows)


def item_scores(report: Report, evaluation: Evaluation) -> list[dict[str, float]]:
    """Each item's own scores, led by the one that best says whether it is right."""
    metrics = {
        metric.name: metric
        for metric in evaluation.metrics
        if metric.name in report.metrics and (metric.scale or metric.name in (evaluation.headline, "judge"))
    }
    return by_item([metrics[name] for name in by_preference(evaluation.headline, metrics)], report.items)


def items(reports: Mapping[str, Report], evaluations: Mapping[str, Evaluation]) -> Table:
    found_scores = {label: item_scores(report, evaluations[label]) for label, report in reports.items()}
    names = list(dict.fromkeys(name for rows in found_scores.values() for row in rows for name in row))
    rows: list[list[Cell]] = [
        [
            label,
            item.id,
            item.scene_id,
            found.status,
            as_text(found.reply),
            as_text(found.answer),
            *map(own.get, names),
        ]
        for label, report in reports.items()
        for item, own in zip(report.items, found_scores[label], strict=True)
        for found in [item.prediction]
    ]
    return Table(["result", "id", "scene_id", "status", "reply", "answer", *names], rows)


def as_text(value: Any) -> str:
    return "" if value is None else value if isinstance(value, str) else to_json(value)


def published(benchmark: str, split: str, default_split: str) -> Table:
    """What papers report on this split."""
    rows = [
        row | {"source": group["source"]}
        for group in read_yaml(Path(__file__).with_name("published.yaml"))
        if (group["benchmark"], group.get("split", default_split)) == (benchmark, split)
        for row in group["rows"]
    ]
    metrics = dict.fromkeys(
        name for row in rows for name in row if name not in ("model", "protocol", "source")
    )
    headers = ["model", "protocol", *metrics, "source"]
    return Table(headers, [[row.get(name) for name in headers] for row in rows])
