"""Inspect's models on our side: the baselines as ``--model spatial/NAME``, and a judge's connection."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

from inspect_ai.model import ChatMessage, GenerateConfig, Model, ModelAPI, ModelOutput, get_model

from spatial_evals.errors import OptionError
from spatial_evals.extend import extensions
from spatial_evals.failures import failure
from spatial_evals.plugins.hosts.inspect.console import plain_errors
from spatial_evals.plugins.hosts.inspect.messages import messages
from spatial_evals.plugins.hosts.inspect.outputs import reply_of
from spatial_evals.plugins.hosts.inspect.transcripts import with_response
from spatial_evals.records import Prompt, Reply
from spatial_evals.runs.responses import failed, of_exception


def plain_message(error: Exception) -> str:
    """An error of Inspect's on one line, without the markup for its console."""
    return " ".join(re.sub(r"\[/?(bold|blue)\]", "", str(error)).split())


def address_of(model: Model) -> str | None:
    """Where its requests go, or None for its provider's own server.

    Some providers leave an address from the environment, such as OPENAI_BASE_URL, to their client.
    """
    used = str(getattr(getattr(model.api, "client", None), "base_url", "")).rstrip("/")
    named = (value.rstrip("/") for name, value in os.environ.items() if name.endswith("BASE_URL"))
    return model.api.base_url or (used if used and used in named else None)


class BaselineAPI(ModelAPI):
    def __init__(
        self,
        model_name: str,
        base_url: str | None = None,
        api_key: str | None = None,
        config: GenerateConfig | None = None,
        **arguments: Any,
    ):
        super().__init__(model_name, base_url, api_key, config=config or GenerateConfig())
        with plain_errors():
            self._reply = extensions.baseline(model_name, arguments)

    async def generate(
        self, input: list[ChatMessage], tools: Any, tool_choice: Any, config: GenerateConfig
    ) -> ModelOutput:
        return ModelOutput.from_content(self.model_name, self._reply("\n\n".join(m.text for m in input)))

    async def count_text_tokens(self, text: str) -> int:
        return len(text.split())  # the default downloads a vocabulary


class JudgeModel:
    """One connection to an Inspect model that serves as a judge or a reader."""

    def __init__(
        self, role: str, name: str, base_url: str | None, arguments: Mapping[str, Any], **settings: Any
    ):
        # Inspect would retry for ever, and a run's own cache would repeat a rejected reply.
        self._config = GenerateConfig(max_retries=0, cache=False, **settings)
        try:
            self._model = get_model(name, base_url=base_url, memoize=False, **arguments)
        except Exception as error:
            raise OptionError(f"Cannot set up the {role} {name}: {plain_message(error)}") from None
        self.base_url = address_of(self._model)

    async def generate(self, prompt: Prompt, labels: Sequence[str]) -> Reply:
        asked = messages(prompt, labels)  # a picture that cannot be read is no fault of the judge
        try:
            output, response = await with_response(lambda: self._model.generate(asked, config=self._config))
        except Exception as error:
            found = of_exception(error)
            if "Timeout" in found.words.partition(":")[0]:
                found = failure("server", f"no reply within {self._config.attempt_timeout} s")
            return failed("", found)
        return reply_of("", output.model_dump(), response)

    async def close(self) -> None:
        await self._model.api.aclose()
