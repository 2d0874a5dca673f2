"""Our calls' way to a model's provider, below Inspect's merging of settings, which cannot leave one out."""

from __future__ import annotations

import traceback
from collections.abc import Callable, Collection
from functools import partial
from typing import Any

from inspect_ai.model import GenerateConfig, ModelCall, ModelOutput
from pydantic import BaseModel

from spatial_evals.plugins.hosts.defaults import Changes, changed, eased
from spatial_evals.plugins.hosts.inspect.local import Local
from spatial_evals.plugins.hosts.inspect.outputs import reply_of
from spatial_evals.plugins.hosts.inspect.transcripts import last_response
from spatial_evals.records import Failure
from spatial_evals.runs.responses import of_exception, read_response


class Provider:
    """Calls without those of our defaults that the model rejects. Under any solver, every call comes here."""

    def __init__(self, api: Any, temperature: float | None, limits: Collection[int | None]):
        """``temperature`` is our default, and ``limits`` are those on replies that no user chose."""
        self.api = api
        self.local: Local | None = None
        self.changes: Changes = {}
        self._temperature, self._limits = temperature, limits

    def is_default(self, config: GenerateConfig) -> bool:
        """Whether the limit on replies is the benchmark's or the provider's own."""
        own = self.api.max_tokens_for_config(config.model_copy(update={"max_tokens": None}))
        return bool(self._limits) and config.max_tokens in (*self._limits, own or self.api.max_tokens())

    async def generate(self, original: Any, input: Any, tools: Any, tool_choice: Any, config: Any) -> Any:
        if self.local:
            return await self.local.generate(input, tools, tool_choice, config, self.is_default(config))
        ours = {"max_tokens": config.max_tokens} if config.max_tokens and self.is_default(config) else {}
        if config.temperature is not None and config.temperature == self._temperature:
            ours["temperature"] = config.temperature
        changes = dict(self.changes)
        while True:
            last_response.set(None)
            sent = changed(ours, changes)
            try:
                result = await original(input, tools, tool_choice, config.model_copy(update=sent))
            except Exception as error:
                if withheld := _withheld(error):
                    return withheld
                if not (change := eased(sent, of_exception(error))):
                    raise
            else:
                why = _failure_in(result[0] if isinstance(result, tuple) else result)
                if not why:
                    self.changes = changed({**self.changes, **changes}, self.changes)
                if not (change := eased(sent, why)):
                    call = result[1] if isinstance(result, tuple) else None
                    last_response.set(call.response if call and not call.error else None)
                    return result
            changes |= change


def _failure_in(output: ModelOutput | Exception) -> Failure | None:
    return (
        of_exception(output) if isinstance(output, Exception) else reply_of("", output.model_dump()).failure
    )


def _withheld(error: Exception) -> tuple[ModelOutput, ModelCall] | None:
    """A filtered choice may have no message. Inspect raises at that, and only its variables still hold it."""
    for frame, _ in traceback.walk_tb(error.__traceback__):
        if isinstance(completion := frame.f_locals.get("completion"), BaseModel):
            body = completion.model_dump(warnings=False)
            last_response.set(body)
            if (reply := read_response("", body)) and reply.failure and not reply.failure.is_mendable:
                return ModelOutput.from_content("", "", "content_filter"), ModelCall.create({}, body)
    return None


def route(api: Any, current: Callable[[], Provider | None]) -> None:
    """Other tasks' calls still go to the provider as they are."""
    if getattr(api.generate, "func", None) is not _generate:
        api.generate = partial(_generate, api, api.generate, current)


async def _generate(
    api: Any, original: Any, current: Callable[[], Provider | None], /, *arguments: Any, **named: Any
) -> Any:
    provider = current()
    if provider is None or provider.api is not api:
        return await original(*arguments, **named)
    return await provider.generate(original, *arguments, **named)
