"""Choosing among a question's answers by their log-likelihood, as lm-eval's ``acc`` does."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from lm_eval.api.model import CacheHook

from spatial_evals.errors import OptionError
from spatial_evals.failures import failure
from spatial_evals.plugins.hosts.lm_eval import backend as lm_backend
from spatial_evals.plugins.hosts.lm_eval.generation import RequestSettings
from spatial_evals.records import Failure, Reply
from spatial_evals.runs.calls import Calls
from spatial_evals.runs.responses import failed, of_exception

_QUESTIONS_PER_CALL = 256  # an interrupted run keeps those before
_NONE_GIVEN = failure("other", "the server gives no log-likelihoods of a whole prompt. Leave out likelihood")


class Likelihood:
    """Raises now for a back end that could not give any, or only of a cut prompt."""

    def __init__(self, how: RequestSettings, backend: Any, has_template: bool):
        evaluation = how.evaluation
        if lm_backend.is_chat(backend):
            raise OptionError(
                "likelihood needs a back end that gives log-likelihoods, such as hf, vllm or "
                "local-completions. A chat API gives none."
            )
        if evaluation.asking_context.sends_images:
            raise OptionError(
                "lm-eval gives no log-likelihoods for prompts with pictures. "
                "Leave out likelihood, or use the context graph."
            )
        self._evaluation, self._backend, self._is_one_call = evaluation, backend, how.needs_one_call
        self._gap = "" if has_template else " "

    def answers(self, request: Any) -> Sequence[str]:
        """Empty for an open question, whose answer is written as usual."""
        evaluation = self._evaluation
        question = evaluation.question(evaluation.items_by_id[request.doc["id"]])
        return evaluation.benchmark.possible_answers(question)

    def check(self, requests: Sequence[Any]) -> None:
        whole = [f"{one.args[0]}{self._gap}{max(self.answers(one), key=len, default='')}" for one in requests]
        if lm_backend.is_api(self._backend) and getattr(self._backend, "tokenizer", None) is None:
            raise OptionError(
                "likelihood needs the model's tokenizer. Name it in --model_args tokenizer=NAME."
            )
        lm_backend.require_room(self._backend, lm_backend.longest(self._backend, whole), 2)

    def ask(self, requests: Mapping[int, Any], calls: Calls, keep: Callable[[int, Reply], None]) -> None:
        places = list(requests)
        size = max(1, len(places)) if self._is_one_call else _QUESTIONS_PER_CALL
        for start in range(0, len(places), size):
            if calls.stopped:
                return
            answers = {at: self.answers(requests[at]) for at in places[start : start + size]}
            pairs = [self._pair(requests[at], answer) for at, some in answers.items() for answer in some]
            found = self._log_likelihoods(pairs)
            scores = iter(() if isinstance(found, Failure) else found)
            for at, some in answers.items():
                item_id = requests[at].doc["id"]
                if isinstance(found, Failure):
                    reply = failed(item_id, found)
                else:
                    reply = _likeliest(item_id, {answer: next(scores) for answer in some})
                keep(at, reply)
                calls.record(at, reply)

    def _pair(self, request: Any, answer: str) -> Any:
        return replace(request, request_type="loglikelihood", arguments=(request.args[0], self._gap + answer))

    def _log_likelihoods(self, pairs: list[Any]) -> list[float] | Failure:
        theirs = self._backend.cache_hook
        self._backend.set_cache_hook(CacheHook(None))  # its keys know no model
        try:
            return [score for score, _ in self._backend.loglikelihood(pairs)]
        except Exception as error:  # whatever its HTTP client, or its reading of a response, raises
            if not lm_backend.is_api(self._backend):
                raise
            return _NONE_GIVEN if isinstance(error, LookupError | TypeError) else of_exception(error)
        finally:
            self._backend.set_cache_hook(theirs)


def _likeliest(item_id: str, scores: Mapping[str, float]) -> Reply:
    if any(map(math.isnan, scores.values())) or not math.isfinite(max(scores.values())):
        return failed(item_id, failure("other", "its log-likelihoods are no numbers. Try another dtype"))
    if not any(scores.values()):  # lm-eval's sums over no tokens, where a server ignores `echo` or cuts
        return failed(item_id, _NONE_GIVEN)
    return Reply(item_id, max(scores, key=scores.__getitem__))
