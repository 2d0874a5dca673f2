"""Asking a judge or a reader: any Inspect model, with a time limit, capped retries and a disk cache.

A request that fails comes back as a value and is never cached. Only a model that cannot be set up raises.
"""

from __future__ import annotations

import asyncio
import hashlib
import json
import math
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, TypeVar

from tenacity import AsyncRetrying

from spatial_evals.data.cache import cache_folder
from spatial_evals.errors import OptionError, SpatialEvalsError, inform
from spatial_evals.extend import extensions
from spatial_evals.failures import failure, retry_policy
from spatial_evals.files.reading import read_json
from spatial_evals.files.writing import write_json
from spatial_evals.identity import SECRET
from spatial_evals.records import Prompt, Reply
from spatial_evals.scorers.answers.extraction import without_reasoning

_Value = TypeVar("_Value")
# Turns a reply, with its reasoning trace removed, into a value. None or a ValueError rejects it.
Validator = Callable[[str], _Value | None]


@dataclass(frozen=True, slots=True)
class Verdict(Generic[_Value]):
    """The validator's value or, after the last retry, the reply's failure."""

    value: _Value | None
    reply: Reply

    @property
    def error(self) -> str | None:
        return self.reply.failure.words if self.reply.failure else None


@dataclass
class _Session:
    """What belongs to one event loop: neither connections nor locks outlive theirs."""

    slots: asyncio.Semaphore
    locks: defaultdict[str, asyncio.Lock] = field(default_factory=lambda: defaultdict(asyncio.Lock))
    model: Any = None
    lifetime: AsyncIterator[None] | None = None


class JudgeClient:
    """``model`` is a name such as ``openai/gpt-4o-mini``. There is no default."""

    def __init__(
        self,
        model: str,
        *,
        role: str = "judge",
        base_url: str | None = None,
        model_args: Mapping[str, Any] | None = None,
        temperature: float | None = None,
        max_tokens: int | None = None,
        concurrency: int = 8,
        timeout: float = 120,
        retries: int = 3,
    ):
        provider, _, name = model.partition("/")
        if not provider or not name or provider == "none":
            raise OptionError(
                f"The {role} {model!r} is no Inspect model. Write PROVIDER/MODEL, as in openai/gpt-4o-mini."
            )
        self.model = model
        self.role = role
        self.base_url = base_url
        self.model_args = dict(model_args or {})
        self.temperature = temperature
        self.max_tokens = max_tokens
        self.concurrency = concurrency
        self.timeout = math.ceil(timeout)  # Inspect counts whole seconds
        self.retries = retries
        self._unused_model: Any = None
        self._sessions: dict[asyncio.AbstractEventLoop, _Session] = {}

    def check(self) -> None:
        """Raise if the judge cannot be set up, as when its API key is missing. Sends no request."""
        self._unused_model = self._new_model()

    @cached_property
    def server(self) -> str | None:
        """Where requests go, which the environment may decide. None is the provider's own server."""
        if self.base_url:
            return self.base_url
        try:
            self._unused_model = self._new_model()
        except OptionError:  # stored verdicts need no connection
            return None
        return getattr(self._unused_model, "base_url", None)

    def _key(self, prompt: Prompt, repeat: int, labels: Sequence[str]) -> str:
        """Names a request: the judge, its server and settings, the text, the images and the repeat."""
        arguments = {name: value for name, value in self.model_args.items() if not SECRET.search(name)}
        judge = [self.model, self.server, arguments, self.temperature, self.max_tokens]
        request = [judge, prompt.system, prompt.text, [image.key for image in prompt.images], labels, repeat]
        return hashlib.sha256(json.dumps(request, sort_keys=True, default=str).encode()).hexdigest()

    async def ask(
        self, prompt: Prompt, validate: Validator[_Value], repeat: int = 0, labels: Sequence[str] = ()
    ) -> Verdict[_Value]:
        """One valid answer. Give each independent sample of the same prompt its own ``repeat``.

        Images come before the text or, given ``labels``, after it, each following its label.
        """
        session = await self._session()
        key = self._key(prompt, repeat, labels)
        path = cache_folder("judge") / key[:2] / f"{key}.json"
        async with session.locks[key]:  # equal requests share one answer, as they will on a rerun
            if cached := _cached(path, validate):
                return cached
            async with session.slots:
                answer = await self._ask_with_retries(session, prompt, labels, validate)
            if answer.error is not None:
                return answer
            if cached := _cached(path, validate):  # another process was quicker
                return cached
            try:
                write_json(path, {"judge": self.model, "reply": answer.reply.content})
            except SpatialEvalsError:
                inform(f"Cannot write to {path.parents[1]}, so a rerun will ask the {self.role} again.")
            return answer

    async def _ask_with_retries(
        self, session: _Session, prompt: Prompt, labels: Sequence[str], validate: Validator[_Value]
    ) -> Verdict[_Value]:
        model = session.model = session.model or self._new_model()

        async def ask_once() -> Reply:
            reply: Reply = await model.generate(prompt, labels)
            if reply.failure or (not reply.truncated and _validated(reply.content, validate) is not None):
                return reply
            words = f"unusable reply{' (cut off)' * reply.truncated}: {reply.content[:80]!r}"
            return replace(reply, failure=failure(self.role, words))

        reply: Reply = await AsyncRetrying(**retry_policy(self.retries + 1, lambda _: True))(ask_once)
        return Verdict(None if reply.failure else _validated(reply.content, validate), reply)

    def _new_model(self) -> Any:
        model, self._unused_model = self._unused_model, None
        settings = {
            "temperature": self.temperature,
            "max_tokens": self.max_tokens,
            "attempt_timeout": self.timeout,
        }
        return model or extensions.component("model_clients", "judge")(
            self.role, self.model, self.base_url, self.model_args, **settings
        )

    async def _session(self) -> _Session:
        loop = asyncio.get_running_loop()
        if loop not in self._sessions:
            session = self._sessions[loop] = _Session(asyncio.Semaphore(self.concurrency))
            session.lifetime = self._until_loop_ends(loop)
            await anext(session.lifetime)
        return self._sessions[loop]

    async def _until_loop_ends(self, loop: asyncio.AbstractEventLoop) -> AsyncIterator[None]:
        # A loop closes its suspended generators as it ends: the one chance to close connections in time.
        try:
            yield
        finally:
            if model := self._sessions.pop(loop).model:
                with suppress(Exception):
                    await model.close()


def _validated(reply: str, validate: Validator[_Value]) -> _Value | None:
    try:
        return validate(without_reasoning(reply))
    except ValueError:
        return None


def _cached(path: Path, validate: Validator[_Value]) -> Verdict[_Value] | None:
    try:
        text = read_json(path)["reply"]
        value = _validated(text, validate)
    except (SpatialEvalsError, KeyError, TypeError):  # absent or damaged
        return None
    return None if value is None else Verdict(value, Reply("", text))
