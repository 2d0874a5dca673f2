"""Pictures of the attention analyses and of the logit lens."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from spatial_evals.files.writing import atomic

_COLORS = {"success": "#0072b2", "failure": "#d55e00", "all": "#555555"}
_SCENE_COLUMNS, _RESPONSE_COLUMNS = 8, 14


def plot_attention(summary: Mapping[str, Any], folder: Path) -> None:
    titles = {
        "sink": "Attention to the first objects, whatever they are",
        "target": "Attention to the objects asked about",
        "target_relative": "Attention to the objects asked about, in wholly right or wrong groups",
    }
    figures = {name: _by_layer(summary[name], title) for name, title in titles.items() if name in summary}
    figures["window"] = _window(summary["window"]["slide"], summary["layers"])
    for name, figure in figures.items():
        _save(figure, folder / f"{name}.png")


def _axes(title: str, across: str) -> tuple[Figure, Any]:
    figure = Figure((7, 4), layout="constrained")
    axes = figure.subplots()
    axes.set(title=title, xlabel=across, ylabel="attention, relative to the mean object")
    axes.axhline(1, color="#999999", linestyle=":", label="even share")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def _by_layer(series: Mapping[str, Any], title: str) -> Figure:
    figure, axes = _axes(title, "layer")
    for name, color in _COLORS.items():
        if values := series.get(name):
            axes.plot(range(1, len(values) + 1), values, color=color, marker=".", label=name)
    axes.legend(frameon=False)
    return figure


def _window(slide: list[float], layers: int) -> Figure:
    figure, axes = _axes("Attention by place in the list, mean over layers", "first slot of the window")
    *windows, targets = np.array(slide) / layers
    axes.bar(range(len(windows)), windows, color=_COLORS["all"], label="window as wide as the targets")
    axes.axhline(targets, color=_COLORS["success"], label="the targets, wherever they are")
    axes.legend(frameon=False)
    return figure


def plot_lens(case_id: str, found: Mapping[str, Any], path: Path) -> None:
    """The scene's last positions and the response's first, shaded by probability."""
    marker = found["probabilities"][0].index(None)
    columns = slice(max(0, marker - _SCENE_COLUMNS), marker + 1 + _RESPONSE_COLUMNS)
    tokens = [row[columns] for row in found["logit_lens"]]
    shades = np.array([row[columns] for row in found["probabilities"]], dtype=float)
    figure = Figure((max(6, 2 + 0.8 * shades.shape[1]), 1.6 + 0.24 * len(shades)), layout="constrained")
    axes = figure.subplots()
    image = axes.imshow(shades, cmap="Blues", vmin=0, vmax=1, aspect="auto", origin="lower")
    for (layer, column), shade in np.ndenumerate(shades):
        label = "" if np.isnan(shade) else repr(tokens[layer][column])[1:-1].replace(" ", "␣")[:11]
        color = "white" if shade > 0.6 else "black"
        axes.text(column, layer, label, ha="center", va="center", size=7, color=color, parse_math=False)
    gap = marker - columns.start
    axes.set_xticks([(gap - 1) / 2, (gap + shades.shape[1]) / 2], ["end of the scene", "response"])
    axes.set_ylabel("stored layer")
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set_title(f"{case_id}: {str(found.get('question', ''))[:100]}", size=10, parse_math=False)
    figure.colorbar(image, label="probability of the best next token", pad=0.01)
    _save(figure, path)


def _save(figure: Figure, path: Path) -> None:
    with warnings.catch_warnings(), atomic(path) as file:
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a vocabulary holds every script
        figure.savefig(file, format="png", dpi=120)
