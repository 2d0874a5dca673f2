"""When a download is given up: what tells a rate limit from a lasting block, for one file and for many."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar
from time import sleep
from typing import TypeVar

from spatial_evals.data.offline import HostError
from spatial_evals.errors import InputError, MissingDataError, SpatialEvalsError, inform
from spatial_evals.progress import progress

ATTEMPTS = 4
AT_ONCE = 8
PATIENCE = 70  # seconds, after which only a limit that still names the same end is waited for
LONGEST_LIMIT = 330  # the hub counts requests over five minutes

T = TypeVar("T")

_may_wait = ContextVar("may_wait", default=True)


class DownloadError(Exception):
    """Why an address gave no file, as a clause for the message that says what to do."""

    def __init__(self, cause: str, status: int | None = None, pause: float | None = None):
        super().__init__(cause)
        self.status, self.pause = status, pause


class Outage(DownloadError):
    """No connection, a cut transfer or a server's error."""


class Refusal(DownloadError):
    """Too many requests. The server may name a ``pause`` in seconds."""


def retried(request: Callable[[], T], advice: str = "") -> T:
    """Try again after an outage, and wait out a rate limit, which ``advice`` says how to lift."""
    from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, wait_exponential

    again = Retrying(
        sleep,
        stop_after_attempt(ATTEMPTS),
        wait_exponential(0.25),
        retry_if_exception_type(Outage),
        reraise=True,
    )
    waited = end = 0.0
    while True:
        try:
            return again(request)
        except Refusal as refusal:
            pause = max(min(waited, 30) if refusal.pause is None else refusal.pause, 1)
            end = end or max(pause, PATIENCE) + 10
            if not _may_wait.get() or pause > LONGEST_LIMIT or waited + pause > end:
                later = f"in {math.ceil(pause / 60)} min" if pause > PATIENCE else "in half an hour"
                raise Refusal(f"{refusal}; try again {later}{advice}") from None
            inform(f"The server limits the rate of requests. Waiting, for five minutes at most{advice}.")
            sleep(step := min(pause, PATIENCE))
            waited += step


@contextmanager
def waiting(allowed: bool) -> Iterator[None]:
    """Where waiting is not allowed, a rate limit is an error at once."""
    token = _may_wait.set(allowed and _may_wait.get())
    try:
        yield
    finally:
        _may_wait.reset(token)


def in_parallel(fetch: Callable[[T], object], jobs: Sequence[T], title: str) -> list[SpatialEvalsError]:
    """Fetch several things at once. Returns the errors of single things; a host's error ends all.

    Each round starts with one job alone in this thread, and only that one waits. So a block is sat out
    once, and Ctrl-C ends the wait.
    """
    failures: dict[int, SpatialEvalsError] = {}

    def attempt(index: int, alone: bool) -> None:
        try:
            with waiting(alone):
                fetch(jobs[index])
        except (MissingDataError, InputError) as error:
            if isinstance(error, HostError):
                raise
            failures[index] = error
        advance(1)

    left = list(range(len(jobs)))
    with progress(title, len(jobs), quiet=len(jobs) < AT_ONCE) as advance:
        while left:
            attempt(left.pop(0), alone=True)
            pool = ThreadPoolExecutor(AT_ONCE)
            try:
                started = {pool.submit(attempt, index, alone=False): index for index in left}
                wait(started, return_when=FIRST_EXCEPTION)
            finally:
                pool.shutdown(cancel_futures=True)
            left = [index for job, index in started.items() if job.cancelled() or job.exception()]
    return [failures[index] for index in sorted(failures)]
