"""One attempt at a task: what its calls gave, what they were sent with, and when it stops."""

from __future__ import annotations

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

import anyio
from inspect_ai.dataset import Sample
from inspect_ai.log import EvalSpec
from inspect_ai.scorer import SampleScore
from inspect_ai.solver import TaskState
from inspect_ai.util import EarlyStop

from spatial_evals import sent
from spatial_evals.errors import ServiceError, SpatialEvalsError
from spatial_evals.plugins.hosts import shared
from spatial_evals.plugins.hosts.calls import Calls
from spatial_evals.plugins.hosts.failures import Failure
from spatial_evals.plugins.hosts.inspect.asking import transcripts
from spatial_evals.plugins.hosts.inspect.asking.closing import Closing
from spatial_evals.plugins.hosts.inspect.outputs import RECORD, generation_of
from spatial_evals.plugins.hosts.inspect.session import Session

if TYPE_CHECKING:
    from pydantic import JsonValue

_LONGEST_TRIAL = 60  # seconds. A batch, or a slow model, must not hold the other calls back for longer
_MARK = "The call failed"
# One task may run on several models at once. Each sample inherits its own attempt's context.
_current: ContextVar[Attempt | None] = ContextVar("spatial_evals_attempt", default=None)


class CallFailedError(SpatialEvalsError):
    """Marks a sample as one that a rerun asks again."""

    def __init__(self, failure: Failure):
        super().__init__(f"{_MARK}: {failure.words}")


# Inspect would print several lines for each failed sample. The summary gives each cause once.
logging.getLogger("inspect_ai._eval.task.run").addFilter(lambda record: _MARK not in record.getMessage())


def current_attempt() -> Attempt | None:
    """None under `inspect score`."""
    return _current.get()


class Attempt:
    def __init__(self, session: Session, spec: EvalSpec, calls: Calls, closing: Closing):
        self.session, self.spec, self.calls, self.closing = session, spec, calls, closing
        self.token_limit: int | None = None  # set once a server has rejected the benchmark's own
        self.generation: dict[str, Any] = {}
        self.outlines: dict[str, str] = {}
        self.notes: list[str] = []  # warnings that stay with the log
        self.advice: list[str] = []
        self.finished = False
        self.changed = anyio.Event()  # a call has ended, or the trial has more time
        self.trial_ends = anyio.current_time() + _LONGEST_TRIAL
        self.started: set[tuple[str, int]] = set()
        self._description = dict((spec.metadata or {})["spatial_evals"])
        spec.metadata = (spec.metadata or {}) | {"spatial_evals": self._description}

    def observe(self, state: TaskState, failure: Failure | None = None) -> Failure | None:
        """Note how a sample's asking ended. Only the first call for a sample counts."""
        if RECORD not in state.metadata:
            item_id = str(state.sample_id)
            failure = failure or transcripts.failure_of(state)
            outline = None if failure else transcripts.outline_of(state, self.session.prompts[item_id])
            state.metadata[RECORD] = {"failure": failure and list(failure), "sent": outline}
            self.add_outline(item_id, outline)
            if not failure and not self.generation:
                self._note_generation()
            self.calls.record((item_id, state.epoch), failure)
            self._wake()
        return self.calls.failures.get((str(state.sample_id), state.epoch))

    @contextmanager
    def preparing(self) -> Iterator[None]:
        """Drawing pictures may take long, and is no part of the time that the first calls have."""
        self.trial_ends = math.inf
        try:
            yield
        finally:
            self.trial_ends = anyio.current_time() + _LONGEST_TRIAL
            self._wake()

    def _wake(self) -> None:
        self.changed.set()
        self.changed = anyio.Event()

    def add_outline(self, item_id: str, outline: str | None) -> None:
        if outline is not None:
            self.outlines[item_id] = outline
            if len(self.outlines) == 1:  # so that an interrupted run's log has it too
                self.describe()

    def describe(self) -> None:
        """Bring the log's header up to date."""
        recorded = sent.signature_field(self.outlines.values())
        asked = list(self.session.asked.values())
        self._description.update(shared.describe_run(self.session.evaluation, asked, recorded))
        self._description["sent"] = sent.kept(self.outlines)

    def _note_generation(self) -> None:
        for event in transcripts.model_calls()[-1:]:
            settings = generation_of(event.config.model_dump(mode="json"), self.spec.model_args)
            wanted = settings.get("temperature")
            if event.call and wanted is not None and not self.spec.model.startswith("mockllm/"):
                settings["temperature"] = really = transcripts.sent_temperature(event.call.request)
                if really != wanted:
                    used = "the service's default holds" if really is None else f"it sends {really:g}"
                    self.notes.append(
                        f"Inspect does not send the temperature {wanted:g} to {self.spec.model}: {used}, "
                        "so replies may differ from run to run."
                    )
            self.generation = self._description["generation"] = settings
            self._description["notes"] = self.notes


class Supervisor:
    """The task's ``early_stopping``, which is how a task learns of its start, its samples and its end."""

    def __init__(self, session: Session):
        self._session = session
        self.keep_going = session.evaluation.settings.keep_going
        self.quiet = False
        self.rerun = "`inspect eval-retry LOG` asks what is left."
        self.last: Attempt | None = None

    async def start_task(self, task: EvalSpec, samples: list[Sample], epochs: int) -> str:
        session = self._session
        session.asked = {str(sample.id): session.evaluation.items_by_id[str(sample.id)] for sample in samples}
        allowed = task.config.fail_on_error  # a number is the user's own limit, which Inspect enforces
        tolerant = allowed is False or (allowed is not True and bool(allowed))
        calls = Calls(session.evaluation.label, len(samples) * epochs, self.keep_going, tolerant)
        self.last = Attempt(session, task, calls, Closing(task.task_id, self.quiet))
        _current.set(self.last)
        return "spatial_evals"

    async def schedule_sample(self, id: str | int, epoch: int) -> EarlyStop | None:
        attempt = _running()
        while (turn := attempt.calls.admit()) == "wait":
            with anyio.CancelScope(deadline=attempt.trial_ends) as scope:
                await attempt.changed.wait()
            if scope.cancelled_caught and anyio.current_time() >= attempt.trial_ends:
                attempt.calls.on_trial = False
        attempt.started.add((str(id), epoch))
        return EarlyStop(id=id, epoch=epoch, reason="The calls before it failed.") if turn == "stop" else None

    async def complete_sample(self, id: str | int, epoch: int, scores: dict[str, SampleScore]) -> None:
        attempt = _running()
        if (str(id), epoch) not in attempt.started:
            attempt.calls.earlier += 1
            for score in scores.values():
                attempt.add_outline(str(id), (score.sample_metadata or {}).get(RECORD, {}).get("sent"))

    async def complete_task(self) -> dict[str, JsonValue]:
        _rich_traceback_omit = True  # Inspect shows a task's error under a traceback
        attempt = _running()
        attempt.describe()
        try:
            attempt.calls.check(self.rerun)
        except ServiceError as error:
            attempt.closing.fail(error)
            raise error.with_traceback(None) from None
        if attempt.calls.failures:
            attempt.advice.append(self.rerun)
        attempt.finished = True
        return {}


def _running() -> Attempt:
    attempt = _current.get()
    assert attempt is not None
    return attempt
