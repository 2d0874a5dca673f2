"""The page's opening: models by benchmark, who leads each, and whether any leads overall."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from spatial_evals.analysis.audit.roles import control_of
from spatial_evals.analysis.comparison import main_metric
from spatial_evals.analysis.conventions import load_conventions
from spatial_evals.analysis.curves.lines import COLORS, Curves
from spatial_evals.analysis.naming import input_name
from spatial_evals.analysis.page.contests import Contest, Entry
from spatial_evals.analysis.page.results import Axis, Section, axis_for
from spatial_evals.analysis.result import Result
from spatial_evals.analysis.tables.caveats import caveats
from spatial_evals.analysis.tables.columns import Subject, default_split, subject_of
from spatial_evals.analysis.tables.rows import Entrant
from spatial_evals.analysis.tables.sheet import Footnotes
from spatial_evals.runs.suites import grouped
from spatial_evals.scorers.resampling import Estimate

_COLOURS = (*COLORS, "#888")
_GOLDEN_ANGLE = 137.5  # degrees; keeps any number of further hues apart


def styles_of(results: Sequence[Result], curves: Curves | None) -> dict[str, str]:
    """By label, a run's dot in CSS. It has its model's colour or, if all are one model, its input's.

    A run on a curve has that line's colour.
    """
    results = sorted(results, key=lambda result: bool(control_of(result.report)))  # these are hollow
    keys = [result.name.subject for result in results]
    keys = keys if len(set(keys)) > 1 else list(map(input_name, results))
    lines = sorted((line for _, line in curves.lines), key=lambda line: line.series) if curves else []
    on_line = {run.label: line.name for line in lines for point in line.points for run in point.runs}
    keys = [on_line.get(result.label, key) for result, key in zip(results, keys, strict=True)]
    colours = {
        key: _COLOURS[at] if at < len(_COLOURS) else f"hsl({at * _GOLDEN_ANGLE % 360:.0f} 60% 42%)"
        for at, key in enumerate(dict.fromkeys([*on_line.values(), *keys]))
    }
    return {
        result.label: f"--color:{colours[key]}" + ";--fill:#fff" * bool(control_of(result.report))
        for result, key in zip(results, keys, strict=True)
    }


@dataclass(frozen=True)
class Cell:
    entry: Entry
    score: Estimate
    marks: Sequence[str]  # of footnotes


@dataclass(frozen=True)
class Column:
    subject: Subject
    section: Section
    contest: Contest
    cells: dict[int, Cell]  # by the row's place among those given
    axis: Axis

    @property
    def title(self) -> str:
        benchmark, split, *_ = self.subject
        words = [load_conventions().title(benchmark), *[split] * (split != default_split(benchmark))]
        return " ".join([*words, *(f"({text})" for text in self.subject.qualifiers)])


class Overview:
    """A column for each benchmark, by its main metric."""

    def __init__(self, sections: Sequence[Section], rows: Sequence[Entrant]):
        self.footnotes, self.columns = Footnotes(), []
        self._places = {id(row): at for at, row in enumerate(rows)}
        for section in (section for section in sections if section.headline):
            for experiments in grouped(section.experiments(rows), lambda pair: subject_of(pair[1][0].report)):
                runs = [run for _, own in experiments for run in own]
                metric = main_metric(runs) or ""
                contest = Contest(experiments, metric if metric in section.measures else section.headline)
                self.columns.append(self._column(subject_of(runs[0].report), section, contest))
        self.columns.sort(key=lambda column: bool(column.subject.variant))
        # Runs on a variant are there for diagnosis, so they decide nothing where there are others.
        self._deciding = [column for column in self.columns if not column.subject.variant] or self.columns
        present = {at: cell.entry for column in self.columns for at, cell in column.cells.items()}
        if len(self.columns) > 1:  # any other order would be a ranking that no test backs
            present = dict(sorted(present.items(), key=lambda pair: (bool(pair[1].aside), pair[0])))
        self.rows = present

    def _column(self, subject: Subject, section: Section, contest: Contest) -> Column:
        cells = {}
        for entry in contest.entries:
            runs = entry.standing.runs
            stored = [run.report.metrics.get(contest.metric, Estimate(None)) for run in runs]
            values = [score.value for score in stored if score.value is not None]
            score, notes = stored[0], caveats(runs)
            if runs[1:]:
                notes.append(f"The mean of {len(runs)} runs.")
                mean = Estimate(fmean(values) if len(values) == len(runs) else None)
                score = mean if entry.standing.score.value is None else entry.standing.score
            cells[self._places[id(entry.row)]] = Cell(entry, score, self.footnotes.marks(notes))
        return Column(subject, section, contest, cells, axis_for([cell.score for cell in cells.values()]))

    def _who(self, entry: Entry) -> str:
        """Benchmarks take different inputs, so a model is one contestant unless it competes with itself."""
        subject = entry.row.subject
        own = [[e for e in column.contest.rivals if e.row.subject == subject] for column in self._deciding]
        is_one = all(len(some) < 2 for some in own) and len({id(e.row) for some in own for e in some}) > 1
        return f"“{subject}”" if is_one else str(entry)

    @property
    def leader(self) -> str | None:
        """The name of the one that leads every benchmark."""
        leaders = (column.contest.leader for column in self._deciding)
        first, *others = {self._who(one) if one else None for one in leaders}
        return None if others else first

    @property
    def headline(self) -> str:
        """Empty where nothing competes."""
        if len({self._who(entry) for column in self._deciding for entry in column.contest.rivals}) < 2:
            return ""
        count, first = len(self._deciding), self._deciding[0].title
        if self.leader:
            where = first if count == 1 else "both benchmarks" if count == 2 else f"all {count} benchmarks"
            return f"{self.leader} leads on {where}."
        if not set.intersection(*(set(map(self._who, one.contest.entries)) for one in self._deciding)):
            return "No model has a result on every benchmark under one name, so none leads overall."
        return f"No model leads {f'on {first}' if count == 1 else 'overall'}."
