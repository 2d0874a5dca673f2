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
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import Any

from lm_eval.models.api_models import JsonChatStr, TemplateAPI, create_image_prompt
from tqdm import tqdm  # type: ignore[import-untyped]

from spatial_evals.plugins.hosts.lm_eval.payloads import mended
from spatial_evals.runs.calls import SHORTEST_LIMIT, Calls
from spatial_evals.runs.responses import Failure, failure, of_exception, of_response

FIRST_PAUSE = 1.0  # seconds before the first retry; it doubles each time
_LONGEST_PAUSE = 60
RERUN = "Run it again; with --use_cache FILE, lm-eval asks only what is left."


class NoReply(str):
    """The empty text that stands for a failed call, or for a reply that was cut off before it began."""

    failure: Failure | None = None

    def __reduce__(self) -> Any:
        return str, ("",)  # for lm-eval's cache


def outcome(reply: str | None) -> dict[str, Any]:
    """What a sample's record must add to its text. Any back end may give None."""
    if reply is None:
        return {"failure": list(failure("empty", "the back end gave no text"))}
    if isinstance(reply, NoReply):
        return {"failure": list(reply.failure)} if reply.failure else {"truncated": True}
    return {}


def can_serve(backend: Any) -> bool:
    return isinstance(backend, TemplateAPI) and type(backend).generate_until is TemplateAPI.generate_until


class Service:
    """One task's use of the back end. ``limit`` says who chose the limit on replies."""

    def __init__(self, backend: Any, calls: Calls, limit: str):
        self.calls = calls
        self.lowered_limit: int | None = None
        self._limit = limit
        self._original = backend
        self._backend = copy.copy(backend)
        self._backend._create_payload = self.payload  # the method that lm-eval has back ends supply

    def payload(self, messages: Any, *, gen_kwargs: dict[str, Any], **others: Any) -> dict[str, Any]:
        made = self._original._create_payload(messages, gen_kwargs=copy.deepcopy(gen_kwargs), **others)
        return mended(made, gen_kwargs, unlimited=self._limit == "default")

    def generate(self, requests: Sequence[Any], planned: int) -> list[str]:
        """``planned`` also counts the requests that lm-eval's cache has answered."""
        self.calls.earlier = max(0, planned - len(requests))
        workers = getattr(self._backend, "_concurrent", 1) * getattr(self._backend, "_batch_size", 1)
        waiting = deque(enumerate(requests))
        running: dict[Future[str], int] = {}
        replies: dict[int, str] = {}
        bar = tqdm(desc="Requesting API", total=len(requests), mininterval=1)
        with _without_retry_warnings(), bar, ThreadPoolExecutor(max(1, workers)) as pool:
            while True:
                while waiting and len(running) < max(1, workers) and self.calls.admit() == "go":
                    index, request = waiting.popleft()
                    running[pool.submit(self._ask, request.args)] = index
                if not running:
                    break
                for done in wait(running, return_when=FIRST_COMPLETED).done:
                    index = running.pop(done)
                    reply = replies[index] = done.result()
                    self.calls.record((requests[index].doc["id"], index), getattr(reply, "failure", None))
                    if reply:
                        self._backend.cache_hook.add_partial("generate_until", requests[index].args, reply)
                    bar.update()
        if waiting:
            raise self.calls.error(RERUN)
        self.calls.check(RERUN)
        return [replies[index] for index in range(len(requests))]

    def _ask(self, arguments: Sequence[Any]) -> str:
        context, settings, *extra = arguments
        if extra:
            context = JsonChatStr(
                json.dumps(create_image_prompt(extra[0]["visual"], json.loads(context.prompt)))
            )
        elif self._backend.tokenized_requests:
            context = self._backend.tok_encode([context], add_special_tokens=self._backend.add_bos_token)[0]
        limit = self.lowered_limit or settings["max_gen_toks"]
        is_sent = self._limit == "benchmark" or (
            self._limit == "default" and not isinstance(context, JsonChatStr)
        )
        while True:
            reply = self._with_retries(context, {**settings, "max_gen_toks": limit})
            found = getattr(reply, "failure", None)
            if not (found and found.kind == "window" and is_sent and limit // 2 >= SHORTEST_LIMIT):
                break
            limit //= 2
        if not found and limit < (self.lowered_limit or settings["max_gen_toks"]):
            self.lowered_limit = limit
        return reply

    def _with_retries(self, context: Any, settings: Mapping[str, Any]) -> str:
        tries = 0
        while True:
            tries += 1
            try:
                body = self._backend.model_call([context], generate=True, gen_kwargs=dict(settings))
            except Exception as error:  # whatever its HTTP client raises
                found = of_exception(error)
                if found.kind not in ("limit", "server") or tries >= self._backend.max_retries:
                    return _no_reply(found)
                asked = str(getattr(getattr(error, "response", None), "headers", {}).get("Retry-After", ""))
                time.sleep(
                    min(int(asked) if asked.isdigit() else FIRST_PAUSE * 2 ** (tries - 1), _LONGEST_PAUSE)
                )
            else:
                return self._read(body)

    def _read(self, body: Any) -> str:
        if found := of_response(body):
            return _no_reply(found)
        if isinstance(body, Mapping) and isinstance(body.get("content"), list):  # Anthropic's
            text = _text_of(body["content"])
            return _no_reply(None) if not text and body.get("stop_reason") == "max_tokens" else text
        try:
            text = self._backend.parse_generations(outputs=body)[0]
        except (LookupError, TypeError, AttributeError):
            text = ""
        if text is None:
            return _no_reply(None)
        if isinstance(text, list):
            return _text_of(text)
        has_text = isinstance(body, Mapping) and body.keys() & {"choices", "text"}
        if not isinstance(text, str) or not (text or has_text):
            return _no_reply(failure("empty", f"the response holds no reply: {body}"))
        return text


def _text_of(parts: list[Any]) -> str:
    """Of a content in parts, without any thinking."""
    texts = (part.get("text") if isinstance(part, Mapping) else part for part in parts)
    return "".join(text for text in texts if isinstance(text, str))


def _no_reply(found: Failure | None) -> NoReply:
    reply = NoReply()
    reply.failure = found
    return reply


@contextmanager
def _without_retry_warnings() -> Iterator[None]:
    """The back end warns at each failed request. The summary gives each cause once."""

    def is_other(record: logging.LogRecord) -> bool:
        return not record.getMessage().startswith(("API request failed", "Cannot determine EOS"))

    theirs = logging.getLogger(TemplateAPI.__module__)
    theirs.addFilter(is_other)
    try:
        yield
    finally:
        theirs.removeFilter(is_other)
