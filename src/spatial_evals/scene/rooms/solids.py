"""The solids that furniture is modelled from, inside a unit cube: x across, y back to front, z up."""

from __future__ import annotations

from typing import NamedTuple

Span = tuple[float, float]
# A fixed colour, or a number that shades the piece's own: below 1 darker, above 1 paler.
Paint = float | tuple[int, int, int]
WHOLE = (0.0, 1.0)


class Solid(NamedTuple):
    x: Span
    y: Span
    z: Span
    paint: Paint
    axis: str | None = None  # None for a box; else the axis of a cylinder
    radii: Span = (1.0, 1.0)  # at the two ends of the axis, as shares of the span


def box(x: Span = WHOLE, y: Span = WHOLE, z: Span = WHOLE, paint: Paint = 1.0) -> Solid:
    return Solid(x, y, z, paint)


def drum(
    x: Span = WHOLE,
    y: Span = WHOLE,
    z: Span = WHOLE,
    paint: Paint = 1.0,
    radii: Span = (1, 1),
    axis: str = "z",
) -> Solid:
    """A cylinder or a cut cone."""
    return Solid(x, y, z, paint, axis, radii)


def around(middle: float, width: float) -> Span:
    return middle - width / 2, middle + width / 2


def slots(count: int, span: Span = WHOLE, gap: float = 0.02) -> list[Span]:
    """A span cut into equal parts with gaps between them."""
    pitch = (span[1] - span[0] + gap) / count
    return [(span[0] + index * pitch, span[0] + (index + 1) * pitch - gap) for index in range(count)]


def legs(top: float, width: float, depth: float, paint: Paint = 0.75, inset: float = 0.02) -> list[Solid]:
    xs = ((inset, inset + width), (1 - inset - width, 1 - inset))
    ys = ((inset, inset + depth), (1 - inset - depth, 1 - inset))
    return [box(x, y, (0, top), paint) for x in xs for y in ys]
