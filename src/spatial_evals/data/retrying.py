"""The one policy for failed requests: what is tried again, how long to wait, and what the user is told."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from email.utils import parsedate_to_datetime
from typing import TypeVar

from huggingface_hub.errors import OfflineModeIsEnabled
from huggingface_hub.utils import httpx, parse_ratelimit_headers

from spatial_evals.errors import inform
from spatial_evals.progress import progress

ATTEMPTS = 4
WAITS = 9  # for a rate limit, in a row. Doubling from a second, they outlast the hub's five minutes
LONGEST_WAIT = 900  # seconds
AT_ONCE = 8

T = TypeVar("T")

_answered: dict[str, float] = {}  # by host, when it last served a request
_worker = threading.local()


class DownloadError(Exception):
    """Why an address gave no file, as a clause for the message that says what to do."""

    def __init__(self, cause: str, status: int | None = None):
        super().__init__(cause)
        self.status = status


def retried(request: Callable[[], T], url: str, advice: str = "") -> T:
    """Try again after a fault that may pass, and wait out a rate limit, which ``advice`` says how to lift."""
    failures = waits = 0
    with explained():
        host = httpx.URL(url).netloc.decode()
        while True:
            try:
                result = request()
            except httpx.HTTPError as error:
                status = _status(error)
                pause = _asked_pause(error.response) if status in (403, 429, 503) else None
                if status == 429 or pause is not None:
                    pause = 2**waits if pause is None else max(pause, 0.25)
                    if waits == WAITS or pause > LONGEST_WAIT:
                        later = f"try again in {math.ceil(pause / 60)} min"
                        raise DownloadError(f"HTTP {status}, too many requests; {later}{advice}") from None
                    announce_wait(host, advice)
                    before = _answered.get(host)
                    _sleep(pause)
                    # While other threads get through, this one has only been unlucky.
                    waits = waits + 1 if _answered.get(host) == before else 0
                elif (failures := failures + 1) < ATTEMPTS and _may_pass(error):
                    _sleep(2**failures / 8)
                else:
                    raise
            else:
                _answered[host] = time.monotonic()
                return result


def announce_wait(host: str, advice: str) -> None:
    inform(f"{host} limits the rate of requests. Waiting until it takes more, which may be minutes{advice}.")


def _status(error: BaseException) -> int | None:
    return getattr(getattr(error, "response", None), "status_code", None)


def _may_pass(error: BaseException) -> bool:
    status = _status(error) or 0
    return isinstance(error, httpx.TransportError) or status >= 500 or status == 408


def _asked_pause(response: httpx.Response) -> float | None:
    """Seconds, from Retry-After in either of its forms or from the hub's RateLimit."""
    after = response.headers.get("Retry-After", "")
    with suppress(ValueError):
        return int(after) if after.isdigit() else parsedate_to_datetime(after).timestamp() - time.time()
    limit = parse_ratelimit_headers(response.headers)
    return limit.reset_in_seconds if limit and response.status_code == 429 else None


def _sleep(seconds: float) -> None:
    if getattr(_worker, "ended", threading.Event()).wait(seconds):
        raise DownloadError("stopped")


@contextmanager
def explained() -> Iterator[None]:
    """Turn the HTTP library's errors into ours."""
    try:
        yield
    except OfflineModeIsEnabled:
        raise DownloadError("HF_HUB_OFFLINE is set") from None
    except httpx.TimeoutException:
        raise DownloadError("no answer in time") from None
    except (httpx.RemoteProtocolError, httpx.ReadError):
        raise DownloadError("the transfer was cut short") from None
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        status = _status(error)
        raise DownloadError(f"HTTP {status}" if status else f"no connection ({error})", status) from None


def in_parallel(fetch: Callable[[T], object], jobs: Sequence[T], title: str, quiet: bool = False) -> None:
    """Fetch several things at once. An error or Ctrl-C ends the others' waits too."""
    ended = threading.Event()
    pool = ThreadPoolExecutor(AT_ONCE, initializer=lambda: setattr(_worker, "ended", ended))
    try:
        with progress(title, len(jobs), quiet) as advance:
            for _ in pool.map(fetch, jobs):
                advance(1)
    finally:
        ended.set()
        pool.shutdown(cancel_futures=True)
