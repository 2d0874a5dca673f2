"""A paper's main table: a row for each model and input, and a group of columns for each benchmark."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean, stdev

from spatial_evals import __version__
from spatial_evals.analysis.setups import described, differing, setup_of
from spatial_evals.analysis.tables.caveats import caveats
from spatial_evals.analysis.tables.columns import Score, column_of, measures_for
from spatial_evals.analysis.tables.conventions import Conventions, load_conventions
from spatial_evals.analysis.tables.published import published_block
from spatial_evals.analysis.tables.ranking import Ranking, values_of
from spatial_evals.analysis.tables.rows import Entrant, Experiment, entrants
from spatial_evals.analysis.tables.sheet import Block, Cell, Footnotes, Line, Sheet, bounds, figure
from spatial_evals.errors import InputError, examples, warn_once
from spatial_evals.report import Report

_Noted = tuple[Cell, list[str]]  # a cell, and its footnotes before they have letters


def paper_table(
    reports: Mapping[str, Report],
    data_dir: Path | str | None = None,
    columns: Sequence[str] = (),
    published: bool = False,
    intervals: bool = False,
) -> Sheet:
    """``columns`` are the words of ``--columns``."""
    conventions = load_conventions()
    measures = measures_for(list(reports.values()), columns, conventions)
    shown = {name: report for name, report in reports.items() if any(m.of(report) for m in measures)}
    if not shown:
        raise InputError(f"There is no score to show in {examples(reports)}. Check the split and --columns.")
    if absent := [name for name in reports if name not in shown]:
        warn_once(f"The table has no column for {examples(absent)}. Choose others with --columns.")
    rows, ranking = entrants(shown), Ranking(conventions, data_dir)
    by_column = [_column(rows, measure, ranking, conventions, intervals) for measure in measures]

    footnotes = Footnotes()
    stubs = ["Model", "Input"] if published or any(row.input for row in rows) else ["Model"]
    own = [
        _row(row, [cells.get(at) for cells, _ in by_column], len(stubs), footnotes)
        for at, row in enumerate(rows)
    ]
    blocks = [Block(own)]
    legend = [_protocols(rows, measures, conventions), *_legend(own, any(mixed for _, mixed in by_column))]
    comments = [f"Written by spatial-evals {__version__}."]
    comments += [f"{name}: {report.signature}" for name, report in shown.items()]
    if published:
        block, sentences, origins = published_block(measures, conventions, footnotes)
        if not block.rows:
            warn_once("No published figures are known for these columns.")
        blocks += [block] if block.rows else []
        legend, comments = legend + sentences, comments + origins
    *others, last = dict.fromkeys(conventions.title(measure.benchmark) for measure in measures)
    caption = f"Results on {' and '.join(filter(None, [', '.join(others), last]))}."
    headings = [column_of(measure, measures, conventions) for measure in measures]
    return Sheet(caption, stubs, headings, blocks, legend, footnotes.by_mark, comments)


def _column(
    rows: Sequence[Entrant], measure: Score, ranking: Ranking, conventions: Conventions, intervals: bool
) -> tuple[dict[int, _Noted], bool]:
    """The cells by row, and whether any two of them cannot be compared."""
    present: dict[int, Experiment] = {}
    for at, row in enumerate(rows):
        if experiment := row.experiments.get((measure.benchmark, measure.split)):
            if values_of(experiment, measure):
                present[at] = experiment
            elif any(map(measure.of, experiment.runs.values())):
                warn_once(f"Only some runs of {row.subject} have {measure.key}, so its cell is empty.")
    classes = ranking.classes(list(present.values()), measure)
    leaders = {one: best for rivals in classes for one, best in ranking.leaders(rivals, measure).items()}
    rules = {at: ranking.rules(experiment, measure) for at, experiment in present.items()}
    names = differing(list(rules.values()))
    if len(classes) > 1:
        binding = [name for name in names if name not in conventions.noted_fields]
        warn_once(
            f"Not all results on {measure.benchmark} {measure.split} are ranked against each other: they "
            f"differ in {', '.join(binding) or 'their items or in a privileged input'}."
        )
    cells = {}
    for at, experiment in present.items():
        values = values_of(experiment, measure)
        spread = ranking.interval(experiment, measure) if intervals else None
        cell = Cell(
            figure(fmean(values)),
            bold=leaders.get(experiment) is True,
            underlined=leaders.get(experiment) is False,
            deviation=figure(stdev(values)) if len(values) > 1 else "",
            interval=bounds(spread.low, spread.high) if spread else None,
        )
        notes = caveats(list(experiment.runs.values()), conventions)
        if len(values) > 1:
            kind = "seeds" if experiment.has_own_seeds else "runs"
            notes.append(f"Mean and standard deviation of {len(values)} {kind}.")
        notes += _rule_notes(rules[at], list(rules.values()), conventions)
        cells[at] = cell, notes
    return cells, len(classes) > 1


def _rule_notes(
    own: Mapping[str, str], column: Sequence[Mapping[str, str]], conventions: Conventions
) -> Iterator[str]:
    """How one cell was scored, where its column's cells differ."""
    plain = []
    for name in differing(column):
        if remark := conventions.remark(name, own.get(name, "")):
            yield remark
        elif name not in conventions.task_fields:
            # Once the others have their remark, the usual value needs none.
            values = {rules.get(name, "") for rules in column}
            plain += [name] * (sum(not conventions.remark(name, value) for value in values) > 1)
    if rule := described(own, plain):
        yield f"Scored with {rule}."


def _row(entrant: Entrant, noted: Sequence[_Noted | None], stub_count: int, footnotes: Footnotes) -> Line:
    """A note that holds for all of a row's cells stands with its name."""
    notes = [found[1] for found in noted if found]
    common = [text for text in notes[0] if all(text in own for own in notes)] if notes else []
    marks = footnotes.marks([f"Run with {entrant.difference}."] * bool(entrant.difference) + common)
    cells = [
        replace(found[0], marks=footnotes.marks([n for n in found[1] if n not in common])) if found else None
        for found in noted
    ]
    signatures = [run.signature for one in entrant.experiments.values() for run in one.runs.values()]
    facts = {"signatures": " ; ".join(dict.fromkeys(signatures))}
    return Line([entrant.subject, entrant.input][:stub_count], cells, marks, facts)


def _protocols(rows: Sequence[Entrant], measures: Sequence[Score], conventions: Conventions) -> str:
    parts = []
    for subject in dict.fromkeys((measure.benchmark, measure.split) for measure in measures):
        setups = [setup_of(row.experiments[subject].first) for row in rows if subject in row.experiments]
        if protocols := dict.fromkeys(setup.get("protocol", "unknown") for setup in setups):
            parts.append(f"{conventions.title(subject[0])} {subject[1]}, {' or '.join(protocols)}")
    return f"Splits and protocols: {'; '.join(parts)}."


def _legend(rows: Sequence[Line], is_mixed: bool) -> Iterator[str]:
    cells = [cell for row in rows for cell in row.cells if cell]
    if any(cell.bold for cell in cells):
        yield "Bold: the best of the results that share their items and scoring rules."
    if any(cell.underlined for cell in cells):
        yield "Underlined: within noise of it (paired bootstrap over scenes, p of 0.05 or more)."
    if is_mixed:
        yield "Results with other items or rules are not ranked against each other."
    if any(cell.interval for cell in cells):
        yield "In brackets: 95% intervals, from resampling scenes."
