"""Our requests' own way through a back end, on which each reply is kept as it comes and says how it ended.

lm-eval would lose a run's replies at an outage, and its cache would give one model's replies to another.
"""

from __future__ import annotations

import uuid
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from spatial_evals.cut_prompts import cut_in
from spatial_evals.data.cache import cache_folder
from spatial_evals.errors import inform
from spatial_evals.plugins.hosts.lm_eval.api import Service
from spatial_evals.plugins.hosts.lm_eval.backend import Found, model_key, pictures_in
from spatial_evals.plugins.hosts.lm_eval.generation import RequestSettings
from spatial_evals.plugins.hosts.lm_eval.likelihood import Likelihood
from spatial_evals.plugins.hosts.lm_eval.local import Generate, Local
from spatial_evals.records import Reply
from spatial_evals.runs.calls import Calls
from spatial_evals.runs.journal import Digests, Journal
from spatial_evals.runs.responses import pictured
from spatial_evals.runs.resuming import resumed

RERUN = "Run the same command again to ask what is left."
_MODEL = "spatial_evals_model"  # among a request's settings, which are the key of lm-eval's cache
_SENDER = "spatial_evals_sender"
_Keep = Callable[[int, Reply], None]


class Sender:
    """Asks one task's requests. lm-eval, and its cache, get each reply as a dictionary."""

    def __init__(
        self,
        how: RequestSettings,
        found: Found,
        service: Service | None,
        likelihood: Likelihood | None,
        description: Mapping[str, Any],
        requests: Sequence[Any],
    ):
        self._evaluation, self._how, self._backend = how.evaluation, how, found.backend
        self.service, self.likelihood = service, likelihood
        self._description, self._model = description, model_key(found.identity)
        self._planned = sum(request.repeats for request in requests)
        self._journal: Journal | None = None
        seed, settings = description["generation"].get("seed"), how.evaluation.settings
        key = repr([self._model, type(found.backend).__name__, seed, how.limit, settings.likelihood])
        if found.is_cached and (found.identity.key is None or self._planned > len(requests)):
            inform("The cache is not used: it cannot tell repeats apart, nor models given as objects.")
            key = uuid.uuid4().hex
        for request in requests:
            request.args[1][_MODEL] = key
            setattr(request, _SENDER, self)
        _route(self._backend)

    def send(self, requests: Sequence[Any], generate: Generate) -> list[dict[str, Any]]:
        """``generate`` is the back end's own way."""
        evaluation, digests, seen = self._evaluation, Digests(), Counter[str]()
        places: dict[str, dict[str, int]] = defaultdict(dict)  # by item and digest
        names = []
        for at, request in enumerate(requests):
            seen[item_id := request.doc["id"]] += 1
            prompt = replace(evaluation.prompt(evaluation.items_by_id[item_id]), text=str(request.args[0]))
            names.append((f"{digests(item_id, prompt)}-{seen[item_id]}", seen[item_id]))
            places[item_id][names[-1][0]] = at
        self._journal = journal = self._new_journal(len(requests), places)

        def ask_again(_: Journal, reply: Reply) -> Reply:
            again: dict[int, Reply] = {}
            request = requests[min(places[reply.id].values())]
            self._ask({0: request}, generate, Calls(evaluation, 1), again.__setitem__)
            return again[0]

        def keep(at: int, reply: Reply) -> None:
            replies[at] = reply = pictured(reply, len(pictures_in(requests[at])))
            journal.add(names[at][0], reply, names[at][1])

        with resumed([journal], ask_again, self._description["generation"].get("temperature") != 0):
            replies = {at: journal.kept[name] for at, (name, _) in enumerate(names) if name in journal.kept}
            calls = Calls(evaluation, self._planned)
            calls.answered = max(0, self._planned - len(requests))  # lm-eval's cache had these
            calls.take_over(replies)
            try:
                left = {at: one for at, one in enumerate(requests) if at not in replies}
                self._ask(left, generate, calls, keep)
            finally:
                self._cache(requests, replies)
        calls.check(RERUN)
        return [_packed(replies[at]) for at in range(len(requests))]

    def _cache(self, requests: Sequence[Any], replies: dict[int, Reply]) -> None:
        """Only now, as replies to cut prompts show only beside each other."""
        for at, reply in (replies | cut_in(replies)).items():
            if reply.failure:  # lm-eval caches whatever it gets, so this goes under a key that none asks for
                requests[at].args[1][_MODEL] = "failed"
            else:
                self._backend.cache_hook.add_partial("generate_until", requests[at].args, _packed(reply))

    def _new_journal(self, planned: int, places: Mapping[str, Collection[str]]) -> Journal:
        described = self._description
        how = repr([self._model, self._backend.rank, described["generation"], described["signature"]])
        folder = cache_folder("replies")
        return Journal(folder, self._evaluation, how, described, planned, lambda key: places.get(key, ()))

    def finish(self) -> None:
        """The run has its score, so its replies are never used again."""
        if not (journal := self._journal):  # the cache had them all, perhaps from an attempt that broke off
            (journal := self._new_journal(0, {})).claim_next()
            journal.release()
        if self._journal or journal.state:
            journal.mark("finished")

    def _ask(self, requests: Mapping[int, Any], generate: Generate, calls: Calls, keep: _Keep) -> None:
        plain = {at: _without_our_key(request) for at, request in requests.items()}
        if self.likelihood:
            closed = [at for at, request in plain.items() if self.likelihood.answers(request)]
            self.likelihood.ask({at: plain.pop(at) for at in closed}, calls, keep)
        (self.service or Local(self._backend, self._how, generate)).ask(plain, calls, keep)


def _without_our_key(request: Any) -> Any:
    context, settings, *pictures = request.args
    plain = {name: value for name, value in settings.items() if name != _MODEL}
    return replace(request, arguments=(context, plain, *pictures))


def _packed(reply: Reply) -> dict[str, Any]:
    return {"reply": reply.content, **reply.facts}


def _route(backend: Any) -> None:
    """Other tasks' requests still go to the back end as they are, and apart from ours."""
    if getattr(backend.generate_until, "func", None) is not _generate_until:
        backend.generate_until = partial(_generate_until, backend.generate_until)


def _generate_until(original: Any, requests: list[Any], *args: Any, **kwargs: Any) -> list[Any]:
    def generate(some: list[Any]) -> list[Any]:
        return list(original(some, *args, **kwargs))

    ways: dict[Sender | None, list[int]] = defaultdict(list)
    for at, request in enumerate(requests):
        ways[getattr(request, _SENDER, None)].append(at)
    replies: dict[int, Any] = {}
    for sender, places in ways.items():
        some = [requests[at] for at in places]
        replies.update(zip(places, sender.send(some, generate) if sender else generate(some), strict=True))
    return [replies[at] for at in range(len(requests))]
