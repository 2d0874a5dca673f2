"""Errors that advise flags. A flag is named only after the file has been read with it."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from spatial_evals.errors import InputError, SpatialEvalsError

MAX_TRIALS = 16

Flags = Mapping[str, Any]  # None leaves a flag out


class FixableInputError(InputError):
    """A problem that one of several ``remedies`` may mend. ``otherwise`` is advice that needs no flag.

    ``wording`` is the sentence around those remedies that work.
    """

    def __init__(self, problem: str, remedies: Sequence[Flags], otherwise: str, wording: str = "Use {}."):
        super().__init__(f"{problem} {otherwise}")
        self.problem, self.remedies, self.otherwise, self.wording = problem, remedies, otherwise, wording


def with_advice(error: FixableInputError, attempt: Callable[[Flags], None]) -> InputError:
    """The error with the remedies under which ``attempt`` raises nothing, and any flags that they need."""
    pending = list(error.remedies)
    working = []
    for _ in range(MAX_TRIALS):
        if not pending:
            break
        flags = pending.pop(0)
        try:
            attempt(flags)
        except FixableInputError as further:
            pending += [{**flags, **more} for more in further.remedies if _go_together(flags, more)]
        except SpatialEvalsError:
            continue
        else:
            working.append(" ".join(_typed(name, value) for name, value in flags.items()))
    advice = [error.wording.format(" or ".join(working))] if working else []
    return InputError(" ".join([error.problem, *advice, error.otherwise]))


def _go_together(flags: Flags, more: Flags) -> bool:
    # Any column of small numbers passes for ids once those that do not fit are skipped.
    return flags.keys().isdisjoint(more) and not (flags.get("id_field") and "skip_unknown" in more)


def _typed(name: str, value: Any) -> str:
    flag = f"--{name.replace('_', '-')}"
    return f"no {flag}" if value is None else flag if value is True else f"{flag} {shlex.quote(str(value))}"
