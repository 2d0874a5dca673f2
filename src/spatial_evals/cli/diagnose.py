"""`diagnose`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import click

from spatial_evals.analysis.comparison import Comparison
from spatial_evals.analysis.diagnosis.answers import in_order
from spatial_evals.analysis.diagnosis.diagnose import diagnose as diagnosis_of
from spatial_evals.analysis.diagnosis.diagnose import differences
from spatial_evals.analysis.diagnosis.records import (
    OTHER,
    Confusion,
    Diagnosis,
    Differences,
    Finding,
    by_chance,
    times_given,
)
from spatial_evals.analysis.naming import named
from spatial_evals.analysis.result import Result
from spatial_evals.cli.arguments import PATH
from spatial_evals.cli.output import number, p_value, print_json, print_table, with_interval
from spatial_evals.cli.result_flags import found_in, result_flags
from spatial_evals.errors import InputError, OptionError, examples

_MOST_COLUMNS = 12


@click.command()
@click.argument("files", metavar="RESULT [OTHER]", nargs=-1, required=True, type=PATH)
@click.option("--items", "wanted", metavar="N", type=click.IntRange(1), help="List the items of finding N.")
@click.option("--metric", help="The metric that says whether an item is right. By default, the main one.")
@result_flags
def diagnose(
    files: Sequence[Path],
    wanted: int | None,
    metric: str | None,
    benchmark: str | None,
    labels: Sequence[str],
    intersect: bool,
    data_dir: str | None,
    as_json: bool,
) -> None:
    """Say where and how a model fails, from a result file or a log. With two, say where they differ."""
    stored = found_in(files, data_dir, labels, benchmark, keep_order=True)
    reports = named(stored.results, stored.labels)
    if len(reports) > 2:
        raise InputError(
            f"diagnose takes one result or two, and these are {len(reports)}: {examples(reports)}. "
            "Name their files, or choose with --benchmark."
        )
    results = Comparison(reports, intersect, data_dir).results
    found = differences(results[0], results[1], metric) if results[1:] else diagnosis_of(results[0], metric)
    if wanted:
        if wanted > len(found.findings):
            raise OptionError(f"There is no finding {wanted}: this diagnosis has {len(found.findings)}.")
        _list_items(found.findings[wanted - 1], results, as_json)
    elif as_json:
        print_json({"benchmark": results[0].report.benchmark, "results": list(reports), **found.to_dict()})
    elif isinstance(found, Differences):
        _print_differences(found, *reports)
    else:
        _print_diagnosis(found)


def _table(headers: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    if rows:
        print_table(headers, rows)
        click.echo()


def _print_diagnosis(found: Diagnosis) -> None:
    click.echo(f"Scores: {found.measure}\n")
    for axis, parts in {"skill": found.skills, **found.slices}.items():
        rows = [[name, *with_interval(part.score), f"{part.score.n:,}"] for name, part in parts.items()]
        _table([axis, "score", "95% interval", "n"], rows)
    _print_confusion(
        "true direction \\ answer (expected by chance)", found.directions, by_chance(found.directions)
    )
    _print_confusion("true count \\ answer", found.counts, {})
    _table(
        ["bias", "median", "items too high", "items too low", "n"],
        [
            [name, f"{number(one.median, one.unit != 'times')} {one.unit}"]
            + [f"{count:,}" for count in (len(one.above), len(one.below), one.n)]
            for name, one in found.biases.items()
        ],
    )
    rows = [[one.answer, f"{len(one.ids):,}", f"{one.references:,}"] for one in found.favourites]
    _table(["favourite answer", "times given", "times it is the reference"], rows)
    _print_findings(found)


def _print_confusion(title: str, table: Confusion, chance: Mapping[str, Mapping[str, float]]) -> None:
    given = times_given(table)
    # Rare answers join the others, so that the table fits and its rows add up.
    column = dict.fromkeys(given, OTHER) | {answer: answer for answer, _ in given.most_common(_MOST_COLUMNS)}
    columns, rows = sorted(set(column.values()), key=in_order), []
    for reference, row in table.items():
        times = Counter(column[answer] for answer, ids in row.items() for _ in ids)
        cells = [f"{times[a]:,}" + (f" ({chance[reference][a]:,.0f})" if chance else "") for a in columns]
        rows.append([reference, *cells, f"{times.total():,}"])
    _table([title, *columns, "n"], rows)


def _print_differences(found: Differences, first: str, second: str) -> None:
    if found.gaps:
        click.echo(f"{first} minus {second}\n")
    for axis, parts in found.gaps.items():
        rows = [
            [name, *with_interval(gap, signed=True), p_value(gap.p_value), f"{gap.n:,}"]
            for name, gap in parts.items()
        ]
        _table([axis, "difference", "95% interval", "corrected p", "n"], rows)
    _print_findings(found)


def _print_findings(found: Diagnosis | Differences) -> None:
    for note in found.notes:
        click.echo(note)
    corrected = f", corrected for {found.looks:,} tests" * (found.looks > 1)
    click.echo(
        f"Findings{corrected}" + (". --items N lists the items of one." if found.findings else ": none.")
    )
    for at, finding in enumerate(found.findings, 1):
        click.echo(f"{at}. {finding.sentence}")


def _list_items(finding: Finding, results: Sequence[Result], as_json: bool) -> None:
    truth = results[0].truth()
    replies = [{item.id: item.prediction.reply for item in result.items} for result in results]
    items: list[dict[str, Any]] = [
        {
            "id": key,
            "question": " ".join([truth[key].question.text, *truth[key].question.choices]),
            "references": truth[key].references,
            "replies": [own[key] for own in replies],
        }
        for key in finding.ids
    ]
    if as_json:
        print_json({"finding": finding.sentence, "items": items})
        return
    click.echo(f"{finding.sentence}\n")
    rows = [
        [one["id"], one["question"], " | ".join(one["references"]), *(str(r)[:80] for r in one["replies"])]
        for one in items
    ]
    print_table(["id", "question", "reference", *(r.label for r in results)], rows, 3 + len(results))
