"""What a run will send, counted before it starts. No picture is drawn and no data is downloaded."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from spatial_evals.asking.tokens import estimate_tokens, exact_counter
from spatial_evals.data.offline import without_downloads
from spatial_evals.evaluation import Evaluation
from spatial_evals.records import Item

_BATCH = 64  # prompts in memory at a time


@dataclass(frozen=True, slots=True)
class Cost:
    """Tokens are those of the prompts' text: a model adds its own for pictures and its chat template."""

    requests: int = 0
    input_tokens: int = 0
    images: int = 0
    tokenizer: str | None = None  # None for an estimate

    def __add__(self, other: Cost) -> Cost:
        return Cost(
            self.requests + other.requests,
            self.input_tokens + other.input_tokens,
            self.images + other.images,
            self.tokenizer or other.tokenizer,
        )

    def to_dict(self) -> dict[str, Any]:
        return {
            "requests": self.requests,
            "input_tokens": self.input_tokens,
            "images": self.images,
            "tokens_estimated": self.tokenizer is None,
            "tokenizer": self.tokenizer,
        }

    def __str__(self) -> str:
        how = f"by {self.tokenizer}" if self.tokenizer else "an estimate; --tokenizer NAME counts exactly"
        return (
            f"{self.requests:,} request{'s' * (self.requests != 1)}, "
            f"{self.images:,} image{'s' * (self.images != 1)} and "
            f"{'' if self.tokenizer else 'about '}{self.input_tokens:,} input tokens of text ({how})"
        )


class Meter:
    """Counts runs with one tokenizer, which is loaded now, or without one by an estimate."""

    def __init__(self, tokenizer: str | None = None):
        self._tokenizer = tokenizer
        self._count = estimate_tokens if tokenizer is None else exact_counter(tokenizer)

    def cost(self, evaluation: Evaluation, items: Sequence[Item] | None = None, epochs: int = 1) -> Cost:
        """Of asking these items, by default the run's, ``epochs`` times."""
        items = evaluation.items if items is None else items
        tokens, images = 0.0, 0
        with without_downloads():
            for start in range(0, len(items), _BATCH):
                prompts = [evaluation.prompt(item) for item in items[start : start + _BATCH]]
                tokens += self._count([prompt.full_text for prompt in prompts])
                images += sum(len(prompt.images) for prompt in prompts)
        return Cost(len(items) * epochs, round(tokens) * epochs, images * epochs, self._tokenizer)
