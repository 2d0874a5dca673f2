"""Curves as a table."""

from __future__ import annotations

from spatial_evals.analysis.curves.lines import Curves
from spatial_evals.analysis.naming import spelt
from spatial_evals.analysis.tables.comparisons import change_cell, p_cell
from spatial_evals.analysis.tables.sheet import Block, Cell, Column, Footnotes, Line, Sheet, bounds, figure

METHOD = (
    "A change is from the line's first point, paired on the same items. Intervals are 95%, from resampling "
    "scenes. Holm's correction is over the line's points."
)
SEEDS = "Runs that differ only in their seeds are averaged. Their spread counts in a change's interval and p."


def curve_table(curves: Curves) -> Sheet:
    """A row for each point, and a block for each line."""
    footnotes, blocks, comments = Footnotes(), [], []
    for panel, line in curves.lines:
        rows = []
        for point in line.points:
            deviation = "" if point.deviation is None else figure(point.deviation)
            interval = bounds(point.score.low, point.score.high)
            cells = [
                Cell(str(len(point.runs))),
                Cell(f"{point.score.n}"),
                Cell(figure(point.score.value or 0), deviation=deviation, interval=interval),
                change_cell(point.change) if point.change else None,
                p_cell(point.p_corrected),
            ]
            signatures = " ; ".join(dict.fromkeys(run.report.signature for run in point.runs))
            stubs = [line.name, f"{panel.title}, {panel.heading}", spelt(point.value)]
            rows.append(Line(stubs, cells, footnotes.marks(point.notes), {"signatures": signatures}))
            comments += [f"{run.label}: {run.report.signature}" for run in point.runs]
        blocks.append(Block(rows))
    columns = [Column(text) for text in ("Runs", "n", "Score", "Change", "p (Holm)")]
    legend = [METHOD] + [SEEDS] * curves.has_repeats
    stubs = ["Line", "Benchmark", curves.along]
    return Sheet(f"Scores along {curves.along}.", stubs, columns, blocks, legend, footnotes.by_mark, comments)
