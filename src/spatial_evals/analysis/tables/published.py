"""Figures from papers. They are for orientation: they have no items, so nothing is ranked against them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from spatial_evals.analysis.conventions import Conventions, PublishedRow, Source
from spatial_evals.analysis.tables.columns import Score, figures_on
from spatial_evals.analysis.tables.sheet import Block, Cell, Footnotes, Line, figure
from spatial_evals.errors import warn_once
from spatial_evals.options import choose

UNKNOWN = "unknown"
LEADING, ALL = "leading", "all"
_DOZEN = 12


@dataclass(eq=False)
class _Joined:
    """What sources that agree say of one model."""

    model: str
    family: str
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
    measures: Sequence[Score], conventions: Conventions, footnotes: Footnotes, wanted: Sequence[str]
) -> tuple[Block, list[str], list[str]]:
    """The block of the ``wanted`` models, with its sentences for the legend and its comments."""
    numbers: dict[str, int] = {}
    rows, comments, versions = [], [], _joined(measures, conventions)
    chosen = [version for word in wanted for version in _chosen(word, versions, conventions)]
    hidden = [version for version in versions if version not in chosen]
    for joined in (version for version in versions if version in chosen):
        # The source of most figures stands with the name, and any other with its own figures.
        sources = sorted(joined.sources, key=lambda source: -len(source[2]))
        number = {
            m: numbers.setdefault(s.source, len(numbers) + 1) for s, _, supplied in sources for m in supplied
        }
        main = numbers[sources[0][0].source]
        notes = {
            m: _notes(joined, m, hidden) + [f"From source {n}."] * (n != main) for m, n in number.items()
        }
        cells = [
            Cell(joined.figures[m], marks=footnotes.marks(notes[m])) if m in notes else None for m in measures
        ]
        origin = "; ".join(
            f"{cited(source)} (reported by {row.by}: {', '.join(f'{m.benchmark} {m.key}' for m in supplied)})"
            for source, row, supplied in joined.sources
        )
        comments.append(f"{joined.model}: {origin}")
        rows.append(Line([joined.model, joined.protocol], cells, [str(main)], {"source": origin}))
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
    for source, mark in numbers.items():
        footnotes.add(str(mark), f"From {source}.")
    return Block(rows, "Published", ["Model", "Protocol"]), legend if rows else [], comments


def _notes(joined: _Joined, measure: Score, hidden: Sequence[_Joined]) -> list[str]:
    own = joined.figures[measure]
    rivals = (other for other in hidden if (other.model, other.protocol) == (joined.model, joined.protocol))
    others = sorted({other.figures.get(measure, own) for other in rivals} - {own})
    notes = [joined.caveats.get(measure), others and f"Elsewhere given as {' and '.join(others)}."]
    return [note for note in notes if note]


def _chosen(word: str, versions: Sequence[_Joined], conventions: Conventions) -> list[_Joined]:
    """One row for each model that the word names, unless it asks for all."""
    if word == ALL:
        return list(versions)
    if word == LEADING:
        return _leading(versions, conventions)
    rows = [row for source in conventions.published for row in source.rows]
    names = {name.casefold(): name for row in rows for name in (row.family, row.model)}
    name = names.get(word.strip().casefold())
    if name is None and "," in word:
        parts = re.split(",(?! )" if re.search(",(?! )", word) else ",", word)  # a name may hold ", "
        return [one for part in parts for one in _chosen(part.strip(), versions, conventions)]
    if name is None:
        valid = [LEADING, ALL, *sorted({row.family for row in rows}, key=str.casefold)]
        choose("model", word, valid, "--published-models")
    if own := [one for one in versions if name in (one.family, one.model)]:
        return [max(own, key=_fullness)]
    warn_once(f"No published figures of {name} are known for these columns.")
    return []


def _leading(versions: Sequence[_Joined], conventions: Conventions) -> list[_Joined]:
    """In the catalogue's order, after each benchmark's first, so that none is left without figures."""
    order = list(dict.fromkeys([*conventions.leading, *(one.family for one in versions)]))
    ranked = sorted(sorted(versions, key=_fullness, reverse=True), key=lambda one: order.index(one.family))
    firsts = {measure.subject: one for one in reversed(ranked) for measure in one.figures}
    chosen: dict[str, _Joined] = {}
    for one in [*firsts.values(), *ranked]:
        chosen.setdefault(one.family, one)
    return list(chosen.values())[:_DOZEN]


def _fullness(one: _Joined) -> tuple[int, bool, int, float]:
    """Of a model's versions, the one on most benchmarks, by its authors, with most figures, or the best."""
    is_own = any(row.by == "authors" for _, row, _ in one.sources)
    benchmarks = {measure.subject for measure in one.figures}
    return len(benchmarks), is_own, len(one.figures), sum(map(float, one.figures.values()))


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
            versions.append(joined := _Joined(row.model, row.family, protocol, {}, {}, []))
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
