"""A prompt as Inspect's chat messages."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from inspect_ai.event import ModelEvent, StateEvent, ToolEvent
from inspect_ai.log import transcript
from inspect_ai.model import (
    ChatMessage,
    ChatMessageSystem,
    ChatMessageUser,
    Content,
    ContentImage,
    ContentText,
)
from inspect_ai.solver import TaskState

from spatial_evals.plugins.hosts.asking import data_url
from spatial_evals.records import Prompt


def messages(prompt: Prompt, labels: Sequence[str] = ()) -> list[ChatMessage]:
    """Images come before the text or, given ``labels``, after it, each following its label."""
    images = [ContentImage(image=data_url(asset.path())) for asset in prompt.images]
    parts: list[Content] = [*images, ContentText(text=prompt.text)]
    if labels:
        parts = parts[-1:]
        for label, image in zip(labels, images, strict=True):
            parts += [ContentText(text=label), image]
    user = ChatMessageUser(content=parts if images else prompt.text)
    return [ChatMessageSystem(content=prompt.system), user] if prompt.system else [user]


# Keeping Inspect's log from storing a copy of the pictures for every question.

_NOTE = "[image sent, but not logged; -T log_images=true keeps it]"
_LONGEST_TEXT_WITHOUT_SPACES = 1000  # anything longer in a raw request is an encoded image


async def replace_logged_images(state: TaskState) -> None:
    """Runs after a sample is scored and before it is logged."""
    state.messages = [_without_images(message) for message in state.messages]
    for event in transcript().events:
        if isinstance(event, ModelEvent):
            event.input = [_without_images(message) for message in event.input]
            if event.call:
                event.call.request = _without_encoded(event.call.request)
        elif isinstance(event, ToolEvent) and isinstance(event.result, list):
            event.result = _parts_without_images(event.result)
        elif isinstance(event, StateEvent):
            for change in event.changes:
                change.value = _without_encoded(change.value)
                change.replaced = _without_encoded(change.replaced)


def _without_images(message: ChatMessage) -> ChatMessage:
    if isinstance(message.content, str):
        return message
    return message.model_copy(update={"content": _parts_without_images(message.content)})


def _parts_without_images(parts: Sequence[Any]) -> list[Any]:
    return [ContentText(text=_NOTE) if isinstance(part, ContentImage) else part for part in parts]


def _without_encoded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_encoded(part) for key, part in value.items()}
    if isinstance(value, list):
        return [_without_encoded(part) for part in value]
    if isinstance(value, str) and " " not in value:
        return _NOTE if value.startswith("data:") or len(value) > _LONGEST_TEXT_WITHOUT_SPACES else value
    return value
