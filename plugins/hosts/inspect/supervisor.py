"""One attempt at a task: its calls, what they were sent with, when it stops, and its score."""

from __future__ import annotations

import logging
import math
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import anyio
from inspect_ai.dataset import Sample
from inspect_ai.log import EvalSpec
from inspect_ai.model import CachePolicy, get_model
from inspect_ai.scorer import SampleScore
from inspect_ai.solver import Generate, Solver, TaskState, solver
from inspect_ai.util import EarlyStop
from tenacity import AsyncRetrying

from spatial_evals import prompt_changes
from spatial_evals.errors import OptionError, SpatialEvalsError
from spatial_evals.evaluation import Evaluation
from spatial_evals.failures import retry_policy
from spatial_evals.identity import Identity
from spatial_evals.plugins.hosts import asking, defaults, summary
from spatial_evals.plugins.hosts.inspect import transcripts
from spatial_evals.plugins.hosts.inspect.console import Closing
from spatial_evals.plugins.hosts.inspect.local import Local, is_local
from spatial_evals.plugins.hosts.inspect.models import address_of
from spatial_evals.plugins.hosts.inspect.outputs import RECORD, generation_of, recorded_reply, scored_reply
from spatial_evals.plugins.hosts.inspect.provider import Provider, route
from spatial_evals.records import Failure, Item, Prompt, Reply
from spatial_evals.runs.calls import Calls
from spatial_evals.runs.log import describe_run

if TYPE_CHECKING:
    from pydantic import JsonValue

    from spatial_evals.scene.walking.camera import WalkingCamera

# The trial lasts until a first call is answered. Meanwhile only a few calls are made at a time.
_LONGEST_TRIAL = 60  # seconds. A batch, or a slow model, must not hold the other calls back for longer
_TRIAL_RETRIES = 1  # Inspect's default is to retry for ever, and its clients retry twice within each try
_TRIES = 3  # of a call whose response Inspect could not read, and so does not retry
_MARK = "The call failed"
# One task may run on several models at once. Each sample inherits its own attempt's context.
_current: ContextVar[Attempt | None] = ContextVar("spatial_evals_attempt", default=None)


class CallFailedError(SpatialEvalsError):
    """Marks a sample as one that a rerun asks again."""

    def __init__(self, failure: Failure):
        super().__init__(f"{_MARK}: {failure.words}")


# Inspect would print several lines for each failed sample. The summary gives each cause once.
logging.getLogger("inspect_ai._eval.task.run").addFilter(lambda record: _MARK not in record.getMessage())


class Supervisor:
    """The task's ``early_stopping``, which is how a task learns of its start, its samples and its end."""

    def __init__(self, evaluation: Evaluation, prompts: dict[str, Prompt]):
        self.evaluation, self.prompts = evaluation, prompts  # the prompts by id, once they are built
        self.quiet = False
        self.rerun = "`inspect eval-retry LOG` asks what is left."
        self.afresh: str | None = (
            "Then start a new run without --cache. A cache or a retry keeps old replies."
        )
        self.last: Attempt | None = None

    def __deepcopy__(self, memo: Any) -> Supervisor:
        return self  # Inspect copies a task's metrics

    @property
    def attempt(self) -> Attempt | None:
        """The one that the caller is part of. None under `inspect score`."""
        attempt = _current.get()
        return attempt if attempt and attempt.supervisor is self else None

    async def start_task(self, task: EvalSpec, samples: list[Sample], epochs: int) -> str:
        asked = [self.evaluation.items_by_id[str(sample.id)] for sample in samples]
        self.last = attempt = Attempt(self, task, asked, epochs)
        _current.set(attempt)
        try:
            attempt.take_model()
            if len(self.prompts) < len(asked):
                self.evaluation.check(asked)
            attempt.describe()
        except SpatialEvalsError as error:
            attempt.closing.fail(error)
        return "spatial_evals"

    async def schedule_sample(self, id: str | int, epoch: int) -> EarlyStop | None:
        attempt = running()
        while (turn := attempt.calls.admit()) == "wait":
            with anyio.CancelScope(deadline=attempt.trial_ends) as scope:
                await attempt.changed.wait()
            if scope.cancelled_caught and anyio.current_time() >= attempt.trial_ends:
                attempt.calls.on_trial = False
        attempt.scheduled[str(id), epoch] = turn == "go"
        return EarlyStop(id=id, epoch=epoch, reason="The calls before it failed.") if turn == "stop" else None

    async def complete_sample(self, id: str | int, epoch: int, scores: dict[str, SampleScore]) -> None:
        attempt = running()
        reply = Reply(str(id), "")
        for score in scores.values():
            if scored := scored_reply(score.score.metadata, score.sample_metadata):
                attempt.scored[reply.id, epoch] = reply = scored
                attempt.add_sent(reply.id, (score.sample_metadata or {}).get(RECORD, {}).get("sent"))
        if (reply.id, epoch) not in attempt.scheduled:
            attempt.calls.take_over({(reply.id, epoch): reply})

    async def complete_task(self) -> dict[str, JsonValue]:
        attempt = running()
        try:
            try:
                attempt.calls.check(self.rerun, self.afresh)
            finally:
                attempt.describe()
            attempt.score()
        except SpatialEvalsError as error:
            attempt.closing.fail(error)
        return {}


def running() -> Attempt:
    """Each sample calls this before its model, so that a change in Inspect stops the run there."""
    if (attempt := _current.get()) is None:
        raise SpatialEvalsError(
            "This release of Inspect does not tell the task of its start, so failed calls could not be told "
            "from answers. Keep the task's early_stopping, or install the release that the manual names."
        )
    return attempt


class Attempt:
    """One run of the task on one model. A retry is another."""

    def __init__(self, supervisor: Supervisor, spec: EvalSpec, asked: list[Item], epochs: int):
        self.supervisor, self.spec, self.asked = supervisor, spec, asked
        self.evaluation = supervisor.evaluation
        self.identity = Identity.served("inspect", spec.model, spec.model_args, address_of(get_model()))
        self.calls = Calls(self.evaluation, len(asked) * epochs)
        self.closing = Closing(spec.task_id, supervisor.quiet)
        self.scheduled: dict[tuple[str, int], bool] = {}  # by item and epoch, whether it may be asked
        self.scored: dict[tuple[str, int], Reply] = {}
        self.cameras: dict[tuple[str, int], WalkingCamera] = {}  # of the samples that are exploring
        self.table: dict[str, float] | None = None  # the results, at the end
        given, generation = spec.model_generate_config, self.evaluation.entry.generation
        limits = [] if given.max_tokens else [asking.stated_token_limit(self.evaluation)]
        self.provider = Provider(get_model().api, generation.temperature, limits)
        self._notes: list[str] = []
        self.is_prepared = False
        self.changed = anyio.Event()  # a call has ended, or the trial has more time
        self.trial_ends = anyio.current_time() + _LONGEST_TRIAL
        self._generation: dict[str, Any] = {}
        self._sent: dict[str, str] = {}

    def observe(self, state: TaskState, reply: Reply | None = None) -> Reply:
        """Note how a sample's asking ended. Only the first call for a sample counts."""
        item_id = str(state.sample_id)
        if RECORD not in state.metadata:
            if camera := self.cameras.pop((item_id, state.epoch), None):
                reply = transcripts.after_walk(state, reply or transcripts.reply_in(state), camera.record)
            reply = reply or transcripts.with_every_call(transcripts.reply_in(state))
            is_batched = self.provider.local or any(call.config.batch for call in transcripts.model_calls())
            if is_batched and reply.usage:  # its time is that of a queue, and of others' replies
                reply = replace(reply, usage=replace(reply.usage, seconds=None))
            prompt = self.supervisor.prompts.get(item_id)
            sent = None
            if not reply.failure:
                sent = transcripts.conversation_in(state, prompt, bool(camera)) if prompt else None
                state.output.completion = reply.content
                if not self._generation:
                    self._note_generation()
            state.metadata[RECORD] = {"truncated": False, **reply.facts, "sent": sent}
            self.add_sent(item_id, sent)
            self.calls.record((item_id, state.epoch), reply)
            self._wake()
        return recorded_reply(item_id, state.metadata, {"completion": state.output.completion})

    def conclude(self, state: TaskState, reply: Reply) -> None:
        """A solver's last word: the reply is the sample's, or fails it."""
        if found := self.observe(state, reply).failure:
            raise CallFailedError(found)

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

    def add_sent(self, item_id: str, conversation: str | None) -> None:
        if conversation is not None and item_id not in self._sent:
            self._sent[item_id] = conversation
            if len(self._sent) == 1:  # so that an interrupted run's log has it too
                self.describe()

    def describe(self) -> None:
        """Bring the log's header up to date. Without ``sent``, its reader goes by Inspect's own header."""
        notes = [*self.evaluation.notes, *self.notes]
        described = describe_run(
            self.evaluation,
            self.asked,
            self._sent or None,
            generation=defaults.with_changes(self._generation, self.provider.changes),
            notes=notes,
            identity=self.identity,
            # In a retry's log, later replies from a larger window would hide these.
            cut=[[*call, why.words] for call, why in self.calls.cut.items()],
        )
        self.spec.metadata = (self.spec.metadata or {}) | {"spatial_evals": described}

    def score(self) -> None:
        if not self.scored:  # --no-score, or another scorer
            return
        epochs: dict[int, list[Reply]] = defaultdict(list)
        # Under another solver it is the scorer that fails a sample, which then has no score.
        failed: dict[Any, Reply] = {
            call: Reply(call[0], None, failure=why) for call, why in self.calls.failures.items()
        }
        for (_, epoch), reply in (failed | self.scored).items():
            epochs[epoch].append(reply)
        recorded = prompt_changes.signature_field(self._sent.values())
        facts: dict[str, Any] = {"model": self.identity.name, "recorded": recorded, "notes": self.notes}
        ids = [item.id for item in self.asked]
        runs = [replace(self.evaluation.run(epochs[epoch], **facts), asked=ids) for epoch in sorted(epochs)]
        reports = list(map(self.evaluation.score, runs))
        means = summary.mean_table(self.evaluation, reports)
        self.closing.summarise(summary.conclude(self.evaluation, reports, means, self.supervisor.rerun))
        self.table = summary.shown(self.evaluation, means)

    def _note_generation(self) -> None:
        for event in transcripts.model_calls()[-1:]:
            settings = generation_of(event.config.model_dump(mode="json"), self.spec.model_args)
            wanted = settings.get("temperature")
            if self.provider.local and self.provider.is_default(event.config):
                settings["max_tokens"] = self.evaluation.entry.generation.max_tokens
            if event.call and wanted is not None and not self.spec.model.startswith("mockllm/"):
                settings["temperature"] = really = transcripts.sent_temperature(event.call.request)
                if really != wanted and "temperature" not in self.provider.changes:
                    used = "the service's default holds" if really is None else f"it sends {really:g}"
                    self._notes.append(
                        f"Inspect does not send the temperature {wanted:g} to {self.spec.model}: {used}, "
                        "so replies may differ from run to run."
                    )
            self._generation = settings

    @property
    def notes(self) -> list[str]:
        return [*self._notes, *defaults.notes_on(self.provider.changes)]

    def take_model(self) -> None:
        """Raises for a model that could not take these prompts."""
        if is_local(api := self.provider.api):
            self.provider.local = Local(api, self.evaluation)
            self.evaluation = self.provider.local.evaluation
        if self.evaluation.asking_context.explores and self.spec.solver:
            raise OptionError(transcripts.OTHER_SOLVER)
        route(api, lambda: attempt.provider if (attempt := _current.get()) else None)


@solver(name="ask")
def ask() -> Solver:
    """One call, which either gives a reply or fails the sample."""

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        running().conclude(state, await one_call(state, generate))
        return state

    return solve


async def one_call(state: TaskState, generate: Generate) -> Reply:
    """The model's reply to the sample's messages, after any tries that Inspect would not make itself."""
    attempt, question = running(), list(state.messages)
    settings, limit = _settings(attempt), _room_for_thinking(attempt)
    settings |= {"max_tokens": limit} if limit else {}

    async def call() -> Reply:
        state.messages = list(question)
        try:
            await generate(state, "none", **settings)  # or a model that calls a tool is asked for ever
        except Exception as error:
            calls = transcripts.model_calls()
            if not calls or (calls[-1].output.choices and not calls[-1].error):
                raise  # no fault of the service: a limit on the sample, say
            return transcripts.reply_in(state, error if calls[-1].error else None)
        return transcripts.reply_in(state)

    retrying = AsyncRetrying(**retry_policy(_TRIES, lambda found: found.kind == "garbled"))
    reply: Reply = await retrying(call)
    while reply.failure and _change(settings, reply, attempt):
        reply = await retrying(call)
    return reply


def _settings(attempt: Attempt) -> dict[str, Any]:
    config, settings = attempt.spec.model_generate_config, dict[str, Any]()
    if attempt.calls.on_trial and config.max_retries is None:
        settings["max_retries"] = _TRIAL_RETRIES
    if config.cache:  # Inspect's cache knows a model by little more than its name
        policy = config.cache if isinstance(config.cache, CachePolicy) else CachePolicy()
        scopes = policy.scopes | {"spatial_evals_model": str(attempt.identity.key)}
        settings["cache"] = policy.model_copy(update={"scopes": scopes})
    return settings


def _room_for_thinking(attempt: Attempt) -> int | None:
    """The provider's own limit, where a thinking budget would use up the benchmark's."""
    config, stated = attempt.spec.model_generate_config, asking.stated_token_limit(attempt.evaluation)
    if not stated or config.max_tokens or not (config.reasoning_effort or config.reasoning_tokens):
        return None
    own = get_model().api.max_tokens_for_config(config)
    return own if own and own > stated else None


def _change(settings: dict[str, Any], reply: Reply, attempt: Attempt) -> bool:
    """Change the settings if another try might then succeed, and say whether it might."""
    if transcripts.model_calls()[-1].cache == "read":  # Inspect's --cache keeps failures too
        settings["cache"] = False
        return True
    if reply.failure and reply.failure.may_pass and "max_retries" in settings and not attempt.calls.on_trial:
        del settings["max_retries"]  # the service works, so this call deserves Inspect's usual patience
        return True
    return False
