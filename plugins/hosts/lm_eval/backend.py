"""Finding lm-eval's back end, and refusing one that would silently lose part of a prompt."""

from __future__ import annotations

import inspect
import os
import traceback
import uuid
from collections.abc import Iterable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from lm_eval.api.model import LM, CachingLM
from lm_eval.evaluator import simple_evaluate
from lm_eval.models.anthropic_llms import AnthropicChat
from lm_eval.models.api_models import TemplateAPI
from lm_eval.models.openai_completions import LocalChatCompletion
from lm_eval.models.utils import resize_image
from lm_eval.utils import simple_parse_args_string

from spatial_evals.errors import OptionError
from spatial_evals.evaluation import Evaluation
from spatial_evals.identity import Identity
from spatial_evals.plugins.hosts.lm_eval.logs import identity_from
from spatial_evals.signature import short_hash

TESTED_RELEASE = "0.4.13"
_WEIGHTS = (".safetensors", ".bin", ".pt", ".pth", ".gguf")
_SHORTEST_REPLY, _STEP = 16, 256  # tokens
_JOINS = 4  # tokens by which the same pictures may differ beside another text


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


def pictures_in(request: Any) -> list[Any]:
    return [picture for extra in request.args[2:] for picture in extra["visual"]]


def reply_limits(backend: Any, requests: Sequence[Any], wanted: int, may_lower: bool) -> list[int]:
    """The most tokens that each reply may take. Back ends make room by cutting the start: the scene."""
    cuts_prompts = backend.tokenized_requests if is_api(backend) else hasattr(backend, "tok_encode")
    window = getattr(backend, "max_length", None)
    if not cuts_prompts or not isinstance(window, int) or not requests:
        return [wanted] * len(requests)
    by_sizes: dict[Any, int] = {}
    lengths = []
    for request in requests:
        sizes = tuple(picture.size for picture in pictures_in(request))
        if sizes not in by_sizes:
            by_sizes[sizes] = _picture_tokens(backend, request)
        lengths.append(longest(backend, request.args[:1]) + by_sizes[sizes])
    if getattr(backend, "backend", None) == "seq2seq":  # the reply has a window of its own
        require_room(backend, max(lengths), 0)
        return [min(wanted, window) if may_lower else wanted] * len(requests)
    require_room(backend, max(lengths), min(wanted, _SHORTEST_REPLY) if may_lower else wanted)
    if not may_lower:
        return [wanted] * len(requests)
    share = 4 if any(by_sizes) and not _counts_pictures(backend) else 1  # the rest is for the pictures
    rooms = ((window - length) // share for length in lengths)
    # Few distinct limits, as a batch holds only requests with the same.
    return [min(wanted, room - room % _STEP or room) for room in rooms]


def longest(backend: Any, prompts: Iterable[Any]) -> int:
    if not hasattr(backend, "tok_encode"):
        return 0
    return max((len(backend.tok_encode(prompt)) for prompt in prompts if isinstance(prompt, str)), default=0)


def require_room(backend: Any, prompt: int, reply: int) -> None:
    window = getattr(backend, "max_length", None)
    if isinstance(window, int) and prompt + reply > window:
        raise OptionError(
            f"The longest prompt has {prompt:,} tokens and the model's window is {window:,}. To fit the "
            "reply as well, lm-eval would cut off the start of the scene. Raise max_length in "
            "--model_args, lower max_gen_toks in --gen_kwargs, or shorten the prompts in --metadata: "
            "spatial_max_objects for a graph, or fewer or smaller pictures."
        )


def _counts_pictures(backend: Any) -> bool:
    return hasattr(backend, "processor") and hasattr(backend, "tok_batch_encode")  # as hf-multimodal


def _picture_tokens(backend: Any, request: Any) -> int:
    """What pictures of these sizes add, which only the model's processor knows."""
    if len(request.args) < 3 or not _counts_pictures(backend):
        return 0
    text, _, extra = request.args
    width, height, side = (getattr(backend, f"image_{one}", None) for one in ("width", "height", "max_side"))
    resized = [resize_image(picture, width, height, side) for picture in extra["visual"]]
    encoded = backend.tok_batch_multimodal_encode([text], [resized])
    return max(0, int(encoded["input_ids"].shape[1]) - len(backend.tok_encode(text))) + _JOINS
