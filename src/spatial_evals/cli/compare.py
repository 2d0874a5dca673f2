"""`compare`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import click

from spatial_evals.analysis.comparison import Comparison, Contrast, contrast, obstacles
from spatial_evals.analysis.curves.lines import curves_along
from spatial_evals.analysis.naming import named
from spatial_evals.analysis.result import Name, Result
from spatial_evals.analysis.tables.comparisons import ablation_table, leaderboard_table, pair_table
from spatial_evals.analysis.tables.sheet import Sheet
from spatial_evals.cli.arguments import PATH, refuse_overwriting
from spatial_evals.cli.destination import FORMATS, deliver, destination_flags, format_of, give_curves, typeset
from spatial_evals.cli.output import number, p_value, print_json, print_table, with_interval
from spatial_evals.cli.result_flags import found_in, is_same_file, is_within, result_flags
from spatial_evals.errors import InputError, OptionError, examples, inform, warn_once
from spatial_evals.report import Report
from spatial_evals.runs.suites import grouped


@click.command()
@click.argument("files", metavar="RESULT RESULT...", nargs=-1, required=True, type=PATH)
@click.option("--metric", help="The metric to rank and break down by. By default, the benchmark's main one.")
@click.option(
    "--baseline",
    type=PATH,
    metavar="FILE|NAME",
    help="Compare every other result with this one, with corrected p-values.",
)
@destination_flags(FORMATS)
@result_flags
def compare(
    files: Sequence[Path],
    metric: str | None,
    baseline: Path | None,
    along: str | None,
    benchmark: str | None,
    labels: Sequence[str],
    output: Path | None,
    kind: str | None,
    bare: bool,
    intersect: bool,
    data_dir: str | None,
    as_json: bool,
) -> None:
    """Compare result files, logs or folders of them, benchmark by benchmark.

    Two results give paired differences, A minus B; more give a leaderboard.
    """
    kind = format_of(kind, output, along, FORMATS)
    if along and baseline:
        raise OptionError("--along compares each point with its curve's first. Leave out --baseline.")
    if baseline and baseline.exists() and not any(is_same_file(baseline, file) for file in files):
        files = [baseline, *files]
    refuse_overwriting(output, files)
    stored = found_in(files, data_dir, labels, benchmark, keep_order=len(files) == 2)
    unscored = {"unscored": stored.unscored} if stored.unscored else {}
    if along:
        curves = curves_along(along, named(stored.results, stored.labels), data_dir, metric, intersect)
        if output or not as_json:
            give_curves(curves, kind, output, bare)
        if as_json:
            print_json({"curves": curves.to_dict()} | unscored)
        return
    parts, skipped = [], {}
    by_title = grouped(stored.results, lambda pair: _title(pair[1]))
    subjects = {_title(some[0][1]): named(some, stored.labels) for some in by_title}
    for title, reports in subjects.items():
        if len(subjects) > 1 and (cause := _why_not(reports, metric, baseline)):
            skipped[title] = cause
        else:
            parts.append(_compared(title, reports, metric, baseline, intersect, data_dir, kind))
    causes = [f"{title} {cause}" for title, cause in skipped.items()]
    if not parts:
        raise InputError(
            f"Only results on one benchmark and split can be set side by side, and {'; '.join(causes)}."
        )
    inform(*(f"Not compared: {cause}." for cause in causes))
    if kind == "csv" and parts[1:] and (output or not as_json):
        raise OptionError(f"A CSV file holds one table. Choose from {', '.join(subjects)} with --benchmark.")
    if kind and (output or not as_json):
        deliver(typeset([one.table(one.found, one.metric) for one in parts], kind, bare, output), output)
    if as_json:
        documents = [_about(one.found, one.metric) | one.document(one.found, one.metric) for one in parts]
        document = {"benchmarks": documents, "not_compared": skipped} if len(subjects) > 1 else documents[0]
        print_json(document | unscored)
    elif not kind:
        for one in parts:
            if len(subjects) > 1:
                click.echo("\n" * (one is not parts[0]) + f"{one.title}\n{'=' * len(one.title)}\n")
            one.show(one.found, one.metric)
            _print_signatures(one.found)


class _Part(NamedTuple):
    """One benchmark's comparison, and the three ways to give it."""

    title: str
    found: Comparison
    metric: str
    table: Callable[[Comparison, str], Sheet]
    document: Callable[[Comparison, str], dict[str, Any]]
    show: Callable[[Comparison, str], None]


def _title(report: Report) -> str:
    return f"{report.benchmark} {report.options['split']}"


def _why_not(reports: Mapping[str, Report], metric: str | None, baseline: Path | None) -> str:
    if len(reports) < 2:
        return f"has only {next(iter(reports))}"
    if metric and not any(metric in report.metrics for report in reports.values()):
        return f"has no metric {metric}"
    return f"has no result of {baseline}" if baseline and not _baselines(baseline, reports) else ""


def _compared(
    title: str,
    reports: Mapping[str, Report],
    metric: str | None,
    baseline: Path | None,
    intersect: bool,
    data_dir: str | None,
    kind: str | None,
) -> _Part:
    if baseline:
        if len(names := _baselines(baseline, reports)) != 1:
            raise OptionError(
                f"--baseline {baseline} must be a file with one result, or one of the names: "
                f"{'; '.join(reports)}."
            )
        reports = {names[0]: reports[names[0]], **reports}
    if len(reports) < 2:
        raise OptionError("Give at least two results to compare.")
    found = Comparison(reports, intersect, data_dir)
    facts = title, found, _checked_metric(found, metric)
    if baseline:
        return _Part(
            *facts, partial(ablation_table, in_full=kind == "csv"), _ablation_document, _print_ablation
        )
    if len(reports) == 2:
        return _Part(*facts, pair_table, _pair_document, _print_pair)
    return _Part(*facts, leaderboard_table, _ranks_document, _print_ranks)


def _checked_metric(found: Comparison, metric: str | None) -> str:
    name = found.main_metric(metric)
    if without := found.lacking(name):
        if metric is None and len(without) < len(found.results):
            raise InputError(
                f"No metric has a value in all the results: {examples(without)} cannot give {name}, for "
                "one. Score them alike first, or leave some out."
            )
        warn_once(f"{name} has no value for {examples(without)}.")
    if caution := found.caution(name):
        first, *others = found.results
        can_mend = all(c.side == "scoring" for other in others for c in obstacles(first, other, name))
        warn_once(caution + " Score them alike first." * can_mend)
    return name


def _baselines(baseline: Path, reports: Mapping[str, Report]) -> list[Name]:
    """The results at that path, or else of that name, or else of that model."""
    names = [Name.of(key, report) for key, report in reports.items()]
    return (
        [name for name in names if is_within(name.source, baseline)]
        or [name for name in names if Path(name) == baseline]
        or [name for name in names if Path(name.subject) == baseline]
    )


def _file(result: Result) -> dict[str, str]:
    return {"label": result.label, "file": result.name.source}


def _source(result: Result) -> dict[str, Any]:
    report = result.report
    return _file(result) | {"model": report.model, "signature": report.signature, "usage": report.usage}


def _about(found: Comparison, metric: str) -> dict[str, Any]:
    report = found.results[0].report
    return {
        "benchmark": report.benchmark,
        "split": report.options["split"],
        "counts": {"items": len(found.results[0].items)},
        "results": list(map(_source, found.results)),
        "signature_differences": found.differences(),
        "generation_differences": found.differences(generation=True),
        "obstacles": found.obstacles(metric),
    }


def _contrasts(found: Comparison, metric: str, baseline: int) -> list[dict[str, Any]]:
    """For each run, its differences in the main metrics. Each metric is corrected by itself."""
    documents: dict[str, dict[str, Any]] = {}
    wanted = dict.fromkeys([metric, *found.results[0].evaluation.entry.main_metrics])
    for name in filter(found.metrics.__contains__, wanted):
        for overall, parts in zip(
            found.contrasts(name, baseline), found.breakdowns(name, baseline), strict=True
        ):
            document = documents.setdefault(
                overall.first.label, {**_file(overall.first), "metrics": {}, "breakdown": {}}
            )
            document["metrics"][name] = overall.to_dict()
            for (tag, part), one in parts.items():
                document["breakdown"].setdefault(tag, {}).setdefault(part, {})[name] = one.to_dict()
    return list(documents.values())


def _ablation_document(found: Comparison, metric: str) -> dict[str, Any]:
    baseline, comparisons = found.results[0].label, _contrasts(found, metric, 0)
    return {"metric": metric, "baseline": baseline, "correction": "holm", "comparisons": comparisons}


def _flips(found: Comparison, metric: str) -> dict[str, Any] | None:
    if (name := found.item_metric(metric)) is None:
        return None
    better, worse = contrast(found.results[0], found.results[1], metric).flips(name)
    return {"metric": name, "a_better": better, "b_better": worse}


def _pair_document(found: Comparison, metric: str) -> dict[str, Any]:
    first, second = found.results
    return {
        "metrics": {name: contrast(first, second, name).to_dict() for name in found.metrics},
        "breakdown": _contrasts(found, metric, 1)[0]["breakdown"],
        "flipped": _flips(found, metric),
    }


def _ranks_document(found: Comparison, metric: str) -> dict[str, Any]:
    board = [
        {"rank": one.rank, "group": one.group, **_source(one.runs[0]), "score": one.score}
        | {"tied_with": [result.label for result in one.tied_with]}
        for one in found.ranking(metric)
    ]
    return {"metric": metric, "leaderboard": board}


def _tested(found: Contrast) -> list[str]:
    return [*with_interval(found.gap, signed=True), p_value(found.gap.p_value)]


def _print_pair(found: Comparison, metric: str) -> None:
    (first, second), (breakdown,) = found.results, found.breakdowns(metric, baseline=1)
    click.echo(f"A: {first.label}\nB: {second.label}\n")
    contrasts = [contrast(first, second, name) for name in found.metrics]
    headers = ["A", "B", "A - B", "95% interval", "p"]
    print_table(
        ["metric", *headers], [[one.metric, *map(number, one.scores), *_tested(one)] for one in contrasts]
    )
    for wanted in dict.fromkeys(tag for tag, _ in breakdown):
        rows = [
            [part, f"{one.gap.n:,}", *map(number, one.scores), *_tested(one), p_value(one.p_corrected)]
            for (tag, part), one in breakdown.items()
            if tag == wanted
        ]
        click.echo()
        print_table([f"{metric} by {wanted}", "n", *headers, "p (Holm)"], rows)
    if flips := _flips(found, metric):
        click.echo(f"\nOf {len(first.items):,} items, by {flips['metric']} (--json lists them all):")
        for side, ids in (("A", flips["a_better"]), ("B", flips["b_better"])):
            click.echo(f"  {side} is better on {len(ids):,}" + (f": {examples(ids)}" if ids else ""))


def _print_ablation(found: Comparison, metric: str) -> None:
    def cells(one: Contrast) -> list[str]:
        return [number(one.scores[0]), *_tested(one), p_value(one.p_corrected)]

    contrasts, breakdowns = found.contrasts(metric), found.breakdowns(metric)
    click.echo(f"Baseline: {found.results[0].label} ({metric} {number(contrasts[0].scores[1])})\n")
    headers = [metric, "difference", "95% interval", "p", "p (Holm)"]
    print_table(["result", *headers], [[one.first.label, *cells(one)] for one in contrasts])
    parts = [pair for breakdown in breakdowns for pair in breakdown.items()]
    for wanted in dict.fromkeys(tag for (tag, _), _ in parts):
        rows = [
            [one.first.label, part, f"{one.gap.n:,}", *cells(one)]
            for (tag, part), one in parts
            if tag == wanted
        ]
        click.echo()
        print_table(["result", wanted, "n", *headers], rows, text_columns=2)


def _print_ranks(found: Comparison, metric: str) -> None:
    standings = found.ranking(metric)
    ranks = {one.runs[0]: str(one.rank or "-") for one in standings}
    for group, members in groupby(standings, lambda one: one.group):
        rows = []
        for one in members:
            run, tied = one.runs[0], " ".join(ranks[other] for other in one.tied_with)
            rows.append([ranks[run], run.label, *with_interval(one.score), tied])
        if group > 1:
            click.echo("\nNot ranked against those above:")
        print_table(["rank", "result", metric, "95% interval", "within noise of rank"], rows, text_columns=2)


def _print_signatures(found: Comparison) -> None:
    fields, settings = found.differences(), found.differences(generation=True)
    click.echo("\nThe signatures differ in:" if fields else "\nThe signatures are the same.")
    for name, values in fields.items():
        click.echo(f"  {name}: {' / '.join(value or '-' for value in values)}")
    if settings:
        click.echo("The generation settings differ in:")
    for name, chosen in settings.items():
        click.echo(f"  {name}: {' / '.join('-' if value is None else str(value) for value in chosen)}")
