"""What a reader must be told beside a score: privileged inputs, partial runs and missing replies."""

from __future__ import annotations

from collections.abc import Sequence
from statistics import fmean

from spatial_evals.analysis.conventions import load_conventions, other_data
from spatial_evals.analysis.result import Result
from spatial_evals.extend.catalogues import load_catalogue
from spatial_evals.scorers.qa.reasons import many_sentences


def caveats(results: Sequence[Result]) -> list[str]:
    """The footnotes of one run, or of the seeds of one."""
    runs = [result.report for result in results]
    first = runs[0]
    fields = first.signature_fields
    entry = load_catalogue().benchmarks.get(first.benchmark)
    has_true_boxes = entry and entry.privileged_scenes
    given = (
        "the boxes that the answers were made from" if has_true_boxes else "which objects a question is about"
    )
    notes = [f"Privileged input: it gives away {given}."] * results[0].recipe.privileged
    notes += load_conventions().task_notes(fields).values()
    split = entry.splits.get(first.options["split"]) if entry and not other_data(first) else None
    count, whole = first.counts["items"], split.items if split else None
    if "subset" in fields or count < (whole or 0):
        of = f" of {whole:,}" if whole and whole > count else ""
        subsets = {run.signature_fields.get("subset") for run in runs}
        which = f" (subset {fields['subset']})" if len(subsets) == 1 and "subset" in fields else ""
        notes.append(f"Partial run: {count:,}{of} items{which}.")
    troubles = {
        "Items with no reply, counted as wrong": {run.counts.get("missing", 0) for run in runs},
        "Items with a reply that was cut off, counted as wrong": {
            run.counts.get("truncated", 0) for run in runs
        },
        "Answers that are sentences, which exact match never accepts": {
            many_sentences([item.statistics for item in run.items]) for run in runs
        },
    }
    notes += [f"{what}: {_most(counts)}." for what, counts in troubles.items() if any(counts)]
    if "reader" in fields:
        notes.append(_reader_note(results))
    return notes


def _most(counts: set[int]) -> str:
    return f"{'up to ' * (len(counts) > 1)}{max(counts):,}"


def _reader_note(results: Sequence[Result]) -> str:
    runs = [result.report for result in results]
    entry = load_catalogue().benchmarks.get(runs[0].benchmark)
    shared = [name for name in runs[0].without_reader if all(name in run.without_reader for run in runs)]
    name = entry.headline if entry and entry.headline in shared else next(iter(shared), "")
    values = [value for run in runs if name and (value := run.without_reader[name].value) is not None]
    without = f" Without it, {name} is {fmean(values):.2f}." if values else ""
    count = _most({run.counts.get("from_reader", 0) for run in runs})
    return f"Answers that a reader model took out of replies: {count}.{without}"
