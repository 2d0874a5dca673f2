"""One connection to an Inspect model that serves as a judge."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from inspect_ai.model import ChatMessage, GenerateConfig, ModelAPI, ModelOutput, get_model

from spatial_evals.errors import OptionError
from spatial_evals.extend import extensions
from spatial_evals.plugins.hosts.inspect.console import plain_errors
from spatial_evals.plugins.hosts.inspect.messages import messages
from spatial_evals.records import Prompt

# The baselines as Inspect models: `--model spatial/NAME`.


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


# One connection to an Inspect model that serves as a judge.


class JudgeModel:
    def __init__(self, name: str, base_url: str | None, arguments: Mapping[str, Any], **settings: Any):
        # Inspect would retry for ever, and a run's own cache would repeat a rejected reply.
        self._config = GenerateConfig(max_retries=0, cache=False, **settings)
        try:
            self._model = get_model(name, base_url=base_url, memoize=False, **arguments)
        except Exception as error:
            reason = " ".join(str(error).replace("[bold]", "").replace("[/bold]", "").split())
            raise OptionError(f"Cannot set up the judge {name}: {reason}") from None
        self.base_url = self._model.api.base_url

    async def generate(self, prompt: Prompt, labels: Sequence[str]) -> tuple[str, str | None]:
        """The reply and, if it is unfinished, why."""
        output = await self._model.generate(messages(prompt, labels), config=self._config)
        cause = output.stop_reason if output.choices else "no choices"
        return output.completion, None if cause in ("stop", "unknown") else cause

    async def close(self) -> None:
        await self._model.api.aclose()
