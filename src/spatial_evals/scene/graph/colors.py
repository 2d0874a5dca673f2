"""Everyday names for an object's mean colour."""

from __future__ import annotations

import colorsys

from spatial_evals.records import Vector

# Each name holds up to its limit: a hue in degrees, or a brightness from 0 to 1.
_HUES = (
    (12, "red"),
    (42, "orange"),
    (68, "yellow"),
    (170, "green"),
    (255, "blue"),
    (300, "purple"),
    (345, "pink"),
)
# Indoor scans are dim, so white starts well below full brightness.
_GRAYS = ((0.24, "black"), (0.38, "dark gray"), (0.58, "gray"), (0.68, "light gray"))


def color_name(rgb: Vector) -> str:
    """The name of an RGB colour with channels from 0 to 255, spelt as the benchmarks' answers are."""
    turn, saturation, value = colorsys.rgb_to_hsv(*(channel / 255 for channel in rgb))
    hue = turn * 360
    # Room light tints everything yellow, so a warm colour needs more saturation to count as one.
    warm = 12 <= hue < 68
    if saturation < (0.22 if warm else 0.15) or saturation * value < (0.08 if warm else 0.06):
        return next((name for limit, name in _GRAYS if value < limit), "white")
    if warm:
        return _warm_name(hue, saturation, value)
    name = next((name for limit, name in _HUES if hue < limit), "red")
    if name == "red" and saturation < 0.45:
        return "pink" if value > 0.6 else "brown"
    if name == "pink" and value < 0.55:
        return "purple" if hue < 330 else "dark red"
    if value < 0.3:
        return f"dark {name}"
    return f"light {name}" if name in ("blue", "green") and value > 0.7 and saturation < 0.4 else name


def _warm_name(hue: float, saturation: float, value: float) -> str:
    if hue >= 42 and saturation > 0.45:
        return "yellow" if value > 0.55 else "olive"
    if saturation > 0.65 and value > 0.7:
        return "orange"
    if value > 0.6:
        return "beige" if saturation < 0.4 else "light brown"
    return "brown" if value > 0.3 else "dark brown"
