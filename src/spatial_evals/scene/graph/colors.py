"""The everyday name of an object's mean colour.

Scans are dim and tinted: what people call white is a grayish beige there. So the name comes from a softmax
model that ``benchmarks/fit_color_names.py`` fits on people's words. It sees the colour and nothing else.
"""

from __future__ import annotations

import cmath
import math
from functools import cache
from pathlib import Path

from spatial_evals.files.reading import read_json
from spatial_evals.records import Vector

WEIGHTS_FILE = Path(__file__).with_name("color_weights.json")  # by name, one weight for each feature

# From linear sRGB to CIE XYZ, as shares of the D65 white.
_TO_XYZ = ((0.4339, 0.3762, 0.1899), (0.2126, 0.7152, 0.0722), (0.0177, 0.1095, 0.8728))


def color_name(rgb: Vector) -> str:
    """One word for an sRGB colour with channels from 0 to 255, spelt as the benchmarks' answers are."""
    if named := _css_words().get(tuple(rgb)):
        return named
    features, weights = color_features(rgb), _weights()
    return max(weights, key=lambda name: sum(w * f for w, f in zip(weights[name], features, strict=True)))


def color_features(rgb: Vector) -> tuple[float, ...]:
    """A constant, then lightness, strength and two harmonics of hue, from CIELAB and each of order 1."""
    lightness, a, b = _lab(rgb)
    # The root spreads out the faint tints of scans without letting vivid colours decide the fit.
    strength = math.sqrt(math.hypot(a, b) + 1)
    hue = complex(a, b) / strength / 1.5
    double = cmath.rect(abs(hue) / 2, 2 * cmath.phase(hue))
    light = (lightness - 40) / 20
    return 1.0, light, light**2 / 2, strength / 1.5, hue.real, hue.imag, double.real, double.imag


def _lab(rgb: Vector) -> Vector:
    shares = [channel / 255 for channel in rgb]
    linear = [share / 12.92 if share <= 0.04045 else ((share + 0.055) / 1.055) ** 2.4 for share in shares]
    xyz = [sum(weight * channel for weight, channel in zip(row, linear, strict=True)) for row in _TO_XYZ]
    x, y, z = (value ** (1 / 3) if value > 0.008856 else 7.787 * value + 16 / 116 for value in xyz)
    return 116 * y - 16, 500 * (x - y), 200 * (y - z)


@cache
def _weights() -> dict[str, list[float]]:
    return dict(read_json(WEIGHTS_FILE))


@cache
def _css_words() -> dict[tuple[float, ...], str]:
    """A user who writes ``brown`` or ``darkgray`` means that word, whatever CSS's shade looks like."""
    from PIL import ImageColor

    return {
        ImageColor.getrgb(name): word
        for name in list(ImageColor.colormap)
        for word in _weights()
        if name.endswith(word)
    }
