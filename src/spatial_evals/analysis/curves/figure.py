"""Curves as a figure for a paper: the scores above, and their paired changes below."""

from __future__ import annotations

import io
import math
import textwrap
import warnings
from collections.abc import Sequence
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator, NullLocator

from spatial_evals.analysis.curves.lines import COLORS, Curves, Line, Panel
from spatial_evals.analysis.naming import spelt
from spatial_evals.analysis.tables.sheet import one_line
from spatial_evals.errors import warn_once

# Markers and dashes tell the lines apart in grey too.
_MARKERS = "os^DvP"
_DASHES = ("-", "--", "-.", ":")
_COLUMN, _PAGE, _ROW = 3.3, 6.9, 2.9  # inches
_MOST_ACROSS = 3
_STYLE = {
    "font.size": 8,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "text.parse_math": False,
    "pdf.fonttype": 42,  # TrueType: publishers refuse Type 3
    "svg.fonttype": "none",
    "svg.hashsalt": "curves",
}
_UNDATED = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}  # equal results give equal files


def drawn(curves: Curves, kind: str) -> bytes:
    """As ``pdf``, ``png`` or ``svg``. One panel is as wide as a column, and more are as wide as a page."""
    file = io.BytesIO()
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        _figure(curves).savefig(file, format=kind, dpi=300, metadata=_UNDATED.get(kind))
    if kind != "svg" and any("Glyph" in str(one.message) for one in caught):
        warn_once("The figure's font lacks some characters of the names. Give others with --label.")
    return file.getvalue()


def _figure(curves: Curves) -> Figure:
    down = math.ceil(len(curves.panels) / _MOST_ACROSS)
    across = math.ceil(len(curves.panels) / down)
    width = _COLUMN if across == 1 else _PAGE
    series = {line.series: line.name for _, line in curves.lines}
    names = {at: textwrap.fill(one_line(name), int(13 * width)) for at, name in sorted(series.items())}
    columns = max(1, min(len(names), int(14 * width) // (8 + max(map(len, names.values())))))
    legend_lines = math.ceil(sum(1 + name.count("\n") for name in names.values()) / columns)
    figure = Figure((width, _ROW * down + 0.17 * legend_lines), layout="constrained")
    grid = figure.add_gridspec(2 * down, across, height_ratios=[3, 2] * down)
    handles: dict[int, Any] = {}
    for at, panel in enumerate(curves.panels):
        row, column = divmod(at, across)
        above = figure.add_subplot(grid[2 * row, column])
        below = figure.add_subplot(grid[2 * row + 1, column], sharex=above)
        handles |= _panel(above, below, panel, curves, width / across)
    figure.legend(
        [handles[at] for at in names],
        names.values(),
        loc="outside lower center",
        ncols=columns,
        frameon=False,
    )
    figure.align_ylabels()
    return figure


def _panel(above: Any, below: Any, panel: Panel, curves: Curves, width: float) -> dict[int, Any]:
    """Gives each series' entry for the legend."""
    own = {point.value for line in panel.lines for point in line.points}
    values = [value for value in curves.values if value in own]
    numbers = [value for value in values if not isinstance(value, str)]
    is_numeric = not any(isinstance(value, str) for value in curves.values)
    above.set(title=textwrap.fill(one_line(panel.title), int(12 * width)), ylabel=one_line(panel.heading))
    above.tick_params(labelbottom=False)
    below.set(xlabel=one_line(curves.along), ylabel="paired change")
    below.axhline(0, color="#777777", linewidth=0.6)
    for axes in (above, below):
        axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        axes.grid(axis="y", color="#e6e6e6", linewidth=0.5)
    if is_numeric:
        _number_axis(below, numbers, width)
    else:
        labels = [textwrap.fill(one_line(spelt(value)), 16, max_lines=3, placeholder="…") for value in values]
        slant = {"rotation": 40, "ha": "right"} if max(map(len, labels)) * len(labels) > 11 * width else {}
        below.set_xticks(range(len(values)), labels, **slant)
        below.set_xlim(-0.5, len(values) - 0.5)
    handles = {}
    for at, line in enumerate(panel.lines):
        aside = 0.5 * ((at + 0.5) / len(panel.lines) - 0.5)
        places = [p.value if is_numeric else values.index(p.value) + aside for p in line.points]
        handles[line.series] = _line(above, below, line, places, is_numeric)
    return handles


def _number_axis(axes: Any, values: Sequence[float], width: float) -> None:
    """Values that crowd at the low end, as doubling steps do, get a logarithmic axis."""
    low, high = values[0], values[-1]
    if len(values) > 3 and low >= 0 and values[len(values) // 2 - 1] - low < (high - low) / 12:
        if low:
            axes.set_xscale("log")
        else:
            axes.set_xscale("symlog", linthresh=values[1], linscale=0.5)
        axes.set_xlabel(f"{axes.get_xlabel()} (log scale)")
        axes.xaxis.set_minor_locator(NullLocator())
    is_large = high >= 10_000
    write = EngFormatter(sep="").format_eng if is_large else spelt
    places = axes.xaxis.get_transform().transform(values)
    # Each value has a tick, unless its text would touch the one before.
    room = (places[-1] - places[0]) * (1 + max(len(write(value)) for value in values)) / (11 * width)
    kept = [0]
    for at in range(1, len(values)):
        kept += [at] * bool(places[at] - places[kept[-1]] >= room)
    axes.set_xticks([values[at] for at in kept], [write(values[at]) for at in kept])


def _line(above: Any, below: Any, line: Line, places: Sequence[Any], is_joined: bool) -> Any:
    color = COLORS[line.series % len(COLORS)]
    look = {"color": color, "marker": _MARKERS[line.series % len(_MARKERS)], "markersize": 3.5}
    look |= {"linewidth": 1.2, "linestyle": _DASHES[line.series % len(_DASHES)] if is_joined else "none"}
    changes = [point.change for point in line.points[1:]]
    for axes, figures in ((below, changes), (above, [point.score for point in line.points])):
        rows = [(one.value, one.low, one.high) if one else (None,) * 3 for one in figures]
        if axes is below:  # the first point is what the others are set against
            rows.insert(0, (0, 0, 0) if any(changes) else (None,) * 3)
        value, low, high = ([math.nan if x is None else x for x in part] for part in zip(*rows, strict=True))
        if is_joined and len(places) > 1:
            axes.fill_between(places, low, high, color=color, alpha=0.15, linewidth=0)
        else:
            axes.vlines(places, low, high, color=color, linewidth=1)
        (handle,) = axes.plot(places, value, **look)
    for place, point in zip(places, line.points, strict=True):
        if point.scores[1:]:
            above.plot([place] * len(point.scores), point.scores, "_", color=color, markersize=5, mew=0.7)
    return handle
