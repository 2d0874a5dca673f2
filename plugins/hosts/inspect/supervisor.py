"""The task's own solver: one call, which either gives a reply or fails the sample."""

from __future__ import annotations

import logging
import math
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

import anyio
from inspect_ai.dataset import Sample
from inspect_ai.event import ErrorEvent, ModelEvent
from inspect_ai.log import EvalSpec, transcript
from inspect_ai.model import ChatMessage, ContentImage, get_model
from inspect_ai.scorer import SampleScore
from inspect_ai.solver import Generate, Solver, TaskState, solver
from inspect_ai.util import EarlyStop

from spatial_evals import prompt_changes
from spatial_evals.errors import ServiceError, SpatialEvalsError
from spatial_evals.plugins.hosts import shared
from spatial_evals.plugins.hosts.inspect.console import Closing
from spatial_evals.plugins.hosts.inspect.outputs import RECORD, generation_of, output_failure
from spatial_evals.plugins.hosts.inspect.scoring import Session
from spatial_evals.records import Prompt
from spatial_evals.runs.calls import SHORTEST_LIMIT, Calls
from spatial_evals.runs.responses import Failure, failure, of_error, of_exception, of_response

if TYPE_CHECKING:
    from pydantic import JsonValue

# What the running sample's transcript says of its calls, whichever solver made them.


def model_calls() -> list[ModelEvent]:
    return [event for event in transcript().events if isinstance(event, ModelEvent)]


def sample_error() -> str | None:
    return next((event.error.message for event in transcript().events if isinstance(event, ErrorEvent)), None)


def response_of(calls: list[ModelEvent]) -> Any:
    """The service's own JSON for the last call, if its status was 200 and Inspect keeps it."""
    call = calls[-1].call if calls else None
    return call.response if call and not call.error else None


def failure_of(state: TaskState) -> Failure | None:
    calls = model_calls()
    if error := sample_error():
        words = calls[-1].error if calls else None
        if found := of_response(response_of(calls)):
            return found
        if not words:
            return failure("other", error)
        status = re.search(r"Error code: (\d{3})\b", words)
        return of_error(words, int(status[1]) if status else None)
    found = output_failure(state.output.model_dump(), response_of(calls))
    if found or not calls or calls[-1].cache != "read":
        return found
    is_blank = not state.output.completion and state.output.stop_reason != "max_tokens"
    return failure("empty", "the cache holds an empty text, as it does for null") if is_blank else None


def outline_of(state: TaskState, prompt: Prompt) -> str:
    """The last call's conversation, with marks for the model's own earlier replies."""
    calls = [call for call in model_calls() if not call.error]
    if not calls:
        return "[no call to the model]"
    replies = {call.output.completion for call in calls[:-1]}
    lines: list[tuple[str, str]] = [(message.role, _text(message, replies)) for message in calls[-1].input]
    images = sum(isinstance(part, ContentImage) for message in calls[-1].input for part in message.content)
    if images != len(prompt.images):
        lines.append(("images", str(images)))
    if len(calls) > 1:
        lines.append(("solver", "made several calls; this is the last"))
    if state.output.completion != calls[-1].output.completion:
        lines.append(("solver", "changed the reply"))
    tools = [tool.model_dump(mode="json", exclude_none=True) for tool in calls[-1].tools]
    return prompt_changes.outline(prompt, lines, tools)


def _text(message: ChatMessage, replies: set[str]) -> str:
    if message.role == "tool":
        return "<<the tool's result>>"
    return (
        "<<the model's reply>>" if message.role == "assistant" and message.text in replies else message.text
    )


def sent_temperature(request: Any) -> float | None:
    """From a raw request. Some providers nest their settings."""
    if not isinstance(request, Mapping):
        return None
    found = (request.get("temperature"), *map(sent_temperature, request.values()))
    return next((value for value in found if isinstance(value, int | float)), None)


# One attempt at a task: what its calls gave, what they were sent with, and when it stops.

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
            failure = failure or failure_of(state)
            outline = None if failure else outline_of(state, self.session.prompts[item_id])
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
        recorded = prompt_changes.signature_field(self.outlines.values())
        asked = list(self.session.asked.values())
        self._description.update(shared.describe_run(self.session.evaluation, asked, recorded))
        self._description["sent"] = prompt_changes.kept(self.outlines)

    def _note_generation(self) -> None:
        for event in model_calls()[-1:]:
            settings = generation_of(event.config.model_dump(mode="json"), self.spec.model_args)
            wanted = settings.get("temperature")
            if event.call and wanted is not None and not self.spec.model.startswith("mockllm/"):
                settings["temperature"] = really = sent_temperature(event.call.request)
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


# The task's own solver: one call, which either gives a reply or fails the sample.

_TRIAL_RETRIES = 1  # Inspect's default is to retry for ever, and its clients retry twice within each try


@solver(name="ask")
def ask() -> Solver:
    async def solve(state: TaskState, generate: Generate) -> TaskState:
        attempt = current_attempt()
        if attempt is None:
            return await generate(state)
        settings: dict[str, Any] = {}
        if attempt.calls.on_trial and attempt.spec.model_generate_config.max_retries is None:
            settings["max_retries"] = _TRIAL_RETRIES
        if limit := attempt.token_limit or _room_for_thinking(attempt):
            settings["max_tokens"] = limit
        question = list(state.messages)
        while (failure := await _call(state, generate, settings)) and _change(settings, failure, attempt):
            state.messages = list(question)
        if not failure and not attempt.token_limit and settings.get("max_tokens") != limit:
            attempt.token_limit = settings["max_tokens"]
            attempt.notes.append(shared.lowered_limit_note(settings["max_tokens"]))
        if attempt.observe(state, failure) and failure:
            raise CallFailedError(failure)
        return state

    return solve


def _room_for_thinking(attempt: Attempt) -> int | None:
    """The provider's own limit, where a thinking budget would use up the benchmark's."""
    config, stated = attempt.spec.model_generate_config, shared.stated_token_limit(attempt.session.evaluation)
    if not stated or config.max_tokens or not (config.reasoning_effort or config.reasoning_tokens):
        return None
    own = get_model().api.max_tokens_for_config(config)
    return own if own and own > stated else None


async def _call(state: TaskState, generate: Generate, settings: dict[str, Any]) -> Failure | None:
    try:
        await generate(state, **settings)
    except Exception as error:
        calls = model_calls()
        if calls and calls[-1].error:
            return of_response(response_of(calls)) or of_exception(error)
        if calls and not calls[-1].output.choices:
            return failure_of(state)
        raise  # no fault of the service: a limit on the sample, say
    return failure_of(state)


def _change(settings: dict[str, Any], failure: Failure, attempt: Attempt) -> bool:
    """Change the settings if another try might then succeed, and say whether it might."""
    event = model_calls()[-1]
    if event.cache == "read":  # Inspect's --cache keeps failures too
        settings["cache"] = False
        return True
    if failure.hits_every_call and "max_retries" in settings and not attempt.calls.on_trial:
        del settings["max_retries"]  # the service works, so this call deserves Inspect's usual patience
        return True
    limit, stated = event.config.max_tokens, shared.stated_token_limit(attempt.session.evaluation)
    is_ours = "max_tokens" in settings or (
        limit == stated and not attempt.spec.model_generate_config.max_tokens
    )
    if failure.kind == "window" and limit and is_ours and limit // 2 >= SHORTEST_LIMIT:
        settings["max_tokens"] = limit // 2
        return True
    return False
