"""When a run may make its next call, and when failures end it. Both hosts follow these rules."""

from __future__ import annotations

from typing import Literal

from spatial_evals.errors import ServiceError, logger
from spatial_evals.runs.responses import Failure, explained

_WAVE = 3  # calls at a time, until one is answered
_MOST_IN_A_ROW = 15
_ALWAYS_ALLOWED = 20  # mendable failures, unless that is most of the run; a long run may have a tenth
SHORTEST_LIMIT = 1024  # tokens. A default limit on replies that a server rejects is halved down to this


class Calls:
    """The outcomes of one task's calls. ``tolerant`` leaves only the rule on the first calls."""

    def __init__(self, label: str, planned: int, keep_going: bool = False, tolerant: bool = False):
        self.failures: dict[tuple[str, int], Failure] = {}  # by item and epoch
        self.earlier = 0  # replies that the host kept from an earlier attempt
        self.on_trial = not keep_going  # no call has been answered yet
        self.stopped = False
        self._label, self._planned = label, planned
        self._keep_going, self._tolerant = keep_going, tolerant or keep_going
        self._started = self._ended = self._answered = self._in_a_row = 0
        self._kinds: set[str] = set()

    def admit(self) -> Literal["go", "wait", "stop"]:
        """After ``go``, report the outcome to ``record``. After ``wait``, ask again when a call has ended."""
        if self.on_trial and not self.stopped and self._started % _WAVE == 0:
            if self._ended < self._started:
                return "wait"
            self.stopped = self._in_a_row >= _WAVE or (self._ended >= _MOST_IN_A_ROW and not self.earlier)
        if self.stopped:
            return "stop"
        self._started += 1
        return "go"

    def record(self, call: tuple[str, int], failure: Failure | None) -> None:
        self._ended += 1
        self._in_a_row = self._in_a_row + 1 if failure and failure.hits_every_call else 0
        if failure is None:
            self.failures.pop(call, None)  # the host tried it again
            self._answered += 1
            self.on_trial = False
            return
        self.failures[call] = failure
        if failure.kind not in self._kinds and not self.on_trial:
            self._kinds.add(failure.kind)
            logger.warning(f"{self._label}: a call failed: {failure.words}")
        if not self._tolerant and (self._in_a_row >= _MOST_IN_A_ROW or self._too_many_mendable):
            self.stopped = True

    @property
    def _too_many_mendable(self) -> bool:
        allowed = min(self._planned / 2, max(_ALWAYS_ALLOWED, self._planned / 10))
        return sum(failure.is_mendable for failure in self.failures.values()) > allowed

    @property
    def are_comparable(self) -> bool:
        """Whether the run may be set beside others: most calls were answered, and none could be mended."""
        mendable = any(failure.is_mendable for failure in self.failures.values())
        return not mendable and 2 * (self._answered + self.earlier) >= self._planned

    def check(self, rerun: str) -> None:
        """At the end: raise if a score would describe the failures and not the model."""
        unanswered = self.failures and not self._answered and not self.earlier
        cut_short = self.stopped and self.earlier + self._answered + len(self.failures) < self._planned
        if not self._keep_going and (
            unanswered or cut_short or (self._too_many_mendable and not self._tolerant)
        ):
            raise self.error(rerun)

    def error(self, rerun: str) -> ServiceError:
        answered = self._answered + self.earlier
        lines = [
            f"{self._label} has no score: {answered:,} of {self._planned:,} questions were answered.",
            *explained(self.failures.values()),
            f"{rerun} The option keep_going counts failed calls as wrong instead.",
        ]
        return ServiceError("\n".join(lines))
