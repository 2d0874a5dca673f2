"""What each label looks like. Every shape touches all six sides of the unit cube, with its front at y = 1."""

from __future__ import annotations

import math
from collections.abc import Callable
from itertools import pairwise

from spatial_evals.scene.rooms.model import COLOURS
from spatial_evals.scene.rooms.solids import WHOLE, Paint, Solid, Span, around, box, drum, legs, slots

_LINEN = (250, 250, 245)
_STEEL = (185, 190, 195)
_DARK = (38, 38, 42)
_SCREEN = (50, 66, 92)
_GLASS = (165, 210, 240)
_OAK = (160, 115, 70)
_CLAY = (175, 95, 60)
_SPINES = [COLOURS[name] for name in ("red", "blue", "yellow", "green", "white", "orange", "purple")]


def _bed() -> list[Solid]:
    return [
        *legs(0.12, 0.06, 0.04),
        box(y=(0, 0.04), z=(0.12, 1), paint=0.75),
        box(y=(0.04, 1), z=(0.12, 0.32), paint=0.75),
        box((0.03, 0.97), (0.04, 0.3), (0.32, 0.54), _LINEN),
        box((0.01, 0.99), (0.3, 0.38), (0.32, 0.6), 1.45),
        box((0.01, 0.99), (0.38, 0.99), (0.32, 0.58)),
        *(box(x, (0.07, 0.24), (0.54, 0.67), 1.7) for x in slots(2, (0.09, 0.91), 0.08)),
    ]


def _upholstered(seats: int, arm: float) -> list[Solid]:
    inner = (arm, 1 - arm)
    return [
        *legs(0.1, arm / 2, 0.07, _DARK),
        box(inner, (0, 0.97), (0.1, 0.36), 0.7),
        box(inner, (0, 0.16), (0.36, 0.94), 0.8),
        *(box(x, z=(0.1, 0.72), paint=0.85) for x in ((0, arm), (1 - arm, 1))),
        *(box(x, (0.35, 1), (0.36, 0.53), 1.1) for x in slots(seats, (arm + 0.01, 0.99 - arm), 0.015)),
        *(box(x, (0.16, 0.33), (0.36, 1)) for x in slots(seats, (arm + 0.01, 0.99 - arm), 0.015)),
    ]


def _chair() -> list[Solid]:
    return [
        *legs(0.46, 0.1, 0.1, inset=0),
        box(z=(0.46, 0.52)),
        *(box(x, (0, 0.1), (0.52, 0.72), 0.75) for x in ((0, 0.1), (0.45, 0.55), (0.9, 1))),
        box(y=(0, 0.13), z=(0.72, 1), paint=0.75),
    ]


def _office_chair() -> list[Solid]:
    hub = around(0.5, 0.1)
    return [
        box(WHOLE, hub, (0, 0.06), _DARK),
        box(hub, WHOLE, (0, 0.06), _DARK),
        drum(hub, hub, (0.06, 0.4), _STEEL),
        box((0.1, 0.9), (0.14, 0.95), (0.4, 0.48)),
        box(hub, (0.02, 0.14), (0.4, 0.56), _DARK),
        box((0.14, 0.86), (0.01, 0.16), (0.56, 1), 0.78),
        *(box(x, (0.25, 0.75), (0.6, 0.64), _DARK) for x in ((0, 0.1), (0.9, 1))),
        *(box(x, (0.45, 0.55), (0.42, 0.6), _DARK) for x in ((0.03, 0.1), (0.9, 0.97))),
    ]


def _table(top: float = 0.06) -> list[Solid]:
    return [*legs(1 - top, 0.05, 0.08, inset=0.04), box(z=(1 - top, 1))]


def _fronts(columns: list[Span], rows: list[Span]) -> list[Solid]:
    """Drawers, each with a handle, on a body that ends at y = 0.92."""
    solids = []
    for x in columns:
        for z in rows:
            handle = around(sum(x) / 2, (x[1] - x[0]) * 0.35), (0.96, 1), around(sum(z) / 2, 0.035)
            solids += [box(x, (0.92, 0.96), z), box(*handle, _STEEL)]
    return solids


def _body(top: float = 0.97) -> list[Solid]:
    return [box(y=(0, 0.92), z=(0, top), paint=0.7), box(y=(0, 0.96), z=(top, 1))]


def _drawers(columns: int, rows: int) -> list[Solid]:
    return _body() + _fronts(slots(columns, (0.03, 0.97), 0.03), slots(rows, (0.07, 0.94), 0.035))


def _doors(handle: Span, top: float = 0.94) -> list[Solid]:
    return [
        *(box(x, (0.92, 0.96), (0.05, top)) for x in slots(2, (0.02, 0.98), 0.025)),
        *(box(around(x, 0.025), (0.96, 1), handle, _STEEL) for x in (0.44, 0.56)),
    ]


def _desk() -> list[Solid]:
    return [
        box(z=(0.94, 1)),
        box((0.02, 0.06), (0.03, 0.92), (0, 0.94), 0.75),
        box((0.06, 0.68), (0.05, 0.09), (0.5, 0.94), 0.75),
        box((0.68, 0.98), (0.03, 0.92), (0, 0.94), 0.75),
        *_fronts([(0.7, 0.96)], slots(3, (0.05, 0.9), 0.04)),
    ]


def _bookshelf() -> list[Solid]:
    solids = [box(x, z=(0, 0.975)) for x in ((0, 0.04), (0.96, 1))]
    solids += [box(z=(0.975, 1)), box((0.04, 0.96), (0, 0.06), (0, 0.975), 0.8)]
    for row, (low, high) in enumerate(slots(4, (0.03, 0.975), 0.025)):
        solids.append(box((0.04, 0.96), (0.06, 1), (low - 0.025, low)))
        start = 0.06 + 0.22 * (row % 2)
        for place, x in enumerate(slots(7, (start, start + 0.66), 0.008)):
            top = low + (high - low) * (0.62 + 0.08 * ((3 * place + row) % 4))
            solids.append(box(x, (0.2, 0.92), (low, top), _SPINES[(place + 3 * row) % len(_SPINES)]))
    return solids


def _piano() -> list[Solid]:
    sharps = [x for key, x in enumerate(slots(21, (0.07, 0.93), 0.018)) if key % 7 not in (2, 6)]
    return [
        box(y=(0, 0.55)),
        box(y=(0.55, 1), z=(0.5, 0.59)),
        *(box(x, (0.85, 0.97), (0, 0.5)) for x in ((0.01, 0.06), (0.94, 0.99))),
        box((0.04, 0.96), (0.62, 0.98), (0.59, 0.61), _LINEN),
        *(box(x, (0.62, 0.83), (0.61, 0.625), _DARK) for x in sharps),
        box((0.36, 0.64), (0.55, 0.58), (0.7, 0.92), _LINEN),
    ]


def _basin(x: Span, y: Span, z: Span, rim: Span, water: float) -> list[Solid]:
    """Four walls round some water."""
    inner_x, inner_y = (x[0] + rim[0], x[1] - rim[0]), (y[0] + rim[1], y[1] - rim[1])
    return [
        *(box(side, y, z) for side in ((x[0], inner_x[0]), (inner_x[1], x[1]))),
        *(box(inner_x, side, z) for side in ((y[0], inner_y[0]), (inner_y[1], y[1]))),
        box(inner_x, inner_y, (z[0], water), _GLASS),
    ]


def _sink() -> list[Solid]:
    return [
        box(y=(0, 0.92), z=(0, 0.72), paint=0.75),
        *_doors((0.45, 0.62), 0.7),
        *_basin(WHOLE, (0, 0.98), (0.72, 0.84), (0.16, 0.18), 0.78),
        box(around(0.5, 0.06), (0.05, 0.13), (0.84, 0.96), _STEEL),
        box(around(0.5, 0.06), (0.05, 0.45), (0.96, 1), _STEEL),
    ]


def _bathtub() -> list[Solid]:
    return [
        *_basin(WHOLE, WHOLE, (0, 0.85), (0.06, 0.12), 0.6),
        box((0.015, 0.045), around(0.5, 0.07), (0.85, 0.94), _STEEL),
        box((0.015, 0.15), around(0.5, 0.07), (0.94, 1), _STEEL),
    ]


def _toilet() -> list[Solid]:
    return [
        box(y=(0, 0.28), z=(0.42, 0.98)),
        drum(around(0.5, 0.2), around(0.14, 0.11), (0.98, 1), _STEEL),
        box((0.22, 0.78), (0.04, 0.6), (0, 0.42), 0.9),
        drum((0.02, 0.98), (0.26, 0.99), (0, 0.48), 0.92, (0.55, 1)),
        drum(WHOLE, (0.26, 1), (0.48, 0.53)),
        drum((0.2, 0.8), (0.39, 0.88), (0.53, 0.54), _GLASS),
    ]


def _stove() -> list[Solid]:
    return [
        box(y=(0, 0.94), z=(0, 0.98)),
        *(
            drum(around(x, 0.32), around(y, 0.32), (0.98, 1), _DARK)
            for x in (0.27, 0.73)
            for y in (0.25, 0.69)
        ),
        box((0.14, 0.86), (0.94, 0.96), (0.2, 0.62), _DARK),
        box((0.1, 0.9), (0.94, 1), (0.69, 0.73), _STEEL),
        *(drum(x, (0.94, 0.99), (0.83, 0.9), _DARK, axis="y") for x in slots(4, (0.12, 0.88), 0.12)),
    ]


def _fridge() -> list[Solid]:
    return [
        *_body(0.99),
        *(box(y=(0.92, 0.96), z=z) for z in ((0.03, 0.64), (0.66, 0.985))),
        *(box((0.08, 0.14), (0.96, 1), z, _STEEL) for z in ((0.38, 0.6), (0.7, 0.84))),
    ]


def _washing_machine() -> list[Solid]:
    return [
        box(y=(0, 0.94)),
        drum((0.14, 0.86), (0.94, 0.98), (0.17, 0.68), _DARK, axis="y"),
        drum((0.24, 0.76), (0.98, 1), (0.24, 0.61), _GLASS, axis="y"),
        box((0.06, 0.6), (0.94, 0.96), (0.83, 0.93), _STEEL),
        drum((0.74, 0.88), (0.94, 0.99), (0.83, 0.93), _DARK, axis="y"),
    ]


def _plant() -> list[Solid]:
    solids = [
        drum((0.2, 0.8), (0.2, 0.8), (0, 0.27), _CLAY, (0.7, 1)),
        drum(around(0.5, 0.06), around(0.5, 0.06), (0.27, 0.7), _OAK),
    ]
    tufts = [(0.24, 0.5, 0.52), (0.76, 0.5, 0.6), (0.5, 0.24, 0.66), (0.5, 0.76, 0.55), (0.48, 0.52, 0.85)]
    for number, (x, y, z) in enumerate(tufts):
        across, along, shade = around(x, 0.48), around(y, 0.48), 0.8 + 0.05 * number
        solids.append(drum(across, along, (z - 0.11, z), shade, (0.3, 1)))
        solids.append(drum(across, along, (z, z + 0.15), shade, (1, 0.2)))
    return solids


def _lamp(shade: float, stem: float) -> list[Solid]:
    return [
        drum((0.18, 0.82), (0.18, 0.82), (0, stem / 3), _DARK),
        drum(around(0.5, stem), around(0.5, stem), (stem / 3, shade), _DARK),
        drum(z=(shade, 0.99), radii=(1, 0.55)),
        drum(around(0.5, 0.3), around(0.5, 0.3), (0.99, 1), (255, 250, 205)),
    ]


def _vessel(foot: float) -> list[Solid]:
    return [drum(z=(0, 0.97), radii=(foot, 1)), drum((0.1, 0.9), (0.1, 0.9), (0.97, 1), 0.55)]


def _screen() -> list[Solid]:
    return [
        box((0.3, 0.7), z=(0, 0.04)),
        box(around(0.5, 0.08), (0.3, 0.5), (0.04, 0.16)),
        box(y=(0.3, 0.6), z=(0.16, 1)),
        box((0.03, 0.97), (0.6, 0.64), (0.21, 0.96), _SCREEN),
    ]


def _laptop() -> list[Solid]:
    return [
        box(z=(0, 0.07)),
        box((0.08, 0.92), (0.2, 0.68), (0.07, 0.09), _DARK),
        box(y=(0, 0.06), z=(0.07, 1)),
        box((0.05, 0.95), (0.06, 0.08), (0.15, 0.94), _GLASS),
    ]


def _framed(frame: Solid, face: Solid, *marks: Solid) -> list[Solid]:
    """Three layers of a flat thing on a wall."""
    middle = (0.6, 0.8 if marks else 1)
    return [
        frame._replace(y=(0, 0.6)),
        face._replace(y=middle),
        *(mark._replace(y=(0.8, 1)) for mark in marks),
    ]


def _board(frame: tuple[int, int, int], ink: tuple[int, int, int]) -> list[Solid]:
    # Seen from the front, x runs from right to left, so the lines start at its high end.
    lines = [
        box((end, 0.9), z=around(z, 0.02), paint=ink) for end, z in ((0.45, 0.78), (0.6, 0.64), (0.52, 0.5))
    ]
    return _framed(box(paint=frame), box((0.015, 0.985), z=(0.04, 0.97)), *lines)


def _door() -> list[Solid]:
    panels = [box((0.22, 0.8), z=z, paint=0.82) for z in ((0.08, 0.42), (0.54, 0.9))]
    handle = box((0.09, 0.24), z=around(0.485, 0.02), paint=_STEEL)
    return _framed(box(paint=0.7), box((0.06, 0.94), z=(0, 0.975)), *panels, handle)


def _window() -> list[Solid]:
    bars = box(around(0.5, 0.04), z=(0.05, 0.95)), box((0.05, 0.95), z=around(0.6, 0.04))
    return _framed(box(), box((0.05, 0.95), z=(0.05, 0.95), paint=_GLASS), *bars)


def _picture() -> list[Solid]:
    sun = drum((0.62, 0.8), z=(0.55, 0.8), paint=_LINEN, axis="y")
    return _framed(
        box(paint=_DARK), box((0.05, 0.95), z=(0.07, 0.93)), sun, box((0.05, 0.95), z=(0.07, 0.35), paint=0.7)
    )


def _clock() -> list[Solid]:
    hands = (
        box(around(0.5, 0.05), z=(0.48, 0.85), paint=_DARK),
        box((0.5, 0.75), z=around(0.5, 0.05), paint=_DARK),
    )
    return _framed(drum(paint=_DARK, axis="y"), drum((0.07, 0.93), z=(0.07, 0.93), axis="y"), *hands)


def _ball() -> list[Solid]:
    rings = [((1 - math.cos(step * math.pi / 8)) / 2, math.sin(step * math.pi / 8)) for step in range(9)]
    return [
        drum(z=(round(low, 6), round(high, 6)), radii=(round(max(one, 0.1), 6), round(max(other, 0.1), 6)))
        for (low, one), (high, other) in pairwise(rings)
    ]


def _cone() -> list[Solid]:
    bands = (
        ((0.06, 0.42), (1, 0.68), 1.0),
        ((0.42, 0.62), (0.68, 0.5), _LINEN),
        ((0.62, 1), (0.5, 0.14), 1.0),
    )
    return [
        box(z=(0, 0.06), paint=0.7),
        *(drum((0.12, 0.88), (0.12, 0.88), z, paint, r) for z, r, paint in bands),
    ]


def _suitcase() -> list[Solid]:
    return [
        *legs(0.06, 0.1, 0.2, _DARK, 0.05),
        box(y=(0.04, 0.96), z=(0.06, 0.74)),
        *(box(x, z=(0.1, 0.7), paint=0.75) for x in slots(3, (0.16, 0.84), 0.22)),
        *(box(around(x, 0.06), around(0.5, 0.12), (0.74, 0.95), _DARK) for x in (0.3, 0.7)),
        box((0.27, 0.73), around(0.5, 0.16), (0.95, 1), _DARK),
    ]


def _dartboard() -> list[Solid]:
    rings: tuple[tuple[float, Paint], ...] = (
        (1, _DARK),
        (0.84, 1.0),
        (0.6, _LINEN),
        (0.38, 1.0),
        (0.16, _DARK),
    )
    return [
        drum(around(0.5, width), depth, around(0.5, width), paint, axis="y")
        for (width, paint), depth in zip(rings, slots(5, gap=0), strict=True)
    ]


SHAPES: dict[str, Callable[[], list[Solid]]] = {
    "bed": _bed,
    "sofa": lambda: _upholstered(3, 0.09),
    "armchair": lambda: _upholstered(1, 0.19),
    "chair": _chair,
    "office chair": _office_chair,
    "stool": lambda: [*legs(0.88, 0.11, 0.11, inset=0.17), drum(z=(0.88, 1))],
    "table": _table,
    "coffee table": lambda: [*_table(0.1), box((0.06, 0.94), (0.06, 0.94), (0.25, 0.31), 0.85)],
    "desk": _desk,
    "nightstand": lambda: _drawers(1, 2),
    "dresser": lambda: _drawers(2, 3),
    "tv stand": lambda: _drawers(3, 1),
    "wardrobe": lambda: _body(0.985) + _doors((0.42, 0.58), 0.975),
    "cabinet": lambda: _body() + _doors((0.55, 0.78)),
    "counter": lambda: (
        _body(0.95) + _doors((0.5, 0.66), 0.72) + _fronts(slots(2, (0.02, 0.98)), [(0.75, 0.92)])
    ),
    "bookshelf": _bookshelf,
    "piano": _piano,
    "sink": _sink,
    "bathtub": _bathtub,
    "toilet": _toilet,
    "stove": _stove,
    "fridge": _fridge,
    "washing machine": _washing_machine,
    "microwave": lambda: [box(y=(0, 0.96)), box((0.06, 0.72), (0.96, 1), (0.14, 0.86), _SCREEN)],
    "plant": _plant,
    "floor lamp": lambda: _lamp(0.78, 0.08),
    "table lamp": lambda: _lamp(0.48, 0.16),
    "trash can": lambda: _vessel(0.75),
    "bowl": lambda: _vessel(0.45),
    "cup": lambda: _vessel(0.8),
    "vase": lambda: [
        drum(z=(0, 0.4), radii=(0.55, 1)),
        drum(z=(0.4, 0.8), radii=(1, 0.35)),
        drum(z=(0.8, 1), radii=(0.35, 0.6)),
    ],
    "book": lambda: [box(z=(0, 0.2)), box((0.02, 0.97), (0.03, 0.97), (0.2, 0.8), _LINEN), box(z=(0.8, 1))],
    "rug": lambda: [
        box(z=(0, 0.4)),
        box((0.07, 0.93), (0.1, 0.9), (0.4, 0.7), 1.5),
        box((0.11, 0.89), (0.16, 0.84), (0.7, 1)),
    ],
    "tv": _screen,
    "monitor": _screen,
    "laptop": _laptop,
    "door": _door,
    "window": _window,
    "picture": _picture,
    "clock": _clock,
    "mirror": lambda: _framed(box(), box((0.07, 0.93), z=(0.05, 0.95), paint=(205, 225, 235))),
    "towel": lambda: _framed(
        box(z=(0.93, 0.98), paint=_STEEL), box((0.1, 0.9)), box((0.1, 0.9), z=(0.12, 0.2), paint=_LINEN)
    ),
    "whiteboard": lambda: _board(_STEEL, COLOURS["blue"]),
    "blackboard": lambda: _board(_OAK, _LINEN),
    "ball": _ball,
    "box": lambda: [box(z=(0, 0.99)), box(around(0.5, 0.18), z=(0.99, 1), paint=1.6)],
    "traffic cone": _cone,
    "suitcase": _suitcase,
    "dartboard": _dartboard,
    "partition": lambda: [box(x, paint=1 - 0.1 * (at % 2)) for at, x in enumerate(slots(4, gap=0))],
}
# Only their fronts are drawn, so that they vanish with their wall when a camera looks in through it.
ON_WALLS = frozenset(
    {"door", "window", "picture", "clock", "mirror", "towel", "whiteboard", "blackboard", "dartboard"}
)
