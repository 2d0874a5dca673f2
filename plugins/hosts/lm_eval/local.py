"""Our requests to a back end that runs its model itself, and hands on only a text."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from spatial_evals.failures import failure
from spatial_evals.plugins.hosts.lm_eval.backend import longest
from spatial_evals.plugins.hosts.lm_eval.generation import RequestSettings, within
from spatial_evals.plugins.hosts.reply_room import Room
from spatial_evals.records import Reply, Usage
from spatial_evals.runs.calls import Calls
from spatial_evals.runs.responses import failed

_IMAGE_REQUESTS_PER_CALL = 128
Generate = Callable[[list[Any]], list[Any]]


class Local:
    """``generate`` is the back end's own way."""

    def __init__(self, backend: Any, how: RequestSettings, generate: Generate):
        self._backend, self._how, self._generate = backend, how, generate

    def ask(self, requests: Mapping[int, Any], calls: Calls, keep: Callable[[int, Reply], None]) -> None:
        """Hands each reply to ``keep``, with its request's key, as soon as it stands."""
        rooms = {at: self._how.first_room(request) for at, request in requests.items()}

        def take(at: int, text: Any, seconds: float | None = None) -> None:
            if room := tried.pop(at, None):
                reply = self._reply(requests[at].doc["id"], text, room)
                if more := room.after(reply, str(requests[at].args[0])):
                    rooms[at] = more
                else:
                    keep(at, replace(reply, usage=self._usage(requests[at], seconds)))
                    calls.record(at, reply)

        while rooms:
            tried, rooms = rooms, {}
            for some in self._batches({at: _within(requests[at], room) for at, room in tried.items()}):
                theirs = self._backend.cache_hook
                self._backend.set_cache_hook(_Listener(some, take))
                try:
                    texts = self._generate(list(some.values()))
                finally:
                    self._backend.set_cache_hook(theirs)
                for at, text in zip(some, texts, strict=True):
                    take(at, text)

    def _usage(self, request: Any, seconds: float | None) -> Usage:
        """The back end tells neither a reply's tokens, nor a picture's, nor a request's share of a batch."""
        text, _, *pictures = request.args
        is_alone = getattr(self._backend, "batch_size", None) == 1
        tokens = None if pictures else longest(self._backend, [text])
        return Usage(tokens or None, seconds=seconds if is_alone else None)

    def _reply(self, item_id: str, text: Any, room: Room) -> Reply:
        if not isinstance(text, str):
            return failed(item_id, failure("empty", "the back end gave no text"))
        if not hasattr(self._backend, "tok_encode"):
            return Reply(item_id, text)
        # Encoded anew, a text may have fewer tokens than the model wrote. A further try settles a doubt.
        slack = room.tokens // (4 if room.tokens < room.most else 32)
        tokens = len(self._backend.tok_encode(text)) - self._special_tokens if text else 0
        return Reply(item_id, text, tokens >= room.tokens - slack)

    @cached_property
    def _special_tokens(self) -> int:
        return len(self._backend.tok_encode("a")) - 1

    def _batches(self, requests: Mapping[int, Any]) -> Iterator[dict[int, Any]]:
        """Back ends hold all their pictures in memory."""
        places = list(requests)
        is_limited = len(requests[places[0]].args) > 2 and not self._how.needs_one_call
        size = _IMAGE_REQUESTS_PER_CALL if is_limited else len(places)
        for start in range(0, len(places), size):
            yield {at: requests[at] for at in places[start : start + size]}


def _within(request: Any, room: Room) -> Any:
    context, settings, *pictures = request.args
    return replace(request, arguments=(context, within(settings, room), *pictures))


@dataclass
class _Listener:
    """In place of the cache's hook, to which local back ends give each reply as it is made."""

    requests: Mapping[int, Any]
    take: Callable[[int, Any, float], None]
    dbdict: None = None
    _since: float = field(default_factory=time.perf_counter)
    _waiting: dict[str, list[int]] = field(default_factory=lambda: defaultdict(list))

    def __post_init__(self) -> None:
        for at, request in self.requests.items():
            self._waiting[str(request.args[0])].append(at)

    def add_partial(self, method: str, arguments: Any, text: Any) -> None:
        # The hook is told only the text of a prompt, which several requests may share.
        if len(waiting := self._waiting.get(str(arguments[0]), [])) == 1:
            self.take(waiting[0], text, round(time.perf_counter() - self._since, 4))
        self._since = time.perf_counter()
