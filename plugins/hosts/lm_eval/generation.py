"""The settings that a task's requests are sent with."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from spatial_evals.evaluation import Evaluation
from spatial_evals.plugins.hosts import asking
from spatial_evals.plugins.hosts.lm_eval import backend as lm_backend
from spatial_evals.plugins.hosts.lm_eval.payloads import TOKEN_LIMITS, generation_of, mended
from spatial_evals.plugins.hosts.reply_room import Room, thinks_first

_ITS_OWN_LIMIT, _ITS_OWN_SEED = 256, 1234


@dataclass(frozen=True)
class RequestSettings:
    evaluation: Evaluation
    settings: dict[str, Any]  # for the back end
    limit: Literal["user", "benchmark", "default"]  # who chose the limit on replies
    recorded: dict[str, Any]  # what will really hold, for the results
    may_start_short: bool
    needs_one_call: bool  # the back end loads its model, or waits for other processes, at each

    def first_room(self, request: Any) -> Room:
        context, settings, *_ = request.args
        return Room.first(self.evaluation, str(context), settings["max_gen_toks"], self.may_start_short)


def within(settings: Mapping[str, Any], room: Room) -> dict[str, Any]:
    """A user's own stops replace the cue's."""
    return {**settings, "max_gen_toks": room.tokens, "until": list(settings["until"] or room.stops)}


def resolve(
    given: Mapping[str, Any], evaluation: Evaluation, backend: Any, is_served: bool
) -> RequestSettings:
    """``given`` holds the task's defaults with the user's --gen_kwargs over them."""
    settings = {name: value for name, value in given.items() if name not in TOKEN_LIMITS}
    own = next((given[name] for name in TOKEN_LIMITS if given.get(name) is not None), None)
    if is_served and not own and backend._max_gen_toks != _ITS_OWN_LIMIT:
        own = backend._max_gen_toks  # from --model_args
    limit: Any = "user" if own else "benchmark" if asking.stated_token_limit(evaluation) else "default"
    stops = settings.get("until") or []
    settings["until"] = [stops] if isinstance(stops, str) else list(stops)
    settings["max_gen_toks"] = own or evaluation.entry.generation.max_tokens
    if lm_backend.is_api(backend):  # these ignore do_sample, but with it lm-eval's cache would be off
        settings.setdefault("do_sample", False)
    elif not settings.setdefault("do_sample", (settings.get("temperature") or 0) > 0):
        settings["temperature"] = 0.0
    recorded = generation_of(settings) | {"temperature": settings.get("temperature")}
    if is_served and lm_backend.is_chat(backend):
        made = backend._create_payload(
            [{"role": "user", "content": ""}], generate=True, gen_kwargs=dict(settings), eos=None
        )
        del recorded["max_tokens"]
        if sent := generation_of(mended(made, settings, limit == "default")).get("max_tokens"):
            recorded["max_tokens"] = sent
    if is_served and backend._seed != _ITS_OWN_SEED:  # from --model_args
        recorded.setdefault("seed", backend._seed)
    needs_one_call = getattr(backend, "data_parallel_size", 1) > 1 or (
        backend.world_size > 1 and getattr(backend, "batch_size", None) == "auto"
    )
    is_greedy = settings.get("temperature") == 0 and not settings["do_sample"]
    may_start_short = limit == "default" and is_greedy and not needs_one_call
    may_start_short &= _shows_all_it_writes(backend, is_served, bool(evaluation.settings.cue))
    return RequestSettings(evaluation, settings, limit, recorded, may_start_short, needs_one_call)


def _shows_all_it_writes(backend: Any, is_served: bool, is_cued: bool) -> bool:
    """Only then can a reply that was cut short be told from one that is going nowhere."""
    template = None if is_cued else getattr(getattr(backend, "tokenizer", None), "chat_template", None)
    if lm_backend.is_chat(backend) or getattr(backend, "think_end_token", None) or thinks_first(template):
        return False
    return is_served or hasattr(backend, "tok_encode")
