"""A paper's main table: a row for each model and input, and a group of columns for each benchmark."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean, stdev

from spatial_evals import __version__
from spatial_evals.analysis.comparison import Standing, obstacles, ranking
from spatial_evals.analysis.conventions import Conventions, load_conventions
from spatial_evals.analysis.naming import described
from spatial_evals.analysis.result import Result
from spatial_evals.analysis.tables.caveats import caveats
from spatial_evals.analysis.tables.columns import Score, column_of, measures_for, title_of
from spatial_evals.analysis.tables.published import LEADING, published_block
from spatial_evals.analysis.tables.rows import Entrant, Experiment, entrants, has_own_seeds
from spatial_evals.analysis.tables.sheet import Block, Cell, Column, Footnotes, Line, Sheet, bounds, figure
from spatial_evals.errors import InputError, SpatialEvalsError, examples, in_words, warn_once
from spatial_evals.report import Report
from spatial_evals.runs.suites import grouped
from spatial_evals.scorers.resampling import Estimate
from spatial_evals.usage import MEASURES, usage_of

_Noted = tuple[Cell, list[str]]  # a cell, and its footnotes before they have letters
_COST_LEGEND = "Per item: measured means of input tokens, output tokens with reasoning, pictures and seconds."
_COST_HEADINGS = dict(zip(MEASURES, ("In", "Out", "Pics", "Sec."), strict=True))


def paper_table(
    reports: Mapping[str, Report],
    data_dir: Path | str | None = None,
    columns: Sequence[str] = (),
    published: bool | Sequence[str] = False,
    intervals: bool = False,
    cost: bool = False,
    is_audit: bool = False,
) -> Sheet:
    """``columns`` are the words of its flag, and ``published`` may be those of ``--published-models``.

    An audit's runs differ on purpose, so it is no surprise that they are not all ranked together.
    """
    conventions = load_conventions()
    measures = measures_for(list(reports.values()), columns, conventions, bool(published))
    shown = {name: report for name, report in reports.items() if any(m.of(report) for m in measures)}
    if not shown:
        raise InputError(f"There is no score to show in {examples(reports)}. Check the split and --columns.")
    if absent := [name for name in reports if name not in shown]:
        warn_once(f"The table has no column for {examples(absent)}. Choose others with --columns.")
    rows = entrants([Result(name, report, data_dir) for name, report in shown.items()])
    by_column = [_column(rows, measure, conventions, intervals, is_audit) for measure in measures]
    headings = [column_of(measure, measures, conventions) for measure in measures]
    costs = _cost_columns(rows, measures, conventions) if cost else {}
    if cost and not costs:
        warn_once("No result records its tokens, pictures or time, so the table has no column for them.")

    footnotes = Footnotes()
    stubs = ["Model", "Input"] if published or any(row.input for row in rows) else ["Model"]
    own = []
    for at, row in enumerate(rows):
        scores = [cells.get(at) for cells, _ in by_column]
        own.append(_row(row, scores, [cells.get(at) for cells in costs.values()], len(stubs), footnotes))
    blocks = [Block(own)]
    legend = [_protocols(rows, measures, conventions), *_legend(own, any(mixed for _, mixed in by_column))]
    legend += [_COST_LEGEND] * bool(costs)
    comments = [f"Written by spatial-evals {__version__}."]
    comments += [f"{name}: {report.signature}" for name, report in shown.items()]
    if published:
        wanted = [LEADING] if isinstance(published, bool) else published
        block, sentences, origins = published_block(measures, conventions, footnotes, wanted)
        block = replace(block, rows=[replace(r, cells=[*r.cells, *[None] * len(costs)]) for r in block.rows])
        if block.rows:
            blocks.append(block)
        else:
            warn_once(
                "No published figures are known for these columns. They stand only beside official data."
            )
        legend, comments = legend + sentences, comments + origins
    titles = list(dict.fromkeys(conventions.title(measure.benchmark) for measure in measures))
    caption = f"Results on {in_words(titles)}."
    return Sheet(caption, stubs, [*headings, *costs], blocks, legend, footnotes.by_mark, comments)


def _column(
    rows: Sequence[Entrant], measure: Score, conventions: Conventions, intervals: bool, is_audit: bool
) -> tuple[dict[int, _Noted], bool]:
    """The cells by row, and whether any two of them cannot be compared."""
    present: dict[int, Experiment] = {}
    for at, row in enumerate(rows):
        runs = row.experiments.get(measure.subject, [])
        if runs and all(measure.of(run.report) for run in runs):
            present[at] = runs
        elif any(measure.of(run.report) for run in runs):
            warn_once(f"Only some runs of {row.subject} have {measure.key}, so its cell is empty.")
    try:
        standings = ranking(list(present.values()), measure.metric, measure.part)
    except SpatialEvalsError as error:  # its plugin or its data is elsewhere
        warn_once(f"The results on {measure.benchmark} are not ranked: {error}")
        standings = [Standing(runs, Estimate(None), 1) for runs in present.values()]
    firsts = [runs[0] for runs in present.values()]
    is_ranked = measure.metric not in conventions.style(measure.benchmark).unranked
    is_mixed = is_ranked and len({standing.group for standing in standings}) > 1
    if is_mixed and not is_audit:
        binding = dict.fromkeys(
            c.name for other in firsts for c in obstacles(firsts[0], other, measure.metric)
        )
        warn_once(
            f"Not all results on {measure.benchmark} {measure.split} are ranked against each other: they "
            f"differ in {', '.join(binding) or 'their items'}."
        )
    cells = {}
    for (at, runs), standing in zip(present.items(), standings, strict=True):
        scores = [score for run in runs if (score := measure.of(run.report))]
        values, spread = [score.value or 0.0 for score in scores], standing.score if runs[1:] else scores[0]
        cell = Cell(
            figure(fmean(values)),
            bold=is_ranked and standing.leads,
            underlined=is_ranked and standing.is_near_the_lead,
            deviation=figure(stdev(values)) if len(values) > 1 else "",
            interval=bounds(spread.low, spread.high) if intervals else None,
        )
        notes = caveats(runs)
        if len(values) > 1:
            repeats = "seeds" if has_own_seeds(runs) else "runs"
            notes.append(f"Mean and standard deviation of {len(runs)} {repeats}.")
        cells[at] = cell, [*notes, *_rule_notes(runs[0], firsts, measure.metric, conventions)]
    return cells, is_mixed


def _cost_columns(
    rows: Sequence[Entrant], measures: Sequence[Score], conventions: Conventions
) -> dict[Column, dict[int, _Noted]]:
    """For each group of scores, a column for each cost that some row records, with its cells by row."""
    columns = {}
    for own in grouped(measures, lambda measure: (measure.subject, measure.partial)):
        title = f"{title_of(own[0], measures, conventions)} per item"
        used = {
            at: usage_of(item.prediction for run in runs for item in run.items)
            for at, row in enumerate(rows)
            if (runs := row.experiments.get(own[0].subject)) and any(m.of(runs[0].report) for m in own)
        }
        for name, heading in _COST_HEADINGS.items():
            known = {at: usage[name] for at, usage in used.items() if name in usage}
            if any(one.total for one in known.values()):
                columns[Column(heading, title)] = {
                    at: (Cell(str(one)), [f"Known for {one.n:,} of {one.of:,} items."] * (one.n < one.of))
                    for at, one in known.items()
                }
    return columns


def _rule_notes(
    own: Result, column: Sequence[Result], metric: str, conventions: Conventions
) -> Iterator[str]:
    """How one cell was scored, where its column's cells differ."""
    changes = (change for other in column for change in own.recipe.differences(other.recipe, metric))
    plain = []
    for name in dict.fromkeys(change.name for change in changes if change.side in ("questions", "scoring")):
        if remark := conventions.remark(name, own.recipe.fields.get(name, "")):
            yield remark
        elif name not in conventions.task_fields:
            # Once the others have their remark, the usual value needs none.
            values = {other.recipe.fields.get(name, "") for other in column}
            plain += [name] * (sum(not conventions.remark(name, value) for value in values) > 1)
    if rule := described(own, plain):
        yield f"Scored with {rule}."


def _row(
    entrant: Entrant,
    noted: Sequence[_Noted | None],
    costs: Sequence[_Noted | None],
    stub_count: int,
    footnotes: Footnotes,
) -> Line:
    """A note that holds for all of a row's scores stands with its name."""
    notes = [found[1] for found in noted if found]
    common = [text for text in notes[0] if all(text in own for own in notes)] if notes else []
    marks = footnotes.marks([f"Run with {entrant.difference}."] * bool(entrant.difference) + common)
    cells = [
        replace(found[0], marks=footnotes.marks([n for n in found[1] if n not in common])) if found else None
        for found in (*noted, *costs)
    ]
    signatures = [run.report.signature for runs in entrant.experiments.values() for run in runs]
    facts = {"signatures": " ; ".join(dict.fromkeys(signatures))}
    return Line([entrant.subject, entrant.input][:stub_count], cells, marks, facts)


def _protocols(rows: Sequence[Entrant], measures: Sequence[Score], conventions: Conventions) -> str:
    parts = []
    for subject in dict.fromkeys(measure.subject for measure in measures):
        setups = [row.experiments[subject][0].recipe.fields for row in rows if subject in row.experiments]
        if protocols := dict.fromkeys(setup.get("protocol", "unknown") for setup in setups):
            data = f"{subject.data} in place of {subject.split}" if subject.data else subject.split
            parts.append(f"{conventions.title(subject.benchmark)} {data}, {' or '.join(protocols)}")
    return f"Splits and protocols: {'; '.join(dict.fromkeys(parts))}."


def _legend(rows: Sequence[Line], is_mixed: bool) -> Iterator[str]:
    cells = [cell for row in rows for cell in row.cells if cell]
    if any(cell.bold for cell in cells):
        yield "Bold: the best of the results that share their items and scoring rules."
    if any(cell.underlined for cell in cells):
        yield "Underlined: within noise of it (paired test over scenes, p of 0.05 or more)."
    if is_mixed:
        yield "Results with other items or rules are not ranked against each other."
    if any(cell.interval for cell in cells):
        yield "In brackets: 95% intervals, from resampling scenes."
