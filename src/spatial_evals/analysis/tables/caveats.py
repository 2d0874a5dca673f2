"""What a reader must be told beside a score: privileged inputs, partial runs and missing replies."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from spatial_evals.analysis.setups import is_privileged
from spatial_evals.analysis.tables.conventions import Conventions, load_conventions
from spatial_evals.extend.catalogues import load_catalogue
from spatial_evals.report import Report


def _task_caveats(report: Report, conventions: Conventions) -> list[str]:
    """What makes a result's task another than the benchmark's ordinary one."""
    notes = ["Privileged input: it gives away which objects a question is about."] * is_privileged(report)
    return [*notes, *conventions.task_notes(report.signature_fields).values()]


def unshared_caveats(reports: Mapping[str, Report]) -> list[str]:
    """Those of the task that hold for only some of the results, each after its result's name."""
    notes = {label: _task_caveats(report, load_conventions()) for label, report in reports.items()}
    return [
        f"{label}: {note}"
        for label, own in notes.items()
        for note in own
        if not all(note in others for others in notes.values())
    ]


def caveats(runs: Sequence[Report], conventions: Conventions) -> list[str]:
    """The footnotes of one run, or of the seeds of one."""
    first = runs[0]
    fields = first.signature_fields
    notes = _task_caveats(first, conventions)
    entry = load_catalogue().benchmarks.get(first.benchmark)
    split = entry.splits.get(first.options["split"]) if entry else None
    count, whole = first.counts["items"], split.items if split else None
    if "subset" in fields or count < (whole or 0):
        of = f" of {whole:,}" if whole and whole > count else ""
        subsets = {run.signature_fields.get("subset") for run in runs}
        which = f" (subset {fields['subset']})" if len(subsets) == 1 and "subset" in fields else ""
        notes.append(f"Partial run: {count:,}{of} items{which}.")
    for key, what in (("missing", "no reply"), ("truncated", "a reply that was cut off")):
        counts = {run.counts.get(key, 0) for run in runs}
        if most := max(counts):
            notes.append(f"Items with {what}, counted as wrong: {'up to ' * (len(counts) > 1)}{most:,}.")
    return notes
