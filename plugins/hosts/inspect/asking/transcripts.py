"""What the running sample's transcript says of its calls, whichever solver made them."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from inspect_ai.event import ErrorEvent, ModelEvent
from inspect_ai.log import transcript
from inspect_ai.model import ChatMessage, ContentImage
from inspect_ai.solver import TaskState

from spatial_evals import sent
from spatial_evals.plugins.hosts.failures import Failure, failure, of_error, of_response
from spatial_evals.plugins.hosts.inspect.outputs import output_failure
from spatial_evals.records import Prompt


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
    return sent.outline(prompt, lines, tools)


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
