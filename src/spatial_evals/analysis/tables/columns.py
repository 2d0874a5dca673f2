"""Which scores a paper table shows, in what order and under which headings."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from spatial_evals.analysis.conventions import Conventions
from spatial_evals.analysis.tables.sheet import Column
from spatial_evals.errors import OptionError
from spatial_evals.extend.catalogues import load_catalogue
from spatial_evals.options import choose
from spatial_evals.report import Report
from spatial_evals.scorers.resampling import Estimate


@dataclass(frozen=True)
class Score:
    """What one column holds."""

    benchmark: str
    split: str
    key: str  # METRIC or METRIC:TAG=VALUE

    @property
    def metric(self) -> str:
        return self.key.partition(":")[0]

    @property
    def part(self) -> tuple[str, str] | None:
        tag, _, value = self.key.partition(":")[2].partition("=")
        return (tag, value) if tag else None

    def of(self, report: Report) -> Estimate | None:
        """None if the result is on something else, or lacks this score."""
        if subject_of(report) != (self.benchmark, self.split):
            return None
        part = self.part
        score = (report.breakdown.get(part[0], {}).get(part[1], {}) if part else report.metrics).get(
            self.metric
        )
        return score if score and score.value is not None else None


def subject_of(report: Report) -> tuple[str, str]:
    return report.benchmark, report.options["split"]


def default_split(benchmark: str) -> str | None:
    entry = load_catalogue().benchmarks.get(benchmark)
    return next(iter(entry.splits)) if entry else None


def measures_for(reports: Sequence[Report], wanted: Sequence[str], conventions: Conventions) -> list[Score]:
    """The columns asked for, else the default ones. A benchmark's stay together, a group for each split."""
    given = {report.benchmark for report in reports}
    order = dict.fromkeys([*conventions.benchmarks, *load_catalogue().benchmarks, *sorted(given)])
    by_benchmark = {name: [r for r in reports if r.benchmark == name] for name in order if name in given}
    chosen = [pair for word in wanted for pair in _chosen(word, by_benchmark, conventions)]
    measures = []
    for benchmark in dict.fromkeys(name for name, _ in chosen) if wanted else by_benchmark:
        splits = dict.fromkeys(report.options["split"] for report in by_benchmark[benchmark])
        for split in sorted(splits, key=default_split(benchmark).__ne__):
            own = [report for report in reports if subject_of(report) == (benchmark, split)]
            keys = [key for name, key in chosen if name == benchmark] or _defaults(own, conventions)
            measures += [Score(benchmark, split, key) for key in dict.fromkeys(keys)]
    return measures


def _has(report: Report, key: str) -> bool:
    return Score(*subject_of(report), key).of(report) is not None


def _defaults(reports: Sequence[Report], conventions: Conventions) -> list[str]:
    style = conventions.style(reports[0].benchmark)
    entry = load_catalogue().benchmarks.get(reports[0].benchmark)
    main = (entry.headline, *entry.main_metrics) if entry else ()
    keys = list(style.columns)
    for report in reports:
        choices = [style.columns, *style.instead, main, *([name] for name in report.metrics)]
        keys += next(filter(None, ([key for key in keys if _has(report, key)] for keys in choices)), [])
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
    return [key for key in dict.fromkeys(keys) if any(_has(report, key) for report in reports)]


def column_of(measure: Score, measures: Sequence[Score], conventions: Conventions) -> Column:
    """Its headings. The split is named unless it is the benchmark's default and stands alone."""
    benchmark = measure.benchmark
    own = [other for other in measures if (other.benchmark, other.split) == (benchmark, measure.split)]
    heading = conventions.heading(benchmark, measure.metric) or measure.metric
    if measure.part:
        part = conventions.heading(benchmark, measure.key) or measure.part[1]
        heading = part if len({other.metric for other in own}) == 1 else f"{heading} {part}"
    title = conventions.title(benchmark)
    if {other.split for other in measures if other.benchmark == benchmark} != {default_split(benchmark)}:
        title += f" ({measure.split})"
    if any(other.part for other in own) and len({other.metric for other in own}) == 1:
        title, heading = (
            f"{title} {conventions.heading(benchmark, measure.metric) or measure.metric}",
            (heading if measure.part else "All"),
        )
    return Column(heading, title)
