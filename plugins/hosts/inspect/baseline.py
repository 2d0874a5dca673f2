"""The baselines as Inspect models: ``--model spatial/NAME``."""

from __future__ import annotations

from typing import Any

from inspect_ai.model import ChatMessage, GenerateConfig, ModelAPI, ModelOutput

from spatial_evals.extend import extensions
from spatial_evals.plugins.hosts.inspect.errors import plain_errors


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
