"""The scripted tour: look all round, walk to somewhere new, and again. It knows no question."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from spatial_evals.records import Eye, Look
from spatial_evals.scene.walking.camera import moved
from spatial_evals.scene.walking.space import Space

_SHORTEST, _LONGEST = 0.5, 6.0  # metres that are open ahead
_SHARE = 0.65  # of those is walked, so that the next view is not all wall


def tour(starts: Sequence[tuple[Callable[[], Space], Eye]], steps: int) -> list[Sequence[Look]]:
    """From each start, the looks after the same moves, which are possible from all of them."""
    return list(zip(*islice(_looks(starts), steps), strict=True))


def _looks(starts: Sequence[tuple[Callable[[], Space], Eye]]) -> Iterator[list[Look]]:
    spaces, eyes = zip(*starts, strict=True)
    # Places count from the start, as the scenes may be turned against each other.
    visited, heading = [0j], 0.0

    def take(move: str, amount: float) -> list[Look]:
        nonlocal eyes, heading
        looks = [moved(space, eye, move, amount) for space, eye in zip(spaces, eyes, strict=True)]
        eyes, heading = tuple(look.eye for look in looks), heading + amount * (move == "turn")
        return looks

    def end(turn: int, metres: float) -> complex:
        angle = math.radians(heading + turn)
        return visited[-1] + metres * complex(math.cos(angle), math.sin(angle))

    while True:
        for _ in range(3):
            yield take("turn", 90)
        walks = {}
        for turn in range(-165, 180, 30):  # none repeats a view that was just taken
            clear = min(space().ahead(eye, _LONGEST, turn) for space, eye in zip(spaces, eyes, strict=True))
            if clear >= _SHORTEST:
                walks[turn] = round(_SHARE * clear + 1e-6, 1)
        if not walks:
            yield take("turn", 30)
            continue
        best = max(walks, key=lambda turn: round(min(abs(end(turn, walks[turn]) - at) for at in visited), 6))
        visited.append(end(best, walks[best]))
        yield take("turn", best)
        yield take("walk", walks[best])
