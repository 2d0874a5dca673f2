"""The settings that a task's requests are sent with."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from spatial_evals.errors import inform
from spatial_evals.evaluation import Evaluation
from spatial_evals.plugins.hosts import asking
from spatial_evals.plugins.hosts.lm_eval import backend as lm_backend
from spatial_evals.plugins.hosts.lm_eval.payloads import TOKEN_LIMITS, generation_of, mended

_ITS_OWN_LIMIT, _ITS_OWN_SEED = 256, 1234


@dataclass(frozen=True)
class RequestSettings:
    settings: dict[str, Any]  # for the back end
    limit: Literal["user", "benchmark", "default"]  # who chose the limit on replies
    recorded: dict[str, Any]  # what will really hold, for the results
    notes: list[str]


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
    wanted = settings.get("temperature") or 0
    if lm_backend.is_api(backend):  # these ignore do_sample, but with it lm-eval's cache would be off
        settings.setdefault("do_sample", False)
    elif not settings.setdefault("do_sample", wanted > 0):
        settings["temperature"] = 0.0
    recorded, notes = generation_of(settings), []
    if is_served and lm_backend.is_chat(backend):
        made = backend._create_payload(
            [{"role": "user", "content": ""}], generate=True, gen_kwargs=dict(settings), eos=None
        )
        payload = mended(made, settings, unlimited=limit == "default")
        recorded["max_tokens"] = generation_of(payload).get("max_tokens")
        recorded["temperature"] = really = payload.get("temperature")
        if really != wanted:
            used = "the service's default holds" if really is None else f"it sends {really:g}"
            notes.append(
                f"lm-eval does not send the temperature {wanted:g} to {backend.model}: {used}, "
                "so replies may differ from run to run."
            )
        elif made.get("temperature") != wanted:
            inform(
                f"lm-eval would send {backend.model} the temperature {made.get('temperature')} because of "
                f"its name. This task sends {wanted:g}."
            )
    if is_served and backend._seed != _ITS_OWN_SEED:  # from --model_args
        recorded.setdefault("seed", backend._seed)
    if recorded["max_tokens"] is None:
        del recorded["max_tokens"]
    return RequestSettings(settings, limit, recorded, notes)
