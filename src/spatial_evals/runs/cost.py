"""What a run will send, counted before it starts. No picture is drawn and no data is downloaded."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from spatial_evals.data.offline import without_downloads
from spatial_evals.errors import OptionError
from spatial_evals.evaluation import Evaluation
from spatial_evals.records import Item

# Counting a text's tokens: exactly with a tokenizer, or as an estimate without one.

TokenCounter = Callable[[Sequence[str]], float]  # of all the texts together

# About one token each for a byte-level BPE that, like SmolLM2's, Qwen's and Gemma's, splits digits.
_PIECES = re.compile(r" ?[A-Z]{0,2}[a-z]{1,10}| ?[A-Z]{1,3}| ?[!-/:-@\[-`{-~]{1,3}|[ \t]{1,16}|[0-9]")
# Other languages in Latin letters break into shorter pieces. Their prose lacks the small words of English.
_FOREIGN_PIECES = re.compile(r" ?[A-Za-z]{1,3}| ?[!-/:-@\[-`{-~]{1,3}|[ \t]{1,16}|[0-9]")
_PROSE = re.compile(r"[^\W\d](?: [^\W\d]{1,40}){3}")
_SMALL_WORDS = (
    "the|of|and|or|with|at|on|to|for|from|about|not|one|each|it|its|my|you|your|are|that|this|there"
    "|what|which|where|how"
)
_ENGLISH = re.compile(rf"\b(?:{_SMALL_WORDS})\b", re.I)
# Further tokens for each character, by script. One of any other script costs a token for each of its bytes.
_SCRIPTS = (
    (re.compile(r"[\u0080-\u024f\u1e00-\u1eff]"), 1.5),  # accented Latin
    (re.compile(r"[\u0370-\u03ff]"), 0.85),  # Greek
    (re.compile(r"[\u0400-\u052f]"), 0.75),  # Cyrillic
    (re.compile(r"[\u0590-\u06ff]"), 1.05),  # Hebrew, Arabic
    (re.compile(r"[\u0900-\u097f]"), 1.15),  # Devanagari
    (re.compile(r"[\u0980-\u0a7f\u0b80-\u0bff\u0d00-\u0d7f]"), 2.0),  # Bengali, Gurmukhi, Tamil, Malayalam
    (re.compile(r"[\u0e00-\u0e7f\u10a0-\u10ff]"), 1.9),  # Thai, Georgian
    (re.compile(r"[\u2000-\u206f\u3000-\u303f\uff00-\uffef]"), 1.0),  # punctuation
    (re.compile(r"[\u3040-\u30ff]"), 1.55),  # kana
    (re.compile(r"[\u4e00-\u9fff]"), 1.9),  # Han
    (re.compile(r"[\uac00-\ud7af]"), 2.4),  # Hangul
)


def estimate_tokens(texts: Sequence[str]) -> float:
    """Close to SmolLM2's count. `benchmarks/token_estimate.py` measures how close."""
    return sum(_block_tokens(block) + 2 for text in texts for block in text.split("\n\n")) - 2 * len(texts)


@lru_cache(maxsize=512)  # a scene's text recurs in each of its questions
def _block_tokens(block: str) -> float:
    return sum(map(_line_tokens, block.split("\n"))) + block.count("\n")


@lru_cache(maxsize=1 << 15)
def _line_tokens(line: str) -> float:
    is_foreign = _PROSE.search(line) and not _ENGLISH.search(line)
    rest, pieces = (_FOREIGN_PIECES if is_foreign else _PIECES).subn("", line)
    tokens = float(pieces)
    for script, rate in _SCRIPTS if rest else ():
        rest, characters = script.subn("", rest)
        tokens += rate * characters
    return tokens + len(rest.encode("utf-8", "replace"))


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

    def count(texts: Sequence[str]) -> float:
        valid = [text.encode("utf-8", "replace").decode() for text in texts]
        return sum(map(len, tokenizer.encode_batch_fast(valid, add_special_tokens=False)))

    return count


# What a run will send, counted before it starts. No picture is drawn and no data is downloaded.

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
