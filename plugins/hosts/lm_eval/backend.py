"""Finding lm-eval's back end, and refusing one that would silently lose part of a prompt."""

from __future__ import annotations

import inspect
import os
import traceback
import uuid
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from lm_eval.api.model import LM, CachingLM
from lm_eval.evaluator import simple_evaluate
from lm_eval.models.anthropic_llms import AnthropicChat
from lm_eval.models.api_models import TemplateAPI
from lm_eval.models.openai_completions import LocalChatCompletion
from lm_eval.utils import simple_parse_args_string

from spatial_evals.errors import OptionError, warn_once
from spatial_evals.evaluation import Evaluation
from spatial_evals.identity import Identity
from spatial_evals.plugins.hosts.lm_eval.logs import identity_from
from spatial_evals.signature import short_hash

TESTED_RELEASE = "0.4.13"
_WEIGHTS = (".safetensors", ".bin", ".pt", ".pth", ".gguf")
_SHORTEST_REPLY = 16  # tokens


class Found(NamedTuple):
    """The model of the run in progress."""

    backend: Any
    identity: Identity
    is_cached: bool  # by --use_cache


def require_tested_release() -> None:
    """Every part of lm-eval that we lean on without its promise is tested in one release."""
    if (installed := version("lm_eval")) != TESTED_RELEASE:
        raise OptionError(
            f"spatial-evals' tasks need lm-eval {TESTED_RELEASE}, and this is {installed}. "
            "With another release, "
            f"failed or cut-off replies could pass for answers. Install lm-eval=={TESTED_RELEASE}."
        )


def find(chat_template: Any) -> Found:
    """lm-eval tells a task neither its model nor that model's arguments, but the callers have both."""
    callers = [frame for frame, _ in traceback.walk_stack(inspect.currentframe())]
    held = [*(frame.f_locals.get("lm") for frame in callers), getattr(chat_template, "__self__", None)]
    model = next((one for one in held if isinstance(one, LM | CachingLM)), None)
    if model is None:
        raise OptionError(
            "The task cannot see the model, so it cannot tell whether prompts fit its window. "
            "Run it through lm_eval.evaluate or lm_eval.simple_evaluate, or with a chat template."
        )
    backend = model.lm if isinstance(model, CachingLM) else model
    entry = inspect.unwrap(simple_evaluate).__code__
    given = next((frame.f_locals for frame in callers if frame.f_code is entry), {})
    if isinstance(given.get("model"), str):
        arguments = given["model_args"] or {}
        identity = identity_from(
            given["model"], simple_parse_args_string(arguments) if isinstance(arguments, str) else arguments
        )
    elif isinstance(backend, TemplateAPI):
        identity = identity_from(
            type(backend).__name__, {"model": backend.model, "base_url": backend.base_url}
        )
    else:  # an object in memory, whose weights may be any
        identity = Identity(type(backend).__name__)
    return Found(backend, identity, backend is not model)


def model_key(identity: Identity) -> str:
    """Stands for the model in stores of replies. It changes with the weights in a folder that it names."""
    if identity.key is None:
        return uuid.uuid4().hex
    places = [
        Path(text) for text in (identity.name, *identity.arguments.values()) if isinstance(text, str) and text
    ]
    places += [places[0] / str(identity.arguments.get("subfolder", ""))]
    folders = filter(os.path.isdir, places)
    weights = [file for folder in folders for file in sorted(folder.iterdir()) if file.suffix in _WEIGHTS]
    weights += filter(os.path.isfile, places)
    return short_hash(
        [str(identity.key), *(str(file.stat().st_mtime_ns) for file in weights if file.exists())], 16
    )


def is_api(backend: Any) -> bool:
    return isinstance(backend, TemplateAPI)


def is_chat(backend: Any) -> bool:
    return isinstance(backend, LocalChatCompletion | AnthropicChat)


def check_chat(backend: Any, uses_chat_template: bool) -> None:
    if is_chat(backend) and not uses_chat_template:
        raise OptionError("A chat back end takes messages, not text. Add --apply_chat_template.")


def require_sight(backend: Any, task: str, evaluation: Evaluation) -> None:
    if not getattr(backend, "MULTIMODAL", False):
        entry = evaluation.entry
        blind = f" {entry.name}_blind asks without them." * ("blind" in entry.contexts)
        raise OptionError(
            f"{task} shows pictures, and the back end {type(backend).__name__} takes only text. Use "
            f"hf-multimodal, vllm-vlm or a chat API, or leave the task out.{blind} "
            "The group spatial_qa is spatial_core without its pictures."
        )


def check_images(backend: Any, per_question: int) -> None:
    if is_api(backend) and not isinstance(backend, LocalChatCompletion):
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
