"""Which scores a paper table shows, in what order and under which headings."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from spatial_evals.analysis.conventions import Conventions, PublishedRow, is_partial, other_data
from spatial_evals.analysis.tables.sheet import Column
from spatial_evals.errors import OptionError
from spatial_evals.extend.catalogues import load_catalogue
from spatial_evals.options import choose
from spatial_evals.report import Report
from spatial_evals.scorers.resampling import Estimate


class Subject(NamedTuple):
    """What a group of columns is about."""

    benchmark: str
    split: str
    data: str = ""  # empty for the official data
    variant: str = ""  # of a run that is asked other questions than the benchmark's main score is about

    @property
    def qualifiers(self) -> list[str]:
        return list(filter(None, [self.data, self.variant]))


@dataclass(frozen=True)
class Score:
    """What one column holds."""

    subject: Subject
    key: str  # METRIC or METRIC:TAG=VALUE
    partial: bool | None = None  # beside published figures, partial runs and whole ones have a column each

    @property
    def benchmark(self) -> str:
        return self.subject.benchmark

    @property
    def split(self) -> str:
        return self.subject.split

    @property
    def qualifiers(self) -> list[str]:
        """What sets it apart from the split on which papers report."""
        return self.subject.qualifiers + ["partial"] * bool(self.partial)

    @property
    def metric(self) -> str:
        return self.key.partition(":")[0]

    @property
    def part(self) -> tuple[str, str] | None:
        return _part(self.key)

    def of(self, report: Report) -> Estimate | None:
        """None if the result is on something else, or lacks this score."""
        is_own = subject_of(report) == self.subject and self.partial in (None, is_partial(report))
        return _stored(report, self.key) if is_own else None


def _part(key: str) -> tuple[str, str] | None:
    tag, _, value = key.partition(":")[2].partition("=")
    return (tag, value) if tag else None


def _stored(report: Report, key: str) -> Estimate | None:
    """The report's score for a column's key, if it has a value."""
    part = _part(key)
    scores = report.breakdown.get(part[0], {}).get(part[1], {}) if part else report.metrics
    score = scores.get(key.partition(":")[0])
    return score if score and score.value is not None else None


def subject_of(report: Report) -> Subject:
    entry = load_catalogue().benchmarks.get(report.benchmark)
    has_boxes = bool(entry and entry.privileged_scenes and entry.headline not in report.metrics)
    return Subject(report.benchmark, report.options["split"], other_data(report), "from boxes" * has_boxes)


def default_split(benchmark: str) -> str | None:
    entry = load_catalogue().benchmarks.get(benchmark)
    return next(iter(entry.splits)) if entry else None


def measures_for(
    reports: Sequence[Report], wanted: Sequence[str], conventions: Conventions, published: bool = False
) -> list[Score]:
    """The columns asked for, else the default ones. A benchmark's stay together, a group for each subject."""
    given = {report.benchmark for report in reports}
    order = dict.fromkeys([*conventions.benchmarks, *load_catalogue().benchmarks, *sorted(given)])
    by_benchmark = {name: [r for r in reports if r.benchmark == name] for name in order if name in given}
    chosen = [pair for word in wanted for pair in _chosen(word, by_benchmark, conventions)]
    measures = []
    for benchmark in dict.fromkeys(name for name, _ in chosen) if wanted else by_benchmark:
        groups: dict[tuple[Subject, bool | None], list[Report]] = {}
        for report in by_benchmark[benchmark]:
            subject = subject_of(report)
            is_split = published and _has_figures(subject, conventions)
            # The whole split's column holds the published figures, even if no result shares it.
            for partial in {False, is_partial(report)} if is_split else [None]:
                groups.setdefault((subject, partial), []).append(report)
        first = default_split(benchmark)
        for subject, partial in sorted(
            groups, key=lambda g: (g[0].split != first, bool(g[0].qualifiers), bool(g[1]))
        ):
            keys = [key for name, key in chosen if name == benchmark]
            keys = keys or _defaults(groups[subject, partial], conventions)
            measures += [Score(subject, key, partial) for key in dict.fromkeys(keys)]
    return measures


def figures_on(benchmark: str, split: str, row: PublishedRow) -> dict[str, float]:
    """The row's figures on one split."""
    bare = row.scores.get(benchmark, {}) if split == default_split(benchmark) else {}
    return bare | row.scores.get(f"{benchmark}/{split}", {})


def _has_figures(subject: Subject, conventions: Conventions) -> bool:
    rows = (row for source in conventions.published for row in source.rows)
    return not subject.qualifiers and any(figures_on(subject.benchmark, subject.split, row) for row in rows)


def _defaults(reports: Sequence[Report], conventions: Conventions) -> list[str]:
    style = conventions.style(reports[0].benchmark)
    entry = load_catalogue().benchmarks.get(reports[0].benchmark)
    main = (entry.headline, *entry.main_metrics) if entry else ()
    keys = list(style.columns)
    for report in reports:
        choices = [style.columns, *style.instead, main, *([name] for name in report.metrics)]
        keys += next(filter(None, ([key for key in keys if _stored(report, key)] for keys in choices)), [])
    return keys if any(report.metrics for report in reports) else []


def _chosen(
    word: str, reports: dict[str, list[Report]], conventions: Conventions
) -> Iterator[tuple[str, str]]:
    """The benchmarks and keys that one word of ``--columns`` stands for."""
    benchmark, _, key = word.partition(":")
    if word in conventions.presets:
        pairs = [column.partition(":")[::2] for column in conventions.presets[word]]
        if not any(name in reports for name, _ in pairs):
            raise OptionError(f"The preset {word} has no column for {', '.join(reports)}. Choose another.")
        yield from (pair for pair in pairs if pair[0] in reports)
    elif benchmark in reports and key:
        choose("column", key, _keys(reports[benchmark], key), f"This set of results on {benchmark}")
        yield benchmark, key
    elif benchmark in reports:
        keys = conventions.style(benchmark).preset or _defaults(reports[benchmark], conventions)
        yield from ((benchmark, key) for key in keys)
    elif benchmark in load_catalogue().benchmarks:
        raise OptionError(f"--columns names {benchmark}, but the results are on {', '.join(reports)}.")
    else:
        keys_of = {name: _keys(own, word) for name, own in reports.items()}
        valid = dict.fromkeys([*conventions.presets, *reports, *(k for own in keys_of.values() for k in own)])
        choose("preset, benchmark or column", word, valid, "This set of results")
        yield from ((name, word) for name in reports if word in keys_of[name])


def _keys(reports: Sequence[Report], near: str) -> list[str]:
    """The metrics that have a value, and the parts of the one that is asked for."""
    metric = near.partition(":")[0]
    keys = [name for report in reports for name in report.metrics]
    keys += [
        f"{metric}:{tag}={part}" for r in reports for tag, parts in r.breakdown.items() for part in parts
    ]
    return [key for key in dict.fromkeys(keys) if any(_stored(report, key) for report in reports)]


def title_of(measure: Score, measures: Sequence[Score], conventions: Conventions) -> str:
    """The split is named unless it is the benchmark's default and stands alone."""
    splits = {other.split for other in measures if other.benchmark == measure.benchmark}
    words = [measure.split] * (splits != {default_split(measure.benchmark)}) + measure.qualifiers
    return conventions.title(measure.benchmark) + (f" ({', '.join(words)})" if words else "")


def column_of(measure: Score, measures: Sequence[Score], conventions: Conventions) -> Column:
    benchmark = measure.benchmark
    own = [
        other for other in measures if (other.subject, other.partial) == (measure.subject, measure.partial)
    ]
    title, heading = title_of(measure, measures, conventions), conventions.heading(benchmark, measure.metric)
    part = conventions.heading(benchmark, measure.key, measure.part[1]) if measure.part else ""
    if any(other.part for other in own) and len({other.metric for other in own}) == 1:
        return Column(part if measure.part else "All", f"{title} {heading}")
    return Column(f"{heading} {part}" if measure.part else heading, title)
