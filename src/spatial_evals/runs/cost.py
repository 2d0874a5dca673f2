"""What a run will send, counted before it starts. No picture is drawn and no data is downloaded."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from spatial_evals.data.offline import without_downloads
from spatial_evals.errors import OptionError
from spatial_evals.evaluation import Evaluation
from spatial_evals.records import Item

TokenCounter = Callable[[Sequence[str]], list[float]]  # of each text

# Right for scene graphs, which are full of digits and make the dear runs. English prose has about 4.
_BYTES_PER_TOKEN = 2
_BATCH = 64  # prompts in memory at a time


def estimate_tokens(texts: Sequence[str]) -> list[float]:
    return [len(text.encode("utf-8", "replace")) / _BYTES_PER_TOKEN for text in texts]


def exact_counter(name: str) -> TokenCounter:
    """By the `tokenizer.json` of a Hugging Face model or of a folder, or by that file itself."""
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    path = Path(name).expanduser()
    try:
        if not path.exists():
            path = Path(hf_hub_download(name, "tokenizer.json"))
        tokenizer = Tokenizer.from_file(str(path / "tokenizer.json" if path.is_dir() else path))
    except Exception as error:  # tokenizers raises nothing narrower
        raise OptionError(
            f"Cannot load the tokenizer {name}: {str(error).strip().partition(chr(10))[0]:.200}\n"
            "Name a Hugging Face model or a folder that has a tokenizer.json, or leave out --tokenizer "
            "for an estimate."
        ) from None
    tokenizer.no_truncation()
    tokenizer.no_padding()

    def count(texts: Sequence[str]) -> list[float]:
        valid = [text.encode("utf-8", "replace").decode() for text in texts]
        return [len(tokens) for tokens in tokenizer.encode_batch_fast(valid, add_special_tokens=False)]

    return count


def most_requests(evaluation: Evaluation) -> int:
    """For one item. A model that explores is asked again after each step."""
    return 1 + evaluation.asking_context.steps


@dataclass(frozen=True, slots=True)
class Cost:
    """Tokens are those of the prompts' text: a model adds its own for pictures and its chat template."""

    requests: int = 0
    input_tokens: int = 0
    images: int = 0
    tokenizer: str | None = None  # None for an estimate
    is_most: bool = False  # as if a model that explores took every step
    longest: int = 0  # the tokens of one prompt, to set against a model's window

    def __add__(self, other: Cost) -> Cost:
        return Cost(
            self.requests + other.requests,
            self.input_tokens + other.input_tokens,
            self.images + other.images,
            self.tokenizer or other.tokenizer,
            self.is_most or other.is_most,
            max(self.longest, other.longest),
        )

    def to_dict(self) -> dict[str, Any]:
        return {
            "requests": self.requests,
            "input_tokens": self.input_tokens,
            "images": self.images,
            "tokens_estimated": self.tokenizer is None,
            "tokenizer": self.tokenizer,
            **({"with_every_step": True} if self.is_most else {}),
        }

    def __str__(self) -> str:
        how = f"by {self.tokenizer}" if self.tokenizer else "an estimate; --tokenizer NAME counts exactly"
        return (
            f"{self.requests:,} request{'s' * (self.requests != 1)}, "
            f"{self.images:,} image{'s' * (self.images != 1)} and "
            f"{'' if self.tokenizer else 'about '}{self.input_tokens:,} input tokens of text ({how})"
            f"{', if every step is taken, and without the tools and their results' * self.is_most}"
        )


class Meter:
    """Counts runs with one tokenizer, which is loaded now, or without one by an estimate."""

    def __init__(self, tokenizer: str | None = None):
        self._tokenizer = tokenizer
        self._count = estimate_tokens if tokenizer is None else exact_counter(tokenizer)

    def cost(self, evaluation: Evaluation, items: Sequence[Item] | None = None) -> Cost:
        """Of asking these items, by default the run's."""
        items = evaluation.items if items is None else items
        tokens: list[float] = []
        images = 0
        with without_downloads():
            for start in range(0, len(items), _BATCH):
                prompts = [evaluation.prompt(item) for item in items[start : start + _BATCH]]
                tokens += self._count([prompt.full_text for prompt in prompts])
                images += sum(len(prompt.images) for prompt in prompts)
        steps, calls = evaluation.asking_context.steps, most_requests(evaluation)
        images = images * calls + len(items) * calls * steps // 2  # each sends all the pictures so far
        total, longest = round(sum(tokens)) * calls, round(max(tokens, default=0))
        return Cost(len(items) * calls, total, images, self._tokenizer, steps > 0, longest)
