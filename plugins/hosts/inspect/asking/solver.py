"""The task's own solver: one call, which either gives a reply or fails the sample."""

from __future__ import annotations

from typing import Any

from inspect_ai.model import get_model
from inspect_ai.solver import Generate, Solver, TaskState, solver

from spatial_evals.plugins.hosts import shared
from spatial_evals.plugins.hosts.calls import SHORTEST_LIMIT
from spatial_evals.plugins.hosts.failures import Failure, of_exception, of_response
from spatial_evals.plugins.hosts.inspect.asking import transcripts
from spatial_evals.plugins.hosts.inspect.asking.attempt import Attempt, CallFailedError, current_attempt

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
        calls = transcripts.model_calls()
        if calls and calls[-1].error:
            return of_response(transcripts.response_of(calls)) or of_exception(error)
        if calls and not calls[-1].output.choices:
            return transcripts.failure_of(state)
        raise  # no fault of the service: a limit on the sample, say
    return transcripts.failure_of(state)


def _change(settings: dict[str, Any], failure: Failure, attempt: Attempt) -> bool:
    """Change the settings if another try might then succeed, and say whether it might."""
    event = transcripts.model_calls()[-1]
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
