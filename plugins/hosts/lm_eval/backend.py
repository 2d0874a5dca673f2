"""Refusing lm-eval back ends that would silently lose part of a prompt."""

from __future__ import annotations

import inspect
import itertools
import traceback
from collections.abc import Sequence
from typing import Any

from lm_eval.api.model import hash_args

from spatial_evals.errors import OptionError, warn_once

_SHORTEST_REPLY = 16  # tokens
UNSEEN = (
    "The task cannot see the model, so it cannot tell whether prompts fit its window, and gives no scores. "
    "Run it through lm_eval.evaluate or lm_eval.simple_evaluate, or with a chat template."
)


def _is_a(backend: Any, class_name: str) -> bool:
    # By name: importing a back end's module to compare classes would load its libraries.
    return any(base.__name__ == class_name for base in type(backend).__mro__)


def find(chat_template: Any) -> Any:
    """The model of the run in progress. lm-eval hands it to a task only inside the chat template.

    Without one, the nearest caller with a model in `lm` has it. If none does, nothing can be checked,
    and the task refuses to score.
    """
    frames = (frame for frame, _ in traceback.walk_stack(inspect.currentframe()))
    held = (frame.f_locals.get("lm") for frame in frames)
    for candidate in itertools.chain([getattr(chat_template, "__self__", None)], held):
        if _is_a(candidate, "CachingLM"):
            return vars(candidate)["lm"]
        if any(
            base.__module__ == "lm_eval.api.model" and base.__name__ == "LM"
            for base in type(candidate).__mro__
        ):
            return candidate
    warn_once(UNSEEN)
    return None


def is_api(backend: Any) -> bool:
    return _is_a(backend, "TemplateAPI")


def is_chat(backend: Any) -> bool:
    return _is_a(backend, "LocalChatCompletion") or _is_a(backend, "AnthropicChat")


def forget_empty_replies(backend: Any, requests: Sequence[Any]) -> None:
    """--use_cache keeps whatever stood for a failed call, which a rerun must ask again."""
    cache = getattr(getattr(backend, "cache_hook", None), "dbdict", None)
    if cache is not None and (empty := {key for key, reply in cache.items() if reply in ("", None)}):
        for key in empty.intersection(hash_args("generate_until", request.args) for request in requests):
            del cache[key]


def check_chat(backend: Any, uses_chat_template: bool) -> None:
    if is_chat(backend) and not uses_chat_template:
        raise OptionError("A chat back end takes messages, not text. Add --apply_chat_template.")


def check_images(backend: Any, per_question: int) -> None:
    if is_api(backend) and not _is_a(backend, "LocalChatCompletion"):
        raise OptionError(
            f"The back end {type(backend).__name__} cannot send images. Use local-chat-completions, "
            "openai-chat-completions, hf-multimodal or vllm-vlm."
        )
    limit = getattr(backend, "max_images", None)
    if limit is not None and limit < per_question:
        raise OptionError(
            f"Questions have up to {per_question} images, but the back end would send only {limit}. "
            f"Add max_images={per_question} to --model_args, or use one tiled image."
        )


def reply_budget(backend: Any, prompts: Sequence[Any], wanted: int, may_lower: bool, has_images: bool) -> int:
    """The most tokens a reply may take. Back ends make room by cutting the start, which is the scene."""
    cuts_prompts = backend.tokenized_requests if is_api(backend) else hasattr(backend, "tok_encode")
    window = getattr(backend, "max_length", None) if cuts_prompts else None
    if not isinstance(window, int):
        return wanted
    longest = max(
        (len(backend.tok_encode(prompt)) for prompt in prompts if isinstance(prompt, str)), default=0
    )
    room = window - longest
    if getattr(backend, "backend", None) == "seq2seq":  # the reply has a window of its own
        room = window if room >= 0 else room
    if has_images and may_lower:
        room //= 4  # the rest is for image tokens, which only the processor can count
    if room < (min(wanted, _SHORTEST_REPLY) if may_lower else wanted):
        raise OptionError(
            f"The longest prompt has {longest:,} tokens and the model's window is {window:,}. To fit the "
            "reply as well, lm-eval would cut off the start of the scene. Raise max_length in "
            "--model_args, lower max_gen_toks in --gen_kwargs, or set spatial_max_objects in --metadata."
        )
    if room < wanted:
        warn_once(
            f"Replies are limited to {room:,} tokens, so that whole prompts fit a window of {window:,}."
        )
    return min(room, wanted)
