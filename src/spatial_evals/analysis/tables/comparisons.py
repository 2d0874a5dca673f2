"""What `compare` finds, as tables for a paper."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from spatial_evals.analysis.comparison import Comparison, Contrast, contrast
from spatial_evals.analysis.conventions import load_conventions, other_data
from spatial_evals.analysis.result import Result
from spatial_evals.analysis.tables.caveats import caveats
from spatial_evals.analysis.tables.sheet import Block, Cell, Column, Footnotes, Line, Sheet, bounds, figure
from spatial_evals.scorers.differences import Difference

_METHOD = "Differences are paired, and in brackets is their 95% interval, from resampling scenes."
_STAR = "*"


def ablation_table(found: Comparison, metric: str, in_full: bool = False) -> Sheet:
    """A row for each run: its score, and its difference from the first overall and in each part.

    A page has room for one breakdown, so only the items' first is shown unless the table is ``in_full``.
    """
    contrasts, breakdowns, footnotes = found.contrasts(metric), found.breakdowns(metric), Footnotes()
    first = next((tag for item in found.results[0].items for tag in item.tags), None)
    parts = sorted({part for breakdown in breakdowns for part in breakdown if in_full or part[0] == first})
    columns = [Column(_heading(found, metric)), Column("Δ"), Column("p (Holm)")]
    columns += [Column(value, f"Δ by {tag.replace('_', ' ')}") for tag, value in parts]
    base = [_score(contrasts[0].scores[1]), *[None] * (len(columns) - 1)]
    rows = [_row(found.results[0], base, footnotes, " (baseline)")]
    for overall, breakdown in zip(contrasts, breakdowns, strict=True):
        cells = [_score(overall.scores[0]), _starred(overall), p_cell(overall.p_corrected)]
        cells += [_narrow(_starred(breakdown[part])) if part in breakdown else None for part in parts]
        rows.append(_row(overall.first, cells, footnotes))
    star = (
        "Corrected p below 0.05, by Holm's method over the runs, and for the parts over all runs and parts."
    )
    notes = {_STAR: star} if any(cell and cell.marks for row in rows for cell in row.cells) else {}
    legend = ["Δ is a run's score minus the baseline's.", _METHOD]
    return _sheet(found, metric, "Result", columns, [Block(rows)], legend, footnotes.by_mark | notes)


def pair_table(found: Comparison, metric: str) -> Sheet:
    """A row for each metric, then one for each part by the main metric."""

    def row(title: str, one: Contrast) -> Line:
        tests = [p_cell(one.gap.p_value), p_cell(one.p_corrected)]
        return Line([title], [*map(_score, one.scores), change_cell(one.gap), *tests])

    (first, second), (breakdown,) = found.results, found.breakdowns(metric, baseline=1)
    overall = [contrast(first, second, name) for name in found.metrics]
    rows = [row(_heading(found, one.metric), one) for one in overall if one.gap.value is not None]
    parts = [
        row(f"{_heading(found, metric)}, {tag.replace('_', ' ')}: {value}", one)
        for (tag, value), one in breakdown.items()
    ]
    columns = [Column(text) for text in (first.label, second.label, "Δ", "p", "p (Holm)")]
    legend = ["Δ is the first result minus the second.", _METHOD, "Holm's correction is over the parts."]
    legend += [f"{result.label}: {note}" for result in found.results for note in caveats([result])]
    blocks = [Block(some) for some in (rows, parts) if some]
    return _sheet(found, metric, "Metric", columns, blocks, legend, {})


def leaderboard_table(found: Comparison, metric: str) -> Sheet:
    """A row for each result, best first, and a block for those that are ranked together."""
    standings, footnotes = found.ranking(metric), Footnotes()
    ranks = {standing.runs[0]: str(standing.rank) for standing in standings}
    blocks: dict[int, list[Line]] = {}
    for standing in standings:
        score, tied = standing.score, " ".join(map(ranks.__getitem__, standing.tied_with))
        rank = Cell(str(standing.rank)) if standing.rank else None
        cells = [rank, _score(score.value, bounds(score.low, score.high)), Cell(tied) if tied else None]
        blocks.setdefault(standing.group, []).append(_row(standing.runs[0], cells, footnotes))
    columns = [Column("Rank"), Column(_heading(found, metric)), Column("Within noise of rank")]
    legend = ["In brackets: 95% intervals, from resampling scenes. Within noise: paired, p of 0.05 or more."]
    return _sheet(
        found, metric, "Result", columns, list(map(Block, blocks.values())), legend, footnotes.by_mark
    )


def _sheet(
    found: Comparison,
    metric: str,
    stub: str,
    columns: Sequence[Column],
    blocks: Sequence[Block],
    legend: Sequence[str],
    notes: dict[str, str],
) -> Sheet:
    results, report = found.results, found.results[0].report
    title = f"{load_conventions().title(report.benchmark)} {report.options['split']}"
    if any(data := dict.fromkeys(other_data(result.report) for result in results)):
        title += f" ({' and '.join(name or 'official data' for name in data)})"
    protocols = " and ".join(dict.fromkeys(result.report.options["protocol"] for result in results))
    legend = [f"{title}, {len(results[0].items):,} items, protocol {protocols}.", *legend]
    legend += filter(None, [found.caution(metric)])
    for name, values in found.differences(generation=True).items():
        chosen = (
            f"{r.label}: {'not recorded' if v is None else v}" for r, v in zip(results, values, strict=True)
        )
        legend.append(f"The generation setting {name} differs ({'; '.join(chosen)}).")
    comments = [f"{result.label}: {result.report.signature}" for result in results]
    return Sheet(f"Comparison on {title}.", [stub], columns, blocks, legend, notes, comments)


def _heading(found: Comparison, metric: str) -> str:
    return load_conventions().heading(found.results[0].report.benchmark, metric)


def _row(result: Result, cells: Sequence[Cell | None], footnotes: Footnotes, role: str = "") -> Line:
    marks = footnotes.marks(caveats([result]))
    return Line([result.label + role], cells, marks, {"signature": result.report.signature})


def _score(value: float | None, interval: tuple[str, str] | None = None) -> Cell | None:
    return None if value is None else Cell(figure(value), interval=interval)


def change_cell(gap: Difference) -> Cell | None:
    if gap.value is None:
        return None
    return Cell(figure(gap.value, signed=True), interval=bounds(gap.low, gap.high, signed=True))


def _starred(found: Contrast) -> Cell | None:
    p_values = {"p": found.gap.p_value, "corrected p": found.p_corrected}
    further = {name: f"{p:.3g}" for name, p in p_values.items() if p is not None}
    cell = change_cell(found.gap)
    return cell and replace(cell, marks=[_STAR] * bool(found.better), further=further)


def _narrow(cell: Cell | None) -> Cell | None:
    """The interval goes to CSV alone: a page has no room for one in each part."""
    if cell is None or cell.interval is None:
        return cell
    low, high = cell.interval
    return replace(cell, interval=None, further={"low": low, "high": high, **cell.further})


def p_cell(value: float | None) -> Cell | None:
    if value is None:
        return None
    return Cell("<0.001" if value < 0.001 else f"{value:.3f}", further={"": f"{value:.3g}"})
