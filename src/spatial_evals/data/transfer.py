"""A file from one address, by way of the cache. It gets its name only once it is checked."""

from __future__ import annotations

import os
import sys
import time
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from email.utils import parsedate_to_datetime
from functools import partial
from json import JSONDecodeError
from pathlib import Path
from types import SimpleNamespace
from typing import IO, Any

from huggingface_hub.utils import parse_ratelimit_headers
from pooch import HTTPDownloader

from spatial_evals import __version__
from spatial_evals.data.cache import cache_folder, lock
from spatial_evals.data.catalogue import DataFile
from spatial_evals.data.retrying import DownloadError, Outage, Refusal
from spatial_evals.errors import SpatialEvalsError
from spatial_evals.files.writing import atomic
from spatial_evals.signature import short_hash

MAX_BYTES = 8 << 30
TIMEOUT = 30  # seconds of silence


def mirror() -> str:
    return os.environ.get("SPATIAL_EVALS_MIRROR", "").rstrip("/")


def mirrored(url: str) -> str:
    """A mirror serves ``https://HOST/PATH`` as ``MIRROR/HOST/PATH``."""
    elsewhere = url.startswith("https://") and not url.startswith(mirror())
    return f"{mirror()}/{url.removeprefix('https://')}" if elsewhere else url


def save(url: str, place: Path, headers: Mapping[str, str], quiet: bool) -> None:
    """One attempt at a plain address."""
    downloader = HTTPDownloader(
        progressbar=not quiet and sys.stderr.isatty(),
        chunk_size=1 << 16,
        headers={"user-agent": f"spatial-evals/{__version__}", **headers},  # Zenodo blocks default agents
        timeout=(10, TIMEOUT),
        hooks={"response": _refuse_pages},
    )
    with atomic(place) as file:
        downloader(url, SimpleNamespace(write=partial(_write, file), flush=file.flush), None)


def _refuse_pages(response: Any, **_: Any) -> None:
    if response.status_code == 200 and response.headers.get("Content-Type", "").startswith("text/html"):
        raise DownloadError("the server sent a web page instead of the file")


@contextmanager
def cached(url: str, get: Callable[[Path], None], keep: bool) -> Iterator[IO[bytes]]:
    """What ``get`` writes to a place in the cache. It stays there if it is to be kept, and proves sound."""
    place = cache_folder("downloads") / short_hash([url], 32)
    with lock(place):
        if not place.is_file():
            get(place)
        try:
            with place.open("rb") as file:
                yield file
        except DownloadError:
            place.unlink()
            raise
        if not keep:
            place.unlink()


@contextmanager
def explained() -> Iterator[None]:
    """Turn into ours whatever the two clients raise. Both wrap the cause in further errors."""
    try:
        yield
    except (DownloadError, SpatialEvalsError):
        raise
    except (JSONDecodeError, UnicodeDecodeError, LookupError, TypeError, AttributeError):
        raise DownloadError("the answer is no file list", 200) from None
    except Exception as error:
        cause: BaseException = error
        while (response := getattr(cause, "response", None)) is None:
            inner = cause.__cause__ or cause.__context__
            if inner is None or isinstance(inner, DownloadError):  # which was an earlier request's
                raise Outage(f"the transfer failed ({cause})") from None
            cause = inner
        status, pause = response.status_code, _asked_pause(response.headers)
        if status == 429 or (status in (403, 503) and "Retry-After" in response.headers):
            raise Refusal(f"HTTP {status}, too many requests", status, pause) from None
        kind = Outage if status >= 500 or status == 408 else DownloadError
        raise kind(f"HTTP {status}", status) from None


def _asked_pause(headers: Mapping[str, str]) -> float | None:
    """Seconds, from Retry-After in either of its forms or from the hub's RateLimit."""
    after = headers.get("Retry-After", "")
    with suppress(ValueError):
        return int(after) if after.isdigit() else parsedate_to_datetime(after).timestamp() - time.time()
    limit = parse_ratelimit_headers(headers)
    return limit.reset_in_seconds if limit else None


@contextmanager
def unzipped(file: IO[bytes]) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(file) as archive:
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
        raise DownloadError(f"the archive is damaged ({error})") from None


def store(source: IO[bytes], target: Path, known: DataFile | None = None, blob: str | None = None) -> None:
    """The file appears only if it has the right content."""
    with atomic(target) as file:
        while block := source.read(1 << 20):
            _write(file, block)
        if file.tell() == 0:
            raise DownloadError("the file is empty")
        file.flush()
        require_content(file, known, blob)


def require_content(file: IO[bytes], known: DataFile | None, blob: str | None = None) -> None:
    if known and (wrong := known.mismatch(Path(file.name), blob)):
        raise DownloadError(f"wrong content ({wrong})")


def _write(file: IO[bytes], block: bytes) -> None:
    if file.tell() + len(block) > MAX_BYTES:
        raise DownloadError(f"larger than the limit of {MAX_BYTES >> 30} GiB")
    file.write(block)
