"""What `compare` finds, as tables for a paper."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from spatial_evals.analysis import comparison
from spatial_evals.analysis.ablation import Ablation, Corrected
from spatial_evals.analysis.pairing import Aligned
from spatial_evals.analysis.tables.caveats import caveats
from spatial_evals.analysis.tables.conventions import load_conventions
from spatial_evals.analysis.tables.sheet import Block, Cell, Column, Footnotes, Line, Sheet, bounds, figure
from spatial_evals.scorers.differences import Difference

_METHOD = "Differences are paired, and in brackets is their 95% interval, from resampling scenes."
_STAR = "*"


def ablation_table(found: Ablation) -> Sheet:
    """A row for each run: its score, and its difference from the baseline overall and in each part."""
    results, footnotes = [found.baseline, *found.others], Footnotes()
    parts = sorted({(tag, v) for one in found.contrasts for tag, values in one.parts.items() for v in values})
    columns = [Column(_heading(results, found.metric)), Column("Δ"), Column("p (Holm)")]
    columns += [Column(value, f"Δ by {tag.replace('_', ' ')}") for tag, value in parts]
    base = [_score(found.contrasts[0].overall.baseline), *[None] * (len(columns) - 1)]
    rows = [_row(found.baseline, base, footnotes, " (baseline)")]
    for run, contrast in zip(found.others, found.contrasts, strict=True):
        overall = contrast.overall
        cells = [_score(overall.run), _change(overall), _p(overall.p_corrected)]
        cells += [_narrow(_change(contrast.parts.get(tag, {}).get(value))) for tag, value in parts]
        rows.append(_row(run, cells, footnotes))
    star = (
        "Corrected p below 0.05, by Holm's method over the runs, and for the parts over all runs and parts."
    )
    notes = {_STAR: star} if any(cell and cell.marks for row in rows for cell in row.cells) else {}
    legend = ["Δ is a run's score minus the baseline's.", _METHOD]
    return _sheet(results, ["Result"], columns, [Block(rows)], legend, footnotes.by_mark | notes)


def pair_table(found: Ablation) -> Sheet:
    """A row for each metric, then one for each part by the main metric. ``found`` has B as its baseline."""
    (first,), second, (contrast,) = found.others, found.baseline, found.contrasts
    results = [first, second]
    rows = [
        Line(
            [_heading(results, name)],
            [
                *(_score(comparison.estimate_of(r, name).value) for r in results),
                _change(one),
                _p(one.p_value),
                None,
            ],
        )
        for name, one in comparison.differences(first, second).items()
        if one.value is not None
    ]
    rows += [
        Line(
            [f"{_heading(results, found.metric)}, {tag.replace('_', ' ')}: {value}"],
            [
                _score(one.run),
                _score(one.baseline),
                _change(one, False),
                _p(one.p_value),
                _p(one.p_corrected),
            ],
        )
        for tag, values in contrast.parts.items()
        for value, one in values.items()
    ]
    count = sum(map(len, contrast.parts.values()))
    blocks = [Block(part) for part in (rows[: len(rows) - count], rows[len(rows) - count :]) if part]
    columns = [Column(text) for text in (first.label, second.label, "Δ", "p", "p (Holm)")]
    legend = ["Δ is the first result minus the second.", _METHOD, "Holm's correction is over the parts."]
    legend += [f"{r.label}: {note}" for r in results for note in caveats([r.report], load_conventions())]
    return _sheet(results, ["Metric"], columns, blocks, legend, {})


def leaderboard_table(results: Sequence[Aligned], metric: str | None = None) -> Sheet:
    """A row for each result, best first."""
    name, standings = comparison.leaderboard(results, metric)
    by_label, footnotes = {result.label: result for result in results}, Footnotes()
    ranks = {standing.label: str(standing.rank) for standing in standings}
    rows = []
    for standing in standings:
        score = standing.score
        tied = Cell(" ".join(ranks[label] for label in standing.tied_with)) if standing.tied_with else None
        cells = [Cell(str(standing.rank)), _score(score.value, bounds(score.low, score.high)), tied]
        rows.append(_row(by_label[standing.label], cells, footnotes))
    columns = [Column("Rank"), Column(_heading(results, name)), Column("Within noise of rank")]
    legend = ["In brackets: 95% intervals, from resampling scenes. Within noise: paired, p of 0.05 or more."]
    return _sheet(results, ["Result"], columns, [Block(rows)], legend, footnotes.by_mark)


def _sheet(
    results: Sequence[Aligned],
    stubs: Sequence[str],
    columns: Sequence[Column],
    blocks: Sequence[Block],
    legend: Sequence[str],
    notes: dict[str, str],
) -> Sheet:
    report = results[0].report
    title = f"{load_conventions().title(report.benchmark)} {report.options['split']}"
    protocols = " and ".join(dict.fromkeys(result.report.options["protocol"] for result in results))
    legend = [f"{title}, {len(results[0].items):,} items, protocol {protocols}.", *legend]
    if rules := comparison.scoring_differences(results):
        legend.append(
            f"The results differ in how they were scored ({', '.join(rules)}), not only in their replies."
        )
    for name, values in comparison.generation_differences([result.report for result in results]).items():
        chosen = (
            f"{r.label}: {'not recorded' if v is None else v}" for r, v in zip(results, values, strict=True)
        )
        legend.append(f"The generation setting {name} differs ({'; '.join(chosen)}).")
    comments = [f"{result.label}: {result.report.signature}" for result in results]
    return Sheet(f"Comparison on {title}.", stubs, columns, blocks, legend, notes, comments)


def _heading(results: Sequence[Aligned], metric: str) -> str:
    return load_conventions().heading(results[0].report.benchmark, metric) or metric


def _row(result: Aligned, cells: Sequence[Cell | None], footnotes: Footnotes, role: str = "") -> Line:
    marks = footnotes.marks(caveats([result.report], load_conventions()))
    return Line([result.label + role], cells, marks, {"signature": result.report.signature})


def _score(value: float | None, interval: tuple[str, str] | None = None) -> Cell | None:
    return None if value is None else Cell(figure(value), interval=interval)


def _change(found: Difference | None, starred: bool = True) -> Cell | None:
    if found is None or found.value is None:
        return None
    interval = bounds(found.low, found.high, signed=True)
    if not (starred and isinstance(found, Corrected)):
        return Cell(figure(found.value, signed=True), interval=interval)
    p_values = {"p": found.p_value, "corrected p": found.p_corrected}
    further = {name: f"{p:.3g}" for name, p in p_values.items() if p is not None}
    return Cell(
        figure(found.value, signed=True), marks=[_STAR] * found.holds, interval=interval, further=further
    )


def _narrow(cell: Cell | None) -> Cell | None:
    """The interval goes to CSV alone: a page has no room for one in each part."""
    if cell is None or cell.interval is None:
        return cell
    low, high = cell.interval
    return replace(cell, interval=None, further={"low": low, "high": high, **cell.further})


def _p(value: float | None) -> Cell | None:
    if value is None:
        return None
    return Cell("<0.001" if value < 0.001 else f"{value:.3f}", further={"": f"{value:.3g}"})
