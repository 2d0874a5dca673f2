"""The baselines as lm-eval models. ``lm_baseline.NAME`` is the class behind ``--model spatial/NAME``."""

from __future__ import annotations

from typing import Any, NoReturn

from lm_eval.api.model import LM

from spatial_evals.errors import OptionError
from spatial_evals.extend import extensions
from spatial_evals.plugins.hosts.lm_eval.console import print_errors_plainly


class _Baseline(LM):
    baseline: str
    MULTIMODAL = True  # it takes pictures and ignores them, as in Inspect

    def __init__(
        self, batch_size: Any = None, max_batch_size: Any = None, device: Any = None, **arguments: Any
    ):
        super().__init__()
        print_errors_plainly()
        self._reply = extensions.baseline(self.baseline, arguments)

    def generate_until(self, requests: list[Any], disable_tqdm: bool = False) -> list[str]:
        return [self._reply(request.args[0]) for request in requests]

    def loglikelihood(self, requests: list[Any], disable_tqdm: bool = False) -> NoReturn:
        raise OptionError(f"spatial/{self.baseline} only writes answers. Use it with spatial-evals' tasks.")

    loglikelihood_rolling = loglikelihood

    @property
    def tokenizer_name(self) -> str:
        return "none"

    def apply_chat_template(
        self, chat_history: list[dict[str, str]], add_generation_prompt: bool = True
    ) -> str:
        return "\n\n".join(message["content"] for message in chat_history)


def __getattr__(name: str) -> type:
    if name not in extensions.component_names("baselines"):
        raise AttributeError(name)
    return type(name, (_Baseline,), {"baseline": name})
