"""What a run's calls took, as it was measured. What nobody measured is absent."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from spatial_evals.records import Prediction, Reply

MEASURES = ("input_tokens", "output_tokens", "pictures", "seconds")


@dataclass(frozen=True, slots=True)
class Measured:
    """One measure over the ``n`` items for which it is known, ``of`` all."""

    mean: float
    total: float
    n: int
    of: int

    def __str__(self) -> str:
        """The mean to three figures, or as a whole number."""
        decimals = max(0, 2 - math.floor(math.log10(self.mean))) if self.mean % 1 else 0
        return f"{self.mean:.{min(decimals, 4)}f}"


def usage_of(predictions: Iterable[Prediction]) -> dict[str, Measured]:
    calls = [prediction.call for prediction in predictions]
    known = {name: [v for call in calls if (v := _taken(call, name)) is not None] for name in MEASURES}
    return {
        name: Measured(sum(values) / len(values), round(sum(values), 4), len(values), len(calls))
        for name, values in known.items()
        if values
    }


def _taken(call: Reply | None, name: str) -> float | None:
    if not (call and call.usage) or (call.failure and call.failure.is_mendable):
        return None  # how soon a call failed says nothing of the model
    value = getattr(call.usage, name)
    if not isinstance(value, int | float) or not 0 <= value < math.inf:
        return None
    # A server that does not count says 0, but no prompt and no text has no tokens.
    is_stand_in = not value and (name == "input_tokens" or (name == "output_tokens" and call.content))
    return None if is_stand_in else value


def usage_line(usage: Mapping[str, Measured]) -> str:
    """``Per item: 812 input tokens, 0.42 seconds (known for 90 of 100 items)``, or nothing."""
    parts = [
        f"{one} {name.replace('_', ' ').removesuffix('s' * (one.mean == 1))}"
        + f" (known for {one.n:,} of {one.of:,} items)" * (one.n < one.of)
        for name, one in usage.items()
        if one.total or name != "pictures"
    ]
    return f"Per item: {', '.join(parts)}" if parts else ""
