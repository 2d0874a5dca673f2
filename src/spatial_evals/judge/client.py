"""Asking a judge: any Inspect model, with a time limit, capped retries and a disk cache.

A request that fails comes back as a value and is never cached. Only a judge that cannot be set up raises.
"""

from __future__ import annotations

import asyncio
import hashlib
import json
import math
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, TypeVar

from spatial_evals.data.cache import cache_folder
from spatial_evals.errors import OptionError, SpatialEvalsError, warn_once
from spatial_evals.extend import extensions
from spatial_evals.files.reading import read_json
from spatial_evals.files.writing import write_json
from spatial_evals.records import Prompt
from spatial_evals.scorers.answers.extraction import without_reasoning

_Value = TypeVar("_Value")
# Turns a reply, with its reasoning trace removed, into a value. None or a ValueError rejects it.
Validator = Callable[[str], _Value | None]

FIRST_PAUSE = 1.0  # seconds before the first retry after an error; it doubles each time
LONGEST_PAUSE = 30.0


@dataclass(frozen=True, slots=True)
class Answer(Generic[_Value]):
    """The validator's value or, after the last retry, why there is none."""

    value: _Value | None = None
    error: str | None = None
    reply: str = ""
    attempts: int = 0  # 0 for an answer from the cache

    @property
    def ok(self) -> bool:
        return self.error is None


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
                f"The judge {model!r} is no Inspect model. Write PROVIDER/MODEL, as in openai/gpt-4o-mini."
            )
        self.model = model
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
        arguments = {name: value for name, value in self.model_args.items() if name != "api_key"}
        judge = [self.model, self.server, arguments, self.temperature, self.max_tokens]
        request = [judge, prompt.system, prompt.text, [image.key for image in prompt.images], labels, repeat]
        return hashlib.sha256(json.dumps(request, sort_keys=True, default=str).encode()).hexdigest()

    async def ask(
        self, prompt: Prompt, validate: Validator[_Value], repeat: int = 0, labels: Sequence[str] = ()
    ) -> Answer[_Value]:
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
            if not answer.ok:
                return answer
            if cached := _cached(path, validate):  # another process was quicker
                return cached
            try:
                write_json(path, {"judge": self.model, "reply": answer.reply})
            except SpatialEvalsError:
                warn_once(f"Cannot write to {path.parents[1]}, so a rerun will ask the judge again.")
            return answer

    async def _ask_with_retries(
        self, session: _Session, prompt: Prompt, labels: Sequence[str], validate: Validator[_Value]
    ) -> Answer[_Value]:
        model = session.model = session.model or self._new_model()
        attempt = 0
        while True:
            attempt += 1
            pause = 0.0
            try:
                reply, unfinished = await model.generate(prompt, labels)
            except SpatialEvalsError:  # a picture that cannot be read is no fault of the judge
                raise
            except Exception as error:
                reply, problem = "", self._describe(error)
                pause = min(FIRST_PAUSE * 2 ** (attempt - 1), LONGEST_PAUSE)
            else:
                if not unfinished and (value := _validated(reply, validate)) is not None:
                    return Answer(value, None, reply, attempt)
                cause = f" ({unfinished})" if unfinished else ""
                problem = f"unusable reply{cause}: {reply[:80]!r}"
            if attempt > self.retries:
                return Answer(None, problem, reply, attempt)
            await asyncio.sleep(pause)

    def _describe(self, error: BaseException) -> str:
        while error.__cause__ and type(error).__name__ in ("RetryError", "ModelGenerateError"):
            error = error.__cause__
        if "Timeout" in type(error).__name__:
            return f"no reply within {self.timeout} s"
        return f"{type(error).__name__}: {' '.join(str(error).split())[:160]}"

    def _new_model(self) -> Any:
        model, self._unused_model = self._unused_model, None
        settings = {
            "temperature": self.temperature,
            "max_tokens": self.max_tokens,
            "attempt_timeout": self.timeout,
        }
        return model or extensions.component("model_clients", "judge")(
            self.model, self.base_url, self.model_args, **settings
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


def _cached(path: Path, validate: Validator[_Value]) -> Answer[_Value] | None:
    try:
        reply = read_json(path)["reply"]
        value = _validated(reply, validate)
    except (SpatialEvalsError, KeyError, TypeError):  # absent or damaged
        return None
    return None if value is None else Answer(value, None, reply)
