"""What catalogues say of tables: order, headings, presets, published rows and which data is official."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, FiniteFloat, ValidationError

from spatial_evals.errors import InputError
from spatial_evals.extend.catalogues import load_catalogue
from spatial_evals.files.reading import read_yaml
from spatial_evals.report import Report
from spatial_evals.signature import short_hash


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


class Official(_Strict):
    """What tells a split's official data from any other, where the catalogue has no hashes of files."""

    ids: str = ".*"  # a regular expression that every item's id matches
    signature: dict[str, str] = {}  # fields that a result's signature has


class Headings(_Strict):
    """One benchmark's. A column is ``METRIC``, or ``METRIC:TAG=VALUE`` for a part of its breakdown."""

    title: str = ""
    columns: tuple[str, ...] = ()  # the default; without it, the catalogue's headline and main metrics
    instead: tuple[tuple[str, ...], ...] = ()  # for a result with none of those, the first of these it has
    preset: tuple[str, ...] = ()  # what the benchmark's name stands for in --columns
    unranked: tuple[str, ...] = ()  # metrics that a list of answers wins, and so never in bold
    headings: dict[str, str] = {}
    published_protocols: bool = True  # False where a paper's protocol says nothing of this benchmark
    official: dict[str, Official] = {}  # by split


class PublishedRow(_Strict):
    model: str
    scores: dict[str, dict[str, FiniteFloat]]  # by BENCHMARK or BENCHMARK/SPLIT, then by column
    protocol: str = ""  # empty if unknown
    by: Literal["authors", "others"] = "others"  # who reports it
    caveats: dict[str, str] = {}  # by benchmark
    variant_of: str = ""  # by default, its name up to a bracket or a comma

    @property
    def family(self) -> str:
        """The model, whatever its size, input or version."""
        return self.variant_of or re.split(r" \(|, ", self.model)[0]


class Source(_Strict):
    source: str
    place: str = ""  # the file or the table within it
    rows: tuple[PublishedRow, ...]


class Conventions(_Strict):
    benchmarks: dict[str, Headings] = {}  # in the order of a table's columns
    headings: dict[str, str] = {}  # of metrics that several benchmarks have
    presets: dict[str, tuple[str, ...]] = {}
    # Signature fields that make a benchmark another task. Their footnotes are by the start of the value;
    # an empty one says that the task is the ordinary one.
    task_fields: dict[str, dict[str, str]] = {}
    # Fields that tell how a score was reached, not what it measures: by themselves they bar no ranking.
    noted_fields: dict[str, dict[str, str]] = {}
    published: tuple[Source, ...] = ()
    leading: tuple[str, ...] = ()  # the models that --published shows first

    def task_notes(self, signature: Mapping[str, str]) -> dict[str, str]:
        """The fields that make a result's task another, each with its footnote."""
        notes = {}
        for name, by_start in self.task_fields.items():
            if value := signature.get(name):
                notes[name] = _note(by_start, value, f"Scored with {name}={value}.")
        return {name: note for name, note in notes.items() if note}

    def remark(self, name: str, value: str) -> str:
        """The footnote for this value of a noted field, if it has one."""
        return _note(self.noted_fields.get(name, {}), value, "")

    def style(self, benchmark: str) -> Headings:
        return self.benchmarks.get(benchmark) or Headings()

    def title(self, benchmark: str) -> str:
        return self.style(benchmark).title or benchmark

    def heading(self, benchmark: str, column: str, default: str = "") -> str:
        """The catalogues' heading for it, else the default, else its own name."""
        return (self.headings | self.style(benchmark).headings).get(column) or default or column


def _note(by_start: Mapping[str, str], value: str, default: str) -> str:
    return next((note for start, note in by_start.items() if value.startswith(start)), default)


def load_conventions() -> Conventions:
    """Those of all catalogues. Where two describe one thing, the earlier holds."""
    return _merged(tuple(load_catalogue().tables))


@cache
def _merged(paths: Sequence[Path]) -> Conventions:
    parts = [_read(path) for path in paths]
    merged: dict[str, dict[str, object]] = {}
    for name in Conventions.model_fields.keys() - {"published", "leading"}:
        for key, value in (pair for part in parts for pair in getattr(part, name).items()):
            merged.setdefault(name, {}).setdefault(key, value)
    # A file that singles out none of its models wants them all shown, ahead of the built-in ones.
    leading = [row.family for part in parts if not part.leading for s in part.published for row in s.rows]
    leading += [name for part in reversed(parts) for name in part.leading]
    published = [source for part in parts for source in part.published]
    return Conventions.model_validate({**merged, "published": published, "leading": leading})


def _read(path: Path) -> Conventions:
    try:
        return Conventions.model_validate(read_yaml(path))
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"])) or "the top"
        raise InputError(f"{path} is not a valid file of tables, at {place}: {problem['msg']}.") from None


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
