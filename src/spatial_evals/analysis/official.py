"""Whether a result is on its benchmark's official data, as far as the result itself tells."""

from __future__ import annotations

import re

from spatial_evals.analysis.conventions import load_conventions
from spatial_evals.extend.catalogues import load_catalogue
from spatial_evals.report import Report
from spatial_evals.signature import short_hash


def other_data(report: Report) -> str:
    """A name for the result's data, or nothing if that is the official data or there is no such thing."""
    data = report.signature_fields.get("data", "")
    if data.startswith("inline-"):
        return f"own references {data.removeprefix('inline-')}"
    return f"other data {data}" if data and not _may_be_official(report, data) else ""


def is_partial(report: Report) -> bool:
    """Whether it leaves out items of its split."""
    return "subset" in report.signature_fields


def _may_be_official(report: Report, data: str) -> bool:
    catalogue, name = load_catalogue(), report.options["split"]
    entry = catalogue.benchmarks.get(report.benchmark)
    if entry is None or name not in entry.splits:
        return True
    split = entry.splits[name]
    if marks := load_conventions().style(entry.name).official.get(name):
        ids = (re.fullmatch(marks.ids, item.id) for item in report.items)
        return all(ids) and marks.signature.items() <= report.signature_fields.items()
    digests = [(file := catalogue.files.get(path)) and file.sha256 for path in split.files]
    if digests and all(digests):
        return data == short_hash(map(str, digests))
    return not (split.files and split.items) or is_partial(report) or report.counts["items"] == split.items
