"""What the running sample's transcript says of its calls, whichever solver made them."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from contextvars import Context, ContextVar
from dataclasses import replace
from typing import Any

from inspect_ai.event import ErrorEvent, ModelEvent, SampleInitEvent, SampleLimitEvent
from inspect_ai.log import transcript
from inspect_ai.model import ChatMessage, ContentImage, ModelOutput
from inspect_ai.solver import TaskState

from spatial_evals import prompt_changes
from spatial_evals.cut_prompts import with_words
from spatial_evals.errors import OptionError
from spatial_evals.failures import failure
from spatial_evals.plugins.hosts.inspect.outputs import reply_of
from spatial_evals.records import Prompt, Reply, Walk
from spatial_evals.runs.responses import failed, of_error, of_exception, pictured, reply_to

OTHER_SOLVER = "The context explore is a solver of its own, and takes no other. Leave yours out, or use tour."
# A transcript keeps only a sample's first few responses.
last_response: ContextVar[Any] = ContextVar("spatial_evals_response", default=None)


def model_calls() -> list[ModelEvent]:
    return [event for event in transcript().events if isinstance(event, ModelEvent)]


async def with_response(call: Callable[[], Awaitable[ModelOutput]]) -> tuple[ModelOutput, Any]:
    """A call's output, and the service's own response, which says more of how the reply ended."""

    async def made() -> tuple[ModelOutput, Any]:
        output = await call()
        return output, next((e.call.response for e in model_calls() if e.output == output and e.call), None)

    if any(isinstance(event, SampleInitEvent) for event in transcript().events):
        return await made()
    # A transcript keeps only its first few responses. Outside a sample, a new context has a new one.
    return await Context().run(asyncio.ensure_future, made())


def sample_error() -> str | None:
    return next((event.error.message for event in transcript().events if isinstance(event, ErrorEvent)), None)


def reply_in(state: TaskState, raised: Exception | None = None) -> Reply:
    """How the sample's last call ended. ``raised`` is its error, where the sample has not failed yet."""
    item_id, calls = str(state.sample_id), model_calls()
    last = calls[-1] if calls else None
    response = last.call.response if last and last.call and not last.call.error else None
    if last and not last.call and last.cache != "read":
        response = last_response.get()
    if error := raised or sample_error():
        if response is not None and (reply := reply_to(item_id, response)).failure:
            return reply  # its status was 200, and Inspect could not read it
        if raised:
            return failed(item_id, of_exception(raised))
        return failed(item_id, of_error(last.error) if last and last.error else failure("other", str(error)))
    reply = reply_of(item_id, state.output.model_dump(), response)
    if last and last.cache == "read" and reply.content == "" and not (reply.truncated or _calls_tools(state)):
        return failed(item_id, failure("empty", "the cache holds an empty text, as it does for null"))
    if not last:
        return reply
    return pictured(with_words(reply, "\n".join(message.text for message in last.input)), _pictures(last))


def with_every_call(reply: Reply) -> Reply:
    """Another solver may make several calls for one reply. A sum is known only if all its parts are."""
    earlier = [call for call in model_calls() if not call.error][:-1]
    if not (earlier and reply.usage):
        return reply
    each = [
        reply_of("", call.output.model_dump(), call.call and call.call.response).usage for call in earlier
    ]
    sums: dict[str, Any] = {}
    for name in ("input_tokens", "output_tokens", "seconds"):
        parts = [usage and getattr(usage, name) for usage in (*each, reply.usage)]
        sums[name] = None if None in parts else sum(filter(None, parts))
    return replace(reply, usage=replace(reply.usage, last_input_tokens=reply.usage.input_tokens, **sums))


def _pictures(call: ModelEvent) -> int:
    return sum(isinstance(part, ContentImage) for message in call.input for part in message.content)


def _calls_tools(state: TaskState) -> bool:
    return bool(state.output.choices and state.output.message.tool_calls)


def after_walk(state: TaskState, reply: Reply, walk: Walk) -> Reply:
    """A walk's last reply. Words beside a move are no answer, and the agent has looked for cuts itself."""
    if not state.tools and any(not call.error for call in model_calls()):
        raise OptionError(OTHER_SOLVER)
    reply = with_every_call(replace(reply, usage=reply.usage and replace(reply.usage, input_words=None)))
    if _calls_tools(state) and not reply.failure:
        limit = next((one for one in transcript().events if isinstance(one, SampleLimitEvent)), None)
        reply = replace(reply, content="", truncated=reply.truncated or limit is not None)
        if limit and limit.type in ("time", "working", "operator"):  # which says nothing of the model
            reply = replace(reply, failure=failure("other", limit.message))
    return reply.after(walk)


def conversation_in(state: TaskState, prompt: Prompt, is_walk: bool) -> str:
    """The last call's conversation, with marks for the model's own earlier replies.

    Of a walk it is the first call's, as the tools and all that follows are the context's own.
    """
    calls = [call for call in model_calls() if not call.error]
    if not calls:
        return "[no call to the model]"
    if is_walk:
        return prompt_changes.conversation(prompt, [(one.role, one.text) for one in calls[0].input])
    replies = {call.output.completion for call in calls[:-1]}
    lines: list[tuple[str, str]] = [(message.role, _text(message, replies)) for message in calls[-1].input]
    if (images := _pictures(calls[-1])) != len(prompt.images):
        lines.append(("images", str(images)))
    if len(calls) > 1:
        lines.append(("solver", "made several calls; this is the last"))
    if state.output.completion != calls[-1].output.completion:
        lines.append(("solver", "changed the reply"))
    tools = [tool.model_dump(mode="json", exclude_none=True) for tool in calls[-1].tools]
    return prompt_changes.conversation(prompt, lines, tools)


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
