"""The paper table's optional columns of what an item took."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from spatial_evals.analysis.conventions import Conventions
from spatial_evals.analysis.tables.columns import Score, title_of
from spatial_evals.analysis.tables.rows import Entrant
from spatial_evals.analysis.tables.sheet import Cell, Column
from spatial_evals.runs.suites import grouped
from spatial_evals.usage import MEASURES, usage_of

COST_LEGEND = "Per item: measured means of input tokens, output tokens with reasoning, pictures and seconds."
_HEADINGS = dict(zip(MEASURES, ("In", "Out", "Pics", "Sec."), strict=True))


def cost_columns(
    rows: Sequence[Entrant], measures: Sequence[Score], conventions: Conventions
) -> Iterator[tuple[Column, dict[int, tuple[Cell, list[str]]]]]:
    """For each group of scores, each measure that some row has: its cells by row, with their footnotes."""
    for own in grouped(measures, lambda measure: (measure.subject, measure.partial)):
        runs_of = {
            at: runs
            for at, row in enumerate(rows)
            if (runs := row.experiments.get(own[0].subject)) and any(m.of(runs[0].report) for m in own)
        }
        used = {at: usage_of(i.prediction for run in runs for i in run.items) for at, runs in runs_of.items()}
        for name, heading in _HEADINGS.items():
            known = {at: usage[name] for at, usage in used.items() if name in usage}
            if any(one.total for one in known.values()):
                yield (
                    Column(heading, f"{title_of(own[0], measures, conventions)} per item"),
                    {
                        at: (Cell(str(one)), [f"Known for {one.n:,} of {one.of:,} items."] * (one.n < one.of))
                        for at, one in known.items()
                    },
                )
