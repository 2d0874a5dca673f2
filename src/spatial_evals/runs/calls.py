"""When a run makes its next call, and when it gives up because it could get no score."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import Any, Literal

from spatial_evals.cut_prompts import cut_in
from spatial_evals.errors import logger
from spatial_evals.evaluation import Evaluation
from spatial_evals.failures import may_be_scored, no_score
from spatial_evals.records import Failure, Reply

_WAVE = 3  # calls at a time, until one is answered
_MOST_IN_A_ROW = 15
_MOST_MENDABLE = 20  # or a tenth of a long run. With more, the settings need mending, and not the calls


class Calls:
    """How one run's calls have gone so far."""

    def __init__(self, evaluation: Evaluation, planned: int):
        self.failures: dict[Any, Failure] = {}
        self.answered = 0  # also counts the replies that are kept from an earlier attempt
        self.stopped = False
        self._label, self._planned = evaluation.label, planned
        self._keep_going = evaluation.settings.keep_going
        self.on_trial = not self._keep_going  # no call has been answered yet
        self._started = self._ended = self._in_a_row = self._mendable = 0
        self._kinds: set[str] = set()
        self._replies: dict[Any, Reply] = {}
        self._earlier: dict[Any, Reply] = {}
        self.cut: dict[Any, Failure] = {}  # those of the failures whose prompts a server cut

    def admit(self) -> Literal["go", "wait", "stop"]:
        """After ``go``, report the outcome to ``record``. After ``wait``, ask again when a call has ended."""
        if self.stopped:
            return "stop"
        if self.on_trial and self._started % _WAVE == 0 and self._ended < self._started:
            return "wait"
        self._started += 1
        return "go"

    def record(self, call: Hashable, reply: Reply) -> None:
        self._ended, failure = self._ended + 1, reply.failure
        self._in_a_row = self._in_a_row + 1 if failure and failure.hits_every_call else 0
        if failure is None:
            self.failures.pop(call, None)  # the host tried it again
            self.answered += 1
            self.on_trial = False
            self._replies[call] = reply
            if self.answered <= 32 or self.answered % 64 == 0:
                self._find_cut_prompts(is_whole=False)
            return
        self.failures[call] = failure
        self._mendable += failure.is_mendable
        if failure.kind not in self._kinds and not self.on_trial:
            self._kinds.add(failure.kind)
            logger.warning(f"{self._label}: a call failed: {failure.words}")
        self.stopped |= not self._keep_going and (
            self._in_a_row >= (_MOST_IN_A_ROW if self.answered else _WAVE)
            or (self._ended >= _MOST_IN_A_ROW and not self.answered)
            or self._mendable > max(_MOST_MENDABLE, self._planned / 10)
        )

    def take_over(self, replies: Mapping[Any, Reply]) -> None:
        """Count the replies that an earlier attempt got."""
        self.answered += len(replies)
        self._earlier |= replies

    def _find_cut_prompts(self, is_whole: bool) -> None:
        if self._keep_going:  # scoring finds them
            return
        # The server may have had another window then.
        for replies in (self._earlier, self._replies):
            cut = {call: reply.failure for call, reply in cut_in(replies, is_whole).items() if reply.failure}
            self.answered -= len(cut.keys() - self.failures.keys())
            self.failures |= cut
            self.cut |= cut
        self.stopped |= bool(self.cut)

    def check(self, rerun: str, afresh: str | None = None) -> None:
        """At the end: raise unless the run may be scored.

        ``rerun`` says how to ask what is left, and ``afresh`` what to do if that would keep cut prompts.
        """
        self._find_cut_prompts(is_whole=not self.stopped)
        failures = self.failures.values()
        rerun = afresh if afresh and self.cut else rerun
        is_unfinished = self.stopped and self.answered + len(failures) < self._planned
        if not self._keep_going and (is_unfinished or not may_be_scored(failures, self.answered)):
            raise no_score(self._label, failures, self.answered, self._planned, rerun)
