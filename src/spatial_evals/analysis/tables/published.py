"""Figures from papers. They are for orientation: they have no items, so nothing is ranked against them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from spatial_evals.analysis.conventions import Conventions, PublishedRow, Source
from spatial_evals.analysis.tables.columns import Score, figures_on
from spatial_evals.analysis.tables.sheet import Block, Cell, Footnotes, Line, figure

UNKNOWN = "unknown"


@dataclass
class _Joined:
    """What sources that agree say of one model."""

    model: str
    protocol: str
    figures: dict[Score, str]
    caveats: dict[Score, str]
    sources: list[tuple[Source, PublishedRow, list[Score]]]  # each with the columns that it supplies


def protocol_on(benchmarks: Sequence[str], row: PublishedRow, conventions: Conventions) -> str:
    """The row's protocol, if it concerns any of these benchmarks."""
    applies = any(conventions.style(benchmark).published_protocols for benchmark in benchmarks)
    return row.protocol if row.protocol and applies else UNKNOWN


def cited(source: Source) -> str:
    return ", ".join(filter(None, [source.source, source.place]))


def published_block(
    measures: Sequence[Score], conventions: Conventions, footnotes: Footnotes
) -> tuple[Block, list[str], list[str]]:
    """The block, with its sentences for the legend and its comments."""
    numbers: dict[str, int] = {}
    rows, comments = [], []
    for joined in _joined(measures, conventions):
        own = sorted({numbers.setdefault(s.source, len(numbers) + 1) for s, _, _ in joined.sources})
        cells = [
            Cell(joined.figures[m], marks=footnotes.marks([joined.caveats[m]] if m in joined.caveats else []))
            if m in joined.figures
            else None
            for m in measures
        ]
        origin = "; ".join(
            f"{cited(source)} (reported by {row.by}: {', '.join(f'{m.benchmark} {m.key}' for m in supplied)})"
            for source, row, supplied in joined.sources
        )
        comments.append(f"{joined.model}: {origin}")
        rows.append(Line([joined.model, joined.protocol], cells, list(map(str, own)), {"source": origin}))
    unknown = [
        conventions.title(m.benchmark)
        for m in measures
        if not conventions.style(m.benchmark).published_protocols
    ]
    legend = [
        "Published figures are copied from the sources named, unchecked against the papers, and not ranked.",
        "Their protocols are inferred from each project's code, and no paper confirms them"
        + (f"; for {' and '.join(dict.fromkeys(unknown))} they are unknown." if unknown else "."),
    ]
    for source, number in numbers.items():
        footnotes.add(str(number), f"From {source}.")
    return Block(rows, "Published", ["Model", "Protocol"]), legend if rows else [], comments


def _joined(measures: Sequence[Score], conventions: Conventions) -> list[_Joined]:
    """A model's rows become one where they agree. The authors' own come first, and none is overwritten."""
    found: dict[str, list[_Joined]] = {}
    for source, row, figures in sorted(
        _rows(measures, conventions), key=lambda r: (r[1].by != "authors", -len(r[2]))
    ):
        protocol = protocol_on([measure.benchmark for measure in figures], row, conventions)
        versions = found.setdefault(row.model, [])
        agreeing = [v for v in versions if all(v.figures.get(m, text) == text for m, text in figures.items())]
        if any(figures.keys() <= version.figures.keys() for version in agreeing):
            continue
        joined = next((version for version in agreeing if version.protocol == protocol), None)
        if joined is None:
            versions.append(joined := _Joined(row.model, protocol, {}, {}, []))
        supplied = [measure for measure in figures if measure not in joined.figures]
        joined.figures |= figures
        joined.caveats |= {m: row.caveats[m.benchmark] for m in supplied if m.benchmark in row.caveats}
        joined.sources.append((source, row, supplied))
    return [version for model in sorted(found, key=str.casefold) for version in found[model]]


def _rows(
    measures: Sequence[Score], conventions: Conventions
) -> Iterator[tuple[Source, PublishedRow, dict[Score, str]]]:
    for source in conventions.published:
        for row in source.rows:
            values = {
                m: figures_on(m.benchmark, m.split, row).get(m.key) for m in measures if not m.qualifiers
            }
            if figures := {measure: figure(value) for measure, value in values.items() if value is not None}:
                yield source, row, figures
