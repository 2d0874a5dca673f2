"""Our requests to an API back end, one at a time through its own ``model_call``.

Its ``generate_until`` would hand on a refusal as an empty reply, end the run in a traceback at one failed
call, and hold every picture in memory. Other tasks' requests still go that way.
"""

from __future__ import annotations

import copy
import json
import logging
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from typing import Any

from lm_eval.models.api_models import JsonChatStr, TemplateAPI
from tenacity import Retrying
from tqdm import tqdm  # type: ignore[import-untyped]

from spatial_evals.cut_prompts import with_words
from spatial_evals.errors import OptionError
from spatial_evals.failures import retry_policy
from spatial_evals.plugins.hosts.defaults import Changes, changed, eased
from spatial_evals.plugins.hosts.lm_eval.generation import RequestSettings, within
from spatial_evals.plugins.hosts.lm_eval.images import with_pictures
from spatial_evals.plugins.hosts.lm_eval.payloads import mended
from spatial_evals.plugins.hosts.reply_room import Room
from spatial_evals.records import Reply
from spatial_evals.runs.calls import Calls
from spatial_evals.runs.responses import failed, of_exception, reply_to, timed


def can_serve(backend: Any, keep_going: bool) -> bool:
    """Whether the back end is one of lm-eval's HTTP ones, whose responses we can read."""
    if not isinstance(backend, TemplateAPI):
        return False
    if type(backend).generate_until is not TemplateAPI.generate_until and not keep_going:
        raise OptionError(
            f"The back end {type(backend).__name__} has its own generate_until, so its failed and cut-off "
            "replies would pass for answers. Override model_call instead, or accept that with keep_going."
        )
    return type(backend).generate_until is TemplateAPI.generate_until


class Service:
    """One task's use of the back end."""

    def __init__(self, backend: Any, how: RequestSettings):
        self.changes: Changes = {}  # to our defaults, which the model has rejected
        self._how, self._original = how, backend
        self._workers = max(1, backend._concurrent * backend._batch_size)
        self._backend = copy.copy(backend)
        self._backend._create_payload = self.payload  # the method that lm-eval has back ends supply

    def payload(self, messages: Any, *, gen_kwargs: dict[str, Any], **others: Any) -> dict[str, Any]:
        made = self._original._create_payload(messages, gen_kwargs=copy.deepcopy(gen_kwargs), **others)
        return mended(made, gen_kwargs, is_default=self._how.limit == "default")

    def ask(self, requests: Mapping[int, Any], calls: Calls, keep: Callable[[int, Reply], None]) -> None:
        """Hands each reply to ``keep``, with its request's key, until ``calls`` says to stop."""
        waiting = deque(requests)
        running: dict[Future[Reply], int] = {}
        bar = tqdm(desc="Requesting API", total=len(requests), mininterval=1, disable=len(requests) < 2)

        def keep_those_under_way() -> None:  # after Ctrl-C, for which the pool waits anyway
            for future, at in running.items():
                if future.done() and not future.exception():
                    keep(at, future.result())

        with _without_retry_warnings(), bar, ExitStack() as stack:
            stack.callback(keep_those_under_way)
            pool = stack.enter_context(ThreadPoolExecutor(self._workers))
            while True:
                while waiting and len(running) < self._workers and calls.admit() == "go":
                    at = waiting.popleft()
                    running[pool.submit(self._reply, requests[at])] = at
                if not running:
                    return
                for done in wait(running, return_when=FIRST_COMPLETED).done:
                    at, reply = running.pop(done), done.result()
                    keep(at, reply)
                    calls.record(at, reply)
                    bar.update()

    def _reply(self, request: Any) -> Reply:
        given, settings, *extra = request.args
        context = given
        if extra:
            context = JsonChatStr(json.dumps(with_pictures(json.loads(given.prompt), extra[0]["visual"])))
        elif self._backend.tokenized_requests:
            context = self._backend.tok_encode([given], add_special_tokens=self._backend.add_bos_token)[0]
        text = _text_of(given)
        room: Room | None = self._how.first_room(request)
        while room:
            reply = self._accepted(request.doc["id"], context, within(settings, room))
            room = room.after(reply, text)
        return with_words(reply, text)

    def _accepted(self, item_id: str, context: Any, settings: Mapping[str, Any]) -> Reply:
        """A call without those of our defaults that the model rejects."""
        how, changes, ours = self._how, dict(self.changes), {}
        if settings.get("temperature") == how.evaluation.entry.generation.temperature:
            ours["temperature"] = settings["temperature"]
        if how.limit != "user" and "max_tokens" in how.recorded:
            ours["max_tokens"] = settings["max_gen_toks"]
        while True:
            sent = changed(ours, changes)
            named = {"max_gen_toks" if name == "max_tokens" else name: value for name, value in sent.items()}
            retrying = Retrying(**retry_policy(self._backend.max_retries))
            reply: Reply = retrying(self._call, item_id, context, {**settings, **named})
            if not (change := eased(sent, reply.failure)):
                break
            changes |= change
        if not reply.failure:
            self.changes = changed({**self.changes, **changes}, self.changes)
        return reply

    def _call(self, item_id: str, context: Any, settings: Mapping[str, Any]) -> Reply:
        start = time.perf_counter()
        try:
            body = self._backend.model_call([context], generate=True, gen_kwargs=dict(settings))
        except Exception as error:  # whatever its HTTP client raises
            return failed(item_id, of_exception(error))
        reply = reply_to(item_id, body)
        # A back end may have a format of its own, or take a trace out of the text.
        is_foreign = reply.failure is not None and reply.failure.kind == "garbled"
        if is_foreign or (reply.content and "choices" in body):
            with suppress(LookupError, TypeError, AttributeError):
                text = self._backend.parse_generations(outputs=body)[0]
                if isinstance(text, str) and (text or not is_foreign):
                    reply = replace(reply, content=text, failure=None)
        return timed(reply, time.perf_counter() - start)


def _text_of(context: Any) -> str:
    messages = json.loads(context.prompt) if isinstance(context, JsonChatStr) else context
    return messages if isinstance(messages, str) else "\n".join(str(one["content"]) for one in messages)


@contextmanager
def _without_retry_warnings() -> Iterator[None]:
    """The back end warns at each failed request. The summary gives each cause once."""

    def is_other(record: logging.LogRecord) -> bool:
        return not record.getMessage().startswith(
            ("API request failed", "Cannot determine EOS", "Could not parse")
        )

    theirs = logging.getLogger(TemplateAPI.__module__)
    theirs.addFilter(is_other)
    try:
        yield
    finally:
        theirs.removeFilter(is_other)
