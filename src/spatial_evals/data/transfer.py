"""Bytes from one address: the mirror, the retry policy, and checks before a file gets its name."""

from __future__ import annotations

import hashlib
import os
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import IO, TypeVar

from filelock import FileLock
from huggingface_hub.errors import OfflineModeIsEnabled
from huggingface_hub.utils import httpx
from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_exponential

from spatial_evals.data.cache import cache_folder
from spatial_evals.files.writing import atomic
from spatial_evals.progress import progress
from spatial_evals.signature import short_hash

ATTEMPTS = 4
MAX_BYTES = 8 << 30
TIMEOUT = httpx.Timeout(60, connect=15)

T = TypeVar("T")


class DownloadError(Exception):
    """Why an address gave no file, as a clause for the message that says what to do."""

    def __init__(self, cause: str, status: int | None = None):
        super().__init__(cause)
        self.status = status


def mirror() -> str:
    return os.environ.get("SPATIAL_EVALS_MIRROR", "").rstrip("/")


def mirrored(url: str) -> str:
    """A mirror serves ``https://HOST/PATH`` as ``MIRROR/HOST/PATH``."""
    elsewhere = url.startswith("https://") and not url.startswith(mirror())
    return f"{mirror()}/{url.removeprefix('https://')}" if elsewhere else url


def lock(name: object) -> FileLock:
    """Makes other threads and processes wait, so that they find the work done."""
    return FileLock(cache_folder("locks") / f"{short_hash([str(name)])}.lock")


def retried(request: Callable[[], T]) -> T:
    """The one retry policy."""
    wait = wait_exponential(multiplier=0.25)
    with explained():
        return Retrying(
            stop=stop_after_attempt(ATTEMPTS), wait=wait, retry=retry_if_exception(_may_pass), reraise=True
        )(request)


def _status(error: BaseException) -> int | None:
    return getattr(getattr(error, "response", None), "status_code", None)


def _may_pass(error: BaseException) -> bool:
    status = _status(error) or 0
    return isinstance(error, httpx.TransportError) or status >= 500 or status in (408, 429)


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


@cache
def _plain_client() -> httpx.Client:
    return httpx.Client(follow_redirects=True)


@contextmanager
def fetched(
    url: str, quiet: bool, client: httpx.Client | None = None, headers: Mapping[str, str] | None = None
) -> Iterator[IO[bytes]]:
    """The whole answer of an address, in a file of the cache."""

    def request() -> None:
        with (client or _plain_client()).stream("GET", url, headers=headers, timeout=TIMEOUT) as response:
            if response.raise_for_status().headers.get("Content-Type", "").startswith("text/html"):
                raise DownloadError("the server sent a web page instead of the file")
            file.seek(0)
            file.truncate()
            size = response.headers.get("Content-Length", "")
            with progress(url.rpartition("/")[2], int(size) if size.isdigit() else None, quiet) as advance:
                for block in response.iter_bytes():
                    advance(_write(file, block))

    with tempfile.TemporaryFile(dir=cache_folder("downloads")) as file:
        retried(request)
        file.seek(0)
        yield file


@contextmanager
def unzipped(file: IO[bytes]) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(file) as archive:
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise DownloadError(f"the archive is damaged ({error})") from None


def store(source: IO[bytes], target: Path, sha256: str | None = None) -> None:
    """The file appears only if it has the right content."""
    digest = hashlib.sha256()
    with atomic(target) as file:
        while block := source.read(1 << 20):
            digest.update(block)
            _write(file, block)
        if file.tell() == 0:
            raise DownloadError("the file is empty")
        if sha256 and (found := digest.hexdigest()) != sha256:
            raise DownloadError(f"wrong content (SHA-256 {found[:12]}..., expected {sha256[:12]}...)")


def _write(file: IO[bytes], block: bytes) -> int:
    if file.tell() + len(block) > MAX_BYTES:
        raise DownloadError(f"larger than the limit of {MAX_BYTES >> 30} GiB")
    return file.write(block)
