"""Results in full: every score, every part of a breakdown or every item.

An ``exact`` sheet is for CSV: unrounded, with a score's standard error and interval in columns of their own.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from spatial_evals.analysis.conventions import load_conventions
from spatial_evals.analysis.result import Result
from spatial_evals.analysis.tables.columns import figures_on
from spatial_evals.analysis.tables.published import cited, protocol_on
from spatial_evals.analysis.tables.sheet import Block, Cell, Column, Line, Sheet
from spatial_evals.errors import SpatialEvalsError, warn_once
from spatial_evals.files.writing import to_json
from spatial_evals.item_scores import by_item, by_preference
from spatial_evals.records import Item
from spatial_evals.report import Report
from spatial_evals.scorers.resampling import Estimate

_Figure = float | Estimate | str | None
_Row = tuple[Sequence[str], Sequence[_Figure]]  # its text columns, and then its figures
_ABOUT = ["result", "model", "benchmark", "context"]
_PARTS = {"": "value", "_stderr": "stderr", "_low": "low", "_high": "high"}  # of an Estimate, by suffix


def _sheet(
    caption: str, stubs: Sequence[str], names: Sequence[str], rows: Sequence[_Row], exact: bool
) -> Sheet:
    columns = [
        (at, suffix)
        for at in range(len(names))
        for suffix in (_PARTS if exact and any(isinstance(row[at], Estimate) for _, row in rows) else [""])
    ]
    lines = [
        Line(texts, [_exact(row[at], suffix) if exact else _rounded(row[at]) for at, suffix in columns])
        for texts, row in rows
    ]
    return Sheet(caption, stubs, [Column(names[at] + suffix) for at, suffix in columns], [Block(lines)])


def _exact(figure: _Figure, suffix: str) -> Cell | None:
    value = getattr(figure, _PARTS[suffix]) if isinstance(figure, Estimate) else figure
    return None if value is None else Cell(str(value))


def _rounded(figure: _Figure) -> Cell | None:
    if isinstance(figure, Estimate):
        interval = None if figure.low is None else (f"{figure.low:.2f}", f"{figure.high:.2f}")
        return None if figure.value is None else Cell(f"{figure.value:.2f}", interval=interval)
    return None if figure is None else Cell(f"{figure:.2f}" if isinstance(figure, float) else str(figure))


def _about(label: str, report: Report) -> list[str]:
    task = f"{report.benchmark} {report.options['split']}"
    return [label, report.model or "", task, report.options.get("context", "")]


def metric_names(reports: Mapping[str, Report]) -> list[str]:
    return list(dict.fromkeys(name for report in reports.values() for name in report.metrics))


def scores(reports: Mapping[str, Report], exact: bool) -> Sheet:
    names = metric_names(reports)
    rows: list[_Row] = [
        (_about(label, report), [report.counts["items"], *map(report.metrics.get, names), report.signature])
        for label, report in reports.items()
    ]
    return _sheet("Scores.", _ABOUT, ["items", *names, "signature"], rows, exact)


def breakdown(reports: Mapping[str, Report], exact: bool) -> Sheet:
    names = metric_names(reports)
    rows: list[_Row] = [
        (
            [*_about(label, report), f"{tag}: {part}"],
            [max((s.n for s in metrics.values()), default=0), *map(metrics.get, names)],
        )
        for label, report in reports.items()
        for tag, parts in report.breakdown.items()
        for part, metrics in parts.items()
    ]
    return _sheet("Scores by part.", [*_ABOUT, "part"], ["n", *names], rows, exact)


def _item_scores(result: Result) -> list[dict[str, float]]:
    """Each item's own scores, led by the one that best says whether it is right."""
    headline, metrics = result.evaluation.headline, result.metrics
    names = [name for name, metric in metrics.items() if metric.scale or name in (headline, "judge")]
    return by_item([metrics[name] for name in by_preference(headline, names)], result.items)


def items(reports: Mapping[str, Report], data_dir: str | None, exact: bool) -> Sheet:
    results = [Result(label, report, data_dir) for label, report in reports.items()]
    found_scores = {result: _item_scores(result) for result in results}
    names = list(dict.fromkeys(name for rows in found_scores.values() for row in rows for name in row))
    rows: list[_Row] = []
    for result in results:
        label, known = result.label, _known_items(result)
        for item, own in zip(result.items, found_scores[result], strict=True):
            found = item.prediction
            replied = [found.status, as_text(found.reply), as_text(found.answer)]
            kind = item.tags.get("type") or ", ".join(item.tags.values())
            asked = _asked(known.get(item.id))
            rows.append(([label, item.id, item.scene_id, kind, *asked, *replied], [*map(own.get, names)]))
    asking = ["type", "situation", "question", "reference"]
    stubs = ["result", "id", "scene_id", *asking, "status", "reply", "answer"]
    return _sheet("Items.", stubs, names, rows, exact)


def _known_items(result: Result) -> Mapping[str, Item]:
    try:
        return result.truth()
    except SpatialEvalsError as error:
        warn_once(f"The table lacks the questions and references of {result.label} (see --data-dir): {error}")
        return {}


def references_of(item: Item) -> str:
    """Its right answers or, where it asks for objects, their ids."""
    return " | ".join(item.references or [f"#{target}" for target in item.hints.target_ids])


def _asked(item: Item | None) -> list[str]:
    return [item.question.situation, item.question.text, references_of(item)] if item else ["", "", ""]


def as_text(value: Any) -> str:
    return "" if value is None else value if isinstance(value, str) else to_json(value)


def published(benchmark: str, split: str) -> Sheet:
    """What papers report on this split."""
    conventions = load_conventions()
    rows: list[dict[str, Any]] = [
        {"model": row.model, "protocol": protocol_on([benchmark], row, conventions), **figures}
        | {"source": " ".join(filter(None, [f"{cited(source)}.", row.caveats.get(benchmark)]))}
        for source in conventions.published
        for row in source.rows
        if (figures := figures_on(benchmark, split, row))
    ]
    about = ("model", "protocol", "source")
    metrics = dict.fromkeys(name for row in rows for name in row if name not in about and ":" not in name)
    names = [*metrics, "source"]
    listed = [([row["model"], row["protocol"]], [*map(row.get, names)]) for row in rows]
    return _sheet("Published results.", ["model", "protocol"], names, listed, exact=True)
